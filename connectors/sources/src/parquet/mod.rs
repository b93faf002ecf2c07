//! Profiles as Parquet: a folder that data frame libraries read as it is, and that is an input too.
//!
//! ```text
//! rocpd-parquet.json                    the format's version, the recordings and their tables
//! rocpd_region/00000-0000.parquet       a relation's folder; a file is a recording and a part
//! kernels/00000-0000.parquet            a view, which spares look-ups but may be missing
//! _misfits/rocpd_region/00000-0000.parquet   the true cells, where a column could not hold them
//! ```

mod cache;
mod export;
mod file;
mod finder;
mod format;
mod misfits;
mod scan;
mod source;
mod table;

pub(crate) use file::guarded;
pub use format::Parquet;
pub use source::open;
