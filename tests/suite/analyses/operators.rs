//! The interval operators, as users call them.

use rocpd_benchmarks::{Kernel, Profile};
use rocpd_query::{Engine, Params, Session};
use rocpd_tests::Scratch;

use super::{ENGINES, lines, open};

fn three_kernels(scratch: &Scratch, engine: Engine) -> Session {
    let kernels = [("a", 10, 20), ("b", 15, 30), ("a", 40, 45)];
    let profile =
        Profile::new().with_all(kernels.map(|(name, start, end)| Kernel::new(name, start, end)));
    open(&[scratch.profile("a.db", &profile)], engine)
}

#[test]
fn both_engines_give_each_operator() {
    let cases: &[(&str, &[&str])] = &[
        ("SELECT * FROM interval_union(kernels)", &["10|30|20", "40|45|5"]),
        ("SELECT * FROM INTERVAL_UNION(kernels, 'NAME') WHERE name = 'a'", &["a|10|20|10", "a|40|45|5"]),
        ("SELECT * FROM interval_union(kernels) WHERE start > 12", &["40|45|5"]),
        ("SELECT count(*) FROM interval_union(kernels, 'guid')", &["2"]),
        ("SELECT * FROM interval_gaps(kernels)", &["30|40|10|b|a"]),
        ("SELECT name, depth FROM interval_depth(kernels) ORDER BY start", &["a|0", "b|1", "a|0"]),
        ("SELECT depth FROM interval_depth(kernels) WHERE name = 'b'", &["1"]),
        (
            "WITH a AS (SELECT * FROM kernels WHERE name = 'a'), b AS (SELECT 18 AS start, 42 AS \"end\")
             SELECT both.* FROM interval_intersection(a, (SELECT * FROM b)) both",
            &["18|20|2", "40|42|2"],
        ),
        (
            "SELECT * FROM interval_enclosing((SELECT 15 AS start UNION ALL SELECT 30), kernels) ORDER BY 1",
            &["15|b|a/b|", "30|||"],
        ),
        (
            "SELECT * FROM interval_within((SELECT 15 AS start UNION ALL SELECT 30), kernels) ORDER BY 1, 2",
            &["15|a", "15|b", "30|"],
        ),
        (
            "SELECT duration FROM interval_gaps((SELECT *, 'x' AS name FROM interval_union(kernels)))",
            &["10"],
        ),
        (
            "SELECT * FROM interval_union((SELECT 9 AS start, 3 AS \"end\" UNION ALL SELECT NULL, 20))",
            &["9|9|0"],
        ),
        ("SELECT 'FROM interval_union(x)'", &["FROM interval_union(x)"]),
    ];
    for engine in ENGINES {
        let scratch = Scratch::new();
        let session = three_kernels(&scratch, engine);
        for (sql, expected) in cases {
            assert_eq!(lines(&session, sql), *expected, "{engine:?}: {sql}");
        }
    }
}

#[test]
fn a_script_can_put_a_call_in_a_view() {
    for engine in ENGINES {
        let scratch = Scratch::new();
        let session = three_kernels(&scratch, engine);
        session.script("CREATE VIEW covered AS SELECT * FROM interval_union(kernels)").unwrap();
        assert_eq!(lines(&session, "SELECT sum(duration) FROM covered"), ["25"]);
    }
}

#[test]
fn a_wrong_call_says_what_is_wrong() {
    let scratch = Scratch::new();
    let session = three_kernels(&scratch, Engine::Auto);
    let nested = (0..20)
        .fold("kernels".to_owned(), |inner, _| format!("(SELECT * FROM interval_union({inner}))"));
    for (call, expected) in [
        ("interval_union()", "expected a table or subquery"),
        ("interval_union(kernels, name)", "key columns in single quotes"),
        ("interval_intersection(kernels, 'name')", "expected two tables"),
        ("interval_union(kernels", "expected a table"),
        ("interval_union(kernels, 'nome')", "nome"),
        ("interval_union(top_kernels)", "start"),
        ("interval_union(kernels, 'start')", "two columns `start`"),
        ("interval_union((SELECT 1.5 AS start, 2 AS \"end\"))", "`start` must hold integers"),
        (&nested, "nested more than 16 deep"),
    ] {
        let error =
            session.sql(&format!("SELECT * FROM {call}"), &Params::none()).unwrap_err().to_string();
        assert!(error.contains(expected), "{call}: {error}");
    }
}

#[test]
fn rows_that_exceed_the_memory_limit_get_the_same_depths() {
    let scratch = Scratch::new();
    let kernel = |n: i64| Kernel::new("k", 1 + 10 * n, 26 + 10 * n);
    scratch.profile("a.db", &Profile::new().with_all((0..300).map(kernel)));
    let sql = "SELECT sum(depth), count(name), count(queue), count(stream), count(guid)
               FROM interval_depth((SELECT a.id AS k, b.* FROM kernels a, kernels b), 'k')";
    let flags = ["-i", "a.db", "--engine", "datafusion"];
    scratch.assert_spills(&flags, sql);
    let spilled = scratch.query(flags.iter().chain(&["--memory-limit", "16M"]), sql);
    assert_eq!(spilled.lines(), scratch.query(flags, sql).lines());
    assert_eq!(spilled.rows[0][0], (300 * (1 + 298 * 2)).to_string());
}

#[test]
fn a_sweep_that_exceeds_the_memory_limit_gives_the_same_gaps() {
    let scratch = Scratch::new();
    let kernel = |n: i64| Kernel::new(["a", "b", "c"][n as usize % 3], 1 + 10 * n, 8 + 10 * n);
    scratch.profile("a.db", &Profile::new().with_all((0..900).map(kernel)));
    // Each of 900 keys has all 900 kernels: 19 MB of intervals.
    let sql = "SELECT count(*), sum(duration), sum(previous_name = 'a' AND next_name = 'b')
               FROM interval_gaps((SELECT a.id AS k, b.name, b.start, b.\"end\" FROM kernels a, kernels b), 'k')";
    let flags = ["-i", "a.db", "--engine", "datafusion"];
    scratch.assert_spills(&flags, sql);
    let spilled = scratch.query(flags.iter().chain(&["--memory-limit", "16M"]), sql);
    assert_eq!(spilled.lines(), [format!("{}|{}|{}", 900 * 899, 900 * 899 * 3, 900 * 300)]);
}
