//! Turns events into rows, one event at a time. That interleaves the pages of the event, region
//! and argument tables as the profiler does.

use rusqlite::Connection;
use serde_json::json;

use crate::descriptions::Descriptions;
use crate::pc_sample::Dispatch;
use crate::rows::{Cell, Rows, cells, unsigned};
use crate::{
    Allocation, Call, Direction, Event, GraphLaunch, Kernel, Marker, MemoryCopy, Metrics, Profile,
    Result,
};

const NO_JSON: &str = "{}";

pub(crate) struct Writer<'c> {
    pub(crate) known: Descriptions<'c>,
    last_stack_id: i64,
    pub(crate) dispatches: Vec<Dispatch>,
    /// The ids of the blob layouts, by name.
    pub(crate) layouts: Vec<(&'static str, i64)>,
    /// The earliest and the latest time so far.
    span: Option<(i64, i64)>,
}

/// What the rows of all timed tables have in common.
struct Timed {
    tid: Option<i64>,
    start: i64,
    end: i64,
    event_id: i64,
}

impl<'c> Writer<'c> {
    /// Events without a stack id get those above `last_stack_id`.
    pub(crate) fn start(
        connection: &'c Connection,
        profile: &'c Profile,
        last_stack_id: i64,
    ) -> Result<Self> {
        let rows = Rows::new(connection, profile.uuid());
        Ok(Self {
            known: Descriptions::start(rows, profile)?,
            last_stack_id,
            dispatches: Vec::new(),
            layouts: Vec::new(),
            span: None,
        })
    }

