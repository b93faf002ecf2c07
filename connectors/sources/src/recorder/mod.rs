//! The events of AMD's tracers as rows, whichever file they were read from.
//!
//! Views drop a row whose thread, queue, agent or symbol is missing. So whatever an event names and
//! its file does not describe gets a row here, in which the rest is NULL.

mod agents;
mod allocation;
mod processes;

pub(crate) use agents::{AgentName, CPU, GPU};
pub(crate) use allocation::Allocation;
use foldhash::{HashMap, HashSet};
pub(crate) use processes::{MAX_PROCESSES, Processes};
use rocpd_builder::{Builder, Call, Links, rows};
use rocpd_schema::{Version, marker};
use rocpd_store::Result;

use self::agents::Agents;
use crate::parsed::{Context, Draft, Identity, Parsed, guid_of};

/// The ids of the symbols that cannot have the one that their file gives.
const FIRST_SPARE_SYMBOL: i64 = 1 << 32;

/// What events of all kinds have.
#[derive(Clone, Copy, Default)]
pub(crate) struct Event {
    pub links: Links,
    pub thread: Option<i64>,
    pub start: i64,
    pub end: i64,
}

/// What counter readings and PC samples need to know of their dispatch.
#[derive(Clone, Copy)]
pub(crate) struct Dispatched {
    pub event_id: i64,
    tid: u32,
    agent_id: u32,
}

/// One process.
pub(crate) struct Recorder {
    pub draft: Draft,
    pub agents: Agents,
    /// The first that has a table for every event so far.
    version: Version,
    /// By the file's id and the name's. Renamed kernels share an id.
    named_symbols: HashMap<(Option<i64>, u32), i64>,
    symbols: HashSet<i64>,
    dispatch_count: i64,
    /// Of all events. It tells recordings apart whose files give them no id.
    fingerprint: Option<u64>,
}

impl Recorder {
    pub fn new(context: &Context) -> Self {
        Self {
            draft: Draft::new(context),
            agents: Agents::default(),
            version: Version::FIRST,
            named_symbols: HashMap::default(),
            symbols: HashSet::default(),
            dispatch_count: 0,
            fingerprint: None,
        }
    }

    pub fn has_events(&self) -> bool {
        self.fingerprint.is_some()
    }

    pub fn has_dispatches(&self) -> bool {
        self.dispatch_count > 0
    }

    /// An API call, or a range or mark with its `message`. Gives the id of its event.
    pub fn call(&mut self, event: Event, category: &str, name: &str, message: &str) -> i64 {
        // `rocprofv3` names a mark after its category, and so too a call that it could not time.
        if event.start == event.end && (name == category || marker::is_category(category)) {
            let call = self.row_of_call(event, [category, category, message]);
            return self.draft.instant(&call);
        }
        let call = self.row_of_call(event, [category, name, message]);
        self.draft.region(&call)
    }

    /// An instant of the series with this name. Gives the id of its event.
    pub fn sample(&mut self, event: Event, category: &str, name: &str) -> i64 {
        let call = self.row_of_call(event, [category, name, ""]);
        self.draft.instant(&call)
    }

    /// The instant at which a metric was read, which belongs to no thread. Gives the id of its event.
    pub fn metric(&mut self, name: &str, time: i64) -> i64 {
        let (name_id, event_id) = (self.draft.string(name), self.event("METRIC", Event::default()));
        self.draft.sample(None, name_id, time, event_id);
        event_id
    }

    fn row_of_call(&mut self, event: Event, [category, name, message]: [&str; 3]) -> Call {
        Call {
            tid: self.note(event),
            category_id: self.draft.string(category),
            name_id: self.draft.string(name),
            extdata: self.draft.message(message),
            links: event.links,
            start: event.start,
            end: event.end,
            region_id: None,
        }
    }

    /// Adds a symbol, unless one has its id.
    pub fn describe_symbol(&mut self, row: rows::Symbol) {
        if self.symbols.insert(row.id) {
            self.draft.insert(row);
        }
    }

    /// The id of the symbol of this name. If it is new, `row` has whatever else is known of it.
    pub fn symbol(&mut self, id: Option<i64>, name: &str, row: rows::Symbol) -> i64 {
        let key = (id, self.draft.string(name));
        if let Some(&id) = self.named_symbols.get(&key) {
            return id;
        }
        let count = self.symbols.len() as i64;
        let mut choices = [id.unwrap_or(count + 1)].into_iter().chain(FIRST_SPARE_SYMBOL + count..);
        let id = choices.find(|id| !self.symbols.contains(id)).unwrap_or_default();
        let name = Some(self.draft.text(name));
        self.describe_symbol(rows::Symbol { id, kernel_name: name, display_name: name, ..row });
        self.named_symbols.insert(key, id);
        id
    }

