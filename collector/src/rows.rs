//! Rows that wait to be written. Callbacks add whole rows, which is the least work for them; the
//! writer's thread turns them into columns.
//!
//! A row has only the columns that vary. [`crate::folder`] adds the rest of its table's.

use std::ops::Range;

use arrow::array::ArrayRef;

use crate::columns::{Arena, Blob, Decimal, Field, Json, Str};

/// A row of some table.
pub(crate) trait Row {
    fn add_to(self, rows: &mut Rows);
}

macro_rules! tables {
    ($($list:ident: $row:ident = $table:literal { $($field:ident: $type:ty,)* })*) => {
        $(
            pub(crate) struct $row {
                $(pub(crate) $field: $type,)*
            }

            impl Row for $row {
                #[inline]
                fn add_to(self, rows: &mut Rows) {
                    rows.row_bytes += size_of::<Self>();
                    rows.$list.push(self);
                }
            }
        )*

        /// Rows of all tables.
        #[derive(Default)]
        pub(crate) struct Rows {
            pub(crate) arena: Arena,
            row_bytes: usize,
            $($list: Vec<$row>,)*
        }

        impl Rows {
            pub(crate) fn count(&self, table: &str) -> usize {
                match table {
                    $($table => self.$list.len(),)*
                    _ => 0,
                }
            }

            /// Some rows of a table, as named columns.
            pub(crate) fn columns(&self, table: &str, range: Range<usize>) -> Vec<(&'static str, ArrayRef)> {
                match table {
                    $($table => {
                        let rows = &self.$list[range];
                        vec![$((
                            stringify!($field).trim_start_matches("r#"),
                            Field::column(rows.iter().map(|row| row.$field), &self.arena),
                        )),*]
                    })*
                    _ => Vec::new(),
                }
            }

            /// Keeps the memory, for the next rows.
            pub(crate) fn clear(&mut self) {
                self.arena.clear();
                self.row_bytes = 0;
                $(self.$list.clear();)*
            }
        }
    };
}

impl Rows {
    #[inline]
    pub(crate) fn add(&mut self, row: impl Row) {
        row.add_to(self);
    }

    pub(crate) fn text(&mut self, text: &str) -> Str {
        self.arena.text(text)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.row_bytes + self.arena.len()
    }
}

