//! Subqueries that look for the nearest row, and CTEs that walk through a table.

use itertools::iproduct;
use rocpd_engine::Engine;
use rocpd_tests::Workers;

use super::Engines;

/// Times repeat, and every column has NULLs. `parent` makes a forest.
const TABLES: &str = "
    CREATE TABLE t (id INTEGER PRIMARY KEY, lane INT, host TEXT, at INT, name TEXT, parent INT);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 120)
    INSERT INTO t
    SELECT i, nullif(i % 4, 3), nullif('host ' || (i % 3), 'host 2'), nullif(i * 37 % 41, 7),
           nullif('name ' || (i * 11 % 9), 'name 4'), nullif(i / 3 - i % 2, 0)
    FROM n";

#[track_caller]
fn check(engines: &Engines, sql: &str) {
    let ours = engines.ours(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
    assert!(!ours.is_empty(), "{sql}");
    assert_eq!(ours, engines.theirs(sql).unwrap(), "{sql}");
}

#[test]
fn the_nearest_row_is_sqlites() {
    let engines = Engines::new(TABLES, Engine::DataFusion);
    let comparisons = [
        ("b.at > a.at", "min", "ASC"),
        ("a.at + 2 <= b.at", "min", "ASC"),
        ("b.at < a.at", "max", "DESC"),
        ("b.at <= a.id", "max", "DESC"),
    ];
    let keys = ["true", "b.lane = a.lane AND a.host = b.host AND b.id % 5 > 0"];
    for ((bound, extreme, direction), keys) in iproduct!(comparisons, keys) {
        let rows = format!("FROM t b WHERE {keys} AND {bound}");
        let nearest = format!("{rows} ORDER BY b.at {direction}");
        check(
            &engines,
            &format!(
                "SELECT id, (SELECT b.at - a.at {nearest} LIMIT 1), (SELECT name {nearest} LIMIT 1),
                   (SELECT coalesce(name, a.name, 'none') || a.id {nearest}, id DESC),
                   (SELECT {extreme}(b.at) {rows}), (SELECT coalesce({extreme}(b.at) - a.at, -1) {rows})
                 FROM t a WHERE id % 7 > 0"
            ),
        );
        check(&engines, &format!("SELECT id FROM t a WHERE EXISTS (SELECT 1 {rows})"));
        check(&engines, &format!("SELECT NOT EXISTS (SELECT 1 {rows}) FROM t a"));
    }
    check(
        &engines,
        "SELECT sum((SELECT max(at) FROM t WHERE at < u.n) - n)
         FROM (SELECT id AS n FROM t UNION ALL SELECT at FROM t) u",
    );
}

#[test]
fn a_walk_gives_sqlites_rows_in_its_order() {
    let engines = Engines::new(TABLES, Engine::DataFusion);
    for sql in [
        "WITH RECURSIVE w(id, depth, path) AS (
           SELECT id, 0, name FROM t WHERE parent IS NULL
           UNION ALL SELECT t.id, depth + 1, path || '/' || t.name FROM t, w WHERE +t.parent = w.id
         ) SELECT * FROM w",
        "WITH few AS (SELECT * FROM t ORDER BY at, id LIMIT 80), w AS (
           SELECT id, parent, NULL AS child FROM few WHERE id > 100 UNION ALL SELECT 5, 1, NULL
           UNION ALL SELECT few.id, few.parent, w.id FROM w JOIN few ON few.id = w.parent
         ) SELECT id, count(*), sum(child), (SELECT count(*) FROM few) FROM w GROUP BY id",
        "WITH RECURSIVE w(id, depth) AS (
           SELECT 120, 0 UNION ALL SELECT t.parent, depth + 1 FROM w LEFT JOIN t USING (id) WHERE depth < 8
         ) SELECT * FROM w",
        "WITH RECURSIVE w(id) AS (SELECT id FROM t WHERE 0 UNION ALL SELECT t.id FROM w JOIN t ON parent = w.id)
         SELECT count(*) FROM w",
        "WITH RECURSIVE w AS (
           SELECT id AS root, id, 0 AS depth FROM t WHERE id = 1
           UNION ALL SELECT w.id, t.id, w.depth + 1 FROM w JOIN t ON +t.parent = w.id
         ) SELECT * FROM w",
        "WITH RECURSIVE w(id) AS (SELECT 1 UNION ALL SELECT t.id FROM w, t WHERE t.id = w.id + 1 AND w.id < 3)
         SELECT count(*) FROM w a, w b",
    ] {
        check(&engines, sql);
    }
}

#[test]
fn workers_search_and_walk_too() {
    let workers = Workers::start(2);
    check(
        &Engines::on(Some(&workers), TABLES, Engine::DataFusion),
        "WITH RECURSIVE w(id, at) AS (SELECT 1, 0 UNION ALL SELECT t.id, t.at FROM w JOIN t ON parent = w.id)
         SELECT id, (SELECT name FROM t WHERE t.at > w.at ORDER BY t.at LIMIT 1) FROM w ORDER BY id",
    );
}

#[test]
fn other_forms_are_left_to_sqlite() {
    let [strict, any] = [Engine::DataFusion, Engine::Auto].map(|it| Engines::new(TABLES, it));
    let walk = |step: &str, rest: &str| {
        format!("WITH RECURSIVE w(n) AS (SELECT 1 {step}) SELECT n FROM w {rest}")
    };
    for sql in [
        "SELECT (SELECT name FROM t b WHERE b.at > a.at ORDER BY b.at DESC, id) FROM t a"
            .to_owned(),
        "SELECT (SELECT count(*) FROM t b WHERE b.at > a.at) FROM t a".to_owned(),
        "SELECT (SELECT min(b.at) FROM t b WHERE b.at > a.at AND b.id < a.id) FROM t a".to_owned(),
        "SELECT (SELECT sum(b.at - a.at) FROM t b WHERE b.lane = a.lane) FROM t a".to_owned(),
        "SELECT (SELECT b.at - a.at AS d FROM t b WHERE b.id = a.parent AND d > 0) FROM t a"
            .to_owned(),
        "SELECT id FROM t a WHERE id IN (SELECT b.id + a.lane FROM t b WHERE b.lane = a.lane)"
            .to_owned(),
        "SELECT (SELECT coalesce(max(ifnull(at, 5)), ifnull(at, 5)) FROM t WHERE ifnull(at, 5) < a.id - 1)
         FROM t a WHERE id = 1"
            .to_owned(),
        "SELECT (SELECT coalesce(max(at), ifnull(at, 5)) FROM t WHERE ifnull(at, 5) = -a.id) FROM t a"
            .to_owned(),
        walk("UNION ALL SELECT n + 1 FROM w JOIN t ON id = n", ""),
        walk("UNION SELECT lane FROM w JOIN t ON id > n", "ORDER BY n"),
        walk("UNION ALL SELECT n FROM w, t", "LIMIT 500"),
        walk("UNION ALL SELECT n + 0.5 FROM w JOIN t ON id = n", ""),
    ] {
        assert!(strict.ours(&sql).is_err(), "{sql}");
        check(&any, &sql);
    }
}