    /// `row` needs its agent, its symbol, and its queue's and stream's handles. Without a dispatch
    /// id it gets the next. An event whose times are both 0 has none.
    pub fn dispatch(&mut self, event: Event, row: rows::Dispatch) -> Dispatched {
        self.describe_symbol(rows::Symbol { id: row.kernel_id, ..Default::default() });
        self.dispatch_count += 1;
        self.note_graph(row.graph_exec_id);
        let times = Some((event.start, event.end)).filter(|&times| times != (0, 0));
        let (start, end) = times.unzip();
        let row = rows::Dispatch {
            tid: self.note(event),
            dispatch_id: if row.dispatch_id == 0 { self.dispatch_count } else { row.dispatch_id },
            queue_id: self.queue(row.queue_id),
            stream_id: self.stream(row.stream_id),
            start,
            end,
            region_name_id: row.region_name_id.or(Some(Builder::EMPTY)),
            event_id: self.event("KERNEL_DISPATCH", event),
            ..row
        };
        self.draft.append(row);
        Dispatched { event_id: row.event_id, tid: row.tid, agent_id: row.agent_id }
    }

    pub fn reading(&mut self, event_id: i64, counter: i64, value: f64) {
        self.mix(value.to_bits());
        self.draft.reading(event_id, counter, value);
    }

    /// `name` is a direction, such as `MEMORY_COPY_HOST_TO_DEVICE`, which tells what the agents are.
    pub fn copy(&mut self, event: Event, name: &str, ends: [AgentName; 2], row: rows::MemoryCopy) {
        let kind_of = |host: &str| if name.contains(host) { CPU } else { GPU };
        let row = rows::MemoryCopy {
            src_agent_id: Some(self.agents.id(ends[0], Some(kind_of("HOST_TO")))),
            dst_agent_id: Some(self.agents.id(ends[1], Some(kind_of("TO_HOST")))),
            name_id: self.draft.string(name),
            event_id: self.event("MEMORY_COPY", event),
            ..self.transfer(event, row)
        };
        self.draft.append(row);
    }

    pub fn fill(&mut self, event: Event, gpu: AgentName, row: rows::MemoryCopy) {
        let dst_agent_id = Some(self.agents.id(gpu, Some(GPU)));
        let row = rows::MemoryCopy { dst_agent_id, ..self.transfer(event, row) };
        self.draft.fill(event.links, row);
    }

    fn transfer(&mut self, event: Event, row: rows::MemoryCopy) -> rows::MemoryCopy {
        self.note_graph(row.graph_exec_id);
        rows::MemoryCopy {
            tid: self.note(event),
            start: event.start,
            end: event.end,
            queue_id: row.queue_id.map(|id| self.queue(id)),
            stream_id: row.stream_id.map(|id| self.stream(id)),
            ..row
        }
    }

