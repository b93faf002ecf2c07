//! A database as a [`Source`]: its tables, sorted into recordings.

use std::path::Path;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use itertools::Itertools;
use memchr::memmem::Finder;
use parking_lot::Mutex;

use super::definition::Statement;
use super::file::File;
use super::master::stored_objects;
use super::recognise;
use super::stepped::SteppedTable;
use super::table::PageTable;
use super::write_back::{self, Followed, GrowingTable, Opened};
use crate::source::{ScanRequest, Source, StoredObject, StoredRecording, Table, Wanted, Warning};
use rocpd_cell::{Cells, Reading};
use rocpd_store::{Error, Object, Reader, Result};

const METADATA: &str = "rocpd_metadata";
/// A suffix or guid this long cannot be part of a column's name by chance.
const UNIQUE_LENGTH: usize = 32;

/// Reads the header and the list of tables.
///
/// # Errors
/// Fails if the file is empty, cut short or damaged, or holds no recording.
pub fn open(object: Arc<dyn Object>) -> Result<Arc<dyn Source>> {
    let Opened { file, objects, followed } = write_back::open(object)?;
    let tables = objects.iter().filter(|object| object.kind == "table").collect_vec();
    let suffixes = tables.iter().filter_map(|table| table.name.strip_prefix(METADATA));
    let suffixes = suffixes.filter(|suffix| !suffix.is_empty()).collect_vec();
    // A user's `rocpd_metadata_backup` makes no recording.
    let has_tables =
        |suffix: &&str| tables.iter().filter(|t| t.name.ends_with(suffix)).nth(1).is_some();
    let suffixes = suffixes.into_iter().filter(has_tables).collect_vec();
    if suffixes.is_empty() {
        return Err(Error::unreadable(file.location(), recognise::other_database(&objects)));
    }

    let is_known = |name| {
        rocpd_schema::views::find(name).is_some() || rocpd_schema::tables::find(name).is_some()
    };
    let views = objects.iter().filter(|object| object.kind == "view" && !is_known(&object.name));
    let mut database = Database {
        file,
        followed,
        recordings: Vec::new(),
        recorded: Vec::new(),
        others: Tables::default(),
        view_names: views.map(|view| view.name.clone()).collect(),
    };
    let mut recorded = suffixes.iter().map(|_| Tables::default()).collect_vec();
    let identities = suffixes.iter().map(|suffix| Identity::of(suffix)).collect_vec();
    for table in tables {
        let owners =
            suffixes.iter().enumerate().filter(|(_, suffix)| table.name.ends_with(**suffix));
        let sql = table.sql.as_deref().unwrap_or_default();
        let (tables, suffix, sql) = match owners.max_by_key(|(_, suffix)| suffix.len()) {
            Some((at, suffix)) => (&mut recorded[at], *suffix, identities[at].taken_from(sql)),
            None => (&mut database.others, "", sql.to_owned()),
        };
        let name = table.name[..table.name.len() - suffix.len()].to_ascii_lowercase();
        tables.insert(name, (table.root_page, Statement::shared(&sql)));
    }
    database.recorded = recorded.into_iter().map(shared).collect();
    for (index, suffix) in suffixes.into_iter().enumerate() {
        let guid = database.stored_guid(index)?.unwrap_or_else(|| guid_of_suffix(suffix));
        database.recordings.push(StoredRecording { guid, suffix: suffix.to_owned() });
    }
    Ok(Arc::new(database))
}

/// Root pages and statements, by unsuffixed name in lower case.
type Tables = HashMap<String, (i64, Arc<Statement>)>;

/// The ranks of a job mostly have equal lists, and there may be thousands.
fn shared(tables: Tables) -> Arc<Tables> {
    static LAST: Mutex<Weak<Tables>> = Mutex::new(Weak::new());
    let mut last = LAST.lock();
    let tables = last.upgrade().filter(|last| **last == tables).unwrap_or_else(|| Arc::new(tables));
    *last = Arc::downgrade(&tables);
    tables
}

#[derive(Debug)]
struct Database {
    file: Arc<File>,
    /// If the file may be written back to while it is open.
    followed: Option<Followed>,
    recordings: Vec<StoredRecording>,
    recorded: Vec<Arc<Tables>>,
    others: Tables,
    view_names: Vec<String>,
}

