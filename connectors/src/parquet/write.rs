//! Writing an export: each part of each relation is a file, and files are written on all cores.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringViewArray, UInt64Array};
use arrow::datatypes::{DataType, Field, Int64Type, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::ColumnPath;
use rayon::prelude::*;
use rocpd_schema::environment::shareable_json;

use super::manifest::{self, FileEntry, Manifest, RecordingEntry, TableEntry};
use super::misfits::{self, MisfitBuilder};
use crate::cell::{Cells, Class, ColumnBuilder, Reading, Value};
use crate::export::Export;
use crate::inputs::PARQUET_MARKER;
use crate::source::{Column, Part, ScanRequest, StoredRecording, Table, Wanted, Warning};
use crate::{Error, Result};

/// Small enough for a time window to skip most, and for a look-up to decode one.
pub(super) const GROUP_ROWS: u64 = 65_536;
const FILE_ROWS: u64 = 8 * GROUP_ROWS;

/// Columns that mostly rise. They are stored as differences, with their bounds in each row group.
const RISING: &str = "id start end timestamp event_id stack_id parent_stack_id dispatch_id rank";

/// Columns of addresses and masks, which use all 64 bits.
const UNSIGNED: &str =
    "address src_address dst_address load_base kernel_object hip_event_handle exec_mask";

/// What to write.
pub struct Plan {
    pub recordings: Vec<StoredRecording>,
    pub folders: Vec<Folder>,
    pub stored_views: Vec<String>,
    pub warnings: Vec<Warning>,
    pub keep_environment: bool,
}

/// One relation.
pub struct Folder {
    pub name: String,
    /// Those of every file in it, so that readers can take the files together.
    pub columns: Vec<Column>,
    pub shares: Vec<Share>,
    /// A table that is left out is still listed, so that reading it is an error and not no rows.
    pub is_left_out: bool,
}

/// Some of a relation's rows.
pub struct Share {
    pub origin: Origin,
    /// Has at least the folder's columns, and `rowid` if the stored table has one.
    pub rows: Arc<dyn Table>,
}

pub enum Origin {
    /// A table of the recording at this position, which declares these columns.
    Recording(usize, Vec<Column>),
    /// A table that belongs to no recording.
    OtherTable,
    View,
}

/// Gives the number of cells of each relation that other readers will see as NULL.
pub fn write(export: &Export, plan: &Plan) -> Result<BTreeMap<String, u64>> {
    let root = export.folder("parquet")?;
    let location = export.destination.location(&export.file_name("parquet"));
    let mut tasks = Vec::new();
    for folder in plan.folders.iter().filter(|folder| !folder.is_left_out) {
        for (position, share) in folder.shares.iter().enumerate() {
            let rows = share.rows.estimate_rows()?;
            let count =
                if keeps_rowids(share) { rows.min(1) } else { rows.div_ceil(FILE_ROWS) } as usize;
            export.progress.expect(rows * folder.columns.len() as u64);
            let parts = (0..count).map(|index| Part { index, count });
            tasks.extend(parts.map(|part| Task {
                export,
                plan,
                root: &root,
                location: &location,
                folder,
                position,
                part,
            }));
        }
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(export.resources.threads).build();
    let pool = pool.map_err(|error| Error::Invalid(format!("cannot start threads: {error}")))?;
    let written: Vec<Written> =
        pool.install(|| tasks.par_iter().with_max_len(1).map(Task::run).collect::<Result<_>>())?;

    let (mut files, mut lost) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<String, u64>::new());
    for (task, written) in tasks.iter().zip(written).filter(|(_, written)| written.file.rows > 0) {
        files.entry((&task.folder.name, task.position)).or_default().push(written.file);
        if written.lost_cells > 0 {
            *lost.entry(task.folder.name.clone()).or_default() += written.lost_cells;
        }
    }
    for folder in plan.folders.iter().filter(|folder| !folder.is_left_out) {
        // A relation without rows still has a file, from which readers learn its columns.
        if files.range((&folder.name, 0)..=(&folder.name, usize::MAX)).next().is_none() {
            let path = manifest::file_path(&folder.name, (0, 0));
            let mut file = Output::new(&root, &location, path, schema_of(folder));
            file.writer()?;
            file.finish()?;
        }
    }
    let manifest = describe(plan, |folder, position| files.remove(&(&folder.name, position)));
    let json = serde_json::to_vec(&manifest).map_err(|error| Error::Invalid(error.to_string()))?;
    fs::write(root.join(PARQUET_MARKER), json).map_err(|error| Error::io(&location, error))?;
    Ok(lost)
}

fn describe<'a>(
    plan: &'a Plan,
    mut files: impl FnMut(&'a Folder, usize) -> Option<Vec<FileEntry>>,
) -> Manifest {
    let recording =
        |StoredRecording { guid, suffix }| RecordingEntry { guid, suffix, tables: BTreeMap::new() };
    let mut manifest = Manifest {
        format: manifest::FORMAT.to_owned(),
        format_version: manifest::FORMAT_VERSION,
        written_by: concat!("rocpd-sql ", env!("CARGO_PKG_VERSION")).to_owned(),
        recordings: plan.recordings.iter().cloned().map(recording).collect(),
        stored_views: plan.stored_views.clone(),
        warnings: plan.warnings.iter().map(|w| (w.code.to_owned(), w.message.clone())).collect(),
        ..Manifest::default()
    };
    for folder in &plan.folders {
        for (position, share) in folder.shares.iter().enumerate() {
            let columns = match &share.origin {
                Origin::Recording(_, columns) => columns,
                Origin::OtherTable => &folder.columns,
                Origin::View => continue,
            };
            let layout = manifest.layout_of(columns);
            let tables = match share.origin {
                Origin::Recording(recording, _) => &mut manifest.recordings[recording].tables,
                _ => &mut manifest.other_tables,
            };
            let is_lacking =
                folder.is_left_out && share.rows.estimate_rows().is_ok_and(|rows| rows > 0);
            let entry = TableEntry { layout, files: Some(Vec::new()) };
            match &mut tables.entry(folder.name.clone()).or_insert(entry).files {
                listed if is_lacking => *listed = None,
                Some(listed) => listed.extend(files(folder, position).unwrap_or_default()),
                None => {}
            }
        }
    }
    manifest
}

/// Elsewhere the `id` is the rowid.
fn keeps_rowids(share: &Share) -> bool {
    match &share.origin {
        Origin::Recording(_, columns) => {
            !columns.iter().any(|column| column.name.eq_ignore_ascii_case("id"))
        }
        Origin::OtherTable => true,
        Origin::View => false,
    }
}

fn is_among(names: &str, column: &str) -> bool {
    names.split(' ').any(|name| name.eq_ignore_ascii_case(column))
}

fn schema_of(folder: &Folder) -> SchemaRef {
    let is_users = folder.shares.iter().any(|share| matches!(share.origin, Origin::OtherTable));
    let field = |column: &Column| match column.class() {
        Class::Integer if is_among(UNSIGNED, &column.name) && !is_users => {
            Field::new(&column.name, DataType::UInt64, true)
        }
        class => Field::new(&column.name, class.data_type(), true),
    };
    Arc::new(Schema::new(folder.columns.iter().map(field).collect::<Vec<_>>()))
}

/// One file.
struct Task<'a> {
    export: &'a Export<'a>,
    plan: &'a Plan,
    root: &'a Path,
    location: &'a str,
    folder: &'a Folder,
    /// Of the share in its folder.
    position: usize,
    part: Part,
}

