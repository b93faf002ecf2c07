//! SQLite's SQL over rocpd profiles, on DataFusion.

#![allow(dead_code, unused_imports)]

mod catalog;
mod distinct;
mod error;
mod kernel_name;
mod monitor;
mod options;
mod parallel;
mod planner;
pub mod resources;
mod scan;
mod session;
mod window;

pub use catalog::Problem;
pub use error::{Error, Result};
pub use monitor::Monitor;
pub use options::{Engine, Options, Ranks};
pub use rocpd_connectors::store::S3Access;
pub use session::Session;
pub use window::WindowOptions;
