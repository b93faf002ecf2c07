//! The things that happen in a profile. Times are nanoseconds.
//!
//! A `stack_id` is the profiler's internal correlation id: device work belongs to the call with
//! the same one. An event that sets none gets one of its own. `tid` defaults to the main thread,
//! and `gpu` counts the GPUs from 0.

use std::borrow::Cow;

use crate::PcSample;

/// Any event.
#[derive(Clone, Debug)]
pub enum Event {
    Call(Call),
    Marker(Marker),
    Kernel(Kernel),
    GraphLaunch(GraphLaunch),
    MemoryCopy(MemoryCopy),
    Allocation(Allocation),
    Metrics(Metrics),
    PcSample(PcSample),
}

macro_rules! into_event {
    ($($kind:ident),*) => {$(
        impl From<$kind> for Event {
            fn from(event: $kind) -> Self {
                Self::$kind(event)
            }
        }
    )*};
}
into_event!(Call, Marker, Kernel, GraphLaunch, MemoryCopy, Allocation, Metrics, PcSample);

impl Event {
    /// The order in which `rocprofv3` writes the kinds of events.
    pub(crate) fn domain(&self) -> u8 {
        match self {
            Self::Call(_) => 0,
            Self::Marker(_) => 1,
            Self::Kernel(_) => 2,
            Self::GraphLaunch(_) => 3,
            Self::MemoryCopy(_) => 4,
            Self::Allocation(_) => 5,
            Self::Metrics(_) => 6,
            Self::PcSample(_) => 7,
        }
    }

    pub(crate) fn stack_id(&self) -> Option<i64> {
        match self {
            Self::Call(event) => event.stack_id,
            Self::Marker(event) => event.stack_id,
            Self::Kernel(event) => event.stack_id,
            Self::GraphLaunch(event) => event.stack_id,
            Self::MemoryCopy(event) => event.stack_id,
            Self::Allocation(event) => event.stack_id,
            Self::Metrics(_) | Self::PcSample(_) => None,
        }
    }
}

/// An API call on a CPU thread.
#[derive(Clone, Debug, Default)]
pub struct Call {
    pub(crate) name: String,
    pub(crate) start: i64,
    pub(crate) end: i64,
    pub(crate) tid: Option<i64>,
    pub(crate) category: Option<&'static str>,
    pub(crate) stack_id: Option<i64>,
    pub(crate) parent_stack_id: i64,
    pub(crate) args: Vec<Argument>,
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub(crate) c_type: &'static str,
    pub(crate) name: &'static str,
    pub(crate) value: Cow<'static, str>,
}

impl Call {
    /// A call of the HIP runtime, unless [`Self::category`] says otherwise.
    pub fn new(name: impl Into<String>, start: i64, end: i64) -> Self {
        Self { name: name.into(), start, end, ..Self::default() }
    }

    setters!(tid: i64, category: &'static str, stack_id: i64, parent_stack_id: i64);

    /// Adds the next argument.
    #[must_use]
    pub fn arg(
        mut self,
        c_type: &'static str,
        name: &'static str,
        value: impl Into<Cow<'static, str>>,
    ) -> Self {
        self.args.push(Argument { c_type, name, value: value.into() });
        self
    }
}

/// A ROCTx range or mark.
#[derive(Clone, Debug, Default)]
pub struct Marker {
    pub(crate) text: String,
    pub(crate) start: i64,
    /// A mark has none.
    pub(crate) end: Option<i64>,
    pub(crate) tid: Option<i64>,
    pub(crate) stack_id: Option<i64>,
    pub(crate) parent_stack_id: i64,
}

impl Marker {
    /// A range that was pushed and popped.
    pub fn range(text: impl Into<String>, start: i64, end: i64) -> Self {
        Self { end: Some(end), ..Self::mark(text, start) }
    }

    /// An instant.
    pub fn mark(text: impl Into<String>, timestamp: i64) -> Self {
        Self { text: text.into(), start: timestamp, ..Self::default() }
    }

    setters!(tid: i64, stack_id: i64, parent_stack_id: i64);
}

/// A kernel dispatch. Dispatches are numbered from 1 in the order given.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub(crate) name: String,
    pub(crate) mangled_name: Option<String>,
    pub(crate) start: i64,
    pub(crate) end: i64,
    pub(crate) tid: Option<i64>,
    pub(crate) gpu: i64,
    pub(crate) queue: i64,
    pub(crate) stream: i64,
    pub(crate) stack_id: Option<i64>,
    pub(crate) region: String,
    pub(crate) grid: [i64; 3],
    pub(crate) workgroup: [i64; 3],
    pub(crate) lds_size: i64,
    pub(crate) scratch_size: i64,
    pub(crate) graph: Option<(i64, i64)>,
    pub(crate) counters: Vec<(String, Vec<f64>)>,
}

impl Kernel {
    /// A dispatch on GPU 0, queue 1 and the default stream.
    pub fn new(name: impl Into<String>, start: i64, end: i64) -> Self {
        Self {
            name: name.into(),
            start,
            end,
            queue: 1,
            grid: [1024, 1, 1],
            workgroup: [256, 1, 1],
            ..Self::default()
        }
    }

