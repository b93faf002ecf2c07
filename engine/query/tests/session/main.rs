//! A session with a small library of its own.

mod affinity;
mod groups;
mod library;
mod pieces;
mod selections;

use rocpd_benchmarks::{Kernel, Profile};
use rocpd_query::{Engine, Library, Options, Params, Session};
use tempfile::TempDir;

const ENGINES: [Engine; 2] = [Engine::DataFusion, Engine::Sqlite];

/// Two ranks. Rank `r` runs `gemm` at 0 for `10 + r` ns, and `copy` at 100 for `20 + r` ns.
struct Job(TempDir);

impl Job {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for rank in 0..2 {
            let profile = Profile::new()
                .rank(rank, 2)
                .with(Kernel::new("gemm", 0, 10 + rank as i64))
                .with(Kernel::new("copy", 100, 120 + rank as i64));
            profile.write(folder.path().join(format!("{rank}.db"))).unwrap();
        }
        Self(folder)
    }

    fn open(&self, library: Library, change: impl FnOnce(&mut Options)) -> Session {
        let mut options = Options::default();
        change(&mut options);
        Session::open(&[self.0.path().to_str().unwrap()], &options, library).unwrap()
    }

    fn in_both_engines(&self, library: &Library) -> [Session; 2] {
        ENGINES.map(|engine| self.open(library.clone(), |options| options.engine = engine))
    }
}

/// Each row as `a|b`.
#[track_caller]
fn lines(session: &Session, sql: &str) -> Vec<String> {
    let answer = session.sql(sql, &Params::none()).unwrap_or_else(|error| panic!("{sql}\n{error}"));
    rocpd_tests::lines::exact(&answer.rows().unwrap())
}

#[track_caller]
fn error(session: &Session, sql: &str) -> String {
    session.sql(sql, &Params::none()).expect_err(sql).to_string()
}

/// The stored rows that a query reads.
fn rows_read(session: &Session, sql: &str) -> u64 {
    session.monitor().reset();
    lines(session, sql);
    session.monitor().progress().0
}
