//! The layouts that `rocprofv3` registers for PC samples, for those who write profiles.
//!
//! They extend [`PC_SAMPLE_TABLE`](super::PC_SAMPLE_TABLE). They are little-endian and unsigned,
//! with alignment 1 and version 1. Their fields follow each other without padding.

/// A layout without gaps.
#[derive(Debug)]
pub struct PackedLayout {
    pub name: &'static str,
    pub description: &'static str,
    /// Runs of fields, each with the size of one field.
    runs: &'static [(&'static [&'static str], usize)],
}

/// An unsigned field of a [`PackedLayout`].
#[derive(Clone, Copy, Debug)]
pub struct PackedField {
    pub name: &'static str,
    pub offset: usize,
    pub size: usize,
}

impl PackedField {
    /// Its C type.
    pub fn data_type(&self) -> String {
        format!("uint{}_t", 8 * self.size)
    }
}

impl PackedLayout {
    pub fn fields(&self) -> impl Iterator<Item = PackedField> + use<> {
        let sized =
            self.runs.iter().flat_map(|(names, size)| names.iter().map(|name| (*name, *size)));
        sized.scan(0, |next, (name, size)| {
            let offset = std::mem::replace(next, *next + size);
            Some(PackedField { name, offset, size })
        })
    }

    /// The size of one blob.
    pub fn size(&self) -> usize {
        self.fields().map(|field| field.size).sum()
    }

    /// Appends a blob that holds `values`, which are in the order of [`Self::fields`].
    pub fn pack(&self, values: impl IntoIterator<Item = u32>, blob: &mut Vec<u8>) {
        for (field, value) in self.fields().zip(values.into_iter().chain(std::iter::repeat(0))) {
            blob.extend_from_slice(&value.to_le_bytes()[..field.size]);
        }
    }
}

/// Where the wave ran. 27 bytes.
pub const HOST_TRAP: PackedLayout = PackedLayout {
    name: "pc_sample_extdata_hosttrap",
    description: "Where the sampled wave ran",
    runs: &[(HARDWARE_ID, 1), (WAVE_POSITION, 4)],
};

/// The same, then the state of a GFX9 GPU's arbiter. 44 bytes.
pub const STOCHASTIC: PackedLayout = PackedLayout {
    name: "pc_sample_extdata_stochastic",
    description: "Where the sampled wave ran, and the state of the arbiter",
    runs: &[(HARDWARE_ID, 1), (WAVE_POSITION, 4), (ARBITER_STATE, 1)],
};

/// What our collector writes for a GPU that also reports outstanding memory operations. 54 bytes.
pub const STOCHASTIC_WITH_COUNTERS: PackedLayout = PackedLayout {
    name: "pc_sample_extdata_stochastic_counters",
    description: "Where the sampled wave ran, the state of the arbiter, and the memory counters",
    runs: &[(HARDWARE_ID, 1), (WAVE_POSITION, 4), (ARBITER_STATE, 1), (NEWER_STATE, 1)],
};

const NEWER_STATE: &[&str] = &[
    "arb_state_issue_lds_direct",
    "arb_state_issue_brmsg",
    "arb_state_stall_lds_direct",
    "arb_state_stall_brmsg",
    "memory_counter_load",
    "memory_counter_store",
    "memory_counter_bvh",
    "memory_counter_sample",
    "memory_counter_ds",
    "memory_counter_km",
];

/// The fields that say on which part of the GPU the wave ran.
pub const HARDWARE_ID: &[&str] = &[
    "hw_id_chiplet",
    "hw_id_wave_id",
    "hw_id_simd_id",
    "hw_id_pipe_id",
    "hw_id_cu_or_wgp_id",
    "hw_id_shader_array_id",
    "hw_id_shader_engine_id",
    "hw_id_workgroup_id",
    "hw_id_vm_id",
    "hw_id_queue_id",
    "hw_id_microengine_id",
];

const WAVE_POSITION: &[&str] =
    &["wave_in_group", "workgroup_id_x", "workgroup_id_y", "workgroup_id_z"];

const ARBITER_STATE: &[&str] = &[
    "dual_issue_valu",
    "arb_state_issue_valu",
    "arb_state_issue_matrix",
    "arb_state_issue_lds",
    "arb_state_issue_scalar",
    "arb_state_issue_vmem_tex",
    "arb_state_issue_flat",
    "arb_state_issue_exp",
    "arb_state_issue_misc",
    "arb_state_stall_valu",
    "arb_state_stall_matrix",
    "arb_state_stall_lds",
    "arb_state_stall_scalar",
    "arb_state_stall_vmem_tex",
    "arb_state_stall_flat",
    "arb_state_stall_exp",
    "arb_state_stall_misc",
];
