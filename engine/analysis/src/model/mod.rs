//! Tells `rocpd-job` what each run holds, and shows its answers as tables.
//!
//! ```text
//! each process ─ `excerpt`, here or on its worker ─ `draft` of its run ─ `Job` ─ tables
//! ```

mod activity;
mod clocks;
mod draft;
mod errands;
mod excerpt;
mod gaps;
mod load;
mod run;
mod tables;

pub use activity::{GpuActivity, for_each_gpu};
pub(crate) use clocks::{CLOCKS, host_clocks};
pub use errands::ERRANDS;
pub(crate) use gaps::GAP_REASONS;
pub(crate) use load::{read, runs};
use rocpd_query::ComputedTable;
pub(crate) use run::{Place, Run};
pub(crate) use tables::JOB;

/// The tables that a report prints as they are, each with its report, its place there and its needs.
pub(crate) const PRINTED: [(&str, u32, &ComputedTable, &[&str]); 3] = [
    ("collectives", 2, &CLOCKS.tables[0], &["kernels", "several_ranks"]),
    ("gains", 1, &tables::GAINS, &["kernels", "steps", "replay"]),
    ("stragglers", 1, &tables::STRAGGLERS, &["kernels", "partners"]),
];