    setters!(
        tid: i64,
        gpu: i64,
        queue: i64,
        stream: i64,
        stack_id: i64,
        /// The ROCTx range that was open at launch.
        region: &str,
        grid: [i64; 3],
        workgroup: [i64; 3],
        lds_size: i64,
        scratch_size: i64,
    );

    /// The name of the kernel's symbol. By default it is the name with `.kd` appended.
    #[must_use]
    pub fn mangled_name(mut self, name: &str) -> Self {
        self.mangled_name = Some(name.to_owned());
        self
    }

    /// Makes this a node of a HIP graph. Needs schema 3.0.2.
    #[must_use]
    pub fn graph(mut self, exec_id: i64, node_id: i64) -> Self {
        self.graph = Some((exec_id, node_id));
        self
    }

    /// Adds a counter, with one reading for each hardware instance.
    #[must_use]
    pub fn counter(
        mut self,
        name: impl Into<String>,
        readings: impl IntoIterator<Item = f64>,
    ) -> Self {
        self.counters.push((name.into(), readings.into_iter().collect()));
        self
    }
}

/// The launch of a HIP graph. Needs schema 3.0.2.
#[derive(Clone, Debug, Default)]
pub struct GraphLaunch {
    pub(crate) exec_id: i64,
    pub(crate) kernel_count: i64,
    pub(crate) start: i64,
    pub(crate) end: i64,
    pub(crate) tid: Option<i64>,
    pub(crate) gpu: i64,
    pub(crate) stack_id: Option<i64>,
}

impl GraphLaunch {
    pub fn new(exec_id: i64, start: i64, end: i64) -> Self {
        Self { exec_id, start, end, ..Self::default() }
    }

    setters!(kernel_count: i64, tid: i64, gpu: i64, stack_id: i64);
}

/// Where a copy goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    #[default]
    HostToDevice,
    DeviceToHost,
    /// From the copy's GPU to the one named here.
    DeviceToDevice(i64),
    HostToHost,
}

/// An asynchronous copy.
#[derive(Clone, Debug, Default)]
pub struct MemoryCopy {
    pub(crate) direction: Direction,
    pub(crate) size: i64,
    pub(crate) start: i64,
    pub(crate) end: i64,
    pub(crate) tid: Option<i64>,
    pub(crate) gpu: i64,
    pub(crate) stream: i64,
    pub(crate) stack_id: Option<i64>,
    pub(crate) src_address: u64,
    pub(crate) dst_address: u64,
}

impl MemoryCopy {
    pub fn new(direction: Direction, size: i64, start: i64, end: i64) -> Self {
        Self {
            direction,
            size,
            start,
            end,
            src_address: 0x1000,
            dst_address: 0x2000,
            ..Self::default()
        }
    }

    setters!(tid: i64, gpu: i64, stream: i64, stack_id: i64, src_address: u64, dst_address: u64);
}

/// An allocation or a release. An address above 2^63 is stored as REAL, as `rocprofv3` stores it.
#[derive(Clone, Debug, Default)]
pub struct Allocation {
    pub(crate) operation: &'static str,
    pub(crate) level: &'static str,
    pub(crate) address: u64,
    pub(crate) size: i64,
    pub(crate) start: i64,
    pub(crate) end: i64,
    pub(crate) tid: Option<i64>,
    pub(crate) gpu: Option<i64>,
    pub(crate) stack_id: Option<i64>,
}

impl Allocation {
    /// Memory on GPU 0.
    pub fn new(address: u64, size: i64, start: i64, end: i64) -> Self {
        Self { operation: "ALLOC", size, gpu: Some(0), ..Self::free(address, start, end) }
    }

    /// A release. It has no size, and no agent unless [`Self::gpu`] gives one.
    pub fn free(address: u64, start: i64, end: i64) -> Self {
        Self { operation: "FREE", level: "REAL", address, start, end, ..Self::default() }
    }

    /// Scratch memory on GPU 0.
    pub fn scratch(size: i64, start: i64, end: i64) -> Self {
        Self::new(0, size, start, end).level("SCRATCH")
    }

    setters!(
        /// `ALLOC`, `FREE`, `REALLOC` or `RECLAIM`.
        operation: &'static str,
        /// `REAL`, `VIRTUAL` or `SCRATCH`.
        level: &'static str,
        tid: i64,
        gpu: i64,
        stack_id: i64,
    );
}

/// Metrics of one GPU that were sampled together. They share an event, and their tracks have no
/// thread, as in rocprofiler-systems.
#[derive(Clone, Debug, Default)]
pub struct Metrics {
    pub(crate) timestamp: i64,
    pub(crate) gpu: i64,
    pub(crate) readings: Vec<Reading>,
}

#[derive(Clone, Debug)]
pub(crate) struct Reading {
    pub(crate) name: String,
    pub(crate) value: f64,
    pub(crate) units: &'static str,
}

impl Metrics {
    pub fn at(timestamp: i64) -> Self {
        Self { timestamp, ..Self::default() }
    }

    setters!(gpu: i64);

    #[must_use]
    pub fn reading(mut self, name: impl Into<String>, value: f64, units: &'static str) -> Self {
        self.readings.push(Reading { name: name.into(), value, units });
        self
    }
}
