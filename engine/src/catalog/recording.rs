//! One profiled process, and the `recordings` table.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringViewArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use rocpd_connectors::inputs::Input;
use rocpd_connectors::source::{Source, Table};

use super::{Body, Relation};
use crate::pc::LinkCache;
use crate::window::Window;
use crate::{Result, Session};

#[derive(Clone, Debug)]
pub(crate) struct Recording {
    pub source: Arc<dyn Source>,
    pub input: Input,
    /// The path or URL that users see. A worker may have opened the input by another.
    pub location: String,
    /// Its position in the session.
    pub ordinal: usize,
    /// Its position in the source.
    pub index: usize,
    /// Unique in the session.
    pub guid: String,
    pub rank: Option<i64>,
    /// The launcher's variable, or `input order`.
    pub rank_source: &'static str,
    pub hostname: Option<String>,
    pub pid: Option<i64>,
    /// The pid, unless the recording describes several processes.
    pub only_pid: Option<i64>,
    pub command: Option<String>,
    pub schema_version: Option<String>,
    pub window: Option<Window>,
    pub blob_links: LinkCache,
}

impl Recording {
    /// The `index`-th recording of a source, with nothing known of it but its guid.
    pub fn new(source: Arc<dyn Source>, input: Input, index: usize) -> Self {
        Self {
            guid: source
                .recordings()
                .get(index)
                .map(|stored| stored.guid.clone())
                .unwrap_or_default(),
            location: source.location().to_owned(),
            source,
            input,
            ordinal: 0,
            index,
            rank: None,
            rank_source: "input order",
            hostname: None,
            pid: None,
            only_pid: None,
            command: None,
            schema_version: None,
            window: None,
            blob_links: LinkCache::default(),
        }
    }

    pub fn location(&self) -> &str {
        &self.location
    }

    pub fn suffix(&self) -> &str {
        self.source.recordings().get(self.index).map_or("", |stored| &stored.suffix)
    }

    /// Its share of the input's bytes.
    pub fn size(&self) -> u64 {
        self.source.size() / self.source.recordings().len().max(1) as u64
    }

    /// A stored table, by its unsuffixed name in lower case. The window does not apply to it.
    pub fn table(&self, name: &str) -> Result<Option<Arc<dyn Table>>> {
        Ok(self.source.table(self.index, name)?)
    }

    pub fn table_names(&self) -> Vec<String> {
        self.source.table_names(self.index)
    }

    pub fn has_rows(&self, table: &str) -> Result<bool> {
        Ok(self.table(table)?.map(|table| table.estimate_rows()).transpose()?.unwrap_or(0) > 0)
    }
}

pub(super) fn relation() -> Relation {
    let body = Body::Computed { schema: schema(), compute: rows };
    Relation { name: "recordings".to_owned(), hidden: Vec::new(), body }
}

fn schema() -> SchemaRef {
    let text = |name| Field::new(name, DataType::Utf8View, true);
    let integer = |name| Field::new(name, DataType::Int64, true);
    Arc::new(Schema::new(vec![
        text("guid"),
        integer("rank"),
        text("rank_source"),
        text("hostname"),
        integer("pid"),
        text("command"),
        text("source"),
        text("schema_version"),
    ]))
}

fn rows(session: &Session) -> Result<RecordBatch> {
    let recordings = || session.catalog.recordings().iter().map(Arc::as_ref);
    let text = |of: fn(&Recording) -> Option<&str>| -> ArrayRef {
        Arc::new(StringViewArray::from_iter(recordings().map(of)))
    };
    let integer = |of: fn(&Recording) -> Option<i64>| -> ArrayRef {
        Arc::new(Int64Array::from_iter(recordings().map(of)))
    };
    let columns = vec![
        text(|recording| Some(&recording.guid)),
        integer(|recording| recording.rank),
        text(|recording| Some(recording.rank_source)),
        text(|recording| recording.hostname.as_deref()),
        integer(|recording| recording.pid),
        text(|recording| recording.command.as_deref()),
        text(|recording| Some(recording.location())),
        text(|recording| recording.schema_version.as_deref()),
    ];
    Ok(RecordBatch::try_new(schema(), columns)?)
}
