//! What all the findings about one run draw on.

use itertools::Itertools;
use rocpd_job::{Breakdown, Forecast, Gain, Straggler, WorkKind};
use rocpd_query::Session;

use super::finding::Finding;
use super::words;
use crate::model::{Place, Run};
use crate::trace::Trace;

/// So many culprits are named with their hosts and GPUs.
const NAMED: usize = 4;

pub struct Case<'a> {
    pub session: &'a Session,
    pub run: &'a Run,
    pub run_count: usize,
    /// The counted time of all GPUs.
    pub time: Breakdown,
    /// That of each.
    pub times: Vec<Breakdown>,
    pub stragglers: Vec<Straggler>,
    pub forecast: Option<Forecast>,
    pub knows_waits: bool,
}

impl<'a> Case<'a> {
    /// Gives `None` if no kernel ran in the time that the user asks about.
    pub fn new(session: &'a Session, run: &'a Run, run_count: usize) -> Option<Self> {
        let job = &run.job;
        let times = run.gpus().map(|gpu| job.counted_breakdown(gpu)).collect_vec();
        let time: Breakdown = times.iter().copied().sum();
        (time.duration() > time.copy_ns + time.idle_ns).then(|| Self {
            session,
            run,
            run_count,
            time,
            times,
            stragglers: job.stragglers(),
            forecast: job.forecast(),
            knows_waits: job.knows_waits(),
        })
    }

    pub fn gains(&self) -> &[Gain] {
        self.forecast.as_ref().map_or(&[], |forecast| &forecast.gains)
    }

    /// A finding about these GPUs, or about all, that points at a typical step.
    pub fn finding(&self, topic: &str, gpus: &[usize], statement: String) -> Finding {
        let Run { number, job, places, .. } = self.run;
        let gpu = gpus.first().copied().or(job.steps.iter().position(Option::is_some)).unwrap_or(0);
        let step = job.typical_step().zip(job.steps[gpu].as_ref());
        let own = &job.trace.gpus[gpu];
        let span = step.map_or_else(|| own.clip(own.span()), |(step, steps)| steps.span(step));
        let ranks = self.run.ranks_of(gpus);
        let waiting =
            self.run.gpus().filter(|&gpu| !ranks.is_empty() && self.stragglers[gpu].wait_ns > 0);
        let waiting = waiting
            .sorted_by_key(|&gpu| -self.stragglers[gpu].wait_ns)
            .filter_map(|gpu| places[gpu].rank);
        Finding {
            run: Some(*number),
            waiting_ranks: waiting
                .filter(|rank| ranks.binary_search(rank).is_err())
                .unique()
                .collect(),
            ranks,
            rank: places[gpu].rank,
            step: step.map(|(step, _)| step as i64 + 1),
            start: Some(span.start),
            end: Some(span.end),
            ..Finding::new(topic, statement)
        }
    }

    /// All rows of a view that are about this run. `rest` may order and limit them.
    pub fn query(&self, view: &str, rest: &str) -> Option<String> {
        let filter = if self.run_count > 1 {
            format!(" WHERE run = {}", self.run.number)
        } else {
            String::new()
        };
        Some(format!("SELECT * FROM {view}{filter} {rest}").trim_end().to_owned())
    }

    /// Such as `Rank 6 (node1, GPU 2, pid 702)`, to begin a sentence.
    pub fn who(&self, gpus: &[usize]) -> String {
        let places = || gpus.iter().map(|&gpu| &self.run.places[gpu]);
        if gpus.len() > NAMED {
            let hosts =
                places().filter_map(|place| place.hostname.as_deref()).unique().collect_vec();
            let hosts = if hosts.is_empty() {
                String::new()
            } else {
                format!(" on {}", words::some_of(&hosts))
            };
            return format!(
                "Ranks {} ({} GPUs{hosts})",
                words::ranges(&self.run.ranks_of(gpus)),
                gpus.len()
            );
        }
        let one = |(index, place): (usize, &Place)| {
            let [rank, process] =
                if index == 0 { ["Rank", "A process"] } else { ["rank", "a process"] };
            let who = place.rank.map_or(process.to_owned(), |number| format!("{rank} {number}"));
            let facts = [
                place.hostname.clone(),
                place.gpu.map(|it| format!("GPU {it}")),
                place.pid.map(|it| format!("pid {it}")),
            ];
            format!("{who} ({})", facts.iter().flatten().join(", "))
                .trim_end_matches(" ()")
                .to_owned()
        };
        words::list(&places().enumerate().map(one).collect_vec())
    }

    /// What the shares of time are shares of.
    pub fn scope(&self) -> &'static str {
        if self.run.job.counted.is_empty() { "the time" } else { "a step" }
    }

    /// What the trace would need to tell more about idle time.
    pub fn idle_caveats(&self) -> Vec<String> {
        let work = || self.run.job.trace.gpus.iter().flat_map(|gpu| &gpu.work);
        let copies = (!work().any(|work| work.kind == WorkKind::Copy))
            .then(|| format!("Any copies count as idle: {}.", Trace::COPIES.lacking(self.session)));
        let launches = (!work().any(|work| work.call().is_some())).then(|| {
            format!("What the host did is unknown: {}.", Trace::LAUNCHES.lacking(self.session))
        });
        launches.into_iter().chain(copies).collect()
    }
}
