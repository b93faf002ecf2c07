use super::*;

#[test]
fn they_resolve_wherever_a_column_can_stand() {
    for session in both_ways() {
        for (sql, expected) in [
            (
                "SELECT rank, count(*) FROM kernels WHERE rank > 1 GROUP BY rank ORDER BY rank DESC",
                &["3|104", "2|104"][..],
            ),
            (
                "SELECT count(*) FROM kernels a JOIN kernels b ON a.rank = b.RANK + 1 AND a.id = b.id",
                &["312"],
            ),
            (
                "SELECT DISTINCT r.rank FROM recordings r LEFT JOIN kernels k ON r.rank = k.rank WHERE k.rank = 2",
                &["2"],
            ),
            (
                "SELECT max(rank) FROM (SELECT rank, guid FROM kernels) JOIN memory_copies USING (guid)",
                &["3"],
            ),
            (
                "SELECT count(*) FROM (SELECT `rank` FROM kernels) JOIN recordings USING (rank)",
                &["416"],
            ),
            (
                "SELECT rank FROM kernels UNION SELECT [rank] FROM regions ORDER BY rank LIMIT 1",
                &["0"],
            ),
            (
                "SELECT DISTINCT rank FROM kernels WHERE id IN (SELECT id FROM kernels WHERE rank = 0) ORDER BY 1",
                &["0", "1", "2", "3"],
            ),
            (
                "SELECT min(end_time - start_time = duration AND kernel = kernel_name) FROM kernels",
                &["1"],
            ),
            (
                "SELECT count(DISTINCT source.source), max(`source`.\"rank\") FROM kernels source",
                &["4|3"],
            ),
            ("SELECT count(*) FROM kernels rank JOIN recordings r ON rank.rank = r.rank", &["416"]),
            ("SELECT min(duration = total_duration) FROM top_kernels", &["1"]),
            ("SELECT count(DISTINCT hostname), count(DISTINCT source) FROM rocpd_string", &["2|4"]),
        ] {
            assert_eq!(lines(&session, sql), expected, "{sql}");
        }
        let answer = ask(&session, "SELECT RANK, k.hostname, sum( rank ), (rank) FROM kernels k");
        assert_eq!(names(&answer), ["rank", "hostname", "sum( rank )", "rank"]);
    }
}

#[test]
fn they_change_no_query_that_sqlite_accepts() {
    let oracle = sample_oracle();
    for session in both_ways() {
        for sql in [
            "SELECT substr(name, 1, 1) AS kernel, count(*) FROM kernels GROUP BY kernel",
            "SELECT id % 2 AS rank, count(*) FROM kernels WHERE rank = 1",
            "SELECT \"hostname\" FROM kernels LIMIT 1",
            "SELECT DISTINCT kernel_name FROM kernels k JOIN kernel_symbols s
             ON s.id = k.kernel_id AND s.guid = k.guid ORDER BY 1",
            "SELECT (SELECT count(*) FROM kernels WHERE id <= rank) FROM (SELECT 2 AS rank)",
            "SELECT count(*) FROM kernels NATURAL JOIN (SELECT 99 AS rank)",
        ] {
            assert_like_sqlite(&session, &oracle, sql);
        }
        let star = names(&ask(&session, "SELECT *, rank FROM kernels"));
        assert_eq!(star.len(), oracle.query("SELECT * FROM kernels LIMIT 0").columns.len() + 1);
        assert!(
            error(&session, "SELECT rank FROM (SELECT * FROM kernels)")
                .starts_with("no such column: rank\n")
        );
        assert!(
            error(&session, "SELECT rank FROM kernels, regions")
                .starts_with("ambiguous column name: rank\n")
        );
        assert!(
            error(&session, "SELECT rowid FROM kernels").starts_with("no such column: rowid\n")
        );
    }
}
