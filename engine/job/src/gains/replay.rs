//! Runs some steady steps again, with other durations.
//!
//! A piece of work follows the one before it on its stream, and the one that ended last on its GPU
//! before it began. A collective ends at its members' latest start, plus its transfer.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use super::order::{self, Action};
use crate::index::Index;
use crate::job::Job;
use crate::meetings::{self, MatchedBy, Meeting, Seat};
use crate::names::Name;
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
    pub durations: Rc<Vec<f32>>,
    /// For each GPU, what the delays that its host causes are multiplied by.
    pub host_factors: Vec<f64>,
}

impl Scenario {
    pub fn durations_mut(&mut self) -> &mut [f32] {
        Rc::make_mut(&mut self.durations).as_mut_slice()
    }
}

/// A piece of work. Tasks are numbered through all GPUs, and their times count from the replay's start.
#[derive(Debug)]
pub struct Task {
    pub gpu: u32,
    pub name: Name,
    pub kind: WorkKind,
    after: [Option<Index>; 2],
    fixed_ns: f32,
    pub host_ns: f32,
    /// Its place among the [`Ties`], if it has any.
    ties: Option<Index>,
}

/// What holds back a few tasks.
#[derive(Debug)]
struct Ties {
    /// When what it follows outside the replay had ended.
    earliest: Option<f32>,
    /// The task before it that the host was late for too, without waiting for the GPU in between,
    /// and how far their starts lay apart. Faster kernels only make such a gap longer.
    paced_by: Option<(Index, f32)>,
    /// The computation amid which it began after a long delay, and how far that had come.
    amid: Option<(Index, f32)>,
}