struct Written {
    file: FileEntry,
    lost_cells: u64,
}

impl Task<'_> {
    /// Misfits are rare and raw cells are slow, so a part is read again only if it has one.
    fn run(&self) -> Result<Written> {
        match self.write(Reading::Exact) {
            Err(Error::Misfit { .. }) => self.write(Reading::Raw),
            other => other,
        }
    }

    fn write(&self, reading: Reading) -> Result<Written> {
        let (folder, share) = (self.folder, &self.folder.shares[self.position]);
        let position = |name: &str| {
            let lacking = || Error::Invalid(format!("`{}` has no column `{name}`", folder.name));
            Ok(Wanted { column: share.rows.position(name).ok_or_else(lacking)?, reading })
        };
        let mut columns = folder
            .columns
            .iter()
            .map(|column| position(&column.name))
            .collect::<Result<Vec<_>>>()?;
        let is_free = |name: &&str| {
            !folder.columns.iter().any(|column| column.name.eq_ignore_ascii_case(name))
        };
        let rowid =
            ["rowid", "oid", "_rowid_"].into_iter().find(is_free).filter(|_| keeps_rowids(share));
        columns.extend(rowid.and_then(|name| position(name).ok()));

        let part = (self.position, self.part.index);
        let output = |path, schema| Output::new(self.root, self.location, path, schema);
        let mut data = output(manifest::file_path(&folder.name, part), schema_of(folder));
        let mut beside =
            output(manifest::misfits_path(&folder.name, part), misfits::SCHEMA.clone());
        let mut cells =
            Fitting { task: self, misfits: MisfitBuilder::new(), first_row: 0, lost: 0 };
        let id = folder.columns.iter().position(|column| column.name.eq_ignore_ascii_case("id"));
        let (mut ids, mut ids_rise) = (None, true);
        for batch in share.rows.scan(&ScanRequest { columns, part: self.part, times: None })? {
            let batch = batch?;
            if let Some(rowids) = batch.columns.get(folder.columns.len()) {
                cells.note_rowids(rowids)?;
            }
            let arrays =
                (0..folder.columns.len()).map(|column| cells.fit(column, &batch.columns[column]));
            let arrays = arrays.collect::<Result<Vec<_>>>()?;
            ids_rise = ids_rise && id.is_some_and(|id| extend_rising(&mut ids, &arrays[id]));
            data.write(arrays)?;
            let misfits = cells.misfits.finish()?;
            if !matches!(share.origin, Origin::View) {
                beside.write(misfits.columns().to_vec())?;
            }
            cells.first_row += batch.rows as u64;
            self.export.progress.advance((batch.rows * folder.columns.len()) as u64);
        }
        let (bytes, has_misfits) = (data.finish()?, beside.finish()? > 0);
        let ids = ids.filter(|_| ids_rise);
        let file = FileEntry { part, rows: cells.first_row, bytes, ids, has_misfits };
        Ok(Written { file, lost_cells: cells.lost })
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

/// Fits the cells of a file into its columns.
struct Fitting<'a> {
    task: &'a Task<'a>,
    misfits: MisfitBuilder,
    /// Of the batch, in the file.
    first_row: u64,
    /// Misfits that have no near value in their column's type.
    lost: u64,
}

