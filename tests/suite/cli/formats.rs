//! Results in pipes and files.

use rocpd_tests::Scratch;
use serde_json::json;

use super::{AWKWARD_NAMES, assert_has, awkward_query, query, scratch, script, series};

const TOTALS: &str = "SELECT name, count(*) AS n, avg(duration), nullif(min(start), 1000) AS late \
                      FROM kernels GROUP BY name ORDER BY n DESC";

fn printed(scratch: &Scratch, sql: &str, format: &str) -> String {
    query(scratch, sql).args(["-f", format, "-o", "-"]).succeeds().stdout
}

#[test]
fn each_text_format_has_its_layout() {
    let scratch = scratch();
    let console = "name  n  avg(duration)  late\n\
                   gemm  2          350.5  NULL\n\
                   copy  1           50.0  2000\n";
    assert_eq!(query(&scratch, TOTALS).succeeds().stdout, console);
    assert_eq!(
        printed(&scratch, TOTALS, "csv"),
        "name,n,avg(duration),late\ngemm,2,350.5,\ncopy,1,50.0,2000\n"
    );
    let markdown = "| name | n | avg(duration) | late |\n\
                    |:-----|--:|--------------:|-----:|\n\
                    | gemm | 2 |         350.5 | NULL |\n\
                    | copy | 1 |          50.0 | 2000 |\n";
    assert_eq!(printed(&scratch, TOTALS, "md"), markdown);
    assert_eq!(
        printed(&scratch, "SELECT 1 AS a, NULL AS a", "json"),
        "[\n  {\n    \"a\": 1,\n    \"a:1\": null\n  }\n]\n"
    );
}

#[test]
fn the_newer_csv_dialect_quotes_and_capitalises() {
    let sql = "SELECT 'a' AS avg_duration, COUNT(*), NULL AS size32bit, 5.0 AS x";
    let output = query(&scratch(), sql)
        .args(["-f", "csv", "-o", "-", "--csv-dialect", "rocm-7.1"])
        .succeeds();
    assert_eq!(
        output.stdout,
        "\"Avg_Duration\",\"Count(*)\",\"Size32Bit\",\"X\"\n\"a\",1,\"\",5.0\n"
    );
}

#[test]
fn csv_is_what_python_writes_for_the_same_values() {
    let sql = "VALUES (9007199254740993), (-9223372036854775807), (0.1 + 0.2), (1e-7), (0.0001), (0.00001234), \
               (1e15), (1e16), (-1.5e300), (9e999), (NULL), (''), ('-5'), ('a\"b'), (x'00275c0aff41'), (x'2722')";
    let scratch = scratch();
    assert_eq!(
        printed(&scratch, sql, "csv"),
        script(&scratch, "readers.py", ["csv", sql]).succeeds().stdout
    );
}

#[test]
fn the_console_keeps_small_and_large_reals_apart_from_zero() {
    let sql = "SELECT column1 AS x FROM (VALUES (0.00000012345), (1414213562.375), (-2.0), (3e20))";
    let output = query(&scratch(), sql).succeeds().stdout;
    assert_eq!(
        output,
        "             x\n    1.2345e-07\n1414213562.375\n        -2.000\n         3e+20\n"
    );
}

#[test]
fn awkward_names_stay_text() {
    let scratch = scratch();
    let console = awkward_query(&scratch)
        .args(["-d", ".", "-f", "console", "csv", "json", "md"])
        .succeeds()
        .stdout;
    assert_eq!(console.lines().count(), 1 + AWKWARD_NAMES.len());
    assert_has(&console, r"\x1b]0;title\x07\u{9b}31m\u{202e}red");

    let defused = AWKWARD_NAMES.map(|name| name.replace("=SUM", "'=SUM"));
    assert_eq!(scratch.csv("out.csv").column("name"), defused);

    let rows: Vec<serde_json::Value> = serde_json::from_str(&scratch.read("out.json")).unwrap();
    assert_eq!(
        rows.iter().map(|row| row["name"].as_str().unwrap()).collect::<Vec<_>>(),
        AWKWARD_NAMES
    );

    let cells = script(&scratch, "readers.py", ["markdown", "out.md"]).succeeds().stdout;
    let cells: Vec<String> = serde_json::from_str(&cells).unwrap();
    let names: Vec<&String> = cells.iter().step_by(2).skip(1).collect();
    assert_eq!(names[..3], AWKWARD_NAMES[..3].iter().collect::<Vec<_>>());
    assert_eq!(names[3], r#"two\nlines, "quoted""#);
}

#[test]
fn a_pipe_gets_all_of_a_long_text_and_other_rows_are_not_padded_to_it() {
    let sql = "SELECT printf('%.4000c', 'x') AS name, 1 AS n UNION ALL SELECT 'short', 2";
    let output = query(&scratch(), sql).succeeds().stdout;
    assert_eq!(output.lines().map(str::len).collect::<Vec<_>>(), [163, 4003, 163]);
}

#[test]
fn an_empty_result_replaces_the_older_file() {
    let scratch = scratch();
    scratch.write("out.csv", "name\nstale\n");
    let formats = ["-d", ".", "-f", "csv", "json", "html", "pdf", "parquet"];
    assert_has(
        &query(&scratch, "SELECT name FROM kernels WHERE 0").args(formats).succeeds().stderr,
        "no rows",
    );
    assert_eq!(
        (scratch.read("out.csv"), scratch.read("out.json")),
        ("name\n".into(), "[]\n".into())
    );
}

#[test]
fn a_result_of_many_batches_keeps_its_order() {
    let scratch = scratch();
    let console = query(&scratch, &series(40_000, "i"))
        .args(["-d", ".", "-f", "console", "json"])
        .succeeds()
        .stdout;
    assert!(console.lines().skip(1).eq((1..=40_000).map(|i| format!("{i:5}"))));
    let rows: Vec<serde_json::Value> = serde_json::from_str(&scratch.read("out.json")).unwrap();
    assert!(rows.into_iter().eq((1..=40_000).map(|i| json!({ "i": i }))));
}

#[test]
fn pyarrow_reads_parquet_and_arrow_results() {
    let scratch = scratch();
    let sql = "SELECT 9007199254740993 AS i, 1 AS number, 9007199254740993 AS wide, 'é' AS t, NULL AS t \
               UNION ALL SELECT NULL, 2.5, 0.5, NULL, NULL";
    let stderr = query(&scratch, sql).args(["-d", ".", "-f", "parquet", "arrow"]).succeeds().stderr;
    assert_has(&stderr, "`wide`, so it is written as text");
    let expected = json!({
        "i": [9007199254740993_i64, null],
        "number": [1.0, 2.5],
        "wide": ["9007199254740993", "0.5"],
        "t": ["é", null],
        "t:1": [null, null],
    });
    for file in ["out.parquet", "out.arrow"] {
        let read = script(&scratch, "readers.py", ["columns", file]).succeeds().stdout;
        assert_eq!(serde_json::from_str::<serde_json::Value>(&read).unwrap(), expected);
    }
}

#[test]
fn several_markdown_tables_in_one_stream_stay_apart() {
    let scratch = scratch();
    let summary = || scratch.rocpd(["summary", "-i", "a.db", "-f", "md", "-d", "out"]);
    summary().succeeds();
    let printed = summary().args(["-o", "-"]).succeeds().stdout;
    assert!(scratch.files("out").len() > 1);
    for file in scratch.files("out") {
        let (name, table) = (file.trim_end_matches(".md"), scratch.read(format!("out/{file}")));
        assert_has(&printed, &format!("## {name}\n\n{table}\n"));
    }
}
