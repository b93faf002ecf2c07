//! Queries on real worker processes.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::thread;

use rocpd_benchmarks::{Kernel, Profile, TrainingJob};
use rocpd_tests::{Oracle, Run, Scratch, Table, Workers, assert_has, free_port};

const BY_NAME: &str = "SELECT name, count(*), sum(duration) FROM kernels GROUP BY name ORDER BY 1";

/// Six ranks in `job`, and SQLite's view of them.
fn job() -> (Scratch, Oracle) {
    let scratch = Scratch::new();
    let files = TrainingJob { ranks: 6, ..TrainingJob::default() }.write(scratch.path("job"));
    (scratch, Oracle::open(files.unwrap()))
}

fn query(scratch: &Scratch, addresses: &[&str], sql: &str) -> Run {
    let run = scratch.rocpd(["query", "-i", "job", "--format=csv", "-d", "out", "--query", sql]);
    run.args(["--workers", &addresses.join(",")]).env("ROCPD_CLUSTER_TOKEN", Workers::TOKEN)
}

fn on(workers: &Workers, scratch: &Scratch, flags: &[&str], sql: &str) -> Table {
    let cluster = workers.flags();
    scratch.query(["-i", "job", &cluster[0], &cluster[1]].iter().chain(flags), sql)
}

/// The address of a relay that shows `tap` all that passes, in either direction. It ends the
/// connection by returning false.
fn tapped(worker: &str, tap: impl Fn(&[u8]) -> bool + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let (worker, tap) = (worker.to_owned(), Arc::new(tap));
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(server) = TcpStream::connect(&worker) else { return };
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                let (tap, mut buffer) = (tap.clone(), [0; 4096]);
                thread::spawn(move || {
                    while let Ok(length @ 1..) = from.read(&mut buffer)
                        && tap(&buffer[..length])
                        && to.write_all(&buffer[..length]).is_ok()
                    {}
                    _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
                });
            }
        }
    });
    address
}

/// More than the handshake and the greeting take, and less than any query does.
const GREETING_BYTES: usize = 3000;

/// A relay that calls `then` for all that passes after the first `bytes`.
fn after(bytes: usize, worker: &str, then: impl Fn() -> bool + Send + Sync + 'static) -> String {
    let passed = AtomicUsize::new(0);
    tapped(worker, move |new| passed.fetch_add(new.len(), SeqCst) + new.len() <= bytes || then())
}

#[test]
fn workers_give_the_answers_of_one_process_in_the_same_order() {
    let ((scratch, oracle), three, one) = (job(), Workers::start(3), Workers::start(1));
    on(&three, &scratch, &[], BY_NAME).assert_matches(&oracle.query(BY_NAME));
    on(&one, &scratch, &[], BY_NAME).assert_matches(&oracle.query(BY_NAME));
    let flags =
        ["--engine=datafusion", "--start=20%", "--end=90%", "--per-host-window", "--ranks=1-5"];
    for sql in [
        "SELECT rank, hostname, source, guid, name, start FROM kernels",
        "SELECT name, start FROM kernels LIMIT 7 OFFSET 100",
        "SELECT rank, duration FROM kernels WHERE name LIKE '%a%' ORDER BY 2 DESC LIMIT 9",
        "SELECT rank, start FROM kernels ORDER BY name",
        "SELECT count(*), sum(1), count(DISTINCT name), group_concat(rank) FROM kernels",
        "SELECT count(*), max(start) FROM kernels WHERE rank = 99",
        "SELECT count(*) FROM kernels, rocpd_info_node",
        "SELECT rank, upper(name), max(duration) FROM kernels GROUP BY rank",
        "SELECT rank, sum(duration) * 100 / (SELECT sum(duration) FROM kernels) FROM kernels GROUP BY 1",
        "SELECT k.rank, count(*) FROM kernels k JOIN regions r USING (guid, stack_id) GROUP BY 1",
        "SELECT iif(start % 2, name, duration) FROM kernels",
        "SELECT * FROM device_utilization",
        "SELECT * FROM kernel_launches",
    ] {
        let local = scratch.query(["-i", "job"].iter().chain(&flags), sql);
        assert!(!local.rows.is_empty(), "{sql}");
        assert_eq!(on(&three, &scratch, &flags, sql).lines(), local.lines(), "{sql}");
    }
}

#[test]
fn each_worker_reads_only_its_share() {
    let (scratch, workers) = (Scratch::new(), Workers::start(3));
    for rank in 0..6 {
        let kernels = (0..500).map(|n| Kernel::new(["gemm", "copy"][n % 2], n as i64, 1000));
        scratch.profile(format!("job/{rank}.db"), &Profile::new().rank(rank, 6).with_all(kernels));
    }
    let plan = on(&workers, &scratch, &[], &format!("EXPLAIN ANALYZE {BY_NAME}")).lines();
    let shares = plan.iter().filter(|line| line.contains("ScanExec")).collect::<Vec<_>>();
    assert_eq!(shares.len(), 3, "{plan:#?}");
    let is_a_third = |line: &&String| line.contains("recordings=2") && line.contains("1.00 K");
    assert!(shares.iter().all(is_a_third), "{plan:#?}");
}

