//! Results on a terminal.

use rocpd_benchmarks::{Kernel, Profile};
use rocpd_tests::Run;

use super::pty::{Terminal, visible};
use super::{assert_has, awkward_query, query, scratch};

fn shown(run: Run, columns: u16) -> String {
    let (output, status) = Terminal::start(run, columns).finish();
    assert!(status.success(), "{output}");
    visible(&output)
}

const WIDE: &str = "SELECT printf('%.90c', 'k') AS name, 123456789012 AS \"DURATION (nsec)\", \
                    1234.56789 AS mean, 7 AS calls";

#[test]
fn a_table_gives_up_decimals_then_text_then_columns() {
    let scratch = scratch();
    assert_has(
        &shown(query(&scratch, WIDE), 200),
        &format!("{}     123456789012  1234.56789      7", "k".repeat(90)),
    );
    let cut = "name                         DURATION    mean  calls\n\
               \x20                              (nsec)\n\
               ───────────────────────  ────────────  ──────  ─────\n\
               kkkkkkkkkkkkkkkkkkkkkk…  123456789012  1234.6      7\n";
    assert_eq!(shown(query(&scratch, WIDE), 52), cut);
    assert_has(&shown(query(&scratch, WIDE), 44), "1 row; no room for 1 column: calls");
}

#[test]
fn a_name_wraps_between_its_words() {
    let table = shown(query(&scratch(), "SELECT 1 AS \"MIN (nsec)\", 2 AS \"MAX (nsec)\""), 20);
    assert!(table.starts_with("      MIN        MAX\n   (nsec)     (nsec)\n"), "{table}");
}

#[test]
fn no_line_is_wider_than_the_terminal() {
    let scratch = scratch();
    for columns in [20, 61, 133] {
        let table = shown(query(&scratch, "SELECT * FROM kernels"), columns);
        assert!(table.lines().all(|line| line.chars().count() <= columns.into()), "{table}");
    }
}

#[test]
fn prose_in_the_last_column_wraps() {
    let table =
        shown(query(&scratch(), "SELECT 1 AS n, 'one two three four five six seven' AS words"), 26);
    assert!(table.ends_with("1  one two three four five\n   six seven\n"), "{table}");
    let table = shown(query(&scratch(), "SELECT 1 AS n, 'one' || char(10) || ' two' AS words"), 26);
    assert!(table.ends_with("1  one\n    two\n"), "{table}");
}

#[test]
fn control_characters_never_reach_a_terminal() {
    let scratch = scratch();
    let formats = ["console", "csv", "json", "md"]
        .map(|format| awkward_query(&scratch).args(["-f", format, "-o", "-"]));
    let convert = |format| scratch.rocpd(["convert", "-i", "awkward.db", "-o", "-", "-f", format]);
    let formats = formats.into_iter().chain(["csv", "json"].map(convert));
    let errors = [
        query(&scratch, "SELECT `\x1b]0;title\x07`"),
        query(&scratch, "SELECT 1").arg("--\u{9b}title\x07"),
    ];
    for run in formats.chain(errors) {
        let (output, _) = Terminal::start(run, 200).finish();
        assert_has(&output, "title");
        assert!(!visible(&output).contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{output:?}");
    }
    for binary in [awkward_query(&scratch).args(["-f", "pdf", "-o", "-"]), convert("pftrace")] {
        let (output, status) = Terminal::start(binary, 80).finish();
        assert_eq!(status.code(), Some(2), "{output}");
    }
}

#[test]
fn a_character_that_lies_across_two_writes_stays_whole() {
    let (scratch, name) = (scratch(), "行".repeat(10_000));
    scratch.profile("long.db", &Profile::new().with(Kernel::new(&name, 1, 2)));
    let run = scratch.rocpd(["convert", "-i", "long.db", "-f", "csv", "-o", "-"]);
    assert_has(&shown(run, 80), &name);
}
