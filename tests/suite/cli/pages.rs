//! HTML pages, in a real browser. The checks are in `browser.py`.

use rocpd_benchmarks::TrainingJob;

use super::{awkward_query, query, scratch, script, series};

#[test]
fn tables_sort_and_filter_and_dashboards_chart_them() {
    let scratch = scratch();
    let many = series(
        5000,
        "'k' || i AS label, iif(i = 2, NULL, 90071992547410000 - i) AS stamp, i + 0.25 AS share",
    );
    let late = series(1500, "iif(i = 1400, '<!--<script></script>', 'plain') AS name, i");
    let pages = [
        ("many_rows", "html", query(&scratch, &many)),
        ("many_rows", "dashboard", query(&scratch, &many)),
        ("awkward", "html", awkward_query(&scratch)),
        ("awkward", "dashboard", awkward_query(&scratch)),
        ("awkward_late", "dashboard", query(&scratch, &late)),
        ("bars", "dashboard", query(&scratch, "SELECT * FROM kernels")),
        ("line", "dashboard", query(&scratch, "SELECT start, duration FROM kernels")),
        ("no_chart", "dashboard", query(&scratch, "SELECT name FROM kernels")),
    ];
    let mut checks = Vec::new();
    for (check, format, run) in pages {
        let file = format!("{check}_{format}.html");
        run.args(["-f", format, "-d", ".", "-o", &file]).succeeds();
        checks.extend([check.to_owned(), file]);
    }
    TrainingJob::default().write(scratch.path("job")).unwrap();
    scratch.rocpd(["summary", "-i", "job", "-f", "html", "-d", "."]).succeeds();
    checks
        .extend(["summary", "summary.html", "crowded_heat_map", "summary.html"].map(String::from));
    // Programs that read the markup get every row.
    assert_eq!(scratch.read("many_rows_html.html").matches("<tr><td>k").count(), 5000);
    script(&scratch, "browser.py", checks).succeeds();
}
