//! The command line, as its users meet it: in pipes, terminals, browsers and mailboxes.

mod clipboard;
mod files;
mod habits;
mod mail;
mod pages;
mod pty;
mod screen;
mod shell;
mod usage;

use std::ffi::OsStr;

use rocpd_benchmarks::{Kernel, Profile};
use rocpd_tests::assert_has;
use rocpd_tests::{Run, Scratch, python, repository};

/// Names that would be markup, a formula or a terminal's command if they did not stay text.
const AWKWARD_NAMES: [&str; 6] = [
    "</script><img src=x onerror=\"console.error('ran')\">",
    "=SUM(A1:A9)",
    "a|b *c* _d_ `e` [f](g) &amp; \\",
    "two\nlines, \"quoted\"",
    "\u{1b}]0;title\u{7}\u{9b}31m\u{202e}red",
    "größe 行列",
];

/// A statement that runs until it is cancelled.
const ENDLESS: &str =
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";

/// A folder with `a.db`, in which `gemm` runs twice and `copy` once, and `awkward.db`.
fn scratch() -> Scratch {
    let scratch = Scratch::new();
    let kernels = [("gemm", 1000, 1300), ("copy", 2000, 2050), ("gemm", 3000, 3401)];
    scratch.profile(
        "a.db",
        &Profile::new().with_all(kernels.map(|(name, start, end)| Kernel::new(name, start, end))),
    );
    let awkward =
        AWKWARD_NAMES.iter().zip(1..).map(|(name, n)| Kernel::new(*name, n * 100, n * 101));
    scratch.profile("awkward.db", &Profile::new().pid(2).with_all(awkward));
    scratch
}

fn query(scratch: &Scratch, sql: &str) -> Run {
    scratch.rocpd(["query", "-i", "a.db", "--query", sql])
}

fn awkward_query(scratch: &Scratch) -> Run {
    scratch.rocpd([
        "query",
        "-i",
        "awkward.db",
        "--query",
        "SELECT name, duration FROM kernels ORDER BY start",
    ])
}

/// A query of `columns`, in which `i` counts from 1 to `count`.
fn series(count: usize, columns: &str) -> String {
    format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) SELECT {columns} FROM n"
    )
}

/// Prepares to run one of the Python scripts in this folder.
fn script(
    scratch: &Scratch,
    name: &str,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Run {
    scratch.command(python()).arg(repository().join("tests/suite/cli").join(name)).args(arguments)
}
