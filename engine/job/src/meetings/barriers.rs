//! Finds where the hosts wait for each other, as in MPI calls. Mostly that shows only as gaps.

use super::meeting::{MatchedBy, Meeting, Seat};
use super::series::{self, Series};
use crate::clocks::Clocks;
use crate::clocks::fit::Ends;
use crate::lead::Leads;
use crate::message::Operation;
use crate::statistics::{extent, fingerprint, median, quantile};
use crate::trace::{Gpu, RegionKind, Span, Trace};

/// No exchange between hosts fits into a shorter gap.
const SHORTEST_NS: i64 = 10_000;

/// The times in which a host may have waited for others: gaps, or the calls of MPI in them.
pub struct Pauses<'a> {
    trace: &'a Trace,
    series: Vec<Series>,
    /// For each GPU: the work after each pause, the gap before it, and the region that is the call.
    gaps: Vec<Vec<(usize, Span, Option<u32>)>>,
}

impl<'a> Pauses<'a> {
    pub fn new(trace: &'a Trace, leads: &[Leads]) -> Self {
        let is_collective = trace
            .names
            .answers(|name| Operation::of_mpi(name).is_some_and(Operation::is_symmetric));
        let pauses = |(gpu, own): (&Gpu, &Leads)| {
            let regions = (0..).zip(&trace.processes[gpu.process].regions);
            let calls: Vec<_> = regions
                .filter(|(_, it)| it.kind == RegionKind::Mpi && is_collective(it.name))
                .collect();
            let (mut pauses, mut gaps) = (Vec::new(), Vec::new());
            for (index, lead) in own.leads.iter().enumerate().filter(|_| trace.gpus.len() > 1) {
                let gap = Span { start: lead.ready, end: gpu.work[index].span.start };
                let Some(before) = lead.after[1].filter(|_| lead.is_idle && lead.is_late) else {
                    continue;
                };
                let names = (gpu.work[before.get()].name, gpu.work[index].name);
                let later = &calls[calls.partition_point(|(_, call)| call.span.end <= gap.start)..];
                let call = later.first().filter(|(_, call)| call.span.end <= gap.end);
                let has_drained =
                    own.blocked.is_empty() || lead.follows_synchronisation || call.is_some();
                if has_drained && lead.delay == gap.duration() && lead.delay >= SHORTEST_NS {
                    let token = fingerprint((names, call.map(|(_, call)| call.name)));
                    pauses.push((call.map_or(gap, |(_, call)| call.span), token, gaps.len()));
                    gaps.push((index, gap, call.map(|(region, _)| *region)));
                }
            }
            (Series::new(pauses), gaps)
        };
        let (series, gaps) = trace.gpus.iter().zip(leads).map(pauses).unzip();
        Self { trace, series, gaps }
    }

    pub fn ends(&self) -> Vec<Ends> {
        series::ends(self.trace, &self.series)
    }

