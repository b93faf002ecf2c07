//! What a table's `CREATE` statement declares. The bundled SQLite reads the statement, so every
//! syntax that a file can hold is understood.

use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

use crate::source::Column;
use rocpd_cell::OwnedValue;

/// More distinct statements than this are not from one job.
const MAX_SHARED: usize = 4096;

/// A `CREATE TABLE` statement, shared by all files that have it, and parsed on first use.
#[derive(Debug)]
pub(super) struct Statement {
    sql: Arc<str>,
    parsed: OnceLock<Result<Arc<Definition>, String>>,
}

impl PartialEq for Statement {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.sql, &other.sql) || self.sql == other.sql
    }
}

impl Statement {
    pub fn shared(sql: &str) -> Arc<Self> {
        static SHARED: LazyLock<Mutex<HashMap<Arc<str>, Arc<Statement>>>> =
            LazyLock::new(Mutex::default);
        let mut shared = SHARED.lock();
        if let Some(known) = shared.get(sql) {
            return known.clone();
        }
        if shared.len() == MAX_SHARED {
            shared.clear();
        }
        let statement = Arc::new(Self { sql: sql.into(), parsed: OnceLock::new() });
        shared.insert(statement.sql.clone(), statement.clone());
        statement
    }

    pub fn definition(&self) -> Result<Arc<Definition>, String> {
        // The authoriser must allow an INSERT, which could compute values of any size.
        if !self.sql.get(..6).is_some_and(|verb| verb.eq_ignore_ascii_case("CREATE")) {
            return Err("a table's definition does not start with CREATE".to_owned());
        }
        let parse = || in_scratch_database(|db| parse(db, &self.sql)).map(Arc::new);
        self.parsed.get_or_init(parse).clone()
    }
}

#[derive(Debug)]
pub(super) struct Definition {
    pub columns: Vec<Column>,
    /// The `INTEGER PRIMARY KEY`, whose value is the rowid and not in the record.
    pub rowid_alias: Option<usize>,
    /// Whether its rows are plain records in a rowid b-tree. Those of a `WITHOUT ROWID`
    /// table are not, nor are those with a column that is computed on reading.
    pub is_plain: bool,
    defaults: Vec<ColumnDefault>,
}

/// A default as SQL, and its value once a row has needed it.
type ColumnDefault = (Option<String>, OnceLock<Result<OwnedValue, String>>);

impl Definition {
    pub fn plain(columns: Vec<Column>) -> Self {
        let defaults = columns.iter().map(|_| Default::default()).collect();
        Self { columns, rowid_alias: None, is_plain: true, defaults }
    }

    /// The value of a column in a row that was written before the column was added.
    pub fn default(&self, position: usize) -> Result<&OwnedValue, String> {
        let (sql, value) = &self.defaults[position];
        let evaluate = || match sql {
            None => Ok(OwnedValue::Null),
            Some(sql) => in_scratch_database(|db| added_value(db, &self.columns[position], sql)),
        };
        value.get_or_init(evaluate).as_ref().map_err(Clone::clone)
    }
}

fn in_scratch_database<T>(
    work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
) -> Result<T, String> {
    let result = Connection::open_in_memory().and_then(|mut db| work(&mut db));
    result.map_err(|error| format!("a table's definition is invalid ({error})"))
}

fn parse(db: &mut Connection, sql: &str) -> rusqlite::Result<Definition> {
    // The statement comes from the file, so it may create a table and do nothing else.
    db.authorizer(Some(|context: AuthContext| {
        if is_part_of_creating(&context.action) {
            Authorization::Allow
        } else {
            Authorization::Deny
        }
    }))?;
    // Lets it be SQLite's own `sqlite_sequence` or `sqlite_stat1`.
    db.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA, true)?;
    db.execute(sql, [])?;
    db.authorizer(None::<fn(AuthContext) -> Authorization>)?;

    let name: String =
        db.query_row("SELECT name FROM sqlite_master WHERE type = 'table'", [], |row| row.get(0))?;
    let mut definition = Definition::plain(Vec::new());
    let mut keys = Vec::new();
    db.pragma(None, "table_xinfo", &name, |row| {
        const COMPUTED_ON_READING: i64 = 2;
        let mut column = Column::new(row.get::<_, String>("name")?, row.get::<_, String>("type")?);
        let collation = db.column_metadata(None, name.as_str(), column.name.as_str())?.1;
        let collation = collation.map(|name| name.to_string_lossy().to_ascii_uppercase());
        column.collation = collation.filter(|name| name != "BINARY");
        keys.extend((row.get::<_, i64>("pk")? > 0).then_some(definition.columns.len()));
        definition.is_plain &= row.get::<_, i64>("hidden")? != COMPUTED_ON_READING;
        definition.defaults.push((row.get("dflt_value")?, OnceLock::new()));
        definition.columns.push(column);
        Ok(())
    })?;
    // Any other primary key has an index.
    definition.rowid_alias = keys.first().copied();
    db.pragma(None, "index_list", &name, |row| {
        if row.get::<_, String>("origin")? == "pk" {
            definition.rowid_alias = None;
        }
        Ok(())
    })?;
    db.pragma(None, "table_list", &name, |row| {
        definition.is_plain &= !row.get::<_, bool>("wr")?;
        Ok(())
    })?;
    Ok(definition)
}

/// Creating a table also writes `sqlite_master`, and names the functions of its checks.
fn is_part_of_creating(action: &AuthAction) -> bool {
    use AuthAction::{CreateIndex, CreateTable, Function, Insert, Read, Update};
    matches!(
        action,
        CreateTable { .. }
            | CreateIndex { .. }
            | Function { .. }
            | Insert { .. }
            | Read { .. }
            | Update { .. }
    )
}

/// Adds the column to a table that has a row, as the file's writer did.
fn added_value(db: &Connection, column: &Column, default: &str) -> rusqlite::Result<OwnedValue> {
    let declared = rocpd_schema::tables::quote(&column.declared_type);
    let declared = if column.declared_type.is_empty() { "" } else { &declared };
    db.execute_batch("CREATE TABLE t (first); INSERT INTO t VALUES (0)")?;
    // SQLite reports a default without the brackets that it had.
    let add = |default: &str| {
        db.execute(&format!("ALTER TABLE t ADD added {declared} DEFAULT {default}"), [])
    };
    add(default).or_else(|_| add(&format!("({default})")))?;
    db.query_row("SELECT added FROM t", [], |row| Ok(row.get_ref(0)?.into()))
}
