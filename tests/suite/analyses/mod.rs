//! Summaries, analysis views, interval operators, and their commands.

mod analyze;
mod diff;
mod operators;
mod summary;

use rocpd_query::{Engine, Params, Session};

use crate::sessions::open;

/// DataFusion is named, so that a view that falls back to SQLite fails its test.
const ENGINES: [Engine; 2] = [Engine::DataFusion, Engine::Sqlite];

#[track_caller]
fn lines(session: &Session, sql: &str) -> Vec<String> {
    let answer = session.sql(sql, &Params::none()).unwrap_or_else(|error| panic!("{sql}: {error}"));
    rocpd_tests::lines::rounded(&answer.rows().unwrap())
}
