//! What a fix would gain: the steady steps, replayed with one thing changed.

mod hosts;
mod order;
mod paces;
mod replay;

use foldhash::HashMap;
use hosts::Hosts;
use paces::Paces;
use replay::{Replay, Scenario, Task};

use crate::job::Job;
use crate::names::Name;
use crate::statistics::{heaviest, mean};
use crate::trace::WorkKind;

/// A replay that misses the real time by a larger share predicts nothing.
pub const MOST_ERROR: f64 = 0.1;
/// A smaller gain is noise.
const LEAST_GAIN: f64 = 0.02;
/// An imbalance that costs this much comes before gains that no fix may reach.
const NOTABLE_GAIN: f64 = 0.05;
/// Kernels always vary a little. Work is uneven if a GPU takes this much longer for a whole step,
/// or if evening it out gains as much.
const LEAST_UNEVENNESS: f64 = 0.1;
/// So many of the kernels that take longest are tried.
const KERNELS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// These GPUs run their kernels at their peers' median pace.
    SlowRanks,
    /// These GPUs' gaps shrink to their peers'.
    SlowHost,
    /// Equal kernels take their mean.
    UnevenWork,
    /// No host is ever late.
    LaunchBound,
    /// Transfers take no time.
    Transfer,
    /// One kernel runs twice as fast.
    Kernel,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::SlowRanks => "slow_ranks",
            Self::SlowHost => "slow_host",
            Self::UnevenWork => "uneven_work",
            Self::LaunchBound => "launch_bound",
            Self::Transfer => "transfer",
            Self::Kernel => "kernel",
        }
    }

    /// Whether it is a difference between the GPUs, and not a limit of them all.
    pub fn is_imbalance(self) -> bool {
        matches!(self, Self::SlowRanks | Self::SlowHost | Self::UnevenWork)
    }
}

/// A possible fix.
#[derive(Clone, Debug)]
pub struct Gain {
    pub cause: Cause,
    /// Those to blame, in ascending order. It is empty if the fix concerns all.
    pub gpus: Vec<usize>,
    pub subject: Option<String>,
    /// For slow ranks and uneven work, the share by which kernels take longer. For the other
    /// causes, the nanoseconds that a GPU spends on it in a step.
    pub amount: f64,
    /// The share of a step that it saves.
    pub share: f64,
}

#[derive(Clone, Debug)]
pub struct Forecast {
    /// The share by which the unchanged replay misses the real time.
    pub error: f64,
    /// The most valuable comes first. There are none if the error is too large.
    pub gains: Vec<Gain>,
}

impl Job {
    /// Gives `None` without steady steps, or without any computation in them.
    pub fn forecast(&self) -> Option<Forecast> {
        let replay = Replay::new(self)?;
        replay.tasks.iter().find(|task| task.kind == WorkKind::Compute)?;
        let mut trials = Trials::new(&replay);
        let error = trials.error();
        let mut gains = if error <= MOST_ERROR { trials.all() } else { Vec::new() };

        let launches = gains
            .iter()
            .find(|gain| gain.cause == Cause::LaunchBound)
            .map_or(0.0, |gain| gain.share);
        let leads = |gain: &Gain| {
            gain.cause.is_imbalance() && gain.share >= NOTABLE_GAIN.max(launches / 2.0)
        };
        gains.sort_by(|one, other| {
            leads(other).cmp(&leads(one)).then(other.share.total_cmp(&one.share))
        });
        Some(Forecast { error, gains })
    }
}

struct Trials<'a> {
    replay: &'a Replay<'a>,
    hosts: Hosts,
    /// The unchanged replay, and its time.
    base: Scenario,
    base_ns: f64,
    slow_host: Option<Gain>,
}

impl<'a> Trials<'a> {
    /// Replays with the shortest gaps first, and puts back those of slow hosts if they matter.
    fn new(replay: &'a Replay<'a>) -> Self {
        let hosts = Hosts::new(replay);
        let base = Scenario { host_factors: hosts.least(), ..replay.recorded.clone() };
        let mut trials = Self { replay, hosts, base, base_ns: 0.0, slow_host: None };
        trials.settle();
        if trials.error() > MOST_ERROR {
            trials.base.host_factors.fill(1.0);
            trials.settle();
        } else if trials.slow_host.is_none() {
            trials.drop_harmless_gaps();
        }
        trials
    }

