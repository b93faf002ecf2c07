//! Devices. These serialise to the JSON that `rocprofv3` stores as an agent's `extdata`.

use std::mem::offset_of;

use rocpd_schema::agent::{Bits, CAPABILITY, FIRMWARE, SDMA_FIRMWARE};
use serde::{Serialize, Serializer};

use super::{Dim3, Extensible, Handle, Text, bits};

/// Declares words of bit fields, which serialise as an object of their members.
macro_rules! bit_fields {
    ($(struct $name:ident = $members:expr;)*) => {$(
        #[repr(transparent)]
        #[derive(Clone, Copy)]
        pub(crate) struct $name(u32);

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(unpack(self.0, $members))
            }
        }
    )*};
}

bit_fields! {
    struct SdmaVersion = SDMA_FIRMWARE;
    struct FirmwareVersion = FIRMWARE;
    struct Capability = CAPABILITY;
    struct Visibility = &[("hsa", 1), ("hip", 1), ("rccl", 1), ("rocdecode", 1)];
    struct MemoryFlags = &[("HotPluggable", 1), ("NonVolatile", 1)];
    struct CacheType = &[("Data", 1), ("Instruction", 1), ("CPU", 1), ("HSACU", 1)];
    struct LinkFlags = &[
        ("Override", 1),
        ("NonCoherent", 1),
        ("NoAtomics32bit", 1),
        ("NoAtomics64bit", 1),
        ("NoPeerToPeerDMA", 1),
    ];
}

fn unpack(word: u32, members: &Bits) -> impl Iterator<Item = (&'static str, u32)> {
    let mut next = 0;
    members.iter().map(move |&(name, width)| {
        next += width;
        (name, bits(word.into(), next - width, width))
    })
}

structs! {
    #[derive(Serialize)]
    struct Agent = "agent_v0" {
        size: u64,
        id: Handle,
        r#type: u32,
        cpu_cores_count: u32,
        simd_count: u32,
        mem_banks_count: u32,
        caches_count: u32,
        io_links_count: u32,
        cpu_core_id_base: u32,
        simd_id_base: u32,
        max_waves_per_simd: u32,
        lds_size_in_kb: u32,
        gds_size_in_kb: u32,
        num_gws: u32,
        wave_front_size: u32,
        num_xcc: u32,
        cu_count: u32,
        array_count: u32,
        num_shader_banks: u32,
        simd_arrays_per_engine: u32,
        cu_per_simd_array: u32,
        simd_per_cu: u32,
        max_slots_scratch_cu: u32,
        gfx_target_version: u32,
        vendor_id: u16,
        device_id: u16,
        location_id: u32,
        domain: u32,
        drm_render_minor: u32,
        num_sdma_engines: u32,
        num_sdma_xgmi_engines: u32,
        num_sdma_queues_per_engine: u32,
        num_cp_queues: u32,
        max_engine_clk_ccompute: u32,
        max_engine_clk_fcompute: u32,
        sdma_fw_version: SdmaVersion,
        fw_version: FirmwareVersion,
        capability: Capability,
        cu_per_engine: u32,
        max_waves_per_cu: u32,
        family_id: u32,
        workgroup_max_size: u32,
        grid_max_size: u32,
        local_mem_size: u64,
        hive_id: u64,
        gpu_id: u64,
        workgroup_max_dim: Dim3,
        grid_max_dim: Dim3,
        #[serde(skip)]
        mem_banks: *const MemoryBank,
        #[serde(skip)]
        caches: *const Cache,
        #[serde(skip)]
        io_links: *const Link,
        name: Text,
        vendor_name: Text,
        product_name: Text,
        model_name: Text,
        node_id: u32,
        logical_node_id: i32,
        logical_node_type_id: i32,
        runtime_visibility: Visibility,
        #[serde(skip)]
        uuid: [u8; 16],
    }

    #[derive(Serialize)]
    struct MemoryBank = "agent_mem_bank" {
        heap_type: u32,
        flags: MemoryFlags,
        width: u32,
        mem_clk_max: u32,
        size_in_bytes: u64,
    }

    #[derive(Serialize)]
    struct Cache = "agent_cache" {
        processor_id_low: u64,
        size: u64,
        level: u32,
        cache_line_size: u32,
        cache_lines_per_tag: u32,
        association: u32,
        latency: u32,
        r#type: CacheType,
    }

    #[derive(Serialize)]
    struct Link = "agent_io_link" {
        r#type: u32,
        version_major: u32,
        version_minor: u32,
        node_from: u32,
        node_to: u32,
        weight: u32,
        min_latency: u32,
        max_latency: u32,
        min_bandwidth: u32,
        max_bandwidth: u32,
        recommended_transfer_size: u32,
        flags: LinkFlags,
    }
}

// SAFETY: it begins with its size, and holds only numbers and raw pointers.
unsafe impl Extensible for Agent {
    /// ROCm 7.0 has a shorter `uuid`, and refuses a tool that asks for more than it has.
    const MIN_SIZE: usize = offset_of!(Self, uuid);
}
