//! Turning records into Arrow columns, one column at a time.

use std::borrow::Cow;
use std::sync::Arc;

use super::definition::Definition;
use super::file::Encoding;
use super::layout::{Field, Fields, Kind, Layouts};
use super::node::Node;
use super::pages::Pages;
use super::patterns::Row;
use super::rows::Rows;
use super::tree;
use crate::source::{BATCH_ROWS, Batch, Wanted};
use rocpd_cell::{Class, ColumnBuilder, TextBuilder, Value};
use rocpd_store::{Error, Result};

/// Leaves are read in groups that stay in the CPU's second cache.
const GROUP_BYTES: usize = 128 << 10;
/// Each column is a pass over some of them, which stay in its first.
const PASS_BYTES: usize = 16 << 10;

pub(super) struct Decoder {
    pub pages: Pages,
    table_name: String,
    definition: Arc<Definition>,
    rows: Rows,
    columns: Vec<Column>,
    /// No column is wanted, and so far the rowids have had no holes.
    only_counts: bool,
    /// Since the last batch.
    pub row_count: usize,
    pub byte_count: usize,
}

struct Column {
    /// `None` for the rowid.
    stored: Option<Stored>,
    builder: ColumnBuilder,
}

#[derive(Clone, Copy)]
struct Stored {
    /// In the table.
    position: usize,
    /// Its position among the layouts' fields.
    field: usize,
    class: Class,
}

impl Decoder {
    pub fn new(
        pages: Pages,
        table_name: &str,
        definition: &Arc<Definition>,
        wanted: &[Wanted],
        leaves: usize,
    ) -> Self {
        let mut positions = Vec::new();
        let column = |wanted: &Wanted| {
            let declared = definition.columns.get(wanted.column);
            let is_stored = declared.is_some() && definition.rowid_alias != Some(wanted.column);
            positions.extend(is_stored.then_some(wanted.column));
            let class = declared.map_or(Class::Integer, |declared| declared.class());
            let stored = || Stored { position: wanted.column, field: positions.len() - 1, class };
            Column {
                stored: is_stored.then(stored),
                builder: ColumnBuilder::new(class, wanted.reading),
            }
        };
        let columns = wanted.iter().map(column).collect();
        Self {
            pages,
            table_name: table_name.to_owned(),
            definition: definition.clone(),
            rows: Rows::new(Layouts::new(positions), leaves),
            columns,
            only_counts: wanted.is_empty(),
            row_count: 0,
            byte_count: 0,
        }
    }

    /// How many leaves to give [`Decoder::decode`] at once.
    pub fn group_size(&self) -> usize {
        GROUP_BYTES / self.pages.file.page_size
    }

    /// Appends the rows of these leaves to the columns. Up to `to_come` more may join the batch.
    pub fn decode(&mut self, leaves: &[Node], to_come: usize) -> Result<()> {
        // The first and the last leaf of a table have no bounds to check a count against.
        let is_bounded = |leaf: &Node| leaf.first_rowid > i64::MIN && leaf.last_rowid < i64::MAX;
        if self.only_counts && leaves.iter().all(is_bounded) {
            match tree::count_dense_rows(&self.pages, leaves)? {
                Some(rows) => {
                    self.row_count += rows;
                    return Ok(());
                }
                None => self.only_counts = false,
            }
        }
        self.rows.read(&self.pages, leaves)?;
        let step = PASS_BYTES.div_ceil(self.pages.file.page_size);
        for first in (0..leaves.len()).step_by(step) {
            let pass = first..leaves.len().min(first + step);
            self.rows.find(&self.pages, leaves, pass.clone())?;
            if self.row_count == 0 {
                self.make_room(self.rows.rows().len().div_ceil(pass.len()), leaves.len() + to_come);
            }
            self.append_rows()?;
        }
        self.byte_count += self.rows.bytes.len();
        Ok(())
    }

    /// A column that grows as its rows come is copied again and again.
    fn make_room(&mut self, rows_in_a_leaf: usize, leaves: usize) {
        let full_batch = BATCH_ROWS + rows_in_a_leaf * self.group_size();
        let rows = full_batch.min(rows_in_a_leaf * leaves);
        self.columns.iter_mut().for_each(|column| column.builder.reserve(rows + rows / 16));
    }

    fn append_rows(&mut self) -> Result<()> {
        let (file, rows) = (&self.pages.file, self.rows.rows());
        self.row_count += rows.len();
        for Column { stored, builder } in &mut self.columns {
            let Some(Stored { position, field, class }) = *stored else {
                builder.extend_integers(rows.iter().map(|row| row.rowid), None);
                continue;
            };
            let records = Records {
                bytes: &self.rows.bytes,
                fields: &self.rows.layouts.fields[field],
                encoding: file.encoding,
            };
            if class == Class::Integer && records.fields.are_all(&[Kind::Integer, Kind::Null]) {
                records.append_integers(rows, self.rows.only_layout, builder);
                continue;
            }
            if class == Class::Real && records.fields.are_all(&[Kind::Integer, Kind::Real]) {
                builder.extend_reals(rows.iter().map(|row| records.real(row)));
                continue;
            }
            if let Some(texts) = builder.texts()
                && records.encoding == Encoding::Utf8
                && records.fields.are_all(&[Kind::Text, Kind::Null])
            {
                records
                    .append_texts(rows, texts)
                    .ok_or_else(|| file.damaged("a text is too long"))?;
                continue;
            }
            let default = || self.definition.default(position).map_err(|cause| file.damaged(cause));
            // Texts such as a guid repeat from row to row, and are then checked and stored once.
            for run in rows.chunk_by(|a, b| class == Class::Text && records.are_equal(a, b)) {
                let row = &run[0];
                let text;
                let value = match records.field(row).kind {
                    Kind::Null => Value::Null,
                    Kind::Integer if class != Class::Real => Value::Integer(records.number(row)),
                    Kind::Integer | Kind::Real => {
                        records.real(row).map_or(Value::Null, Value::Real)
                    }
                    Kind::Text => {
                        text = records.text(row);
                        let is_repaired =
                            matches!((&text, file.encoding), (Cow::Owned(_), Encoding::Utf8));
                        if is_repaired && builder.push_text_bytes(records.content(row), run.len()) {
                            continue;
                        }
                        Value::Text(&text)
                    }
                    Kind::Blob => Value::Blob(records.content(row)),
                    Kind::Absent => default()?.as_value(),
                };
                builder.push_run(value, run.len()).map_err(|found| Error::Misfit {
                    location: file.location().to_owned(),
                    table: self.table_name.clone(),
                    column: self.definition.columns[position].name.clone(),
                    found,
                })?;
            }
        }
        Ok(())
    }

