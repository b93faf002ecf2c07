//! Giving each recording its run and its rank.

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use itertools::Itertools;
use rocpd_cell::Class;
use rocpd_schema::launcher::LAUNCHERS;
use rocpd_sources::source::Part;
use rocpd_store::parallel;

use super::facts::Facts;
use super::runs::{self, Span};
use crate::clock::ClockOffset;
use crate::read::read_stored;
use crate::{Problem, Recording, Result};

/// The first and the last piece of about this many kernels tell when a process worked.
const SAMPLED_KERNELS: u64 = 4096;

/// The recordings in their order, and what each run lacks of the ranks that it had.
pub(super) struct Placed {
    pub recordings: Vec<Recording>,
    pub missing_ranks: Vec<(i64, Problem)>,
}

pub(super) fn place(job: Vec<Facts>, threads: usize) -> Result<Placed> {
    let (mut recordings, mut processes): (Vec<_>, Vec<_>) =
        job.into_iter().map(|facts| (facts.recording, facts.process)).unzip();
    for (at, (recording, process)) in recordings.iter_mut().zip(&mut processes).enumerate() {
        (recording.ordinal, process.recordings) = (at, vec![at]);
    }
    let in_doubt = runs::needs_work_span(&processes).into_iter().positions(|it| it).collect_vec();
    let spans = parallel::try_map(threads, &in_doubt, |&at| work_span(&recordings[at]))?;
    in_doubt.into_iter().zip(spans).for_each(|(at, span)| processes[at].work = span);

    let processes = runs::join_recordings(processes);
    let runs = runs::find(&processes);
    let mut missing_ranks = Vec::new();
    for (run, number) in runs.iter().zip(1..) {
        let is_one_host = run.members.iter().map(|(process, _)| &process.is.host).all_equal();
        for (process, rank) in &run.members {
            for &at in &process.recordings {
                let recording = &mut recordings[at];
                (recording.run, recording.rank) = (number, *rank);
                if let Some(launcher) = run.launcher {
                    recording.rank_source = LAUNCHERS[launcher].rank;
                }
                if is_one_host {
                    recording.set_clock(ClockOffset { nanoseconds: 0, is_measured: true });
                }
            }
        }
        if let Some((size, missing)) = run.missing_ranks() {
            let job = if runs.len() == 1 { "the job".to_owned() } else { format!("run {number}") };
            let missing = missing.join(", ");
            let message = format!("{job} had {size} ranks, and the inputs lack {missing}");
            missing_ranks.push((number, Problem::new("missing_ranks", None, message)));
        }
    }
    Ok(Placed { recordings, missing_ranks })
}

/// From the first start of a kernel to the last. Kernels are stored in about the order of time.
fn work_span(recording: &Recording) -> Result<Option<Span>> {
    const TABLE: &str = "rocpd_kernel_dispatch";
    let Some(table) = recording.table(TABLE)? else { return Ok(None) };
    let count = table.estimate_rows()?.div_ceil(SAMPLED_KERNELS) as usize;
    let starts_in = |index| -> Result<Option<Span>> {
        let mut span = None;
        let part = Part { index, count };
        for batch in read_stored(recording, TABLE, &[("start", Class::Integer)], part)? {
            let batch = batch?;
            let starts = batch.columns[0].as_primitive::<Int64Type>().iter().flatten();
            let starts = starts.filter(|start| *start != 0).map(|start| Span { start, end: start });
            span = starts.chain(span).reduce(Span::joined);
        }
        Ok(span)
    };
    let first = (0..count).find_map(|index| starts_in(index).transpose()).transpose()?;
    let last = (1..count).rev().find_map(|index| starts_in(index).transpose()).transpose()?;
    Ok(first.into_iter().chain(last).reduce(Span::joined))
}
