//! SQLite's SQL over rocpd profiles, on DataFusion.

pub mod resources;
