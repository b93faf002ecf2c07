//! How inputs are opened and queries run.

use std::path::PathBuf;
use std::str::FromStr;

use rocpd_scan::{Monitor, Ranks, Selection, WindowOptions};
use rocpd_store::S3Access;

use crate::Error;

/// Start from [`Options::default`], and set the fields that you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Go on without an input that cannot be read, and report it as a problem.
    pub skip_unreadable: bool,
    /// Read only this run. Runs are counted from 1.
    pub run: Option<i64>,
    /// Read only these ranks.
    pub ranks: Option<Ranks>,
    /// Read only this part of the run.
    pub window: WindowOptions,
    /// What runs queries.
    pub engine: Engine,
    /// By default, as many as suit the machine.
    pub threads: Option<usize>,
    /// Bytes that sorts, joins and aggregates may hold before they spill to disk.
    pub memory_limit: Option<u64>,
    /// Without a `memory_limit`, they spill beyond this even on a machine with more to spare.
    #[doc(hidden)]
    pub most_default_memory: Option<u64>,
    /// Whose keys sign requests to S3.
    pub s3_access: S3Access,
    /// Workers to run scans on: each `HOST:PORT`, several with commas, or `@FILE` for a list.
    pub workers: Vec<String>,
    /// A private file with the workers' token. By default it is `$ROCPD_CLUSTER_TOKEN`.
    pub token_file: Option<PathBuf>,
    /// A regular expression for the names of communication kernels, in place of the usual ones.
    pub comm_pattern: Option<String>,
    /// The text of the range, or a part of the name of the kernel, that begins each step.
    pub step: Option<String>,
    /// Reports and findings show kernels by their bare function names.
    pub truncate_kernels: bool,
    /// Hears notices, shows progress and cancels work.
    pub monitor: Monitor,
    /// Do not store the instructions that were disassembled in their inputs when the session ends.
    pub no_cache_disassembly: bool,
    /// Where code objects have moved since they were profiled, as `SRC=DST`.
    pub codeobj_path_prefix_map: Vec<String>,
}

impl Options {
    pub(crate) fn selection(&self) -> Selection {
        Selection { run: self.run, ranks: self.ranks.clone(), window: self.window.clone() }
    }

    pub(crate) fn selecting(&self, Selection { run, ranks, window }: Selection) -> Self {
        Self { run, ranks, window, ..self.clone() }
    }
}

/// What runs a query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// DataFusion where it gives SQLite's answer, else the bundled SQLite.
    #[default]
    Auto,
    /// A query that needs SQLite fails with [`Error::Unsupported`].
    DataFusion,
    /// The bundled SQLite, on one core.
    Sqlite,
}

impl FromStr for Engine {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "datafusion" => Ok(Self::DataFusion),
            "sqlite" => Ok(Self::Sqlite),
            _ => Err(Error::Usage(format!("`{text}` is not auto, datafusion or sqlite"))),
        }
    }
}
