//! Who the others wait for. A GPU that came late because it had waited elsewhere passes the blame on.

use foldhash::HashMap;

use crate::breakdown::Breakdown;
use crate::gains::{Cause, Gain};
use crate::job::Job;
use crate::statistics::{fingerprint, heaviest};

/// The blame is passed on to whoever caused most of so many recent waits.
const MOST_WAITS: usize = 4096;
/// Waiting that is a smaller share of the work is noise.
const LEAST_COST: f64 = 0.1;

/// One GPU's part in the meetings that are counted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Straggler {
    pub collectives: i64,
    pub times_last: i64,
    pub wait_ns: i64,
    /// The waiting of others that has its root here.
    pub caused_wait_ns: i64,
}

#[derive(Clone, Copy)]
struct Wait {
    root: usize,
    duration: i64,
}

impl Job {
    /// The GPU that the others mostly wait for, if that costs them much and no gain explains it.
    ///
    /// `times` has the [`Job::counted_breakdown`] of each GPU.
    pub fn main_straggler(
        &self,
        stragglers: &[Straggler],
        times: &[Breakdown],
        gains: &[Gain],
    ) -> Option<usize> {
        let members = || (0..stragglers.len()).filter(|&gpu| stragglers[gpu].collectives > 0);
        let worst = members().max_by_key(|&gpu| stragglers[gpu].caused_wait_ns)?;
        let Straggler { collectives, times_last, wait_ns, caused_wait_ns } = stragglers[worst];
        let others = || members().filter(|&gpu| gpu != worst);
        let others_wait: f64 = others().map(|gpu| stragglers[gpu].wait_ns as f64).sum();
        let busy = |gpu: usize| {
            self.counted_work(gpu)
                .map(move |it| self.trace.gpus[gpu].work[it].span.duration() as f64)
        };
        let is_to_blame = 2 * times_last > collectives
            && caused_wait_ns as f64 >= 0.6 * (others_wait + wait_ns as f64)
            && 3.0 * wait_ns as f64 * others().count() as f64 <= others_wait
            && caused_wait_ns as f64 > LEAST_COST * others().flat_map(busy).sum::<f64>();
        if !is_to_blame {
            return None;
        }
        // Where all wait for their hosts, one is always last. That says little among few, or if it costs little.
        let others_time: f64 = others().map(|gpu| times[gpu].duration() as f64).sum();
        let is_weak = others().count() < 3 || others_wait < 2.0 * LEAST_COST * others_time;
        let explains = |gain: &Gain| {
            gain.cause.is_imbalance()
                || gain.cause == Cause::LaunchBound
                    && is_weak
                    && gain.share * others_time > others_wait
        };
        (!gains.iter().any(explains)).then_some(worst)
    }

    /// For each GPU.
    pub fn stragglers(&self) -> Vec<Straggler> {
        let mut all = vec![Straggler::default(); self.trace.gpus.len()];
        let mut waits: Vec<Vec<Wait>> = vec![Vec::new(); all.len()];
        // For each set of GPUs: how often, and for how long, each had waited when they last met.
        let mut marks: HashMap<u64, Vec<(usize, i64)>> = HashMap::default();
        for meeting in &self.meetings {
            let last = meeting.last.map(|last| meeting.seats[last]);
            let Some(last) =
                last.filter(|last| self.counts(last.gpu, last.work)).map(|last| last.gpu)
            else {
                continue;
            };
            let mut seats: Vec<_> =
                meeting.seats.iter().map(|seat| (seat.gpu, seat.wait_ns)).collect();
            seats.sort_unstable();
            let gpus: Vec<usize> = seats.iter().map(|seat| seat.0).collect();
            let marks = marks.entry(fingerprint(&gpus)).or_insert_with(|| vec![(0, 0); gpus.len()]);

            let (count, waited) = marks[gpus.partition_point(|&gpu| gpu < last)];
            let last_waited = all[last].wait_ns - waited;
            let recent = waits[last][count..].iter().rev().take(MOST_WAITS);
            let root = heaviest(recent.map(|wait| (wait.root, wait.duration as f64)))
                .map_or(last, |it| it.0);
            all[last].times_last += 1;
            for ((gpu, wait_ns), mark) in seats.into_iter().zip(marks) {
                let own_waited = all[gpu].wait_ns - mark.1;
                let passed =
                    if root == gpu { 0 } else { (last_waited - own_waited).clamp(0, wait_ns) };
                for (root, duration) in [(root, passed), (last, wait_ns - passed)] {
                    all[root].caused_wait_ns = all[root].caused_wait_ns.saturating_add(duration);
                    waits[gpu].extend((duration > 0).then_some(Wait { root, duration }));
                }
                all[gpu].collectives += 1;
                all[gpu].wait_ns = all[gpu].wait_ns.saturating_add(wait_ns);
                *mark = (waits[gpu].len(), all[gpu].wait_ns);
            }
        }
        all
    }
}
