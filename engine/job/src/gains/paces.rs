//! How fast each GPU runs the kernels that its peers run too.

use foldhash::{HashMap, HashSet};

use super::replay::Replay;
use crate::index::Index;
use crate::names::Name;
use crate::sets::group_by;
use crate::statistics::{fingerprint, heaviest, mean, median, quantile};
use crate::trace::WorkKind;

/// GPUs of one model differ by less.
const LEAST_SLOWDOWN: f64 = 1.05;
/// A slow GPU is at least this slow in nearly every step.
const LEAST_IN_A_STEP: f64 = 1.02;

pub struct Paces<'a> {
    replay: &'a Replay<'a>,
    /// For each task that computes, its place in `batches`.
    batch_of: Vec<Option<Index>>,
    batches: Vec<Batch>,
    kernels: Vec<Kernel>,
    /// For each step and GPU, its time for its kernels, relative to the median GPU's in that step.
    by_step: Vec<Vec<f64>>,
}

/// The runs of one kernel on one GPU.
struct Batch {
    gpu: u32,
    /// Its place in `kernels`.
    kernel: u32,
    count: f64,
    total_ns: f64,
}

/// Sizes of one name are different kernels, if all GPUs have the same sizes.
struct Kernel {
    name: Name,
    /// The mean for a run on the median GPU.
    usual_ns: f64,
    /// The mean over all GPUs.
    mean_ns: f64,
}

impl<'a> Paces<'a> {
    pub fn new(replay: &'a Replay<'a>) -> Self {
        let sized = names_with_common_sizes(replay);
        // Growing it would copy it, and the room that stays unused takes no memory.
        let mut batches: Vec<Batch> = Vec::with_capacity(replay.tasks.len());
        let (mut kernels, mut known) = (Vec::new(), HashMap::default());
        let mut batch_of = Vec::with_capacity(replay.tasks.len());
        for gpu in replay.gpus() {
            let mut places: HashMap<(Name, u32), usize> = HashMap::default();
            batch_of.extend(replay.work_of(gpu).iter().map(|work| {
                let work = Some(work).filter(|work| work.kind == WorkKind::Compute)?;
                let size = if sized.contains(&work.name) { work.size.to_bits() } else { 0 };
                let place = *places.entry((work.name, size)).or_insert_with(|| {
                    let kernel = *known.entry((work.name, size)).or_insert_with(|| {
                        kernels.push(Kernel { name: work.name, usual_ns: 0.0, mean_ns: 0.0 });
                        kernels.len() as u32 - 1
                    });
                    batches.push(Batch { gpu: gpu as u32, kernel, count: 0.0, total_ns: 0.0 });
                    batches.len() - 1
                });
                batches[place].count += 1.0;
                batches[place].total_ns += work.span.duration() as f64;
                Some(Index::new(place))
            }));
        }
        let means = batches.iter().map(|batch| (batch.kernel, batch.total_ns / batch.count));
        for (kernel, means) in group_by(means) {
            let kernel = &mut kernels[kernel as usize];
            (kernel.usual_ns, kernel.mean_ns) = (median(means.iter().copied()), mean(means));
        }
        let mut paces = Self { replay, batch_of, batches, kernels, by_step: Vec::new() };
        paces.by_step = replay.steps.clone().map(|step| paces.in_step(step)).collect();
        paces
    }

    fn in_step(&self, step: usize) -> Vec<f64> {
        let pace = |gpu: usize| {
            let (mut own_ns, mut usual_ns) = (0.0, 0.0);
            for task in self.replay.tasks_in(gpu, step) {
                let Some(batch) = self.batch(task) else { continue };
                own_ns += f64::from(self.replay.recorded.durations[task]);
                usual_ns += self.kernel(batch).usual_ns;
            }
            if usual_ns > 0.0 { own_ns / usual_ns } else { 1.0 }
        };
        let paces: Vec<f64> = (0..self.replay.job.steps.len()).map(pace).collect();
        let usual = median(self.replay.gpus().map(|gpu| paces[gpu]));
        paces.iter().map(|pace| pace / usual).collect()
    }

