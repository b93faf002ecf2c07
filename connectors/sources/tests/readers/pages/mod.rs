//! The page decoder, against SQLite's own reading of the same files.

mod counts;
mod damage;
mod parts;
mod properties;
mod recovery;

use std::path::Path;
use std::sync::Arc;

use rocpd_cell::{Cells, OwnedValue, Reading};
use rocpd_sources::source::{Part, ScanRequest, Source, Table, Wanted};
use rocpd_store::Result;
use rocpd_store::Store;
use rusqlite::Connection;

type Rows = Vec<Vec<OwnedValue>>;

/// The least that makes a database a profile. Other tables are then a user's own.
const RECORDING: &str = "CREATE TABLE rocpd_metadata_x (id INTEGER PRIMARY KEY, tag, value);
    CREATE TABLE rocpd_string_x (id INTEGER PRIMARY KEY, guid TEXT, string TEXT);";

fn open(path: &Path) -> Result<Arc<dyn Source>> {
    rocpd_sources::sqlite::open(Store::default().open(&path.into())?)
}

fn raw(columns: impl IntoIterator<Item = usize>) -> Vec<Wanted> {
    columns.into_iter().map(|column| Wanted { column, reading: Reading::Raw }).collect()
}

fn rows_of(count: usize, columns: &[arrow::array::ArrayRef]) -> Rows {
    let cells: Vec<_> = columns.iter().map(|column| Cells::new(column).unwrap()).collect();
    (0..count).map(|row| cells.iter().map(|column| column.get(row).into()).collect()).collect()
}

fn decode(table: &dyn Table, columns: &[Wanted], parts: usize) -> Result<Rows> {
    let mut rows = Vec::new();
    for index in 0..parts {
        let part = Part { index, count: parts };
        for batch in table.scan(&ScanRequest { columns: columns.to_vec(), part, times: None })? {
            let batch = batch?;
            rows.extend(rows_of(batch.rows, &batch.columns));
        }
    }
    Ok(rows)
}

/// All of the table `t`.
fn decode_file(path: &Path) -> Result<Rows> {
    let Some(table) = open(path)?.other_table("t")? else { return Ok(Vec::new()) };
    decode(table.as_ref(), &raw(0..table.columns().len()), 1)
}

fn ask(db: &Connection, sql: &str) -> Rows {
    let mut statement = db.prepare(sql).unwrap();
    let width = statement.column_count();
    let rows =
        statement.query_map([], |row| (0..width).map(|i| Ok(row.get_ref(i)?.into())).collect());
    rows.unwrap().map(Result::unwrap).collect()
}

fn create(path: &Path, sql: &str) -> Connection {
    let db = Connection::open(path).unwrap();
    db.execute_batch(&format!("PRAGMA synchronous = OFF; {sql}; {RECORDING}")).unwrap();
    db
}

/// A statement that appends `count` rows to `t`, with `n` counting from 1.
fn fill(count: usize, values: &str) -> String {
    format!(
        "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < {count})
         INSERT INTO t SELECT {values} FROM c"
    )
}
