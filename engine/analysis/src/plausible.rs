//! The times that a recording's events can have.

use std::ops::RangeInclusive;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use itertools::Itertools;
use rocpd_cell::Class;
use rocpd_query::table::Columns;
use rocpd_query::{Answer, Computation, ComputedColumn as Column, ComputedTable, Result, Session};
use rocpd_scan::{Recording, read_stored};
use rocpd_schema::events::EventView;
use rocpd_sources::source::Part;
use rocpd_store::parallel;

pub(crate) const PLAUSIBLE_TIMES: Computation = Computation {
    tables: &[ComputedTable::new(
        "plausible_times",
        "The life of each process, with a margin. An event outside it is among `bad_times`.",
        &[
            Column::text("guid", "The recording: one profiled process."),
            Column::integer("earliest", "The first plausible time, in ns."),
            Column::integer("latest", "The last one. The largest integer if no life is recorded."),
        ],
    )],
    compute,
};

/// No GPU works so soon after a boot, so an earlier stamp shows a clock that began with the trace.
const BOOT: i64 = 10_000_000_000;
/// These rows nearly always decide, and take one page to read.
const FIRST_FEW: Part = Part { index: 0, count: 128 };

fn compute(session: &Session) -> Result<Vec<Answer>> {
    let recordings = session.catalog.recordings();
    let times = parallel::try_map(session.resources.threads, recordings, |recording| {
        session.monitor().check()?;
        plausible(&Recording { window: None, ..Recording::clone(recording) })
    })?;
    let columns = Columns::default()
        .text("guid", recordings.iter().map(|recording| recording.guid.as_str()))
        .integers("earliest", times.iter().map(|times| *times.start()))
        .integers("latest", times.iter().map(|times| *times.end()));
    Ok(vec![columns.finish()?])
}

fn plausible(recording: &Recording) -> Result<RangeInclusive<i64>> {
    let life = recording.life.map(|(start, end)| start..=end);
    // A life that holds no event was read from another clock, or in another unit.
    let is_in_life = |stamps: &[i64]| {
        life.as_ref().is_some_and(|life| stamps.iter().any(|it| life.contains(it)))
    };
    let _file = recording.source.hold_open();
    let kernels = || first_stamps(recording, EventView::Kernels.table(), FIRST_FEW);
    if life.is_some() && is_in_life(&kernels()?) {
        return Ok(recording.believable_times());
    }
    // Without a life, only the earliest stamps matter.
    let (mut earliest, part) = (1, if life.is_some() { Part::WHOLE } else { FIRST_FEW });
    for view in [EventView::Kernels, EventView::Regions, EventView::Copies, EventView::Allocations]
    {
        let mut stamps = first_stamps(recording, view.table(), part)?;
        // A trace may start before the zero of its clock.
        if part != Part::WHOLE && stamps.iter().max().is_some_and(|latest| *latest <= 0) {
            stamps = first_stamps(recording, view.table(), Part::WHOLE)?;
        }
        if is_in_life(&stamps) {
            return Ok(recording.believable_times());
        }
        if stamps.iter().any(|stamp| (1..BOOT).contains(stamp)) {
            earliest = i64::MIN;
        }
    }
    Ok(earliest..=i64::MAX)
}

/// The starts and ends of a table's first rows.
fn first_stamps(recording: &Recording, table: &str, part: Part) -> Result<Vec<i64>> {
    let columns = [("start", Class::Integer), ("end", Class::Integer)];
    let first = read_stored(recording, table, &columns, part)?.next().transpose()?;
    let columns = first.iter().flat_map(|batch| &batch.columns);
    Ok(columns.flat_map(|column| column.as_primitive::<Int64Type>()).flatten().collect_vec())
}
