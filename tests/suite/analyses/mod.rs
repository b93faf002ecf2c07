//! Summaries, analysis views, interval operators, and their commands.

mod analyze;
mod diff;
mod operators;
mod summary;

use std::path::Path;

use rocpd_query::{Engine, Options, Params, Session};

/// DataFusion is named, so that a view that falls back to SQLite fails its test.
const ENGINES: [Engine; 2] = [Engine::DataFusion, Engine::Sqlite];

fn open(input: &Path, engine: Engine) -> Session {
    let mut options = Options::default();
    options.engine = engine;
    rocpd_analysis::open(&[input], &options).expect("the input opens")
}

#[track_caller]
fn lines(session: &Session, sql: &str) -> Vec<String> {
    let answer = session.sql(sql, &Params::none()).unwrap_or_else(|error| panic!("{sql}: {error}"));
    rocpd_tests::lines::rounded(&answer.rows().unwrap())
}
