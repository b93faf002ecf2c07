//! `rocpd analyze`.

use rocpd_benchmarks::simulator::{Fault, SimulatedJob, Tracing};
use rocpd_benchmarks::{Call, Direction, Kernel, Marker, MemoryCopy, Profile, TrainingJob, record};
use rocpd_tests::Scratch;

#[test]
fn the_step_and_the_most_valuable_fix_come_first_and_each_query_runs() {
    let fault = Some(Fault::SlowRanks { gpus: vec![2], factor: 1.5 });
    for tracing in [Tracing::Full, Tracing::Kernels] {
        let (scratch, job) =
            (Scratch::new(), SimulatedJob { fault: fault.clone(), tracing, ..Default::default() });
        record(&job, scratch.path("job")).unwrap();
        let said = scratch
            .rocpd(["analyze", "-i", "job", "-f", "console", "csv", "-d", "out"])
            .succeeds()
            .stdout;
        assert!(said.starts_with("4 ranks on 2 hosts. 10 steady steps of "), "{said}");
        assert!(
            said.contains("\n1. Rank 2 (node1, GPU 0, pid 4100) runs its kernels 50% slower"),
            "{said}"
        );

        let findings = scratch.csv("out/findings.csv");
        assert_eq!(findings.column("topic")[..2], ["job", "slow_ranks"]);
        let gain: f64 = findings.column("gain_percent")[1].parse().unwrap();
        assert!((gain - job.truth().gain_percent()).abs() < 2.0, "{gain}");
        for query in &findings.column("query")[1..] {
            assert!(
                said.contains(query) && !scratch.query(["-i", "job"], query).rows.is_empty(),
                "{query}"
            );
        }
    }
}

#[test]
fn a_job_too_large_for_the_memory_limit_is_refused_with_one_that_suffices() {
    let scratch = Scratch::new();
    let job = SimulatedJob { steps: 1600, tracing: Tracing::Kernels, ..Default::default() };
    record(&job, scratch.path("job")).unwrap();
    let analyze = |limit| scratch.rocpd(["analyze", "stragglers", "job", "--memory-limit", limit]);
    let said = analyze("16M").fails();
    assert!(said.contains("needs more memory than the limit of 16M"), "{said}");
    let (_, advice) = said.split_once("try `--memory-limit ").unwrap();
    analyze(advice.split('`').next().unwrap()).succeeds();
}

#[test]
fn rccls_ranges_give_each_collective_its_size_and_bandwidth() {
    let scratch = Scratch::new();
    record(&SimulatedJob { noise: 0.0, ..Default::default() }, scratch.path("job")).unwrap();
    let sql =
        "SELECT operation, bytes, members, count(DISTINCT communicator), round(avg(bus_gb_per_s))
               FROM collectives WHERE step > 0 AND matched_by = 'communicator' GROUP BY 1, 2, 3";
    assert_eq!(
        scratch.query(["-i", "job"], sql).lines(),
        ["AllReduce|4194304|2|2|49.0", "AllReduce|33554432|2|2|58.0"]
    );
}

#[test]
fn one_gpu_is_bound_by_its_launches_its_synchronising_calls_its_copies_or_its_kernels() {
    // In each 100 us a kernel is launched, and then the host may wait for it, or a copy may follow.
    for (kernel_ns, waits, copy_ns, bound) in [
        (10_000, false, 0, "launches"),
        (10_000, true, 0, "synchronising calls"),
        (10_000, false, 80_000, "copies"),
        (90_000, false, 0, "kernels"),
    ] {
        let mut profile = Profile::new();
        for (id, start) in (1..=20).map(|id| (id, 100_000_000_000 + 100_000 * id)) {
            let end = start + 5000 + kernel_ns;
            profile = (profile
                .with(Call::new("hipLaunchKernel", start, start + 2000).stack_id(id)))
            .with(Kernel::new("step", start + 5000, end).stack_id(id))
            .with_all(waits.then(|| Call::new("hipStreamSynchronize", start + 3000, end + 1000)))
            .with_all(
                (copy_ns > 0)
                    .then(|| MemoryCopy::new(Direction::DeviceToHost, 8, end, end + copy_ns)),
            );
        }
        let scratch = Scratch::new();
        scratch.profile("a.db", &profile);
        let said = scratch.rocpd(["analyze", "-i", "a.db"]).succeeds().stdout;
        assert!(said.contains(&format!("bound by its {bound}")), "{said}");
    }
}

#[test]
fn a_rank_whose_partners_are_missing_blames_nobody() {
    let scratch = Scratch::new();
    TrainingJob::default().write(scratch.path("job")).unwrap();
    let said = scratch.rocpd(["analyze", "-i", "job", "--ranks", "0"]).succeeds().stdout;
    assert!(said.contains("Its partners are unknown") && !said.contains("Rank"), "{said}");
    let output = scratch.rocpd(["analyze", "stragglers", "-i", "job", "--ranks", "0"]).succeeds();
    assert!(output.stdout.is_empty() && output.stderr.contains("the profiles of all ranks"));
}

