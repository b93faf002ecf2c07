//! Files that AMD's profilers wrote, and known hard cases. They are not part of the repository.

use rocpd_schema::views;
use rocpd_tests::{Oracle, corpus};

use super::{ask, open, open_with, problem_codes};

#[test]
fn our_views_give_what_the_views_stored_by_amd_give() {
    for file in
        ["real/rocprofv3-kernels.db", "real/rocprofv3-hip-calls.db", "real/systems-transpose.db"]
    {
        let Some(path) = corpus(file) else { return };
        let (session, oracle) = (open(&[&path]), Oracle::stored(&path));
        for name in views::STANDARD.iter().map(|view| view.name()) {
            // Older files lack some views, and some columns of others.
            let Ok((columns, _)) = oracle.try_values(&format!("SELECT * FROM {name} LIMIT 0"))
            else {
                continue;
            };
            let list = if file.ends_with("kernels.db") {
                "*".to_owned()
            } else {
                format!("[{}]", columns.join("], ["))
            };
            let sql = format!("SELECT {list} FROM {name}");
            println!("{file}: {sql}");
            ask(&session, &sql).sorted().assert_matches(&oracle.query(&sql).sorted());
        }
    }
}

#[test]
fn the_hard_cases_give_their_known_results() {
    const COUNTS: &str = "SELECT (SELECT count(*) FROM rocpd_region), count(*) FROM kernels";
    for (file, sql, expected, problems) in [
        ("real/rocprofv3-hip-calls.db", COUNTS, "4132|0", &[][..]),
        ("real/rocprofv3-no-events.db", COUNTS, "0|0", &[]),
        ("real/systems-prerelease.db", "SELECT count(*) FROM memory_allocations", "22", &[]),
        ("real/systems-transpose.db", "SELECT guid GLOB '*{*' FROM recordings", "0", &[]),
        (
            "cases/training-job",
            "SELECT rank, count(*) FROM kernels GROUP BY 1 ORDER BY 1",
            "0|40 1|40 2|40 3|40",
            &[],
        ),
        (
            "cases/training-job",
            "SELECT (SELECT count(*) FROM threads), count(*) FROM memory_allocations",
            "4|68",
            &[],
        ),
        (
            "cases/awkward.db",
            "SELECT duration FROM kernels WHERE name = 'overlap'",
            "100 10 105 0",
            &[],
        ),
        ("cases/awkward.db", "SELECT max(typeof(address)) FROM memory_allocations", "real", &[]),
        (
            "cases/newer-columns.db",
            "SELECT graph_exec_id, count(*) FROM kernels GROUP BY 1",
            "7|6",
            &[],
        ),
        ("cases/unfinished.db", COUNTS, "50|0", &["unfinished"]),
        ("cases/killed.db", COUNTS, "50|0", &["unfinished"]),
        ("cases/wal.db", "SELECT count(*) FROM kernels", "2", &[]),
        (
            "other/partial-schema.db",
            "SELECT count(*) = (SELECT count(*) FROM rocpd_region) FROM regions",
            "1",
            &[],
        ),
    ] {
        let Some(path) = corpus(file) else { return };
        let session = open(&[path]);
        assert_eq!(ask(&session, sql).lines().join(" "), expected, "{file}");
        assert_eq!(problem_codes(&session), problems, "{file}");
    }
    for (file, kind) in [
        ("other/matmul.rpd", "rocmProfileData"),
        ("other/rocprof-compute.db", "rocprofiler-compute"),
    ] {
        let Some(path) = corpus(file) else { return };
        assert!(open_with(&[path], |_| {}).err().unwrap().to_string().contains(kind));
    }
}
