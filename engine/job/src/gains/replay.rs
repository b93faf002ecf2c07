//! Runs some steady steps again, with other durations.
//!
//! A piece of work follows the one before it on its stream, and the one that ended last on its GPU
//! before it began. A collective ends at its members' latest start, plus its transfer.

use std::cell::RefCell;
use std::ops::Range;

use super::order::{self, Action};
use crate::job::Job;
use crate::meetings::{self, MatchedBy, Meeting};
use crate::steps::Steps;
use crate::trace::{Span, Work, WorkKind};

/// More steps are replayed only while they hold less work than this.
const MOST_WORK: usize = 300_000;
const FEWEST_STEPS: usize = 3;
/// Work that begins later than this after it was ready waited for something else.
const LONGEST_DISPATCH_NS: i64 = 50_000;
/// A host that leaves the GPU idle for a smaller share of the time did not set the pace by chance.
const LEAST_STARVING: f64 = 0.1;

/// What may differ from the recorded run.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// For each task. That of communication is without its waiting.
    pub durations: Vec<f32>,
    /// For each GPU, what the delays that its host causes are multiplied by.
    pub host_factors: Vec<f64>,
}

/// A piece of work. Tasks are numbered through all GPUs, and their times count from the replay's start.
#[derive(Debug)]
pub struct Task {
    pub gpu: u32,
    work: u32,
    after: [Option<u32>; 2],
    /// When what it follows outside the replay had ended.
    earliest: f32,
    fixed_ns: f32,
    pub host_ns: f32,
    /// The task before it that the host was late for too, without waiting for the GPU in between,
    /// and how far their starts lay apart. Faster kernels only make such a gap longer.
    paced_by: Option<(u32, f32)>,
    /// The computation amid which it began after a long delay, and how far that had come.
    amid: Option<(u32, f32)>,
}

pub struct Replay<'a> {
    pub job: &'a Job,
    pub steps: Range<usize>,
    pub tasks: Vec<Task>,
    /// The first task of each GPU, and the places of its work.
    firsts: Vec<(usize, Range<usize>)>,
    actions: Vec<Action>,
    meetings: usize,
    pub recorded: Scenario,
    /// How long these steps really took.
    pub real_ns: f64,
    /// Room for the tasks' starts and ends, which each run would otherwise have to be given anew.
    times: RefCell<Vec<f64>>,
}

