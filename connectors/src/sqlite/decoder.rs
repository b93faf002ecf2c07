//! Turning records into Arrow columns, one column at a time.

use std::borrow::Cow;
use std::sync::Arc;

use super::definition::Definition;
use super::file::{Encoding, Pages};
use super::layout::{Field, Kind, Layouts};
use super::rows::{Row, Rows};
use super::tree::Node;
use crate::cell::{Class, ColumnBuilder, Value};
use crate::source::{Batch, Wanted};
use crate::{Error, Result};

/// Leaves are decoded in groups that stay in the CPU's cache.
const GROUP_BYTES: usize = 128 << 10;

pub(super) struct Decoder {
    pub pages: Pages,
    table_name: String,
    definition: Arc<Definition>,
    rows: Rows,
    columns: Vec<Column>,
    /// Since the last batch.
    pub row_count: usize,
    pub byte_count: usize,
}

struct Column {
    /// Its position in the table and among the layouts' fields. `None` for the rowid.
    stored: Option<(usize, usize)>,
    builder: ColumnBuilder,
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
            Column {
                stored: is_stored.then(|| (wanted.column, positions.len() - 1)),
                builder: ColumnBuilder::new(
                    declared.map_or(Class::Integer, |c| c.class()),
                    wanted.reading,
                ),
            }
        };
        let columns = wanted.iter().map(column).collect();
        Self {
            pages,
            table_name: table_name.to_owned(),
            definition: definition.clone(),
            rows: Rows::new(Layouts::new(positions, leaves <= 2)),
            columns,
            row_count: 0,
            byte_count: 0,
        }
    }

    /// How many leaves to give [`Decoder::decode`] at once.
    pub fn group_size(&self) -> usize {
        GROUP_BYTES / self.pages.file.page_size
    }

    /// Appends the rows of these leaves to the columns.
    pub fn decode(&mut self, leaves: &[Node]) -> Result<()> {
        self.rows.load(&self.pages, leaves)?;
        let Rows { bytes, rows, layouts, .. } = &self.rows;
        self.row_count += rows.len();
        self.byte_count += bytes.len();
        let file = &self.pages.file;
        for Column { stored, builder } in &mut self.columns {
            let Some((position, field)) = *stored else {
                builder.extend_integers(rows.iter().map(|row| row.rowid));
                continue;
            };
            let fields = &layouts.fields[field];
            let declared = &self.definition.columns[position];
            let records = Records { bytes, fields, encoding: file.encoding };
            let class = declared.class();
            if class == Class::Integer && fields.iter().all(|field| field.kind == Kind::Integer) {
                builder.extend_integers(rows.iter().map(|row| records.number(row)));
                continue;
            }
            let default = || self.definition.default(position).map_err(|cause| file.damaged(cause));
            let mut text = Cow::default();
            for row in rows {
                let value = match records.field(row).kind {
                    Kind::Null => Value::Null,
                    // SQLite stores the whole numbers of a REAL column as integers, to save space.
                    Kind::Integer if class == Class::Real => {
                        Value::Real(records.number(row) as f64)
                    }
                    Kind::Integer => Value::Integer(records.number(row)),
                    Kind::Real => real(records.number(row)),
                    Kind::Text => {
                        records.update_text(row, &mut text);
                        Value::Text(&text)
                    }
                    Kind::Blob => Value::Blob(records.content(row)),
                    Kind::Absent => default()?.as_value(),
                };
                builder.push(value).map_err(|found| Error::Misfit {
                    location: file.location().to_owned(),
                    table: self.table_name.clone(),
                    column: declared.name.clone(),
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
    fields: &'a [Field],
    encoding: Encoding,
}

impl<'a> Records<'a> {
    #[inline(always)]
    fn field(&self, row: &Row) -> Field {
        self.fields[row.layout as usize]
    }

    #[inline(always)]
    fn number(&self, row: &Row) -> i64 {
        let field = self.field(row);
        let start = row.start + field.offset as usize;
        field.number(
            self.bytes
                .get(start..start + 8)
                .and_then(|word| word.try_into().ok())
                .unwrap_or_default(),
        )
    }

    #[inline(always)]
    fn content(&self, row: &Row) -> &'a [u8] {
        let field = self.field(row);
        &self.bytes[row.start + field.offset as usize..][..field.length as usize]
    }

    /// Arrow's text is UTF-8, so bytes that are not become U+FFFD. A repeated text is checked once.
    #[inline(always)]
    fn update_text(&self, row: &Row, text: &mut Cow<'a, str>) {
        let content = self.content(row);
        let utf16 = |unit: fn([u8; 2]) -> u16| {
            let units: Vec<u16> = content.as_chunks().0.iter().copied().map(unit).collect();
            String::from_utf16_lossy(&units).into()
        };
        *text = match self.encoding {
            Encoding::Utf8 if text.as_bytes() == content => return,
            Encoding::Utf8 => {
                str::from_utf8(content).map_or_else(|_| String::from_utf8_lossy(content), Cow::from)
            }
            Encoding::Utf16Le => utf16(u16::from_le_bytes),
            Encoding::Utf16Be => utf16(u16::from_be_bytes),
        };
    }
}

/// SQLite reads a stored NaN as NULL.
fn real(bits: i64) -> Value<'static> {
    let value = f64::from_bits(bits.cast_unsigned());
    if value.is_nan() { Value::Null } else { Value::Real(value) }
}