    /// The barriers of the whole job: all GPUs pause at once, and go on when the last has come.
    pub fn meetings(&self, clocks: &Clocks) -> Vec<Meeting> {
        let gpus = self.trace.workers();
        let host = |gpu: usize| self.trace.gpus[gpu].host;
        if gpus.len() < 2
            || !gpus.iter().all(|&gpu| clocks.are_synchronised(host(gpu), host(gpus[0])))
        {
            return Vec::new();
        }
        let spans: Vec<Vec<Span>> =
            gpus.iter().map(|&gpu| self.series[gpu].on_job_clock(clocks, host(gpu))).collect();
        // The shortest pauses tell best when a barrier opened.
        let usual_ns =
            |place: &usize| median(spans[*place].iter().map(|span| span.duration() as f64)) as i64;
        let leader = (0..gpus.len()).min_by_key(usual_ns).unwrap_or(0);

        let mut meetings = Vec::new();
        for (_, pauses) in self.series[gpus[leader]].kinds() {
            let common =
                |&pause: &usize| at_once(&spans, spans[leader][pause], clocks.tolerance_ns());
            let mut found: Vec<Vec<usize>> = pauses.iter().filter_map(common).collect();
            found.dedup_by(|next, kept| next.iter().zip(kept).any(|(next, kept)| next == kept));
            let times = |pauses: &Vec<usize>| {
                pauses.iter().zip(&spans).map(|(&pause, own)| own[pause]).collect()
            };
            let times: Vec<Vec<Span>> = found.iter().map(times).collect();
            let gap = |gpu: usize, pause: usize| self.gaps[gpu][self.series[gpu].places[pause]];
            let is_traced = |pauses: &Vec<usize>| {
                gpus.iter().zip(pauses).all(|(&gpu, &it)| gap(gpu, it).2.is_some())
            };
            let matched_by = match found.iter().all(is_traced) {
                _ if 5 * found.len() < 3 * pauses.len() => continue,
                true => MatchedBy::Mpi,
                false if found.len() >= 3 && follow_the_last(&times) => MatchedBy::Gaps,
                false => continue,
            };
            for (pauses, times) in found.iter().zip(&times) {
                let last =
                    (0..times.len()).rev().max_by_key(|&place| times[place].start).unwrap_or(0);
                let seat = |((&gpu, &pause), span): ((&usize, &usize), &Span)| {
                    let (work, gap, mpi_call) = gap(gpu, pause);
                    // While the GPU still works, the host's waiting costs nothing.
                    let busy_ns = (gap.start - self.series[gpu].spans[pause].start).max(0);
                    let wait_ns =
                        ((times[last].start - span.start).min(span.duration()) - busy_ns).max(0);
                    Seat { wait_ns, mpi_call, ..Seat::new(gpu, work, None) }
                };
                let seats = gpus.iter().zip(pauses).zip(times).map(seat).collect();
                let transfer_ns = times[last].duration();
                let meeting = Meeting::new(matched_by, Some(gpus.len()), seats);
                meetings.push(Meeting { last: Some(last), transfer_ns, ..meeting });
            }
        }
        meetings
    }
}

/// The pause of each GPU, if all have one at some instant of `common`.
fn at_once(pauses: &[Vec<Span>], mut common: Span, tolerance: i64) -> Option<Vec<usize>> {
    let narrow = |own: &Vec<Span>| {
        let pause =
            own.partition_point(|span| span.start <= common.end + tolerance).checked_sub(1)?;
        let span = Some(own[pause]).filter(|span| span.meets(common, tolerance))?;
        common = Span { start: common.start.max(span.start), end: common.end.min(span.end) };
        Some(pause)
    };
    pauses.iter().map(narrow).collect()
}

/// Whether the ends of these pauses, by occasion and GPU, depend on the latest start and not on their own.
fn follow_the_last(times: &[Vec<Span>]) -> bool {
    let usual_extent = |time: fn(&Span) -> i64| {
        median(times.iter().map(|all| extent(all.iter().map(time)) as f64))
    };
    let (starts, ends) = (usual_extent(|span| span.start), usual_extent(|span| span.end));
    let latest: Vec<i64> =
        times.iter().map(|all| all.iter().map(|span| span.start).max().unwrap_or(0)).collect();
    let scatter = |values: Vec<f64>| {
        let middle = median(values.iter().copied());
        1_000.0 + quantile(values.iter().map(|value| (value - middle).abs()), 0.7)
    };
    // A GPU whose host pauses for longer after the barrier ends apart, but still follows.
    let steadiness = |gpu: usize| {
        let after_latest =
            times.iter().zip(&latest).map(|(all, latest)| (all[gpu].end - latest) as f64);
        scatter(after_latest.collect())
            / scatter(times.iter().map(|all| all[gpu].duration() as f64).collect())
    };
    2.0 * ends < starts && starts > SHORTEST_NS as f64
        || median((0..times[0].len()).map(steadiness)) < 0.5
}
