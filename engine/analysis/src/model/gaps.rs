//! Why the GPUs were idle, for `gpu_gaps`.

use itertools::Itertools;
use rocpd_query::table::Columns;
use rocpd_query::{Answer, Computation, ComputedColumn as Column, ComputedTable, Result, Session};

use super::load;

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

fn compute(session: &Session) -> Result<Vec<Answer>> {
    let runs = load::runs(session)?;
    let devices = &load::devices(session)?;
    let gpus = runs.iter().flat_map(|run| run.gpus().map(move |gpu| (run, gpu)));
    let gaps = gpus.flat_map(|(run, gpu)| {
        let (trace, device) = (&run.job.trace, devices(&run.places[gpu]));
        let gaps = run.job.gaps(gpu).filter(|gap| gap.cause.is_some() || gap.activity.is_some());
        gaps.filter(move |gap| trace.gpus[gpu].shows(gap.span)).map(move |gap| {
            let activity = gap.activity.map(|name| trace.names.text(name));
            (
                device,
                trace.gpus[gpu].clip(gap.span).end,
                gap.span.end,
                gap.cause.map(|cause| cause.name()),
                activity,
            )
        })
    });
    // Of processes that share a GPU, the one whose work comes first ends its gap.
    let mut rows = gaps.collect_vec();
    rows.sort_by_key(|row| (row.0, row.1, row.2));
    rows.dedup_by_key(|row| (row.0, row.1));
    let columns = Columns::default()
        .integers("device", rows.iter().map(|row| row.0))
        .integers("end", rows.iter().map(|row| row.1))
        .text("cause", rows.iter().map(|row| row.3))
        .text("host_activity", rows.iter().map(|row| row.4));
    Ok(vec![columns.finish()?])
}