#[test]
fn an_unfinished_profile_is_never_called_idle() {
    let scratch = Scratch::new();
    scratch.profile("a.db", &Profile::new().with(Call::new("hipLaunchKernel", 1, 5)));
    for command in [&["analyze"][..], &["analyze", "gaps"], &["summary", "--details"]] {
        let output = scratch.rocpd(command).args(["-i", "a.db"]).succeeds();
        let said = output.stdout + &output.stderr;
        assert!(
            said.contains("unfinished")
                && !said.contains("idle")
                && !said.contains("--kernel-trace"),
            "{said}"
        );
    }
}

#[test]
fn a_report_that_lacks_its_data_names_the_flag_to_add() {
    let scratch = Scratch::new();
    scratch.profile("empty.db", &Profile::new());
    scratch.profile("kernels.db", &Profile::new().with(Kernel::new("gemm", 1, 9)));
    for (input, report, advice) in [
        ("empty.db", "gaps", "--kernel-trace"),
        ("kernels.db", "launches", "--hip-trace"),
        ("kernels.db", "ranges", "--marker-trace"),
        ("kernels.db", "overlap", "--comm-pattern"),
        ("kernels.db", "steps", "--step"),
        ("kernels.db", "gains", "--step"),
        ("kernels.db", "collectives", "--comm-pattern"),
        ("kernels.db", "imbalance", "only one rank"),
        ("kernels.db", "memory", "--memory-copy-trace"),
        ("kernels.db", "memory", "--memory-allocation-trace"),
        ("kernels.db", "counters", "--pmc"),
    ] {
        let output = scratch.rocpd(["analyze", report, "-i", input]).succeeds();
        assert!(
            output.stdout.is_empty() && output.stderr.contains(advice),
            "{report}: {}",
            output.stderr
        );
    }
    assert!(
        scratch.rocpd(["analyze", "-i", "empty.db"]).succeeds().stdout.contains("--kernel-trace")
    );
    assert_eq!(scratch.rocpd(["analyze", "gap", "-i", "empty.db"]).run().status, Some(2));
}

#[test]
fn every_report_runs_in_datafusion() {
    let scratch = Scratch::new();
    TrainingJob { counters: 2, ..Default::default() }.write(scratch.path("job")).unwrap();
    let reports =
        "gaps launches ranges overlap imbalance stragglers memory counters steps collectives gains";
    let flags = ["-i", "job", "--engine", "datafusion", "-f", "csv", "-d", "out"];
    scratch.rocpd(["analyze"]).args(reports.split(' ')).args(flags).succeeds();
    let tables = "allocation_statistics clocks collective_summary comm_overlap counter_totals counters device_utilization gains gap_causes \
        gap_sizes idle_causes launch_latency longest_gaps memory_bandwidth memory_copy_summary range_summary \
        rank_breakdown rank_imbalance slowest_ranges step_summary stragglers";
    assert_eq!(scratch.files("out").join(" ").replace(".csv", ""), tables);
    assert_eq!(scratch.csv("out/stragglers.csv").integers("rank")[0], 2);
}

#[test]
fn reports_show_the_slow_step_its_launches_and_its_counters() {
    let scratch = Scratch::new();
    let profile = Profile::new()
        .with_all(
            [(100, 200), (200, 600), (600, 700)]
                .map(|(start, end)| Marker::range("step", start, end)),
        )
        .with(Call::new("hipLaunchKernel", 110, 114).stack_id(1))
        .with(Call::new("hipLaunchKernel", 210, 216).stack_id(2))
        .with(
            Kernel::new("gemm", 124, 134)
                .stack_id(1)
                .counter("WAVES", [1.0, 2.0])
                .counter("HITS", [5.0]),
        )
        .with(Kernel::new("gemm", 246, 276).stack_id(2).counter("WAVES", [3.0, 4.0]))
        .with(Kernel::new("scan", 300, 310).counter("HITS", [2.0]));
    scratch.profile("a.db", &profile);
    scratch
        .rocpd(["analyze", "ranges", "launches", "counters", "-i", "a.db", "-f", "csv", "-d", "."])
        .succeeds();
    assert_eq!(scratch.csv("slowest_ranges.csv").lines()[0], "step|2|0|200|400|200.0|200.0");
    assert_eq!(
        scratch.csv("launch_latency.csv").lines(),
        ["gemm|hipLaunchKernel|2|5.0|20.0|30|20.0"]
    );
    assert_eq!(scratch.csv("counters.csv").columns, ["name", "dispatches", "HITS", "WAVES"]);
    assert_eq!(scratch.csv("counters.csv").lines(), ["gemm|2|5.0|5.0", "scan|1|2.0|"]);
    assert_eq!(scratch.csv("counter_totals.csv").lines(), ["gemm|2|10.0|10.0", "scan|1|2.0|"]);
}

#[test]
fn names_stay_text_in_findings() {
    let scratch = Scratch::new();
    let name = "\u{1b}[2J</script><img src=x>\n2. forged";
    scratch.profile(
        "a.db",
        &Profile::new().host(name).with_all([Kernel::new(name, 1, 9), Kernel::new(name, 20, 29)]),
    );
    let output =
        scratch.rocpd(["analyze", "-i", "a.db", "-f", "console", "html", "-d", "."]).succeeds();
    assert!(
        !output.stdout.contains('\u{1b}') && !output.stdout.contains("\n2. forged"),
        "{}",
        output.stdout
    );
    assert!(output.stdout.contains("forged"));
    assert!(!scratch.read("analysis.html").contains("<img"));
}
