//! Queries on real worker processes.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use rocpd_benchmarks::{Kernel, Profile, TrainingJob};
use rocpd_tests::{Oracle, Run, Scratch, Table, Workers, free_port};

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

/// The address of a relay that shows `tap` all that passes, in either direction. It may change
/// the bytes, and ends the connection by returning false.
fn tapped(worker: &str, tap: impl Fn(&mut [u8]) -> bool + Send + Sync + 'static) -> String {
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
                        && tap(&mut buffer[..length])
                        && to.write_all(&buffer[..length]).is_ok()
                    {}
                    _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
                });
            }
        }
    });
    address
}

fn find(bytes: &[u8], text: &str) -> Option<usize> {
    bytes.windows(text.len()).position(|window| window == text.as_bytes())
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
    ] {
        let local = scratch.query(["-i", "job"].iter().chain(&flags), sql);
        assert!(!local.rows.is_empty(), "{sql}");
        assert_eq!(on(&three, &scratch, &flags, sql).lines(), local.lines(), "{sql}");
    }
}

#[test]
fn each_worker_reads_only_its_share_and_sends_only_its_groups() {
    let (scratch, workers) = (Scratch::new(), Workers::start(3));
    for rank in 0..6 {
        let kernels = (0..500).map(|n| Kernel::new(["gemm", "copy"][n % 2], n as i64, 1000));
        scratch.profile(format!("job/{rank}.db"), &Profile::new().rank(rank, 6).with_all(kernels));
    }
    let plan = on(&workers, &scratch, &[], &format!("EXPLAIN ANALYZE {BY_NAME}"));
    let lines: Vec<_> =
        plan.column("plan").into_iter().filter(|l| l.contains(" worker ")).collect();
    assert_eq!(lines.len(), 3, "{:#?}", plan.lines());
    for (index, (line, address)) in lines.iter().zip(&workers.addresses).enumerate() {
        let ranks = format!("ranks={}-{}", 2 * index, 2 * index + 1);
        let (before, after) = line.trim().split_once(", bytes_read=").unwrap();
        assert_eq!(before, format!("worker {address}: recordings=2, {ranks}, rows_read=1000"));
        let (bytes, sent) = after.split_once(", ").unwrap();
        assert!((1..2 * scratch.bytes("job/0.db").len()).contains(&bytes.parse().unwrap()));
        assert_eq!(sent.split(',').next(), Some("rows_sent=2"));
    }
}

#[test]
fn summary_analyze_and_the_shell_use_workers() {
    let ((scratch, _), workers) = (job(), Workers::start(3));
    scratch.write("hosts", format!("# the job\r\n{}\r\n\r\n", workers.addresses[1..].join("\r\n")));
    let shares = Arc::new(AtomicUsize::new(0));
    let seen = shares.clone();
    let watched = tapped(&workers.addresses[0], move |bytes| {
        seen.fetch_add(find(bytes, "\"shape\"").iter().count(), Ordering::SeqCst);
        true
    });
    for command in ["summary", "analyze", "shell"] {
        let run = || scratch.rocpd([command, "-i", "job"]).stdin(format!("{BY_NAME};"));
        let spread = run().args(["--workers", &watched, "@hosts"]);
        let spread = spread.env("ROCPD_CLUSTER_TOKEN_FILE", workers.token_file()).succeeds();
        assert_eq!(spread.stdout, run().succeeds().stdout, "{command}");
        assert!(!spread.stderr.contains("locally"), "{command}: {}", spread.stderr);
        assert!(shares.swap(0, Ordering::SeqCst) > 0, "{command}");
    }
}

#[test]
fn the_share_of_a_worker_that_is_killed_runs_on_another() {
    let ((scratch, oracle), workers) = (job(), Arc::new(Workers::start(3)));
    let (others, victim) = (workers.addresses.clone(), Arc::downgrade(&workers));
    let doomed = tapped(&others[1], move |bytes| {
        if find(bytes, "\"shape\"").is_some() {
            victim.upgrade().unwrap().kill(1);
        }
        true
    });
    let output = query(&scratch, &[&others[0], &doomed, &others[2]], BY_NAME).succeeds();
    assert!(output.stderr.contains(&format!("worker {doomed} was lost")), "{}", output.stderr);
    scratch.csv("out/out.csv").assert_matches(&oracle.query(BY_NAME));
}

