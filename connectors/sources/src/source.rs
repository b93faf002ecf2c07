//! What every kind of input offers: recordings, and tables to scan.

use std::any::Any;
use std::fmt::Debug;
use std::ops::{Range, RangeInclusive};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, Int64Array};
use serde::{Deserialize, Serialize};

pub use rocpd_cell::Column;
use rocpd_cell::{Cells, Reading};
use rocpd_store::Result;

/// The rows that a scan aims to put in one batch.
pub const BATCH_ROWS: usize = 8192;

/// One input, opened.
///
/// A job opens thousands, so a source keeps no file open.
pub trait Source: Send + Sync + Debug {
    fn location(&self) -> &str;

    /// Pins what was opened: a worker that opens the same location must find the same version.
    fn version(&self) -> String;

    /// Stored bytes, for sharing out work.
    fn size(&self) -> u64;

    /// Whether opening it took a pass over all of its bytes.
    fn is_parsed(&self) -> bool {
        false
    }

    /// The file, if it is a local rocpd database, which SQLite could add rows to.
    fn database_path(&self) -> Option<&Path> {
        None
    }

    /// While this is held, reading several tables opens the file only once.
    fn hold_open(&self) -> Option<Arc<dyn rocpd_store::Reader>> {
        None
    }

    fn recordings(&self) -> &[StoredRecording];

    /// A table of the `recording`-th recording, by its unsuffixed name in lower case.
    fn table(&self, recording: usize, name: &str) -> Result<Option<Arc<dyn Table>>>;

    /// The rows of the view with this `definition`, if that part of them is stored as well. It has
    /// the rows that the same part of the view's base table gives.
    fn stored_view(&self, _recording: usize, _definition: u32, _: Part) -> Option<Arc<dyn Table>> {
        None
    }

    /// The unsuffixed names of that recording's tables.
    fn table_names(&self, recording: usize) -> Vec<String>;

    /// A table that belongs to no recording, such as a user's own, by its name in lower case.
    fn other_table(&self, _name: &str) -> Result<Option<Arc<dyn Table>>> {
        Ok(None)
    }

    /// The names of those tables.
    fn other_table_names(&self) -> Vec<String> {
        Vec::new()
    }

    /// The names of the stored views that are not the schema's own.
    fn view_names(&self) -> Vec<String> {
        Vec::new()
    }

    /// The rows of `sqlite_master`, in order. Only a database has any.
    fn stored_objects(&self) -> Result<Vec<StoredObject>> {
        Ok(Vec::new())
    }

    /// What opening the input showed to be wrong with it.
    fn warnings(&self) -> Vec<Warning> {
        Vec::new()
    }
}

/// The data of one profiled process, as its input names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredRecording {
    pub guid: String,
    /// The ending of its tables' names in a database.
    pub suffix: String,
}

/// A row of `sqlite_master`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredObject {
    pub rowid: i64,
    /// `table`, `view`, `index` or `trigger`.
    pub kind: String,
    pub name: String,
    pub table_name: String,
    pub root_page: i64,
    pub sql: Option<String>,
}

impl StoredObject {
    /// The batch has the five columns of `sqlite_master`, and then the rowid.
    pub(crate) fn from_batch(batch: &Batch) -> Result<Vec<Self>> {
        let cells =
            batch.columns.iter().map(|column| Cells::new(column)).collect::<Result<Vec<_>>>()?;
        let object = |row| {
            let text = |column: usize| cells[column].get(row).as_text().map(str::to_owned);
            let integer = |column: usize| cells[column].get(row).as_integer().unwrap_or(0);
            Self {
                kind: text(0).unwrap_or_default(),
                name: text(1).unwrap_or_default(),
                table_name: text(2).unwrap_or_default(),
                root_page: integer(3),
                sql: text(4),
                rowid: integer(5),
            }
        };
        Ok((0..batch.rows).map(object).collect())
    }
}

