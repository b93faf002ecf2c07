//! The figures in `docs/diagnosis.md`. `JOBS=1000` tries more jobs, and `--no-capture` shows them.

use rocpd_job::{Cause, ClockMethod, Job};
use rocpd_simulator::{Fault, SimulatedJob, Tracing};

use crate::simulated::{main_straggler, model};

#[derive(Debug, Default)]
struct Score {
    jobs: usize,
    right_causes: usize,
    innocents_blamed: usize,
    faults_found: usize,
    gains_within_a_fifth: usize,
    right_steps: usize,
    measured_clocks: usize,
    clocks_within_10_us: usize,
    clocks_within_their_error: usize,
}

impl Score {
    /// Returns what was wrong.
    fn add(&mut self, simulated: &SimulatedJob) -> Vec<String> {
        let (job, truth) = (model(simulated), simulated.truth());
        let gains = job.forecast().map(|forecast| forecast.gains).unwrap_or_default();
        let culprits = simulated.fault.as_ref().map_or(&[][..], Fault::culprits);
        let mut faults = Vec::new();
        let mut count = |total: &mut usize, is_right: bool, fault: String| {
            *total += usize::from(is_right);
            faults.extend((!is_right).then_some(fault));
        };

        let found = simulated.fault.as_ref().and_then(|fault| {
            let first = gains.first().filter(|gain| gain.cause.name() == fault.cause());
            first.filter(|gain| gain.gpus == culprits)
        });
        let is_right = match simulated.fault {
            Some(_) => found.is_some(),
            None => !gains.is_empty() && !gains.iter().any(|gain| gain.cause.is_imbalance()),
        };
        let said: Vec<_> = gains
            .iter()
            .take(3)
            .map(|it| (it.cause, &it.gpus, (100.0 * it.share).round()))
            .collect();
        let said = format!("{said:?} for {:.0}%", truth.gain_percent());
        count(&mut self.right_causes, is_right, format!("cause {said}"));
        let blamed =
            gains.iter().filter(|gain| matches!(gain.cause, Cause::SlowRanks | Cause::SlowHost));
        let straggler = main_straggler(&job, &gains);
        let is_fair =
            blamed.flat_map(|gain| &gain.gpus).chain(&straggler).all(|gpu| culprits.contains(gpu));
        self.innocents_blamed += usize::from(!is_fair);
        count(&mut 0, is_fair, format!("innocent {said}"));
        if let Some(gain) = found {
            self.faults_found += 1;
            let is_near = (100.0 * gain.share / truth.gain_percent() - 1.0).abs() <= 0.2;
            count(&mut self.gains_within_a_fifth, is_near, format!("gain {said}"));
        }
        let ratio = job.step_ns() / truth.step_ns;
        count(
            &mut self.right_steps,
            (ratio - 1.0).abs() < 0.05,
            format!("steps {ratio:.2} of {}", job.counted.len()),
        );
        for (miss, error) in clock_misses(simulated, &job) {
            self.measured_clocks += 1;
            count(&mut self.clocks_within_10_us, miss <= 10_000, format!("clock {miss}"));
            count(
                &mut self.clocks_within_their_error,
                miss <= error,
                format!("error {miss} > {error}"),
            );
        }
        self.jobs += 1;
        faults
    }
}

/// For each clock that collectives set: how far it is off amid the steps, and how far it says it may be.
fn clock_misses(simulated: &SimulatedJob, job: &Job) -> Vec<(i64, i64)> {
    let work = &job.trace.gpus[0].work;
    let middle = work[work.len() / 2].span.start - simulated.clock(0)(0);
    let miss = |host: usize| {
        let offset =
            Some(job.offset(host)).filter(|offset| offset.method == ClockMethod::Collectives)?;
        let truth = simulated.clock(0)(middle) - simulated.clock(host)(middle);
        Some(((offset.offset_ns - truth).abs(), offset.error_ns))
    };
    (1..job.trace.hosts.len()).filter_map(miss).collect()
}

#[test]
fn the_cause_is_found_and_no_innocent_rank_is_blamed() {
    let number = |name: &str, default: u64| {
        std::env::var(name).map_or(default, |text| text.parse().unwrap())
    };
    let (first, count) = (number("FIRST_JOB", 0), number("JOBS", 40));
    let mut scores = [Tracing::Full, Tracing::Kernels].map(|tracing| (tracing, Score::default()));
    for seed in first..first + count {
        let drawn = SimulatedJob::random(seed);
        for (tracing, score) in &mut scores {
            let simulated = SimulatedJob { tracing: *tracing, ..drawn.clone() };
            let faults = score.add(&simulated);
            if !faults.is_empty() {
                println!("{simulated:?}\n    {}", faults.join("; "));
            }
        }
    }
    println!("{scores:#?}");
    for (_, score) in scores {
        assert!(100 * score.right_causes >= 95 * score.jobs);
        assert!(100 * score.innocents_blamed <= score.jobs);
        assert!(100 * score.gains_within_a_fifth >= 90 * score.faults_found);
        assert!(100 * score.right_steps >= 95 * score.jobs);
        assert!(100 * score.clocks_within_their_error >= 95 * score.measured_clocks);
    }
}
