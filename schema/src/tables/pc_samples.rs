//! Tables of PC samples, and of the self-describing blobs that extend them.

use super::*;

const SCHEMA_ID: Column =
    reference("schema_id", "rocpd_info_blob_schema", "The layout's row id.").required();
const CODE_OBJECT_ID: Column = int("code_object_id", "The binary's row id, or 0 if unknown.");
const CODE_OBJECT_OFFSET: Column = bigint("code_object_offset", "ELF address in that binary.");

pub(super) const TABLES: &[Table] = &[
    Table {
        name: "rocpd_gpu_pc_sample",
        doc: "Where one GPU wave was executing at one instant.",
        since: Version::PC_SAMPLES,
        columns: &[
            ID,
            GUID,
            bigint("timestamp", "Time, in ns.").required(),
            NID,
            PID,
            TID,
            AGENT_ID,
            EVENT_ID.required(),
            int("dispatch_id", "`dispatch_id` of the running kernel."),
            int("correlation_id", "Correlation id of its launch."),
            text("exec_mask", "Active lanes: an unsigned 64-bit value in decimal."),
            CODE_OBJECT_ID,
            CODE_OBJECT_OFFSET,
            int("wave_issued", "1 if the wave issued an instruction. NULL for host-trap."),
            int("inst_type", "Kind of the issued instruction."),
            int("stall_reason", "Why none was issued."),
            int("wave_count", "Waves active on the compute unit."),
        ],
    },
    Table {
        name: "rocpd_info_blob_schema",
        doc: "Layouts of blobs.",
        since: Version::PC_SAMPLES,
        columns: &[
            ID,
            GUID,
            NID,
            PID,
            text("name", "The layout's label.").required(),
            text("source_table", "The table that its blobs extend.").required(),
            text("description", "What it holds."),
            text("byte_order", "`little` or `big`."),
            int("alignment", "Alignment, in bytes.").required(),
            int("struct_size", "Size of one blob, in bytes.").required(),
            int("version", "The layout's version.").required(),
            EXTDATA,
        ],
    },
    Table {
        name: "rocpd_info_blob_field",
        doc: "The fields of each layout in `rocpd_info_blob_schema`.",
        since: Version::PC_SAMPLES,
        columns: &[
            ID,
            GUID,
            SCHEMA_ID,
            text("name", "Becomes a column's name.").required(),
            int("offset", "Bytes from the start of the blob.").required(),
            int("size", "Width, in bytes.").required(),
            text("data_type", "C type.").required(),
            int("is_signed", "1 if it is signed.").required(),
            text("description", "What it holds."),
            EXTDATA,
        ],
    },
    Table {
        name: "rocpd_blob_event",
        doc: "Blobs, each extending the row that has its event.",
        since: Version::PC_SAMPLES,
        columns: &[
            ID,
            GUID,
            NID,
            PID,
            EVENT_ID.required(),
            SCHEMA_ID,
            Column::new("blob", "BLOB", "The packed bytes.").required(),
        ],
    },
    Table {
        name: "rocpd_disassembly_data",
        doc: "Stored disassembly, one row for each distinct PC.",
        since: Version::PC_SAMPLES,
        columns: &[
            ID,
            GUID,
            NID,
            PID,
            CODE_OBJECT_ID,
            CODE_OBJECT_OFFSET,
            text("instruction", "The instruction."),
            text("comment", "Its source location, or empty."),
        ],
    },
];
