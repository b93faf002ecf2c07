//! One part of a relation: its file, and that of its misfits.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use rocpd_manifest::{self as manifest, FileEntry, misfits};
use rocpd_store::Result;
use serde::{Deserialize, Serialize};

use super::file::{ParquetFile, Root, schema_of};
use super::fitting::Fitting;
use super::{Folder, FolderKind};

pub struct PartWriter<'a> {
    folder: &'a Folder,
    part: (usize, usize),
    data: ParquetFile<'a>,
    misfits: ParquetFile<'a>,
    cells: Fitting<'a>,
    /// The position of the column `id`, for as long as its values rise.
    rising_id: Option<usize>,
    ids: Option<(i64, i64)>,
    is_exact: bool,
}

#[derive(Serialize, Deserialize)]
pub struct WrittenPart {
    /// There is no file if this has no rows.
    pub file: FileEntry,
    /// Those that other readers will see as NULL.
    pub lost_cells: u64,
    /// Whether the file holds every cell as it was.
    pub is_exact: bool,
}

impl<'a> PartWriter<'a> {
    pub(super) fn new(root: &'a Root, folder: &'a Folder, part: (usize, usize)) -> Self {
        let (name, columns) = (&folder.name, &folder.columns);
        Self {
            folder,
            part,
            data: ParquetFile::new(root, manifest::file_path(name, part), schema_of(folder)),
            misfits: ParquetFile::new(
                root,
                manifest::misfits_path(name, part),
                misfits::SCHEMA.clone(),
            ),
            cells: Fitting::new(columns),
            rising_id: columns.iter().position(|column| column.name.eq_ignore_ascii_case("id")),
            ids: None,
            is_exact: true,
        }
    }

    /// The batch has the folder's columns, with cells of any class, and then perhaps the rowid.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let count = self.folder.columns.len();
        if let Some(rowids) = batch.columns().get(count) {
            self.cells.note_rowids(rowids)?;
        }
        let arrays = (0..count).map(|column| self.cells.fit(column, batch.column(column)));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        self.rising_id = self.rising_id.filter(|&id| extend_rising(&mut self.ids, &arrays[id]));
        self.data.write(arrays)?;
        let misfits = self.cells.misfits.finish()?;
        self.is_exact &= misfits.num_rows() == 0;
        if self.folder.kind != FolderKind::View {
            self.misfits.write(misfits.columns().to_vec())?;
        }
        self.cells.first_row += batch.num_rows() as u64;
        Ok(())
    }

    pub fn finish(self) -> Result<WrittenPart> {
        let (data, misfits) = (self.data.finish()?, self.misfits.finish()?);
        let file = FileEntry {
            part: self.part,
            rows: self.cells.first_row,
            bytes: data.as_ref().map_or(0, |file| file.bytes),
            ids: self.rising_id.and(self.ids),
            has_misfits: misfits.is_some(),
            footer_checksum: data.map(|file| file.footer_checksum),
            misfits_checksum: misfits.map(|file| file.footer_checksum),
        };
        Ok(WrittenPart { file, lost_cells: self.cells.lost, is_exact: self.is_exact })
    }
}

/// Widens `range` to these ids, if they are integers that go on rising.
fn extend_rising(range: &mut Option<(i64, i64)>, ids: &ArrayRef) -> bool {
    let Some(ids) = ids.as_primitive_opt::<Int64Type>().filter(|ids| ids.null_count() == 0) else {
        return false;
    };
    let Some((&first, &last)) = ids.values().first().zip(ids.values().last()) else { return true };
    let rises =
        range.is_none_or(|(_, before)| before < first) && ids.values().is_sorted_by(|a, b| a < b);
    *range = Some((range.map_or(first, |(first, _)| first), last));
    rises
}
