//! PDFs, read by Poppler.

use rocpd_tests::{Run, Scratch, tool};

use super::{assert_has, awkward_query, query, scratch, series};

/// Poppler leaves out text that lies off the page.
fn pages(scratch: &Scratch, run: Run) -> Vec<String> {
    run.args(["-f", "pdf", "-d", "."]).succeeds();
    let output = scratch.command(tool("pdftotext")).args(["-layout", "out.pdf", "-"]).succeeds();
    assert_eq!(output.stderr, "");
    output.stdout.split_terminator('\x0c').map(str::to_owned).collect()
}

#[test]
fn every_page_has_the_header_and_no_row_is_lost() {
    let scratch = scratch();
    let pages = pages(
        &scratch,
        query(&scratch, &series(200, "'row' || i || ';' AS label, i * 1000 AS total")),
    );
    assert!(pages.len() > 3);
    for (page, number) in pages.iter().zip(1..) {
        assert!(page.lines().any(|line| line.split_whitespace().eq(["label", "total"])), "{page}");
        assert_has(page, &format!("Page {number}"));
    }
    (1..=200).for_each(|i| assert_has(&pages.concat(), &format!("row{i};")));
}

#[test]
fn a_text_taller_than_a_page_wraps_whole() {
    let scratch = scratch();
    let pages = pages(
        &scratch,
        query(&scratch, "SELECT printf('%.9000c', char(64)) AS name, 123456789 + 1 AS n"),
    );
    assert!(pages.len() > 1);
    assert_eq!(pages.concat().matches('@').count(), 9000);
    assert_has(&pages[0], "123456790");
}

#[test]
fn columns_that_do_not_fit_follow_in_bands() {
    let scratch = scratch();
    let text = pages(&scratch, query(&scratch, "SELECT * FROM kernels")).concat();
    assert_has(&text, "Columns 1 to ");
    for column in scratch.query(["-i", "a.db"], "SELECT * FROM kernels").columns {
        assert_has(&text, &column);
    }
}

#[test]
fn characters_that_the_font_lacks_are_spelt_out() {
    let scratch = scratch();
    assert_has(&pages(&scratch, awkward_query(&scratch)).concat(), r"größe \u{884c}\u{5217}");
}
