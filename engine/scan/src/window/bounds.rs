//! When the events of some recordings begin and end.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{AsArray, Int64Array};
use arrow::compute::{max, min};
use arrow::datatypes::Int64Type;
use itertools::Itertools;
use rocpd_cell::Class;
use rocpd_sources::source::{Batch, Part};
use rocpd_store::parallel;

use crate::read::{Task, read_stored};
use crate::time_window::time_columns;
use crate::{Monitor, Recording, Result};

/// The earliest and the latest time.
pub(super) type Bounds = (i64, i64);

pub(super) fn widen<T: Ord>(a: (T, T), b: (T, T)) -> (T, T) {
    (a.0.min(b.0), a.1.max(b.1))
}

/// The bounds of the stamps that can be true, and those of all.
#[derive(Clone, Copy, Default)]
struct Seen {
    believed: Option<Bounds>,
    all: Option<Bounds>,
}

impl Seen {
    fn of(stamps: &Int64Array, believable: &RangeInclusive<i64>) -> Self {
        let all = min(stamps).zip(max(stamps));
        let believed = all.filter(|(a, b)| believable.contains(a) && believable.contains(b));
        let believed = believed.or_else(|| {
            stamps.iter().flatten().filter(|it| believable.contains(it)).minmax().into_option()
        });
        Self { believed, all }
    }

    fn and(self, other: Self) -> Self {
        let both = |a: Option<Bounds>, b| a.into_iter().chain(b).reduce(widen);
        Self { believed: both(self.believed, other.believed), all: both(self.all, other.all) }
    }
}

/// One stamp of zero would otherwise put all of a run into its last millionth.
pub(super) fn of_events(
    recordings: &[Arc<Recording>],
    monitor: &Monitor,
    threads: usize,
) -> Result<Option<Bounds>> {
    let of_share = |share: &Vec<Task>| -> Result<Seen> {
        let mut seen = Seen::default();
        for task in share {
            let believable = task.recording.believable_times();
            for batch in times(&task.recording, task.part)? {
                monitor.check()?;
                for stamps in batch?.columns {
                    seen = seen.and(Seen::of(stamps.as_primitive::<Int64Type>(), &believable));
                }
            }
        }
        Ok(seen)
    };
    let shares = parallel::try_map(threads, &Task::share_out(recordings, threads), of_share)?;
    let Seen { believed, all } = shares.into_iter().fold(Seen::default(), Seen::and);
    let Some(((first, last), (lowest, _))) = believed.zip(all) else { return Ok(all) };
    // A clock may also count from the start of the trace.
    let starts_at_zero = lowest <= 0 && first.abs_diff(lowest) <= last.abs_diff(first);
    Ok(Some((if starts_at_zero { lowest } else { first }, last)))
}

pub(super) fn any_event_is_left(recordings: &[Arc<Recording>]) -> Result<bool> {
    for recording in recordings {
        let batches = times(recording, Part::WHOLE)?;
        if batches.process_results(|mut batches| batches.any(|batch| batch.rows > 0))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The starts and ends in all timed tables.
fn times(recording: &Recording, part: Part) -> Result<impl Iterator<Item = Result<Batch>> + use<>> {
    let mut scans = Vec::new();
    for name in recording.table_names() {
        if let Some((start, end)) =
            recording.table(&name)?.and_then(|t| time_columns(&name, t.columns()))
        {
            let columns = [(start, Class::Integer), (end, Class::Integer)];
            scans.push(read_stored(recording, &name, &columns, part)?);
        }
    }
    Ok(scans.into_iter().flatten())
}
