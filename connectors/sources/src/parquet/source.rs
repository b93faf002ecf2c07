//! A Parquet export as an input.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::export::OpenExport;
use super::table::ParquetTable;
use crate::source::{
    Column, Part, ScanRequest, Source, StoredObject, StoredRecording, Table, Wanted, Warning,
};
use rocpd_cell::Reading;
use rocpd_manifest::{Manifest, SCHEMA_TABLE, TableEntry};
use rocpd_store::names::PARQUET_MARKER;
use rocpd_store::{Error, Result};
use rocpd_store::{Location, Store};

/// Reads the manifest of the export in `folder`, and nothing else.
pub fn open(folder: &Location, store: &Store) -> Result<Arc<dyn Source>> {
    static OPENED: AtomicU64 = AtomicU64::new(0);
    let object = store.open(&folder.join(PARQUET_MARKER))?;
    let manifest = Manifest::read(&*object)?;
    let recordings = manifest.recordings.iter();
    let source = ParquetSource {
        export: Arc::new(OpenExport {
            serial: OPENED.fetch_add(1, Ordering::Relaxed),
            folder: folder.absolute(),
            manifest: object.clone(),
            location: folder.to_string(),
            store: store.clone(),
        }),
        version: object.version(),
        layouts: manifest.layouts.iter().map(|layout| layout.as_slice().into()).collect(),
        recordings: recordings
            .map(|entry| StoredRecording { guid: entry.guid.clone(), suffix: entry.suffix.clone() })
            .collect(),
        manifest,
    };
    if source.recordings.is_empty() {
        return Err(Error::unreadable(object.location(), "it lists no recordings"));
    }
    Ok(Arc::new(source))
}

#[derive(Debug)]
struct ParquetSource {
    export: Arc<OpenExport>,
    version: String,
    manifest: Manifest,
    layouts: Vec<Arc<[Column]>>,
    recordings: Vec<StoredRecording>,
}

impl ParquetSource {
    fn open_table(&self, name: &str, entry: Option<&TableEntry>) -> Result<Option<Arc<dyn Table>>> {
        entry.map(|entry| Ok(Arc::new(self.listed(name, entry)?) as _)).transpose()
    }

    fn listed(&self, name: &str, entry: &TableEntry) -> Result<ParquetTable> {
        let columns = self.layouts.get(entry.layout).ok_or_else(|| {
            Error::unreadable(
                self.location(),
                format!("{PARQUET_MARKER} lacks the columns of `{name}`"),
            )
        })?;
        Ok(ParquetTable::new(self.export.clone(), name, columns.clone(), entry.files.as_deref()))
    }
}

impl Source for ParquetSource {
    fn location(&self) -> &str {
        &self.export.location
    }

    fn version(&self) -> String {
        self.version.clone()
    }

    fn size(&self) -> u64 {
        let tables =
            self.manifest.recordings.iter().flat_map(|recording| recording.tables.values());
        let files = tables.filter_map(|table| table.files.as_ref()).flatten();
        files.fold(0, |size, file| size.saturating_add(file.bytes))
    }

    fn recordings(&self) -> &[StoredRecording] {
        &self.recordings
    }

    fn table(&self, recording: usize, name: &str) -> Result<Option<Arc<dyn Table>>> {
        let recording = self.manifest.recordings.get(recording);
        self.open_table(name, recording.and_then(|recording| recording.tables.get(name)))
    }

    /// Users may delete or rewrite a view's files, so any that does not open is no error.
    fn stored_view(&self, recording: usize, definition: u32, part: Part) -> Option<Arc<dyn Table>> {
        let views = &self.manifest.recordings.get(recording)?.views;
        let (name, view) = views.iter().find(|(_, view)| view.definition == definition)?;
        let table = self.listed(name, &view.table).ok()?;
        let is_intact = table.share(part).ok()?.iter().all(|(file, _)| table.open(file).is_ok());
        is_intact.then(|| Arc::new(table) as _)
    }

    fn table_names(&self, recording: usize) -> Vec<String> {
        let recording = self.manifest.recordings.get(recording);
        recording.into_iter().flat_map(|recording| recording.tables.keys().cloned()).collect()
    }

    fn other_table(&self, name: &str) -> Result<Option<Arc<dyn Table>>> {
        self.open_table(name, self.manifest.other_tables.get(name))
    }

    fn other_table_names(&self) -> Vec<String> {
        self.manifest.other_tables.keys().filter(|name| *name != SCHEMA_TABLE).cloned().collect()
    }

    fn view_names(&self) -> Vec<String> {
        self.manifest.stored_views.clone()
    }

    fn stored_objects(&self) -> Result<Vec<StoredObject>> {
        let mut objects = Vec::new();
        let Some(table) = self.other_table(SCHEMA_TABLE)? else { return Ok(objects) };
        let positions =
            ["type", "name", "tbl_name", "rootpage", "sql"].map(|name| table.position(name));
        let positions = positions.into_iter().map(|position| position.unwrap_or(Wanted::ROWID));
        let wanted = |column| Wanted { column, reading: Reading::Exact };
        let columns = positions.chain([Wanted::ROWID]).map(wanted).collect();
        for batch in table.scan(&ScanRequest { columns, ..ScanRequest::default() })? {
            objects.extend(StoredObject::from_batch(&batch?)?);
        }
        Ok(objects)
    }

    fn warnings(&self) -> Vec<Warning> {
        let warning = |(code, message): &(String, String)| Warning {
            code: if code == "unfinished" { "unfinished" } else { "exported" },
            message: format!("{}: when it was exported, {message}", self.location()),
        };
        self.manifest.warnings.iter().map(warning).collect()
    }
}