    pub(crate) fn add(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Call(call) => self.call(call),
            Event::Marker(marker) => self.marker(marker),
            Event::Kernel(kernel) => self.kernel(kernel),
            Event::GraphLaunch(launch) => self.graph_launch(launch),
            Event::MemoryCopy(copy) => self.copy(copy),
            Event::Allocation(allocation) => self.allocation(allocation),
            Event::Metrics(metrics) => self.metrics(metrics),
            Event::PcSample(sample) => self.pc_sample(sample),
        }
    }

    /// Records when the process ran. rocprofiler-systems leaves that 0.
    pub(crate) fn finish(self) -> Result<()> {
        let lifetime =
            self.known.profile.lifetime.or(self.known.styled(self.span, None)).unwrap_or_default();
        let rows = &self.known.rows;
        let update = format!(
            "UPDATE \"rocpd_info_process{}\" SET init = ?1, start = ?1, fini = ?2, \"end\" = ?2",
            rows.uuid
        );
        rows.connection.execute(&update, lifetime)?;
        Ok(())
    }

    fn stack_id(&mut self, given: Option<i64>) -> i64 {
        given.unwrap_or_else(|| {
            self.last_stack_id += 1;
            self.last_stack_id
        })
    }

    pub(crate) fn cover(&mut self, start: i64, end: i64) {
        self.span =
            Some(self.span.map_or((start, end), |(first, last)| (first.min(start), last.max(end))));
    }

    fn event(
        &mut self,
        category: &str,
        stack_id: i64,
        parent_stack_id: i64,
        extdata: &str,
    ) -> Result<i64> {
        let category_id = self.known.string(category)?;
        self.known.rows.insert("event", &cells! {
            category_id: category_id, stack_id: stack_id, parent_stack_id: parent_stack_id, correlation_id: 0, extdata: extdata,
        })
    }

    /// The event of work on a device, whose parent is the call that asked for it.
    fn device_event(&mut self, category: &str, stack_id: Option<i64>) -> Result<i64> {
        let stack_id = self.stack_id(stack_id);
        self.event(category, stack_id, stack_id, NO_JSON)
    }

    fn timed(&mut self, table: &'static str, timed: Timed, own: &[Cell]) -> Result<()> {
        self.cover(timed.start, timed.end);
        let thread = self.known.thread(timed.tid)?;
        let (nid, pid) = (self.known.nid, self.known.profile.pid);
        let common = cells! { nid: nid, pid: pid, tid: thread, start: timed.start, end: timed.end, event_id: timed.event_id };
        self.known.rows.insert(table, &[&common[..], own].concat())?;
        Ok(())
    }

    fn region(&mut self, name: &str, stack_id: i64, timed: Timed) -> Result<()> {
        let id = self.known.styled(Some(stack_id), None);
        let name_id = self.known.string(name)?;
        self.timed("region", timed, &cells! { id: id, name_id: name_id })
    }

    fn sample(&mut self, track_id: i64, timestamp: i64, event_id: i64) -> Result<()> {
        self.cover(timestamp, timestamp);
        self.known.rows.insert(
            "sample",
            &cells! { track_id: track_id, timestamp: timestamp, event_id: event_id },
        )?;
        Ok(())
    }

    fn reading(&mut self, event_id: i64, pmc_id: i64, value: f64) -> Result<()> {
        self.known
            .rows
            .insert("pmc_event", &cells! { event_id: event_id, pmc_id: pmc_id, value: value })?;
        Ok(())
    }

    fn call(&mut self, call: &Call) -> Result<()> {
        let category =
            call.category.unwrap_or(self.known.styled("HIP_RUNTIME_API_EXT", "rocm_hip_api"));
        let stack_id = self.stack_id(call.stack_id);
        let event_id = self.event(category, stack_id, call.parent_stack_id, NO_JSON)?;
        for (position, arg) in (0..).zip(&call.args) {
            self.known.rows.insert("arg", &cells! {
                event_id: event_id, position: position, type: arg.c_type, name: arg.name, value: &*arg.value,
            })?;
        }
        self.region(
            &call.name,
            stack_id,
            Timed { tid: call.tid, start: call.start, end: call.end, event_id },
        )
    }

    fn marker(&mut self, marker: &Marker) -> Result<()> {
        let text = marker.text.as_str();
        let message =
            if text.is_empty() { json!({}) } else { json!({"message": text}) }.to_string();
        let (category, extdata) = self
            .known
            .styled(("MARKER_CORE_RANGE_API", message.as_str()), ("rocm_marker_api", NO_JSON));
        let stack_id = self.stack_id(marker.stack_id);
        let event_id = self.event(category, stack_id, marker.parent_stack_id, extdata)?;
        match marker.end {
            Some(end) => {
                let name = self.known.styled("roctxThreadRangeA", text);
                self.region(
                    name,
                    stack_id,
                    Timed { tid: marker.tid, start: marker.start, end, event_id },
                )
            }
            None => {
                let thread = self.known.thread(marker.tid)?;
                let track_id = self.known.track(self.known.styled(category, text), Some(thread))?;
                self.sample(track_id, marker.start, event_id)
            }
        }
    }

    fn kernel(&mut self, kernel: &Kernel) -> Result<()> {
        let stack_id = self.stack_id(kernel.stack_id);
        let event_id = self.device_event(
            self.known.styled("KERNEL_DISPATCH", "rocm_kernel_dispatch"),
            Some(stack_id),
        )?;
        let known = &mut self.known;
        let agent_id = known.agent(Some(kernel.gpu))?;
        self.dispatches.push(Dispatch {
            event_id,
            stack_id,
            thread: known.thread(kernel.tid)?,
            agent_id,
        });
        let dispatch_id = self.dispatches.len() as i64;
        let kernel_id = known.symbol(&kernel.name, kernel.mangled_name.as_deref(), kernel.gpu)?;
        let (queue_id, stream_id) = (known.queue(kernel.queue)?, known.stream(kernel.stream)?);
        let region_name_id = known.string(known.styled(&kernel.region, &kernel.name))?;
        let mut own = Vec::from(cells! {
            id: dispatch_id, agent_id: agent_id, kernel_id: kernel_id, dispatch_id: dispatch_id, queue_id: queue_id,
            stream_id: stream_id, private_segment_size: kernel.scratch_size, group_segment_size: kernel.lds_size,
            workgroup_size_x: kernel.workgroup[0], workgroup_size_y: kernel.workgroup[1], workgroup_size_z: kernel.workgroup[2],
            grid_size_x: kernel.grid[0], grid_size_y: kernel.grid[1], grid_size_z: kernel.grid[2], region_name_id: region_name_id,
        });
        if let Some((exec_id, node_id)) = &kernel.graph {
            own.extend(cells! { graph_exec_id: *exec_id, graph_node_id: *node_id });
        }
        self.timed(
            "kernel_dispatch",
            Timed { tid: kernel.tid, start: kernel.start, end: kernel.end, event_id },
            &own,
        )?;
        for (name, readings) in &kernel.counters {
            let pmc_id = self.known.counter(name, kernel.gpu)?;
            readings.iter().try_for_each(|value| self.reading(event_id, pmc_id, *value))?;
        }
        Ok(())
    }

    fn graph_launch(&mut self, launch: &GraphLaunch) -> Result<()> {
        let event_id = self.device_event("HIP_GRAPH", launch.stack_id)?;
        let (agent_id, queue_id) = (self.known.agent(Some(launch.gpu))?, self.known.queue(1)?);
        self.timed("graph_launch", Timed { tid: launch.tid, start: launch.start, end: launch.end, event_id }, &cells! {
            agent_id: agent_id, queue_id: queue_id, graph_exec_id: launch.exec_id, kernel_dispatch_count: launch.kernel_count,
        })
    }

    fn copy(&mut self, copy: &MemoryCopy) -> Result<()> {
        let event_id =
            self.device_event(self.known.styled("MEMORY_COPY", "rocm_memory_copy"), copy.stack_id)?;
        let (name, source, target) = match copy.direction {
            Direction::HostToDevice => ("MEMORY_COPY_HOST_TO_DEVICE", None, Some(copy.gpu)),
            Direction::DeviceToHost => ("MEMORY_COPY_DEVICE_TO_HOST", Some(copy.gpu), None),
            Direction::DeviceToDevice(target) => {
                ("MEMORY_COPY_DEVICE_TO_DEVICE", Some(copy.gpu), Some(target))
            }
            Direction::HostToHost => ("MEMORY_COPY_HOST_TO_HOST", None, None),
        };
        let known = &mut self.known;
        let (name_id, stream_id) = (known.string(name)?, known.stream(copy.stream)?);
        let (src_agent_id, dst_agent_id) = (known.agent(source)?, known.agent(target)?);
        let (queue_id, region_name_id) = known.styled((None, None), (Some(0), Some(name_id)));
        self.timed("memory_copy", Timed { tid: copy.tid, start: copy.start, end: copy.end, event_id }, &cells! {
            name_id: name_id, dst_agent_id: dst_agent_id, dst_address: unsigned(copy.dst_address), src_agent_id: src_agent_id,
            src_address: unsigned(copy.src_address), size: copy.size, queue_id: queue_id, stream_id: stream_id,
            region_name_id: region_name_id,
        })
    }

    fn allocation(&mut self, allocation: &Allocation) -> Result<()> {
        let known = &mut self.known;
        let ((category, extdata), queue) = match allocation.level {
            "SCRATCH" => (
                known.styled(
                    ("SCRATCH_MEMORY", r#"{"flags":"0"}"#),
                    ("rocm_scratch_memory", r#"{"flags":0}"#),
                ),
                1,
            ),
            _ => ((known.styled("MEMORY_ALLOCATION", "rocm_memory_allocate"), NO_JSON), 0),
        };
        let agent_id = allocation.gpu.map(|gpu| known.agent(Some(gpu))).transpose()?;
        let queue_id = known.queue(queue)?;
        let stack_id = self.stack_id(allocation.stack_id);
        let event_id = self.event(category, stack_id, 0, NO_JSON)?;
        let timed =
            Timed { tid: allocation.tid, start: allocation.start, end: allocation.end, event_id };
        self.timed("memory_allocate", timed, &cells! {
            agent_id: agent_id, type: allocation.operation, level: allocation.level, address: unsigned(allocation.address),
            size: allocation.size, queue_id: queue_id, stream_id: 0, extdata: extdata,
        })
    }

    fn metrics(&mut self, metrics: &Metrics) -> Result<()> {
        let event_id = self.event("amd_smi", 0, 0, NO_JSON)?;
        for reading in &metrics.readings {
            let track_id = self.known.track(&reading.name, None)?;
            let pmc_id = self.known.metric(&reading.name, reading.units, metrics.gpu)?;
            self.sample(track_id, metrics.timestamp, event_id)?;
            self.reading(event_id, pmc_id, reading.value)?;
        }
        Ok(())
    }
}
