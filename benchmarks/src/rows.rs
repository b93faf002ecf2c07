//! Inserts rows by column name, so that one writer serves every schema version.

use rusqlite::{Connection, Statement, ToSql};

use crate::Result;

/// A column and its value.
pub(crate) type Cell<'a> = (&'static str, &'a dyn ToSql);

/// Lists cells as `column: value`.
macro_rules! cells {
    ($($column:tt: $value:expr),* $(,)?) => {
        [$((stringify!($column), &$value as &dyn rusqlite::ToSql)),*]
    };
}
pub(crate) use cells;

/// The tables of one recording.
pub(crate) struct Rows<'c> {
    pub(crate) connection: &'c Connection,
    pub(crate) uuid: String,
    inserts: Vec<Insert<'c>>,
}

struct Insert<'c> {
    table: &'static str,
    columns: Vec<&'static str>,
    statement: Statement<'c>,
}

impl<'c> Rows<'c> {
    pub(crate) fn new(connection: &'c Connection, uuid: String) -> Self {
        Self { connection, uuid, inserts: Vec::new() }
    }

    /// Adds a row to `rocpd_<table>`, and returns its id. Other columns take their defaults.
    pub(crate) fn insert(&mut self, table: &'static str, cells: &[Cell]) -> Result<i64> {
        let columns = || cells.iter().map(|(column, _)| *column);
        let prepared =
            |insert: &Insert| insert.table == table && insert.columns.iter().copied().eq(columns());
        let index = match self.inserts.iter().rposition(prepared) {
            Some(index) => index,
            None => self.prepare(table, columns().collect())?,
        };
        self.inserts[index]
            .statement
            .execute(rusqlite::params_from_iter(cells.iter().map(|(_, value)| value)))?;
        Ok(self.connection.last_insert_rowid())
    }

    fn prepare(&mut self, table: &'static str, columns: Vec<&'static str>) -> Result<usize> {
        let names: Vec<String> = columns.iter().map(|column| format!("\"{column}\"")).collect();
        let places = vec!["?"; columns.len()];
        let sql = format!(
            "INSERT INTO \"rocpd_{table}{}\" ({}) VALUES ({})",
            self.uuid,
            names.join(", "),
            places.join(", ")
        );
        self.inserts.push(Insert { table, columns, statement: self.connection.prepare(&sql)? });
        Ok(self.inserts.len() - 1)
    }
}

/// An unsigned value as `rocprofv3` passes it: above 2^63, SQLite keeps it as a lossy REAL.
pub(crate) fn unsigned(value: u64) -> rusqlite::types::Value {
    i64::try_from(value).map_or_else(|_| (value as f64).into(), Into::into)
}
