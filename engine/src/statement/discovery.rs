//! `sqlite_master`, `sqlite_temp_master`, and the pragmas that describe tables.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use foldhash::HashSet;
use itertools::Itertools;
use rocpd_connectors::cell::Class::{self, Integer, Text};
use rocpd_connectors::cell::{ColumnBuilder, OwnedValue, Reading};
use rocpd_connectors::source::StoredObject;
use rocpd_schema::tables::quote;
use rocpd_schema::views;
use rusqlite::Connection;

use super::diagnosis::is_schema;
use super::draft::{Draft, MARK};
use super::tokens::{Token, TokenKind, code, is_keyword};
use crate::catalog::{Body, Relation};
use crate::fallback::{Scope, Shape, Workspace, failure, sandbox, with_workspace};
use crate::{Answer, Error, Result, Session};

type Row = Vec<OwnedValue>;

/// Starts the name under which SQLite knows a stored table that one of our views covers.
pub(crate) const STORED_PREFIX: &str = "main$";

const STORED_NAMES: [&str; 2] = ["sqlite_master", "sqlite_schema"];
const ADDED_NAMES: [&str; 2] = ["sqlite_temp_master", "sqlite_temp_schema"];
const OBJECT_COLUMNS: &[(&str, Class)] = &[
    ("type", Text),
    ("name", Text),
    ("tbl_name", Text),
    ("rootpage", Integer),
    ("sql", Text),
    ("rowid", Integer),
];

/// One of the two tables of objects, by its name in lower case.
pub(crate) fn relation(name: &str) -> Option<Arc<Relation>> {
    let compute: fn(&Session) -> Result<RecordBatch> = match name {
        _ if STORED_NAMES.contains(&name) => |session| table_of(stored_objects(session)?),
        _ if ADDED_NAMES.contains(&name) => |session| table_of(added_objects(session)?),
        _ => return None,
    };
    let body = Body::Computed { schema: schema_of(OBJECT_COLUMNS), compute };
    Some(Arc::new(Relation { name: name.to_owned(), hidden: vec!["rowid".to_owned()], body }))
}

/// The name that a table has once its schema is taken into account.
pub(super) fn qualified<'a>(schema: Option<&str>, name: &'a str) -> &'a str {
    let is_temp = schema.is_some_and(|schema| schema.eq_ignore_ascii_case("temp"));
    if is_temp && STORED_NAMES.contains(&name) { ADDED_NAMES[0] } else { name }
}

/// Points the statement at our tables of objects and pragmas, not at the scratch database's.
pub(crate) fn redirect(session: &Session, draft: &mut Draft) -> Result<()> {
    for index in 0..draft.tokens.len() {
        let start = draft.start_of_name(index);
        let token = draft.tokens[index];
        let is_table = draft.is(start.wrapping_sub(1), &["from", "join"])
            && !draft.is(start.wrapping_sub(2), &["distinct"]);
        if !(token.is_name() || token.kind == TokenKind::String && is_table) {
            continue;
        }
        let name = token.unquoted().to_ascii_lowercase();
        let schema = (start < index).then(|| draft.tokens[index - 2].unquoted());
        // SQLite finds a virtual table under any schema, and `db1.kernels` would be all inputs.
        if let Some(schema) = schema.as_ref().filter(|schema| is_table && !is_schema(schema)) {
            return Err(Error::Sql(format!(
                "no such table: {schema}.{name}: the inputs are one database. \
                 To pick one, filter on `source`, `rank` or `guid`"
            )));
        }
        if is_table && name == "dbstat" {
            return Err(Error::Sql(
                "no such table: dbstat: SQLite does not open the inputs".into(),
            ));
        }
        let is_pragma = name.strip_prefix("pragma_").and_then(Pragma::find).is_some();
        if is_pragma || STORED_NAMES.contains(&&*name) || ADDED_NAMES.contains(&&*name) {
            draft.replace(index, format!("{}{MARK}", qualified(schema.as_deref(), &name)));
        } else if schema.is_some_and(|schema| schema.eq_ignore_ascii_case("main"))
            && !draft.is(index + 1, &["."])
            && is_covered(session, &name)?
        {
            let is_alias = |next: &Token| next.is_name() && !is_keyword(next.text) || next.is("as");
            let has_alias = draft.tokens.get(index + 1).is_some_and(is_alias);
            let alias = if has_alias { String::new() } else { format!(" AS {}", token.text) };
            draft.replace(index, format!("{}{alias}", quote(&format!("{STORED_PREFIX}{name}"))));
        }
    }
    Ok(())
}

/// Whether a view of ours has the name of a stored table, which then needs `main.` before it.
fn is_covered(session: &Session, name: &str) -> Result<bool> {
    let (stored, found) =
        (session.catalog.resolve(Some("main"), name)?, session.catalog.resolve(None, name)?);
    Ok(stored.zip(found).is_some_and(|(stored, found)| !Arc::ptr_eq(&stored, &found)))
}

