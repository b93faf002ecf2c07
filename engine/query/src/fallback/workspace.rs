//! A connection, and the relations that are declared in it so far.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use rocpd_cell::OwnedValue;
use rocpd_scan::ROWID_NAMES;
use rocpd_schema::tables::quote;
use rusqlite::Connection;

use super::complaint::{self, Complaint};
use super::draft::{Draft, MARK, unmarked};
use super::feed::Feed;
use super::outline::Read;
use super::redirect::{WHOLE_PREFIX, redirect};
use super::table::Table;
use super::{Host, Origin, Outline, PROGRESS_STEPS, Workspaces, failure, rows, sandbox};
use crate::functions::register_in_sqlite;
use crate::lexer::Token;
use crate::{Answer, Error, Result};

pub(crate) struct Workspace {
    pub connection: Connection,
    /// By name in lower case. A relation is declared when SQLite first misses it.
    tables: BTreeMap<String, Arc<Table>>,
    /// Those of them that the catalog gave.
    supplied: Vec<String>,
    /// Stands for that catalog.
    served: Weak<Workspaces>,
    /// How many of the session's functions the connection has.
    functions: usize,
    /// Whether the tables declare their required columns NOT NULL.
    promises: bool,
}

/// A statement that SQLite accepts.
pub(crate) struct Checked {
    /// As SQLite must be given it.
    pub text: String,
    pub column_names: Vec<String>,
    pub is_read_only: bool,
    pub reads: Vec<Read>,
}

impl Checked {
    /// An estimate.
    pub(crate) fn rows_read(&self) -> u64 {
        self.reads.iter().fold(0, |rows, read| rows.saturating_add(read.outline.rows))
    }
}

impl Workspace {
    pub(super) fn open() -> Result<Self> {
        let connection = sandbox::open().map_err(failure)?;
        register_in_sqlite(&connection).map_err(failure)?;
        let (tables, supplied, served) = Default::default();
        Ok(Self { connection, tables, supplied, served, functions: 0, promises: false })
    }

    /// Takes on the host's monitor, and its tables and functions if it last served another's.
    pub(super) fn serve(&mut self, host: &dyn Host) -> Result<()> {
        let monitor = host.monitor().clone();
        let is_cancelled = move || monitor.check().is_err();
        self.connection.progress_handler(PROGRESS_STEPS, Some(is_cancelled)).map_err(failure)?;
        if self.served.as_ptr() == Arc::as_ptr(host.workspaces()) {
            return Ok(());
        }
        (self.served, self.functions) = (Weak::new(), 0);
        for name in self.supplied.clone() {
            let found = match self.outline_of(host, &name) {
                Err(Error::Sql(_)) => None,
                found => found?,
            };
            // SQLite cannot be made to forget a table, but reading this one fails.
            let lost =
                || Outline { origin: Origin::Given, ..(*self.tables[&name].outline).clone() };
            let outline = found.unwrap_or_else(|| Arc::new(lost()));
            self.declare(&name, outline)?;
        }
        self.served = Arc::downgrade(host.workspaces());
        Ok(())
    }

    /// The user's views have changed, and so may the columns of `whole.` before one.
    pub(super) fn notice_new_schema(&mut self) {
        if self.supplied.iter().any(|name| name.starts_with(WHOLE_PREFIX)) {
            self.served = Weak::new();
        }
    }

    fn outline_of(&mut self, host: &dyn Host, name: &str) -> Result<Option<Arc<Outline>>> {
        let own = name.strip_prefix(WHOLE_PREFIX).filter(|own| host.objects().contains(own));
        let Some(own) = own.filter(|own| self.columns_of(own).is_ok_and(|it| !it.is_empty()))
        else {
            return Outline::find(host, &unmarked(name));
        };
        Ok(Some(Arc::new(Outline::of_whole_own(own, &self.columns_of(own)?))))
    }

    pub(crate) fn declare(&mut self, name: &str, outline: Arc<Outline>) -> Result<()> {
        let table =
            Table::declare(&self.connection, name, outline, self.promises).map_err(failure)?;
        self.tables.insert(name.to_ascii_lowercase(), table);
        Ok(())
    }

    /// Prepares a statement, supplying whatever SQLite misses and we have, until it has no complaint.
    pub fn check(&mut self, host: &dyn Host, text: &str) -> Result<Checked> {
        for function in host.functions().after(self.functions) {
            function.register_in_sqlite(&self.connection).map_err(failure)?;
            self.functions += 1;
        }
        let mut draft = Draft::new(text);
        redirect(host, &mut draft)?;
        self.set_promises(gains_from_promises(&draft) && host.objects().definitions().is_empty())?;
        loop {
            host.monitor().check()?;
            let complaint = match self.prepare(&draft) {
                Ok(_) if draft.name_marked_columns(None) => continue,
                Ok(checked) => return Ok(checked),
                Err(complaint) => complaint,
            };
            if !self.supply(host, &mut draft, &complaint)? && !draft.name_marked_columns(None) {
                return Err(complaint::explain(host, self, &draft, &complaint));
            }
        }
    }

    fn set_promises(&mut self, promises: bool) -> Result<()> {
        if std::mem::replace(&mut self.promises, promises) == promises {
            return Ok(());
        }
        let tables = std::mem::take(&mut self.tables);
        tables.iter().try_for_each(|(name, table)| self.declare(name, table.outline.clone()))
    }

