//! A made-up data-parallel training job.
//!
//! In each step a rank copies a batch to its GPU, launches the kernels of a forward and a backward
//! pass, and joins an all-reduce that ends when the slowest rank has arrived.

use std::path::{Path, PathBuf};

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use rayon::prelude::*;

use crate::{
    Allocation, Call, Direction, Event, Kernel, Marker, MemoryCopy, PcSample, Producer, Profile,
    Result, names,
};

const FIRST_PID: i64 = 4100;
const BATCH_BYTES: i64 = 4 << 20;
const BATCH_ADDRESS: u64 = 0x7f40_0000_0000;
const COMPUTE_STREAM: i64 = 1;
const COLLECTIVE_STREAM: i64 = 2;
const ALL_REDUCE_NS: i64 = 150_000;
/// The straggler's kernels take this share of the usual time.
const STRAGGLER_PERCENT: i64 = 130;
/// The other ranks' kernels take up to this share.
const JITTER_PERCENT: i64 = 105;
const MAX_LAUNCH_NS: i64 = 6_000;
const MAX_QUERY_NS: i64 = 900;
const CALL_GAP_NS: i64 = 100;
/// Time for everything in a step but the launches and the kernels.
const STEP_OVERHEAD_NS: i64 = 200_000;
/// Every second host has been up for so long that its clock is past 2^53.
const HOST_CLOCKS: [i64; 2] = [2_000_000_000_000, (1 << 53) + 1];

/// The shape of a job. Equal values give equal events.
#[derive(Clone, Debug)]
pub struct TrainingJob {
    pub seed: u64,
    pub ranks: usize,
    /// Each rank of a host has a GPU of its own. Pids repeat across hosts.
    pub ranks_per_host: usize,
    pub steps: usize,
    /// Compute kernels in one step. The all-reduce is one more.
    pub kernels_per_step: usize,
    /// Distinct names of compute kernels, at most.
    pub kernel_names: usize,
    /// API calls for each compute kernel, its launch included. With 0, only devices are traced.
    pub calls_per_kernel: usize,
    /// The rank that comes last to every all-reduce.
    pub straggler: Option<usize>,
    /// Hardware counters that are read for every dispatch.
    pub counters: usize,
    /// Readings of each counter in one dispatch.
    pub counter_instances: usize,
    /// Stochastic PC samples in each dispatch. They need `version` 3.0.6.
    pub samples_per_kernel: usize,
    /// See [`Profile::caches_per_gpu`].
    pub caches_per_gpu: u32,
    pub producer: Producer,
    pub version: String,
}

/// A small job: 4 ranks on 2 hosts, 8 steps of 12 kernels and an all-reduce. Rank 2 straggles.
impl Default for TrainingJob {
    fn default() -> Self {
        Self {
            seed: 0,
            ranks: 4,
            ranks_per_host: 2,
            steps: 8,
            kernels_per_step: 12,
            kernel_names: 10,
            calls_per_kernel: 1,
            straggler: Some(2),
            counters: 0,
            counter_instances: 2,
            samples_per_kernel: 0,
            caches_per_gpu: 2,
            producer: Producer::default(),
            version: "3".to_owned(),
        }
    }
}

impl TrainingJob {
    /// Writes `HOST/PID_results.db` for each rank, as `rocprofv3` does, and returns the paths by rank.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let folder = folder.as_ref();
        let model = self.model();
        (0..self.ranks).into_par_iter().map(|rank| self.write_rank(&model, rank, folder)).collect()
    }

    /// The kernels of a step, with their usual durations. A few names take most of the launches.
    fn model(&self) -> Vec<(String, i64)> {
        let mut random = StdRng::seed_from_u64(self.seed);
        let count = self.kernel_names.max(1);
        let durations: Vec<i64> = (0..count)
            .map(|index| random.random_range(4_000..if index % 5 < 2 { 240_000 } else { 30_000 }))
            .collect();
        (0..self.kernels_per_step)
            .map(|_| (random.random::<f64>().powi(2) * count as f64) as usize)
            .map(|index| (names::kernel(index), durations[index]))
            .collect()
    }

    fn write_rank(&self, model: &[(String, i64)], rank: usize, folder: &Path) -> Result<PathBuf> {
        let per_host = self.ranks_per_host.max(1);
        let (host, gpu) = (rank / per_host, (rank % per_host) as i64);
        let profile = Profile::new()
            .producer(self.producer)
            .version(&self.version)
            .seed(self.seed)
            .host(&format!("node{host}"))
            .pid(FIRST_PID + gpu)
            .command("python synthetic_training.py")
            .rank(rank, self.ranks)
            .gpus(per_host.min(self.ranks) as i64)
            .caches_per_gpu(self.caches_per_gpu);
        let path = folder.join(&profile.host).join(format!("{}_results.db", profile.pid));
        let simulation = || Simulation {
            job: self,
            model,
            gpu,
            slow: self.straggler == Some(rank),
            random: StdRng::seed_from_u64(
                self.seed.wrapping_mul(0x1_0000_0001).wrapping_add(rank as u64 + 1),
            ),
            now: HOST_CLOCKS[host % HOST_CLOCKS.len()],
            last_stack_id: 0,
            dispatches: 0,
            events: Vec::new(),
        };
        // `rocprofv3` writes one domain after another. Running the steps again for each domain
        // gives that order without keeping the events.
        let passes: &[&[u8]] = match self.producer {
            Producer::Rocprofv3 => &[&[0], &[1], &[2], &[4, 5], &[7]],
            Producer::Systems => &[&[0, 1, 2, 4, 5, 7]],
        };
        profile.write_streaming(&path, |writer| {
            for domains in passes {
                let mut simulation = simulation();
                for _ in 0..self.steps {
                    simulation.step();
                    let mut wanted = simulation
                        .events
                        .drain(..)
                        .filter(|event| domains.contains(&event.domain()));
                    wanted.try_for_each(|event| writer.add(&event))?;
                }
            }
            Ok(())
        })?;
        Ok(path)
    }
}

