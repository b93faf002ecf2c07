//! The layouts of a profile's blobs, validated once.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use super::{ByteOrder, Field, FieldType};

/// A row of `rocpd_info_blob_schema`. A cell that is NULL or of the wrong class is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LayoutRow {
    pub guid: String,
    pub id: i64,
    pub source_table: Option<String>,
    pub byte_order: Option<String>,
    pub alignment: Option<i64>,
    pub struct_size: Option<i64>,
}

/// A row of `rocpd_info_blob_field`. A cell that is NULL or of the wrong class is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldRow {
    pub guid: String,
    pub id: i64,
    pub schema_id: i64,
    pub name: Option<String>,
    pub offset: Option<i64>,
    pub size: Option<i64>,
    pub data_type: Option<String>,
    pub is_signed: Option<i64>,
}

/// Metadata that describes no usable layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidLayout {
    pub guid: String,
    pub id: i64,
    pub reason: String,
}

impl fmt::Display for InvalidLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "blob layout {} of recording {} is invalid: {}", self.id, self.guid, self.reason)
    }
}

impl std::error::Error for InvalidLayout {}

/// The layout of some blobs of one recording.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub guid: String,
    pub id: i64,
    /// The table that its blobs extend.
    pub source_table: String,
    /// By offset.
    pub fields: Vec<(String, Field)>,
}

impl Layout {
    /// The name is case-sensitive.
    pub fn field(&self, name: &str) -> Option<Field> {
        self.fields.iter().find(|(own, _)| own == name).map(|(_, field)| *field)
    }
}

/// A table that blobs extend.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub table: String,
    /// The fields of all its layouts, in order of first appearance.
    pub fields: Vec<String>,
    /// Whether its rows name their blob in `blob_event_id`, rather than share an event with it.
    pub names_its_blob: bool,
}

/// All layouts of a profile.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Layouts {
    /// By guid, then by id.
    layouts: Vec<Layout>,
    sources: Vec<Source>,
}

impl Layouts {
    /// Validates the metadata. `columns_of` gives a table's column names, or `None` if there is no
    /// such table.
    pub fn try_new(
        layout_rows: &[LayoutRow],
        field_rows: &[FieldRow],
        columns_of: impl Fn(&str) -> Option<Vec<String>>,
    ) -> Result<Self, InvalidLayout> {
        let mut distinct: BTreeMap<(&str, i64), &LayoutRow> = BTreeMap::new();
        for row in layout_rows {
            if *distinct.entry((&row.guid, row.id)).or_insert(row) != row {
                return Err(row.invalid("it has two definitions that differ".to_owned()));
            }
        }
        let mut fields_of: HashMap<(&str, i64), Vec<&FieldRow>> = HashMap::new();
        for row in field_rows {
            fields_of.entry((&row.guid, row.schema_id)).or_default().push(row);
        }
        let mut layouts = Self::default();
        for (key, row) in distinct {
            let fields = fields_of.remove(&key).unwrap_or_default();
            let added = row.validate(fields).and_then(|layout| layouts.add(layout, &columns_of));
            added.map_err(|reason| row.invalid(reason))?;
        }
        Ok(layouts)
    }

    pub fn all(&self) -> &[Layout] {
        &self.layouts
    }

    pub fn get(&self, guid: &str, id: i64) -> Option<&Layout> {
        let found = self
            .layouts
            .binary_search_by(|layout| (layout.guid.as_str(), layout.id).cmp(&(guid, id)));
        found.ok().map(|index| &self.layouts[index])
    }

    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// The source with this name, in any case.
    pub fn source(&self, table: &str) -> Option<&Source> {
        self.sources.iter().find(|source| source.table.eq_ignore_ascii_case(table))
    }

