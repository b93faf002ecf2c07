//! What holds for all views, and for any job. The cases of single views are in `analysis_sql`.

mod advice;
mod all_views;
mod random;

use std::path::Path;

use rocpd_query::{Engine, Options, Params, Session};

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
