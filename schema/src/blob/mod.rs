//! Blobs that a profile itself describes, and the PC samples that they extend.
//!
//! A reader takes every layout from the profile's metadata tables, through [`Layouts`], so a new
//! GPU needs no new code. Only writers use the layouts in [`profiler`].

mod field;
mod layouts;
mod names;
pub mod profiler;

pub use field::{ByteOrder, Field, FieldType, Number};
pub use layouts::{FieldRow, InvalidLayout, Layout, LayoutRow, Layouts, Source};
pub use names::{INSTRUCTION_TYPES, Names, STALL_REASONS};

/// The table of PC samples.
pub const PC_SAMPLE_TABLE: &str = "rocpd_gpu_pc_sample";
/// The blobs of all tables, and the layouts that say whose each is.
pub const BLOB_TABLE: &str = "rocpd_blob_event";
pub const LAYOUT_TABLE: &str = "rocpd_info_blob_schema";

/// The `code_object_id` of a sample that has an instruction but no address, as in a CSV file. Its
/// offset only numbers the distinct instructions.
pub const NO_CODE_OBJECT: i64 = -1;

/// The 64-bit FNV-1a hash of some bytes.
pub fn fnv1a64(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// What the profiler records as `content_hash` in a code object's `extdata`.
pub fn content_hash(code_object: &[u8]) -> String {
    format!("fnv1a64:{:016x}", fnv1a64(code_object))
}
