use rocpd_tests::Scratch;

use super::*;

#[test]
fn a_script_does_what_it_does_in_sqlite() {
    let script = "
        PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY;
        CREATE TEMP VIEW early AS SELECT * FROM late; -- Its table comes later; that is allowed.
        CREATE TEMP TABLE late AS SELECT name, count(*) AS n, sum(duration), min(start) AS start FROM kernels GROUP BY 1;
        CREATE TABLE notes (id INTEGER PRIMARY KEY, what TEXT COLLATE NOCASE, size);
        CREATE TEMP TRIGGER doubled AFTER INSERT ON notes BEGIN UPDATE notes SET size = size * 2 WHERE id = new.id; END;
        INSERT INTO notes (what, size) VALUES ('a;b', 1), ('A;B', 2.5);
        BEGIN;
        INSERT INTO notes (what, size) SELECT name, count(*) FROM memory_copies GROUP BY name;
        WITH one(x) AS (SELECT max(id) FROM kernels) INSERT INTO notes (size) SELECT x FROM one;
        COMMIT;
        CREATE TEMP VIEW renamed (kernel, calls) AS SELECT name, n FROM early ORDER BY n DESC, name;
        BEGIN; DROP VIEW renamed; DELETE FROM late; ROLLBACK;
        DELETE FROM late WHERE name IN (SELECT name FROM top_kernels LIMIT 1);
        CREATE INDEX by_size ON notes (size);
        CREATE TEMP VIEW IF NOT EXISTS kernels AS SELECT 1;
        SELECT 'discarded'";
    let oracle = sample_oracle();
    oracle
        .connection()
        .execute_batch(&script.replace("PRAGMA", "--").replace("SELECT 'discarded'", ""))
        .unwrap();
    for session in both_ways() {
        session.script(script).unwrap();
        for sql in [
            "SELECT * FROM early",
            "SELECT * FROM renamed LIMIT 3",
            "SELECT rowid, * FROM notes WHERE what = 'a;b' OR size > 10 ORDER BY id",
            "SELECT sum(n = '32'), sum(start = '' || start) FROM late",
            "SELECT l.n, count(*) FROM kernels k JOIN late l USING (name) GROUP BY 1",
            "PRAGMA table_info(late)",
        ] {
            assert_like_sqlite(&session, &oracle, sql);
        }
    }
}

#[test]
fn datafusion_reads_the_users_views_and_tables() {
    let session = open(&sample(), Engine::DataFusion);
    let script = "CREATE TABLE slow AS SELECT rank, sum(duration) AS ns FROM kernels GROUP BY 1;
                  CREATE VIEW slowest AS SELECT rank, max(ns) FROM slow;
                  CREATE VIEW ranks AS SELECT rank, max(rank) FROM kernels GROUP BY rank";
    session.script(script).unwrap();
    assert_eq!(names(&ask(&session, "SELECT * FROM ranks")), ["rank", "max(rank)"]);
    assert_eq!(lines(&session, "SELECT count(*) FROM slow JOIN ranks USING (rank)"), ["4"]);
    ask(&session, "INSERT INTO slow VALUES (9, 1e18)");
    assert_eq!(lines(&session, "SELECT rank FROM slowest"), ["9"]);
}

#[test]
fn a_users_name_hides_ours_but_not_from_our_own_views() {
    for session in both_ways() {
        let script = "DROP TABLE IF EXISTS recordings; CREATE TABLE IF NOT EXISTS recordings (x);
                      DROP VIEW regions; CREATE VIEW regions AS SELECT 1 AS id";
        let before = lines(&session, "SELECT count(*) FROM regions_and_samples");
        session.script(script).unwrap();
        assert_eq!(
            lines(&session, "SELECT count(*), (SELECT count(*) FROM recordings) FROM regions"),
            ["1|0"]
        );
        assert_eq!(lines(&session, "SELECT count(*) FROM regions_and_samples"), before);
        session.script("DROP TABLE recordings").unwrap();
        assert_eq!(lines(&session, "SELECT count(*) FROM recordings"), ["4"]);
    }
}

