//! What shows only over many batches and partitions: running windows, merged states, row order.

use rocpd_engine::Engine;

use super::Engines;

/// `run` has long stretches of equal values, which cross batches.
const TABLE: &str = "
    CREATE TABLE t (id INTEGER PRIMARY KEY, part INT, run INT, x INT, name TEXT);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
    INSERT INTO t
    SELECT i, nullif(i * 7 % 11 / 10, 2), min(i / 300, 25), nullif(i * 7919 % 1009 - 500, 0),
           'a name that is not inlined ' || (i * 31 % 17)
    FROM n";

#[test]
fn many_rows_get_sqlites_answer() {
    let engines = Engines::new(TABLE, Engine::DataFusion);
    for sql in [
        "SELECT row_number() OVER w, lag(x) OVER w, lag(name, 3) OVER w, lead(name, 2) OVER w,
                sum(x) OVER (w ROWS UNBOUNDED PRECEDING),
                max(x) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
         FROM t WINDOW w AS (PARTITION BY part ORDER BY run)",
        "SELECT rank() OVER w, dense_rank() OVER w, sum(x) OVER w, count(x) OVER w, min(x) OVER w
         FROM t WINDOW w AS (ORDER BY run)",
        "SELECT lag(id) OVER (ORDER BY id DESC), lead(id) OVER (ORDER BY id) FROM t ORDER BY id",
        "SELECT name, id, max(x), sum(x), avg(x), group_concat(x), group_concat(DISTINCT run)
         FROM t GROUP BY name",
        "SELECT DISTINCT name, part FROM t",
        "SELECT id FROM t ORDER BY run DESC LIMIT 5 OFFSET 9000",
    ] {
        let (ours, theirs) = (engines.ours(sql).unwrap(), engines.theirs(sql).unwrap());
        assert_eq!(ours.len(), theirs.len(), "{sql}");
        assert_eq!(ours.iter().zip(&theirs).find(|(a, b)| a != b), None, "{sql}");
    }
}
