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
        "SELECT sum(x) OVER (w ROWS 300 PRECEDING), avg(x) OVER (w ROWS BETWEEN 2 PRECEDING AND 3 FOLLOWING),
                min(x) OVER (w ROWS BETWEEN 40 PRECEDING AND 1 PRECEDING), avg(x) OVER (w ROWS UNBOUNDED PRECEDING),
                max(x) OVER (w ROWS BETWEEN CURRENT ROW AND 700 FOLLOWING), count(x) OVER (w ROWS 0 PRECEDING)
         FROM t WINDOW w AS (PARTITION BY part ORDER BY run, id)",
        "SELECT count(*) OVER w, sum(id) OVER w, max(run) OVER w
         FROM t WINDOW w AS (PARTITION BY part ORDER BY x RANGE 7 PRECEDING) ORDER BY id",
        "SELECT avg(id) OVER w, min(id) OVER w FROM t WINDOW w AS (ORDER BY x DESC RANGE 2 PRECEDING) ORDER BY id",
        "SELECT part, count(DISTINCT x), count(DISTINCT id * 1000), count(DISTINCT name), count(DISTINCT name || x),
                group_concat(DISTINCT name ORDER BY name DESC), min(-id), name
         FROM t GROUP BY part",
        "SELECT id FROM (SELECT id, x FROM t UNION ALL SELECT -id, x FROM t) ORDER BY x LIMIT 5 OFFSET 25000",
        "SELECT DISTINCT name, part FROM t",
        "SELECT id FROM t ORDER BY run DESC LIMIT 5 OFFSET 9000",
    ] {
        let (ours, theirs) = (engines.ours(sql).unwrap(), engines.theirs(sql).unwrap());
        assert_eq!(ours.len(), theirs.len(), "{sql}");
        assert_eq!(ours.iter().zip(&theirs).find(|(a, b)| a != b), None, "{sql}");
    }
}
