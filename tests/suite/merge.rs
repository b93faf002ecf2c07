//! `rocpd merge` and `convert -f rocpd`, checked with SQLite itself.

use rocpd_benchmarks::{Call, Kernel, Profile, TrainingJob};
use rocpd_schema::{Version, tables};
use rocpd_tests::{Oracle, Scratch, corpus};

const MERGED: &str = "rocpd-output-data/merged.db";
const CONVERTED: &str = "rocpd-output-data/out_results.db";

fn sqlite3(scratch: &Scratch, database: &str, sql: &str) -> String {
    scratch
        .command("sqlite3")
        .args(["-readonly", database, sql])
        .succeeds()
        .stdout
        .trim()
        .to_owned()
}

fn rank(pid: i64, kernel: &str) -> Profile {
    Profile::new().pid(pid).with(Kernel::new(kernel, 100, 100 + pid))
}

/// Every cell of every table, with its storage class.
#[track_caller]
fn assert_same_tables(merged: &Oracle, inputs: &Oracle) {
    for table in tables::of_version(Version::FIRST) {
        let sql = format!("SELECT * FROM {}", table.name);
        assert!(merged.try_values(&sql).unwrap() == inputs.try_values(&sql).unwrap(), "{sql}");
    }
}

#[test]
fn a_merged_job_has_every_row_and_plain_sqlite3_runs_its_views() {
    let scratch = Scratch::new();
    let ranks = TrainingJob::default().write(scratch.path("job")).unwrap();
    scratch.rocpd(["merge", "-i"]).args(&ranks).succeeds();
    let inputs = Oracle::open(&ranks);
    assert_same_tables(&Oracle::stored(scratch.path(MERGED)), &inputs);

    assert_eq!(
        sqlite3(
            &scratch,
            MERGED,
            "PRAGMA integrity_check; PRAGMA foreign_key_check; PRAGMA journal_mode"
        ),
        "ok\ndelete"
    );
    for view in
        sqlite3(&scratch, MERGED, "SELECT name FROM sqlite_master WHERE type = 'view'").lines()
    {
        let sql = format!("SELECT count(*) FROM {view}");
        assert_eq!(sqlite3(&scratch, MERGED, &sql), inputs.query(&sql).value(), "{view}");
    }
    let sql =
        "SELECT rank, hostname, count(*), sum(duration) FROM kernels GROUP BY 1, 2 ORDER BY 1";
    scratch.query(["-i", MERGED], sql).assert_matches(&scratch.query(["-i", "job"], sql));
}

#[test]
fn real_files_keep_every_cell() {
    for name in [
        "real/rocprofv3-hip-calls.db",
        "real/systems-transpose.db",
        "real/systems-prerelease.db",
        "cases/awkward.db",
        "cases/wal.db",
        "cases/killed.db",
    ] {
        let (Some(path), scratch) = (corpus(name), Scratch::new()) else { return };
        scratch.rocpd(["merge", "-i"]).arg(&path).succeeds();
        assert_same_tables(&Oracle::stored(scratch.path(MERGED)), &Oracle::stored(path));
    }
    let (Some(path), scratch) = (corpus("other/partial-schema.db"), Scratch::new()) else { return };
    scratch.rocpd(["merge", "-i"]).arg(&path).succeeds();
    let sql = "SELECT count(*) FROM top";
    assert_eq!(
        sqlite3(&scratch, MERGED, sql),
        scratch.query(["-i".as_ref(), path.as_os_str()], sql).value()
    );
}

#[test]
fn a_merged_file_merges_again_and_replaces_an_older_output() {
    let scratch = Scratch::new();
    (1..=3).for_each(|pid| drop(scratch.profile(format!("{pid}.db"), &rank(pid, "k"))));
    scratch.write("all.db", "older");
    scratch.rocpd(["merge", "-i", "1.db", "2.db", "-d", ".", "-o", "two"]).succeeds();
    scratch.rocpd(["merge", "-i", "two.db", "3.db", "-d", ".", "-o", "all.db"]).succeeds();
    assert_eq!(
        sqlite3(&scratch, "all.db", "SELECT pid, duration FROM kernels ORDER BY 1"),
        "1|1\n2|2\n3|3"
    );
}

#[test]
fn users_tables_and_views_and_rows_that_break_constraints_are_kept() {
    let scratch = Scratch::new();
    let notes = "CREATE TABLE notes (word TEXT COLLATE NOCASE, \"a b\"); INSERT INTO notes VALUES ('One', x'00'), (NULL, 1.5);
                 CREATE VIEW slow AS SELECT name FROM kernels WHERE duration > 1";
    let loose = "CREATE TABLE loose (id INTEGER PRIMARY KEY, guid TEXT, string TEXT);
                 INSERT INTO loose SELECT * FROM rocpd_string{uuid};
                 INSERT INTO loose (guid, string) SELECT guid, NULL FROM loose LIMIT 1;
                 DROP TABLE rocpd_string{uuid}; PRAGMA legacy_alter_table = ON; ALTER TABLE loose RENAME TO rocpd_string{uuid}";
    let inputs = [
        scratch.profile("a.db", &rank(1, "a").sql(notes)),
        scratch.profile("b.db", &rank(2, "b").sql(notes).sql(loose)),
    ];
    scratch.rocpd(["merge", "-i", "a.db", "b.db"]).succeeds();
    assert_same_tables(&Oracle::stored(scratch.path(MERGED)), &Oracle::open(inputs));
    let sql = "SELECT count(*), sum(word = 'ONE'), group_concat(DISTINCT typeof(\"a b\")) FROM notes; SELECT * FROM slow";
    assert_eq!(sqlite3(&scratch, MERGED, sql), "4|2|blob,real\nb");
}

