//! PC samples.

use rocpd_schema::blob::PC_SAMPLE_TABLE;
use rocpd_schema::blob::profiler::{HOST_TRAP, PackedLayout, STOCHASTIC, STOCHASTIC_WITH_COUNTERS};
use rocpd_schema::collected::Loss;

use super::dispatches::Seen;
use super::{Recorder, Stack, next};
use crate::abi::{Dim3, HostTrapSample, StochasticSample, bits};
use crate::columns::{Decimal, Json};
use crate::rows;

impl Recorder {
    pub(crate) fn host_trap_sample(&mut self, sample: &HostTrapSample) -> Result<(), Loss> {
        self.pc_sample(sample, None);
        Ok(())
    }

    pub(crate) fn stochastic_sample(&mut self, sample: &StochasticSample) -> Result<(), Loss> {
        let place = HostTrapSample {
            size: sample.size,
            hw_id: sample.hw_id,
            code_object_id: sample.code_object_id,
            code_object_offset: sample.code_object_offset,
            exec_mask: sample.exec_mask,
            timestamp: sample.timestamp,
            dispatch_id: sample.dispatch_id,
            correlation_id: sample.correlation_id,
            workgroup_id: sample.workgroup_id,
            wave_in_group: sample.wave_in_group,
        };
        self.pc_sample(&place, Some(sample));
        Ok(())
    }

    /// A stochastic sample is a host-trap sample, with the wave's `state`.
    fn pc_sample(&mut self, sample: &HostTrapSample, state: Option<&StochasticSample>) {
        let stack = Stack::from(sample.correlation_id);
        let code_agent = self.code_object_agents.get(&sample.code_object_id).copied();
        let dispatch = self.sampled_dispatch(sample.dispatch_id, stack, code_agent);
        let event_id = next(&mut self.last_ids.event);
        self.rows.add(rows::Event {
            id: event_id,
            category_id: None,
            stack_id: stack.id,
            parent_stack_id: stack.parent,
            correlation_id: stack.origin.range(),
            parent_id: dispatch.map(|dispatch| dispatch.event_id),
            extdata: Json(None),
        });

        let id = next(&mut self.last_ids.pc_sample);
        self.rows.add(rows::PcSample {
            id,
            timestamp: sample.timestamp,
            tid: dispatch.map(|dispatch| dispatch.tid),
            agent_id: dispatch.and_then(|dispatch| dispatch.agent_id).or(code_agent),
            event_id,
            dispatch_id: sample.dispatch_id.cast_signed(),
            correlation_id: stack.origin.range(),
            exec_mask: Decimal(sample.exec_mask),
            code_object_id: sample.code_object_id.cast_signed(),
            code_object_offset: sample.code_object_offset,
            wave_issued: state.map(|state| state.issue & 1),
            inst_type: state.map(|state| bits(state.issue.into(), 1, 5) as u8),
            stall_reason: state.map(|state| bits(state.snapshot.into(), 0, 4) as u8),
            wave_count: state.map(|state| state.wave_count),
        });

        let layout = match state {
            None => &HOST_TRAP,
            Some(state) if state.flags & 1 == 0 => &STOCHASTIC,
            Some(_) => &STOCHASTIC_WITH_COUNTERS,
        };
        let schema_id = self.layout(layout);
        let blob = self.rows.arena.blob(|blob| layout.pack(blob_values(sample, state), blob));
        self.rows.add(rows::BlobEvent { id, event_id, schema_id, blob });
    }

    /// A running kernel is sampled before its record comes. If its launch was traced, the sample
    /// carries the origin that we gave it, and so the dispatch's event can be added now.
    fn sampled_dispatch(&mut self, id: u64, stack: Stack, agent_id: Option<u32>) -> Option<Seen> {
        self.recent.find(id).or_else(|| {
            let thread = stack.origin.thread();
            (self.traces_kernels && thread != 0 && !self.recent.is_too_old(id))
                .then(|| self.see_dispatch(id, stack, thread.into(), agent_id))
        })
    }

    /// A layout is described when it is first used.
    fn layout(&mut self, layout: &PackedLayout) -> u32 {
        if let Some(position) = self.layouts.iter().position(|&name| name == layout.name) {
            return position as u32 + 1;
        }
        self.layouts.push(layout.name);
        let schema_id = self.layouts.len() as u32;
        for field in layout.fields() {
            let row = rows::LayoutField {
                id: next(&mut self.last_ids.layout_field) as u32,
                schema_id,
                name: field.name,
                offset: field.offset as u32,
                size: field.size as u32,
                data_type: self.rows.text(&field.data_type()),
                is_signed: 0,
            };
            self.rows.add(row);
        }
        self.rows.add(rows::Layout {
            id: schema_id,
            name: layout.name,
            source_table: PC_SAMPLE_TABLE,
            description: layout.description,
            byte_order: "little",
            alignment: 1,
            struct_size: layout.size() as u32,
            version: 1,
        });
        schema_id
    }
}

/// The fields of the longest layout, in order. The other layouts are the start of it.
fn blob_values(
    sample: &HostTrapSample,
    state: Option<&StochasticSample>,
) -> impl Iterator<Item = u32> {
    /// The widths of the fields of `hw_id`, from `chiplet` to `microengine_id`.
    const HARDWARE_ID: &[u32] = &[6, 7, 2, 4, 4, 1, 5, 7, 6, 4, 2];
    /// Bits of `snapshot`: dual issue, then issue and stall for each of the pipes of GFX9, then
    /// issue and stall for `lds_direct` and `brmsg`.
    const ARBITER: [u32; 21] =
        [27, 5, 6, 7, 9, 10, 11, 12, 13, 16, 17, 18, 20, 21, 22, 23, 24, 8, 14, 19, 25];
    /// The widths of the fields of `memory_counters`, from `load_cnt` to `km_cnt`.
    const MEMORY_COUNTERS: &[u32] = &[6, 6, 3, 6, 6, 5];

    let split = |word: u64, widths: &'static [u32]| {
        widths.iter().scan(0, move |first, &width| {
            Some(bits(word, std::mem::replace(first, *first + width), width))
        })
    };
    let (snapshot, counters) =
        state.map_or((0, 0), |state| (state.snapshot, state.memory_counters));
    let Dim3 { x, y, z } = sample.workgroup_id;
    split(sample.hw_id, HARDWARE_ID)
        .chain([sample.wave_in_group.into(), x, y, z])
        .chain(ARBITER.into_iter().map(move |bit| snapshot >> bit & 1))
        .chain(split(counters.into(), MEMORY_COUNTERS))
}
