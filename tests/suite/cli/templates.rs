//! Users' dashboard templates.

use rocpd_tests::{Run, Scratch};

use super::{assert_has, query, scratch};

const SQL: &str = "SELECT '<b>' || name AS name, duration FROM kernels ORDER BY start LIMIT 2";

fn dashboard(scratch: &Scratch, template: &str) -> Run {
    query(scratch, SQL).args(["-d", ".", "--format", "dashboard", "--template-path", template])
}

#[test]
fn a_template_gets_the_rows_and_can_extend_its_neighbours() {
    let scratch = scratch();
    scratch.write("t/base.html", "<h1>{{ title }}</h1>{% block body %}{% endblock %}{{ unknown }}");
    let body = "{% for row in rows %}{{ row.name }}={{ row[1] + 1 }} {% endfor %}\
                {{ columns | join('+') }} {{ rows[1] | join(',') }} {{ query.startswith('SELECT') and 'ok' }}";
    scratch.write(
        "t/page.j2",
        format!("\u{feff}{{% extends 'base.html' %}}\r\n{{% block body %}}{body}{{% endblock %}}"),
    );
    dashboard(&scratch, "t/page.j2").succeeds();
    let expected = "<h1>SQLite Query Dashboard</h1>&lt;b&gt;gemm=301 &lt;b&gt;copy=51 name+duration &lt;b&gt;copy,50 ok\n";
    assert_eq!(scratch.read("out.html"), expected);
}

#[test]
fn a_template_for_amds_tool_works() {
    let scratch = scratch();
    scratch.write("t.html", "{{ timestamp | length }} {{ table_html | safe }}");
    dashboard(&scratch, "t.html").succeeds();
    let page = scratch.read("out.html");
    assert!(
        page.starts_with("19 <table border=\"1\" class=\"dataframe dashboard-table\">"),
        "{page}"
    );
    assert_has(&page, "<tr><td>&lt;b&gt;gemm</td><td>300</td></tr>");
}

#[test]
fn a_mistake_names_its_file_and_line_and_keeps_the_older_page() {
    let scratch = scratch();
    scratch.write("out.html", "older");
    scratch.write("t/syntax.html", "one\n{% for %}");
    scratch.write("t/outer.html", "{% include 'inner.html' %}");
    scratch.write("t/inner.html", "one\ntwo\n{{ rows | nonesuch }}");
    scratch.write("t/escapes.html", "{% include '../out.html' %}");
    scratch.write("t/endless.html", "{% include 'endless.html' %}");
    let cases = [
        ("t/syntax.html", "t/syntax.html, line 2: syntax error"),
        ("t/outer.html", "t/inner.html, line 3: unknown filter"),
        ("t/escapes.html", "template not found"),
        ("t/endless.html", "recursion limit"),
        ("t/absent.html", "t/absent.html: no such file"),
        ("out.html", "out.html"),
    ];
    for (template, message) in cases {
        assert_has(&dashboard(&scratch, template).fails(), message);
        assert_eq!(scratch.read("out.html"), "older");
    }
}