#[test]
fn more_recordings_than_sqlite_has_terms_in_a_union() {
    let scratch = Scratch::new();
    let mut sql = String::new();
    for n in 0..520 {
        sql += &format!(
            "CREATE TABLE rocpd_metadata_r{n} AS SELECT 1 AS id, 'schema_version' AS tag, '3' AS value;
             CREATE TABLE rocpd_string_r{n} (id INTEGER PRIMARY KEY, guid TEXT, string TEXT);
             INSERT INTO rocpd_string_r{n} VALUES (1, 'r{n}', 'text');"
        );
    }
    rusqlite::Connection::open(scratch.path("many.db"))
        .unwrap()
        .execute_batch(&format!("BEGIN; {sql} COMMIT"))
        .unwrap();
    scratch.rocpd(["merge", "-i", "many.db"]).succeeds();
    assert_eq!(sqlite3(&scratch, MERGED, "SELECT count(DISTINCT guid) FROM rocpd_string"), "520");
}

#[test]
fn what_cannot_be_merged_is_refused_and_nothing_is_written() {
    let scratch = Scratch::new();
    scratch.profile("a.db", &rank(1, "k"));
    scratch.copy(scratch.path("a.db"), "copy.db");
    scratch.profile("newer.db", &rank(2, "k").version("3.0.3"));
    scratch.write("cut.db", &scratch.bytes("newer.db")[..20_000]);
    let (files, bytes) = (scratch.files("."), scratch.bytes("a.db"));
    let refusal = |arguments: &[&str]| {
        scratch.rocpd(["merge", "-d", ".", "-i", "a.db"]).args(arguments).fails()
    };
    assert!(
        refusal(&["copy.db"])
            .contains("copy.db holds a recording whose guid an earlier input has too")
    );
    assert!(refusal(&["newer.db"]).contains("a.db has schema version 3, but newer.db has 3.0.3"));
    assert!(refusal(&["-o", "a"]).contains("would replace the input"));
    assert!(refusal(&["cut.db"]).contains("cut.db"));
    assert_eq!((scratch.files("."), scratch.bytes("a.db")), (files, bytes));
}

#[test]
fn convert_takes_mixed_versions_and_shared_guids() {
    let scratch = Scratch::new();
    scratch.profile("a.db", &rank(1, "a").with_guid("same"));
    scratch.profile("b.db", &rank(2, "b").with_guid("same").version("3.0.3"));
    scratch.rocpd(["convert", "-f", "rocpd", "-i", "a.db", "b.db"]).succeeds();
    let sql = "SELECT guid, name, graph_node_id FROM kernels ORDER BY 1";
    assert_eq!(sqlite3(&scratch, CONVERTED, sql), "same|a|\nsame-2|b|0");
    assert_eq!(scratch.query(["-i", CONVERTED], sql).lines(), ["same|a|", "same-2|b|0"]);
    assert_eq!(
        sqlite3(&scratch, CONVERTED, "SELECT value FROM rocpd_metadata WHERE tag = 'guid'"),
        "same\nsame-2"
    );
}

#[test]
fn convert_applies_the_window_and_drops_secrets_that_merge_keeps() {
    let scratch = Scratch::new();
    let profile =
        rank(1, "early").env("HF_TOKEN", "made-up-secret").with(Kernel::new("late", 5000, 6000));
    scratch.profile("a.db", &profile.with(Call::new("hipInit", 1, 2)));
    let has_secret =
        |name| String::from_utf8_lossy(&scratch.bytes(name)).contains("made-up-secret");
    scratch.rocpd(["convert", "-f", "rocpd", "-i", "a.db", "--start", "4000"]).succeeds();
    assert_eq!(sqlite3(&scratch, CONVERTED, "SELECT name FROM top"), "late");
    assert!(!has_secret(CONVERTED));
    scratch.rocpd(["convert", "-f", "rocpd", "-i", "a.db", "--keep-environment"]).succeeds();
    scratch.rocpd(["merge", "-i", "a.db"]).succeeds();
    assert!(has_secret(CONVERTED) && has_secret(MERGED));
}

#[test]
fn a_name_that_is_only_a_folder_gets_the_default_file() {
    let scratch = Scratch::new();
    scratch.profile("a.db", &Profile::new().with(Kernel::new("k", 1, 2)));
    for name in ["", "sub/", "typed.db"] {
        scratch.rocpd(["merge", "-i", "a.db", "-d", "out", "-o", name]).succeeds();
    }
    assert_eq!(scratch.files("out"), ["merged.db", "sub/merged.db", "typed.db"]);
}
