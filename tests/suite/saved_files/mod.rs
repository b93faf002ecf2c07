//! Files as people save and name them.

mod paths;
mod text;

use rocpd_benchmarks::{Kernel, Profile};

fn profile() -> Profile {
    Profile::new().with(Kernel::new("gemm", 10, 30))
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "`{words}` is not in: {text}");
}
