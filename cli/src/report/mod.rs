//! What a command has to tell: named tables, with findings and charts, in any formats.

pub(crate) mod chart;
mod clipboard;
mod format;
pub(crate) mod mail;
pub(crate) mod overview;
mod writer;

use std::sync::LazyLock;

use chart::Chart;
pub(crate) use format::{Format, Renderer};
use rocpd_engine::Answer;
pub(crate) use writer::Writer;

/// The local time of the run's first report.
static TIMESTAMP: LazyLock<String> =
    LazyLock::new(|| chrono::Local::now().format("%F %T").to_string());

pub(crate) struct Report {
    title: String,
    /// The name of the file that holds all the tables. A single table has none.
    name: Option<String>,
    tables: Vec<Table>,
    query: Option<String>,
    /// Headline figures of a page or PDF, as label and value.
    pub facts: Vec<(String, String)>,
    /// Findings of a page or PDF, a paragraph each.
    pub notes: Vec<String>,
    pub charts: Vec<Chart>,
}

impl Report {
    /// One table, whose file is `D/O.<format>`.
    pub fn single(title: impl Into<String>, answer: Answer) -> Self {
        Self { name: None, ..Self::of_tables("", title, vec![Table::new("Result", answer)]) }
    }

    /// Tables whose files are `D/O_<table>.<format>`. HTML and PDF add `D/O_<name>`, with them all.
    pub fn of_tables(
        name: impl Into<String>,
        title: impl Into<String>,
        tables: Vec<Table>,
    ) -> Self {
        Self {
            title: title.into(),
            name: Some(name.into()),
            tables,
            query: None,
            facts: Vec::new(),
            notes: Vec::new(),
            charts: Vec::new(),
        }
    }

    /// Shows the SQL that gave the result.
    pub fn with_query(self, query: String) -> Self {
        Self { query: Some(query), ..self }
    }

    pub fn whole(&self) -> Document<'_> {
        Document {
            title: &self.title,
            timestamp: &TIMESTAMP,
            query: self.query.as_deref(),
            facts: &self.facts,
            notes: &self.notes,
            charts: &self.charts,
            tables: &self.tables,
        }
    }

    fn part<'a>(&'a self, table: &'a Table) -> Document<'a> {
        Document {
            facts: &[],
            notes: &[],
            charts: &[],
            tables: std::slice::from_ref(table),
            ..self.whole()
        }
    }
}

pub(crate) struct Table {
    pub name: String,
    pub answer: Answer,
    /// A line of explanation under the name.
    pub note: Option<String>,
    on_console: bool,
}

impl Table {
    pub fn new(name: impl Into<String>, answer: Answer) -> Self {
        Self { name: name.into(), answer, note: None, on_console: true }
    }

    /// Leaves the table out of the console format.
    pub fn files_only(self) -> Self {
        Self { on_console: false, ..self }
    }
}

/// The part of a report that goes into one file.
pub(crate) struct Document<'a> {
    pub title: &'a str,
    pub timestamp: &'a str,
    pub query: Option<&'a str>,
    pub facts: &'a [(String, String)],
    pub notes: &'a [String],
    pub charts: &'a [Chart],
    pub tables: &'a [Table],
}

impl Document<'_> {
    pub fn byline(&self) -> String {
        format!("Written {} by rocpd-sql {}", self.timestamp, env!("CARGO_PKG_VERSION"))
    }
}
