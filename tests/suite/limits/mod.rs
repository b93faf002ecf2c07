//! Input that is too large, too deep or ever growing gets a clear error, under a cap on memory.

mod fuzzing;
mod json;
mod lists;
mod sql;
mod templates;

use rocpd_benchmarks::{Kernel, Profile};
use rocpd_tests::{Run, Scratch, program};

/// It counts the stacks of threads, and all that the allocator sets aside.
const CAP_KIB: u64 = 2 << 20;

/// A folder with `a.db`, which has 40 kernels.
fn scratch() -> Scratch {
    let scratch = Scratch::new();
    let kernels = (0..40).map(|index| Kernel::new("gemm", index * 10, index * 10 + 5));
    scratch.profile("a.db", &Profile::new().with_all(kernels));
    scratch
}

fn capped(scratch: &Scratch, arguments: &[&str]) -> Run {
    let script = format!("ulimit -d {CAP_KIB} && exec \"$@\" --threads 2");
    scratch.command("sh").args(["-c", &script, "sh"]).arg(program("rocpd")).args(arguments)
}

#[track_caller]
fn assert_refused(run: Run, cause: &str) {
    let message = run.fails();
    assert!(message.len() < 1000, "a message of {} bytes", message.len());
    assert!(message.contains(cause), "no {cause:?} in {message:?}");
}
