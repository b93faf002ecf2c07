//! Parquet: each part of each relation is a file, and files are written on all cores, or by the workers.

mod chunks;
mod errands;
mod file;
mod listing;
mod plan;
mod shares;
mod write;

pub use errands::ERRANDS;
pub use plan::plan;
pub use write::write;
