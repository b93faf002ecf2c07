//! PC sampling. No real capture is to be had, so the profiles are generated; the code objects are real.

mod blobs;
mod code;
mod decoder;
mod fixture;
mod write_back;
mod exports;
mod merged;
mod names;
mod report;
mod commands;
