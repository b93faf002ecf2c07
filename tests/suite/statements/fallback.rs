use rocpd_benchmarks::{Allocation, Kernel, Profile};
use rocpd_engine::Error;
use rocpd_tests::Scratch;

use super::*;

/// Only SQLite has this function.
const NEEDS_SQLITE: &str = "changes()";

#[test]
fn every_standard_view_is_sqlites() {
    let (session, oracle) = (open(&sample(), Engine::Sqlite), sample_oracle());
    let views = oracle.query("SELECT name FROM sqlite_temp_master");
    for view in views.column("name") {
        let columns = oracle.query(&format!("SELECT * FROM {view} LIMIT 0")).columns.len();
        let order: Vec<_> = (1..=columns).map(|column| column.to_string()).collect();
        let sql = format!("SELECT * FROM {view} ORDER BY {}", order.join(", "));
        assert_like_sqlite(&session, &oracle, &sql);
    }
}

#[test]
fn joins_and_subqueries_are_sqlites() {
    let (session, oracle) = (open(&sample(), Engine::Sqlite), sample_oracle());
    for sql in [
        "SELECT name, start FROM kernels WHERE workgroup_x IN ('256', 64) AND id > '3' LIMIT 20",
        "SELECT a.id, (SELECT b.id FROM kernels b WHERE b.guid = a.guid AND b.start > a.end
         ORDER BY b.start LIMIT 1), (SELECT max(b.end) FROM kernels b WHERE b.end < a.start) FROM kernels a",
        "SELECT r.name, count(k.id) FROM regions r LEFT JOIN rocpd_kernel_dispatch k
         ON k.guid = r.guid AND k.start BETWEEN r.start AND r.end GROUP BY 1",
        "SELECT k.id, c.id FROM kernels k FULL JOIN memory_copies c ON c.id = k.id + 100 - 104
         AND c.guid = k.guid ORDER BY 1, 2",
        "SELECT k.id, c.id FROM memory_copies c RIGHT JOIN kernels k USING (guid, id) ORDER BY 1, 2",
        "SELECT count(*) FROM kernels a, kernels b WHERE b.id = a.id + 1 OR b.start = a.start",
        "SELECT count(*) FROM kernels a JOIN regions b ON b.name = upper(a.category) COLLATE NOCASE",
        "SELECT count(*) FROM kernels k WHERE k.id NOT IN (SELECT id FROM regions r WHERE r.guid = k.guid)",
        "SELECT k.id, (SELECT min(b.start) FROM kernels b WHERE b.start > k.end),
         (SELECT count(*) FROM regions r WHERE r.start <= k.start AND r.end >= k.start),
         (SELECT count(*) FROM regions r WHERE r.start < k.end AND r.end > k.start + 0.5),
         (SELECT count(*) FROM regions r WHERE r.start >= k.start AND r.end <= k.end + 99999)
         FROM kernels k WHERE k.id % 5 = 0",
        "SELECT t.name, count(*) FROM kernels k JOIN top_kernels t USING (name) GROUP BY 1",
        "SELECT e.key, count(*) FROM rocpd_info_process p, json_each(p.environment) e GROUP BY 1",
    ] {
        assert_like_sqlite(&session, &oracle, sql);
    }
}

#[test]
fn a_search_of_a_copy_compares_as_sqlite_does() {
    let scratch = Scratch::new();
    let cells = "(1), (1.0), ('1'), ('1.0'), (' 1'), ('a'), ('A'), (''), (x''), (x'31'), (NULL), (2.5), ('10'), (9)";
    let table = format!(
        "CREATE TABLE odd (i INT, r REAL, t TEXT, n JSONB, b, c TEXT COLLATE NOCASE);
         INSERT INTO odd SELECT column1, column1, column1, column1, column1, column1 FROM (VALUES {cells})"
    );
    let path = scratch.profile("a.db", &Profile::new().with(Kernel::new("k", 1, 2)).sql(&table));
    let (session, oracle) = (open(&[&path], Engine::Sqlite), Oracle::stored(&path));
    oracle.connection().execute_batch("PRAGMA automatic_index = OFF").unwrap();
    for inner in ["i", "r", "t", "n", "b", "c"] {
        for outer in ["a.i", "a.r", "a.t", "a.n", "a.b", "a.c", "+a.b"] {
            let counts = ["=", "IS", "<", ">="].map(|operator| {
                format!("(SELECT count(*) FROM odd z WHERE z.{inner} {operator} {outer})")
            });
            assert_like_sqlite(
                &session,
                &oracle,
                &format!("SELECT {} FROM odd a", counts.join(", ")),
            );
        }
    }
}

#[test]
fn an_inner_loop_reads_its_input_twice_at_most_and_searches_an_index() {
    let session = open(&sample()[..1], Engine::Sqlite);
    let next =
        "SELECT (SELECT b.start FROM kernels b WHERE b.queue_id = a.queue_id AND b.start > a.start
                ORDER BY b.start LIMIT 1) FROM kernels a";
    ask(&session, next);
    assert!(session.monitor().progress().0 <= 3 * 104);
    let plan = lines(&session, &format!("EXPLAIN {next}")).join("\n");
    assert!(
        plan.contains("SCAN b (queue_id = ? AND start > ?)") && !plan.contains("B-TREE"),
        "{plan}"
    );
    assert!(plan.contains("reads: kernels(queue_id, start)"), "{plan}");
}

