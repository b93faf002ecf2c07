//! Seeded queries over seeded tables, in both engines.
//!
//! `ROCPD_SEEDS=100..400 tests/run` makes a longer run. Each seed is new data and new queries.

use std::collections::BTreeMap;
use std::ops::Range;

use rocpd_engine::{Engine, OwnedValue};

use super::{Engines, Rows, grammar, relations};

const QUERIES_PER_SEED: usize = 100;

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("ROCPD_SEEDS") else { return 0..2 };
    let (first, end) = range.split_once("..").expect("ROCPD_SEEDS is a range, such as 0..100");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn random_queries_get_sqlites_answer_or_a_refusal() {
    compare(|seed| {
        let mut generator = grammar::Generator::new(seed);
        (generator.tables(), move || generator.query())
    });
}

#[test]
fn stacked_relations_get_sqlites_answer_or_a_refusal() {
    compare(|seed| {
        let mut generator = relations::Generator::new(seed);
        (generator.tables(), move || (generator.query(), false))
    });
}

/// `start` gives a seed's tables, and its source of queries. Each says if its order is settled.
fn compare<Next: FnMut() -> (String, bool)>(start: impl Fn(u64) -> (String, Next)) {
    let (mut same, mut differences) = (0, Vec::new());
    let mut refusals: BTreeMap<String, (usize, String)> = BTreeMap::new();
    for seed in seeds() {
        let (tables, mut next_query) = start(seed);
        let engines = Engines::new(&tables, Engine::DataFusion);
        for _ in 0..QUERIES_PER_SEED {
            let (sql, is_ordered) = next_query();
            // SQLite 3.55 gets these wrong. The test below has the right answer.
            if sql.contains("FILTER") && sql.contains("FOLLOWING AND") {
                continue;
            }
            let Ok(expected) = engines.theirs(&sql) else { continue };
            match engines.ours(&sql) {
                Ok(actual) => match difference(actual, expected, is_ordered) {
                    Some(found) => differences.push(format!("seed {seed}: {sql}\n  {found}")),
                    None => same += 1,
                },
                Err(error) => {
                    let reason = error.to_string();
                    let reason = reason.split_once("can: ").map_or(&*reason, |(_, reason)| reason);
                    let (count, example) =
                        refusals.entry(reason.chars().take(120).collect()).or_default();
                    if *count == 0 || sql.len() < example.len() {
                        *example = sql;
                    }
                    *count += 1;
                }
            }
        }
    }
    let refused: usize = refusals.values().map(|(count, _)| count).sum();
    for (reason, (count, example)) in &refusals {
        println!("{count} refused: {reason}\n  {example}");
    }
    println!("same={same} different={} refused={refused}", differences.len());
    differences.sort_by_key(String::len);
    differences.truncate(25);
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(same > 4 * refused, "DataFusion ran only {same} of {} queries", same + refused);
}

#[test]
fn a_filter_over_a_following_frame_is_right_or_refused() {
    let setup = "CREATE TABLE t (n INT, w INT); INSERT INTO t VALUES (1, 0), (2, 1), (3, 1)";
    let sql = "SELECT count(*) FILTER (WHERE w) OVER (ORDER BY n ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING) FROM t";
    // As in SQLite 3.40.
    let expected = [2, 1, 0].map(|count| vec![OwnedValue::Integer(count)]);
    assert_eq!(Engines::new(setup, Engine::DataFusion).ours(sql).unwrap(), expected);
    let refusal = Engines::new(setup, Engine::Sqlite).ours(sql).unwrap_err();
    assert!(refusal.to_string().contains("CASE WHEN"), "{refusal}");
}

fn difference(mut actual: Rows, mut expected: Rows, is_ordered: bool) -> Option<String> {
    if actual.len() != expected.len() {
        return Some(format!("{} rows, but SQLite has {}", actual.len(), expected.len()));
    }
    if !is_ordered {
        for rows in [&mut actual, &mut expected] {
            rows.sort_by_cached_key(|row| row.iter().map(sort_key).collect::<Vec<_>>());
        }
    }
    let agree = |(a, b): (&OwnedValue, &OwnedValue)| match (a, b) {
        // Sums of reals depend a little on the order of their terms.
        (OwnedValue::Real(a), OwnedValue::Real(b)) => a == b || (a - b).abs() <= b.abs() * 1e-12,
        _ => a == b,
    };
    let mut rows = actual.iter().zip(&expected).enumerate();
    let (at, (actual, expected)) = rows.find(|(_, (a, b))| !a.iter().zip(*b).all(agree))?;
    Some(format!("row {at} is {actual:?}, but SQLite has {expected:?}"))
}

fn sort_key(value: &OwnedValue) -> String {
    match value {
        OwnedValue::Real(real) => format!("{:.9e}", real + 0.0),
        _ => format!("{value:?}"),
    }
}