    /// Says whether it did anything about the complaint.
    fn supply(
        &mut self,
        host: &dyn Host,
        draft: &mut Draft,
        complaint: &Complaint,
    ) -> Result<bool> {
        if let Some(name) = complaint.missing_table() {
            // For want of a table inside a CTE that is used twice, SQLite names the CTE.
            let is_table = |&index: &usize| draft.tokens[index].is_name() && draft.is_table(index);
            let others = (0..draft.tokens.len()).filter(is_table);
            let others = others.map(|index| draft.tokens[index].unquoted());
            for name in std::iter::once(name.to_owned()).chain(others) {
                let key = name.to_ascii_lowercase();
                if !self.tables.contains_key(&key)
                    && let Some(outline) = self.outline_of(host, &key)?
                {
                    self.declare(&name, outline)?;
                    self.supplied.push(key);
                    return Ok(true);
                }
            }
        }
        if let Some(name) = complaint.missing_column()
            && self.tables.values().any(|table| table.outline.hides(name))
            && let Some(index) = complaint.locate(self, draft, name)
        {
            if !draft.name_marked_columns(Some(index)) {
                draft.mark_column(index);
            }
            return Ok(true);
        }
        Ok(false)
    }

    pub(crate) fn prepare(&self, draft: &Draft) -> Result<Checked, Complaint> {
        self.forget_statement();
        let text = draft.render();
        let statement = self.connection.prepare(&text).map_err(Complaint::new)?;
        let reads: Vec<Read> = (self.tables.iter())
            .filter_map(|(name, table)| {
                let columns = table.wanted_columns()?;
                Some(Read {
                    name: name.clone(),
                    outline: table.outline.clone(),
                    columns,
                    is_promised: self.promises,
                })
            })
            .collect();
        let name = |name| rowid_name(name, draft, &reads).unwrap_or_else(|| unmarked(name));
        let column_names = statement.column_names().map(name).collect();
        Ok(Checked { column_names, is_read_only: statement.readonly(), reads, text })
    }

    pub(super) fn run(
        &self,
        host: &dyn Host,
        text: &str,
        params: &[OwnedValue],
        feeds: Vec<(&str, Feed)>,
    ) -> Result<Answer> {
        self.forget_statement();
        let memory = host.memory_limit();
        for (name, feed) in feeds {
            self.tables.get(name).inspect(|table| table.set_feed(feed, host.monitor(), memory));
        }
        let statement = self.connection.prepare(text).map_err(failure);
        let answer =
            statement.and_then(|mut statement| rows::collect(&mut statement, params, memory));
        self.forget_statement().map_or(answer, Err)
    }

    /// The rows of one of SQLite's own pragmas about a table or an index.
    pub(crate) fn pragma(
        connection: &Connection,
        pragma: &str,
        of: &str,
    ) -> Result<Vec<Vec<OwnedValue>>> {
        let statement = connection.prepare(&format!("PRAGMA {pragma}({})", quote(of)));
        rows::collect(&mut statement.map_err(failure)?, &[], u64::MAX)?.rows()
    }

    /// The names and declared types of the columns of a table or view that was created here.
    pub fn columns_of(&self, name: &str) -> Result<Vec<(String, String)>> {
        let text = |value: &OwnedValue| value.as_value().as_text().unwrap_or_default().to_owned();
        let rows = Self::pragma(&self.connection, "table_xinfo", name)?;
        Ok(rows.iter().map(|row| (text(&row[1]), text(&row[2]))).collect())
    }

    /// Frees the copies, and gives the error that stopped a table, if one did.
    fn forget_statement(&self) -> Option<Error> {
        self.tables.values().map(|table| table.reset()).fold(None, Option::or)
    }
}

/// `(SELECT min(b.start) … WHERE b.start > a.end)` is quadratic unless the column is NOT NULL. A
/// file could break that promise, so it is made only where every row read is checked: SQLite would
/// decide `start IS NULL` without reading any.
fn gains_from_promises(draft: &Draft) -> bool {
    let seeks_minimum =
        |words: &[Token]| words[0].is("(") && words[1].is("select") && words[2].is("min");
    draft.tokens.windows(3).any(seeks_minimum)
        && !draft.tokens.iter().any(|token| token.is_any(&["is", "isnull", "notnull", "null"]))
}

/// SQLite names a selected rowid after the column that stands for it.
fn rowid_name(name: &str, draft: &Draft, reads: &[Read]) -> Option<String> {
    let has_id = |read: &Read| read.outline.hides(name) && read.outline.columns[0].name == "id";
    let is_selected = |index: usize| {
        let before = draft.start_of_name(index).wrapping_sub(1);
        draft.is(before, &["select", "distinct", ","]) && draft.is(index + 1, &[",", "from"])
    };
    let first = draft.tokens.iter().position(|token| token.names(name))?;
    let is_id = ROWID_NAMES.contains(&name) && reads.iter().any(has_id) && is_selected(first);
    is_id.then(|| "id".to_owned())
}

/// SQLite keeps the columns of a temporary view, even when a table of `main` changes under it, until
/// some temporary view is dropped.
pub(super) fn forget_view_columns(connection: &Connection) -> Result<()> {
    let probe = quote(&format!("probe{MARK}"));
    let statements = format!("CREATE TEMP VIEW {probe} AS SELECT 1; DROP VIEW {probe}");
    connection.execute_batch(&statements).map_err(failure)
}
