//! Why the GPUs were idle, for `gpu_gaps`.

use itertools::Itertools;
use rocpd_job::{GapCause, Name, Names};
use rocpd_query::table::Columns;
use rocpd_query::{Answer, Computation, ComputedColumn as Column, ComputedTable, Result, Session};
use rocpd_sources::source::BATCH_ROWS;

use super::{Run, load};

pub(crate) const GAP_REASONS: Computation = Computation {
    tables: &[ComputedTable::new(
        "gap_reasons",
        "What is known about the gaps of `idle_time`. `gpu_gaps` joins the two.",
        &[
            Column::integer("device", "The GPU's number in `gpu_devices`."),
            Column::integer("end", "The end of the gap, in ns."),
            Column::text("cause", "`host`, `queue`, `dependency` or `barrier`."),
            Column::text("host_activity", "The innermost range or call that fills most of it."),
        ],
    )],
    compute,
};

/// A gap's end as shown and as it is, its cause and its activity.
type Reason = (i64, i64, Option<GapCause>, Option<Name>);

fn compute(session: &Session) -> Result<Vec<Answer>> {
    let (runs, device) = (load::runs(session)?, load::devices(session)?);
    let mut batches = Vec::new();
    for run in runs {
        let by_device = run.gpus().into_group_map_by(|&gpu| device(&run.places[gpu]));
        let reasons = by_device.into_iter().map(|(device, gpus)| (device, reasons(&run, &gpus)));
        let reasons = reasons.sorted_by_key(|(device, _)| *device).collect_vec();
        // The rows need the model's memory.
        let names = run.into_names();
        for (device, own) in reasons {
            for rows in own.chunks(BATCH_ROWS) {
                batches.push(columns(device, rows, &names).into_batch()?);
            }
        }
    }
    let schema = columns(0, &[], &Names::default()).into_batch()?.schema();
    let produce = |push: &mut dyn FnMut(_) -> _| batches.into_iter().try_for_each(push);
    Ok(vec![Answer::collect(schema, session.resources.memory_limit, produce)?])
}

/// Of the processes that share a GPU, the one whose work comes first ends its gap.
fn reasons(run: &Run, gpus: &[usize]) -> Vec<Reason> {
    let of_gpu = |&gpu: &usize| {
        let own = &run.job.trace.gpus[gpu];
        let gaps = run.job.gaps(gpu).filter(|gap| gap.cause.is_some() || gap.activity.is_some());
        gaps.filter(|gap| own.shows(gap.span))
            .map(|gap| (own.clip(gap.span).end, gap.span.end, gap.cause, gap.activity))
    };
    let mut reasons = gpus.iter().flat_map(of_gpu).collect_vec();
    reasons.sort_by_key(|reason| (reason.0, reason.1));
    reasons.dedup_by_key(|reason| reason.0);
    reasons
}

fn columns(device: i64, rows: &[Reason], names: &Names) -> Columns {
    Columns::default()
        .integers("device", rows.iter().map(|_| device))
        .integers("end", rows.iter().map(|row| row.0))
        .text("cause", rows.iter().map(|row| row.2.map(GapCause::name)))
        .text("host_activity", rows.iter().map(|row| row.3.map(|name| names.text(name))))
}
