//! Writes docs/reference.md from the definitions, and checks that the committed page is that.

use rocpd_benchmarks::{Kernel, Profile};
use rocpd_engine::RelationInfo;
use rocpd_query::functions::functions;
use rocpd_schema::{Version, tables, views};
use rocpd_tests::Scratch;

use super::*;

const INTRODUCTION: &str = "\
# Tables, views and functions

This page is generated from their definitions: `UPDATE_REFERENCE=1 tests/run reference` writes it
again. `.schema NAME` in the shell shows the same for the inputs that are open.

A column exists only if some input's schema has it. Times are nanoseconds on the host's clock,
unless a column says otherwise. An id is unique only within its `guid`, so join on both.

`*` leaves hidden columns out, and [they resolve](statements.md#hidden-columns) only where nothing
else has the name. `PRAGMA table_xinfo(NAME)` lists them. They are mostly these:

| On | Columns | Meaning |
| --- | --- | --- |
| Most things with a `guid` | `rank`, `hostname`, `source`, `run` | The process's rank in the job, its host, the input's path or URL, and the launch that it belongs to. |
| Most views with `start` and `end` | `start_time`, `end_time` | The same two. |
| Tables and standard views of events | `job_start`, `job_end` | Their times on [the job's clock](profiles.md#several-hosts). |
| Tables | `rowid`, `oid`, `_rowid_` | SQLite's row id. |
";

const ALWAYS_HIDDEN: [&str; 11] = [
    "rank",
    "hostname",
    "source",
    "run",
    "start_time",
    "end_time",
    "job_start",
    "job_end",
    "rowid",
    "oid",
    "_rowid_",
];

fn section(relation: &RelationInfo) -> String {
    let mut text = format!("\n### {}\n\n{}\n\n", relation.name, relation.description);
    text += "| Column | Meaning |\n| --- | --- |\n";
    for column in &relation.columns {
        if !(column.hidden && ALWAYS_HIDDEN.contains(&column.name.as_str())) {
            let mark = if column.hidden { " (hidden)" } else { "" };
            text += &format!(
                "| `{}`{mark} | {} |\n",
                column.name,
                column.description.replace('|', "\\|")
            );
        }
    }
    text
}

fn page(session: &Session) -> String {
    let group_of = |name: &str| match name {
        _ if views::STANDARD.iter().any(|view| view.name() == name) => "Standard views",
        _ if tables::find(name).is_some() => "Tables",
        _ => "Added views",
    };
    let mut names = session.relation_names().unwrap();
    names.retain(|name| !name.starts_with("sqlite_"));
    let (mut contents, mut sections) = (String::new(), String::new());
    for group in ["Standard views", "Added views", "Tables"] {
        let members = || names.iter().filter(|name| group_of(name) == group);
        let links: Vec<_> = members().map(|name| format!("[{name}](#{name})")).collect();
        contents += &format!("\n**{group}:** {}\n", links.join(", "));
        sections += &format!("\n## {group}\n");
        sections.extend(members().map(|name| section(&session.describe(name).unwrap())));
    }
    contents += "\n**[Functions](#functions)**\n";
    sections += "\n## Functions\n\nAll but those under \"Added\" are SQLite's, and mean what they mean there.\n";
    for topic in functions().chunk_by(|a, b| a.topic == b.topic) {
        sections += &format!("\n### {}\n\n| Function | Result |\n| --- | --- |\n", topic[0].topic);
        sections
            .extend(topic.iter().map(|f| format!("| `{}` | {} |\n", f.signature, f.description)));
    }
    format!("{INTRODUCTION}{contents}{sections}")
}

#[test]
fn the_reference_is_current() {
    let scratch = Scratch::new();
    let profile = Profile::new().version(&Version::LATEST.to_string()).with(Kernel::new("k", 1, 2));
    let page = page(&open(&[scratch.profile("a.db", &profile)], Engine::Auto));
    let path = repository().join("docs/reference.md");
    if std::env::var_os("UPDATE_REFERENCE").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    let is_current = std::fs::read_to_string(&path).is_ok_and(|committed| committed == page);
    let blanks: Vec<_> = page.lines().filter(|line| line.ends_with("|  |")).collect();
    assert!(blanks.is_empty() && !page.contains("\n\n\n"), "a meaning is missing: {blanks:#?}");
    assert!(is_current, "docs/reference.md is stale: run this test with UPDATE_REFERENCE=1");
}
