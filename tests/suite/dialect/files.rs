//! Runs the sqllogictest files of `tests/sql/dialect` in DataFusion, with no fallback, and in SQLite.
//!
//! A file's first record makes its tables. `onlyif` and `skipif` know `sqlite`, which is the plain
//! library, `datafusion`, and `auto`, which may fall back.
//!
//! A value is shown as SQL writes it, so that its storage class is checked too.

use rocpd_engine::{Engine, OwnedValue};
use rocpd_tests::{Workers, repository};
use sqllogictest::{DB, DBOutput, DefaultColumnType, Record, Runner};

use super::Engines;

#[derive(Debug)]
struct Failure(String);

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Failure {}

struct Database {
    engines: Engines,
    name: &'static str,
}

impl DB for Database {
    type Error = Failure;
    type ColumnType = DefaultColumnType;

    fn run(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, Failure> {
        let rows = match self.name {
            "sqlite" => self.engines.theirs(sql).map_err(|error| Failure(error.to_string()))?,
            _ => self.engines.ours(sql).map_err(|error| Failure(error.to_string()))?,
        };
        let rows = rows.iter().map(|row| row.iter().map(show).collect()).collect();
        Ok(DBOutput::Rows { types: Vec::new(), rows })
    }

    fn engine_name(&self) -> &str {
        self.name
    }
}

fn show(value: &OwnedValue) -> String {
    match value {
        OwnedValue::Null => "NULL".to_owned(),
        OwnedValue::Integer(value) => value.to_string(),
        OwnedValue::Real(value) => format!("{value:?}"),
        OwnedValue::Text(text) => format!("'{text}'"),
        OwnedValue::Blob(bytes) => {
            format!("x'{}'", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
        }
    }
}

fn run_files(name: &'static str, engine: Engine, workers: Option<&Workers>) {
    let (mut queries, mut failures) = (0, Vec::new());
    for entry in std::fs::read_dir(repository().join("tests/sql/dialect")).unwrap() {
        let mut records = sqllogictest::parse_file(entry.unwrap().path()).unwrap().into_iter();
        let setup = records.find_map(|record| match record {
            Record::<DefaultColumnType>::Statement { sql, .. } => Some(sql),
            _ => None,
        });
        let setup = setup.expect("a file starts by making its tables");
        let mut runner = Runner::new(|| async {
            Ok(Database { engines: Engines::on(workers, &setup, engine), name })
        });
        for record in records {
            queries += usize::from(matches!(record, Record::Query { .. }));
            failures.extend(runner.run(record).err().map(|error| error.to_string()));
        }
    }
    assert!(queries > 0 && failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn sqlite_passes_the_files() {
    run_files("sqlite", Engine::Sqlite, None);
}

#[test]
fn datafusion_passes_the_files() {
    run_files("datafusion", Engine::DataFusion, None);
}

#[test]
fn the_default_engine_passes_the_files() {
    run_files("auto", Engine::Auto, None);
}

#[test]
fn three_workers_pass_the_files() {
    run_files("datafusion", Engine::DataFusion, Some(&Workers::start(3)));
}
