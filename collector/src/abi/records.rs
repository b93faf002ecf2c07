//! What the SDK hands to callbacks.

use std::ffi::{c_int, c_void};
use std::mem::offset_of;

use serde::Serialize;

use super::{Extensible, Text};

pub(crate) type Initialize = extern "C" fn(*const c_void, *mut c_void) -> c_int;
pub(crate) type Finalize = extern "C" fn(*mut c_void);

structs! {
    struct ClientId = "client_id" {
        size: usize,
        name: Text,
        handle: u32,
    }

    struct ConfigureResult = "tool_configure_result" {
        size: usize,
        initialize: Initialize,
        finalize: Finalize,
        tool_data: usize,
    }

    /// Names a context, a buffer, an agent, a queue or a counter.
    #[derive(Debug, Default, PartialEq, Eq, Hash, Serialize)]
    struct Handle = "context_id" {
        handle: u64,
    }

    #[derive(Serialize)]
    struct Dim3 = "dim3" {
        x: u32,
        y: u32,
        z: u32,
    }

    struct CorrelationId = "correlation_id" {
        internal: u64,
        external: u64,
        ancestor: u64,
    }

    struct AsyncCorrelationId = "async_correlation_id" {
        internal: u64,
        external: u64,
    }

    struct RecordHeader = "record_header" {
        category: u32,
        kind: u32,
        payload: *const c_void,
    }

    struct CallbackRecord = "callback_tracing_record" {
        context_id: Handle,
        thread_id: u64,
        correlation_id: CorrelationId,
        kind: u32,
        operation: i32,
        phase: u32,
        payload: *const c_void,
    }

    struct ApiRecord = "buffer_tracing_hsa_api_record" {
        size: u64,
        kind: u32,
        operation: i32,
        correlation_id: CorrelationId,
        start_timestamp: u64,
        end_timestamp: u64,
        thread_id: u64,
    }

    struct DispatchInfo = "kernel_dispatch_info" {
        size: u64,
        agent_id: Handle,
        queue_id: Handle,
        kernel_id: u64,
        dispatch_id: u64,
        private_segment_size: u32,
        group_segment_size: u32,
        workgroup_size: Dim3,
        grid_size: Dim3,
        reserved_padding: [u8; 56],
    }

    struct DispatchRecord = "buffer_tracing_kernel_dispatch_record" {
        size: u64,
        kind: u32,
        operation: i32,
        correlation_id: AsyncCorrelationId,
        thread_id: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        dispatch_info: DispatchInfo,
    }

    struct CopyRecord = "buffer_tracing_memory_copy_record" {
        size: u64,
        kind: u32,
        operation: i32,
        correlation_id: AsyncCorrelationId,
        thread_id: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        dst_agent_id: Handle,
        src_agent_id: Handle,
        bytes: u64,
        dst_address: u64,
        src_address: u64,
    }

    struct AllocationRecord = "buffer_tracing_memory_allocation_record" {
        size: u64,
        kind: u32,
        operation: i32,
        correlation_id: CorrelationId,
        thread_id: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        agent_id: Handle,
        address: u64,
        allocation_size: u64,
    }

    struct ScratchRecord = "buffer_tracing_scratch_memory_record" {
        size: u64,
        kind: u32,
        operation: i32,
        correlation_id: CorrelationId,
        agent_id: Handle,
        queue_id: Handle,
        thread_id: u64,
        start_timestamp: u64,
        end_timestamp: u64,
        flags: u32,
        allocation_size: u64,
    }

    struct MarkerData = "callback_tracing_marker_api_data" {
        size: u64,
        /// A union, which for marks and ranges begins with the message.
        args: [Text; 2],
        retval: u64,
    }

    struct StreamData = "callback_tracing_hip_stream_data" {
        size: u64,
        stream_id: Handle,
        stream_value: u64,
    }

    struct CodeObjectLoad = "callback_tracing_code_object_load_data" {
        size: u64,
        code_object_id: u64,
        agent_id: Handle,
        hsa_agent: Handle,
        uri: Text,
        load_base: u64,
        load_size: u64,
        load_delta: i64,
        storage_type: u32,
        /// For a file, the low half is its descriptor.
        memory_base: u64,
        memory_size: u64,
    }

    #[derive(Serialize)]
    struct KernelSymbol = "callback_tracing_code_object_kernel_symbol_register_data" {
        size: u64,
        kernel_id: u64,
        code_object_id: u64,
        kernel_name: Text,
        kernel_object: u64,
        kernarg_segment_size: u32,
        kernarg_segment_alignment: u32,
        group_segment_size: u32,
        private_segment_size: u32,
        sgpr_count: u32,
        arch_vgpr_count: u32,
        accum_vgpr_count: u32,
        kernel_code_entry_byte_offset: i64,
        kernel_address: Handle,
    }

    struct CounterInfo = "counter_info_v0" {
        id: Handle,
        name: Text,
        description: Text,
        block: Text,
        expression: Text,
        /// Bit 0 is `is_constant`, and bit 1 `is_derived`.
        flags: u8,
    }

    struct CountedDispatch = "dispatch_counting_service_data" {
        size: u64,
        correlation_id: AsyncCorrelationId,
        start_timestamp: u64,
        end_timestamp: u64,
        dispatch_info: DispatchInfo,
    }

    struct CounterRecord = "counter_record" {
        id: u64,
        counter_value: f64,
        dispatch_id: u64,
        user_data: u64,
        agent_id: Handle,
    }

    struct SamplingConfiguration = "pc_sampling_configuration" {
        size: u64,
        method: u32,
        unit: u32,
        min_interval: u64,
        max_interval: u64,
        /// Bit 0: the interval must be a power of two.
        flags: u64,
    }

    struct HostTrapSample = "pc_sampling_record_host_trap_v0" {
        size: u64,
        hw_id: u64,
        code_object_id: u64,
        code_object_offset: u64,
        exec_mask: u64,
        timestamp: u64,
        dispatch_id: u64,
        correlation_id: AsyncCorrelationId,
        workgroup_id: Dim3,
        wave_in_group: u8,
    }

    struct StochasticSample = "pc_sampling_record_stochastic_v0" {
        size: u64,
        /// Bit 0: `memory_counters` is valid.
        flags: u8,
        wave_in_group: u8,
        /// Bit 0 is `wave_issued`, and bits 1 to 5 are `inst_type`.
        issue: u8,
        hw_id: u64,
        code_object_id: u64,
        code_object_offset: u64,
        exec_mask: u64,
        workgroup_id: Dim3,
        wave_count: u32,
        timestamp: u64,
        dispatch_id: u64,
        correlation_id: AsyncCorrelationId,
        snapshot: u32,
        memory_counters: u32,
    }
}

/// The bytes of a [`DispatchInfo`] that are in use.
pub(crate) const DISPATCH_INFO_SIZE: usize = offset_of!(DispatchInfo, reserved_padding);

macro_rules! extensible {
    ($($name:ident $(from $size:expr)?,)*) => {$(
        // SAFETY: each begins with its size, and holds only numbers and raw pointers.
        unsafe impl Extensible for $name {
            $(const MIN_SIZE: usize = $size;)?
        }
    )*};
}

extensible! {
    ApiRecord,
    DispatchRecord from offset_of!(Self, dispatch_info) + DISPATCH_INFO_SIZE,
    CopyRecord from offset_of!(Self, dst_address),
    AllocationRecord,
    ScratchRecord from offset_of!(Self, allocation_size),
    MarkerData from offset_of!(Self, args) + size_of::<Text>(),
    StreamData from offset_of!(Self, stream_value),
    CodeObjectLoad from offset_of!(Self, memory_base),
    KernelSymbol from offset_of!(Self, kernel_code_entry_byte_offset),
    SamplingConfiguration,
    HostTrapSample,
    StochasticSample,
}
