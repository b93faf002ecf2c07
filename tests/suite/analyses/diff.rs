//! `rocpd diff`.

use rocpd_benchmarks::{Kernel, Marker, Profile};
use rocpd_tests::{Run, Scratch};

fn profile(steps: i64, kernels: &[(&str, i64)]) -> Profile {
    let kernel = |(at, (name, duration)): (i64, &(&str, i64))| {
        Kernel::new(*name, 1000 * at, 1000 * at + duration)
    };
    let step = |at| Marker::range("step", 10 * at, 10 * at + 5);
    Profile::new().with_all((1..).zip(kernels).map(kernel)).with_all((0..steps).map(step))
}

/// From 400 ns in one step to 500 ns in two.
fn compare(scratch: &Scratch, flags: &[&str]) -> Run {
    scratch.profile(
        "old.db",
        &profile(1, &[("gemm", 100), ("gemm", 100), ("gone", 150), ("same", 50)]),
    );
    scratch.profile(
        "new.db",
        &profile(2, &[("gemm", 140), ("gemm", 140), ("gemm", 140), ("new", 30), ("same", 50)]),
    );
    scratch
        .rocpd(["diff", "--baseline", "old.db", "-i", "new.db", "-f", "csv", "-d", "."])
        .args(flags)
}

#[test]
fn a_change_splits_into_count_and_speed() {
    let scratch = Scratch::new();
    let output = compare(&scratch, &[]).succeeds();
    let table = scratch.csv("out.csv");
    let columns = "name baseline_calls calls baseline_ns total_ns change_ns change_percent count_part_ns speed_part_ns";
    assert_eq!(table.columns.join(" "), columns);
    let rows = [
        "gemm|2|3|200|420|220|110.0|100|120",
        "gone|1|0|150|0|-150|-100.0|-150|0",
        "new|0|1|0|30|30||30|0",
        "same|1|1|50|50|0|0.0|0|0",
    ];
    assert_eq!(table.lines(), rows);
    assert!(output.stderr.contains("from 400 ns to 500 ns (+25.00%)"), "{}", output.stderr);
}

#[test]
fn per_range_divides_each_run_by_its_own_count() {
    let scratch = Scratch::new();
    compare(&scratch, &["--per-range", "step", "--fail-above", "0%"]).succeeds();
    assert!(
        scratch
            .csv("out.csv")
            .lines()
            .contains(&"gemm|2.0|1.5|200.0|210.0|10.0|5.0|-50.0|60.0".to_owned())
    );
    let error = compare(&scratch, &["--per-range", "Step"]).fails();
    assert!(error.contains("baseline: no ROCTx range has the text `Step`"), "{error}");
}

#[test]
fn fail_above_exits_with_3_and_still_writes_the_table() {
    for (limit, status) in
        [("24.9%", 3), ("25%", 0), ("25", 0), ("-5%", 3), ("nan", 2), ("five", 2)]
    {
        let scratch = Scratch::new();
        assert_eq!(
            compare(&scratch, &["--fail-above", limit]).run().status,
            Some(status),
            "{limit}"
        );
        assert_eq!(scratch.path("out.csv").exists(), status != 2);
    }
}

#[test]
fn a_run_without_kernels_is_an_error_and_no_speed_up() {
    let scratch = Scratch::new();
    scratch.profile("old.db", &profile(0, &[("gemm", 100)]));
    scratch.profile("new.db", &Profile::new());
    let run =
        scratch.rocpd(["diff", "--baseline", "old.db", "-i", "new.db", "--fail-above", "5%"]).run();
    assert_eq!(run.status, Some(1));
    assert!(run.stderr.contains("--kernel-trace"), "{}", run.stderr);
}
