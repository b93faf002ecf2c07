//! What a rocpd profile means: its tables, views and enums.

pub mod environment;
