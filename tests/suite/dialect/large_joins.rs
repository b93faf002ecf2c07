//! Joins whose sides do not fit in the memory limit.

use itertools::Itertools;
use rocpd_query::{Engine, Options};

use super::{Engines, Rows};

/// Keys repeat, are NULL, or occur on one side only.
const TABLES: &str = "
    CREATE TABLE l (id INTEGER PRIMARY KEY, k INT, name TEXT);
    CREATE TABLE r (id INTEGER PRIMARY KEY, k INT, name TEXT);
    CREATE TABLE one (k INT);
    INSERT INTO one VALUES (1);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 90000)
    INSERT INTO l SELECT i, nullif(i * 7919 % 80021, i % 50), 'a name that is not inlined ' || (i % 17) FROM n;
    INSERT INTO r SELECT id, k + 30000, 'a name that is not inlined ' || (id % 3) FROM l;
    CREATE INDEX lk ON l (k);
    CREATE INDEX rk ON r (k)";

fn within_16_megabytes(threads: usize) -> Engines {
    let mut options = Options::default();
    (options.engine, options.threads) = (Engine::DataFusion, Some(threads));
    options.memory_limit = Some(16 << 20);
    Engines::with(TABLES, &options)
}

fn plan_that_ran(engines: &Engines, sql: &str) -> String {
    format!("{:?}", engines.ours(&format!("EXPLAIN ANALYZE {sql}")).unwrap())
}

#[test]
fn a_join_that_spills_gets_sqlites_answer() {
    let sorted = |rows: Rows| rows.iter().map(|row| format!("{row:?}")).sorted().collect_vec();
    for threads in [1, 3] {
        let engines = within_16_megabytes(threads);
        for join in [
            "l JOIN r ON l.k = r.k",
            "l LEFT JOIN r ON l.k = r.k AND l.name = r.name",
            "l RIGHT JOIN r ON l.k = r.k AND l.id < r.id",
            "l FULL JOIN r ON l.k = r.k",
        ] {
            let sql = format!(
                "SELECT l.name, r.name, count(*), sum(l.id * 3 + r.id), sum(l.id), sum(r.id)
                 FROM {join} GROUP BY 1, 2"
            );
            let (ours, theirs) = (engines.ours(&sql).unwrap(), engines.theirs(&sql).unwrap());
            assert_eq!(sorted(ours), sorted(theirs), "{join}");
            let plan = plan_that_ran(&engines, &sql);
            assert!(plan.contains("joins_on_disk") && !plan.contains("SortMergeJoin"), "{plan}");
        }
    }
}

#[test]
fn a_large_table_is_not_held_for_a_join_with_small_ones() {
    let engines = within_16_megabytes(2);
    let sql = "
        SELECT count(DISTINCT name), sum(id), sum(big.k) FROM (
            SELECT id, name, l.k, one.k AS unit FROM l JOIN one ON one.k = (l.id > 0)
        ) big JOIN (SELECT k FROM one UNION ALL SELECT k + 1 FROM one) two ON two.k = big.unit";
    assert_eq!(engines.ours(sql).unwrap(), engines.theirs(sql).unwrap());
    let plan = plan_that_ran(&engines, sql);
    assert!(!plan.contains("joins_on_disk") && !plan.contains("SortMergeJoin"), "{plan}");
}
