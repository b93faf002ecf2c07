//! Opening inputs, and the tables and views over them.

mod bad_files;
mod planner;
mod reading;
mod recordings;
mod runs;
mod views;
mod windows;

use std::path::Path;

use rocpd_cell::OwnedValue;
use rocpd_query::{Engine, Options, Params, Session};
use rocpd_tests::Table;

fn open_with(
    paths: &[impl AsRef<Path>],
    change: impl FnOnce(&mut Options),
) -> rocpd_query::Result<Session> {
    crate::sessions::try_open(paths, |options| {
        options.threads = Some(3);
        change(options);
    })
}

fn open(paths: &[impl AsRef<Path>]) -> Session {
    open_with(paths, |_| {}).unwrap()
}

/// The same inputs for each engine, neither of which may hand a query to the other.
fn open_for_both_engines(paths: &[impl AsRef<Path>]) -> [Session; 2] {
    [Engine::DataFusion, Engine::Sqlite]
        .map(|engine| open_with(paths, |options| options.engine = engine).unwrap())
}

#[track_caller]
fn ask(session: &Session, sql: &str) -> Table {
    let answer = session.sql(sql, &Params::none()).unwrap_or_else(|error| panic!("{sql}: {error}"));
    let text = |value| match value {
        OwnedValue::Null => String::new(),
        OwnedValue::Integer(value) => value.to_string(),
        OwnedValue::Real(value) => format!("{value:?}"),
        OwnedValue::Text(text) => text,
        OwnedValue::Blob(bytes) => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
    };
    Table {
        columns: answer.schema().fields().iter().map(|field| field.name().clone()).collect(),
        rows: answer
            .rows()
            .unwrap()
            .into_iter()
            .map(|row| row.into_iter().map(text).collect())
            .collect(),
    }
}

fn problem_codes(session: &Session) -> Vec<&'static str> {
    session.problems().iter().map(|problem| problem.code).collect()
}