/// One rank on its way through the steps.
struct Simulation<'a> {
    job: &'a TrainingJob,
    model: &'a [(String, i64)],
    gpu: i64,
    slow: bool,
    random: StdRng,
    /// The clock of the CPU thread.
    now: i64,
    last_stack_id: i64,
    dispatches: i64,
    events: Vec<Event>,
}

impl Simulation<'_> {
    fn step(&mut self) {
        let start = self.now;
        let step = self.next_stack_id();
        let mut gpu_free = self.load_batch(step);
        let (forward, backward) = self.model.split_at(self.model.len().div_ceil(3));
        for (pass, kernels) in [("forward", forward), ("backward", backward)] {
            let (pass_start, range) = (self.now, self.next_stack_id());
            for (name, usual_ns) in kernels {
                gpu_free = self.launch(name, *usual_ns, gpu_free, range);
            }
            self.now += CALL_GAP_NS;
            self.host_event(
                Marker::range(pass, pass_start, self.now).stack_id(range).parent_stack_id(step),
            );
        }
        let end = start + self.slowest_arrival_ns() + ALL_REDUCE_NS;
        self.all_reduce(gpu_free, end, step);
        let wait = self.call("hipDeviceSynchronize", end - self.now, step);
        self.host_event(wait);
        let free =
            self.call("hipFree", 3_000, step).arg("void*", "ptr", format!("{BATCH_ADDRESS:#x}"));
        self.events.push(
            Allocation::free(BATCH_ADDRESS, free.start, free.end)
                .stack_id(self.last_stack_id)
                .into(),
        );
        self.host_event(free);
        self.host_event(Marker::range("step", start, self.now + CALL_GAP_NS).stack_id(step));
        self.now += 2 * CALL_GAP_NS;
    }

    /// A time by which every rank has arrived at the all-reduce, from the start of the step.
    fn slowest_arrival_ns(&self) -> i64 {
        let percent = if self.job.straggler.is_some() { STRAGGLER_PERCENT } else { JITTER_PERCENT };
        let queries = self.job.calls_per_kernel.saturating_sub(1) as i64;
        let launch_ns = MAX_LAUNCH_NS + CALL_GAP_NS + queries * (MAX_QUERY_NS + CALL_GAP_NS);
        let (mut launched, mut done) = (STEP_OVERHEAD_NS, 0);
        for (_, usual_ns) in self.model {
            launched += launch_ns;
            done = launched.max(done) + MAX_QUERY_NS + usual_ns * percent / 100;
        }
        launched.max(done)
    }

    /// Returns when the batch is on the GPU.
    fn load_batch(&mut self, step: i64) -> i64 {
        let malloc = self.call("hipMalloc", 8_000, step).arg(
            "unsigned long",
            "size",
            BATCH_BYTES.to_string(),
        );
        let allocation = Allocation::new(BATCH_ADDRESS, BATCH_BYTES, malloc.start, malloc.end);
        self.events.push(allocation.gpu(self.gpu).stack_id(self.last_stack_id).into());
        self.host_event(malloc);

        let call = self.call("hipMemcpyAsync", 5_000, step);
        self.host_event(call.arg("unsigned long", "sizeBytes", BATCH_BYTES.to_string()).arg(
            "hipMemcpyKind",
            "kind",
            "HostToDevice",
        ));
        let end = self.now + self.random.random_range(90_000..92_000);
        let copy = MemoryCopy::new(Direction::HostToDevice, BATCH_BYTES, self.now, end)
            .dst_address(BATCH_ADDRESS);
        self.events
            .push(copy.gpu(self.gpu).stream(COMPUTE_STREAM).stack_id(self.last_stack_id).into());
        end
    }

    /// Returns when the kernel ends.
    fn launch(&mut self, name: &str, usual_ns: i64, gpu_free: i64, range: i64) -> i64 {
        for query in 1..self.job.calls_per_kernel {
            let duration = self.random.random_range(150..=MAX_QUERY_NS);
            let call = match query % 4 {
                1 => self.call("hipGetDevice", duration, range).arg(
                    "int*",
                    "deviceId",
                    "0x7ffc2d1e04ac",
                ),
                2 => self.call("hipSetDevice", duration, range).arg("int", "deviceId", "0"),
                3 => self
                    .call("__hipPushCallConfiguration", duration, range)
                    .category("HIP_COMPILER_API_EXT"),
                _ => self.call("hipGetLastError", duration, range),
            };
            self.host_event(call);
        }
        let duration = self.random.random_range(2_500..=MAX_LAUNCH_NS);
        let call = self
            .call("hipLaunchKernel", duration, range)
            .arg("const void*", "function_address", "0x7f3a5c2e81d0")
            .arg("dim3", "numBlocks", "{z=1, y=1, x=304}")
            .arg("dim3", "dimBlocks", "{z=1, y=1, x=256}")
            .arg("ihipStream_t*", "stream", "0x55d0c4a7e2b0");
        self.host_event(call);

        let start = self.now.max(gpu_free) + self.random.random_range(0..=MAX_QUERY_NS);
        let longest = usual_ns * if self.slow { STRAGGLER_PERCENT } else { JITTER_PERCENT } / 100;
        let end = start + longest - self.random.random_range(0..=usual_ns / 10);
        self.dispatch(
            Kernel::new(name, start, end).grid([256 * (1 + usual_ns / 100), 1, 1]),
            COMPUTE_STREAM,
        );
        end
    }

    fn all_reduce(&mut self, gpu_free: i64, end: i64, step: i64) {
        let call = self.call("ncclAllReduce", 9_000, step).category("RCCL_API");
        self.host_event(call);
        self.dispatch(
            Kernel::new(names::COLLECTIVE, self.now.max(gpu_free), end),
            COLLECTIVE_STREAM,
        );
    }

    /// Adds a kernel that the latest call launched.
    fn dispatch(&mut self, kernel: Kernel, stream: i64) {
        let mut kernel =
            kernel.gpu(self.gpu).queue(stream).stream(stream).stack_id(self.last_stack_id);
        for counter in 0..self.job.counters {
            let readings = (0..self.job.counter_instances)
                .map(|_| f64::from(self.random.random_range(0..100_000)));
            kernel = kernel.counter(names::counter(counter), readings);
        }
        let (start, duration) = (kernel.start, kernel.end - kernel.start);
        self.events.push(kernel.into());
        self.dispatches += 1;
        let count = self.job.samples_per_kernel as i64;
        for index in 0..count {
            self.sample(start + duration * index / count);
        }
    }

    /// Adds a PC sample of the latest kernel.
    fn sample(&mut self, timestamp: i64) {
        let [place, outcome, chiplet, wave, simd, unit, group, ..] =
            self.random.random::<[u8; 8]>().map(u32::from);
        let hardware =
            [chiplet % 8, wave % 10, simd % 4, 0, unit % 10, 0, unit % 4, group % 16, 0, 0, 0];
        let (position, flags) = ([wave % 4, group, 0, 0], self.random.random::<u32>());
        let arbiter = (0..17).map(|bit| flags >> bit & 1);
        let fields: Vec<u32> = hardware.into_iter().chain(position).chain(arbiter).collect();
        let sample = PcSample::new(timestamp, 1, u64::from(0x1000 + 4 * place));
        let sample = sample.dispatch_id(self.dispatches).fields(&fields);
        let kind = i64::from(1 + place % 7);
        self.events
            .push(if outcome % 3 == 0 { sample.issued(kind) } else { sample.stalled(kind) }.into());
    }

    /// Spends the thread's time on a call.
    fn call(&mut self, name: &str, duration: i64, parent: i64) -> Call {
        let start = self.now + CALL_GAP_NS;
        self.now = start + duration;
        Call::new(name, start, self.now).stack_id(self.next_stack_id()).parent_stack_id(parent)
    }

    fn host_event(&mut self, event: impl Into<Event>) {
        if self.job.calls_per_kernel > 0 {
            self.events.push(event.into());
        }
    }

    fn next_stack_id(&mut self) -> i64 {
        self.last_stack_id += 1;
        self.last_stack_id
    }
}
