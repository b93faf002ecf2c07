use rocpd_tests::{Run, Scratch};

use super::{assert_refused, capped, scratch};

/// From a file, as an argument cannot be so long.
fn script(scratch: &Scratch, sql: &str) -> Run {
    scratch.write("s.sql", sql);
    capped(scratch, &["query", "-i", "a.db", "--script", "s.sql", "--query", "SELECT 1"])
}

fn list(count: usize, each: impl Fn(usize) -> String, between: &str) -> String {
    (0..count).map(each).collect::<Vec<_>>().join(between)
}

#[test]
fn a_statement_that_is_too_long_or_deep_is_refused() {
    let scratch = scratch();
    let nested = |open: &str, core, close: &str| open.repeat(3000) + core + &close.repeat(3000);
    for (sql, cause) in [
        (format!("SELECT '{}'", "x".repeat(16 << 20)), "longer than 16 MiB"),
        (format!("SELECT {}1", "1,".repeat(1_000_000)), "more than 2 million words"),
        (format!("SELECT {}1", "1,".repeat(2000)), "too many columns"),
        (format!("SELECT {}1", "x AND ".repeat(1000)), "maximum depth 1000"),
        (format!("SELECT {}", nested("(", "1", ")")), "nested too deeply"),
        (nested("SELECT * FROM (", "SELECT 1", ")"), "nested too deeply"),
        (format!("SELECT * FROM {}", nested("interval_union(", "kernels", ")")), "than 16 deep"),
        (list(501, |_| "SELECT 1".into(), " UNION "), "too many terms"),
        (format!("SELECT 1 FROM {}", list(65, |n| format!("kernels k{n}"), ",")), "64 tables"),
        (format!("SELECT 'a' LIKE '{}'", "%".repeat(50_001)), "pattern too complex"),
        ("SELECT 'a' REGEXP '((a{1000}){1000}){1000}'".into(), "exceeds size limit"),
        // Each of these would take minutes if it were read in quadratic time.
        (format!("SELECT {}", list(100_000, |n| format!(":p{n}"), ",")), "takes 100000"),
        (format!("CREATE {}TRIGGER{}", "TEMP ".repeat(60_000), ";".repeat(60_000)), "syntax"),
    ] {
        assert_refused(script(&scratch, &sql), cause);
    }
}

#[test]
fn a_value_that_is_too_long_is_refused() {
    let scratch = scratch();
    for sql in [
        "SELECT zeroblob(300000000)",
        "SELECT printf('%*d', 900000000, id) FROM kernels",
        "SELECT hex(zeroblob(140000000))",
        "SELECT replace(printf('%400s', ''), ' ', printf('%1000000s', ''))",
        "WITH RECURSIVE c(s) AS (SELECT 'x' UNION ALL SELECT s || s FROM c) SELECT count(s) FROM c",
    ] {
        assert_refused(script(&scratch, sql), "at most 256 MiB");
    }
}

#[test]
fn long_values_are_computed_a_row_at_a_time() {
    let scratch = scratch();
    for value in ["zeroblob(60000000 + id)", "printf('%10000000s', '') || id"] {
        let sql = format!("EXPLAIN ANALYZE SELECT count({value}) FROM kernels");
        let plan = capped(&scratch, &["query", "-i", "a.db", "--query", &sql]).succeeds().stdout;
        assert!(plan.contains("it computes very long values"), "{plan}");
    }
}
