//! The pragmas that describe tables and indexes.

use arrow::datatypes::SchemaRef;
use itertools::Itertools;
use rocpd_cell::Class::{self, Integer, Text};
use rocpd_cell::OwnedValue;
use rocpd_schema::tables::quote;
use rocpd_schema::tables::quote_text;
use rocpd_sources::source::StoredObject;
use rusqlite::Connection;

use super::discovery::{Row, batch_of, schema_of, stored_objects};
use super::draft::MARK;
use super::{Host, Outline, Scope, Workspace, failure, sandbox, with_workspace};
use crate::lexer::{TokenKind, code};
use crate::{Answer, Error, Result};

/// A pragma that describes one table or index, as a table of its rows for all of them.
pub(crate) struct Pragma {
    name: &'static str,
    columns: &'static [(&'static str, Class)],
}

#[rustfmt::skip]
static PRAGMAS: [Pragma; 5] = [
    Pragma { name: "table_info", columns: COLUMN_FACTS.split_at(6).0 },
    Pragma { name: "table_xinfo", columns: COLUMN_FACTS },
    Pragma { name: "index_info", columns: &[("seqno", Integer), ("cid", Integer), ("name", Text)] },
    Pragma { name: "index_list", columns: &[
        ("seq", Integer), ("name", Text), ("unique", Integer), ("origin", Text), ("partial", Integer),
    ] },
    Pragma { name: "foreign_key_list", columns: &[
        ("id", Integer), ("seq", Integer), ("table", Text), ("from", Text), ("to", Text),
        ("on_update", Text), ("on_delete", Text), ("match", Text),
    ] },
];

const COLUMN_FACTS: &[(&str, Class)] = &[
    ("cid", Integer),
    ("name", Text),
    ("type", Text),
    ("notnull", Integer),
    ("dflt_value", Text),
    ("pk", Integer),
    ("hidden", Integer),
];

impl Pragma {
    /// The hidden columns that take a table function's arguments.
    pub(crate) const ARGUMENTS: [&str; 2] = ["arg", "schema"];

