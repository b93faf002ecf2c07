//! Our own operators, against SQLite.

use rand::prelude::*;
use rocpd_benchmarks::{Kernel, Profile};
use rocpd_engine::Engine;
use rocpd_tests::{Oracle, Scratch};

use super::{ask, open, open_with};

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

/// Runs of one key, batches of many, and keys that are in order, nearly so, and not at all.
fn windows_over_partitions() -> Vec<String> {
    let windows = [
        "PARTITION BY n / 30000 ORDER BY n",
        "PARTITION BY n / 30000 ORDER BY n DESC",
        "PARTITION BY few ORDER BY n + n % 3 * 5",
        "PARTITION BY s, few ORDER BY wide, wider",
        "PARTITION BY n / 2 ORDER BY r",
    ];
    let query = |window| {
        format!(
            "SELECT count(a), sum(a * (n % 7)), count(b), sum(length(b) * (n % 5)), sum(c * (n % 3))
             FROM (SELECT n, lag(n) OVER w AS a, lead(s, 3) OVER w AS b, row_number() OVER w AS c
                   FROM t WINDOW w AS ({window}, n))"
        )
    };
    windows.map(query).into()
}

#[test]
fn windows_over_several_threads_match_sqlite() {
    assert_answers_match(&mixed_table(70_000), None, &windows_over_partitions());
}

#[test]
fn windows_that_outgrow_the_memory_limit_match_sqlite() {
    assert_answers_match(&mixed_table(70_000), Some(16 << 20), &windows_over_partitions()[1..4]);
}

#[test]
fn our_operators_take_over_the_usual_queries() {
    let scratch = Scratch::new();
    let session = open(&[scratch.profile("a.db", &mixed_table(100_000))]);
    for (sql, operator) in [
        ("SELECT s, count(*) FROM t GROUP BY s", "GroupByIdExec"),
        ("SELECT n FROM t ORDER BY s", "PackedSortExec"),
        ("SELECT lag(n) OVER (PARTITION BY few ORDER BY r) FROM t", "ShuffleSortExec"),
        ("SELECT lag(n) OVER (ORDER BY r) FROM t", "RunningWindowExec"),
        ("SELECT lead(n, 2) OVER (ORDER BY r) FROM t", "RunningWindowExec"),
        (
            "SELECT rank() OVER w, sum(n) OVER w FROM t WINDOW w AS (ORDER BY r)",
            "RunningWindowExec",
        ),
    ] {
        let plan = ask(&session, &format!("EXPLAIN {sql}")).rows.concat().join("\n");
        assert!(plan.contains(operator), "{sql}\n{plan}");
    }
}

#[test]
fn a_constant_key_changes_no_group() {
    let profile = Profile::new().with_all((1..40).map(|n| Kernel::new("k", n % 3, 9 + n % 5)));
    let queries = [
        "SELECT guid, start, count(*) FROM kernels GROUP BY guid, start",
        "SELECT start, guid, end, max(id) FROM kernels WHERE end = 10 GROUP BY start, guid, end",
        "SELECT guid, start, count(*) FROM kernels WHERE start = 7 GROUP BY guid, start",
        "SELECT DISTINCT guid, end FROM kernels ORDER BY end",
        "SELECT g, start, count(*) FROM (SELECT 1 AS g, start FROM kernels
         UNION ALL SELECT 2, start FROM kernels) GROUP BY g, start",
        "SELECT b.guid, a.start, count(*) FROM kernels a LEFT JOIN kernels b ON b.id = a.id + 30 GROUP BY 1, 2",
    ];
    assert_answers_match(&profile, None, &queries.map(String::from));
}

#[test]
fn comparisons_that_a_scan_applies_itself_match_sqlite() {
    let profile = Profile::new().with_all((1..3000).map(|n| Kernel::new("k", n, n + n % 9)));
    let conditions = [
        "id = 1500",
        "id > 2990",
        "5 >= id",
        "id BETWEEN 700 AND 790",
        "id > 9 AND id < 5",
        "id < 3 OR id > 2997",
        "duration = 8 AND start <= 100",
        "2990 < end AND stack_id > 0",
        "start > 2995.5",
    ];
    let query =
        |condition| format!("SELECT id, name, stack_id FROM kernels WHERE {condition} ORDER BY id");
    assert_answers_match(&profile, None, &conditions.map(query));
}

#[test]
fn events_are_found_in_whatever_order_rows_refer_to_them() {
    let profile = Profile::new().with_all((1..2000).map(|n| Kernel::new("k", n, n + 1)));
    let (events, dispatches) = ["rocpd_event", "rocpd_kernel_dispatch"]
        .map(|table| format!("{table}{}", profile.uuid()))
        .into();
    let profile = profile.sql(format!(
        "PRAGMA foreign_keys = OFF;
         UPDATE {events} SET id = CASE id % 50 WHEN 0 THEN -id WHEN 1 THEN id << 40 ELSE id END;
         UPDATE {dispatches} SET event_id = 1 + (event_id + event_id % 7 * 300) % 1900;
         UPDATE {dispatches} SET event_id =
           CASE event_id % 50 WHEN 0 THEN -event_id WHEN 1 THEN event_id << 40 ELSE event_id END"
    ));
    assert_answers_match(&profile, None, &["SELECT id, stack_id FROM kernels ORDER BY id".into()]);
}

/// It can hang if it does, though seldom.
#[test]
fn a_repartition_never_spills() {
    let scratch = Scratch::new();
    let paths = [scratch.profile("a.db", &mixed_table(100_000))];
    let session = open_with(&paths, |options| options.memory_limit = Some(16 << 20)).unwrap();
    let grouped = "SELECT count(*) FROM (SELECT 1 FROM t GROUP BY s, n, wide)";
    let plan = ask(&session, &format!("EXPLAIN ANALYZE {grouped}")).rows.concat();
    let repartition = plan.iter().find(|line| line.contains("RepartitionExec")).unwrap();
    assert!(repartition.contains("spill_count=0"), "{repartition}");
}