tables! {
    metadata: Metadata = "rocpd_metadata" {
        id: u32,
        tag: &'static str,
        value: Str,
    }

    strings: SharedString = "rocpd_string" {
        id: u32,
        string: Str,
    }

    nodes: Node = "rocpd_info_node" {
        id: u32,
        hash: i64,
        machine_id: Str,
        system_name: Str,
        hostname: Str,
        release: Str,
        version: Str,
        hardware_name: Str,
        domain_name: Str,
    }

    processes: Process = "rocpd_info_process" {
        id: u32,
        ppid: u32,
        init: u64,
        fini: Option<u64>,
        start: u64,
        end: Option<u64>,
        command: Str,
        environment: Str,
    }

    threads: Thread = "rocpd_info_thread" {
        id: u32,
        ppid: u32,
        tid: u32,
    }

    agents: Agent = "rocpd_info_agent" {
        id: u32,
        r#type: &'static str,
        absolute_index: u32,
        logical_index: i32,
        type_index: i32,
        uuid: u32,
        name: Str,
        model_name: Str,
        vendor_name: Str,
        product_name: Str,
        user_name: Str,
        extdata: Str,
    }

    queues: Queue = "rocpd_info_queue" {
        id: i64,
        name: Str,
    }

    streams: Stream = "rocpd_info_stream" {
        id: i64,
        name: Str,
    }

    counters: Counter = "rocpd_info_pmc" {
        id: i64,
        agent_id: Option<u32>,
        target_arch: &'static str,
        name: Str,
        symbol: Str,
        description: Str,
        component: &'static str,
        value_type: &'static str,
        block: Str,
        expression: Str,
        is_constant: u8,
        is_derived: u8,
    }

    code_objects: CodeObject = "rocpd_info_code_object" {
        id: i64,
        agent_id: Option<u32>,
        uri: Str,
        load_base: u64,
        load_size: u64,
        load_delta: i64,
        extdata: Str,
    }

    symbols: Symbol = "rocpd_info_kernel_symbol" {
        id: i64,
        code_object_id: i64,
        kernel_name: Str,
        display_name: Str,
        kernel_object: u64,
        kernarg_segment_size: u32,
        kernarg_segment_alignment: u32,
        group_segment_size: u32,
        private_segment_size: u32,
        sgpr_count: u32,
        arch_vgpr_count: u32,
        accum_vgpr_count: u32,
        extdata: Str,
    }

    tracks: Track = "rocpd_track" {
        id: u32,
        tid: u32,
        name_id: u32,
    }

    events: Event = "rocpd_event" {
        id: i64,
        category_id: Option<u32>,
        stack_id: u64,
        parent_stack_id: u64,
        correlation_id: u32,
        parent_id: Option<i64>,
        extdata: Json,
    }

    arguments: Argument = "rocpd_arg" {
        id: i64,
        event_id: i64,
        position: u32,
        r#type: Str,
        name: Str,
        value: Str,
    }

    regions: Region = "rocpd_region" {
        id: i64,
        tid: u32,
        start: u64,
        end: u64,
        name_id: u32,
        event_id: i64,
    }

    samples: Sample = "rocpd_sample" {
        id: i64,
        track_id: u32,
        timestamp: u64,
        event_id: i64,
    }

    readings: Reading = "rocpd_pmc_event" {
        id: i64,
        event_id: i64,
        pmc_id: i64,
        value: Option<f64>,
    }

    dispatches: Dispatch = "rocpd_kernel_dispatch" {
        id: i64,
        tid: u32,
        agent_id: u32,
        kernel_id: i64,
        dispatch_id: i64,
        queue_id: i64,
        stream_id: i64,
        start: u64,
        end: u64,
        private_segment_size: u32,
        group_segment_size: u32,
        workgroup_size_x: u32,
        workgroup_size_y: u32,
        workgroup_size_z: u32,
        grid_size_x: u32,
        grid_size_y: u32,
        grid_size_z: u32,
        region_name_id: u32,
        event_id: i64,
    }

    copies: MemoryCopy = "rocpd_memory_copy" {
        id: i64,
        tid: u32,
        start: u64,
        end: u64,
        name_id: u32,
        dst_agent_id: Option<u32>,
        dst_address: Option<u64>,
        src_agent_id: Option<u32>,
        src_address: Option<u64>,
        size: u64,
        stream_id: i64,
        event_id: i64,
    }

    allocations: Allocation = "rocpd_memory_allocate" {
        id: i64,
        tid: u32,
        agent_id: Option<u32>,
        r#type: &'static str,
        level: &'static str,
        start: u64,
        end: u64,
        address: u64,
        size: u64,
        queue_id: i64,
        stream_id: i64,
        event_id: i64,
        extdata: Json,
    }

    pc_samples: PcSample = "rocpd_gpu_pc_sample" {
        id: i64,
        timestamp: u64,
        tid: Option<u32>,
        agent_id: Option<u32>,
        event_id: i64,
        dispatch_id: i64,
        correlation_id: u32,
        exec_mask: Decimal,
        code_object_id: i64,
        code_object_offset: u64,
        wave_issued: Option<u8>,
        inst_type: Option<u8>,
        stall_reason: Option<u8>,
        wave_count: Option<u32>,
    }

    layouts: Layout = "rocpd_info_blob_schema" {
        id: u32,
        name: &'static str,
        source_table: &'static str,
        description: &'static str,
        byte_order: &'static str,
        alignment: u32,
        struct_size: u32,
        version: u32,
    }

    layout_fields: LayoutField = "rocpd_info_blob_field" {
        id: u32,
        schema_id: u32,
        name: &'static str,
        offset: u32,
        size: u32,
        data_type: Str,
        is_signed: u8,
    }

    blobs: BlobEvent = "rocpd_blob_event" {
        id: i64,
        event_id: i64,
        schema_id: u32,
        blob: Blob,
    }
}
