//! Finding inputs and publishing outputs, on disks and on S3.

mod commands;
mod inputs;
mod output;
mod relay;
mod resources;
mod s3;
pub mod server;
mod workers;
