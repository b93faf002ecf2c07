//! The recordings of a job, and scans of their tables. This crate knows no query engine.
//!
//! ```text
//! inputs ─ OpenInputs ─ Selection (ranks, window) ─ Recordings ─ ScanTable ─ Scan ─ Arrow batches
//! ```
//!
//! The inputs are opened once, as [`OpenInputs`]. Each question then selects its [`Recordings`], which give a
//! [`ScanTable`] for a stored table, or for a view whose joins are look-ups. A [`Shape`] and a list
//! of [`Task`]s describe a scan fully, so that another machine can run it.

mod cells;
mod clock;
pub mod disassembly;
pub mod distinct;
mod error;
mod job;
pub mod kernel_name;
mod links;
mod monitor;
mod problem;
mod read;
mod recording;
mod recordings;
mod shape;
mod sieve;
mod time_window;
mod window;

pub use cells::{cells_of, owned_rows};
pub use clock::{ClockOffset, HostClock};
pub use error::{Error, Result};
pub use job::{OpenInputs, OpenOptions, Ranks, Selected, Selection, threads_to_open};
pub use monitor::Monitor;
pub use problem::Problem;
pub use read::{
    Piece, RecordBatches, RecordedRows, Scan, ScanTable, Task, TextFilter, constant,
    for_each_stored_row, keys_of, read_stored,
};
pub use recording::Recording;
pub use recordings::{Folded, ROWID_NAMES, Recordings, StoredTable};
pub use shape::{Bound, Expr, Join, POSITION, ScanColumn, Shape, Step, StoredColumn};
pub use sieve::Sieve;
pub use time_window::TimeWindow;
pub use window::WindowOptions;