impl Database {
    fn open_table(
        &self,
        tables: &Tables,
        name: &str,
        suffix: &str,
    ) -> Result<Option<Arc<dyn Table>>> {
        let Some((root, statement)) = tables.get(name) else { return Ok(None) };
        let file = self.file.clone();
        let Ok(root @ 1..) = u32::try_from(*root) else {
            let cause = format!("`{name}` is a virtual table, whose rows are not in the file");
            return Err(Error::unreadable(file.location(), cause));
        };
        let definition =
            statement.definition().map_err(|cause| file.damaged(format!("`{name}`: {cause}")))?;
        if !definition.is_plain {
            let name = format!("{name}{suffix}");
            return Ok(Some(Arc::new(SteppedTable { file, name, definition })));
        }
        Ok(Some(match self.followed.clone().filter(|_| write_back::TABLES.contains(&name)) {
            Some(file) => Arc::new(GrowingTable { file, name: name.to_owned(), root, definition }),
            None => Arc::new(PageTable::new(file, name, root, definition)),
        }))
    }

    /// From a row, because some writers leave a placeholder in the metadata.
    fn stored_guid(&self, recording: usize) -> Result<Option<String>> {
        for name in [
            "rocpd_info_node",
            "rocpd_info_process",
            "rocpd_string",
            "rocpd_kernel_dispatch",
            "rocpd_region",
        ] {
            let Some(table) = self.table(recording, name)? else { continue };
            let Some(column) = table.position("guid") else { continue };
            let columns = vec![Wanted { column, reading: Reading::Lenient }];
            let first = table
                .scan(&ScanRequest { columns, ..ScanRequest::default() })?
                .next()
                .transpose()?;
            if let Some(batch) = first.filter(|batch| batch.rows > 0) {
                return Ok(Cells::new(&batch.columns[0])?.get(0).as_text().map(str::to_owned));
            }
        }
        Ok(None)
    }
}

impl Source for Database {
    fn location(&self) -> &str {
        self.file.location()
    }

    fn version(&self) -> String {
        let overlay = self.file.overlay.iter().map(|overlay| &overlay.object);
        [&self.file.object].into_iter().chain(overlay).map(|object| object.version()).join("+")
    }

    fn size(&self) -> u64 {
        u64::from(self.file.page_count) * self.file.page_size as u64
    }

    fn database_path(&self) -> Option<&Path> {
        self.file.object.local_path()
    }

    fn hold_open(&self) -> Option<Arc<dyn Reader>> {
        self.database_path().and_then(|_| self.file.reader().ok())
    }

    fn recordings(&self) -> &[StoredRecording] {
        &self.recordings
    }

    fn table(&self, recording: usize, name: &str) -> Result<Option<Arc<dyn Table>>> {
        let suffix = self.recordings.get(recording).map_or("", |stored| &stored.suffix);
        self.recorded
            .get(recording)
            .map_or(Ok(None), |tables| self.open_table(tables, name, suffix))
    }

    fn table_names(&self, recording: usize) -> Vec<String> {
        self.recorded
            .get(recording)
            .into_iter()
            .flat_map(|it| it.keys())
            .cloned()
            .sorted()
            .collect()
    }

    fn other_table(&self, name: &str) -> Result<Option<Arc<dyn Table>>> {
        self.open_table(&self.others, name, "")
    }

    fn other_table_names(&self) -> Vec<String> {
        self.others.keys().cloned().sorted().collect()
    }

    fn view_names(&self) -> Vec<String> {
        self.view_names.clone()
    }

    fn stored_objects(&self) -> Result<Vec<StoredObject>> {
        stored_objects(&self.file)
    }

    fn warnings(&self) -> Vec<Warning> {
        let message = || {
            format!(
                "{} has a hot journal: its writer did not finish, and only what it committed is read",
                self.location()
            )
        };
        Vec::from_iter(
            self.file.has_hot_journal.then(|| Warning { code: "unfinished", message: message() }),
        )
    }
}

fn guid_of_suffix(suffix: &str) -> String {
    suffix.trim_start_matches('_').replace('_', "-")
}

/// What tells the statements of one recording from those of another: its suffix and its guid.
struct Identity(Option<[Finder<'static>; 2]>);

impl Identity {
    fn of(suffix: &str) -> Self {
        let guid = guid_of_suffix(suffix);
        let finders = || [suffix, &guid].map(|text| Finder::new(text).into_owned());
        Self((guid.len() >= UNIQUE_LENGTH).then(finders))
    }

    /// Drops the suffix and the guid's default, so that all ranks of a job share one statement.
    fn taken_from(&self, sql: &str) -> String {
        let mut sql = sql.to_owned();
        for (finder, limit) in self.0.iter().flatten().zip([usize::MAX, 1]) {
            let found = finder.find_iter(sql.as_bytes()).take(limit).collect_vec();
            let length = finder.needle().len();
            found.iter().rev().for_each(|&start| sql.replace_range(start..start + length, ""));
        }
        sql
    }
}
