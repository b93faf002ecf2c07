//! Our own operators, against SQLite.

use rand::prelude::*;
use rocpd_benchmarks::{Kernel, Profile};
use rocpd_engine::Engine;
use rocpd_tests::{Oracle, Scratch};

use super::{ask, open_with};

#[track_caller]
fn assert_answers_match(profile: &Profile, memory_limit: Option<u64>, queries: &[String]) {
    let scratch = Scratch::new();
    let paths = [scratch.profile("a.db", profile)];
    let oracle = Oracle::open(&paths);
    let session = open_with(&paths, |options| {
        options.engine = Engine::DataFusion;
        options.memory_limit = memory_limit;
    });
    for sql in queries {
        println!("{sql}");
        ask(session.as_ref().unwrap(), sql).assert_matches(&oracle.query(sql));
    }
}

/// A table `t` whose columns have NULLs, ties, and values that span all 64 bits.
fn mixed_table(rows: usize) -> Profile {
    Profile::new().sql(format!(
        "CREATE TABLE t (n INT, few INT, wide INT, wider INT, r REAL, s TEXT, b BLOB);
         WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < {rows})
         INSERT INTO t SELECT n, nullif(n * 7 % 4, 2), (n * 13 % 5 - 2) * 4611686018427387903,
           nullif((n * n % 7 - 3) * 3074457345618258602, 0), nullif((n * 31 % 11 - 5) / 4.0, 1.0),
           nullif(substr('a text that is longer than a view, é', 1 + n * 17 % 36), 'é'),
           CAST(n * n % 13 AS BLOB) FROM c"
    ))
}

#[test]
fn sorts_by_any_keys_match_sqlite() {
    let mut random = StdRng::seed_from_u64(1);
    let mut query = |_| {
        let mut columns = ["few", "wide", "wider", "r", "s", "b", "-n"];
        let count = random.random_range(1..6);
        columns.shuffle(&mut random);
        let directions = ["", " DESC", " NULLS LAST", " DESC NULLS FIRST"];
        let key = |column: &&str| format!("{column}{}", directions.choose(&mut random).unwrap());
        format!(
            "SELECT n FROM t ORDER BY {}, n",
            columns[..count].iter().map(key).collect::<Vec<_>>().join(", ")
        )
    };
    assert_answers_match(&mixed_table(500), None, &(0..40).map(&mut query).collect::<Vec<_>>());
}

#[test]
fn sorts_and_groups_that_outgrow_the_memory_limit_match_sqlite() {
    let queries = [
        "SELECT sum(step * n) FROM (SELECT n, n - lag(n) OVER (ORDER BY r, s, n) AS step FROM t)",
        "SELECT count(*), sum(c) FROM (SELECT count(*) c FROM t GROUP BY s, n, wide)",
    ];
    assert_answers_match(&mixed_table(200_000), Some(16 << 20), &queries.map(String::from));
}

#[test]
fn a_constant_is_not_one_after_an_outer_join() {
    let profile = Profile::new().with_all((1..40).map(|n| Kernel::new("k", n % 3, 9)));
    let joined = "FROM rocpd_kernel_dispatch a LEFT JOIN (SELECT * FROM rocpd_kernel_dispatch WHERE start = 1) b
                  ON b.guid = a.guid AND b.id = a.id";
    let queries = ["b.guid", "b.start"].into_iter().flat_map(|key| {
        [
            format!("SELECT a.id {joined} ORDER BY {key}, a.id"),
            format!("SELECT {key}, count(*) {joined} GROUP BY 1"),
            format!("SELECT count(*) {joined} JOIN rocpd_kernel_dispatch c ON c.id = a.id AND c.guid = b.guid"),
        ]
    });
    assert_answers_match(&profile, None, &queries.collect::<Vec<_>>());
}
