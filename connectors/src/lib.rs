//! Profiles in and exports out, on local disks and object stores. This crate knows no SQL.

pub mod cell;
pub mod collected;
mod error;
pub mod export;
pub mod inputs;
pub mod isa;
mod open;
pub mod output;
pub mod package;
pub mod parallel;
pub mod parquet;
pub mod source;
pub mod sqlite;
pub mod store;
pub mod text;
pub mod writer;

pub use error::{Error, Result};
pub use open::{open, reopen};
