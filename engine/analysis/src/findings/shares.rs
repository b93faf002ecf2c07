//! What takes much of a run's time, where no replay says what it is worth.

use foldhash::HashMap;
use itertools::Itertools;
use rocpd_job::{Cause, Name, Straggler, WorkKind};

use super::case::Case;
use super::finding::Finding;
use super::words::{kernel_name, shorten};
use crate::units::{count, duration, share};

/// How many kernels a finding lists.
const EXAMPLES: usize = 3;
/// Copies, idle time and communication are mentioned from this percentage on.
const NOTABLE_PERCENT: i128 = 5;

/// The rank that the others wait for, if no gain explains why.
pub fn straggler(case: &Case) -> Option<Finding> {
    let gpu = case.run.job.main_straggler(&case.stragglers, &case.times, case.gains())?;
    let Straggler { collectives, times_last, caused_wait_ns, .. } = case.stragglers[gpu];
    let all: i128 = case.stragglers.iter().map(|straggler| i128::from(straggler.wait_ns)).sum();
    let statement = format!(
        "{} comes last in {times_last} of {}; the others wait {} for it, {} of all waiting.",
        case.who(&[gpu]),
        count(collectives, "collective"),
        duration(caused_wait_ns.into()),
        share(caused_wait_ns.into(), all)
    );
    let query = case.query("stragglers", "ORDER BY caused_wait_ns DESC");
    Some(Finding {
        cost_ns: Some(caused_wait_ns),
        query,
        ..case.finding("straggler", &[gpu], statement)
    })
}

pub fn unpredicted(case: &Case) -> Vec<Finding> {
    let has_gain = |cause: Cause| case.gains().iter().any(|gain| gain.cause == cause);
    let has_gains = !case.gains().is_empty();
    let kernels = (!has_gain(Cause::Kernel)).then(|| kernels(case));
    let communication = (!has_gains || !case.knows_waits).then(|| communication(case));
    let idle = (!has_gains).then(|| idle(case));
    [kernels, communication, idle, Some(copies(case))].into_iter().flatten().flatten().collect()
}

/// A finding that `what` takes a notable part of the time.
fn taking(case: &Case, topic: &str, what: &str, time: i64, view: &str) -> Option<Finding> {
    let (part, whole) = (i128::from(time), i128::from(case.time.duration()));
    let statement = format!("{what} {} of {}.", share(part, whole), case.scope());
    let finding = Finding {
        cost_ns: Some(time),
        query: case.query(view, ""),
        ..case.finding(topic, &[], statement)
    };
    Some(finding).filter(|_| 100 * part >= NOTABLE_PERCENT * whole)
}

fn communication(case: &Case) -> Option<Finding> {
    let (what, time) = (
        "Communication that no computation hides takes",
        case.time.transfer_ns + case.time.wait_ns,
    );
    let advice = "Its partners are unknown, so waiting cannot be told from transfers. That takes the profiles of \
                  all ranks.";
    let details = Vec::from_iter((!case.knows_waits).then(|| advice.to_owned()));
    Some(Finding { details, ..taking(case, "communication", what, time, "comm_overlap")? })
}

fn copies(case: &Case) -> Option<Finding> {
    taking(
        case,
        "copies",
        "Copies and fills that no kernel hides take",
        case.time.copy_ns,
        "memory_copy_summary",
    )
}

fn idle(case: &Case) -> Option<Finding> {
    let job = &case.run.job;
    // A trace that was cut down to its communication says nothing about the time between.
    let what =
        if case.run.places.len() == 1 { "The GPU is idle for" } else { "The GPUs are idle for" };
    let finding = taking(case, "idle", what, case.time.idle_ns, "idle_causes")
        .filter(|_| case.time.compute_ns > 0)?;
    let subject = job.main_activity(case.run.gpus());
    let activity =
        subject.map(|activity| format!("Most of all, the host is then in {}.", shorten(activity)));
    let details = activity.into_iter().chain(case.idle_caveats()).collect();
    Some(Finding { details, subject: subject.map(str::to_owned), ..finding })
}

fn kernels(case: &Case) -> Option<Finding> {
    let job = &case.run.job;
    let mut totals: HashMap<Name, (i128, i64)> = HashMap::default();
    let all = case
        .run
        .gpus()
        .flat_map(|gpu| job.counted_work(gpu).map(move |work| &job.trace.gpus[gpu].work[work]));
    for work in all.filter(|work| work.kind == WorkKind::Compute) {
        let (time, runs) = totals.entry(work.name).or_default();
        (*time, *runs) = (*time + i128::from(work.span.duration()), *runs + 1);
    }
    let totals =
        totals.into_iter().map(|(name, (time, runs))| (time, job.trace.names.text(name), runs));
    let totals = totals.sorted_by_key(|&(time, name, _)| (-time, name)).collect_vec();
    let total: i128 = totals.iter().map(|kernel| kernel.0).sum();
    let runs = count(totals.iter().map(|kernel| kernel.2).sum(), "run");
    let statement = format!(
        "Kernels compute for {}, in {runs} of {}.",
        duration(total),
        count(totals.len() as i64, "kernel")
    );
    let line = |&(time, name, runs): &(i128, &str, i64)| {
        format!(
            "{} ({}) in {} of {}",
            duration(time),
            share(time, total),
            count(runs, "run"),
            kernel_name(case.session, name)
        )
    };
    Some(Finding {
        cost_ns: Some(case.time.compute_ns),
        subject: Some(totals.first()?.1.to_owned()),
        details: totals.iter().take(EXAMPLES).map(line).collect(),
        query: case.query("kernel_distribution", "LIMIT 20"),
        ..case.finding("kernels", &[], statement)
    })
}
