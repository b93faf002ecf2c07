//! SQLite's SQL over rocpd profiles, on DataFusion.

#![allow(dead_code, unused_imports)]

mod analysis;
mod answer;
mod catalog;
mod cluster;
mod convert;
mod database;
mod distinct;
mod error;
mod fallback;
mod functions;
mod intervals;
mod kernel_name;
mod monitor;
mod options;
mod parallel;
mod pc;
mod planner;
pub mod resources;
mod scan;
mod session;
mod sql;
mod statement;
mod summary;
mod window;

pub use analysis::{Analysis, Diff, Finding, NamedTable, Report, format_duration};
pub use answer::Answer;
pub use catalog::Problem;
pub use cluster::Worker;
pub use convert::{ConvertOptions, Converted, ExportFormat, ProfilerSummary};
pub use error::{Error, Result};
pub use functions::{FunctionInfo, functions};
pub use monitor::Monitor;
pub use options::{Engine, Options, Ranks};
pub use rocpd_connectors::cell::OwnedValue;
pub use rocpd_connectors::export::AgentIndex;
pub use rocpd_connectors::export::csv::Dialect as CsvDialect;
pub use rocpd_connectors::export::statistics::TimeUnit;
pub use rocpd_connectors::store::S3Access;
pub use session::Session;
pub use statement::{ColumnInfo, Params, RelationInfo};
pub use statement::{Token, TokenKind, is_complete, keywords, split_statements, tokens};
pub use summary::{DeviceLoad, KernelNames, KernelTime, Overview, SummaryOptions};
pub use window::WindowOptions;