#[test]
fn summary_analyze_and_the_shell_use_workers_and_nothing_can_be_overheard() {
    let ((scratch, _), workers) = (job(), Workers::start(3));
    scratch.write("hosts", format!("# the job\r\n{}\r\n\r\n", workers.addresses[1..].join("\r\n")));
    let traffic = Arc::new(Mutex::new(Vec::new()));
    let seen = traffic.clone();
    let watched = tapped(&workers.addresses[0], move |bytes| {
        seen.lock().unwrap().extend(bytes);
        true
    });
    for command in ["summary", "analyze", "shell"] {
        let run = || scratch.rocpd([command, "-i", "job"]).stdin(format!("{BY_NAME};"));
        let spread = run().args(["--workers", &watched, "@hosts"]);
        let spread = spread.env("ROCPD_CLUSTER_TOKEN_FILE", workers.token_file()).succeeds();
        assert_eq!(spread.stdout, run().succeeds().stdout, "{command}");
        assert!(!spread.stderr.contains("locally"), "{command}: {}", spread.stderr);
        let bytes = std::mem::take(&mut *traffic.lock().unwrap());
        assert!(bytes.len() > GREETING_BYTES, "{command}");
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains(Workers::TOKEN) && !text.contains("rocpd_kernel"), "{command}");
    }
}

#[test]
fn a_worker_that_is_killed_at_any_moment_costs_a_second_run() {
    let scratch = Scratch::new();
    let job = TrainingJob { ranks: 6, steps: 40, ..TrainingJob::default() };
    job.write(scratch.path("job")).unwrap();
    let all = "SELECT * FROM kernels";
    scratch.rocpd(["query", "-i", "job", "--format=csv", "-d", "out", "--query", all]).succeeds();
    let expected = scratch.bytes("out/out.csv");
    // As its plan arrives, and when it has sent some rows.
    for bytes in [GREETING_BYTES, 40_000] {
        let workers = Arc::new(Workers::start(2));
        let victim = Arc::downgrade(&workers);
        let doomed = after(bytes, &workers.addresses[0], move || {
            victim.upgrade().inspect(|workers| workers.kill(0));
            false
        });
        let output = query(&scratch, &[&doomed, &workers.addresses[1]], all).succeeds();
        let is_told = output.stderr.contains(&doomed) && output.stderr.contains("runs again");
        assert!(is_told && !output.stderr.contains("locally"), "{}", output.stderr);
        assert!(scratch.bytes("out/out.csv") == expected);
    }
}

#[test]
fn a_worker_that_stalls_is_said_not_to_answer() {
    let ((scratch, oracle), workers) = (job(), Workers::start(2));
    let stalled = after(GREETING_BYTES, &workers.addresses[0], || {
        loop {
            thread::park();
        }
    });
    let said = query(&scratch, &[&stalled, &workers.addresses[1]], BY_NAME).succeeds().stderr;
    assert_has(&said, &format!("worker {stalled} does not answer; the query runs again"));
    scratch.csv("out/out.csv").assert_matches(&oracle.query(BY_NAME));
}

#[test]
fn without_the_last_worker_the_query_runs_locally() {
    let ((scratch, oracle), workers) = (job(), Workers::start(1));
    let doomed = after(GREETING_BYTES, &workers.addresses[0], || false);
    assert!(query(&scratch, &[&doomed], BY_NAME).succeeds().stderr.contains("no worker is left"));
    scratch.csv("out/out.csv").assert_matches(&oracle.query(BY_NAME));
}

#[test]
fn workers_on_other_hosts_shuffle_a_join_across_ranks() {
    let (scratch, oracle) = job();
    let sql = "SELECT a.name, count(*) FROM kernels a JOIN kernels b USING (id) GROUP BY 1";
    let hosts = rocpd_tests::repository().join("tests/suite/storage/hosts.sh");
    rocpd_tests::tool("ip");
    let run = scratch
        .command(rocpd_tests::tool("unshare"))
        .args(["--map-root-user", "--net", "bash"])
        .arg(hosts);
    let run = run.arg(rocpd_tests::program("rocpd"));
    let run = run.args(["query", "-i", "job", "--format=csv", "-d", "out", "--query", sql]);
    assert_eq!(
        run.env("ROCPD_CLUSTER_TOKEN", Workers::TOKEN).succeeds().stderr.matches("worker").count(),
        0
    );
    scratch.csv("out/out.csv").assert_matches(&oracle.query(sql));
}