impl Fitting<'_> {
    fn fit(&mut self, position: usize, array: &ArrayRef) -> Result<ArrayRef> {
        let Task { folder, plan, .. } = self.task;
        let column = &folder.columns[position];
        let is_users = matches!(folder.shares[self.task.position].origin, Origin::OtherTable);
        let is_environment = column.name.eq_ignore_ascii_case("environment") && !is_users;
        let (class, cells) = (column.class(), Cells::new(array)?);
        if is_environment && class == Class::Text && !plan.keep_environment {
            let filtered = (0..array.len()).map(|row| match cells.get(row) {
                Value::Null => None,
                value => Some(shareable_json(value.as_text().unwrap_or_default())),
            });
            return Ok(Arc::new(StringViewArray::from_iter(filtered)));
        }
        if *array.data_type() == class.data_type() {
            return Ok(array.clone());
        }
        let mut fitted = ColumnBuilder::new(class, Reading::Lenient);
        for row in 0..array.len() {
            let value = cells.get(row);
            let fits = matches!(
                (class, value),
                (_, Value::Null)
                    | (Class::Integer, Value::Integer(_))
                    | (Class::Real, Value::Real(_))
                    | (Class::Text, Value::Text(_))
                    | (Class::Blob, Value::Blob(_))
            );
            if !fits {
                self.misfits.push(self.first_row + row as u64, position as i64, value);
            }
            if fitted.push(value).is_err() {
                self.lost += 1;
                _ = fitted.push(Value::Null);
            }
        }
        Ok(fitted.finish())
    }

    fn note_rowids(&mut self, rowids: &ArrayRef) -> Result<()> {
        let cells = Cells::new(rowids)?;
        for (index, row) in (self.first_row..).take(rowids.len()).enumerate() {
            if cells.get(index) != Value::Integer(row as i64 + 1) {
                self.misfits.push(row, misfits::ROWID, cells.get(index));
            }
        }
        Ok(())
    }
}

