//! AMD's views, and the format of all views. Each is one documented SQL file in `views/`, in SQLite's dialect.
//!
//! A file is a comment that describes the view, a `CREATE VIEW name AS` line, and the query. The
//! result's `SELECT` and `FROM` start their lines, with one column on each line between them. A
//! column's comment says what it means; without one, it means what the column that it copies
//! does. A comment may start with marks:
//!
//! | Mark | The line |
//! | --- | --- |
//! | `[if table.column]` | applies only when the data has that column |
//! | `[unless table.column]` | applies only when it does not |
//! | `[hidden]` | is a column that `*` leaves out, and that stored views lack |
//! | `[hidden unless table.column]` | is hidden when the data lacks that column |
//!
//! An `[if]` in the description says which databases store the view. A `[kept]` there has a session
//! compute all its rows and columns once, which suits a small view that many others use. With
//! `[kept if VIEW WHERE …]` it first looks for such a row, and without one takes the view to be
//! empty, which suits costly work that few profiles need. A view
//! with `start` and `end` also gets the hidden `start_time` and `end_time`.
//!
//! The engine turns a join on `id` and `guid` into a look-up inside the scan. Views left-join
//! `rocpd_event`, so that a query that needs nothing from that largest table never reads it.

mod line;
mod list;
mod meaning;

use line::{Line, Presence};
pub use list::STANDARD;

/// Says whether the data has a column, given the table's unsuffixed name and the column's.
pub type HasColumn<'a> = &'a dyn Fn(&str, &str) -> bool;

/// The standard view of this name, in any case.
pub fn find(name: &str) -> Option<&'static View> {
    STANDARD.iter().find(|view| view.name().eq_ignore_ascii_case(name))
}

/// A view's SQL file.
#[derive(Debug)]
pub struct View {
    path: &'static str,
    name: &'static str,
    text: &'static str,
}

/// A view's query for some data.
#[derive(Debug)]
pub struct Query {
    /// Selects the hidden columns too.
    pub sql: String,
    pub hidden: Vec<String>,
}

/// A column of a view, for documentation.
#[derive(Debug)]
pub struct Column {
    pub name: &'static str,
    /// Its meaning and unit.
    pub doc: &'static str,
    pub hidden: bool,
}

impl View {
    /// The view is named after the last part of `path`.
    pub const fn new(path: &'static str, text: &'static str) -> Self {
        let mut start = path.len();
        while start > 0 && path.as_bytes()[start - 1] != b'/' {
            start -= 1;
        }
        Self { path, name: path.split_at(start).1, text }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The name of its folder.
    pub fn topic(&self) -> &'static str {
        self.path.rsplit('/').nth(1).unwrap_or_default()
    }

    /// What the view shows.
    pub fn doc(&self) -> String {
        let prose = self.description().filter(|line| line.marks.is_empty() && !line.doc.is_empty());
        let lines: Vec<&str> = prose.map(|line| line.doc).collect();
        lines.join(" ").trim().to_owned()
    }

    /// The description's marks that start with `word`: the rest of each, and the text of its line.
    pub fn marks(&self, word: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.description().flat_map(move |Line { marks, doc, .. }| {
            let rest = move |mark: &'static str| mark.strip_prefix(word)?.strip_prefix(' ');
            marks.into_iter().filter_map(rest).map(move |rest| (rest, doc))
        })
    }

    /// Whether a session computes its rows once, and keeps them.
    pub fn is_kept(&self) -> bool {
        self.description().any(|line| line.has_mark("kept")) || self.witness().is_some()
    }

    /// What follows `FROM` in a query that has rows whenever this view does.
    pub fn witness(&self) -> Option<&'static str> {
        self.marks("kept if").map(|(rows, _)| rows).next()
    }

    /// The columns that the file lists for such data.
    pub fn columns(&self, has: HasColumn) -> Vec<Column> {
        self.body()
            .skip_while(|line| !line.opens_columns())
            .skip(1)
            .take_while(|line| !line.closes_columns())
            .filter(|line| !line.code.is_empty() && line.presence(has) != Presence::Absent)
            .map(|line| Column {
                name: line.column_name(),
                doc: meaning::of(&line, self.text),
                hidden: line.presence(has) == Presence::Hidden,
            })
            .collect()
    }

    /// The query that the engine runs.
    pub fn query(&self, has: HasColumn) -> Query {
        self.render(has, true)
    }

    /// The statement that stores the view in a database, if a database with such data has it.
    pub fn create_sql(&self, has: HasColumn) -> Option<String> {
        let is_stored = self.description().all(|line| line.presence(has) != Presence::Absent);
        is_stored
            .then(|| format!("CREATE VIEW {} AS\n{}", self.name(), self.render(has, false).sql))
    }

    fn description(&self) -> impl Iterator<Item = Line> + use<> {
        self.text.lines().map(Line::new).take_while(|line| line.code.is_empty())
    }

    fn body(&self) -> impl Iterator<Item = Line> + use<> {
        self.text.lines().map(Line::new).skip_while(|line| line.code.is_empty()).skip(1)
    }

    fn render(&self, has: HasColumn, with_hidden: bool) -> Query {
        let mut query = Query { sql: String::new(), hidden: Vec::new() };
        let mut columns: Option<Vec<Line>> = None;
        for line in self.body().filter(|line| !line.code.is_empty()) {
            match line.presence(has) {
                Presence::Absent => continue,
                Presence::Hidden if !with_hidden => continue,
                Presence::Hidden => query.hide(line.column_name()),
                Presence::Shown => {}
            }
            if let Some(listed) = columns.take_if(|_| line.closes_columns()) {
                query.push_columns(&listed, with_hidden);
            }
            if let Some(listed) = &mut columns {
                listed.push(line);
                continue;
            }
            query.sql += line.code.trim_end_matches(';');
            query.sql.push('\n');
            columns = line.opens_columns().then(Vec::new);
        }
        query
    }
}

impl Query {
    fn hide(&mut self, name: &str) {
        if !self.hidden.iter().any(|hidden| hidden == name) {
            self.hidden.push(name.to_owned());
        }
    }

    fn push_columns(&mut self, columns: &[Line], with_hidden: bool) {
        let named = |name| columns.iter().find(|c| c.column_name().eq_ignore_ascii_case(name));
        let code: Vec<&str> = columns.iter().map(|column| column.code).collect();
        self.sql += code.join("\n").trim_end_matches(',');
        if let (true, Some(start), Some(end), None) =
            (with_hidden, named("start"), named("end"), named("start_time"))
        {
            for (column, alias) in [(start, "start_time"), (end, "end_time")] {
                self.sql += &format!(",\n  {} AS {alias}", column.expression());
                self.hide(alias);
            }
        }
        self.sql.push('\n');
    }
}
