//! Reading which blobs belong to a table's rows.

use std::sync::Arc;

use arrow::array::Int64Array;
use foldhash::HashSet;
use itertools::Itertools;
use rocpd_cell::{Class, Reading};
use rocpd_schema::blob::{BLOB_TABLE, LAYOUT_TABLE};
use rocpd_sources::source::Part;

use super::stored::{for_each_stored_row, keys_of, read_stored_as};
use crate::links::{Links, Run};
use crate::{Monitor, Recording, Result};

/// Threads share the work of reading the blob table in pieces of about this size.
const PIECE_ROWS: u64 = 1 << 18;

/// The blobs whose layouts name `source`, by their column `key`.
pub(super) fn links_of(
    recording: &Recording,
    source: &str,
    key: &str,
    monitor: &Monitor,
) -> Result<Arc<Links>> {
    let rows = recording.table(BLOB_TABLE)?.map(|table| table.estimate_rows()).transpose()?;
    let count = rows.unwrap_or(0).div_ceil(PIECE_ROWS) as usize;
    let read = |part| read_runs(recording, &layouts_of(recording, source)?, key, part, monitor);
    recording.blob_links.get(source, count, read)
}

fn layouts_of(recording: &Recording, source: &str) -> Result<HashSet<i64>> {
    let mut ids = HashSet::default();
    for_each_stored_row(recording, LAYOUT_TABLE, ["id", "source_table"], |[id, table]| {
        ids.extend(
            id.as_integer().filter(|_| {
                table.as_text().is_some_and(|table| table.eq_ignore_ascii_case(source))
            }),
        );
    })?;
    Ok(ids)
}

fn read_runs(
    recording: &Recording,
    layouts: &HashSet<i64>,
    key: &str,
    part: Part,
    monitor: &Monitor,
) -> Result<Vec<Run>> {
    let read = |reading| {
        let mut runs: Vec<Run> = Vec::new();
        let columns = [key, "id", "schema_id"].map(|name| (name, Class::Integer));
        for batch in read_stored_as(recording, BLOB_TABLE, &columns, part, reading)? {
            monitor.check()?;
            let columns: Vec<Int64Array> = batch?.columns.iter().map(keys_of).try_collect()?;
            for row in itertools::izip!(&columns[0], &columns[1], &columns[2]) {
                let (Some(key), Some(blob_id), Some(layout)) = row else { continue };
                let continues = |run: &Run| {
                    let next = |first: i64| first.checked_add(run.length.into());
                    next(run.key) == Some(key)
                        && next(run.blob_id) == Some(blob_id)
                        && run.length < u32::MAX
                };
                match runs.last_mut() {
                    _ if !layouts.contains(&layout) => {}
                    Some(run) if continues(run) => run.length += 1,
                    _ => runs.push(Run { key, blob_id, length: 1 }),
                }
            }
        }
        Ok(runs)
    };
    // A cell that is no integer matches nothing, but only the slower reading gets past it.
    read(Reading::Exact).or_else(
        |error: crate::Error| if error.is_misfit() { read(Reading::Raw) } else { Err(error) },
    )
}
