//! No trace makes the model panic or hang.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use rocpd_job::{Job, Span, Trace};
use rocpd_simulator::{SimulatedJob, Tracing};

use crate::simulated::{main_straggler, trace};

/// Loses, moves and stretches a share of the work, by anything from a nanosecond to decades.
fn damage(trace: &mut Trace, random: &mut StdRng) {
    let share = [0.001, 0.02, 0.3, 0.97][random.random_range(0..4)];
    let farthest = random.random_range(10..62);
    for gpu in &mut trace.gpus {
        let first = gpu.work[0];
        gpu.work.retain(|_| !random.random_bool(share));
        gpu.work.push(first);
        for work in &mut gpu.work {
            let by = [(); 2].map(|()| {
                random.random_range(0..1_i64 << 61) >> random.random_range(62 - farthest..62)
            });
            let start = (work.span.start + if random.random() { by[0] } else { -by[0] }).max(0);
            let moved = Span::checked(start, start + by[1]).filter(|_| random.random_bool(share));
            work.span = moved.unwrap_or(work.span);
        }
        let mut some = || gpu.work[random.random_range(0..gpu.work.len())].span;
        let (one, other) = (some(), some());
        gpu.unobserved = Vec::from_iter(Span::checked(one.end, other.start));
        gpu.window = Span::checked(other.start, one.end);
    }
    for message in &mut trace.messages {
        message.peer = message.peer.map(|peer| peer + u32::from(random.random_bool(share / 10.0)));
    }
}

#[test]
fn damaged_traces_give_answers_that_add_up() {
    for seed in 0..std::env::var("JOBS").map_or(30, |count| count.parse().unwrap()) {
        let tracing = if seed % 2 == 0 { Tracing::Full } else { Tracing::Kernels };
        let mut trace = trace(&SimulatedJob { tracing, ..SimulatedJob::shaped(seed) });
        damage(&mut trace, &mut StdRng::seed_from_u64(seed));
        let job = Job::new(trace, (seed % 7 == 0).then_some("nccl"));
        let gains = job.forecast().map(|forecast| forecast.gains).unwrap_or_default();
        assert!(gains.iter().all(|gain| (0.0..=1.0).contains(&gain.share)), "{seed}: {gains:?}");
        main_straggler(&job, &gains);
        assert!(
            job.collectives()
                .all(|it| it.wait_ns.is_none_or(|wait| (0..=it.span.duration()).contains(&wait))),
            "{seed}"
        );
        assert!((0..job.trace.hosts.len()).all(|host| job.offset(host).error_ns >= 0), "{seed}");
        for gpu in 0..job.trace.gpus.len() {
            assert!(job.counted_breakdown(gpu).parts().iter().all(|part| *part >= 0), "{seed}");
            assert!(job.gaps(gpu).all(|gap| gap.span.duration() > 0), "{seed}");
        }
    }
}
