//! Puts the model together.

use std::ops::Range;

use crate::calls::{self, Call};
use crate::clocks::{Clocks, Offset};
use crate::lead::{self, Leads};
use crate::meetings::{self, Meeting};
use crate::statistics::mean;
use crate::steps::{self, Calendar, Steps};
use crate::trace::Trace;

/// One run, understood. GPUs and hosts are known by their places in its trace.
#[derive(Debug)]
pub struct Job {
    pub trace: Trace,
    /// For each GPU.
    pub steps: Vec<Option<Steps>>,
    pub calendar: Calendar,
    /// The steady steps that the user asks about, in order. Statements are about these, or about
    /// all the time that the user asks about if there are none.
    pub counted: Vec<usize>,
    pub(crate) leads: Vec<Leads>,
    pub(crate) calls: Vec<Vec<Call>>,
    pub(crate) clocks: Clocks,
    /// In order of time.
    pub(crate) meetings: Vec<Meeting>,
}

impl Job {
    /// `step` names the range or the kernel that begins each step, if the user has.
    pub fn new(trace: Trace, step: Option<&str>) -> Self {
        Self::build(trace, step, true)
    }

    /// Knows the clocks and who waits, but has steps only if those depend on them.
    pub fn for_waits(trace: Trace, step: Option<&str>) -> Self {
        Self::build(trace, step, false)
    }

    fn build(mut trace: Trace, step: Option<&str>, wants_steps: bool) -> Self {
        trace.sort();
        calls::mark_communication(&mut trace);
        let mut leads = lead::leads(&trace);
        let calls = calls::calls(&trace);
        let (clocks, mut meetings) = meetings::find(&trace, &mut leads, &calls);

        let mut steps = match wants_steps || meetings.is_empty() && trace.gpus.len() > 1 {
            true => steps::find(&trace, &leads, &calls, step),
            false => vec![None; trace.gpus.len()],
        };
        steps::agree(&trace, &clocks, &meetings::teams(&trace, &meetings), &mut steps);
        let calendar = Calendar::new(&steps, &leads);
        for (leads, steps) in leads.iter_mut().zip(&steps) {
            leads.opening = steps.as_ref().map(|steps| steps.cuts[0]);
        }
        if meetings.is_empty() {
            meetings = meetings::at_steps(&trace, &mut leads, &steps, &calendar);
        }
        let counted = counted(&trace, &steps, &calendar);
        Self { trace, steps, calendar, counted, leads, calls, clocks, meetings }
    }

    /// What turns the times of a host into the job's.
    pub fn offset(&self, host: usize) -> Offset {
        self.clocks.offset(host)
    }

    /// The mean duration of the counted steps. If the GPUs keep their own paces, it is the slowest's.
    pub fn step_ns(&self) -> f64 {
        let own =
            |steps: &Steps| mean(self.counted.iter().map(|&it| steps.span(it).duration() as f64));
        let mut means: Vec<f64> = self.steps.iter().flatten().map(own).collect();
        means.sort_by(f64::total_cmp);
        let are_tied = self.meetings.iter().any(|meeting| meeting.seats.len() > 1);
        let place = if are_tied { means.len() / 2 } else { means.len().saturating_sub(1) };
        means.get(place).copied().unwrap_or_default()
    }

    /// The counted step that is most like the mean.
    pub fn typical_step(&self) -> Option<usize> {
        let step_ns = self.step_ns();
        let miss = |step: &usize| (self.calendar.durations[*step] - step_ns).abs() as i64;
        self.counted.iter().copied().min_by_key(miss)
    }

    /// The work of a GPU that statements are about, by its places.
    pub fn counted_work(&self, gpu: usize) -> impl Iterator<Item = usize> {
        let own = &self.trace.gpus[gpu];
        let ranges: Vec<Range<usize>> = match &self.steps[gpu] {
            _ if self.counted.is_empty() => std::iter::once(0..own.work.len()).collect(),
            Some(steps) => self.counted.iter().map(|&step| steps.work(step)).collect(),
            None => Vec::new(),
        };
        let is_shown = |&index: &usize| !self.counted.is_empty() || own.shows(own.work[index].span);
        ranges.into_iter().flatten().filter(is_shown)
    }

    /// Whether statements are about that piece of work.
    pub(crate) fn counts(&self, gpu: usize, work: usize) -> bool {
        let own = &self.trace.gpus[gpu];
        if self.counted.is_empty() {
            return own.shows(own.work[work].span);
        }
        let step = self.steps[gpu].as_ref().and_then(|steps| steps.holding(work));
        step.is_some_and(|step| self.counted.binary_search(&step).is_ok())
    }
}

/// A window that is cut at markers misses the edges of the GPU's work, so a step's middle decides.
fn counted(trace: &Trace, steps: &[Option<Steps>], calendar: &Calendar) -> Vec<usize> {
    let stepped =
        || trace.gpus.iter().zip(steps).filter_map(|(gpu, steps)| Some((gpu, steps.as_ref()?)));
    let is_shown = |&step: &usize| {
        let showing = stepped().filter(|(gpu, steps)| {
            let middle = steps.span(step).start.midpoint(steps.span(step).end);
            gpu.window.is_none_or(|window| (window.start..window.end).contains(&middle))
        });
        2 * showing.count() >= stepped().count()
    };
    calendar.steady().filter(is_shown).collect()
}