/// Becomes a row of `problems`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub code: &'static str,
    pub message: String,
}

/// A stored table.
pub trait Table: Send + Sync + Debug {
    fn columns(&self) -> &[Column];

    /// A cheap guess, which is 0 only if the table is empty.
    fn estimate_rows(&self) -> Result<u64>;

    /// Reads one part, in stored order. The parts of one count hold every row once between them.
    fn scan(&self, request: &ScanRequest) -> Result<Batches>;

    /// Finds rows by `id` without holding the table in memory. With `None`, callers load it.
    fn finder(&self, _columns: &[Wanted]) -> Result<Option<Box<dyn Finder>>> {
        Ok(None)
    }

    /// The same table, sharing its reads with the others of `group`. `None` for a format that has
    /// nothing to share.
    fn in_group(&self, _group: &ReadGroup) -> Option<Arc<dyn Table>> {
        None
    }

    /// The same table, which may leave out the rows that have NULL in a column, or an integer that
    /// is not `allowed`. `None` if it cannot.
    fn narrowed(&self, _column: usize, _allowed: &RangeInclusive<i64>) -> Option<Arc<dyn Table>> {
        None
    }

    /// The position of a column, by its name in any case.
    fn position(&self, name: &str) -> Option<usize> {
        self.columns().iter().position(|column| column.name.eq_ignore_ascii_case(name))
    }
}

/// Tables that one thread reads in step, such as a table and those that it refers to.
#[derive(Clone, Debug, Default)]
pub struct ReadGroup(Arc<OnceLock<Arc<dyn Any + Send + Sync>>>);

impl ReadGroup {
    /// What the tables share, which is their format's affair. `None` if another format came first.
    pub fn shared<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> Option<Arc<T>> {
        self.0.get_or_init(|| Arc::new(make())).clone().downcast().ok()
    }

    /// Whether nothing else uses it, so that it can serve other tables.
    pub fn is_idle(&self) -> bool {
        Arc::strong_count(&self.0) == 1 && self.0.get().is_none_or(|it| Arc::strong_count(it) == 1)
    }
}

/// A column to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wanted {
    /// A position in [`Table::columns`], or [`Wanted::ROWID`].
    pub column: usize,
    pub reading: Reading,
}

impl Wanted {
    /// Stands for SQLite's rowid. It is asked only of a table that has no `id` column.
    pub const ROWID: usize = usize::MAX;
}

#[derive(Clone, Debug, Default)]
pub struct ScanRequest {
    /// May be empty, to count rows, and may name a column twice.
    pub columns: Vec<Wanted>,
    pub part: Part,
    /// The caller will drop rows whose `start`, `end` and `timestamp` all lie outside these
    /// closed bounds, so a source may skip them.
    pub times: Option<(i64, i64)>,
}

/// The `index`-th of `count` consecutive shares of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub index: usize,
    pub count: usize,
}

impl Part {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// This part's share of `total` pieces, such as pages or row groups.
    pub fn share_of(self, total: usize) -> Range<usize> {
        let edge = |index: usize| (total * index.min(self.count)).div_ceil(self.count.max(1));
        edge(self.index)..edge(self.index + 1)
    }
}

impl Default for Part {
    fn default() -> Self {
        Self::WHOLE
    }
}

/// The wanted columns of some rows.
#[derive(Clone, Debug)]
pub struct Batch {
    pub rows: usize,
    pub columns: Vec<ArrayRef>,
}

pub type Batches = Box<dyn Iterator<Item = Result<Batch>> + Send>;

/// A cursor over a table that is ordered by `id`. It is quickest when the ids keep rising.
pub trait Finder: Send {
    /// Reads at least the rows that have these ids, which are sorted and distinct. Gives the ids
    /// of the rows that it read, rising, and their columns.
    fn find(&mut self, ids: &[i64]) -> Result<(Int64Array, Vec<ArrayRef>)>;
}
