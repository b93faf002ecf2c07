//! The tables and views that the user has created.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use rocpd_connectors::source::StoredObject;
use rocpd_schema::tables::quote;

use super::script::store_view;
use crate::catalog::{Body, Relation};
use crate::fallback::{Scope, failure, with_workspace};
use crate::{Error, Result, Session};

#[derive(Default)]
pub(super) struct Objects {
    /// As the scratch database lists them, temporary ones first.
    stored: Vec<StoredObject>,
    /// By the text that SQLite keeps. None is forgotten, since a rollback can bring one back.
    views: HashMap<String, View>,
}

/// A view as the user wrote it.
#[derive(Clone)]
pub(super) struct View {
    pub name: String,
    pub statement: String,
    pub columns: Vec<String>,
    pub query: String,
    /// What is wrong with the query, which may be only that its tables do not exist yet.
    pub error: Option<String>,
}

impl Objects {
    pub(super) fn contains(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// Of the tables and views.
    pub(super) fn names(&self) -> Vec<String> {
        let relations = self.stored.iter().filter(|object| object.name == object.table_name);
        relations.map(|object| object.name.clone()).collect()
    }

    /// The rows for `sqlite_temp_master`.
    pub(super) fn listed(&self) -> Vec<StoredObject> {
        let as_typed = |object: &StoredObject| StoredObject {
            sql: self.view(object).map(|view| view.statement.clone()).or(object.sql.clone()),
            ..object.clone()
        };
        self.stored.iter().map(as_typed).collect()
    }

    pub(super) fn remember(&mut self, stored_sql: String, view: View) {
        self.views.insert(stored_sql, view);
    }

    pub(super) fn views_made(&self) -> usize {
        self.views.len()
    }

    /// SQLite's complaint about the inside of a view has no position, but we kept one that has.
    pub(super) fn view_error(&self, complaint: &str) -> Option<Error> {
        let complaint = complaint.replace(": main.", ": ");
        self.broken_views().into_iter().find_map(|view| {
            let error = view.error.filter(|error| error.lines().next() == Some(&complaint))?;
            Some(Error::Sql(format!("in view `{}`: {error}", view.name)))
        })
    }

    /// One of the user's objects, for the binder.
    pub(super) fn relation(&self, name: &str) -> Result<Arc<Relation>> {
        let view = self.find(name).and_then(|object| self.view(object));
        let Some(View { columns, query, error: None, .. }) = view else {
            return Err(Error::Unsupported(format!("`{name}` is a table of SQLite's")));
        };
        let columns = columns.iter().map(|column| quote(column)).join(", ");
        let sql = format!("WITH `own view`({columns}) AS ({query}\n) SELECT * FROM `own view`");
        Ok(Arc::new(Relation { name: name.to_owned(), hidden: Vec::new(), body: Body::Sql(sql) }))
    }

    fn find(&self, name: &str) -> Option<&StoredObject> {
        self.stored.iter().find(|object| object.name.eq_ignore_ascii_case(name))
    }

    fn view(&self, object: &StoredObject) -> Option<&View> {
        self.views.get(object.sql.as_ref()?)
    }

    fn broken_views(&self) -> Vec<View> {
        let views = self.stored.iter().filter_map(|object| self.view(object));
        views.filter(|view| view.error.is_some()).cloned().collect()
    }
}

/// Reads the scratch database's schema again, and mends the views that were waiting for a change.
pub(super) fn refresh(session: &Session) -> Result<()> {
    loop {
        let stored = list(session)?;
        let mut objects = session.statements.objects.lock();
        if objects.stored == stored {
            return Ok(());
        }
        objects.stored = stored;
        let broken = objects.broken_views();
        drop(objects);
        broken.into_iter().try_for_each(|view| store_view(session, view, true))?;
    }
}

fn list(session: &Session) -> Result<Vec<StoredObject>> {
    const QUERY: &str = "SELECT * FROM sqlite_temp_master UNION ALL SELECT * FROM sqlite_master";
    let object = |row: &rusqlite::Row| {
        let (kind, name, table_name, root_page, sql) = row.try_into()?;
        Ok(StoredObject { rowid: 0, kind, name, table_name, root_page, sql })
    };
    with_workspace(session, Scope::User, |workspace| {
        let mut statement = workspace.connection.prepare(QUERY).map_err(failure)?;
        statement.query_map([], object).and_then(Iterator::collect).map_err(failure)
    })
}
