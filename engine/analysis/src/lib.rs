//! What the rows of a profile mean: summaries, reports, findings and diffs.
//!
//! Each analysis is a SQL file in `views/`, in the format of [`rocpd_schema::views`]. Its header
//! says which report prints it and what must have been traced: see [`analyze`]. Its test is the
//! file of the same name in `tests/sql`.

mod counters;
mod diff;
mod durations;
mod findings;
mod library;
mod model;
mod needs;
mod pc;
mod plausible;
mod reports;
mod rows;
mod sequences;
pub mod summary;
mod tables;
pub mod timeline;
mod trace;
mod units;
mod views;

pub use diff::{Diff, DiffOptions, diff};
pub use findings::{Finding, findings};
pub use library::{library, open};
pub use model::{ERRANDS, GpuActivity, for_each_gpu};
pub use reports::{Analysis, analyze};
pub use tables::{NamedTable, Tables};
pub use units::{count, format_duration};
pub use views::VIEWS;
