//! Queries that are long or deep get an answer, from one engine or the other.

use rocpd_engine::{Engine, Params};

use super::Engines;

const TABLE: &str = "CREATE TABLE t (i INTEGER); INSERT INTO t VALUES (1), (2), (NULL)";

fn nest(depth: usize, start: &str, wrap: impl Fn(&str) -> String) -> String {
    (0..depth).fold(start.to_owned(), |inner, _| wrap(&inner))
}

#[test]
fn deep_queries_do_not_exhaust_the_stack() {
    let engines = Engines::new(TABLE, Engine::Auto);
    let expressions: [fn(&str) -> String; 5] = [
        |inner| format!("{inner} + i"),
        |inner| format!("{inner} IS NOT NULL"),
        |inner| format!("abs({inner})"),
        |inner| format!("({inner}) BETWEEN 0 AND 1"),
        |inner| format!("CASE WHEN i THEN {inner} END"),
    ];
    for depth in [14, 45, 95, 450] {
        let mut queries =
            expressions.map(|wrap| format!("SELECT {} FROM t", nest(depth, "i", wrap))).to_vec();
        queries.push(nest(depth.min(45), "SELECT i FROM t", |inner| {
            format!("SELECT i + 1 AS i FROM ({inner})")
        }));
        for sql in queries {
            assert_eq!(engines.ours(&sql).unwrap(), engines.theirs(&sql).unwrap(), "{sql}");
        }
    }
}

#[test]
fn long_lists_stay_in_datafusion() {
    let engines = Engines::new(TABLE, Engine::DataFusion);
    let join = |count: usize, each: fn(usize) -> String, between: &str| {
        (2..count).map(each).collect::<Vec<_>>().join(between)
    };
    for sql in [
        format!("SELECT i FROM t WHERE {}", join(200, |n| format!("i = {n}"), " OR ")),
        format!("SELECT i FROM t WHERE i IN ({})", join(3000, |n| n.to_string(), ", ")),
        format!("SELECT {} FROM t", join(200, |_| "i".to_owned(), " || ")),
        join(60, |n| format!("SELECT {n}"), " UNION ALL "),
    ] {
        assert_eq!(engines.ours(&sql).unwrap(), engines.theirs(&sql).unwrap(), "{sql}");
    }
}

#[test]
fn parameters_have_no_affinity() {
    let engines = Engines::new(TABLE, Engine::DataFusion);
    let sql = "SELECT ?1 = 2, i = ?1, i + ?2 FROM t LIMIT ?2 OFFSET ?2";
    let params = Params::positional([rocpd_engine::OwnedValue::from("2"), 1.into()]);
    let rows = engines.session.sql(sql, &params).unwrap().rows().unwrap();
    assert_eq!(rows, [[0.into(), 1.into(), 3.into()]]);
}

#[test]
fn a_condition_does_not_double_with_each_subquery_that_it_passes() {
    // The offset keeps SQLite, which checks the query, from doing just that.
    let double = |inner: &str| format!("SELECT i + i AS i FROM ({inner} LIMIT -1 OFFSET 0)");
    let doubled = nest(27, "SELECT i FROM t", double);
    let rows =
        Engines::new(TABLE, Engine::DataFusion).ours(&format!("{doubled} WHERE i > 1 << 26"));
    assert_eq!(rows.unwrap(), [[(2_i64 << 27).into()]]);
}

#[test]
fn a_range_that_passes_the_ends_of_the_integers_leaves_out_the_nulls() {
    let engines = Engines::new(TABLE, Engine::Auto);
    for key in ["-9223372036854775800 - i", "9223372036854775800 + i DESC NULLS FIRST"] {
        let sql = format!("SELECT count(*) OVER (ORDER BY {key} RANGE 100 PRECEDING) FROM t");
        assert_eq!(engines.ours(&sql).unwrap(), engines.theirs(&sql).unwrap(), "{sql}");
    }
}
