//! The views that show blob fields as columns. Their columns depend on the data.

use std::sync::Arc;

use itertools::Itertools;
use rocpd_cell::Class;
use rocpd_scan::{Expr, Join, ScanColumn, ScanTable, Shape, Step, StoredColumn};
use rocpd_schema::blob::{BLOB_TABLE, LAYOUT_TABLE, PC_SAMPLE_TABLE, Source};
use rocpd_schema::tables::quote;
use rocpd_schema::tables::quote_text;

use super::Decoding;
use super::functions::{VIEW_COMMENT, VIEW_INSTRUCTION};
use crate::Result;
use crate::catalog::{Body, Catalog, Relation};

/// The ending of the scan that gives a source's rows with the two columns below.
const WITH_BLOBS: &str = "$blobs";
pub(super) const BLOB: &str = "$blob";
pub(super) const SCHEMA_ID: &str = "$schema_id";

const BLOB_DECODED: &str = "_blob_decoded";
const DECODED: &str = "_decoded";

impl Decoding {
    /// The names of the decoded views.
    pub(crate) fn view_names(&self) -> Vec<String> {
        let sources = self
            .layouts
            .iter()
            .flat_map(|layouts| layouts.sources())
            .map(|source| source.table.to_ascii_lowercase());
        let names =
            sources.chain([PC_SAMPLE_TABLE.to_owned()]).cartesian_product([BLOB_DECODED, DECODED]);
        names
            .filter(|(table, ending)| self.has_view(table, ending))
            .map(|(table, ending)| table + ending)
            .collect()
    }

    /// The view that a table's name stands for in a query, unless `main.` precedes it.
    pub(crate) fn decoded_name(&self, qualifier: Option<&str>, table: &str) -> Option<String> {
        let applies = qualifier.is_none_or(|schema| schema.eq_ignore_ascii_case("temp"))
            && self.layouts.as_ref()?.source(table).is_some()
            && self.has_view(table, DECODED);
        applies.then(|| format!("{table}{DECODED}"))
    }

    /// One of the decoded views, by its name in lower case.
    pub(crate) fn relation(&self, catalog: &Catalog, name: &str) -> Result<Option<Relation>> {
        let split = |ending| {
            Some((name.strip_suffix(ending).filter(|table| self.has_view(table, ending))?, ending))
        };
        let Some((table, ending)) = [WITH_BLOBS, BLOB_DECODED, DECODED].into_iter().find_map(split)
        else {
            return Ok(None);
        };
        let Some(plain) = catalog.resolve(Some("main"), table)? else { return Ok(None) };
        let source = self.source(table);
        let (hidden, body) = match ending {
            WITH_BLOBS => (Vec::new(), with_blobs(catalog, &source)?),
            _ => decoded(
                catalog,
                &source,
                &plain.hidden,
                ending == DECODED && table == PC_SAMPLE_TABLE,
            )?,
        };
        Ok(Some(Relation { name: name.to_owned(), hidden, body }))
    }

    fn has_view(&self, table: &str, ending: &str) -> bool {
        match (table, ending) {
            (PC_SAMPLE_TABLE, DECODED) => self.disassembly.is_some(),
            (PC_SAMPLE_TABLE, _) => self.layouts.is_some(),
            _ => self.layouts.as_ref().is_some_and(|layouts| layouts.source(table).is_some()),
        }
    }

    /// PC samples have their views even when no layout names them.
    pub(super) fn source(&self, table: &str) -> Source {
        let known = self.layouts.as_ref().and_then(|layouts| layouts.source(table)).cloned();
        known.unwrap_or_else(|| Source {
            table: table.to_owned(),
            fields: Vec::new(),
            names_its_blob: false,
        })
    }
}

/// The source's column that finds its blob, and the blob's column that it must equal.
fn keys(source: &Source) -> (&'static str, &'static str) {
    if source.names_its_blob { ("blob_event_id", "id") } else { ("event_id", "event_id") }
}

