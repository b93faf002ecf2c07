//! DataFusion must give SQLite's answer, or refuse.

mod files;
mod grammar;
mod large_joins;
mod large_sorts;
mod limits;
mod many_rows;
mod random;
mod relations;
mod searches;

use rocpd_benchmarks::Profile;
use rocpd_cell::OwnedValue;
use rocpd_query::{Engine, Options, Params, Session};
use rocpd_tests::{Scratch, Workers};
use rusqlite::Connection;

type Rows = Vec<Vec<OwnedValue>>;

/// The same tables in a plain SQLite database, and in a profile.
struct Engines {
    sqlite: Connection,
    session: Session,
    _scratch: Scratch,
}

impl Engines {
    fn new(setup: &str, engine: Engine) -> Self {
        Self::on(None, setup, engine)
    }

    fn on(workers: Option<&Workers>, setup: &str, engine: Engine) -> Self {
        let mut options = Options::default();
        // Several partitions, so that states are saved and merged.
        (options.engine, options.threads) = (engine, Some(3));
        if let Some(workers) = workers {
            options.workers = workers.addresses.clone();
            options.token_file = Some(workers.token_file());
        }
        Self::with(setup, &options)
    }

    fn with(setup: &str, options: &Options) -> Self {
        let sqlite = Connection::open_in_memory().unwrap();
        sqlite.execute_batch(setup).unwrap();
        let scratch = Scratch::new();
        let path = scratch.profile("tables.db", &Profile::new());
        Connection::open(&path).unwrap().execute_batch(&format!("BEGIN; {setup}; COMMIT")).unwrap();
        let session = rocpd_analysis::open(&[path.to_str().unwrap()], options).unwrap();
        Self { sqlite, session, _scratch: scratch }
    }

    fn ours(&self, sql: &str) -> rocpd_query::Result<Rows> {
        self.session.sql(sql, &Params::none())?.rows()
    }

    fn theirs(&self, sql: &str) -> rusqlite::Result<Rows> {
        let mut statement = self.sqlite.prepare(sql)?;
        let width = statement.column_count();
        let cells =
            |row: &rusqlite::Row| (0..width).map(|at| Ok(row.get_ref(at)?.into())).collect();
        statement.query_map([], cells)?.collect()
    }
}
