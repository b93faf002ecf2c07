//! What the integration tests share. Everything here panics on failure, with the reason.
//!
//! ```no_run
//! use rocpd_benchmarks::{Kernel, Profile};
//! use rocpd_tests::{Oracle, Scratch};
//!
//! let scratch = Scratch::new();
//! let input = scratch.profile("a.db", &Profile::new().with(Kernel::new("gemm", 10, 30)));
//! let sql = "SELECT name, duration FROM kernels";
//! scratch.query(["-i", "a.db"], sql).assert_matches(&Oracle::open([input]).query(sql));
//! ```

mod built;
pub mod code;
mod discovery;
pub mod exports;
pub mod lines;
mod oracle;
mod places;
pub mod read_back;
mod run;
pub mod s3;
mod scratch;
pub mod summaries;
mod table;
mod workers;

pub use built::built_once;
pub use discovery::discovery_queries;
pub use oracle::Oracle;
pub use places::{free_port, program, python, repository, tool, tools};
pub use run::{Output, Run};
pub use scratch::Scratch;
pub use table::Table;
pub use workers::Workers;

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