#[test]
fn a_worker_that_is_killed_after_sending_rows_fails_the_query() {
    let (scratch, workers) = (Scratch::new(), Arc::new(Workers::start(2)));
    TrainingJob { ranks: 12, steps: 40, ..TrainingJob::default() }
        .write(scratch.path("job"))
        .unwrap();
    let (passed, limit) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(usize::MAX)));
    let (count, cut, victim) = (passed.clone(), limit.clone(), Arc::downgrade(&workers));
    let doomed = tapped(&workers.addresses[0], move |bytes| {
        let lives = count.fetch_add(bytes.len(), Ordering::SeqCst) < cut.load(Ordering::SeqCst);
        if !lives && let Some(workers) = victim.upgrade() {
            workers.kill(0);
        }
        lives
    });
    let run = || query(&scratch, &[&doomed, &workers.addresses[1]], "SELECT * FROM kernels");
    run().succeeds();
    let whole = scratch.bytes("out/out.csv");
    limit.store(passed.swap(0, Ordering::SeqCst) * 3 / 4, Ordering::SeqCst);
    let output = run().run();
    // A broken connection may take with it the rows that had not been read yet.
    assert!(output.stderr.contains(&format!("worker {doomed} was lost")), "{}", output.stderr);
    assert_eq!(output.status == Some(1), output.stderr.contains("run the query again"));
    assert!(scratch.bytes("out/out.csv") == whole);
}

#[test]
fn losing_the_last_worker_is_an_error() {
    let ((scratch, _), workers) = (job(), Workers::start(1));
    let doomed = tapped(&workers.addresses[0], |bytes| find(bytes, "\"shape\"").is_none());
    assert!(query(&scratch, &[&doomed], BY_NAME).fails().contains("no worker is left"));
    assert!(scratch.files("out").is_empty());
}

#[test]
fn every_request_needs_the_token() {
    let ((scratch, _), workers) = (job(), Workers::start(1));
    let address = workers.addresses[0].as_str();
    assert!(address.starts_with("127.0.0.1:"));
    let offer =
        |token| query(&scratch, &[address], BY_NAME).env("ROCPD_CLUSTER_TOKEN", token).fails();
    let refusal = offer("another-token-as-long");
    assert_eq!(refusal, format!("error: worker {address} refused the token\n"));
    assert!(offer("short").contains("a token must be 16 to"));
    assert!(offer("").contains("need the job's token"));
    assert!(scratch.rocpd(["worker"]).fails().contains("need the job's token"));
    scratch
        .command("install")
        .args(["-m644".as_ref(), workers.token_file().as_os_str(), "t".as_ref()])
        .succeeds();
    assert!(scratch.rocpd(["worker", "--token-file=t"]).fails().contains("chmod 600"));

    for method in ["GetWorkerInfo", "CoordinatorChannel", "ExecuteTask"] {
        let curl =
            scratch.command(rocpd_tests::tool("curl")).args(["-si", "--http2-prior-knowledge"]);
        let curl = curl.args(["-X", "POST", "-H", "content-type: application/grpc"]);
        let reply =
            curl.arg(format!("http://{address}/worker.WorkerService/{method}")).run().stdout;
        assert!(reply.contains("grpc-status: 16"), "{method}: {reply}");
    }
}

#[test]
fn a_wrong_address_or_version_is_an_error() {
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
    let newer = tapped(&workers.addresses[0], |bytes| {
        find(bytes, env!("CARGO_PKG_VERSION")).into_iter().for_each(|at| bytes[at] = b'9');
        true
    });
    assert!(error(&newer).contains(&format!("worker {newer} is version 9")));
    let taken = scratch.rocpd(["worker", "--listen", &workers.addresses[0]]);
    assert!(taken.env("ROCPD_CLUSTER_TOKEN", Workers::TOKEN).fails().contains("cannot listen on"));
}

#[test]
fn a_file_that_differs_on_the_worker_is_an_error() {
    let (scratch, workers) = (Scratch::new(), Workers::start(1));
    let file = scratch.profile("job/a.db", &Profile::new().with(Kernel::new("gemm", 1, 2)));
    let changing = tapped(&workers.addresses[0], move |bytes| {
        if find(bytes, "\"shape\"").is_some() {
            std::fs::File::open(&file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        }
        true
    });
    let error = query(&scratch, &[&changing], BY_NAME).fails();
    assert!(error.contains(&changing) && error.contains("a.db: the file has changed"), "{error}");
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
