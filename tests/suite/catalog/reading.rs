//! What a query reads, and in which order it answers.

use rocpd_benchmarks::{Call, Kernel, Profile};
use rocpd_query::Session;
use rocpd_tests::{Oracle, Scratch};

use super::{ask, open};

fn bytes_read_by(session: &Session, sql: &str) -> u64 {
    let before = session.bytes_read();
    ask(session, sql);
    session.bytes_read() - before
}

fn kernels(count: i64) -> impl Iterator<Item = Kernel> {
    (0..count)
        .map(|n| Kernel::new(format!("a kernel with a long name, number {}", n * n % 23), n, 2 * n))
}

#[test]
fn grouping_kernels_by_name_reads_only_their_pages_and_single_ones_between() {
    let scratch = Scratch::new();
    let calls = (0..9000).map(|n| Call::new("hipLaunchKernel", n, n + 1).arg("int", "count", "1"));
    let few = Profile::new().with_all(kernels(900)).with_all(calls.clone().take(1));
    let many = Profile::new().with_all(kernels(900)).with_all(calls);
    let sessions =
        [("few.db", few), ("many.db", many)].map(|(name, p)| open(&[scratch.profile(name, &p)]));

    let sql = "SELECT name, count(*), sum(duration) FROM kernels GROUP BY name";
    let [with_few, with_many] = sessions.each_ref().map(|session| bytes_read_by(session, sql));
    // Larger event ids may take one more page of dispatches.
    assert!(with_many <= with_few + 4096, "{with_many} against {with_few}");

    let size = |tables: &str| -> u64 {
        let sql = format!("SELECT sum(pgsize) FROM dbstat WHERE {tables}");
        Oracle::stored(scratch.path("many.db")).query(&sql).value().parse().unwrap()
    };
    let (dispatches, events) =
        (size("name LIKE 'rocpd_kernel_dispatch%'"), size("name LIKE 'rocpd_event%'"));
    let descriptions = size("name LIKE 'rocpd_info%' OR name LIKE 'rocpd_string%'");
    // A single page between two of theirs, which holds their own events, is read through.
    let own_events = events / 8;
    let most = dispatches + own_events + 3 * descriptions;
    assert!((dispatches..most).contains(&with_many), "{with_many} against {dispatches}");

    // A column of the event costs only the pages of the kernels' own events.
    let extra = bytes_read_by(&sessions[1], &sql.replace("name", "name, category")) - with_many;
    assert!(extra < own_events, "{extra} of {events}");
}

#[test]
fn a_filter_on_a_recording_skips_the_other_files() {
    let scratch = Scratch::new();
    let profile = |n| {
        Profile::new().host(&format!("n{n}")).pid(10 + n as i64).rank(n, 4).with_all(kernels(300))
    };
    let session =
        open(&(0..4).map(|n| scratch.profile(format!("{n}.db"), &profile(n))).collect::<Vec<_>>());
    let all = bytes_read_by(&session, "SELECT sum(duration) FROM kernels");
    let guid = format!("guid = '{}'", profile(2).guid());
    for filter in
        ["rank = 2", "hostname LIKE 'N2'", "pid = 12", "rank + 1 IN (3, 9) AND start >= 0", &guid]
    {
        let sql = format!("SELECT count(*), min(rank) FROM kernels WHERE {filter}");
        assert_eq!(ask(&session, &sql).lines(), ["300|2"]);
        assert!(bytes_read_by(&session, &sql) <= all / 3, "{filter}");
    }
    assert_eq!(ask(&session, "SELECT count(*) FROM kernels WHERE rank = 7").value(), "0");
}

#[test]
fn a_table_that_is_read_on_several_threads_answers_as_sqlite_does() {
    let scratch = Scratch::new();
    let profiles = [("a.db", 80_000), ("b.db", 30_000)];
    let paths = profiles
        .map(|(name, n)| scratch.profile(name, &Profile::new().host(name).with_all(kernels(n))));
    let (session, oracle) = (open(&paths), Oracle::open(&paths));
    assert!(
        ask(&session, "EXPLAIN SELECT id FROM kernels").lines().concat().contains("partitions=3")
    );
    for sql in [
        "SELECT id FROM rocpd_kernel_dispatch LIMIT 3 OFFSET 79999",
        "SELECT id FROM rocpd_kernel_dispatch WHERE id % 9000 = 0",
        "SELECT name, category, count(*), sum(duration), max(stack_id) FROM kernels GROUP BY 1, 2 ORDER BY 1",
        "SELECT count(*), sum(n) FROM (SELECT count(*) FILTER (WHERE start > 9) n FROM kernels GROUP BY name, id)",
    ] {
        ask(&session, sql).assert_matches(&oracle.query(sql));
    }
}

#[test]
fn a_row_is_found_by_its_id_without_reading_the_others() {
    let scratch = Scratch::new();
    let session = open(&[scratch.profile("a.db", &Profile::new().with_all(kernels(20_000)))]);
    let read = |condition| {
        bytes_read_by(&session, &format!("SELECT name, stack_id FROM kernels WHERE {condition}"))
    };
    let (by_id, by_start) = (read("id = 12345"), read("start = 12345"));
    assert!(by_id < by_start / 5, "{by_id} against {by_start}");
}

#[test]
fn a_filter_on_a_name_or_a_category_spares_look_ups_or_the_whole_table() {
    let scratch = Scratch::new();
    let call = |n| Call::new(if n == 77 { "hipMalloc" } else { "hipFree" }, n, n + 1).stack_id(n);
    let profile = Profile::new().with_all((0..60_000).map(call));
    let path = scratch.profile("a.db", &profile.sql("DELETE FROM rocpd_event{uuid} WHERE id = 5"));
    let (session, oracle) = (open(&[&path]), Oracle::open([&path]));
    let read = |condition: &str| {
        let sql = format!("SELECT count(*), sum(stack_id) FROM regions WHERE {condition}");
        ask(&session, &sql).assert_matches(&oracle.query(&sql));
        bytes_read_by(&session, &sql)
    };
    let all = read("name LIKE 'hip%'");
    assert!(read("name LIKE '%malloc'") <= all);
    assert!(read("name = 'hipMemcpy'") < all / 5);
    assert!(read("category LIKE 'MARKER%'") < all / 5);
    assert!(read("coalesce(category, 'none') = 'none'") > all / 2);
}
