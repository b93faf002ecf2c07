//! Whole commands on S3, on many ranks, and when they run out of room or are stopped.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use rocpd_benchmarks::{Kernel, Profile, TrainingJob};
use rocpd_tests::{Oracle, Run, Scratch, Workers, program};

use rocpd_tests::s3::Bucket;

const KERNELS: &str = "SELECT rank, name, start, duration FROM kernels";

fn job() -> Scratch {
    let scratch = Scratch::new();
    TrainingJob::default().write(scratch.path("job")).unwrap();
    scratch
}

fn with_keys(run: Run, bucket: &Bucket) -> Run {
    bucket.variables(&[]).iter().fold(run, |run, (name, value)| run.env(name, value))
}

fn printed(scratch: &Scratch, input: &str) -> Run {
    scratch.rocpd(["query", "--query", KERNELS, "-f", "csv", "-o", "-", "-i", input])
}

/// Runs `rocpd` after a line of shell, such as a `ulimit`.
fn after(scratch: &Scratch, line: &str) -> Run {
    scratch.command("bash").args(["-c", &format!("{line}; exec \"$@\""), "-"]).arg(program("rocpd"))
}

#[test]
fn commands_read_from_s3_and_write_to_it() {
    let (scratch, bucket) = (job(), Bucket::create());
    bucket.put_folder(&scratch, "job");
    let expected = printed(&scratch, "job").succeeds().stdout;
    let (job, out) = (bucket.url("job/"), bucket.url("out"));
    let run =
        |words: &[&str]| with_keys(scratch.rocpd(words), &bucket).args(["-i", &job, "-d", &out]);
    run(&["convert", "-f", "parquet", "-o", "p"]).succeeds();
    run(&["merge"]).succeeds();
    run(&["summary", "-f", "csv"]).succeeds();
    scratch.rocpd(["summary", "-f", "csv", "-i", "job", "-d", "out"]).succeeds();
    assert_eq!(bucket.get("out/kernels_summary.csv"), scratch.bytes("out/kernels_summary.csv"));

    let workers = Workers::start_with(2, &bucket.variables(&[]));
    for input in ["job/", "job/*/*.db", "out/merged.db", "out/p*"] {
        let query = || with_keys(printed(&scratch, &bucket.url(input)), &bucket);
        assert_eq!(query().succeeds().stdout, expected, "{input}");
        assert_eq!(query().args(workers.flags()).succeeds().stdout, expected, "{input}");
    }
    let error = with_keys(printed(&scratch, "s3://absent/job"), &bucket).fails();
    assert_eq!(error, "error: s3://absent/job: no such bucket\n");
    assert_eq!(std::fs::read_dir(scratch.temporary_folder()).unwrap().count(), 0);
}

#[test]
fn a_package_that_is_sent_to_a_bucket_stays_in_that_bucket() {
    let (scratch, bucket) = (job(), Bucket::create());
    let run = scratch.rocpd(["package", "-i", "job", "-c", "--copy", "-d", &bucket.url("")]);
    with_keys(run, &bucket).succeeds();
    assert!(bucket.keys().iter().any(|key| key.ends_with(".rpdb/index.yaml")));
}

#[test]
fn a_public_package_is_read_over_https() {
    let (scratch, bucket) = (job(), Bucket::create_with_tls());
    scratch.rocpd(["package", "-i", "job", "--consolidate", "--copy", "-d", "p.rpdb"]).succeeds();
    bucket.put_folder(&scratch, "p.rpdb");
    bucket.make_public();
    let expected = printed(&scratch, "job").succeeds().stdout;
    let trusting =
        |input: &str| printed(&scratch, input).env("SSL_CERT_FILE", bucket.certificate());
    assert_eq!(trusting(&bucket.web_url("p.rpdb/index.yaml")).succeeds().stdout, expected);
    let unsigned = trusting(&bucket.url("p.rpdb/index.yaml")).arg("--no-sign-request");
    assert_eq!(unsigned.env("AWS_ENDPOINT_URL", bucket.endpoint()).succeeds().stdout, expected);
}

