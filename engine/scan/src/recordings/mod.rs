//! Recordings as one database: each table is the concatenation of that table in all of them.

mod fold;

use std::sync::Arc;

pub use fold::Folded;
use foldhash::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;
use rocpd_schema::Version;
use rocpd_sources::source::{Column, Table};

use crate::shape::{Expr, ScanColumn, Shape, Step, StoredColumn};
use crate::time_window::time_columns;
use crate::{ClockOffset, HostClock, Recording, Result, ScanTable};

/// SQLite's names for a row's id.
pub const ROWID_NAMES: [&str; 3] = ["rowid", "oid", "_rowid_"];

/// The recordings that a question is about, each with its window.
pub struct Recordings {
    recordings: Vec<Arc<Recording>>,
    /// By table.
    columns: Mutex<HashMap<String, Arc<[Column]>>>,
}

/// The scan of a stored table.
pub struct StoredTable {
    pub scan: Arc<ScanTable>,
    /// The columns that the scan adds to the stored ones.
    pub hidden: Vec<String>,
}

impl Recordings {
    pub(crate) fn new(recordings: Vec<Arc<Recording>>) -> Self {
        Self { recordings, columns: Mutex::default() }
    }

    /// In input order.
    pub fn all(&self) -> &[Arc<Recording>] {
        &self.recordings
    }

    /// Whether a run spans hosts whose clocks are not yet related. A window over them and the
    /// columns `job_start` and `job_end` need [`Self::set_clocks`] first.
    pub fn lacks_clocks(&self) -> bool {
        self.recordings.iter().any(|recording| recording.clock().is_none())
    }

    /// They hold for every selection from the job. A host without one keeps its own times.
    pub fn set_clocks(&self, clocks: &[HostClock]) {
        let by_host: HashMap<_, _> = clocks.iter().map(|it| ((it.run, &it.hostname), it)).collect();
        for recording in &self.recordings {
            let offset = by_host.get(&(recording.run, &recording.hostname)).map(|clock| {
                ClockOffset { nanoseconds: clock.offset_ns, is_measured: clock.is_measured }
            });
            recording.set_clock(offset.unwrap_or_default());
        }
    }

    /// One recording of each input.
    pub fn first_of_each_source(&self) -> impl Iterator<Item = &Arc<Recording>> {
        self.recordings.iter().dedup_by(|a, b| Arc::ptr_eq(&a.source, &b.source))
    }

    /// Whether some recording has this column, by the table's unsuffixed name.
    pub fn has_column(&self, table: &str, column: &str) -> bool {
        let has =
            |columns: Arc<[Column]>| columns.iter().any(|c| c.name.eq_ignore_ascii_case(column));
        // A definition that cannot be read is reported when its table is.
        self.stored_columns(table).is_ok_and(has)
    }

    /// The columns that the recordings have in a table. Empty if none has the table.
    pub fn stored_columns(&self, table: &str) -> Result<Arc<[Column]>> {
        if let Some(known) = self.columns.lock().get(table) {
            return Ok(known.clone());
        }
        let columns: Arc<[Column]> = union(self.recordings.iter().map(|r| r.table(table)))?.into();
        self.columns.lock().insert(table.to_owned(), columns.clone());
        Ok(columns)
    }

    /// A table of all recordings, by its unsuffixed name.
    pub fn recorded_table(&self, table: &str) -> Result<StoredTable> {
        let mut columns = self.stored_columns(table)?.to_vec();
        if let (true, Some(known)) = (columns.is_empty(), rocpd_schema::tables::find(table)) {
            columns.extend(
                known.columns_of(Version::LATEST).map(|c| Column::new(c.name, c.declared_type)),
            );
        }
        let step = Step { table: table.to_owned(), is_recorded: true, join: None };
        Ok(StoredTable::new(step, &columns, self.recordings.clone()))
    }

    /// One recording's table, under the name that it has in the file.
    pub fn suffixed_table(&self, name: &str) -> Result<Option<StoredTable>> {
        for recording in &self.recordings {
            let suffix = recording.suffix();
            let split = name.split_at_checked(name.len().wrapping_sub(suffix.len()));
            if let Some((table, ending)) = split
                && ending.eq_ignore_ascii_case(suffix)
                && let Some(found) = recording.table(table)?
            {
                let step = Step { table: table.to_owned(), is_recorded: true, join: None };
                let recordings = vec![recording.clone()];
                return Ok(Some(StoredTable::new(step, found.columns(), recordings)));
            }
        }
        Ok(None)
    }

    /// A table that belongs to no recording, such as a user's own, from all inputs that have it.
    pub fn other_table(&self, name: &str) -> Result<StoredTable> {
        let carriers = self.first_of_each_source().cloned().collect_vec();
        let columns = union(carriers.iter().map(|r| Ok(r.source.other_table(name)?)))?;
        let step = Step { table: name.to_owned(), is_recorded: false, join: None };
        Ok(StoredTable::new(step, &columns, carriers))
    }
}

impl StoredTable {
    fn new(step: Step, stored: &[Column], recordings: Vec<Arc<Recording>>) -> Self {
        let has = |name: &str| stored.iter().any(|column| column.name.eq_ignore_ascii_case(name));
        let mut columns = stored.iter().map(|column| scan_column(0, &step, column)).collect_vec();
        let rowid = if step.is_recorded && has("id") { "id" } else { StoredColumn::ROWID };
        let rowid = Expr::Stored(StoredColumn::integer(0, rowid));
        let mut hidden = ROWID_NAMES.map(|n| ScanColumn::new(n, "INTEGER", rowid.clone())).to_vec();
        if step.is_recorded {
            hidden.extend(ScanColumn::of_recording());
            let times = time_columns(&step.table, stored);
            hidden.extend(times.into_iter().flat_map(|times| ScanColumn::on_job_clock(0, times)));
        }
        hidden.retain(|column| !has(&column.name));
        let hidden_names = hidden.iter().map(|column| column.name.clone()).collect();
        columns.extend(hidden);
        Self {
            scan: ScanTable::new(Shape::new(vec![step], columns), recordings),
            hidden: hidden_names,
        }
    }
}

/// A stored column of the `index`-th step.
fn scan_column(index: usize, step: &Step, column: &Column) -> ScanColumn {
    let name = column.name.to_ascii_lowercase();
    // A recording has one guid, which gets a number if another recording shares it.
    let is_always_there = step.join.as_ref().is_none_or(|join| !join.is_optional);
    let value = if step.is_recorded && is_always_there && name == "guid" {
        Expr::Guid
    } else {
        Expr::Stored(StoredColumn { step: index, name, class: column.class() })
    };
    let collation = column.collation.clone();
    ScanColumn { collation, ..ScanColumn::new(&column.name, &column.declared_type, value) }
}

/// All columns of these tables. One that the first lacks follows its neighbour, as newer schemas
/// insert columns in the middle.
fn union(tables: impl Iterator<Item = Result<Option<Arc<dyn Table>>>>) -> Result<Vec<Column>> {
    let mut union: Vec<Column> = Vec::new();
    for table in tables.flatten_ok() {
        let table = table?;
        if table.columns() == union {
            continue;
        }
        let mut next = 0;
        for column in table.columns() {
            let known =
                union.iter().position(|known| known.name.eq_ignore_ascii_case(&column.name));
            if known.is_none() {
                union.insert(next, column.clone());
            }
            next = known.unwrap_or(next) + 1;
        }
    }
    Ok(union)
}