#[test]
fn a_time_that_breaks_the_schema_is_an_error_and_never_a_wrong_answer() {
    let scratch = Scratch::new();
    let loosen = "ALTER TABLE rocpd_kernel_dispatch{uuid} ALTER COLUMN start DROP NOT NULL;
                  UPDATE rocpd_kernel_dispatch{uuid} SET start = NULL";
    let path = scratch.profile("a.db", &Profile::new().with(Kernel::new("k", 1, 2)).sql(loosen));
    let session = open(&[path], Engine::Sqlite);
    let next = "SELECT (SELECT min(b.start) FROM kernels b WHERE b.start > a.end) FROM kernels a";
    assert!(error(&session, next).contains("NULL `start`"));
    assert_eq!(lines(&session, "SELECT count(*) FROM kernels WHERE start IS NULL"), ["1"]);
    assert_eq!(lines(&session, &format!("{next} WHERE start IS NULL")), ["NULL"]);
}

#[test]
fn a_cell_of_another_class_restarts_the_query_in_sqlite() {
    let scratch = Scratch::new();
    let high =
        "UPDATE rocpd_memory_allocate{uuid} SET address = 18446744073709551000 WHERE size = 2";
    let profile =
        Profile::new().with(Allocation::new(16, 1, 1, 2)).with(Allocation::new(32, 2, 3, 4));
    let paths = [scratch.profile("a.db", &profile.sql(high))];
    let sql = "SELECT address, typeof(address) FROM memory_allocations";
    let session = open(&paths, Engine::Auto);
    assert_like_sqlite(&session, &Oracle::stored(&paths[0]), sql);
    assert!(ask(&session, sql).fallback_reason().unwrap().contains("`address`"));

    let refusal = open(&paths, Engine::DataFusion).sql(sql, &Params::none());
    assert!(matches!(refusal, Err(Error::Unsupported(_))));
}

#[test]
fn explain_names_the_engine_and_the_reason() {
    let session = open(&sample(), Engine::Auto);
    let plan = lines(&session, "EXPLAIN QUERY PLAN SELECT name, count(*) FROM kernels GROUP BY 1");
    assert_eq!(plan[0], "engine: DataFusion");
    assert!(plan.iter().any(|line| line.contains("AggregateExec")));
    let plan = lines(&session, "explain analyze SELECT name FROM kernels WHERE id = 1");
    assert_eq!(plan[..2], ["engine: DataFusion", "rows: 4"]);
    assert!(plan.iter().any(|line| line.contains("output_rows=")));

    let plan = lines(&session, &format!("EXPLAIN ANALYZE SELECT {NEEDS_SQLITE} FROM kernels"));
    assert_eq!([&plan[0], &plan[2]], ["engine: SQLite", "rows: 416"]);
    assert!(plan[1].starts_with("reason: ") && plan[1].contains("changes"), "{plan:?}");
}

#[test]
fn only_a_large_fallback_is_announced() {
    let scratch = Scratch::new();
    let large = "CREATE TABLE large AS WITH RECURSIVE n(i) AS
                 (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000) SELECT CAST(i AS INT) i FROM n";
    let path = scratch.profile("a.db", &Profile::new().with(Kernel::new("k", 1, 2)).sql(large));
    let (session, notices) = open_listening(&[path]);
    ask(&session, &format!("SELECT {NEEDS_SQLITE} FROM kernels"));
    ask(&session, "SELECT i FROM large LIMIT 1");
    assert!(notices.lock().unwrap().is_empty());
    ask(&session, &format!("SELECT {NEEDS_SQLITE} FROM large LIMIT 1"));
    assert!(matches!(&notices.lock().unwrap()[..], [notice] if notice.contains("runs in SQLite")));
}

#[test]
fn the_window_and_the_ranks_apply() {
    let count = |engine| {
        let session = open_with(&sample(), |options| {
            options.engine = engine;
            options.ranks = Some("1".parse().unwrap());
            options.window.end = Some("50%".to_owned());
        });
        lines(&session, "SELECT sum(total_calls) FROM top_kernels")
            .remove(0)
            .parse::<i64>()
            .unwrap()
    };
    assert!((1..104).contains(&count(Engine::Sqlite)));
    assert_eq!(count(Engine::Sqlite), count(Engine::DataFusion));
}

#[test]
fn an_endless_query_can_be_cancelled() {
    let session = open(&sample(), Engine::Sqlite);
    let endless =
        "WITH RECURSIVE n(i) AS (SELECT min(id) FROM kernels UNION ALL SELECT i + 1 FROM n)
                   SELECT max(i) FROM n";
    std::thread::scope(|scope| {
        let query = scope.spawn(|| session.sql(endless, &Params::none()));
        while session.monitor().progress().0 < 416 && !query.is_finished() {
            std::thread::yield_now();
        }
        session.monitor().cancel();
        assert!(matches!(query.join().unwrap(), Err(Error::Cancelled)));
    });
    session.monitor().reset();
    assert_eq!(lines(&session, "SELECT count(*) FROM kernels"), ["416"]);
}

#[test]
fn threads_can_share_a_session() {
    for session in both_ways() {
        let count = || {
            (0..5).for_each(|_| {
                assert_eq!(lines(&session, "SELECT sum(total_calls) FROM top_kernels"), ["416"])
            })
        };
        std::thread::scope(|scope| {
            (0..3).for_each(|_| drop(scope.spawn(count)));
            session.script("CREATE TABLE t AS SELECT * FROM top_kernels").unwrap();
        });
    }
}

#[test]
fn a_bare_column_beside_a_distinct_extreme_is_sqlites() {
    let sql = "SELECT id, max(DISTINCT 'b'), min(start) > 0 FROM kernels WHERE rank = 0";
    let [ours, sqlites] = [Engine::Auto, Engine::Sqlite].map(|engine| {
        let session = open(&sample(), engine);
        [sql, &sql.replace(", min(start) > 0", "")].map(|sql| lines(&session, sql))
    });
    assert_eq!(ours, sqlites);
}