    fn add(
        &mut self,
        layout: Layout,
        columns_of: impl Fn(&str) -> Option<Vec<String>>,
    ) -> Result<(), String> {
        let table = &layout.source_table;
        let columns = columns_of(table)
            .ok_or_else(|| format!("its source table {table:?} does not exist"))?;
        let has = |name: &str| columns.iter().any(|column| column.eq_ignore_ascii_case(name));
        if !has("guid") || !(has("event_id") || has("blob_event_id")) {
            return Err(format!(
                "its source table {table:?} needs `guid`, and `event_id` or `blob_event_id`"
            ));
        }
        let index = self
            .sources
            .iter()
            .position(|source| source.table.eq_ignore_ascii_case(table))
            .unwrap_or_else(|| {
                self.sources.push(Source {
                    table: table.clone(),
                    fields: Vec::new(),
                    names_its_blob: has("blob_event_id"),
                });
                self.sources.len() - 1
            });
        let known = &mut self.sources[index].fields;
        for (name, _) in &layout.fields {
            if has(name) {
                return Err(format!("field {name:?} is named like a column of {table:?}"));
            }
            match known.iter().find(|other| other.eq_ignore_ascii_case(name)) {
                Some(other) if other != name => {
                    return Err(format!("fields {name:?} and {other:?} differ only in case"));
                }
                Some(_) => {}
                None => known.push(name.clone()),
            }
        }
        if columns.len() + known.len() > MAX_COLUMNS {
            return Err(format!("its fields give {table:?} more than {MAX_COLUMNS} columns"));
        }
        self.layouts.push(layout);
        Ok(())
    }
}

/// SQLite allows a result 2,000 columns. This leaves room for those that a decoded view adds.
const MAX_COLUMNS: usize = 1900;

impl LayoutRow {
    fn invalid(&self, reason: String) -> InvalidLayout {
        InvalidLayout { guid: self.guid.clone(), id: self.id, reason }
    }

    fn validate(&self, mut rows: Vec<&FieldRow>) -> Result<Layout, String> {
        let source_table = identifier(&self.source_table).ok_or("`source_table` is not a name")?;
        let byte_order = match self.byte_order.as_deref() {
            Some("little") => ByteOrder::Little,
            Some("big") => ByteOrder::Big,
            _ => return Err("`byte_order` is neither `little` nor `big`".to_owned()),
        };
        positive(self.alignment).ok_or("`alignment` is not a positive integer")?;
        let struct_size =
            positive(self.struct_size).ok_or("`struct_size` is not a positive integer")?;
        if rows.is_empty() || rows.len() > MAX_COLUMNS {
            return Err(format!("it has {} fields", rows.len()));
        }
        rows.sort_by_key(|row| (row.offset, row.id));
        rows.dedup();
        let mut fields: Vec<(String, Field)> = Vec::new();
        for row in rows {
            let name = identifier(&row.name)
                .ok_or_else(|| format!("field {} has no usable name", row.id))?;
            if fields.iter().any(|(other, _)| other.eq_ignore_ascii_case(name)) {
                return Err(format!("field {name:?} is there twice"));
            }
            let field = row
                .validate(byte_order, struct_size)
                .map_err(|reason| format!("field {name:?} {reason}"))?;
            fields.push((name.to_owned(), field));
        }
        Ok(Layout {
            guid: self.guid.clone(),
            id: self.id,
            source_table: source_table.to_owned(),
            fields,
        })
    }
}

impl FieldRow {
    fn validate(&self, byte_order: ByteOrder, struct_size: usize) -> Result<Field, String> {
        let (offset, size) = self
            .offset
            .and_then(|offset| usize::try_from(offset).ok())
            .zip(positive(self.size))
            .filter(|(offset, size)| {
                offset.checked_add(*size).is_some_and(|end| end <= struct_size)
            })
            .ok_or_else(|| format!("does not lie within the blob's {struct_size} bytes"))?;
        let is_signed = self
            .is_signed
            .filter(|flag| matches!(flag, 0 | 1))
            .ok_or("has an `is_signed` that is not 0 or 1")?
            == 1;
        let data_type = self.data_type.as_deref().unwrap_or_default();
        let sign = if is_signed { "signed" } else { "unsigned" };
        let field_type = FieldType::parse(data_type, size, is_signed).ok_or_else(|| {
            format!("has type {data_type:?}, which is no {sign} type of {size} bytes")
        })?;
        Ok(Field { offset, size, field_type, byte_order })
    }
}

fn identifier(cell: &Option<String>) -> Option<&str> {
    cell.as_deref().filter(|name| !name.is_empty() && !name.contains('\0'))
}

fn positive(cell: Option<i64>) -> Option<usize> {
    cell.and_then(|value| usize::try_from(value).ok()).filter(|value| *value > 0)
}