#[test]
fn every_connection_needs_the_token() {
    let ((scratch, _), workers) = (job(), Workers::start(1));
    let address = workers.addresses[0].as_str();
    assert!(address.starts_with("127.0.0.1:"));
    let offer =
        |token| query(&scratch, &[address], BY_NAME).env("ROCPD_CLUSTER_TOKEN", token).fails();
    let refusal = offer("another-token-as-long");
    assert_eq!(refusal, format!("error: worker {address} has another token\n"));
    assert!(offer("short").contains("a token must be 16 to"));
    assert!(offer("").contains("need the job's token"));
    assert!(scratch.rocpd(["worker"]).fails().contains("need the job's token"));
    scratch
        .command("install")
        .args(["-m644".as_ref(), workers.token_file().as_os_str(), "t".as_ref()])
        .succeeds();
    assert!(scratch.rocpd(["worker", "--token-file=t"]).fails().contains("chmod 600"));

    // Neither a client without TLS nor one without a certificate gets an answer.
    for scheme in ["http", "https"] {
        let curl = scratch.command(rocpd_tests::tool("curl")).args(["-sik", "--noproxy", "*"]);
        let curl = curl.args(["--http2-prior-knowledge", "-X", "POST"]);
        let curl = curl.args(["-H", "content-type: application/grpc"]);
        let reply =
            curl.arg(format!("{scheme}://{address}/worker.WorkerService/GetWorkerInfo")).run();
        assert!(reply.status != Some(0) && reply.stdout.is_empty(), "{}", reply.stdout);
    }
}

#[test]
fn a_wrong_address_is_an_error() {
    let ((scratch, _), workers) = (job(), Workers::start(1));
    let error = |address: &str| query(&scratch, &[address], BY_NAME).fails();
    let vacant = format!("127.0.0.1:{}", free_port());
    assert!(
        error(&vacant).contains(&format!("worker {vacant} cannot be reached: Connection refused"))
    );
    for malformed in ["127.0.0.1", "127.0.0.1:port", "http://127.0.0.1:1"] {
        assert!(error(malformed).contains("is not HOST:PORT"));
    }
    assert!(
        error(",").contains("names no worker") && error("@none").contains("none: no such file")
    );
    let taken = scratch.rocpd(["worker", "--listen", &workers.addresses[0]]);
    assert!(taken.env("ROCPD_CLUSTER_TOKEN", Workers::TOKEN).fails().contains("cannot listen on"));
}

#[test]
fn a_file_that_differs_on_the_worker_is_an_error() {
    let (scratch, workers) = (Scratch::new(), Workers::start(1));
    let file = scratch.profile("job/a.db", &Profile::new().with(Kernel::new("gemm", 1, 2)));
    let changing = after(GREETING_BYTES, &workers.addresses[0], move || {
        std::fs::File::open(&file).unwrap().set_modified(std::time::UNIX_EPOCH).is_ok()
    });
    let error = query(&scratch, &[&changing], BY_NAME).fails();
    assert!(
        error.contains(&workers.addresses[0]) && error.contains("a.db: the file has changed"),
        "{error}"
    );
}

#[test]
fn what_only_sqlite_can_answer_runs_locally_and_says_so() {
    let (scratch, workers) = (Scratch::new(), Workers::start(2));
    let profile = Profile::new().with(Kernel::new("gemm", 1, 5));
    let change = format!("UPDATE rocpd_kernel_dispatch{} SET \"end\" = 2.5", profile.uuid());
    let file = scratch.profile("job/a.db", &profile.sql(change));
    let output = query(&scratch, &[&workers.addresses.join(",")], BY_NAME).succeeds();
    assert!(
        output.stderr.contains("runs locally") && output.stderr.contains("holds real"),
        "{}",
        output.stderr
    );
    scratch.csv("out/out.csv").assert_matches(&Oracle::open([file]).query(BY_NAME));
}

#[test]
fn workers_make_the_parquet_files_of_one_process_even_if_one_is_lost() {
    let ((scratch, _), workers) = (job(), Workers::start(2));
    let convert = |name: &str, addresses: &[&str]| {
        let run = scratch.rocpd(["convert", "job", "-f", "parquet", "--start=10%", "-d", name]);
        let run = run.args(["--region-categories", "KERNEL", "HIP"]);
        let run = run.args(addresses.iter().map(|address| format!("--workers={address}")));
        let said = run.env("ROCPD_CLUSTER_TOKEN", Workers::TOKEN).succeeds().stderr;
        let with_bytes = |file: String| (scratch.bytes(format!("{name}/{file}")), file);
        (scratch.files(name).into_iter().map(with_bytes).collect::<Vec<_>>(), said)
    };
    let (expected, _) = convert("alone", &[]);
    let total: usize = expected.iter().map(|(bytes, _)| bytes.len()).sum();

    let passed = Arc::new(AtomicUsize::new(0));
    let counter = passed.clone();
    let counted = tapped(&workers.addresses[0], move |new| {
        counter.fetch_add(new.len(), SeqCst);
        true
    });
    let (files, said) = convert("shared", &[&counted, &workers.addresses[1]]);
    assert!(files == expected && !said.contains("locally"), "{said}");
    assert!(passed.load(SeqCst) > total / 4, "{passed:?} of {total} bytes came from one worker");

    let dying = after(passed.load(SeqCst) * 3 / 4, &workers.addresses[0], || false);
    let (files, said) = convert("again", &[&dying, &workers.addresses[1]]);
    assert!(files == expected && said.contains("runs again without it"), "{said}");
}
