//! Reading a table or a view, one recording at a time.
//!
//! A view's joins never leave a recording, so they run here as look-ups, and only when a wanted
//! column or the view's row count depends on them.

mod blobs;
mod index;
mod lookup;
mod mesh;
mod output;
mod pieces;
mod repeated;
mod scan;
mod stored;
mod table;
mod tasks;

pub use output::constant;
pub use pieces::{Piece, RecordedRows, TextFilter};
pub use scan::{RecordBatches, Scan};
pub use stored::{for_each_stored_row, keys_of, read_stored};
pub use table::ScanTable;
pub use tasks::Task;