#[test]
fn there_can_be_more_ranks_than_file_descriptors() {
    let scratch = Scratch::new();
    for rank in 0..80 {
        let profile = Profile::new().rank(rank, 80).with(Kernel::new("gemm", 1, rank as i64 + 1));
        scratch.profile(format!("job/{rank}.db"), &profile);
    }
    let summary = after(&scratch, "ulimit -n 40").args(["summary", "-i", "job", "--threads=4"]);
    summary.args(["-f", "csv", "-d", "out"]).succeeds();
    assert_eq!(scratch.csv("out/kernels_summary.csv").rows[0][..3], ["gemm", "80", "3160"]);
}

#[test]
fn a_sort_can_spill_more_runs_than_there_are_file_descriptors() {
    let scratch = Scratch::new();
    let kernels = (1..=500).map(|n| Kernel::new("gemm", n, 1000));
    scratch.profile("a.db", &Profile::new().with_all(kernels));
    let sql = "EXPLAIN ANALYZE SELECT sum(r) FROM (SELECT rank() OVER (ORDER BY \
               printf('%0900d', a.id * 7919 % 500 * 500 + b.id)) AS r FROM kernels a, kernels b)";
    let flags = ["query", "-i", "a.db", "--threads=1", "--memory-limit=16M", "--engine=datafusion"];
    let run = after(&scratch, "ulimit -n 24").args(flags).args(["-f", "csv", "-o", "-"]);
    let plan = run.args(["--query", sql]).succeeds().stdout;
    let (_, rest) = plan.split_once("spill_count=").unwrap();
    assert!(rest.split(',').next().unwrap().parse::<u32>().unwrap() > 24, "{plan}");
}

#[test]
fn sorts_aggregates_and_joins_keep_to_the_memory_limit() {
    let scratch = Scratch::new();
    let kernels = (0..400).map(|n| Kernel::new("gemm", n * 7919 % 400, 1000));
    let oracle = Oracle::open([scratch.profile("a.db", &Profile::new().with_all(kernels))]);
    // 160,000 rows of 200 bytes.
    let pairs = format!(
        "WITH p AS (SELECT a.start * 400 + b.start AS n, (a.start * 400 + b.start) || '{}' AS t \
         FROM kernels a, kernels b)",
        "x".repeat(200)
    );
    for (operator, rest) in [
        (
            "SortExec",
            "SELECT sum(n * r % 1009) FROM (SELECT n, rank() OVER (ORDER BY t) AS r FROM p)",
        ),
        ("AggregateExec", "SELECT count(*), sum(n) FROM (SELECT max(n) AS n FROM p GROUP BY t)"),
    ] {
        let sql = format!("{pairs} {rest}");
        let flags = ["-i", "a.db", "--memory-limit=24M", "--threads=1", "--engine=datafusion"];
        scratch.query(flags, &sql).assert_matches(&oracle.query(&sql));
        let plan = scratch.query(flags, &format!("EXPLAIN ANALYZE {sql}")).lines();
        let spilled =
            |line: &String| line.contains("spill_count=") && !line.contains("spill_count=0");
        assert!(plan.iter().any(|line| line.contains(operator) && spilled(line)), "{plan:#?}");
    }
    let join = format!("{pairs} SELECT count(*), sum(a.n) FROM p a JOIN p b USING (t)");
    // SQLite takes minutes for this one. Each `n` below 160,000 matches only itself.
    let joined = scratch.query(["-i", "a.db", "--memory-limit=24M"], &join);
    assert_eq!(joined.rows, [["160000", "12799920000"]]);
}

#[test]
fn the_earlier_output_survives_a_write_error_and_a_signal() {
    let scratch = job();
    scratch.write("out/out.csv", "earlier");
    let query = ["query", "-i", "job", "-f", "csv", "-d", "out", "--query"];
    let limited = after(&scratch, "ulimit -f 8").args(query).arg(KERNELS);
    assert!(limited.fails().contains("out/out.csv: File too large"));

    let large = "SELECT a.*, b.name FROM kernels a, kernels b";
    let mut command = scratch.rocpd(query).arg(large).into_command();
    let mut process = command.stderr(Stdio::null()).spawn().unwrap();
    while scratch.files("out").len() == 1 {
        assert!(process.try_wait().unwrap().is_none(), "it ended before it was stopped");
        std::thread::sleep(Duration::from_millis(2));
    }
    scratch.command("bash").args(["-c", &format!("kill -TERM {}", process.id())]).succeeds();
    assert_eq!(process.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(std::fs::read_dir(scratch.path("out")).unwrap().count(), 1);
    assert_eq!(scratch.read("out/out.csv"), "earlier");
}
