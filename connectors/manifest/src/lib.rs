//! What the writer and the reader of a Parquet export agree on: `rocpd-parquet.json`, the names of
//! the files, and the files of [`misfits`].

pub mod misfits;

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use rocpd_cell::Column;
use rocpd_store::Object;
use rocpd_store::{Error, Result};

/// The file that makes a folder an export.
pub const FILE_NAME: &str = "rocpd-parquet.json";

pub const FORMAT: &str = "rocpd-parquet";

/// Rises when an older reader would misread an export. Fields that it can ignore do not raise it.
pub const FORMAT_VERSION: u64 = 1;

/// The rows of the inputs' `sqlite_master`. SQLite keeps this name from all other tables.
pub const SCHEMA_TABLE: &str = "sqlite_master";
/// Small enough for a time window to skip most, and for a look-up to decode one.
pub const GROUP_ROWS: u64 = 65_536;

/// A manifest takes about 2 KB for each recording.
const MAX_BYTES: u64 = 256 << 20;

/// Work is shared out by these counts before any file is opened.
const MAX_FILE_ROWS: u64 = 1 << 32;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub format: String,
    pub format_version: u64,
    pub written_by: String,
    /// The distinct lists of columns that tables were declared with.
    pub layouts: Vec<Vec<Column>>,
    pub recordings: Vec<RecordingEntry>,
    /// Tables that belong to no recording.
    pub other_tables: BTreeMap<String, TableEntry>,
    /// The views among the rows of [`SCHEMA_TABLE`].
    pub stored_views: Vec<String>,
    /// What was wrong with the inputs: a code and a message.
    pub warnings: Vec<(String, String)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RecordingEntry {
    pub guid: String,
    pub suffix: String,
    pub tables: BTreeMap<String, TableEntry>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub views: BTreeMap<String, ViewEntry>,
}

/// A view whose files hold, cell for cell, what the same files of its base table give.
#[derive(Debug, Serialize, Deserialize)]
pub struct ViewEntry {
    /// A checksum of how it is computed. A reader that computes it otherwise must not use the files.
    pub definition: u32,
    #[serde(flatten)]
    pub table: TableEntry,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TableEntry {
    /// A position in [`Manifest::layouts`].
    pub layout: usize,
    /// `None` if the table was left out of the export.
    pub files: Option<Vec<FileEntry>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileEntry {
    /// Whose rows these are, and which part of them. The file is named after both.
    pub part: (usize, usize),
    pub rows: u64,
    pub bytes: u64,
    /// The first and the last id, if the ids only rise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ids: Option<(i64, i64)>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_misfits: bool,
    /// The checksums of the file's footer, and of its misfits'. Release 0.1 wrote none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub footer_checksum: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub misfits_checksum: Option<u32>,
}

impl Manifest {
    pub fn read(object: &dyn Object) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            format: String,
            format_version: u64,
        }
        let refuse = |cause: String| Error::unreadable(object.location(), cause);
        let damaged = |error| refuse(format!("it is damaged: {error}"));
        if object.size() > MAX_BYTES {
            return Err(refuse(format!("it is larger than {} MB", MAX_BYTES >> 20)));
        }
        let mut bytes = vec![0; object.size() as usize];
        object.reader()?.read_at(0, &mut bytes)?;
        let head: Head = serde_json::from_slice(&bytes).map_err(damaged)?;
        if head.format != FORMAT {
            return Err(refuse("it does not describe a Parquet export of a profile".to_owned()));
        }
        if head.format_version > FORMAT_VERSION {
            return Err(refuse(format!(
                "the export has format version {}, and this program reads up to {FORMAT_VERSION}: \
                 use a newer rocpd-sql",
                head.format_version
            )));
        }
        if rocpd_checksum::json::is_damaged(&bytes) {
            return Err(refuse("it is damaged: its checksum does not match".to_owned()));
        }
        let manifest: Self = serde_json::from_slice(&bytes).map_err(damaged)?;
        let recorded = manifest.recordings.iter().flat_map(|recording| {
            recording.tables.values().chain(recording.views.values().map(|view| &view.table))
        });
        let mut files = recorded
            .chain(manifest.other_tables.values())
            .flat_map(|table| table.files.iter().flatten());
        if files.any(|file| file.rows > MAX_FILE_ROWS) {
            return Err(refuse("it is damaged: a file has too many rows".to_owned()));
        }
        Ok(manifest)
    }

    /// The content of [`FILE_NAME`].
    pub fn to_json(&self) -> Result<String> {
        let json =
            serde_json::to_string(self).map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(rocpd_checksum::json::seal(&json))
    }

    /// The position of a layout, which is added if it is new.
    pub fn layout_of(&mut self, columns: &[Column]) -> usize {
        self.layouts.iter().position(|known| known == columns).unwrap_or_else(|| {
            self.layouts.push(columns.to_vec());
            self.layouts.len() - 1
        })
    }
}

/// A user's table can be called `../x`, or `_misfits`.
pub fn folder_name(relation: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');
    let name = utf8_percent_encode(relation, ESCAPED).to_string();
    match name.strip_prefix('_') {
        Some(rest) => format!("%5F{rest}"),
        None if name.is_empty() => "%".to_owned(),
        None => name,
    }
}

/// Within the export. Readers that take files by name get the rows in order.
pub fn file_path(relation: &str, (share, part): (usize, usize)) -> String {
    format!("{}/{share:05}-{part:04}.parquet", folder_name(relation))
}

pub fn misfits_path(relation: &str, part: (usize, usize)) -> String {
    format!("_misfits/{}", file_path(relation, part))
}

/// Whether a file of this name belongs in an export: the manifest, or one like `00000-0000.parquet`.
pub fn is_part(name: &str) -> bool {
    let numbers = name.strip_suffix(".parquet").and_then(|stem| stem.split_once('-'));
    let is_number = |text: &str| text.parse::<u64>().is_ok();
    name == FILE_NAME || numbers.is_some_and(|(a, b)| is_number(a) && is_number(b))
}