    /// Gaps that hold nothing up are waits, and would shrink with any fix.
    fn drop_harmless_gaps(&mut self) {
        let mut gapless = self.base.clone();
        gapless.host_factors.fill(0.0);
        let gapless_ns = self.replay.run(&gapless);
        let least_ns = (1.0 - MOST_ERROR) * self.replay.real_ns;
        if gapless_ns >= least_ns.max((1.0 - LEAST_GAIN) * self.base_ns) {
            (self.base, self.base_ns) = (gapless, gapless_ns);
        }
    }

    fn settle(&mut self) {
        let (gpus, amount) = together(&self.hosts.slow);
        let mut changed = self.base.clone();
        gpus.iter().for_each(|&gpu| changed.host_factors[gpu] = 1.0);
        let slow_ns = self.replay.run(&changed);
        let mut fixed = changed.clone();
        gpus.iter().for_each(|&gpu| fixed.host_factors[gpu] = self.hosts.usual(gpu));
        let share = if gpus.is_empty() {
            0.0
        } else {
            (slow_ns - self.replay.run(&fixed)) / self.replay.real_ns
        };

        self.slow_host = (share >= LEAST_GAIN && self.replay.job.knows_waits()).then(|| {
            let subject = self.replay.job.main_activity(gpus.iter().copied()).map(str::to_owned);
            Gain { cause: Cause::SlowHost, gpus: gpus.clone(), subject, amount, share }
        });
        if self.slow_host.is_some() || gpus.is_empty() {
            (self.base, self.base_ns) = (changed, slow_ns);
        } else {
            self.base_ns = self.replay.run(&self.base);
        }
    }

    fn error(&self) -> f64 {
        (self.base_ns / self.replay.real_ns - 1.0).abs()
    }

    fn all(&mut self) -> Vec<Gain> {
        let mut gains = Vec::from_iter(self.slow_host.take());
        // A host that is never late is not slow either, so that alone is no second finding.
        let explained = gains.first().map_or(0.0, |gain| 1.5 * gain.share);
        gains.extend(Some(self.launch_bound()).filter(|gain| gain.share >= explained));
        if self.replay.gpus().count() > 1 && self.replay.job.knows_waits() {
            gains.extend(self.imbalances());
        }
        gains.extend(self.transfer());
        gains.extend(self.kernels());
        gains.retain(|gain| gain.share >= LEAST_GAIN);
        gains
    }

    /// The share of the real time that a change saves.
    fn saving(&self, change: impl FnOnce(&mut Scenario)) -> f64 {
        let mut scenario = self.base.clone();
        change(&mut scenario);
        (self.base_ns - self.replay.run(&scenario)) / self.base_ns.max(self.replay.real_ns)
    }

    /// Multiplies the durations of some work, and also says what it took of a GPU's step.
    fn scale(&self, cause: Cause, factor: f32, is_changed: impl Fn(&Task) -> bool) -> Gain {
        let mut total_ns = 0.0;
        let share = self.saving(|scenario| {
            let tasks = self.replay.tasks.iter().zip(scenario.durations_mut());
            for (_, duration) in tasks.filter(|(task, _)| is_changed(task)) {
                total_ns += f64::from(*duration);
                *duration *= factor;
            }
        });
        Gain { cause, gpus: Vec::new(), subject: None, amount: self.per_step(total_ns), share }
    }

    fn per_step(&self, total_ns: f64) -> f64 {
        // Kernels of several streams may overlap.
        (total_ns / self.replay.gpus().count() as f64).min(self.replay.real_ns)
            / self.replay.steps.len() as f64
    }

    fn text(&self, name: Name) -> String {
        self.replay.job.trace.names.text(name).to_owned()
    }

