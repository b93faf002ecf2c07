//! Sorts that are large enough for several threads, or for several passes over their spilled runs.

use rocpd_query::{Engine, Options};

use super::Engines;

const TABLE: &str = "
    CREATE TABLE t (id INTEGER PRIMARY KEY, k INT, name TEXT);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000)
    INSERT INTO t SELECT i, nullif(i * 7919 % 80021, i % 50), printf('%0200d', i * 31 % 9973) FROM n";

/// Any two rows that change places change the sum.
const NUMBERED: &str = "
    SELECT sum(id * place), count(DISTINCT name) FROM (
        SELECT id, name, row_number() OVER (PARTITION BY id > 5 ORDER BY k DESC, name) AS place FROM t
    )";

/// Gives the sort's line of the plan.
fn check(threads: usize, memory_limit: u64) -> String {
    let mut options = Options::default();
    (options.engine, options.threads) = (Engine::DataFusion, Some(threads));
    options.memory_limit = Some(memory_limit);
    let engines = Engines::with(TABLE, &options);
    assert_eq!(engines.ours(NUMBERED).unwrap(), engines.theirs(NUMBERED).unwrap());
    let plan = engines.ours(&format!("EXPLAIN ANALYZE {NUMBERED}")).unwrap();
    plan.iter().map(|row| format!("{row:?}")).find(|row| row.contains("SortExec")).unwrap()
}

#[test]
fn one_partition_is_sorted_on_several_threads() {
    let sort = check(3, 4 << 30);
    assert!(sort.contains("spill_count=0"), "{sort}");
}

#[test]
fn more_runs_than_one_merge_takes_are_merged_in_passes() {
    let sort = check(32, 32 << 20);
    let (_, rest) = sort.split_once("spilled_rows=").unwrap();
    let thousands: f64 = rest.split(' ').next().unwrap().parse().unwrap();
    assert!(thousands > 300.0, "{sort}");
}
