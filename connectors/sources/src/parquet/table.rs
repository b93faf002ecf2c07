//! One table of an export: its files, and their cells as they were stored.

use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, Int64Array};

use super::cache::Cache;
use super::export::OpenExport;
use super::file::{CHANGED, ParquetFile};
use super::misfits::Misfits;
use crate::source::{Column, Part, Wanted};
use rocpd_cell::{Class, conform};
use rocpd_manifest::GROUP_ROWS;
use rocpd_manifest::{FileEntry, file_path, misfits_path};
use rocpd_store::Reader;
use rocpd_store::{Error, Result};

/// An export's serial number, and a path within it.
type FileKey = (u64, String);

/// The process shares both caches, as a job may open thousands of exports. This one counts column
/// chunks, whose descriptions take about 500 bytes each.
static FILES: LazyLock<Cache<FileKey, Arc<OpenFile>>> = LazyLock::new(|| Cache::new(64 << 10));
static CHUNKS: LazyLock<Cache<(FileKey, usize, usize), ArrayRef>> =
    LazyLock::new(|| Cache::new(64 << 20));

#[derive(Clone, Debug)]
pub(super) struct ParquetTable {
    export: Arc<OpenExport>,
    name: Arc<str>,
    pub columns: Arc<[Column]>,
    /// `None` if the table was left out of the export.
    pub files: Option<Arc<[FileEntry]>>,
    /// Row groups that have no such value in one of these columns are left out.
    pub bounds: Vec<(usize, RangeInclusive<i64>)>,
}

pub(super) struct OpenFile {
    key: FileKey,
    pub data: ParquetFile,
    misfits: Misfits,
}

impl ParquetTable {
    pub fn new(
        export: Arc<OpenExport>,
        name: &str,
        columns: Arc<[Column]>,
        files: Option<&[FileEntry]>,
    ) -> Self {
        Self {
            export,
            name: name.into(),
            columns,
            files: files.map(Into::into),
            bounds: Vec::new(),
        }
    }

    pub fn files(&self) -> Result<&[FileEntry]> {
        self.files.as_deref().ok_or_else(|| {
            let cause = format!("this export was made with --tables, and lacks `{}`", self.name);
            Error::unreadable(&self.export.location, cause)
        })
    }

    pub fn open(&self, entry: &FileEntry) -> Result<Arc<OpenFile>> {
        let OpenExport { serial, folder, store, .. } = &*self.export;
        let key = (*serial, file_path(&self.name, entry.part));
        // A file that is missing is damage to the export, and no mistake on the command line.
        let object = |path: &str| match store.open(&folder.join(path)) {
            Err(Error::Missing { location }) => {
                Err(Error::unreadable(location, "the export lacks this file"))
            }
            other => other,
        };
        FILES.get(key.clone(), || {
            let stored = object(&key.1)?;
            let size = stored.size();
            let data = ParquetFile::open(stored, entry.footer_checksum)?;
            if (size, data.edges.last()) != (entry.bytes, Some(&entry.rows)) {
                return Err(Error::unreadable(data.location(), CHANGED));
            }
            let misfits = match entry.has_misfits {
                true => {
                    let stored = object(&misfits_path(&self.name, entry.part))?;
                    Misfits::read(&ParquetFile::open(stored, entry.misfits_checksum)?)?
                }
                false => Misfits::default(),
            };
            // Files are opened late, and those of another export can have the very same sizes.
            self.export.manifest.reader()?;
            let weight = (data.group_count() + 1) * self.columns.len();
            Ok((Arc::new(OpenFile { key, data, misfits }), weight))
        })
    }

    /// The wanted columns' positions in a file. `None` for the rowid.
    pub fn positions(&self, file: &OpenFile, wanted: &[Wanted]) -> Result<Vec<Option<usize>>> {
        let position = |wanted: &Wanted| {
            let Some(Column { name, .. }) = self.columns.get(wanted.column) else {
                return Ok(None);
            };
            let lacking =
                || Error::unreadable(file.data.location(), format!("it has no column `{name}`"));
            file.data.position(name).map(Some).ok_or_else(lacking)
        };
        wanted.iter().map(position).collect()
    }

    /// Gives stored cells as a scan of the database would.
    pub fn as_wanted(&self, cells: &ArrayRef, wanted: Wanted) -> Result<ArrayRef> {
        let column = self.columns.get(wanted.column);
        let class = column.map_or(Class::Integer, Column::class);
        conform(cells, class, wanted.reading).map_err(|found| Error::Misfit {
            location: self.export.location.clone(),
            table: self.name.to_string(),
            column: column.map_or("rowid", |column| &column.name).to_owned(),
            found,
        })
    }