    fn imbalances(&self) -> Vec<Gain> {
        let paces = Paces::new(self.replay);
        let slow: Vec<(usize, f64)> =
            paces.slow().into_iter().map(|(gpu, pace)| (gpu, pace - 1.0)).collect();
        let (gpus, amount) = together(&slow);
        let share = if gpus.is_empty() {
            0.0
        } else {
            self.saving(|it| paces.catch_up(&gpus, it.durations_mut()))
        };
        let subject = paces.worst_kernel(&gpus).map(|name| self.text(name));

        let unevenness = paces.unevenness(&gpus);
        let mut gains = vec![Gain { cause: Cause::SlowRanks, gpus, subject, amount, share }];
        let evened = if self.replay.has_meetings() {
            self.saving(|it| paces.even_out(it.durations_mut()))
        } else {
            0.0
        };
        let beyond = evened - share.max(0.0);
        if beyond >= LEAST_UNEVENNESS || beyond >= LEAST_GAIN && unevenness >= LEAST_UNEVENNESS {
            let cause = Cause::UnevenWork;
            gains.push(Gain {
                cause,
                gpus: Vec::new(),
                subject: None,
                amount: unevenness,
                share: evened,
            });
        }
        gains
    }

    fn launch_bound(&self) -> Gain {
        let share = self.saving(|scenario| scenario.host_factors.fill(0.0));
        let subject = self.replay.job.main_activity(self.replay.gpus()).map(str::to_owned);
        let amount =
            self.per_step(self.replay.tasks.iter().map(|task| f64::from(task.host_ns)).sum());
        Gain { cause: Cause::LaunchBound, gpus: Vec::new(), subject, amount, share }
    }

    fn transfer(&self) -> Option<Gain> {
        let job = Some(self.replay.job).filter(|job| job.knows_waits())?;
        let replayed = job
            .collectives()
            .filter(|it| it.step.is_some_and(|step| self.replay.steps.contains(&step)));
        let ((operation, bytes), _) = heaviest(
            replayed.filter_map(|it| Some(((it.operation, it.bytes), it.transfer_ns? as f64))),
        )?;
        let subject = operation.map(|operation| match bytes {
            Some(bytes) => format!("{} of {}", operation.name(), size(bytes)),
            None => operation.name().to_owned(),
        });
        Some(Gain {
            subject,
            ..self.scale(Cause::Transfer, 0.0, |task| task.kind == WorkKind::Communication)
        })
    }

    fn kernels(&self) -> Vec<Gain> {
        let mut totals: HashMap<Name, i64> = HashMap::default();
        let all = self.replay.tasks.iter().zip(&*self.replay.recorded.durations);
        for (task, duration) in all.filter(|(task, _)| task.kind == WorkKind::Compute) {
            *totals.entry(task.name).or_default() += *duration as i64;
        }
        let mut totals: Vec<(i64, Name)> =
            totals.into_iter().map(|(name, total)| (-total, name)).collect();
        totals.sort_unstable();
        let gain = |&(_, name): &(i64, Name)| Gain {
            subject: Some(self.text(name)),
            ..self.scale(Cause::Kernel, 0.5, |task| {
                task.name == name && task.kind == WorkKind::Compute
            })
        };
        totals.iter().take(KERNELS).map(gain).collect()
    }
}

/// Of GPUs with their excesses, those that are about as bad as the worst, and their mean excess.
fn together(slow: &[(usize, f64)]) -> (Vec<usize>, f64) {
    let worst = slow.iter().map(|it| it.1).fold(0.0, f64::max);
    let alike = || slow.iter().filter(|it| 3.0 * it.1 >= worst);
    (alike().map(|it| it.0).collect(), mean(alike().map(|it| it.1)))
}

/// An exact size, in the largest unit that divides it.
fn size(bytes: i64) -> String {
    let unit = [(30, "GiB"), (20, "MiB"), (10, "KiB")]
        .into_iter()
        .find(|(shift, _)| bytes > 0 && bytes % (1 << shift) == 0);
    unit.map_or_else(
        || format!("{bytes} bytes"),
        |(shift, unit)| format!("{} {unit}", bytes >> shift),
    )
}
