//! PC samples, and the blobs that extend them. They need schema 3.0.6.

use rocpd_schema::blob::PC_SAMPLE_TABLE;
use rocpd_schema::blob::profiler::{HOST_TRAP, PackedLayout, STOCHASTIC};

use crate::Result;
use crate::rows::{cells, unsigned};
use crate::writer::Writer;

/// Where one wave was at one instant.
#[derive(Clone, Debug, Default)]
pub struct PcSample {
    timestamp: i64,
    code_object_id: i64,
    offset: u64,
    dispatch_id: Option<i64>,
    exec_mask: u64,
    external_id: i64,
    /// Only a stochastic sample has one.
    outcome: Option<Outcome>,
    fields: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
struct Outcome {
    wave_issued: bool,
    inst_type: i64,
    stall_reason: i64,
}

/// What a sample takes from the dispatch that it fell in.
#[derive(Clone, Copy)]
pub(crate) struct Dispatch {
    pub(crate) event_id: i64,
    pub(crate) stack_id: i64,
    pub(crate) thread: i64,
    pub(crate) agent_id: i64,
}

const WAVES_PER_COMPUTE_UNIT: i64 = 8;

impl PcSample {
    /// A host-trap sample with all lanes active, in no dispatch.
    pub fn new(timestamp: i64, code_object_id: i64, offset: u64) -> Self {
        Self { timestamp, code_object_id, offset, exec_mask: u64::MAX, ..Self::default() }
    }

    /// Makes it a stochastic sample of a wave that issued an instruction.
    #[must_use]
    pub fn issued(self, inst_type: i64) -> Self {
        Self { outcome: Some(Outcome { wave_issued: true, inst_type, stall_reason: 0 }), ..self }
    }

    /// Makes it a stochastic sample of a wave that could not.
    #[must_use]
    pub fn stalled(self, stall_reason: i64) -> Self {
        Self { outcome: Some(Outcome { wave_issued: false, inst_type: 0, stall_reason }), ..self }
    }

    setters!(
        /// Counts the kernels from 1.
        dispatch_id: i64,
        exec_mask: u64,
        /// The external correlation id.
        external_id: i64,
        /// The first fields of the blob, in its layout's order. The others are 0.
        fields: &[u32],
    );
}

impl Writer<'_> {
    pub(crate) fn pc_sample(&mut self, sample: &PcSample) -> Result<()> {
        self.cover(sample.timestamp, sample.timestamp);
        let dispatch = sample
            .dispatch_id
            .and_then(|id| self.dispatches.get(usize::try_from(id - 1).ok()?))
            .copied();
        let layout = if sample.outcome.is_some() { &STOCHASTIC } else { &HOST_TRAP };
        let schema_id = self.layout(layout)?;
        let mut blob = Vec::new();
        layout.pack(sample.fields.iter().copied(), &mut blob);

        let (nid, pid, rows) = (self.known.nid, self.known.profile.pid, &mut self.known.rows);
        let event_id = rows.insert(
            "event",
            &cells! {
                stack_id: dispatch.map_or(0, |d| d.stack_id), correlation_id: sample.external_id,
                parent_id: dispatch.map(|d| d.event_id),
            },
        )?;
        rows.insert(
            "blob_event",
            &cells! { nid: nid, pid: pid, event_id: event_id, schema_id: schema_id, blob: blob },
        )?;
        rows.insert("gpu_pc_sample", &cells! {
            timestamp: sample.timestamp, nid: nid, pid: pid, tid: dispatch.map(|d| d.thread),
            agent_id: dispatch.map(|d| d.agent_id), event_id: event_id, dispatch_id: sample.dispatch_id,
            correlation_id: sample.external_id, exec_mask: sample.exec_mask.to_string(),
            code_object_id: sample.code_object_id, code_object_offset: unsigned(sample.offset),
            wave_issued: sample.outcome.map(|o| o.wave_issued), inst_type: sample.outcome.map(|o| o.inst_type),
            stall_reason: sample.outcome.map(|o| o.stall_reason), wave_count: sample.outcome.map(|_| WAVES_PER_COMPUTE_UNIT),
        })?;
        Ok(())
    }

    /// A layout is registered with its first sample.
    fn layout(&mut self, layout: &'static PackedLayout) -> Result<i64> {
        if let Some((_, id)) = self.layouts.iter().find(|(name, _)| *name == layout.name) {
            return Ok(*id);
        }
        let (nid, pid, rows) = (self.known.nid, self.known.profile.pid, &mut self.known.rows);
        let id = rows.insert("info_blob_schema", &cells! {
            nid: nid, pid: pid, name: layout.name, source_table: PC_SAMPLE_TABLE, description: layout.description,
            byte_order: "little", alignment: 1, struct_size: layout.size() as i64, version: 1,
        })?;
        for field in layout.fields() {
            rows.insert("info_blob_field", &cells! {
                schema_id: id, name: field.name, offset: field.offset as i64, size: field.size as i64,
                data_type: field.data_type(), is_signed: 0,
            })?;
        }
        self.layouts.push((layout.name, id));
        Ok(id)
    }
}
