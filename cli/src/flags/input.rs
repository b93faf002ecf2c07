//! Which profiles to open, and how.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;

use clap::ValueHint;
use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};
use itertools::Itertools;
use rocpd_query::resources::parse_size;
use rocpd_query::{Engine, Options, Problem, Ranks, Session};
use rocpd_report::text;

use super::{S3Flags, WindowFlags, expand_home};
use crate::error::Result;
use crate::interrupt;
use crate::terminal::{self, Progress};

/// Findings of one kind share a line, which spells out this many.
const MAX_PROBLEMS_SHOWN: usize = 3;

#[derive(clap::Args)]
pub(crate) struct InputFlags {
    #[command(flatten)]
    pub inputs: InputList,

    #[command(flatten)]
    pub session: SessionFlags,
}

impl InputFlags {
    pub fn open(&self) -> Result<Session> {
        self.session.open(&self.inputs.words())
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct InputList {
    /// Profiles: files, folders, globs, packages, YAML lists or s3:// URLs
    #[arg(value_name = "INPUT", required_unless_present = "input", value_hint = ValueHint::AnyPath)]
    #[arg(value_parser = OsStringValueParser::new().try_map(input_word))]
    pub bare: Vec<OsString>,

    /// The same, as AMD's tool takes them. It may be repeated
    #[arg(short, long, num_args = 1.., value_hint = ValueHint::AnyPath)]
    #[arg(value_parser = OsStringValueParser::new().try_map(input_word))]
    input: Vec<OsString>,
}

fn input_word(word: OsString) -> Result<OsString, &'static str> {
    if word.is_empty() { Err("an input's name is empty") } else { Ok(expand_home(&word)) }
}

impl InputList {
    pub fn words(&self) -> Vec<OsString> {
        [&self.bare[..], &self.input].concat()
    }

    /// Opens all of every input, for a command that has no flags to choose a part.
    pub fn open_whole(&self, s3: S3Flags) -> Result<Session> {
        let mut options = Options::default();
        options.s3_access = s3.access();
        open(&self.words(), options)
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct SessionFlags {
    /// Go on without an input that cannot be read
    #[arg(long)]
    skip_unreadable: bool,

    /// Read only this run, of inputs that hold several. They are counted from 1
    #[arg(long, value_name = "N")]
    run: Option<i64>,

    /// Read only these ranks, as in 0,4-7
    #[arg(long, value_name = "LIST")]
    ranks: Option<Ranks>,

    /// AMD's tool merges above this many inputs. We read any number in place
    #[arg(long, hide = true, allow_negative_numbers = true)]
    automerge_limit: Option<String>,

    /// A regular expression for the names of communication kernels, in place of the usual ones
    #[arg(long, value_name = "REGEX")]
    comm_pattern: Option<String>,

    /// The range, or a part of the name of the kernel, that begins each step. By default steps are found
    #[arg(long, value_name = "TEXT")]
    step: Option<String>,

    /// `analyze` sets it.
    #[arg(skip)]
    pub truncates_kernels: bool,

    #[command(flatten)]
    pub s3: S3Flags,

    #[command(flatten)]
    window: WindowFlags,

    #[command(flatten)]
    engine: EngineFlags,

    #[command(flatten)]
    disassembly: DisassemblyFlags,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "PC sampling")]
struct DisassemblyFlags {
    /// Where code objects have moved since they were profiled
    #[arg(long, value_name = "SRC=DST", num_args = 1..)]
    codeobj_path_prefix_map: Vec<String>,

    /// Do not store disassembled instructions in the input databases
    #[arg(long)]
    no_cache_disassembly: bool,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Engine")]
struct EngineFlags {
    /// What runs the SQL. `auto` takes DataFusion wherever it gives SQLite's answer
    #[arg(long, ignore_case = true, default_value = "auto")]
    #[arg(value_parser = PossibleValuesParser::new(["auto", "datafusion", "sqlite"]).try_map(|name| name.parse::<Engine>()))]
    engine: Engine,

    /// How many threads to use [default: the job's cores, or at most 16]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,

    /// The memory that sorts, joins and aggregates may hold before they spill to disk, as in 4GB
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory_limit: Option<u64>,

    /// Share the work out to these `rocpd worker`s. @FILE reads their addresses from a file
    #[arg(long, value_name = "HOST:PORT,...", num_args = 1..)]
    workers: Vec<String>,

    /// A private file with the workers' token [default: $ROCPD_CLUSTER_TOKEN]
    #[arg(long, value_name = "FILE", value_parser = super::local_path())]
    token_file: Option<PathBuf>,
}

impl SessionFlags {
    pub fn open(&self, inputs: &[OsString]) -> Result<Session> {
        open(inputs, self.options())
    }

    /// Writes nothing back, and takes at most `memory_limit` unless the user gave another.
    pub fn open_for_reading(&self, inputs: &[OsString], memory_limit: u64) -> Result<Session> {
        let mut options = self.options();
        options.most_default_memory = Some(memory_limit);
        options.no_cache_disassembly = true;
        open(inputs, options)
    }

    fn options(&self) -> Options {
        let mut options = Options::default();
        options.skip_unreadable = self.skip_unreadable;
        options.run = self.run;
        options.ranks = self.ranks.clone();
        options.window = self.window.options();
        options.engine = self.engine.engine;
        options.threads = self.engine.threads.map(NonZero::get);
        options.memory_limit = self.engine.memory_limit;
        options.s3_access = self.s3.access();
        options.workers = self.engine.workers.clone();
        options.token_file = self.engine.token_file.clone();
        options.truncate_kernels = self.truncates_kernels;
        options.step = self.step.clone();
        options.comm_pattern = self.comm_pattern.clone();
        options.codeobj_path_prefix_map = self.disassembly.codeobj_path_prefix_map.clone();
        options.no_cache_disassembly = self.disassembly.no_cache_disassembly;
        options
    }

    pub fn chooses_ranks(&self) -> bool {
        self.ranks.is_some()
    }

    pub fn run(&self) -> Option<i64> {
        self.run
    }

    pub fn window(&self) -> &WindowFlags {
        &self.window
    }

    pub fn with_window(&self, window: WindowFlags) -> Self {
        Self { window, ..self.clone() }
    }
}

/// Also reports the inputs' problems, and from here on a signal cancels the work.
fn open(inputs: &[OsString], mut options: Options) -> Result<Session> {
    options.monitor = terminal::monitor().clone();
    interrupt::listen();
    let _progress = Progress::start("Opening");
    let inputs = inputs.iter().map(expand_home).collect_vec();
    let session = rocpd_analysis::open(&inputs, &options)?;
    warn_of(session.problems());
    Ok(session)
}

fn warn_of(problems: &[Problem]) {
    for code in problems.iter().map(|problem| problem.code).unique() {
        let mut messages =
            problems.iter().filter(|problem| problem.code == code).map(|problem| &problem.message);
        let shown = messages.by_ref().take(MAX_PROBLEMS_SHOWN).join("; ");
        let rest = match messages.count() {
            0 => String::new(),
            count => format!("; and {count} more, which the `problems` view lists"),
        };
        terminal::warn(&format!("{code}: {}{rest}", text::one_line(&shown)));
    }
}