fn with_blobs(catalog: &Catalog, source: &Source) -> Result<Body> {
    let plain = catalog.scan_table(&source.table)?;
    let table = source.table.to_ascii_lowercase();
    if table == PC_SAMPLE_TABLE || !catalog.stored_columns(&table)?.is_empty() {
        let steps = vec![Step { table, is_recorded: true, join: None }];
        return Ok(Body::Scan(scan_with_blobs(catalog, steps, plain.columns(), source)));
    }
    // A view, or a user's own table: its rows can belong to any recording.
    let (from, key) = keys(source);
    let columns =
        plain.columns().iter().map(|column| format!("base.{}", quote(&column.name))).join(", ");
    Ok(Body::Sql(format!(
        "SELECT {columns}, own.blob AS \"{BLOB}\", own.schema_id AS \"{SCHEMA_ID}\"
         FROM main.{table} base
         LEFT JOIN (
           SELECT blob.* FROM main.{BLOB_TABLE} blob
           JOIN main.{LAYOUT_TABLE} layout ON layout.id = blob.schema_id AND layout.guid = blob.guid
           WHERE lower(layout.source_table) = lower({name})
         ) own ON own.{key} = base.{from} AND own.guid = base.guid",
        table = quote(&source.table),
        name = quote_text(&source.table),
    )))
}

/// A scan of the source that also looks up the id of each row's blob, and from that the blob.
pub(super) fn scan_with_blobs(
    catalog: &Catalog,
    steps: Vec<Step>,
    columns: &[ScanColumn],
    source: &Source,
) -> Arc<ScanTable> {
    let mut shape = Shape::new(steps, columns.to_vec());
    let (from, key) = keys(source);
    let (link, blob) = (shape.steps.len(), shape.steps.len() + 1);
    let step = |from, key: &str, is_blob_link| Step {
        table: BLOB_TABLE.to_owned(),
        is_recorded: true,
        join: Some(Join { from, key: key.to_owned(), is_optional: true, is_blob_link }),
    };
    shape.steps.push(step(StoredColumn::integer(0, from), key, true));
    shape.steps.push(step(StoredColumn::integer(link, "id"), "id", false));
    let bytes = StoredColumn { step: blob, name: "blob".to_owned(), class: Class::Blob };
    shape.columns.push(ScanColumn::new(BLOB, "BLOB", Expr::Stored(bytes)));
    shape.columns.push(ScanColumn::new(
        SCHEMA_ID,
        "INTEGER",
        Expr::Stored(StoredColumn::integer(blob, "schema_id")),
    ));
    ScanTable::new(shape, catalog.recordings().to_vec())
}

/// The view's hidden columns, and its query.
fn decoded(
    catalog: &Catalog,
    source: &Source,
    hidden: &[String],
    has_instructions: bool,
) -> Result<(Vec<String>, Body)> {
    let plain = catalog.scan_table(&source.table)?;
    let copy = |name: &String| (name.clone(), format!("base.{}", quote(name)));
    let field = |name: &String| {
        let arguments =
            format!("base.\"{BLOB}\", base.guid, base.\"{SCHEMA_ID}\", {}", quote_text(name));
        (name.clone(), format!("rocpd_blob_field({arguments})"))
    };
    let shown =
        plain.columns().iter().map(|column| &column.name).filter(|name| !hidden.contains(name));
    let mut columns = shown.map(copy).chain(source.fields.iter().map(field)).collect_vec();
    if has_instructions {
        let pc = "base.guid, base.code_object_id, base.code_object_offset";
        for (name, value) in [
            ("instruction", format!("{VIEW_INSTRUCTION}({pc})")),
            ("instruction_comment", format!("{VIEW_COMMENT}({pc})")),
            ("inst_type_name", "rocpd_pc_sample_inst_type_name(base.inst_type)".to_owned()),
            (
                "stall_reason_name",
                "rocpd_pc_sample_stall_reason_name(base.stall_reason)".to_owned(),
            ),
        ] {
            columns.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
            columns.push((name.to_owned(), value));
        }
    }
    let is_free =
        |name: &&String| !columns.iter().any(|(other, _)| other.eq_ignore_ascii_case(name));
    let hidden = hidden.iter().filter(is_free).cloned().collect_vec();
    columns.extend(hidden.iter().map(copy));

    let columns =
        columns.iter().map(|(name, value)| format!("  {value} AS {}", quote(name))).join(",\n");
    let from = quote(&format!("{}{WITH_BLOBS}", source.table));
    Ok((hidden, Body::Sql(format!("SELECT\n{columns}\nFROM {from} base"))))
}