    /// Gives the rows decoded since the last batch.
    pub fn finish(&mut self) -> Batch {
        self.byte_count = 0;
        let columns = self.columns.iter_mut().map(|column| column.builder.finish()).collect();
        Batch { rows: std::mem::take(&mut self.row_count), columns }
    }
}

/// One field of the loaded records.
struct Records<'a> {
    bytes: &'a [u8],
    fields: &'a Fields,
    encoding: Encoding,
}

impl<'a> Records<'a> {
    #[inline(never)]
    fn append_integers(&self, rows: &[Row], only_layout: Option<u32>, column: &mut ColumnBuilder) {
        let (bytes, fields) = (self.bytes, self.fields.by_layout.as_slice());
        let is_valid = |row: &Row| self.field(row).kind != Kind::Null;
        let valid: Option<Vec<bool>> =
            (!self.fields.are_all(&[Kind::Integer])).then(|| rows.iter().map(is_valid).collect());
        match self.fields.only(only_layout).zip(rows.first()) {
            // The header alone says that it is 0 or 1.
            Some((field, first)) if field.length == 0 => {
                let numbers = std::iter::repeat_n(number(bytes, first, field), rows.len());
                column.extend_integers(numbers, valid.as_deref());
            }
            Some((field, _)) => {
                let numbers = rows.iter().map(move |row| number(bytes, row, field));
                column.extend_integers(numbers, valid.as_deref());
            }
            None => {
                let numbers =
                    rows.iter().map(move |row| number(bytes, row, fields[row.layout as usize]));
                column.extend_integers(numbers, valid.as_deref());
            }
        }
    }

    #[inline(never)]
    fn append_texts(&self, rows: &[Row], column: &mut TextBuilder) -> Option<()> {
        for row in rows {
            let field = self.field(row);
            let bytes = &self.bytes[row.start + field.offset as usize..];
            if field.kind == Kind::Null {
                column.push_null();
            } else if !column.push_if_utf8(bytes, field.length as usize) {
                column.push(&self.text(row), 1).then_some(())?;
            }
        }
        Some(())
    }

    #[inline(always)]
    fn field(&self, row: &Row) -> Field {
        self.fields.by_layout[row.layout as usize]
    }

    #[inline(always)]
    fn number(&self, row: &Row) -> i64 {
        number(self.bytes, row, self.field(row))
    }

    /// SQLite stores the whole numbers of a REAL column as integers, and reads NaN as NULL.
    #[inline(always)]
    fn real(&self, row: &Row) -> Option<f64> {
        let (number, is_whole) = (self.number(row), self.field(row).kind == Kind::Integer);
        let real = if is_whole { number as f64 } else { f64::from_bits(number.cast_unsigned()) };
        (!real.is_nan()).then_some(real)
    }

    #[inline(always)]
    fn content(&self, row: &Row) -> &'a [u8] {
        let field = self.field(row);
        &self.bytes[row.start + field.offset as usize..][..field.length as usize]
    }

    #[inline(always)]
    fn are_equal(&self, a: &Row, b: &Row) -> bool {
        let (one, other) = (self.field(a), self.field(b));
        (one.kind, one.length) == (other.kind, other.length)
            && self.number(a) == self.number(b)
            && (one.length <= 8 || self.content(a) == self.content(b))
    }

    /// Arrow's text is UTF-8, so bytes that are not become U+FFFD.
    #[inline(always)]
    fn text(&self, row: &Row) -> Cow<'a, str> {
        let content = self.content(row);
        let utf16 = |unit: fn([u8; 2]) -> u16| {
            let units: Vec<u16> = content.as_chunks().0.iter().copied().map(unit).collect();
            String::from_utf16_lossy(&units).into()
        };
        match self.encoding {
            Encoding::Utf8 => {
                str::from_utf8(content).map_or_else(|_| String::from_utf8_lossy(content), Cow::from)
            }
            Encoding::Utf16Le => utf16(u16::from_le_bytes),
            Encoding::Utf16Be => utf16(u16::from_be_bytes),
        }
    }
}

/// The bytes are padded, so the `min` changes nothing. It lets the compiler drop two checks.
#[inline(always)]
fn number(bytes: &[u8], row: &Row, field: Field) -> i64 {
    let Some(last) = bytes.len().checked_sub(8) else { return 0 };
    let start = (row.start + field.offset as usize).min(last);
    field.number(bytes[start..].first_chunk().copied().unwrap_or_default())
}
