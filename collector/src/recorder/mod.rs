//! From the SDK's records to the rows that `rocprofv3` would write for them.

mod calls;
mod descriptions;
mod device;
mod dispatches;
mod pc_samples;

use std::sync::Arc;

pub(crate) use calls::{Arguments, Call};
use dispatches::RecentDispatches;
use foldhash::{HashMap, HashSet};
use rocpd_schema::collected::settings::Domain;

use crate::abi::Handle;
use crate::columns::Json;
use crate::launches::{Launches, Origin};
use crate::rows::{self, Rows};
use crate::settings::Settings;

/// Adds rows, and remembers which of those that they refer to have been added.
#[derive(Default)]
pub(crate) struct Recorder {
    pub(crate) rows: Rows,
    launches: Arc<Launches>,
    parent_pid: u32,
    traces_kernels: bool,
    last_ids: LastIds,
    strings: HashMap<Box<str>, u32>,
    /// The ids of the strings in our own code, by address, which is quicker to hash.
    literals: HashMap<(usize, usize), u32>,
    /// The ids of functions' names, by kind and operation.
    operations: HashMap<(u32, i32), u32>,
    /// Demangled types, by mangled name.
    types: HashMap<Box<str>, String>,
    threads: HashSet<u32>,
    /// By thread and name.
    tracks: HashMap<(u32, u32), u32>,
    agents: HashMap<Handle, u32>,
    queues: HashSet<u64>,
    streams: HashSet<u64>,
    /// By their numbers in an [`Origin`].
    stream_ids: HashMap<u32, i64>,
    range_name_ids: HashMap<u32, u32>,
    counters: HashSet<Handle>,
    code_object_agents: HashMap<u64, u32>,
    recent: RecentDispatches,
    /// The names of the blob layouts in use. An id is a position, from 1.
    layouts: Vec<&'static str>,
}

#[derive(Default)]
struct LastIds {
    event: i64,
    argument: i64,
    sample: i64,
    reading: i64,
    copy: i64,
    allocation: i64,
    pc_sample: i64,
    layout_field: i64,
}

fn next(last: &mut i64) -> i64 {
    *last += 1;
    *last
}

/// The ids that place a record among the calls of its process.
#[derive(Clone, Copy)]
struct Stack {
    id: u64,
    parent: u64,
    origin: Origin,
}

impl From<crate::abi::CorrelationId> for Stack {
    fn from(id: crate::abi::CorrelationId) -> Self {
        Self { id: id.internal, parent: id.ancestor, origin: Origin(id.external) }
    }
}

impl From<crate::abi::AsyncCorrelationId> for Stack {
    fn from(id: crate::abi::AsyncCorrelationId) -> Self {
        Self { id: id.internal, parent: id.internal, origin: Origin(id.external) }
    }
}

impl Recorder {
    pub(crate) fn new(settings: &Settings, parent_pid: u32, launches: Arc<Launches>) -> Self {
        let revisits_dispatches = !settings.counters.is_empty() || settings.sampling.is_some();
        let mut recorder = Self {
            launches,
            parent_pid,
            traces_kernels: settings.traces(Domain::Kernel),
            recent: RecentDispatches::new(revisits_dispatches),
            ..Self::default()
        };
        recorder.string("");
        recorder.queue(Handle::default());
        recorder.stream(Origin(0));
        recorder
    }

    fn event(&mut self, category: &'static str, stack: Stack, extdata: Json) -> i64 {
        let (id, category_id) = (next(&mut self.last_ids.event), self.literal(category));
        self.rows.add(rows::Event {
            id,
            category_id: Some(category_id),
            stack_id: stack.id,
            parent_stack_id: stack.parent,
            correlation_id: stack.origin.range(),
            parent_id: None,
            extdata,
        });
        id
    }

    fn string(&mut self, text: &str) -> u32 {
        if let Some(&id) = self.strings.get(text) {
            return id;
        }
        let (id, string) = (self.strings.len() as u32 + 1, self.rows.text(text));
        self.rows.add(rows::SharedString { id, string });
        self.strings.insert(text.into(), id);
        id
    }

    fn literal(&mut self, text: &'static str) -> u32 {
        let key = (text.as_ptr().addr(), text.len());
        self.literals.get(&key).copied().unwrap_or_else(|| {
            let id = self.string(text);
            self.literals.insert(key, id);
            id
        })
    }

    fn thread(&mut self, thread: u64) -> u32 {
        let tid = thread as u32;
        if self.threads.insert(tid) {
            self.rows.add(rows::Thread { id: tid, ppid: self.parent_pid, tid });
        }
        tid
    }

    fn agent(&self, agent: Handle) -> Option<u32> {
        self.agents.get(&agent).copied()
    }

    fn queue(&mut self, Handle { handle }: Handle) -> i64 {
        let id = handle.cast_signed();
        if self.queues.insert(handle) {
            let name = self.rows.text(&label("Queue", self.queues.len()));
            self.rows.add(rows::Queue { id, name });
        }
        id
    }

    fn stream(&mut self, origin: Origin) -> i64 {
        if let Some(&id) = self.stream_ids.get(&origin.stream()) {
            return id;
        }
        let handle = self.launches.stream_handle(origin.stream()).unwrap_or(0);
        let id = handle.cast_signed();
        if self.streams.insert(handle) {
            let name = self.rows.text(&label("Stream", self.streams.len()));
            self.rows.add(rows::Stream { id, name });
        }
        self.stream_ids.insert(origin.stream(), id);
        id
    }

    /// The text of the range that a kernel was launched in, or the empty string.
    fn range_name(&mut self, origin: Origin) -> u32 {
        self.range_name_ids.get(&origin.range()).copied().unwrap_or_else(|| {
            let id = self.string(&self.launches.range_text(origin.range()).unwrap_or_default());
            self.range_name_ids.insert(origin.range(), id);
            id
        })
    }
}

/// The name of the `count`-th queue or stream. The first is the default one.
fn label(kind: &str, count: usize) -> String {
    count.checked_sub(2).map_or_else(|| format!("Default {kind}"), |n| format!("{kind} {n}"))
}
