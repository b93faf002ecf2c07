use super::{assert_refused, capped, scratch};

#[test]
fn a_list_that_is_too_large_or_deep_is_refused() {
    let scratch = scratch();
    let list = |files: &str| format!("rocprofiler-sdk:\n  rocpd:\n    files: {files}\n");
    let ninefold = |n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let aliases = format!("a0: &a0 a.db\n{}", (1..=12).map(ninefold).collect::<String>());
    let long = format!("long: &long {}\n", "x".repeat(1 << 20));
    for (yaml, cause) in [
        (aliases + &list("*a12"), "the list is too large"),
        (long + &list(&format!("[{}]", "*long,".repeat(70))), "the list is too large"),
        (list(&"[".repeat(100_000)), "64 levels of nesting"),
        ("- ".repeat(100_000), "64 levels of nesting"),
        (list(&"x".repeat(20_000)), "an entry is longer than 16 KiB"),
    ] {
        scratch.write("list.yaml", yaml);
        assert_refused(capped(&scratch, &["summary", "-i", "list.yaml"]), cause);
    }
}
