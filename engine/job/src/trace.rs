//! What the model is told about one run. Times are nanoseconds on the clock of their host.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::index::Index;
use crate::message::Message;
use crate::names::{Name, Names};

/// The events of the processes that ran together.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Trace {
    pub names: Names,
    /// The first one's clock becomes the job's.
    pub hosts: Vec<Host>,
    pub processes: Vec<Process>,
    /// In the order of their ranks. Each has work.
    pub gpus: Vec<Gpu>,
    /// What [`Work::message`] and [`RegionKind::Message`] point to.
    pub messages: Vec<Message>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Host {
    /// What turns its time into Unix time, if that was recorded.
    pub unix_offset: Option<i64>,
    /// When its processes lived. It places a host that has no GPU work.
    pub lifetime: Option<Span>,
}

/// What the threads of a process did.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Process {
    /// In any order.
    pub regions: Vec<Region>,
}

/// A GPU, as far as one process uses it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Gpu {
    pub host: usize,
    pub process: usize,
    /// In any order. A [`crate::Job`] keeps it in the order of the starts.
    pub work: Vec<Work>,
    /// When nothing would have recorded its work.
    pub unobserved: Vec<Span>,
    /// The part of the trace that the user asks about, if not all.
    pub window: Option<Span>,
}

/// A kernel, a copy or a fill.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Work {
    pub span: Span,
    pub name: Name,
    pub kind: WorkKind,
    /// Work of one stream runs in order.
    pub stream: u32,
    /// A kernel's work-items, or 0 if they are unknown.
    pub size: f32,
    pub launch: Option<Launch>,
    /// The collective, if the kernel itself records it.
    pub message: Option<Index>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum WorkKind {
    Compute,
    Communication,
    /// A copy or a fill.
    Copy,
}

/// The innermost thing that was traced when work was launched.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
// Its padding would make all work an eighth larger.
#[repr(Rust, packed)]
pub struct Launch {
    pub span: Span,
    pub thread: u32,
    pub kind: LaunchKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LaunchKind {
    Call,
    /// A call that launches a whole graph.
    Graph,
    /// The call was not traced, but lay somewhere in this range.
    Range,
}

/// A stretch of a thread.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Region {
    pub span: Span,
    pub name: Name,
    pub thread: u32,
    pub kind: RegionKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RegionKind {
    /// A call of a runtime, or an operator of a framework.
    Call,
    /// A range that the program marked.
    Range,
    /// A communication call, or the range that RCCL logs for it.
    Message(Index),
    /// The call that launches the communication calls which were grouped before it.
    GroupEnd,
    /// A call of MPI.
    Mpi,
}

/// A half-open interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "SentSpan", into = "SentSpan")]
pub struct Span {
    pub start: i64,
    pub end: i64,
}

/// A duration takes fewer bytes than an end.
#[derive(Serialize, Deserialize)]
struct SentSpan {
    start: i64,
    duration: i64,
}

impl From<Span> for SentSpan {
    fn from(span: Span) -> Self {
        Self { start: span.start, duration: span.end.wrapping_sub(span.start) }
    }
}

impl From<SentSpan> for Span {
    fn from(sent: SentSpan) -> Self {
        Self { start: sent.start, end: sent.start.wrapping_add(sent.duration) }
    }
}

impl Span {
    /// Up to here, which is in the year 2065, no difference of two hosts' times overflows.
    const LATEST: i64 = 3_000_000_000_000_000_000;

    /// Gives `None` for times that no clock shows. A trace must hold no such span.
    pub fn checked(start: i64, end: i64) -> Option<Self> {
        (0 <= start && start <= end && end <= Self::LATEST).then_some(Self { start, end })
    }

    pub fn duration(self) -> i64 {
        self.end - self.start
    }

    pub(crate) fn middle(self) -> i64 {
        self.start + self.duration() / 2
    }

    pub(crate) fn overlap(self, other: Self) -> i64 {
        (self.end.min(other.end) - self.start.max(other.start)).max(0)
    }

    /// Whether both hold one instant, if the times may be off by `tolerance`.
    pub(crate) fn meets(self, other: Self, tolerance: i64) -> bool {
        self.start.max(other.start) <= self.end.min(other.end) + tolerance
    }

    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

impl Trace {
    /// Gives its place in [`Trace::messages`].
    pub fn add_message(&mut self, message: Message) -> Index {
        self.messages.push(message);
        Index::new(self.messages.len() - 1)
    }

    /// Takes in the names and messages of a trace that was read by itself, and makes these events
    /// of it refer to them.
    pub fn adopt<'a>(
        &mut self,
        (names, messages): (&Names, &[Message]),
        work: impl IntoIterator<Item = &'a mut Work>,
        regions: impl IntoIterator<Item = &'a mut Region>,
    ) {
        let (own, first) = (self.names.adopt(names), self.messages.len());
        let moved = |message: Index| Index::new(first + message.get());
        let renamed = |it: &Message| Message { communicator: it.communicator.map(&own), ..*it };
        self.messages.extend(messages.iter().map(renamed));
        for work in work {
            (work.name, work.message) = (own(work.name), work.message.map(moved));
        }
        for region in regions {
            region.name = own(region.name);
            if let RegionKind::Message(message) = &mut region.kind {
                *message = moved(*message);
            }
        }
    }

    /// Puts work and regions in the order that a [`crate::Job`] keeps them in.
    pub fn sort(&mut self) {
        for gpu in &mut self.gpus {
            gpu.work.sort_unstable_by_key(|work| (work.span, work.stream));
        }
        for process in &mut self.processes {
            process.regions.sort_by_key(|region| (region.span.start, Reverse(region.span.end)));
        }
    }

    /// The GPUs, but for those that only ever see a few fills.
    pub(crate) fn workers(&self) -> Vec<usize> {
        let most = self.gpus.iter().map(|gpu| gpu.work.len()).max().unwrap_or(0);
        (0..self.gpus.len()).filter(|&gpu| 50 * self.gpus[gpu].work.len() >= most).collect()
    }
}

impl Gpu {
    /// Whether the user asks about any of that time.
    pub fn shows(&self, span: Span) -> bool {
        self.window.is_none_or(|window| window.overlap(span) > 0 || window.contains(span))
    }

    /// The part of that time which the user asks about.
    pub fn clip(&self, span: Span) -> Span {
        let Some(window) = self.window else { return span };
        let start = span.start.max(window.start);
        Span { start, end: span.end.min(window.end).max(start) }
    }

    /// From its first work to its last.
    pub fn span(&self) -> Span {
        let end = self.work.iter().map(|work| work.span.end).max().unwrap_or_default();
        Span { start: self.work.first().map_or(end, |work| work.span.start), end }
    }
}

impl Work {
    /// The call that launched it, if that was traced.
    pub fn call(&self) -> Option<Launch> {
        self.launch.filter(|launch| launch.kind != LaunchKind::Range)
    }
}
