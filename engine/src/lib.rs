//! SQLite's SQL over rocpd profiles, on DataFusion.

#![allow(dead_code, unused_imports)]

mod answer;
mod catalog;
mod database;
mod distinct;
mod error;
mod fallback;
mod functions;
mod kernel_name;
mod monitor;
mod options;
mod parallel;
mod planner;
pub mod resources;
mod scan;
mod session;
mod sql;
mod statement;
mod window;

pub use answer::Answer;
pub use catalog::Problem;
pub use error::{Error, Result};
pub use functions::{FunctionInfo, functions};
pub use monitor::Monitor;
pub use options::{Engine, Options, Ranks};
pub use rocpd_connectors::cell::OwnedValue;
pub use rocpd_connectors::store::S3Access;
pub use session::Session;
pub use statement::{ColumnInfo, Params, RelationInfo};
pub use statement::{Token, TokenKind, is_complete, keywords, split_statements, tokens};
pub use window::WindowOptions;
