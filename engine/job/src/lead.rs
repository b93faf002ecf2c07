//! What each piece of work waited for before it began.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use crate::cover::Cover;
use crate::index::Index;
use crate::statistics::{quantile, sample};
use crate::trace::{Gpu, LaunchKind, Region, RegionKind, Span, Trace, Work, WorkKind};

/// No GPU takes longer than this between two kernels that are both queued.
const SLOWEST_DISPATCH_NS: f64 = 10_000.0;
/// An idle GPU starts work within this time of its launch.
const LAUNCH_LATENCY_NS: i64 = 20_000;
/// A launch that takes this long is waiting for room in a full queue.
const BLOCKED_LAUNCH_NS: i64 = 200_000;
/// How many open regions are asked whether they fill a gap.
const DEEPEST_SEARCH: usize = 256;

/// The time before one piece of work. All indices are into the work of the same GPU.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lead {
    /// The work before it on its stream, and the work that ended last before it began.
    pub after: [Option<Index>; 2],
    /// When both had ended.
    pub ready: i64,
    /// The observed time from then to its start. Stamps that overlap make it negative.
    pub delay: i64,
    /// Whether the GPU did nothing meanwhile.
    pub is_idle: bool,
    /// Whether the GPU had nothing to compute because the launch came late.
    pub is_late: bool,
    /// Whether the host waited for the GPU since its previous launch.
    pub follows_synchronisation: bool,
    /// The innermost region of the process that fills most of the delay.
    pub activity: Option<Index>,
    /// The first part of the delay, in which it waited for other GPUs at an untraced barrier.
    pub barrier_ns: i64,
    /// Whether a barrier ended the delay, and the host added no more than its peers' did.
    pub is_at_barrier: bool,
    /// The first part of a communication kernel, in which it waited for its partners.
    pub spin_ns: i64,
}

/// The leads of one GPU's work.
#[derive(Debug)]
pub struct Leads {
    pub leads: Vec<Lead>,
    /// The delay of work that is already queued.
    pub dispatch_ns: i64,
    /// When its threads waited for it, as far as that was traced.
    pub blocked: Cover,
    pub unobserved: Cover,
    /// The first work of the first step, which does not hold its delay.
    pub opening: Option<usize>,
}

impl Leads {
    /// The time in which that work waited for its host.
    pub fn late_ns(&self, work: usize) -> i64 {
        let lead = &self.leads[work];
        let counts = lead.is_late && self.opening != Some(work);
        if counts { (lead.delay - lead.barrier_ns).max(0) } else { 0 }
    }

    /// The part of that which a host that is never late would save.
    pub fn host_ns(&self, work: usize) -> i64 {
        (self.late_ns(work) - self.dispatch_ns).max(0)
    }
}

pub fn leads(trace: &Trace) -> Vec<Leads> {
    let is_blocking = trace.names.answers(is_blocking);
    let leads_of = |gpu: &Gpu| {
        let regions = &trace.processes[gpu.process].regions;
        let (mut threads, mut full_queue) = (Vec::new(), Vec::new());
        for call in gpu.work.iter().filter_map(Work::call) {
            threads.extend(Some(call.thread).filter(|it| threads.last() != Some(it)));
            let is_blocked =
                call.kind == LaunchKind::Call && call.span.duration() > BLOCKED_LAUNCH_NS;
            full_queue.extend(is_blocked.then_some(call.span));
        }
        threads.sort_unstable();
        let waits = regions.iter().filter(|region| {
            region.kind == RegionKind::Call
                && is_blocking(region.name)
                && threads.binary_search(&region.thread).is_ok()
        });
        let blocked = Cover::new(waits.map(|region| region.span).chain(full_queue));

        let unobserved = Cover::new(gpu.unobserved.iter().copied());
        let mut leads: Vec<_> = follow(&gpu.work, |it| (it.span, it.stream), &unobserved).collect();
        let dispatch_ns = dispatch_ns(&gpu.work, &leads);
        mark_late(&gpu.work, &mut leads, dispatch_ns, &blocked);
        name_activities(&gpu.work, &mut leads, regions);
        Leads { leads, dispatch_ns, blocked, unobserved, opening: None }
    };
    trace.gpus.iter().map(leads_of).collect()
}

/// The gaps before some work. A call that fills none of them, and does not block, means nothing to
/// the model, so a reader can drop it.
pub struct Gaps(Vec<Span>);

impl Gaps {
    /// The work may be in any order.
    pub fn of(gpus: &[Gpu]) -> Self {
        let (mut gaps, nothing) = (Vec::new(), Cover::default());
        for gpu in gpus {
            let mut work: Vec<_> = gpu.work.iter().map(|work| (work.span, work.stream)).collect();
            work.sort();
            let leads = follow(&work, |it| *it, &nothing).zip(&work);
            let own = leads.map(|(lead, (span, _))| Span { start: lead.ready, end: span.start });
            gaps.extend(own.filter(|gap| gap.duration() > 0));
        }
        gaps.sort_by_key(|gap| gap.middle());
        Self(gaps)
    }

    pub fn has_any_filled_by(&self, call: Span) -> bool {
        let later = &self.0[self.0.partition_point(|gap| gap.middle() < call.start)..];
        later.iter().take_while(|gap| gap.middle() < call.end).any(|gap| fills(call, *gap))
    }
}

fn fills(region: Span, gap: Span) -> bool {
    region.overlap(gap) > gap.duration() / 2
}