#[test]
fn a_view_follows_its_table() {
    for session in both_ways() {
        let script = "CREATE TABLE t AS SELECT 1 AS a, 2 AS b; CREATE VIEW v AS SELECT * FROM t;
                      DROP TABLE t; CREATE TABLE t AS SELECT 3 AS b, 4 AS a";
        session.script(script).unwrap();
        assert_eq!(lines(&session, "SELECT a, b FROM v"), ["4|3"]);
    }
}

#[test]
fn interval_functions_work_in_views_and_with_parameters() {
    for session in both_ways() {
        let script =
            "CREATE TABLE spans (start INT, end INT); INSERT INTO spans VALUES (0, 5), (3, 8);
                      CREATE VIEW covered AS SELECT sum(duration) AS ns FROM interval_union(spans);
                      INSERT INTO spans VALUES (10, 11)";
        session.script(script).unwrap();
        assert_eq!(lines(&session, "SELECT ns, changes() > -1 FROM covered"), ["9|1"]);
        let sql =
            "SELECT ?, sum(duration), ? FROM interval_union((SELECT * FROM spans WHERE start > ?))";
        let rows = session.sql(sql, &Params::positional([100, 200, 1])).unwrap().rows().unwrap();
        assert_eq!(rows, [[100.into(), 6.into(), 200.into()]]);
    }
}

#[test]
fn a_failure_names_its_line() {
    let session = open(&sample(), Engine::Auto);
    let failure = session
        .script("CREATE TABLE t (a);\r\n\r\n-- Next:\r\nINSERT INTO tt VALUES (1);")
        .unwrap_err();
    assert!(
        failure.to_string().starts_with("in the statement on line 4: no such table: tt\n"),
        "{failure}"
    );
    assert!(error(&session, "CREATE VIEW v AS SELECT FROM").contains("syntax error"));
    assert!(error(&session, "CREATE VIEW t AS SELECT 1").contains("already exists"));
}

#[test]
fn no_statement_touches_an_input_or_makes_a_file() {
    let scratch = Scratch::new();
    let input = scratch.copy(&sample()[0], "a.db");
    let (before, other) = (scratch.bytes("a.db"), scratch.path("other.db"));
    let session = open(&[&input], Engine::Auto);
    let table = lines(
        &session,
        "SELECT name FROM sqlite_master WHERE name LIKE 'rocpd_region\\_%' ESCAPE '\\'",
    )
    .remove(0);
    for (sql, reason) in [
        (format!("DELETE FROM {table}"), "read-only"),
        ("UPDATE kernels SET name = ''".to_owned(), "read-only"),
        ("INSERT INTO rocpd_string VALUES (0, '', '')".to_owned(), "read-only"),
        (format!("DROP TABLE {table}"), "read-only"),
        (format!("ALTER TABLE {table} ADD COLUMN x"), "read-only"),
        ("DELETE FROM sqlite_master".to_owned(), "read-only"),
        (format!("ATTACH '{}' AS input", input.display()), "cannot attach"),
        (format!("VACUUM INTO '{}'", other.display()), "cannot attach"),
        (format!("SELECT load_extension('{}')", other.display()), "cannot attach, load"),
        (format!("PRAGMA temp_store_directory = '{}'", scratch.root().display()), "not supported"),
    ] {
        let message = error(&session, &sql);
        assert!(message.contains(reason), "{sql}\n{message}");
    }
    session
        .script(&format!(
            "CREATE INDEX i ON {table} (start); ANALYZE; VACUUM; CREATE TABLE main.t (a)"
        ))
        .unwrap();
    assert!(scratch.bytes("a.db") == before);
    assert_eq!(scratch.files("."), ["a.db"]);
}
