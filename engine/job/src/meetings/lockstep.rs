//! GPUs that keep the same pace, although one has more to do than another, must wait for each
//! other somewhere. Each then waits for as long as it is idle beyond the busiest. That needs no
//! clock, and holds for exchanges between neighbours too.

use std::cmp::Reverse;

use super::meeting::{MatchedBy, Meeting, Seat};
use crate::cover::Cover;
use crate::lead::Leads;
use crate::names::Name;
use crate::statistics::extent;
use crate::steps::{Calendar, Steps};
use crate::trace::{Gpu, Region, RegionKind, Span, Trace};

/// A range with one of these in its text is taken to wait for other ranks.
const WAITING: [&str; 7] = ["mpi", "wait", "barrier", "sync", "exchange", "halo", "reduce"];

/// A meeting at the start of each steady step, if the GPUs are in lockstep. Notes the waits in `leads`.
pub fn at_steps(
    trace: &Trace,
    leads: &mut [Leads],
    steps: &[Option<Steps>],
    calendar: &Calendar,
) -> Vec<Meeting> {
    let stepped: Vec<(usize, &Steps)> =
        steps.iter().enumerate().filter_map(|(gpu, steps)| Some((gpu, steps.as_ref()?))).collect();
    let steady: Vec<usize> = calendar.steady().collect();
    if stepped.len() < 2 || steady.len() < 3 {
        return Vec::new();
    }
    let is_waiting =
        trace.names.answers(|name| WAITING.iter().any(|word| name.to_lowercase().contains(word)));
    let marked: Option<Vec<Cover>> =
        stepped.iter().map(|(gpu, _)| host_work(trace, &trace.gpus[*gpu], &is_waiting)).collect();
    let marked = marked.unwrap_or_default();
    // The part of a gap that neither the program's own ranges nor the dispatch explain.
    let unexplained = |leads: &Leads, place: usize, index: usize| {
        let (lead, work) = (&leads.leads[index], &trace.gpus[stepped[place].0].work[index]);
        let marked_ns = marked
            .get(place)
            .map_or(0, |it| it.within(Span { start: lead.ready, end: work.span.start }));
        (leads.host_ns(index) - marked_ns).max(0)
    };
    let idle_in = |&step: &usize| -> Vec<i64> {
        let idle = |(place, &(gpu, steps)): (usize, &(usize, &Steps))| {
            steps
                .work(step)
                .map(|index| unexplained(&leads[gpu], place, index))
                .fold(0, i64::saturating_add)
        };
        stepped.iter().enumerate().map(idle).collect()
    };
    let idle: Vec<Vec<i64>> = steady.iter().map(idle_in).collect();
    let imbalance: f64 = idle.iter().map(|all| extent(all.iter().copied()) as f64).sum();
    let totals = stepped
        .iter()
        .map(|(_, steps)| steady.iter().map(|&step| steps.span(step).duration()).sum::<i64>());
    if imbalance <= 0.02 * totals.clone().max().unwrap_or(0) as f64
        || imbalance < 4.0 * extent(totals) as f64
    {
        return Vec::new();
    }

    let meeting = |(&step, idle): (&usize, &Vec<i64>)| {
        let last = (0..idle.len()).min_by_key(|&place| idle[place]).unwrap_or(0);
        let seat = |(place, &(gpu, steps)): (usize, &(usize, &Steps))| {
            let mut gaps: Vec<_> = steps
                .work(step)
                .map(|index| (unexplained(&leads[gpu], place, index), index))
                .collect();
            gaps.sort_by_key(|&(length, _)| Reverse(length));
            let wait_ns = idle[place] - idle[last];
            let mut rest = wait_ns;
            for (length, index) in gaps {
                leads[gpu].leads[index].barrier_ns = rest.min(length);
                rest -= rest.min(length);
            }
            Seat { wait_ns, ..Seat::new(gpu, steps.work(step).start, None) }
        };
        let seats = stepped.iter().enumerate().map(seat).collect();
        Meeting { last: Some(last), ..Meeting::new(MatchedBy::Steps, Some(stepped.len()), seats) }
    };
    steady.iter().zip(&idle).map(meeting).collect()
}

/// The ranges in which the host works by itself. Gives `None` if the process marks nothing.
fn host_work(trace: &Trace, gpu: &Gpu, is_waiting: impl Fn(Name) -> bool) -> Option<Cover> {
    let ranges = trace.processes[gpu.process]
        .regions
        .iter()
        .filter(|region| region.kind == RegionKind::Range);
    ranges.clone().next()?;
    let mut launches: Vec<i64> =
        gpu.work.iter().map(|work| work.launch.map_or(work.span, |it| it.span).start).collect();
    launches.sort_unstable();
    let launches_nothing = |range: &Region| {
        let next = launches.get(launches.partition_point(|&time| time < range.span.start));
        next.is_none_or(|&time| time >= range.span.end)
    };
    Some(Cover::new(
        ranges
            .filter(|range| launches_nothing(range) && !is_waiting(range.name))
            .map(|range| range.span),
    ))
}