/// A Parquet file that is made when its first row comes.
struct Output<'a> {
    root: &'a Path,
    /// Where the export will end up.
    location: &'a str,
    path: String,
    schema: SchemaRef,
    writer: Option<ArrowWriter<File>>,
}

impl<'a> Output<'a> {
    fn new(root: &'a Path, location: &'a str, path: String, schema: SchemaRef) -> Self {
        Self { root, location, path, schema, writer: None }
    }

    fn write(&mut self, mut columns: Vec<ArrayRef>) -> Result<()> {
        if columns.first().is_none_or(|column| column.is_empty()) {
            return Ok(());
        }
        for (column, field) in columns.iter_mut().zip(self.schema.fields()) {
            if *field.data_type() == DataType::UInt64 {
                let bits = column.as_primitive::<Int64Type>().values().inner().clone().into();
                *column = Arc::new(UInt64Array::new(bits, column.nulls().cloned()));
            }
        }
        let batch = RecordBatch::try_new(self.schema.clone(), columns)?;
        self.writer()?.write(&batch).map_err(|error| self.failed(error))
    }

    fn writer(&mut self) -> Result<&mut ArrowWriter<File>> {
        let writer = match self.writer.take() {
            Some(writer) => writer,
            None => self.create().map_err(|error| self.failed(error))?,
        };
        Ok(self.writer.insert(writer))
    }

    fn create(&self) -> parquet::errors::Result<ArrowWriter<File>> {
        let version =
            KeyValue::new("rocpd.format_version".to_owned(), manifest::FORMAT_VERSION.to_string());
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_max_row_group_row_count(Some(GROUP_ROWS as usize))
            .set_data_page_row_count_limit(GROUP_ROWS as usize)
            .set_write_batch_size(crate::source::BATCH_ROWS)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_key_value_metadata(Some(vec![version]));
        for field in self.schema.fields() {
            if *field.data_type() == DataType::Int64 && is_among(RISING, field.name()) {
                let path = ColumnPath::new(vec![field.name().clone()]);
                properties = properties
                    .set_column_dictionary_enabled(path.clone(), false)
                    .set_column_encoding(path.clone(), Encoding::DELTA_BINARY_PACKED)
                    .set_column_statistics_enabled(path, EnabledStatistics::Chunk);
            }
        }
        // With Arrow's own schema in the file, pandas would be handed string views.
        let options = ArrowWriterOptions::new().with_skip_arrow_metadata(true);
        let path = self.root.join(&self.path);
        fs::create_dir_all(path.parent().unwrap_or(self.root))?;
        let options = options.with_properties(properties.build());
        ArrowWriter::try_new_with_options(File::create(path)?, self.schema.clone(), options)
    }

    /// Gives the size of the file, which is 0 if there is none.
    fn finish(mut self) -> Result<u64> {
        let Some(mut writer) = self.writer.take() else { return Ok(0) };
        writer.finish().map_err(|error| self.failed(error))?;
        Ok(writer.bytes_written() as u64)
    }

    fn failed(&self, error: parquet::errors::ParquetError) -> Error {
        let cause = match error {
            parquet::errors::ParquetError::External(cause) => cause.to_string(),
            other => other.to_string(),
        };
        Error::Invalid(format!("{}: {cause}", crate::store::join(self.location, &self.path)))
    }
}
