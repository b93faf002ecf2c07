//! Runs the sqllogictest files of `tests/sql`, each query in both engines. With
//! `ROCPD_TEST_WORKERS=1` it runs on two workers as well, which takes several times as long.
//!
//! A `statement ok` describes an input, as [`profile`] says, or sets options for the queries that
//! follow: `options start=40% end=60% inclusive=false comm-pattern=ring`. The first input after a
//! query starts a new job. The query `notes REPORT` gives what that report, or `summary`, remarks.

mod model;
mod profile;
mod workers;

use itertools::Itertools;
use rocpd_analysis::summary::{SummaryOptions, summary};
use rocpd_cell::OwnedValue;
use rocpd_query::{Engine, Error, Options, Params, Session};
use sqllogictest::{DB, DBOutput, DefaultColumnType};
use tempfile::TempDir;

sqllogictest::harness!(Job::new, "tests/sql/*.slt");

struct Job {
    folder: TempDir,
    inputs: Vec<String>,
    options: Options,
    /// One for each engine and perhaps one with workers, from the first query on.
    sessions: Vec<Session>,
}

impl DB for Job {
    type Error = Error;
    type ColumnType = DefaultColumnType;

    fn run(&mut self, text: &str) -> Result<DBOutput<DefaultColumnType>, Error> {
        match text.split_whitespace().next() {
            Some("profile") => self.add_input(text),
            Some("options") => self.set_options(text),
            _ => return Ok(DBOutput::Rows { types: Vec::new(), rows: self.ask(text)? }),
        }
        Ok(DBOutput::StatementComplete(0))
    }
}

impl Job {
    fn new() -> Self {
        let (inputs, options, sessions) = Default::default();
        Self { folder: TempDir::new().expect("a folder"), inputs, options, sessions }
    }

    fn add_input(&mut self, description: &str) {
        if !self.sessions.is_empty() {
            *self = Self::new();
        }
        let number = self.inputs.len();
        let path = self.folder.path().join(format!("{number}.db"));
        profile::parse(description).seed(number as u64).write(&path).expect("a profile");
        self.inputs.push(path.to_string_lossy().into_owned());
    }

    fn set_options(&mut self, text: &str) {
        self.sessions.clear();
        self.options = Options::default();
        for word in text.split_whitespace().skip(1) {
            match word.split_once('=').expect("NAME=VALUE") {
                ("start", edge) => self.options.window.start = Some(edge.to_owned()),
                ("end", edge) => self.options.window.end = Some(edge.to_owned()),
                ("inclusive", value) => self.options.window.inclusive = value == "true",
                ("comm-pattern", pattern) => self.options.comm_pattern = Some(pattern.to_owned()),
                ("step", text) => self.options.step = Some(text.to_owned()),
                _ => panic!("no option {word}"),
            }
        }
    }

    fn ask(&mut self, text: &str) -> Result<Vec<Vec<String>>, Error> {
        if self.sessions.is_empty() {
            // DataFusion is named, so that a view that falls back to SQLite fails its test.
            for engine in [Engine::DataFusion, Engine::Sqlite] {
                self.options.engine = engine;
                self.sessions.push(rocpd_analysis::open(&self.inputs, &self.options)?);
            }
            model::assert_agrees_with_views(self.sessions[0].whole());
            if std::env::var_os("ROCPD_TEST_WORKERS").is_some() {
                let options = workers::using(&self.options);
                self.sessions.push(rocpd_analysis::open(&self.inputs, &options)?);
            }
        }
        let fast = self.rows(&self.sessions[0], text)?;
        for (other, name) in self.sessions[1..].iter().zip(["SQLite", "workers"]) {
            assert_eq!(fast, self.rows(other, text)?, "DataFusion and {name} differ on {text}");
        }
        Ok(fast)
    }

    fn rows(&self, session: &Session, text: &str) -> Result<Vec<Vec<String>>, Error> {
        let notes = match text.strip_prefix("notes ") {
            Some("summary") => summary(session, &SummaryOptions::default())?.notes,
            Some(report) => rocpd_analysis::analyze(session, &[report.parse()?])?.notes,
            None => {
                let rows = session.sql(text, &Params::none())?.rows()?;
                return Ok(rows.iter().map(|row| row.iter().map(show).collect()).collect());
            }
        };
        let folder = format!("{}/", self.folder.path().display());
        Ok(notes.iter().map(|note| vec![note.replace(&folder, "")]).collect_vec())
    }
}

fn show(value: &OwnedValue) -> String {
    match value {
        OwnedValue::Null => "NULL".to_owned(),
        OwnedValue::Integer(integer) => integer.to_string(),
        OwnedValue::Real(real) => format!("{:?}", (real * 1000.0).round() / 1000.0),
        OwnedValue::Text(text) => text.clone(),
        OwnedValue::Blob(bytes) => format!("{bytes:?}"),
    }
}