impl<'a> Replay<'a> {
    pub fn new(job: &'a Job) -> Option<Self> {
        let steps = choose_steps(job)?;
        let mut count = 0;
        let place = |own: &Option<Steps>| {
            let work = own
                .as_ref()
                .map_or(0..0, |own| own.work(steps.start).start..own.work(steps.end - 1).end);
            count += work.len();
            (count - work.len(), work)
        };
        let firsts = job.steps.iter().map(place).collect();
        let recorded = Scenario { durations: Vec::new(), host_factors: vec![1.0; job.steps.len()] };
        let tasks = Vec::with_capacity(count);
        let mut replay = Self {
            job,
            steps,
            tasks,
            firsts,
            actions: Vec::new(),
            meetings: 0,
            recorded,
            real_ns: 0.0,
            times: RefCell::default(),
        };

        let task_of = |gpu: usize, work: usize| replay.task_of(gpu, work);
        let inside = |meeting: &'a Meeting| {
            let tasks: Option<Vec<usize>> =
                meeting.seats.iter().map(|seat| task_of(seat.gpu, seat.work)).collect();
            Some((meeting, tasks.filter(|_| meeting.last.is_some())?))
        };
        let meetings: Vec<(&Meeting, Vec<usize>)> =
            job.meetings.iter().filter_map(inside).collect();
        // A wait for a partner outside the replay stays as it was.
        let mut is_met = vec![[false; 2]; count];
        for (meeting, tasks) in &meetings {
            tasks.iter().for_each(|&task| {
                is_met[task][usize::from(meeting.matched_by.is_barrier())] = true
            });
        }
        if meetings.iter().any(|(meeting, _)| meeting.matched_by == MatchedBy::Steps) {
            is_met.fill([false, true]);
        }
        for (gpu, origin) in replay.origins().into_iter().enumerate() {
            replay.add_tasks(gpu, origin, &is_met);
        }
        let predecessors = |task: usize| replay.tasks[task].after;
        let ranges = replay.firsts.iter().map(|(first, work)| *first..first + work.len());
        replay.actions = order::of(ranges.collect(), predecessors, &meetings);
        replay.meetings = meetings.len();
        Some(replay).filter(|replay| replay.real_ns > 0.0)
    }

    fn task_of(&self, gpu: usize, work: usize) -> Option<usize> {
        let (first, own) = &self.firsts[gpu];
        own.contains(&work).then(|| first + work - own.start)
    }

    /// The tasks of a GPU in one of the steps.
    pub fn tasks_in(&self, gpu: usize, step: usize) -> Range<usize> {
        let (first, own) = &self.firsts[gpu];
        let work = self.job.steps[gpu].as_ref().map_or(0..0, |steps| steps.work(step));
        first + work.start - own.start..first + work.end - own.start
    }

    /// The GPUs that take part.
    pub fn gpus(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.firsts.len()).filter(|&gpu| !self.firsts[gpu].1.is_empty())
    }

    pub fn work(&self, task: &Task) -> &'a Work {
        &self.job.trace.gpus[task.gpu as usize].work[task.work as usize]
    }

    pub fn has_meetings(&self) -> bool {
        self.meetings > 0
    }

    /// For each GPU, the job's time at which the last of its team had finished the steps before.
    fn origins(&self) -> Vec<i64> {
        let Job { trace, clocks, meetings, .. } = self.job;
        let finish = |gpu: usize| {
            let (own, first) = (&trace.gpus[gpu], self.firsts[gpu].1.start);
            let before = own.work[..first].iter().map(|work| work.span.end).max();
            let before = before.filter(|_| !self.job.leads[gpu].leads[first].opens_steps);
            clocks.to_job(own.host, before.unwrap_or(own.work[first].span.start))
        };
        let mut origins: Vec<i64> = (0..trace.gpus.len()).map(finish).collect();
        if meetings.iter().any(|meeting| meeting.matched_by == MatchedBy::Steps) {
            return origins;
        }
        for team in meetings::teams(trace, meetings) {
            let is_timed = team.iter().all(|&gpu| {
                clocks.are_synchronised(trace.gpus[gpu].host, trace.gpus[team[0]].host)
            });
            if is_timed {
                let latest = team.iter().map(|&gpu| origins[gpu]).max().unwrap_or(0);
                team.iter().for_each(|&gpu| origins[gpu] = latest);
            }
        }
        origins
    }

    /// `is_met` says of each task whether its collective, and its barrier, are replayed.
    fn add_tasks(&mut self, gpu: usize, origin: i64, is_met: &[[bool; 2]]) {
        let (own, leads) = (&self.job.trace.gpus[gpu], &self.job.leads[gpu]);
        let since_origin = |time: i64| (self.job.clocks.to_job(own.host, time) - origin) as f64;
        let mut last_late: Option<usize> = None;
        let (mut last_compute, mut latest_end) = (None, None);
        for index in self.firsts[gpu].1.clone() {
            let (work, lead) = (&own.work[index], &leads.leads[index]);
            let [in_collective, at_barrier] = is_met[self.tasks.len()];
            let barrier_ns = if at_barrier { lead.barrier_ns } else { 0 };
            let host_ns = lead.host_ns(leads.dispatch_ns);

            let after = lead.after.map(|before| Some(self.task_of(gpu, before? as usize)? as u32));
            let outside = lead
                .after
                .iter()
                .flatten()
                .filter(|&&before| self.task_of(gpu, before as usize).is_none());
            let outside = outside.map(|&before| own.work[before as usize].span.end).max();
            let is_first = lead.opens_steps || lead.after == [None; 2];
            let earliest = if is_first { Some(work.span.start) } else { outside };

            let is_paced = |&before: &usize| {
                let kept_launching = match own.work[before].call().zip(work.call()) {
                    Some((one, other)) => {
                        leads.blocked.within(Span { start: one.span.start, end: other.span.start })
                            == 0
                    }
                    None => before + 1 == index,
                };
                let spacing = work.span.start - own.work[before].span.start;
                kept_launching && !at_barrier && host_ns as f64 > LEAST_STARVING * spacing as f64
            };
            let paced_by = last_late.filter(is_paced).and_then(|before| {
                Some((
                    self.task_of(gpu, before)? as u32,
                    (work.span.start - own.work[before].span.start) as f32,
                ))
            });
            last_late = if lead.is_late { Some(index) } else { last_late };
            last_late = last_late.filter(|_| work.kind != WorkKind::Communication);

            let is_delayed = !lead.is_late && lead.delay > LONGEST_DISPATCH_NS;
            let amid = last_compute.filter(|_| is_delayed).and_then(|beside: usize| {
                let span = Some(own.work[beside].span).filter(|it| it.end > work.span.start)?;
                let progress = (work.span.start - span.start) as f32 / span.duration() as f32;
                Some((self.task_of(gpu, beside)? as u32, progress))
            });
            last_compute = if work.kind == WorkKind::Compute { Some(index) } else { last_compute };
            let has_delay = !is_first && amid.is_none();

            self.tasks.push(Task {
                gpu: gpu as u32,
                work: index as u32,
                after,
                earliest: earliest.map_or(f32::NEG_INFINITY, |time| since_origin(time) as f32),
                fixed_ns: if has_delay { (lead.delay - barrier_ns - host_ns) as f32 } else { 0.0 },
                host_ns: host_ns as f32,
                paced_by,
                amid,
            });
            let spin_ns = if in_collective { lead.spin_ns } else { 0 };
            self.recorded.durations.push((work.span.duration() - spin_ns) as f32);
            latest_end = latest_end.max(Some(work.span.end));
        }
        self.real_ns = self.real_ns.max(latest_end.map_or(0.0, since_origin));
    }

    /// How long the steps would take.
    pub fn run(&self, scenario: &Scenario) -> f64 {
        let mut times = self.times.borrow_mut();
        times.clear();
        times.resize(2 * self.tasks.len(), f64::NEG_INFINITY);
        let (starts, ends) = times.split_at_mut(self.tasks.len());
        let mut latest = vec![f64::NEG_INFINITY; self.meetings];
        let ready = |task: &Task, ends: &[f64]| {
            task.after
                .iter()
                .flatten()
                .map(|&before| ends[before as usize])
                .fold(f64::from(task.earliest), f64::max)
        };
        for &action in &self.actions {
            let (index, meeting) = action.places();
            let (task, duration) = (&self.tasks[index], f64::from(scenario.durations[index]));
            match action {
                Action::Arrive(..) => latest[meeting] = latest[meeting].max(ready(task, ends)),
                Action::Release(..) => starts[index] = latest[meeting],
                Action::Start(_) => {
                    let queued = ready(task, ends).max(starts[index]) + f64::from(task.fixed_ns);
                    let (host_ns, factor) =
                        (f64::from(task.host_ns), scenario.host_factors[task.gpu as usize]);
                    starts[index] = match task.paced_by {
                        Some((before, spacing)) if factor > 0.0 => queued.max(
                            starts[before as usize] + f64::from(spacing) - (1.0 - factor) * host_ns,
                        ),
                        _ => queued + factor * host_ns,
                    };
                    if let Some((beside, progress)) = task.amid {
                        let done_ns = f64::from(progress * scenario.durations[beside as usize]);
                        starts[index] = starts[index].max(starts[beside as usize] + done_ns);
                    }
                    ends[index] = starts[index] + duration;
                }
                Action::Join(..) => latest[meeting] = latest[meeting].max(starts[index]),
                Action::Hold(..) => ends[index] = ends[index].max(latest[meeting] + duration),
            }
        }
        ends.iter().copied().fold(0.0, f64::max)
    }
}

/// The longest run of counted steps that adjoin, or a part from its middle.
fn choose_steps(job: &Job) -> Option<Range<usize>> {
    let run = job.counted.chunk_by(|one, next| one + 1 == *next).max_by_key(|run| run.len())?;
    let work: usize = job.steps.iter().flatten().map(|steps| steps.work(run[0]).len()).sum();
    let count = (MOST_WORK / work.max(1)).max(FEWEST_STEPS).min(run.len());
    let first = run[(run.len() - count) / 2];
    Some(first..first + count)
}