    pub fn allocation(&mut self, event: Event, allocation: Allocation) {
        let Allocation { r#type, level, agent, flags, row } = allocation;
        let is_scratch = level == "SCRATCH";
        let flags = flags.map(|flags| self.draft.text(&format!(r#"{{"flags":"{flags}"}}"#)));
        let has_agent = agent != AgentName::Unknown;
        let row = rows::Allocation {
            tid: self.note(event),
            agent_id: has_agent.then(|| self.agents.id(agent, is_scratch.then_some(GPU))),
            r#type,
            level,
            start: event.start,
            end: event.end,
            queue_id: row.queue_id.map(|id| self.queue(id)),
            stream_id: row.stream_id.map(|id| self.stream(id)),
            event_id: self
                .event(if is_scratch { "SCRATCH_MEMORY" } else { "MEMORY_ALLOCATION" }, event),
            extdata: flags.unwrap_or_default().into(),
            ..row
        };
        self.draft.append(row);
    }

    pub fn graph_launch(&mut self, event: Event, agent: AgentName, row: rows::GraphLaunch) {
        self.version = self.version.max(Version::GRAPHS);
        let row = rows::GraphLaunch {
            tid: self.note(event),
            agent_id: (agent != AgentName::Unknown).then(|| self.agents.id(agent, Some(GPU))),
            queue_id: row.queue_id.map(|id| self.queue(id)),
            start: event.start,
            end: event.end,
            event_id: self.event("HIP_GRAPH", event),
            ..row
        };
        self.draft.append(row);
    }

    pub fn hip_event(&mut self, event: Event, name: &str, agent: AgentName, row: rows::HipEvent) {
        self.version = self.version.max(Version::HIP_EVENTS);
        let row = rows::HipEvent {
            tid: self.note(event),
            name_id: self.draft.string(name),
            agent_id: (agent != AgentName::Unknown).then(|| self.agents.id(agent, Some(GPU))),
            queue_id: row.queue_id.map(|id| self.queue(id)),
            stream_id: row.stream_id.map(|id| self.stream(id)),
            start: event.start,
            end: event.end,
            event_id: self.event("HIP_EVENT", event),
            ..row
        };
        self.draft.append(row);
    }

    /// Gives the id of its event.
    pub fn pc_sample(&mut self, row: rows::PcSample, links: Links, of: Option<Dispatched>) -> i64 {
        self.version = Version::PC_SAMPLES;
        self.mix(row.timestamp.cast_unsigned());
        let (tid, agent_id) = of.map(|dispatch| (dispatch.tid, dispatch.agent_id)).unzip();
        let row = rows::PcSample { tid, agent_id, ..row };
        self.draft.pc_sample(row, links, of.map(|dispatch| dispatch.event_id))
    }

    /// The text at an address of a code object, and its source line.
    pub fn instruction(
        &mut self,
        (code_object_id, code_object_offset): (i64, u64),
        texts: [&str; 2],
    ) {
        let [instruction, comment] = texts.map(|text| self.draft.text(text));
        let row =
            rows::Instruction { id: 0, code_object_id, code_object_offset, instruction, comment };
        self.draft.append(row);
    }

    /// Adds the recording to `parsed`. Without a guid, it gets one from its events.
    pub fn finish(mut self, mut identity: Identity, parsed: &mut Parsed) -> Result<()> {
        self.agents.add_rows(&mut self.draft);
        if identity.guid.is_empty() {
            let facts = (&identity.hostname, identity.pid, identity.span, self.fingerprint);
            identity.guid = guid_of(&format!("{facts:?}"));
        }
        parsed.add(self.draft, Identity { version: Some(self.version), ..identity })
    }

    /// Gives the id of the event's thread.
    fn note(&mut self, event: Event) -> u32 {
        self.mix(event.start.cast_unsigned() ^ event.end.cast_unsigned().rotate_left(32));
        self.mix(event.thread.unwrap_or_default().cast_unsigned());
        self.draft.thread(event.thread)
    }

    fn mix(&mut self, word: u64) {
        const ODD: u64 = 0x9E37_79B9_7F4A_7C15;
        let so_far = self.fingerprint.unwrap_or(ODD);
        self.fingerprint = Some((so_far.rotate_left(23) ^ word).wrapping_mul(ODD));
    }

    fn note_graph(&mut self, graph_exec_id: u32) {
        if graph_exec_id != 0 {
            self.version = self.version.max(Version::GRAPHS);
        }
    }

    fn event(&mut self, category: &'static str, event: Event) -> i64 {
        let category_id = self.draft.literal(category);
        self.draft.event(category_id, event.links)
    }

    fn queue(&mut self, handle: i64) -> i64 {
        self.draft.queue(handle, |before| format!("Queue {before}"))
    }

    fn stream(&mut self, handle: i64) -> i64 {
        self.draft.stream(handle, |before| format!("Stream {before}"))
    }
}

/// Workgroup and grid, in work-items. Writers give 0 for a size that they do not know.
pub(crate) fn with_geometry(
    row: rows::Dispatch,
    workgroup: [Option<i64>; 3],
    grid: [Option<i64>; 3],
) -> rows::Dispatch {
    fn known<T: TryFrom<i64>>(sizes: [Option<i64>; 3]) -> Option<[T; 3]> {
        let [x, y, z] = sizes.map(|size| size.filter(|&size| size > 0)?.try_into().ok());
        Some([x?, y?, z?])
    }
    row.with_geometry(known(workgroup), known(grid))
}

/// For a column of 32 bits.
pub(crate) fn small(number: Option<i64>) -> Option<u32> {
    number?.try_into().ok()
}
