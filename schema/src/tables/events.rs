//! Tables of what happened, and when.

use super::*;

const START: Column = bigint("start", "Start, in ns.").required();
const END: Column = bigint("end", "End, in ns.").required();
const NAME_ID: Column = reference("name_id", "rocpd_string", "The name's row id.").required();
const QUEUE_ID: Column = reference("queue_id", "rocpd_info_queue", "The queue's row id.");
const STREAM_ID: Column = reference("stream_id", "rocpd_info_stream", "The stream's row id.");
const REGION_NAME_ID: Column =
    reference("region_name_id", "rocpd_string", "Row id of the enclosing ROCTx range's text.");
const GRAPH_EXEC_ID: Column =
    int("graph_exec_id", "The HIP graph, or 0.").default("0").required().since(Version::GRAPHS);
const GRAPH_NODE_ID: Column =
    int("graph_node_id", "The node in that graph.").default("0").required().since(Version::GRAPHS);

pub(super) const TABLES: &[Table] = &[
    Table {
        name: "rocpd_event",
        doc: "What all timed records share. An event has no time itself.",
        since: Version::FIRST,
        columns: &[
            ID,
            GUID,
            reference("category_id", "rocpd_string", "The category's row id."),
            int("stack_id", "Links a call to the GPU work that it launched."),
            int("parent_stack_id", "`stack_id` of the enclosing call, or 0."),
            int("correlation_id", "External correlation id. It links nothing."),
            reference("parent_id", "rocpd_event", "For a PC sample, its dispatch's event.")
                .since(Version::PC_SAMPLES),
            json("call_stack", "Call stack, as JSON."),
            json("line_info", "Source location, as JSON."),
            EXTDATA,
        ],
    },
    Table {
        name: "rocpd_arg",
        doc: "Arguments of API calls.",
        since: Version::FIRST,
        columns: &[
            ID,
            GUID,
            EVENT_ID.required(),
            int("position", "Position, from 0.").required(),
            text("type", "C type.").required(),
            text("name", "Parameter name.").required(),
            text("value", "The value, formatted."),
            EXTDATA,
        ],
    },
    Table {
        name: "rocpd_region",
        doc: "Intervals on CPU threads: API calls and ROCTx ranges.",
        since: Version::FIRST,
        columns: &[ID, GUID, NID, PID, TID.required(), START, END, NAME_ID, EVENT_ID, EXTDATA],
    },
    Table {
        name: "rocpd_sample",
        doc: "Instants.",
        since: Version::FIRST,
        columns: &[
            ID,
            GUID,
            reference("track_id", "rocpd_track", "The series' row id.").required(),
            bigint("timestamp", "Time, in ns.").required(),
            EVENT_ID,
            EXTDATA,
        ],
    },
    Table {
        name: "rocpd_pmc_event",
        doc: "Counter readings, one for each hardware instance.",
        since: Version::FIRST,
        columns: &[
            ID,
            GUID,
            EVENT_ID,
            reference("sample_id", "rocpd_sample", "The sample of a streamed reading.")
                .since(Version::SPM),
            reference("pmc_id", "rocpd_info_pmc", "The counter's row id.").required(),
            Column::new("value", "REAL", "The reading.").default("0.0"),
            int("xcc", "Chiplet of a streamed reading.")
                .since(Version::SPM)
                .removed_in(Version::SPM_LOCATIONS),
            int("shader_engine", "Its shader engine.")
                .since(Version::SPM)
                .removed_in(Version::SPM_LOCATIONS),
            int("instance", "Its instance.").since(Version::SPM).removed_in(Version::SPM_LOCATIONS),
            Column { required: false, ..EXTDATA },
        ],
    },
    Table {
        name: "rocpd_kernel_dispatch",
        doc: "Kernel runs.",
        since: Version::FIRST,
        columns: &[
            ID,
            GUID,
            NID,
            PID,
            TID,
            AGENT_ID.required(),
            reference("kernel_id", "rocpd_info_kernel_symbol", "The kernel symbol's row id.")
                .required(),
            int("dispatch_id", "Launch counter of the process, from 1.").required(),
            QUEUE_ID.required(),
            STREAM_ID.required(),
            START,
            END,
            int("private_segment_size", "Scratch per work-item, in bytes."),
            int("group_segment_size", "LDS per workgroup, in bytes."),
            int("workgroup_size_x", "Workgroup width, in work-items.").required(),
            int("workgroup_size_y", "Workgroup height, in work-items.").required(),
            int("workgroup_size_z", "Workgroup depth, in work-items.").required(),
            int("grid_size_x", "Grid width, in work-items.").required(),
            int("grid_size_y", "Grid height, in work-items.").required(),
            int("grid_size_z", "Grid depth, in work-items.").required(),
            GRAPH_EXEC_ID,
            GRAPH_NODE_ID,
            REGION_NAME_ID,
            EVENT_ID,
            EXTDATA,
        ],
    },
    Table {
        name: "rocpd_memory_copy",
        doc: "Asynchronous copies.",
        since: Version::FIRST,
        columns: &[
            ID,
            GUID,
            NID,
            PID,
            TID,
            START,
            END,
            NAME_ID,
            reference("dst_agent_id", "rocpd_info_agent", "The destination device's row id."),
            int("dst_address", "Destination address."),
            reference("src_agent_id", "rocpd_info_agent", "The source device's row id."),
            int("src_address", "Source address."),
            int("size", "Bytes copied.").required(),
            QUEUE_ID,
            STREAM_ID,
            GRAPH_EXEC_ID,
            GRAPH_NODE_ID,
            REGION_NAME_ID,
            EVENT_ID,
            EXTDATA,
        ],
    },
    Table {
        name: "rocpd_memory_allocate",
        doc: "Calls that allocate or free memory, scratch included.",
        since: Version::FIRST,
        columns: &[
            ID,
            GUID,
            NID,
            PID,
            TID,
            AGENT_ID,
            text("type", "`ALLOC`, `FREE`, `REALLOC` or `RECLAIM`."),
            text("level", "`REAL`, `VIRTUAL` or `SCRATCH`."),
            START,
            END,
            int("address", "The memory's address."),
            int("size", "Bytes. `rocprofv3` writes 0 for a free.").required(),
            QUEUE_ID,
            STREAM_ID,
            EVENT_ID,
            EXTDATA,
        ],
    },
    Table {
        name: "rocpd_graph_launch",
        doc: "Launches of HIP graphs.",
        since: Version::GRAPHS,
        columns: &[
            ID,
            GUID,
            NID,
            PID,
            TID,
            AGENT_ID,
            QUEUE_ID,
            START,
            END,
            int("graph_exec_id", "The HIP graph.").required(),
            int("kernel_dispatch_count", "Kernels launched.").default("0").required(),
            EVENT_ID,
            EXTDATA,
        ],
    },
    Table {
        name: "rocpd_hip_event",
        doc: "GPU barriers of `hipEventRecord` and `hipStreamWaitEvent`.",
        since: Version::HIP_EVENTS,
        columns: &[
            ID,
            GUID,
            NID,
            PID,
            TID,
            START,
            END,
            NAME_ID,
            AGENT_ID,
            QUEUE_ID,
            STREAM_ID,
            int("hip_event_handle", "Identifies the HIP event.").required(),
            int("source_queue_id", "The queue that recorded it."),
            EVENT_ID,
            EXTDATA,
        ],
    },
];
