use rocpd_tests::corpus;

use super::*;

fn assert_describes_like_sqlite(path: PathBuf) {
    let oracle = Oracle::stored(&path);
    let find =
        "SELECT name FROM sqlite_master WHERE name LIKE 'rocpd_kernel_dispatch\\_%' ESCAPE '\\'";
    let table = oracle.query(find).value().to_owned();
    for engine in [Engine::Auto, Engine::Sqlite] {
        let session = open(&[&path], engine);
        for sql in [
            "SELECT * FROM sqlite_master",
            "SELECT rowid, sqlite_schema.name FROM main.sqlite_schema ORDER BY rowid DESC",
            "SELECT count(*) FROM 'sqlite_master'",
            "SELECT (SELECT count(*) FROM sqlite_master)",
            &format!("PRAGMA table_info({table})"),
            &format!("pragma main.TABLE_INFO = '{table}'"),
            &format!("PRAGMA foreign_key_list(\"{table}\")"),
            "PRAGMA table_info(no_such_table)",
            "SELECT cid, name FROM pragma_table_info('KERNELS')",
            "SELECT m.name, c.* FROM sqlite_master m, pragma_table_info(m.name) c
             WHERE m.type = 'table' ORDER BY 1, 2",
            "SELECT m.name, l.name, i.* FROM sqlite_master m, pragma_index_list(m.name) l,
             pragma_index_info(l.name) i WHERE m.type = 'table' ORDER BY 1, 2",
            &format!("SELECT rowid, oid + 1, start FROM {table} WHERE _rowid_ < 5"),
            &format!("SELECT t.rowid AS rowid, * FROM `{table}` t LIMIT 3"),
        ] {
            assert_like_sqlite(&session, &oracle, sql);
        }
    }
}

#[test]
fn a_file_describes_itself_as_in_sqlite() {
    assert_describes_like_sqlite(sample().remove(0));
}

#[test]
fn a_real_file_does_too() {
    let Some(path) = corpus("real/rocprofv3-kernels.db") else { return };
    assert_describes_like_sqlite(path);
}

#[test]
fn several_files_list_their_own_tables_and_each_view_once() {
    for session in both_ways() {
        let count =
            |pattern| format!("SELECT count(*) FROM sqlite_master WHERE name GLOB '{pattern}'");
        assert_eq!(lines(&session, &count("rocpd_kernel_dispatch_*")), ["4"]);
        assert_eq!(lines(&session, &count("kernels")), ["1"]);
        assert_eq!(lines(&session, &count("recordings")), ["0"]);
    }
}

#[test]
fn the_temporary_schema_lists_what_is_added() {
    for session in both_ways() {
        session
            .script("CREATE VIEW mine AS SELECT rank FROM kernels; CREATE TABLE t (a INT)")
            .unwrap();
        let added =
            "SELECT type, name FROM temp.sqlite_master WHERE name IN ('recordings', 'mine', 't')";
        assert_eq!(lines(&session, added), ["view|recordings", "view|mine", "table|t"]);
        let as_typed = lines(&session, "SELECT sql FROM sqlite_temp_master WHERE name = 'mine'");
        assert_eq!(as_typed, ["CREATE VIEW mine AS SELECT rank FROM kernels"]);
        assert_eq!(lines(&session, "PRAGMA table_info(mine)"), ["0|rank|INTEGER|0|NULL|0"]);
        assert_eq!(lines(&session, "PRAGMA table_info(t)"), ["0|a|INT|0|NULL|0"]);
        let hidden = "SELECT name FROM pragma_table_xinfo('top_kernels') WHERE hidden";
        assert_eq!(lines(&session, hidden), ["duration"]);

        assert!(session.relation_names().unwrap().contains(&"mine".to_owned()));
        assert_eq!(session.describe("mine").unwrap().columns[0].name, "rank");
        assert!(session.describe("kernals").unwrap_err().to_string().contains("`kernels`?"));
    }
}
