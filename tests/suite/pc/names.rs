//! A source table's name stands for its decoded view.

use rocpd_benchmarks::PcSample;
use rocpd_engine::{Engine, Params};
use rocpd_tests::Scratch;

use super::fixture::{answer, bare_samples, open, profile};

/// `T` stands for the table's name.
fn check(cases: &[(&str, &str)]) {
    let scratch = Scratch::new();
    let input = scratch.profile("a.db", &profile().with(PcSample::new(5, 0, 0).fields(&[7])));
    for (sql, expected) in cases {
        let name = |text: &str| text.replace('T', "rocpd_gpu_pc_sample");
        assert_eq!(answer(&[&input], &name(sql)), [name(expected)], "{sql}");
    }
}

#[test]
fn query_rewrite_keeps_qualified_columns_and_ctes() {
    check(&[
        ("select T.hw_id_chiplet from T", "7"),
        (
            "select a.hw_id_chiplet, b.hw_id_chiplet, T.hw_id_chiplet from T a, T as b join T using (id)",
            "7|7|7",
        ),
        ("with T as (select 1 as x) select * from T", "1"),
        ("with \"T\"(x) as materialized (select 2) select * from [T]", "2"),
        ("select * from (with T as not materialized (select 3) select * from T)", "3"),
        ("with T as (select 4) select (select hw_id_chiplet from temp.T), * from T", "7|4"),
        ("with other as (select hw_id_chiplet from T) select * from other", "7"),
    ]);
}

#[test]
fn query_rewrite_handles_quoting_qualifiers_comments_and_literals() {
    check(&[
        ("select hw_id_chiplet from \"T\"", "7"),
        ("select hw_id_chiplet from `T`", "7"),
        ("select hw_id_chiplet from [T]", "7"),
        ("select hw_id_chiplet from temp . /* from main.T */ T -- with T as (", "7"),
        ("select hw_id_chiplet from ROCPD_GPU_PC_SAMPLE", "7"),
        (
            "select 'from T', 'it''s main.T', hw_id_chiplet as \"with \"\"T\"\" as (\" from T",
            "'from T'|'it's main.T'|7",
        ),
        ("select T.timestamp, main.T.id from main.T where 1", "5|1"),
        ("select plain.timestamp, hw_id_chiplet from \"main\".[T] plain join T using (id)", "5|7"),
    ]);
}

#[test]
fn main_gives_the_stored_columns() {
    let scratch = Scratch::new();
    let input = scratch.profile("a.db", &profile().with(PcSample::new(5, 0, 0)));
    for engine in [Engine::Auto, Engine::Sqlite] {
        let opened = open(&[&input], |options| options.engine = engine);
        assert_eq!(opened.columns("main.rocpd_gpu_pc_sample").unwrap().len(), 17);
        assert_eq!(opened.columns("rocpd_gpu_pc_sample").unwrap().len(), 17 + 15 + 4);
        assert!(
            opened
                .session
                .sql("SELECT instruction FROM main.rocpd_gpu_pc_sample", &Params::none())
                .is_err()
        );
    }
}

#[test]
fn a_table_that_no_layout_names_stands_for_itself() {
    let scratch = Scratch::new();
    let opened = open(&[&scratch.profile("a.db", &bare_samples(1))], |_| {});
    assert_eq!(opened.columns("rocpd_gpu_pc_sample").unwrap().len(), 17);
    assert_eq!(opened.columns("rocpd_gpu_pc_sample_decoded").unwrap().len(), 21);
}