    fn batch(&self, task: usize) -> Option<&Batch> {
        Some(&self.batches[self.batch_of[task]?.get()])
    }

    fn kernel(&self, batch: &Batch) -> &Kernel {
        &self.kernels[batch.kernel as usize]
    }

    /// What a batch would take on the median GPU.
    fn usual_ns(&self, batch: &Batch) -> f64 {
        batch.count * self.kernel(batch).usual_ns
    }

    /// The GPUs that are always slow, each with what its kernels' time is multiplied by.
    pub fn slow(&self) -> Vec<(usize, f64)> {
        let pace = |own: &[Batch]| {
            let usual_ns: f64 = own.iter().map(|batch| self.usual_ns(batch)).sum();
            (
                own[0].gpu as usize,
                own.iter().map(|batch| batch.total_ns).sum::<f64>() / usual_ns.max(1.0),
            )
        };
        let is_slow = |&(gpu, pace): &(usize, f64)| {
            pace >= LEAST_SLOWDOWN
                && quantile(self.by_step.iter().map(|paces| paces[gpu]), 0.1) >= LEAST_IN_A_STEP
        };
        self.batches.chunk_by(|one, other| one.gpu == other.gpu).map(pace).filter(is_slow).collect()
    }

    /// The kernel that loses most on these GPUs, which are in ascending order.
    pub fn worst_kernel(&self, gpus: &[usize]) -> Option<Name> {
        let own =
            self.batches.iter().filter(|batch| gpus.binary_search(&(batch.gpu as usize)).is_ok());
        Some(
            heaviest(
                own.map(|batch| (self.kernel(batch).name, batch.total_ns - self.usual_ns(batch))),
            )?
            .0,
        )
    }

    /// How much longer than the median GPU the slowest of a step usually takes, but for these GPUs.
    pub fn unevenness(&self, except: &[usize]) -> f64 {
        let others = || self.replay.gpus().filter(|gpu| except.binary_search(gpu).is_err());
        median(self.by_step.iter().map(|paces| others().map(|gpu| paces[gpu]).fold(1.0, f64::max)))
            - 1.0
    }

    /// Gives these GPUs the pace of their peers.
    pub fn catch_up(&self, gpus: &[usize], durations: &mut [f32]) {
        for (task, duration) in durations.iter_mut().enumerate() {
            if let Some(batch) =
                self.batch(task).filter(|batch| gpus.binary_search(&(batch.gpu as usize)).is_ok())
            {
                *duration *= (self.usual_ns(batch) / batch.total_ns.max(1.0)) as f32;
            }
        }
    }

    /// Gives equal kernels their mean.
    pub fn even_out(&self, durations: &mut [f32]) {
        for (task, duration) in durations.iter_mut().enumerate() {
            *duration =
                self.batch(task).map_or(*duration, |batch| self.kernel(batch).mean_ns as f32);
        }
    }
}

/// A kernel's sizes are compared one by one only if all its GPUs have the same. Otherwise a GPU
/// with a larger share of the work would have no peers.
fn names_with_common_sizes(replay: &Replay) -> HashSet<Name> {
    // A fingerprint of each kernel's sizes, as long as its GPUs agree.
    let mut common: HashMap<Name, Option<u64>> = HashMap::default();
    for gpu in replay.gpus() {
        let (mut seen, mut own) = (HashSet::default(), HashMap::<Name, u64>::default());
        for work in replay.work_of(gpu) {
            if seen.insert((work.name, work.size.to_bits())) {
                *own.entry(work.name).or_default() ^= fingerprint(work.size.to_bits());
            }
        }
        for (name, sizes) in own {
            let known = common.entry(name).or_insert(Some(sizes));
            known.take_if(|known| *known != sizes);
        }
    }
    common.into_iter().filter_map(|(name, sizes)| sizes.and(Some(name))).collect()
}
