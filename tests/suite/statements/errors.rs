use rocpd_benchmarks::{Kernel, Profile};
use rocpd_tests::Scratch;

use super::*;

#[test]
fn an_error_points_into_the_query() {
    let session = open(&sample(), Engine::Auto);
    assert_eq!(
        error(&session, "SELECT rank, 'é',\n  sum(durtion) FROM kernels\nGROUP BY name"),
        "no such column: durtion\n  sum(durtion) FROM kernels\n      ^^^^^^^ did you mean `duration`?"
    );
    // SQLite gives no position inside ON, and the first `nme` is fine.
    assert_eq!(
        error(&session, "SELECT nme FROM (SELECT 1 nme) JOIN kernels k ON k.nme = 1")
            .lines()
            .last(),
        Some(&*format!("{}^^^ did you mean `name`?", " ".repeat(53)))
    );
    let long = format!("SELECT {}strt{} FROM kernels", "id, ".repeat(99), ", id".repeat(99));
    assert!(error(&session, &long).lines().all(|line| line.chars().count() < 140));
}

#[test]
fn an_error_suggests_the_fix() {
    let session = open(&sample(), Engine::Auto);
    for (sql, hint) in [
        ("SELECT * FROM kernel", "did you mean `kernels`?"),
        ("SELECT * FROM main.top_kernel", "did you mean `top_kernels`?"),
        ("SELECT stdev(duration) FROM kernels", "did you mean `stddev`?"),
        ("SELECT count(*) AS calls FROM kernels ORDER BY cals", "did you mean `calls`?"),
        ("SELECT t.zzz FROM top_kernels AS t", "`top_kernels` has name, total_calls,"),
        ("SELCT 1", "did you mean `SELECT`?"),
        ("SELECT substr(name) FROM kernels", "it is `substr(text, start[, length])`"),
        ("SELECT id FROM kernels, regions", "put its table's name or alias before it"),
        ("SELECT 'open", "this quote is never closed"),
        ("SELECT 1 +", "the statement ends too early"),
        ("SELECT * FROM db1.kernels", "filter on `source`"),
        ("SELECT 1; SELECT 2", "Run the others as a script"),
        ("-- nothing", "there is no statement"),
        ("SELECT 1\0 + 1", "NUL"),
        ("PRAGMA case_sensitive_like = 1", "this pragma is not supported"),
        ("SELECT * FROM pragma_page_count", "this pragma is not supported"),
        ("SELECT json('{')", "malformed JSON"),
        ("SELECT sum(9223372036854775807) FROM kernels", "integer overflow"),
    ] {
        let message = error(&session, sql);
        assert!(message.contains(hint), "{sql}\n{message}");
    }
}

#[test]
fn size_and_nesting_have_limits() {
    let session = open(&sample()[..1], Engine::Auto);
    assert!(error(&session, &format!("SELECT '{}'", "a".repeat(17 << 20))).contains("16 MiB"));
    let chain =
        |terms: usize| format!("SELECT id{} FROM kernels LIMIT 1", " + id".repeat(terms - 1));
    assert_eq!(lines(&session, &chain(900)), ["900"]);
    assert!(error(&session, &chain(5000)).contains("too large"));
    let nested = |depth| format!("SELECT {}1{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(lines(&session, &nested(500)), ["1"]);
    assert!(error(&session, &nested(100_000)).contains("Recursion limit"));
}

#[test]
fn stored_views_that_form_a_circle_are_an_error() {
    let scratch = Scratch::new();
    let circle = "CREATE VIEW a AS SELECT * FROM b; CREATE VIEW b AS SELECT * FROM a";
    let path = scratch.profile("a.db", &Profile::new().with(Kernel::new("k", 1, 2)).sql(circle));
    assert!(error(&open(&[path], Engine::Auto), "SELECT * FROM a").contains("defined in a circle"));
}

/// A test's thread has 2 MiB of stack, as a caller's may.
#[test]
fn dozens_of_nested_views_fit_the_stack_of_any_thread() {
    let scratch = Scratch::new();
    let session = open(&[scratch.profile("a.db", &Profile::new())], Engine::Auto);
    let views = (1..=60).map(|n| format!("CREATE VIEW v{n} AS SELECT x + 1 AS x FROM v{};", n - 1));
    session
        .script(&format!("CREATE VIEW v0 AS SELECT 0 AS x; {}", views.collect::<String>()))
        .unwrap();
    let answer = session.sql("SELECT x FROM v60", &rocpd_engine::Params::none()).unwrap();
    assert_eq!(answer.rows().unwrap()[0][0].as_value().as_integer(), Some(60));
}