    /// The rows of each file that belong to a part. Large parts begin and end with a row group.
    pub fn share(&self, part: Part) -> Result<Vec<(FileEntry, Range<u64>)>> {
        let files = self.files()?;
        let total = |unit: u64| {
            files.iter().fold(0_u64, |sum, file| sum.saturating_add(file.rows.div_ceil(unit)))
        };
        let unit = if total(GROUP_ROWS) >= 4 * part.count as u64 { GROUP_ROWS } else { 1 };
        let units = part.share_of(total(unit).min(u32::MAX.into()) as usize);
        let (mut first, mut shares) = (0, Vec::new());
        for file in files {
            let edge = |units: usize| {
                (units as u64).saturating_sub(first).saturating_mul(unit).min(file.rows)
            };
            let end = if part.index + 1 == part.count { file.rows } else { edge(units.end) };
            shares.extend(
                Some((file.clone(), edge(units.start)..end)).filter(|(_, rows)| !rows.is_empty()),
            );
            first = first.saturating_add(file.rows.div_ceil(unit));
        }
        Ok(shares)
    }
}

impl OpenFile {
    /// A row group's column as it is stored. The reader is made when it is first needed.
    pub fn chunk(
        &self,
        reader: &mut Option<Box<dyn Reader>>,
        group: usize,
        column: Option<usize>,
        is_cached: bool,
    ) -> Result<ArrayRef> {
        let Some(column) = column else {
            let rows = self.data.edges[group]..self.data.edges[group + 1];
            return Ok(Arc::new(Int64Array::from_iter_values(rows.map(|row| row as i64 + 1))));
        };
        let decode = || {
            let reader = match reader {
                Some(reader) => reader,
                none => none.insert(self.data.reader()?),
            };
            self.data.decode(&**reader, group, column)
        };
        if !is_cached {
            return decode();
        }
        let weighed = |array: ArrayRef| (array.clone(), array.get_array_memory_size());
        CHUNKS.get((self.key.clone(), group, column), || decode().map(weighed))
    }

    /// Frees the cache of a row group's columns.
    pub fn forget(&self, group: usize, columns: &[Option<usize>]) {
        columns.iter().flatten().for_each(|&at| CHUNKS.forget(&(self.key.clone(), group, at)));
    }

    /// The true cells of some rows of a chunk, counted from the start of its row group.
    pub fn cells(
        &self,
        chunk: &ArrayRef,
        group: usize,
        column: Option<usize>,
        rows: Range<usize>,
    ) -> Result<ArrayRef> {
        let column = column.map_or(rocpd_manifest::misfits::ROWID, |column| column as i64);
        let first_row = self.data.edges[group] + rows.start as u64;
        self.misfits.restore(column, first_row, chunk.slice(rows.start, rows.len()))
    }

    /// Whether a row group has no `allowed` value in a column.
    pub fn lacks(&self, group: usize, column: &str, allowed: &RangeInclusive<i64>) -> bool {
        let bounds = self.data.position(column).and_then(|column| self.bounds(group, column));
        bounds.is_some_and(|(min, max)| max < *allowed.start() || min > *allowed.end())
    }

    /// The first value of a rising column, if a row group counts up from it without a gap.
    pub fn first_of_count(&self, group: usize, column: usize) -> Option<i64> {
        let (least, greatest) = self.bounds(group, column)?;
        let count = greatest.checked_add(1)?.checked_sub(least)?;
        (count == self.data.rows(group) as i64).then_some(least)
    }

    fn bounds(&self, group: usize, column: usize) -> Option<(i64, i64)> {
        self.data.bounds(group, column).filter(|_| !self.misfits.has_any(column as i64))
    }

    /// Whether every time in a row group lies before the window, or every one after it.
    pub fn misses(&self, group: usize, (from, to): (i64, i64)) -> bool {
        let columns =
            ["start", "end", "timestamp"].into_iter().filter_map(|name| self.data.position(name));
        let bounds = columns.map(|column| self.bounds(group, column));
        let Some(bounds) = bounds.collect::<Option<Vec<_>>>() else { return false };
        !bounds.is_empty()
            && (bounds.iter().all(|(_, max)| *max < from)
                || bounds.iter().all(|(min, _)| *min > to))
    }
}
