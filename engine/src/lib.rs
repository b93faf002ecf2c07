//! SQLite's SQL over rocpd profiles, on DataFusion.
//!
//! [`Session::open`] opens any number of profiles as one database, in place. [`Session::sql`] gives
//! SQLite's answer to a query as an [`Answer`] of Arrow batches, and [`Session::register_in`] offers
//! the same tables to a DataFusion context of your own. The `examples` folder shows both.
//!
//! Calls block, and never print. A [`Monitor`] in the [`Options`] hears notices, shows progress and
//! cancels work from another thread. Use the re-exported [`arrow`] and [`datafusion`], whose
//! versions match this crate's.
//!
//! What these pages show keeps working in later releases. What they hide may change.

mod analysis;
mod answer;
mod catalog;
mod cluster;
mod convert;
mod distinct;
mod error;
mod fallback;
mod functions;
mod guest;
mod intervals;
mod kernel_name;
mod memory_pool;
mod monitor;
mod options;
mod parallel;
mod pc;
mod planner;
mod resources;
mod scan;
mod session;
mod sql;
mod statement;
mod statistics;
mod summary;
mod table;
mod window;

pub use answer::Answer;
pub use arrow;
pub use catalog::Problem;
pub use datafusion;
pub use error::{Error, Result};
pub use monitor::Monitor;
pub use options::{Engine, Options, Ranks};
pub use rocpd_connectors::cell::OwnedValue;
pub use rocpd_connectors::store::S3Access;
pub use session::Session;
pub use statement::{ColumnInfo, Params, RelationInfo};
pub use window::WindowOptions;

/// What the command line and the Python module need besides. Like every item that these pages
/// hide, it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use rocpd_connectors::export::AgentIndex;
    pub use rocpd_connectors::export::csv::Dialect as CsvDialect;
    pub use rocpd_connectors::export::statistics::TimeUnit;

    pub use crate::analysis::{Analysis, Diff, Finding, NamedTable, Report, format_duration};
    pub use crate::cluster::Worker;
    pub use crate::convert::{ConvertOptions, Converted, ExportFormat, ProfilerSummary};
    pub use crate::functions::{FunctionInfo, functions};
    pub use crate::resources::{Resources, parse_size};
    pub use crate::statement::{Token, TokenKind, is_complete, keywords, split_statements, tokens};
    pub use crate::summary::{DeviceLoad, KernelNames, KernelTime, Overview, SummaryOptions};
}
