//! Reads the small tables that describe blobs and code.

use rocpd_cell::Value;
use rocpd_scan::for_each_stored_row;
use rocpd_schema::blob::{FieldRow, LAYOUT_TABLE, LayoutRow, Layouts};

use crate::catalog::Catalog;
use crate::{Error, Result};

/// The validated layouts of all recordings.
pub(super) fn layouts(catalog: &Catalog) -> Result<Layouts> {
    let (mut layouts, mut fields) = (Vec::new(), Vec::new());
    let text = |cell: Value| cell.as_text().map(str::to_owned);
    for recording in catalog.recordings() {
        let guid = || recording.guid.clone();
        let known = layouts.len();
        let columns = ["id", "source_table", "byte_order", "alignment", "struct_size"];
        for_each_stored_row(
            recording,
            LAYOUT_TABLE,
            columns,
            |[id, source_table, byte_order, alignment, struct_size]| {
                layouts.extend(id.as_integer().map(|id| LayoutRow {
                    guid: guid(),
                    id,
                    source_table: text(source_table),
                    byte_order: text(byte_order),
                    alignment: alignment.as_integer(),
                    struct_size: struct_size.as_integer(),
                }));
            },
        )?;
        if layouts.len() == known {
            continue;
        }
        let columns = ["id", "schema_id", "name", "offset", "size", "data_type", "is_signed"];
        for_each_stored_row(
            recording,
            "rocpd_info_blob_field",
            columns,
            |[id, schema_id, name, offset, size, data_type, is_signed]| {
                fields.extend(schema_id.as_integer().map(|schema_id| FieldRow {
                    guid: guid(),
                    id: id.as_integer().unwrap_or_default(),
                    schema_id,
                    name: text(name),
                    offset: offset.as_integer(),
                    size: size.as_integer(),
                    data_type: text(data_type),
                    is_signed: is_signed.as_integer(),
                }));
            },
        )?;
    }
    Layouts::try_new(&layouts, &fields, |table| visible_columns(catalog, table)).map_err(
        |invalid| {
            let recording =
                catalog.recordings().iter().find(|recording| recording.guid == invalid.guid);
            Error::Failed(format!(
                "{}: {invalid}",
                recording.map_or("", |recording| recording.location())
            ))
        },
    )
}

fn visible_columns(catalog: &Catalog, table: &str) -> Option<Vec<String>> {
    let hidden = &catalog.resolve(Some("main"), table).ok()??.hidden;
    let scan = catalog.scan_table(table).ok()?;
    Some(
        scan.columns()
            .iter()
            .map(|column| column.name.clone())
            .filter(|name| !hidden.contains(name))
            .collect(),
    )
}