/// Whether a call of this name waits for the GPU.
pub fn is_blocking(name: &str) -> bool {
    let is_runtime = ["hip", "cu"].iter().any(|prefix| name.starts_with(prefix));
    let is_copy_or_free = name.contains("Memcpy") || name.ends_with("Free");
    is_runtime && (name.contains("Synchronize") || is_copy_or_free && !name.contains("Async"))
}

/// `placed` gives the span and the stream of a piece of work.
fn follow<T>(
    work: &[T],
    placed: impl Fn(&T) -> (Span, u32),
    unobserved: &Cover,
) -> impl Iterator<Item = Lead> {
    let mut latest_of_stream: HashMap<u32, u32> = HashMap::default();
    // Most work is on the stream of the work before it, which spares the map.
    let mut previous_stream = None;
    let mut running: BinaryHeap<Reverse<(i64, u32)>> = BinaryHeap::new();
    let mut ended_last: Option<(i64, u32)> = None;
    (0..work.len() as u32).map(move |index| {
        let span_of = |index: u32| placed(&work[index as usize]).0;
        let (own, stream) = placed(&work[index as usize]);
        while let Some(&Reverse(ended)) = running.peek()
            && ended.0 <= own.start
        {
            ended_last = ended_last.max(Some(ended));
            running.pop();
        }
        let before = previous_stream.replace(stream).and_then(|previous| {
            if previous == stream {
                return Some(index - 1);
            }
            latest_of_stream.insert(previous, index - 1);
            latest_of_stream.get(&stream).copied()
        });
        // Stamps overlap a little. Work that overlaps much only shares the stream's number.
        let before = before.filter(|&before| {
            let before = span_of(before);
            2 * (before.end - own.start) <= before.duration()
        });
        let after = [before, ended_last.map(|(_, index)| index)];
        let ready = after.iter().flatten().map(|&index| span_of(index).end).max();
        let waited = Span { start: ready.unwrap_or(own.start), end: own.start };
        let is_idle = running.is_empty() && waited.duration() > 0;
        running.push(Reverse((own.end, index)));
        let delay = waited.duration() - unobserved.within(waited);
        let after = after.map(|index| Some(Index::new(index? as usize)));
        Lead { after, ready: waited.start, delay, is_idle, ..Lead::default() }
    })
}

fn dispatch_ns(work: &[Work], leads: &[Lead]) -> i64 {
    let is_queued =
        |work: &Work, lead: &Lead| work.call().is_none_or(|call| call.span.end <= lead.ready);
    let queued =
        sample(work, 4096).zip(sample(leads, 4096)).filter(|(work, lead)| is_queued(work, lead));
    let delays =
        queued.filter(|(_, lead)| lead.after[1].is_some()).map(|(_, lead)| lead.delay as f64);
    quantile(delays, 0.25).clamp(0.0, SLOWEST_DISPATCH_NS) as i64
}

fn mark_late(work: &[Work], leads: &mut [Lead], dispatch_ns: i64, blocked: &Cover) {
    let mut computing_until = i64::MIN;
    let mut previous_launch = None;
    for (work, lead) in work.iter().zip(leads) {
        let came_late = match work.call() {
            Some(call) => {
                let queued_ns = work.span.start - call.span.end;
                call.span.end > lead.ready && queued_ns <= LAUNCH_LATENCY_NS.max(lead.delay / 2)
            }
            None => lead.delay > 2 * dispatch_ns + 3_000,
        };
        lead.is_late = came_late && lead.delay > 0 && computing_until <= lead.ready;
        if let Some(call) = work.call() {
            let since = previous_launch.replace(call.span.start).unwrap_or(call.span.start);
            lead.follows_synchronisation =
                lead.is_late && blocked.within(Span { start: since, end: call.span.start }) > 0;
        }
        if work.kind != WorkKind::Communication {
            computing_until = computing_until.max(work.span.end);
        }
    }
}

/// A region that fills most of a gap holds its middle, so one sweep over the middles finds all.
fn name_activities(work: &[Work], leads: &mut [Lead], regions: &[Region]) {
    let mut open: Vec<u32> = Vec::new();
    let mut later = (0..).zip(regions).peekable();
    for (work, lead) in work.iter().zip(leads).filter(|(_, lead)| lead.is_idle || lead.is_late) {
        let gap = Span { start: lead.ready, end: work.span.start };
        let middle = gap.middle();
        while let Some((index, region)) = later.next_if(|(_, region)| region.span.start <= middle) {
            open.extend((region.span.end > middle).then_some(index));
        }
        open.retain(|&index| regions[index as usize].span.end > middle);
        open.drain(..open.len().saturating_sub(DEEPEST_SEARCH));
        // Other threads' calls, such as a watchdog's, do not hold up the launch. A range or MPI may.
        let filler = |own_thread: bool| {
            open.iter().rev().copied().find(|&index| {
                let region = &regions[index as usize];
                let is_eligible = match own_thread {
                    true => work.launch.is_some_and(|launch| launch.thread == region.thread),
                    false => matches!(region.kind, RegionKind::Range | RegionKind::Mpi),
                };
                let is_message = matches!(region.kind, RegionKind::Message(_));
                is_eligible && !is_message && fills(region.span, gap)
            })
        };
        lead.activity = filler(true).or_else(|| filler(false)).map(|it| Index::new(it as usize));
    }
}
