//! The examples are compiled into this binary, which spares two more links of the engine.

#[path = "../../../engine/examples/own_context.rs"]
#[allow(dead_code)]
mod own_context;
#[path = "../../../engine/examples/slow_kernels.rs"]
#[allow(dead_code)]
mod slow_kernels;

use rocpd_engine::datafusion::prelude::SessionContext;

use super::*;

fn inputs() -> Vec<String> {
    sample().iter().map(|path| path.display().to_string()).collect()
}

#[test]
fn the_first_example_gives_sqlites_answer() {
    let sql = "SELECT name || ': ' || count(*) || ' runs' FROM kernels WHERE duration > 100000
               GROUP BY name ORDER BY sum(duration) DESC LIMIT 5";
    let expected = sample_oracle().query(sql).lines();
    assert!(!expected.is_empty());
    assert_eq!(slow_kernels::slow_kernels(&inputs()).unwrap(), expected);
}

#[test]
fn a_question_has_its_own_ranks_and_window() {
    let whole = rocpd_engine::Session::open(&inputs(), &Default::default()).unwrap();
    let count = |session: &rocpd_engine::Session| {
        session.sql("SELECT id FROM kernels", &rocpd_engine::Params::none()).unwrap().num_rows()
    };
    let one = whole.with_ranks(Some("2".parse().unwrap())).unwrap();
    assert_eq!(count(&one), count(&whole) / 4);
    let mut window = rocpd_engine::WindowOptions::default();
    window.start = Some("90%".to_owned());
    assert!((1..count(&one)).contains(&count(&one.with_window(window).unwrap())));
}

#[tokio::test]
async fn the_second_joins_our_table_to_the_callers() {
    let table = own_context::kernels_by_rack(&inputs()).await.unwrap();
    assert!(table.contains("| east | 208 ") && table.contains("| west | 208 "), "{table}");
}

#[tokio::test]
async fn every_relation_can_be_read_from_another_context() {
    let (session, context) = (Arc::new(open(&sample(), Engine::Auto)), SessionContext::new());
    session.register_in(&context, "job").unwrap();
    session.script("CREATE VIEW mine AS SELECT rank, name FROM kernels WHERE id = 1").unwrap();
    for name in
        ["kernels", "rocpd_event", "top_kernels", "recordings", "counters_collection", "mine"]
    {
        let sql = format!("SELECT * FROM {name}");
        let (theirs, ours) =
            (context.table(format!("job.{name}")).await.unwrap(), ask(&session, &sql));
        let columns: Vec<_> = theirs.schema().fields().iter().map(|f| f.name().clone()).collect();
        assert!(columns.starts_with(&names(&ours)), "{name}: {columns:?}");
        assert_eq!(theirs.count().await.unwrap(), ours.num_rows(), "{name}");
    }
    assert!(context.sql("SELECT * FROM job.nothing").await.is_err());
}

#[test]
fn the_manual_shows_the_examples_as_they_are() {
    let manual = std::fs::read_to_string(repository().join("docs/rust.md")).unwrap();
    let examples = concat!(
        include_str!("../../../engine/examples/slow_kernels.rs"),
        include_str!("../../../engine/examples/own_context.rs")
    );
    let blocks: Vec<_> =
        manual.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert_eq!(blocks.len(), 2);
    assert!(blocks.iter().all(|block| examples.contains(block)));
}
