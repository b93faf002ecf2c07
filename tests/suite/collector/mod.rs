//! The collector, loaded into a stand-in for rocprofiler-sdk. See collector/stand-in/README.md.

mod bit_flips;
mod equivalence;
mod failures;
mod format;
mod library;
mod rccl;
mod record;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rocpd_query::{Params, Session};
use rocpd_tests::{Run, Scratch, program, repository};

/// The folder that [`replay`] records into.
const RECORDING: &str = "run_results.rocpd";

/// Loads the kernel that `flood` runs.
const ONE_KERNEL: &str = "0 code 1 1|memory://1#offset=0x10&size=6\n0 symbol 1 1|_Z4gemmPfi.kd\n";

/// The stand-in, as an installation of ROCm.
fn rocm() -> &'static Path {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = repository().join("collector/stand-in");
        let mut sources: Vec<_> = folder.read_dir().unwrap().map(|it| it.unwrap().path()).collect();
        sources.sort();
        rocpd_tests::built_once(env!("CARGO_TARGET_TMPDIR"), &sources, |root| {
            let build = Command::new("bash").arg(folder.join("build.sh")).arg(root).output();
            let build = build.expect("bash runs");
            assert!(build.status.success(), "{}", String::from_utf8_lossy(&build.stderr));
        })
    });
    &ROOT
}

fn player() -> PathBuf {
    rocm().join("bin/program")
}

fn library() -> PathBuf {
    program("librocpd_collector.so")
}

/// Prepares to replay a script under the collector, without `rocpd record`.
fn replay(scratch: &Scratch, script: &str) -> Run {
    scratch
        .command(player())
        .arg(scratch.write("script", script))
        .env("ROCP_TOOL_LIBRARIES", library())
        .env("ROCPROF_OUTPUT_FILE_NAME", "run")
}

/// Prepares to replay a script under `rocpd record`.
fn record(scratch: &Scratch, flags: &[&str], script: &str) -> Run {
    let run = scratch.rocpd(["record"]).args(flags).env("ROCM_PATH", rocm());
    run.arg("--").arg(player()).arg(scratch.write("script", script))
}

fn open(path: PathBuf) -> rocpd_query::Result<Session> {
    crate::sessions::try_open(&[path], |_| {})
}

#[track_caller]
fn integer(session: &Session, sql: &str) -> i64 {
    let rows = session.sql(sql, &Params::none()).unwrap().rows().unwrap();
    rows[0][0].as_value().as_integer().unwrap()
}

/// Each problem as `code: message`, without the input's name.
fn problems(session: &Session) -> Vec<String> {
    let problems = session.problems().iter();
    problems
        .map(|p| {
            format!("{}:{}", p.code, p.message.replace(p.source.as_deref().unwrap_or("?"), ""))
        })
        .collect()
}

/// A replay that is under way. Its script talks to the test with `say` and `wait`.
struct Running(Child);

impl Running {
    fn start(run: Run) -> Self {
        let mut command = run.into_command();
        Self(
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }

    #[track_caller]
    fn expect(&mut self, text: &str) {
        let mut line = String::new();
        BufReader::with_capacity(1, self.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert_eq!(line.trim(), text);
    }

    fn go_on(&mut self) {
        writeln!(self.0.stdin.as_mut().unwrap()).unwrap();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Opens a growing recording again and again, until it has this many kernels.
#[track_caller]
fn wait_for_kernels(scratch: &Scratch, count: i64) -> Session {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        let session = open(scratch.path(RECORDING)).unwrap();
        if integer(&session, "SELECT count(*) FROM kernels") >= count {
            return session;
        }
        assert!(Instant::now() < deadline, "the collector does not write");
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
    }
}
