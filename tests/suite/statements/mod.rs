//! What happens around the two engines: errors, discovery, scripts, functions and the fallback.

mod answers;
mod discovery;
mod errors;
mod fallback;
mod functions;
mod hidden_columns;
mod library;
mod manual;
mod reference;
mod scripts;
mod views;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rocpd_cell::OwnedValue;
use rocpd_query::{Answer, Engine, Monitor, Params, Session};
use rocpd_tests::{Oracle, repository};
use rusqlite::types::ValueRef;

use crate::sessions::{open, open_with};

/// Four ranks on two hosts, in rank order.
fn sample() -> Vec<PathBuf> {
    let names = ["node0/4100", "node0/4101", "node1/4100", "node1/4101"];
    names.map(|name| repository().join(format!("sample/{name}_results.db"))).to_vec()
}

/// SQLite plans a join of unions as a union of every combination, so these are made tables first.
fn sample_oracle() -> Oracle {
    let oracle = Oracle::open(sample());
    let unions = oracle.query("SELECT name FROM sqlite_temp_master WHERE name LIKE 'rocpd%'");
    for name in unions.column("name") {
        let script = format!(
            "CREATE TEMP TABLE copy AS SELECT * FROM {name}; DROP VIEW {name};
             CREATE TEMP TABLE {name} AS SELECT * FROM copy; DROP TABLE copy"
        );
        oracle.connection().execute_batch(&script).unwrap();
    }
    oracle
}

/// A session, and the notices that it has given.
fn open_listening(paths: &[impl AsRef<Path>]) -> (Session, Arc<Mutex<Vec<String>>>) {
    let notices = Arc::new(Mutex::new(Vec::new()));
    let heard = notices.clone();
    let monitor = Monitor::new(move |notice| heard.lock().unwrap().push(notice.to_owned()));
    (open_with(paths, |options| options.monitor = monitor), notices)
}

/// The sample as users get it, and with SQLite alone.
fn both_ways() -> [Session; 2] {
    [Engine::Auto, Engine::Sqlite].map(|engine| open(&sample(), engine))
}

#[track_caller]
fn ask(session: &Session, sql: &str) -> Answer {
    session.sql(sql, &Params::none()).unwrap_or_else(|error| panic!("{sql}\n{error}"))
}

#[track_caller]
fn error(session: &Session, sql: &str) -> String {
    session.sql(sql, &Params::none()).expect_err(sql).to_string()
}

fn names(answer: &Answer) -> Vec<String> {
    answer.schema().fields().iter().map(|field| field.name().clone()).collect()
}

/// Each row as `a|b`.
#[track_caller]
fn lines(session: &Session, sql: &str) -> Vec<String> {
    rocpd_tests::lines::exact(&ask(session, sql).rows().unwrap())
}

/// Names, storage classes, values and order must all be the oracle's.
#[track_caller]
fn assert_like_sqlite(session: &Session, oracle: &Oracle, sql: &str) {
    assert_like(session, sql, oracle, sql);
}

#[track_caller]
fn assert_like(session: &Session, sql: &str, oracle: &Oracle, oracles_sql: &str) {
    let answer = ask(session, sql);
    let (columns, rows) = oracle.try_values(oracles_sql).unwrap_or_else(|e| panic!("{sql}\n{e}"));
    assert_eq!(names(&answer), columns, "{sql}");
    assert_eq!(answer.num_rows(), rows.len(), "{sql}");
    for (found, expected) in answer.rows().unwrap().iter().zip(&rows) {
        let is_same = |(found, expected): (&OwnedValue, _)| match (found, ValueRef::from(expected))
        {
            (OwnedValue::Real(a), ValueRef::Real(b)) => *a == b || (a / b - 1.0).abs() < 1e-12,
            (found, expected) => *found == expected.into(),
        };
        assert!(found.iter().zip(expected).all(is_same), "{sql}\n{found:?}\n{expected:?}");
    }
}