/// What the inputs store. Of several objects with one name, the first input's is shown.
fn stored_objects(session: &Session) -> Result<Vec<StoredObject>> {
    let (mut objects, mut names) = (Vec::<StoredObject>::new(), HashSet::default());
    for source in session.catalog.sources() {
        let last_rowid = objects.last().map_or(0, |object| object.rowid);
        for mut object in source.stored_objects()? {
            object.rowid = object.rowid.saturating_add(last_rowid);
            if names.insert(object.name.to_ascii_lowercase()) {
                objects.push(object);
            }
        }
    }
    Ok(objects)
}

/// Our views, and then what the user has created.
fn added_objects(session: &Session) -> Result<Vec<StoredObject>> {
    let created = session.statements.objects.lock().listed();
    let has = |table: &str, column: &str| session.catalog.has_column(table, column);
    let is_replaced = |name: &str| created.iter().any(|own| own.name.eq_ignore_ascii_case(name));
    let ours = session.catalog.names().into_iter().filter(|name| !is_replaced(name));
    let ours = ours.map(|name| StoredObject {
        rowid: 0,
        kind: "view".to_owned(),
        table_name: name.clone(),
        root_page: 0,
        sql: views::find(&name).and_then(|view| view.create_sql(&has)),
        name,
    });
    let objects = ours.collect_vec().into_iter().chain(created).zip(1..);
    Ok(objects.map(|(object, rowid)| StoredObject { rowid, ..object }).collect())
}

fn table_of(objects: Vec<StoredObject>) -> Result<RecordBatch> {
    let row = |object: StoredObject| {
        let StoredObject { rowid, kind, name, table_name, root_page, sql } = object;
        vec![
            kind.into(),
            name.into(),
            table_name.into(),
            root_page.into(),
            sql.into(),
            rowid.into(),
        ]
    };
    batch_of(OBJECT_COLUMNS, &objects.into_iter().map(row).collect_vec())
}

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

    pub(crate) fn find(name: &str) -> Option<&'static Self> {
        PRAGMAS.iter().find(|pragma| pragma.name.eq_ignore_ascii_case(name))
    }

    /// The query that does what `PRAGMA name(table)` does, if the statement is such a pragma.
    pub(super) fn as_query(statement: &str) -> Option<String> {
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
        Some(format!("SELECT * FROM pragma_{name}('{}')", table.replace('\'', "''")))
    }

    pub(crate) fn schema(&self) -> SchemaRef {
        schema_of(&self.all_columns())
    }

    fn all_columns(&self) -> Vec<(&'static str, Class)> {
        self.columns.iter().copied().chain(Self::ARGUMENTS.map(|name| (name, Text))).collect()
    }

    /// Its rows for all that `statement` may ask about.
    pub(crate) fn rows(&self, session: &Session, statement: &str) -> Result<Answer> {
        let stored = stored_objects(session)?;
        let literals = self.literal_arguments(statement);
        let names = literals.clone().unwrap_or_else(|| {
            let created = session.statements.objects.lock().names();
            let stored = stored.iter().map(|object| object.name.clone());
            stored.chain(session.catalog.names()).chain(created).collect()
        });
        let by_table = stored.iter().into_group_map_by(|object| object.table_name.to_lowercase());
        let by_name = stored.iter().into_group_map_by(|object| object.name.to_lowercase());
        let mirror = sandbox::open().map_err(failure)?;

        let mut rows = Vec::new();
        for argument in names.iter().unique() {
            let name = argument.to_lowercase();
            let object =
                by_name.get(&name).map(|found| found[0]).filter(|object| object.kind != "view");
            let is_users = session.statements.objects.lock().contains(&name);
            let found = if is_users {
                with_workspace(session, Scope::User, |workspace| {
                    Workspace::pragma(&workspace.connection, self.name, &name)
                })?
            } else if let Some(object) = object {
                self.of_stored(&mirror, &by_table[&object.table_name.to_lowercase()], &name)?
            } else {
                match self.of_relation(session, &name) {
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

    fn of_relation(&self, session: &Session, name: &str) -> Result<Vec<Row>> {
        let with_hidden = match self.name {
            "table_info" => false,
            "table_xinfo" => true,
            _ => return Ok(Vec::new()),
        };
        let Some(shape) = Shape::find(session, name)? else { return Ok(Vec::new()) };
        let columns = shape.columns.iter().sorted_by_key(|column| column.is_hidden);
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

fn schema_of(columns: &[(&str, Class)]) -> SchemaRef {
    let fields = columns.iter().map(|(name, class)| Field::new(*name, class.data_type(), true));
    Arc::new(Schema::new(fields.collect_vec()))
}

fn batch_of(columns: &[(&str, Class)], rows: &[Row]) -> Result<RecordBatch> {
    let column = |(position, &(name, class)): (usize, &(&str, Class))| {
        let mut builder = ColumnBuilder::new(class, Reading::Exact);
        let pushed = rows.iter().try_for_each(|row| builder.push(row[position].as_value()));
        pushed.map_err(|found| Error::Failed(format!("the schema holds {found} as a `{name}`")))?;
        Ok(builder.finish())
    };
    let arrays = columns.iter().enumerate().map(column).collect::<Result<_>>()?;
    Ok(RecordBatch::try_new(schema_of(columns), arrays)?)
}
