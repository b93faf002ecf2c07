//! Files as people save and name them.

mod paths;
mod text;

use rocpd_benchmarks::{Kernel, Profile};
use rocpd_tests::assert_has;

fn profile() -> Profile {
    Profile::new().with(Kernel::new("gemm", 10, 30))
}
