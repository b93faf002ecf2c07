//! Whatever goes wrong, nothing is lost and nothing partial looks whole.
//!
//! A test first traces a command's calls to the file system, and then runs it again with one of
//! them going wrong. The collector's faults are in `collector::failures`.

mod inputs;
mod moves;
mod outputs;
mod replacing;
mod write_back;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rocpd_benchmarks::{Call, Kernel, Profile};
use rocpd_tests::assert_has;
use rocpd_tests::{Run, Scratch, repository, tool};

static SHIM: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = [repository().join("tests/suite/faults/shim.c")];
    let build = |folder: &Path| {
        let compiler = Scratch::new();
        let run = compiler.command(tool("cc")).args(["-shared", "-fPIC", "-o"]);
        run.arg(folder.join("shim.so")).args(&source).succeeds();
    };
    rocpd_tests::built_once(env!("CARGO_TARGET_TMPDIR"), &source, build).join("shim.so")
});

const DISK_IS_FULL: &str = "No space left on device";

/// One call to the file system.
#[derive(Clone, Debug)]
struct Step {
    /// `read`, `write`, `flush`, `link`, `rename` or `unlink`.
    call: String,
    /// Among the calls of that name, from 1.
    nth: usize,
    path: String,
}

/// A command line, whose words are apart at spaces. In a word, `~` stands for a space.
#[derive(Clone, Copy)]
struct Command<'a>(&'a Scratch, &'a str);

impl Command<'_> {
    fn plain(self) -> Run {
        self.0.rocpd(self.1.split(' ').map(|word| word.replace('~', " ")))
    }

    fn shimmed(self) -> Run {
        let top = self.0.root().parent().unwrap().canonicalize().unwrap();
        self.plain().env("LD_PRELOAD", &*SHIM).env("FAULT_FOLDER", top)
    }

    /// Runs it to its end.
    #[track_caller]
    fn trace(self) -> Vec<Step> {
        let log = tempfile::NamedTempFile::new().unwrap();
        self.shimmed().env("FAULT_LOG", log.path()).succeeds();
        let mut counts = HashMap::<String, usize>::new();
        let step = |line: &str| {
            let (call, path) = line.split_once('\t').unwrap();
            let nth = *counts.entry(call.to_owned()).and_modify(|count| *count += 1).or_insert(1);
            Step { call: call.to_owned(), nth, path: path.to_owned() }
        };
        fs::read_to_string(log.path()).unwrap().lines().map(step).collect()
    }

    /// `action` is `kill`, `fail`, or a shell command that runs just before the step.
    fn at(self, step: &Step, action: &str) -> Run {
        let run = self.shimmed().env("FAULT_CALL", &step.call).env("FAULT_ACTION", action);
        run.env("FAULT_NTH", step.nth.to_string())
    }

    #[track_caller]
    fn kill_at(self, step: &Step) {
        let output = self.at(step, "kill").run();
        assert_eq!(output.status, None, "{} outlived {step:?}: {}", self.1, output.stderr);
    }

    /// As a user who is not root.
    fn unprivileged(self) -> Run {
        self.shimmed().env("FAULT_PLAIN", "1")
    }
}

fn first(call: &str) -> Step {
    Step { call: call.to_owned(), nth: 1, path: String::new() }
}

/// All steps that change something, but of a file's writes only the last.
fn changes(steps: &[Step]) -> Vec<&Step> {
    let is_repeated = |position: usize, step: &Step| {
        steps[position + 1..].iter().any(|later| later.call == "write" && later.path == step.path)
    };
    let is_kept = |(position, step): &(usize, &Step)| match step.call.as_str() {
        "read" => false,
        "write" => !is_repeated(*position, step),
        _ => true,
    };
    steps.iter().enumerate().filter(is_kept).map(|(_, step)| step).collect()
}

/// The files below a folder, and their contents.
#[derive(Clone, PartialEq)]
struct Files(BTreeMap<String, Vec<u8>>);

impl Files {
    fn of(scratch: &Scratch, folder: &str) -> Self {
        let read = |name: String| (name.clone(), scratch.bytes(Path::new(folder).join(name)));
        Self(scratch.files(folder).into_iter().map(read).collect())
    }

    fn visible(mut self) -> Self {
        self.0.retain(|name, _| !name.split('/').any(|part| part.starts_with('.')));
        self
    }

    fn has_note(&self) -> bool {
        self.0.keys().any(|name| name.ends_with(".INCOMPLETE"))
    }

    /// Makes them all that `folder` holds.
    fn restore(&self, scratch: &Scratch, folder: &str) {
        for entry in fs::read_dir(scratch.path(folder)).unwrap() {
            let path = entry.unwrap().path();
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        }
        for (name, bytes) in &self.0 {
            scratch.write(Path::new(folder).join(name), bytes);
        }
    }
}

impl std::fmt::Debug for Files {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.0.iter().map(|(name, bytes)| (name, bytes.len()))).finish()
    }
}

/// A profile with `count` launches of the kernel `name`.
fn launches(name: &str, count: i64) -> Profile {
    let calls = (1..=count).map(|n| Call::new("hipLaunchKernel", n * 100, n * 100 + 5).stack_id(n));
    let kernels = (1..=count).map(|n| Kernel::new(name, n * 100 + 10, n * 100 + 50).stack_id(n));
    Profile::new().host(name).with_all(calls).with_all(kernels)
}

/// The names of the kernels in `input`, or why it cannot be read.
fn kernels(scratch: &Scratch, input: &str) -> Result<String, String> {
    use rocpd_engine::{Engine, Options, Params};
    let mut options = Options::default();
    options.engine = Engine::Sqlite;
    let sql = "SELECT group_concat(DISTINCT name) FROM kernels";
    let session = rocpd_analysis::open(&[scratch.path(input).to_str().unwrap()], &options);
    let rows = session.and_then(|session| session.sql(sql, &Params::none())?.rows());
    let rows = rows.map_err(|error| error.to_string())?;
    Ok(rows[0][0].as_value().as_text().unwrap_or_default().to_owned())
}