    pub fn find(name: &str) -> Option<&'static Self> {
        PRAGMAS.iter().find(|pragma| pragma.name.eq_ignore_ascii_case(name))
    }

    /// The query that does what `PRAGMA name(table)` does, if the statement is such a pragma.
    pub fn as_query(statement: &str) -> Option<String> {
        let tokens = code(statement);
        let rest = match tokens.as_slice() {
            [_, _, dot, rest @ ..] if dot.is(".") => rest,
            [_, rest @ ..] => rest,
            [] => return None,
        };
        let (pragma, table) = match rest {
            [pragma, open, table, close] if open.is("(") && close.is(")") => (pragma, table),
            [pragma, equals, table] if equals.is("=") => (pragma, table),
            _ => return None,
        };
        let (name, table) = (Self::find(&pragma.unquoted())?.name, table.unquoted());
        Some(format!("SELECT * FROM pragma_{name}({})", quote_text(&table)))
    }

    pub fn schema(&self) -> SchemaRef {
        schema_of(&self.all_columns())
    }

    fn all_columns(&self) -> Vec<(&'static str, Class)> {
        self.columns.iter().copied().chain(Self::ARGUMENTS.map(|name| (name, Text))).collect()
    }

    /// Its rows for all that `statement` may ask about.
    pub fn rows(&self, host: &dyn Host, statement: &str) -> Result<Answer> {
        let stored = stored_objects(host)?;
        let literals = self.literal_arguments(statement);
        let names = literals.clone().unwrap_or_else(|| {
            let created = host.objects().names();
            let stored = stored.iter().map(|object| object.name.clone());
            stored.chain(host.catalog().names()).chain(created).collect()
        });
        let by_table = stored.iter().into_group_map_by(|object| object.table_name.to_lowercase());
        let by_name = stored.iter().into_group_map_by(|object| object.name.to_lowercase());
        let mirror = sandbox::open().map_err(failure)?;

        let mut rows = Vec::new();
        for argument in names.iter().unique() {
            let name = argument.to_lowercase();
            let object =
                by_name.get(&name).map(|found| found[0]).filter(|object| object.kind != "view");
            let is_users = host.objects().contains(&name);
            let found = if is_users {
                with_workspace(host, Scope::User, |workspace| {
                    Workspace::pragma(&workspace.connection, self.name, &name)
                })?
            } else if let Some(object) = object {
                self.of_stored(&mirror, &by_table[&object.table_name.to_lowercase()], &name)?
            } else {
                match self.of_relation(host, &name) {
                    // A broken view must not fail a statement that may never ask about it.
                    Err(Error::Sql(_)) if literals.is_none() => Vec::new(),
                    rows => rows?,
                }
            };
            let arguments = [argument.as_str().into(), "main".into()];
            rows.extend(found.into_iter().map(|row| [&row[..], &arguments].concat()));
        }
        Answer::from_batches(self.schema(), vec![batch_of(&self.all_columns(), &rows)?])
    }

    /// `None` unless the statement itself spells out each table that it asks about.
    fn literal_arguments(&self, statement: &str) -> Option<Vec<String>> {
        let (tokens, table) = (code(statement), format!("pragma_{}", self.name));
        let argument = |at: usize| match tokens.get(at + 1..at + 4)? {
            [open, name, next] if open.is("(") && next.is_any(&[")", ","]) => {
                (name.kind == TokenKind::String).then(|| name.unquoted())
            }
            _ => None,
        };
        let uses = tokens.iter().positions(|token| token.names(&table));
        uses.map(argument).collect::<Option<Vec<_>>>().filter(|names| !names.is_empty())
    }

    /// Has SQLite describe an empty twin of a stored table and its indexes.
    fn of_stored(
        &self,
        mirror: &Connection,
        family: &[&StoredObject],
        name: &str,
    ) -> Result<Vec<Row>> {
        mirror.execute_batch("BEGIN").map_err(failure)?;
        for sql in family.iter().filter_map(|object| object.sql.as_deref()) {
            let tokens = code(sql);
            let is_definition = matches!(&tokens[..], [create, kind, ..]
                if create.is("create") && kind.is_any(&["table", "index", "unique"]));
            if is_definition && !tokens.iter().any(|token| token.is_any(&["select", "values"])) {
                // SQLite makes `sqlite_sequence` only by itself. What fails here has no rows below.
                let counter =
                    format!("CREATE TABLE {} (id INTEGER PRIMARY KEY AUTOINCREMENT)", quote(MARK));
                _ = mirror.execute(if name == "sqlite_sequence" { &counter } else { sql }, []);
            }
        }
        let rows = Workspace::pragma(mirror, self.name, name);
        mirror.execute_batch("ROLLBACK").map_err(failure)?;
        rows
    }

    fn of_relation(&self, host: &dyn Host, name: &str) -> Result<Vec<Row>> {
        let with_hidden = match self.name {
            "table_info" => false,
            "table_xinfo" => true,
            _ => return Ok(Vec::new()),
        };
        let Some(outline) = Outline::find(host, name)? else { return Ok(Vec::new()) };
        let columns = outline.columns.iter().sorted_by_key(|column| column.is_hidden);
        let columns = columns.filter(|column| with_hidden || !column.is_hidden).zip(0_i64..);
        let rows = columns.map(|(column, position)| {
            let (name, declared) = (column.name.as_str(), column.declared_type.as_str());
            let (no, hidden) = (OwnedValue::Integer(0), i64::from(column.is_hidden).into());
            let row = [
                position.into(),
                name.into(),
                declared.into(),
                no.clone(),
                OwnedValue::Null,
                no,
                hidden,
            ];
            row[..self.columns.len()].to_vec()
        });
        Ok(rows.collect())
    }
}
