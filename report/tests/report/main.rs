//! Each format, read by a program that we did not write. SQLite makes the rows.

mod formats;
mod mail;
mod pdf;
mod screen;
mod templates;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema};
use rocpd_cell::{MixedBuilder, OwnedValue, mixed_type};
use rocpd_report::{Batches, Format, Renderer, Report, Scope};
use rocpd_tests::assert_has;

/// Names that would be markup, a formula or a terminal's command if they did not stay text.
const AWKWARD_NAMES: [&str; 6] = [
    "</script><img src=x onerror=\"console.error('ran')\">",
    "=SUM(A1:A9)",
    "a|b *c* _d_ `e` [f](g) &amp; \\",
    "two\nlines, \"quoted\"",
    "\u{1b}]0;title\u{7}\u{9b}31m\u{202e}red\u{200f}",
    "größe 行列",
];
/// The fifth, as people must see it.
const SPELT_OUT: &str = r"\x1b]0;title\x07\u{9b}31m\u{202e}red\u{200f}";

/// The answer to `sql`, in batches of 4,096 rows. `kernels` has two runs of `gemm` and one of `copy`.
fn rows(sql: &str) -> Batches {
    let sqlite = rusqlite::Connection::open_in_memory().unwrap();
    let tables = "CREATE TABLE awkward (name, duration);
        CREATE TABLE kernels (id, name, start, duration);
        INSERT INTO kernels VALUES (1, 'gemm', 1000, 300), (2, 'copy', 2000, 50), (3, 'gemm', 3000, 401)";
    sqlite.execute_batch(tables).unwrap();
    for row in AWKWARD_NAMES.into_iter().zip(1_i64..) {
        sqlite.execute("INSERT INTO awkward VALUES (?, ?)", row).unwrap();
    }
    let mut statement = sqlite.prepare(sql).unwrap();
    let fields = statement.column_names().map(|it| Field::new(it, mixed_type(), true));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let mut builders: Vec<_> = schema.fields().iter().map(|_| MixedBuilder::default()).collect();
    let (mut found, mut count) = (statement.query([]).unwrap(), 0);
    while let Some(row) = found.next().unwrap() {
        count += 1;
        for (index, builder) in builders.iter_mut().enumerate() {
            builder.push(OwnedValue::from(row.get_ref_unwrap(index)).as_value());
        }
    }
    let columns = builders.iter_mut().map(MixedBuilder::finish).collect();
    let all = RecordBatch::try_new(schema.clone(), columns).unwrap();
    Batches::new(schema, count, move || {
        let all = all.clone();
        (0..count).step_by(4096).map(move |first| Ok(all.slice(first, 4096.min(count - first))))
    })
}

fn report(sql: &str) -> Report {
    Report::single("Result", rows(sql))
}

fn with_problems(mut report: Report) -> Report {
    let settings = vec![("Ranks".to_owned(), "0-2, 7".to_owned())];
    report.scope = Scope {
        settings,
        problems: vec![format!("skipped: {}", AWKWARD_NAMES[4])],
        ..Scope::default()
    };
    report
}

/// A query of `columns`, in which `i` counts from 1 to `count`.
fn series(count: usize, columns: &str) -> String {
    format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) SELECT {columns} FROM n"
    )
}

fn renderer() -> Renderer {
    Renderer::new(|warning| panic!("{warning}"))
}

fn bytes(renderer: &Renderer, report: &Report, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    renderer.render(format, &report.whole(), &mut bytes).unwrap();
    bytes
}

fn printed(sql: &str, format: Format) -> String {
    String::from_utf8(bytes(&renderer(), &report(sql), format)).unwrap()
}

/// One of the Python scripts in this folder, in the environment that `tests/setup` makes.
fn script(name: &str) -> Command {
    let here = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap());
    let tools = std::env::var_os("ROCPD_TEST_TOOLS").map_or(here.join("../.tools"), PathBuf::from);
    let mut command = Command::new(tools.join("venv/bin/python"));
    command.arg(here.join("tests/report").join(name));
    command
}

/// What a program prints, which must succeed without complaint.
#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaint.is_empty(), "{command:?}: {complaint}");
    String::from_utf8(output.stdout).unwrap()
}

/// Gives `read` a temporary file that holds `content`.
fn as_file<T>(name: &str, content: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), content).unwrap();
    read(&folder.path().join(name))
}
