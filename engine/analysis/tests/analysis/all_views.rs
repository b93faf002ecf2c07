//! What holds for every view.

use rocpd_analysis::VIEWS;
use rocpd_benchmarks::{Allocation, Kernel, Profile};
use rocpd_query::{Engine, Params};
use rocpd_tests::Scratch;

use super::{lines, open};

#[test]
fn every_view_of_an_empty_profile_is_empty() {
    let scratch = Scratch::new();
    let session = open(&scratch.profile("a.db", &Profile::new()), Engine::DataFusion);
    let about_no_events =
        ["profilers", "counter_passes", "gpu_models", "gpu_architectures", "roofline_counters"];
    for view in VIEWS.iter().filter(|view| !about_no_events.contains(&view.name())) {
        let name = view.name();
        assert_eq!(lines(&session, &format!("SELECT * FROM {name}")), [""; 0], "{name}");
    }
}

#[test]
fn a_trace_may_start_long_before_the_zero_of_its_clock() {
    let scratch = Scratch::new();
    let kernels = (-1000..1000).map(|n| Kernel::new("gemm", n * 1000 + 1, n * 1000 + 500));
    let profile = Profile::new().lifetime(0, 0).with_all(kernels);
    let session = open(&scratch.profile("a.db", &profile), Engine::DataFusion);
    assert_eq!(lines(&session, "SELECT count(*) FROM timed_kernels"), ["2000"]);
}

#[test]
fn every_view_and_column_is_described() {
    let scratch = Scratch::new();
    let session = open(&scratch.profile("a.db", &Profile::new()), Engine::Auto);
    for view in VIEWS.iter().map(|view| session.describe(view.name()).unwrap()) {
        assert!(!view.description.is_empty(), "{}", view.name);
        for column in view.columns {
            assert!(!column.description.is_empty(), "{}.{}", view.name, column.name);
        }
    }
}

#[test]
fn every_printed_view_has_a_test() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sql")).unwrap();
    let read = |file: std::io::Result<std::fs::DirEntry>| std::fs::read_to_string(file?.path());
    let tests: String = files.map(|file| read(file).unwrap()).collect();
    for view in VIEWS.iter().filter(|view| view.marks("report").next().is_some()) {
        assert!(tests.contains(&format!("FROM {}", view.name())), "{}", view.name());
    }
}

#[test]
fn kernel_launches_starts_with_the_columns_of_kernels() {
    for version in ["3", "3.0.3"] {
        let scratch = Scratch::new();
        let profile = Profile::new().version(version).with(Kernel::new("gemm", 1, 2));
        let session = open(&scratch.profile("a.db", &profile), Engine::DataFusion);
        let [kernels, launches] = ["kernels", "kernel_launches"].map(|view| {
            let answer = session.sql(&format!("SELECT * FROM {view}"), &Params::none()).unwrap();
            let names = answer.schema().fields().iter().map(|it| it.name().clone()).collect();
            std::iter::zip::<Vec<_>, _>(names, answer.rows().unwrap().remove(0)).collect::<Vec<_>>()
        });
        assert_eq!(launches[..kernels.len()], kernels);
        assert_eq!(launches[kernels.len()].0, "api_name");
    }
}

#[test]
fn memory_usage_pairs_addresses_above_the_largest_integer() {
    let high = 0xffff_8000_0000_1000;
    let profile = (Profile::new().with(Allocation::new(high, 64, 1, 2)))
        .with(Allocation::new(0x1000, 8, 3, 4))
        .with(Allocation::free(high, 5, 6));
    let scratch = Scratch::new();
    let session = open(&scratch.profile("a.db", &profile), Engine::Auto);
    let sql = "SELECT live_bytes FROM memory_usage ORDER BY timestamp";
    assert_eq!(lines(&session, sql), ["64", "72", "8"]);
}
