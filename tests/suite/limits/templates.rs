use rocpd_tests::{Run, Scratch};

use super::{assert_refused, capped, scratch};

fn render(scratch: &Scratch, template: &str) -> Run {
    render_rows(scratch, template, "SELECT 1")
}

fn render_rows(scratch: &Scratch, template: &str, sql: &str) -> Run {
    scratch.write("t.html", template);
    let query = capped(scratch, &["query", "-i", "a.db", "--query", sql, "-d", "."]);
    query.args(["--format", "dashboard", "--template-path", "t.html"])
}

fn elifs(count: usize) -> String {
    format!("{{% if a %}}{}{{% else %}}last{{% endif %}}", "{%- elif a %}".repeat(count))
}

#[test]
fn a_template_that_is_too_deep_or_never_ends_is_refused() {
    let scratch = scratch();
    let chain = format!("\n{{{{ {}1 }}}}", "a + ".repeat(100_000));
    scratch.write("chain.html", &chain);
    let often = |body: &str| format!("{{% for _ in range(9999) %}}{body}{{% endfor %}}");
    for (template, cause) in [
        (chain, "t.html, line 2: this tag is not closed within 8 KiB"),
        ("{% include 'chain.html' %}".into(), "chain.html, line 2: this tag is not closed"),
        (elifs(1001), "at most 1000 `elif`s"),
        ("{% if a %}".repeat(200), "recursion limit"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}".into(), "recursion limit"),
        ("{{ range(100001) }}".into(), "too many elements"),
        (often(&often("")), "t.html, line 1: the template takes too many steps"),
        (often(&"x".repeat(1 << 20)), "the page grows too large"),
        ("{{ 'a\\nb' | indent(10 ** 12) }}".into(), "too many steps"),
        (
            format!("{{% set n = namespace(s='x') %}}{}", often("{% set n.s = n.s ~ n.s %}")),
            "steps",
        ),
    ] {
        assert_refused(render(&scratch, &template), cause);
        assert!(!scratch.path("out.html").exists());
    }
}

#[test]
fn a_template_at_the_limits_is_rendered() {
    let scratch = scratch();
    let long = "x".repeat(10_000);
    for (template, page) in [
        (elifs(1000), "last".to_owned()),
        (format!("{{{{{}1}}}}", "1+".repeat(4095)), "4096".to_owned()),
        (format!("{{{{ {}1 }}}}", "-".repeat(8188)), "1".to_owned()),
        (format!("{{# {long} #}}{{% raw %}}{{{{{long}{{% endraw %}}"), format!("{{{{{long}")),
    ] {
        render(&scratch, &template).succeeds();
        assert_eq!(scratch.read("out.html").trim_end(), page);
    }
}

#[test]
fn memory_that_the_system_refuses_is_an_error_and_no_abort() {
    let scratch = scratch();
    // So many cells pay for the steps of 4 GB.
    let sql = "SELECT 1 FROM kernels a, kernels b, kernels c LIMIT 20000";
    let run = render_rows(&scratch, "{{ 'a\\nb' | indent(4 * 10 ** 9) }}", sql);
    assert_refused(run, "error: out of memory");
}