pub struct Replay<'a> {
    pub job: &'a Job,
    pub steps: Range<usize>,
    pub tasks: Vec<Task>,
    ties: Vec<Ties>,
    /// The first task of each GPU, and the places of its work.
    firsts: Vec<(usize, Range<usize>)>,
    actions: Vec<Action>,
    meetings: usize,
    pub recorded: Scenario,
    /// How long these steps really took.
    pub real_ns: f64,
    /// Room for when each task ends, and until it starts, for when its barrier opened. Each run would
    /// otherwise have to be given it anew.
    ends: RefCell<Vec<f64>>,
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
        let recorded = Scenario {
            durations: Rc::new(Vec::with_capacity(count)),
            host_factors: vec![1.0; job.steps.len()],
        };
        let tasks = Vec::with_capacity(count);
        let mut replay = Self {
            job,
            steps,
            tasks,
            ties: Vec::new(),
            firsts,
            actions: Vec::new(),
            meetings: 0,
            recorded,
            real_ns: 0.0,
            ends: RefCell::default(),
        };

        let seated = |seat: &Seat| task_of(&replay.firsts[seat.gpu], seat.work);
        let inside = |meeting: &'a Meeting| {
            let tasks: Option<Vec<usize>> = meeting.seats.iter().map(seated).collect();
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

    /// What the tasks of a GPU stand for.
    pub fn work_of(&self, gpu: usize) -> &'a [Work] {
        &self.job.trace.gpus[gpu].work[self.firsts[gpu].1.clone()]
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
            let before = before.filter(|_| self.job.leads[gpu].opening != Some(first));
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
        let replayed = &self.firsts[gpu];
        let task_of = |work: usize| task_of(replayed, work).map(Index::new);
        let durations = Rc::make_mut(&mut self.recorded.durations);
        let mut last_late: Option<usize> = None;
        let (mut last_compute, mut latest_end) = (None, None);
        for index in replayed.1.clone() {
            let (work, lead) = (&own.work[index], &leads.leads[index]);
            let [in_collective, at_barrier] = is_met[self.tasks.len()];
            let barrier_ns = if at_barrier { lead.barrier_ns } else { 0 };
            let host_ns = leads.host_ns(index);

            let after = lead.after.map(|before| task_of(before?.get()));
            let outside = lead.after.iter().flatten().filter(|it| task_of(it.get()).is_none());
            let outside = outside.map(|before| own.work[before.get()].span.end).max();
            let is_first = leads.opening == Some(index) || lead.after == [None; 2];
            let earliest = if is_first { Some(work.span.start) } else { outside };

            let is_paced = |&before: &usize| {
                let kept_launching = || match own.work[before].call().zip(work.call()) {
                    Some((one, other)) => {
                        leads.blocked.within(Span { start: one.span.start, end: other.span.start })
                            == 0
                    }
                    None => before + 1 == index,
                };
                let spacing = work.span.start - own.work[before].span.start;
                !at_barrier && host_ns as f64 > LEAST_STARVING * spacing as f64 && kept_launching()
            };
            let paced_by = last_late.filter(is_paced).and_then(|before| {
                Some((task_of(before)?, (work.span.start - own.work[before].span.start) as f32))
            });
            last_late = if lead.is_late { Some(index) } else { last_late };
            last_late = last_late.filter(|_| work.kind != WorkKind::Communication);

            let is_delayed = !lead.is_late && lead.delay > LONGEST_DISPATCH_NS;
            let amid = last_compute.filter(|_| is_delayed).and_then(|beside: usize| {
                let span = Some(own.work[beside].span).filter(|it| it.end > work.span.start)?;
                let progress = (work.span.start - span.start) as f32 / span.duration() as f32;
                Some((task_of(beside)?, progress))
            });
            last_compute = if work.kind == WorkKind::Compute { Some(index) } else { last_compute };
            let has_delay = !is_first && amid.is_none();

            let ties = (earliest.is_some() || paced_by.is_some() || amid.is_some()).then(|| {
                let earliest = earliest.map(|time| since_origin(time) as f32);
                self.ties.push(Ties { earliest, paced_by, amid });
                Index::new(self.ties.len() - 1)
            });
            self.tasks.push(Task {
                gpu: gpu as u32,
                name: work.name,
                kind: work.kind,
                after,
                fixed_ns: if has_delay { (lead.delay - barrier_ns - host_ns) as f32 } else { 0.0 },
                host_ns: host_ns as f32,
                ties,
            });
            let spin_ns = if in_collective { lead.spin_ns } else { 0 };
            durations.push((work.span.duration() - spin_ns) as f32);
            latest_end = latest_end.max(Some(work.span.end));
        }
        self.real_ns = self.real_ns.max(latest_end.map_or(0.0, since_origin));
    }

    /// How long the steps would take.
    pub fn run(&self, scenario: &Scenario) -> f64 {
        let mut ends = self.ends.borrow_mut();
        ends.clear();
        ends.resize(self.tasks.len(), f64::NEG_INFINITY);
        let (ends, mut last_start) = (ends.as_mut_slice(), 0.0);
        let mut latest = vec![f64::NEG_INFINITY; self.meetings];
        let duration = |task: usize| f64::from(scenario.durations[task]);
        for action in &self.actions {
            match *action {
                Action::Arrive(task, meeting) => {
                    raise(&mut latest[meeting as usize], self.ready(task as usize, ends));
                }
                Action::Release(task, meeting) => ends[task as usize] = latest[meeting as usize],
                Action::Start(ref tasks) => {
                    for task in tasks.start as usize..tasks.end as usize {
                        last_start = self.start(task, scenario, ends);
                        ends[task] = last_start + duration(task);
                    }
                }
                Action::Join(meeting) => raise(&mut latest[meeting as usize], last_start),
                Action::Hold(task, meeting) => {
                    let task = task as usize;
                    raise(&mut ends[task], latest[meeting as usize] + duration(task));
                }
            }
        }
        let mut last = 0.0;
        ends.iter().for_each(|&end| raise(&mut last, end));
        last
    }

    /// When all that a task follows has ended.
    #[inline]
    fn ready(&self, task: usize, ends: &[f64]) -> f64 {
        let task = &self.tasks[task];
        let earliest = task.ties.and_then(|ties| self.ties[ties.get()].earliest);
        let mut ready = earliest.map_or(f64::NEG_INFINITY, f64::from);
        task.after.iter().flatten().for_each(|before| raise(&mut ready, ends[before.get()]));
        ready
    }

    #[inline]
    fn start(&self, index: usize, scenario: &Scenario, ends: &[f64]) -> f64 {
        let (task, mut queued) = (&self.tasks[index], ends[index]);
        // Only communication ends later than its duration says, and nothing is tied to that.
        let start_of = |task: Index| ends[task.get()] - f64::from(scenario.durations[task.get()]);
        raise(&mut queued, self.ready(index, ends));
        queued += f64::from(task.fixed_ns);
        let (host_ns, factor) = (f64::from(task.host_ns), scenario.host_factors[task.gpu as usize]);
        let ties = task.ties.map(|ties| &self.ties[ties.get()]);
        let mut start = match ties.and_then(|ties| ties.paced_by) {
            Some((before, spacing)) if factor > 0.0 => {
                queued.max(start_of(before) + f64::from(spacing) - (1.0 - factor) * host_ns)
            }
            _ => queued + factor * host_ns,
        };
        if let Some((beside, progress)) = ties.and_then(|ties| ties.amid) {
            let done_ns = f64::from(progress * scenario.durations[beside.get()]);
            raise(&mut start, start_of(beside) + done_ns);
        }
        start
    }
}

/// The task for a piece of work, given its GPU's first task and the work that is replayed.
fn task_of((first, replayed): &(usize, Range<usize>), work: usize) -> Option<usize> {
    replayed.contains(&work).then(|| first + work - replayed.start)
}

/// Quicker than `max`, which must look for NaNs.
#[inline]
fn raise(time: &mut f64, to: f64) {
    *time = if to > *time { to } else { *time };
}

/// The longest run of counted steps that adjoin, or a part from its middle.
fn choose_steps(job: &Job) -> Option<Range<usize>> {
    let run = job.counted.chunk_by(|one, next| one + 1 == *next).max_by_key(|run| run.len())?;
    let work: usize = job.steps.iter().flatten().map(|steps| steps.work(run[0]).len()).sum();
    let count = (MOST_WORK / work.max(1)).max(FEWEST_STEPS).min(run.len());
    let first = run[(run.len() - count) / 2];
    Some(first..first + count)
}
