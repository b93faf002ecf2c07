//! SQLite's own answers.

use std::collections::BTreeMap;
use std::path::Path;

use rocpd_schema::tables::quote;
use rocpd_schema::views;
use rusqlite::Connection;
use rusqlite::types::Value;

use crate::{Scratch, Table};

/// SQLite over copies of some databases.
pub struct Oracle {
    connection: Connection,
    /// SQLite changes a database when it recovers a journal or a log, so it gets copies.
    _copies: Scratch,
}

/// One recording's part of a table.
struct Part {
    qualified_name: String,
    columns: Vec<String>,
}

impl Oracle {
    /// Up to 10 files together. Each unsuffixed table concatenates the recordings in input order,
    /// with NULL for a column that one lacks, and the standard views are ours.
    #[track_caller]
    pub fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let (connection, copies) =
            (Connection::open_in_memory().expect("SQLite starts"), Scratch::new());
        let mut tables: BTreeMap<String, Vec<Part>> = BTreeMap::new();
        for (index, path) in paths.into_iter().enumerate() {
            let database = format!("db{index}");
            let copy = copies.copy(path, &database);
            connection
                .execute("ATTACH ? AS ?", (copy.to_string_lossy(), &database))
                .expect("a database");
            for (table, part) in parts_of(&connection, &database) {
                tables.entry(table).or_default().push(part);
            }
        }
        let has = |table: &str, column: &str| {
            tables.get(table).is_some_and(|parts| parts.iter().any(|part| part.has(column)))
        };
        let concatenations = tables.iter().map(|(table, parts)| {
            format!("CREATE VIEW {} AS {}", quote(table), concatenate(parts))
        });
        for view in
            concatenations.chain(views::STANDARD.iter().filter_map(|view| view.create_sql(&has)))
        {
            connection
                .execute_batch(&view.replacen("CREATE VIEW", "CREATE TEMP VIEW", 1))
                .expect("a valid view");
        }
        Self { connection, _copies: copies }
    }

    /// One file as it is, with the views that its writer stored in it.
    #[track_caller]
    pub fn stored(path: impl AsRef<Path>) -> Self {
        let copies = Scratch::new();
        let connection = Connection::open(copies.copy(path, "db")).expect("a database");
        Self { connection, _copies: copies }
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// An answer's column names, and its cells with their storage classes.
    pub fn try_values(&self, sql: &str) -> rusqlite::Result<(Vec<String>, Vec<Vec<Value>>)> {
        let mut statement = self.connection.prepare(sql)?;
        let columns: Vec<String> = statement.column_names().map(str::to_owned).collect();
        let rows = statement
            .query_map([], |row| (0..columns.len()).map(|index| row.get(index)).collect())?;
        let rows = rows.collect::<Result<_, _>>()?;
        Ok((columns, rows))
    }

    /// An answer as text. Blobs are in lower-case hex.
    #[track_caller]
    pub fn query(&self, sql: &str) -> Table {
        let (columns, rows) =
            self.try_values(sql).unwrap_or_else(|error| panic!("SQLite refuses {sql}: {error}"));
        Table {
            columns,
            rows: rows.into_iter().map(|row| row.into_iter().map(as_text).collect()).collect(),
        }
    }
}

impl Part {
    fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|own| own == column)
    }
}

/// The tables of all recordings in a database, with their unsuffixed names.
fn parts_of(connection: &Connection, database: &str) -> Vec<(String, Part)> {
    let texts = |sql: &str| -> Vec<String> {
        let mut statement = connection.prepare(sql).expect("the schema is readable");
        statement.query_map([], |row| row.get(0)).and_then(Iterator::collect).expect("names")
    };
    let names = texts(&format!(
        "SELECT name FROM {database}.sqlite_master WHERE type = 'table' ORDER BY rowid"
    ));
    let mut parts = Vec::new();
    for suffix in names.iter().filter_map(|name| name.strip_prefix("rocpd_metadata")) {
        for (table, name) in
            names.iter().filter_map(|name| Some((name.strip_suffix(suffix)?, name)))
        {
            let columns =
                texts(&format!("SELECT name FROM pragma_table_info('{name}', '{database}')"));
            parts.push((
                table.to_owned(),
                Part { qualified_name: format!("{database}.{}", quote(name)), columns },
            ));
        }
    }
    parts
}

fn concatenate(parts: &[Part]) -> String {
    let widest = parts.iter().rev().max_by_key(|part| part.columns.len());
    let mut columns: Vec<&String> = Vec::new();
    for column in widest.into_iter().chain(parts).flat_map(|part| &part.columns) {
        if !columns.contains(&column) {
            columns.push(column);
        }
    }
    let select = |part: &Part| {
        let cell = |column: &&String| {
            format!("{}{}", if part.has(column) { "" } else { "NULL AS " }, quote(column))
        };
        format!(
            "SELECT {} FROM {}",
            columns.iter().map(cell).collect::<Vec<_>>().join(", "),
            part.qualified_name
        )
    };
    parts.iter().map(select).collect::<Vec<_>>().join(" UNION ALL ")
}

fn as_text(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Integer(integer) => integer.to_string(),
        Value::Real(real) => format!("{real:?}"),
        Value::Text(text) => text,
        Value::Blob(bytes) => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
    }
}
