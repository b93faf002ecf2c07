//! `rocpd_sql._native`: the engine and the command line, for the Python package around it.

mod answer;
mod call;
mod frame;
mod options;
mod session;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{answer::Answer, session::Session};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs a command line, the program's name first, and gives its exit status.
    #[pyfunction]
    fn run(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        super::keep_freed_memory();
        py.detach(|| rocpd_sql::run(arguments))
    }
}

/// glibc would return each file's buffers to the system, which slows a job's scan by up to a third.
/// Only a command may change that, as it has the process to itself.
fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: Both calls take plain numbers.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 8 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 16 << 20);
    }
}
