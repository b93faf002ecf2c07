//! `rocpd summary`.

use rocpd_benchmarks::{
    Allocation, Call, Direction, Kernel, Marker, MemoryCopy, Producer, Profile, TrainingJob,
};
use rocpd_tests::Scratch;
use rocpd_tests::summaries::{TRAINING_TABLES, check_against_sqlite};

fn every_kind() -> Profile {
    Profile::new()
        .with(Kernel::new("void ns::gemm<float>(int)", 100, 200).mangled_name("_Z1a.kd"))
        .with(Kernel::new("void ns::gemm<half>(int)", 300, 600).mangled_name("_Z1b.kd"))
        .with(MemoryCopy::new(Direction::HostToDevice, 4000, 620, 660))
        .with(Allocation::new(0x1000, 64, 10, 15))
        .with(Allocation::scratch(32, 20, 27))
        .with(Allocation::free(0x1000, 30, 33))
        .with(Call::new("hipDeviceSynchronize", 50, 650))
        .with(Call::new("__hipPushCallConfiguration", 40, 42).category("HIP_COMPILER_API_EXT"))
        .with(Call::new("hsa_signal_wait_scacquire", 60, 640).category("HSA_CORE_API"))
        .with(Marker::range("step", 1, 700))
        .with(Marker::mark("ready", 5))
}

/// The names of the tables on the console.
fn headings(scratch: &Scratch, flags: &[&str]) -> String {
    let output = scratch.rocpd(["summary", "-i", "a.db"]).args(flags).succeeds();
    let headings = output.stdout.lines().filter_map(|line| line.strip_suffix(':'));
    headings.map(|name| name.replace("_SUMMARY", "")).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_job_has_sqlites_statistics() {
    let scratch = Scratch::new();
    check_against_sqlite(&TrainingJob::default().write(scratch.root()).unwrap(), &TRAINING_TABLES);
}

#[test]
fn the_console_has_the_standard_tables_in_order() {
    let scratch = Scratch::new();
    scratch.profile("a.db", &every_kind());
    let standard = "KERNELS MEMORY_COPIES MEMORY_ALLOCATIONS SCRATCH_MEMORY HIP HSA MARKERS";
    assert_eq!(headings(&scratch, &[]), standard);
    assert_eq!(headings(&scratch, &["-f", "console", "csv"]), standard);
    assert_eq!(
        headings(
            &scratch,
            &["--domain-summary", "--summary-by-rank", "--region-categories", "KERNEL"]
        ),
        "KERNELS DOMAIN KERNELS_BY_RANK DOMAIN_BY_RANK"
    );
    let details = "MEMORY SYNCHRONIZATION KERNEL_DISTRIBUTION MEMORY_BANDWIDTH ALLOCATION_STATISTICS DEVICE_UTILIZATION";
    assert_eq!(headings(&scratch, &["--details"]), format!("{standard} {details}"));
}

#[test]
fn region_categories_choose_the_tables() {
    let scratch = Scratch::new();
    scratch.profile("a.db", &every_kind());
    for (words, expected) in [
        ("HIP HSA MARKERS KERNEL", "KERNELS HIP HSA MARKERS"),
        ("hip ROCR", "HIP HSA"),
        ("MARKER SCRATCH", "SCRATCH_MEMORY MARKERS"),
        ("MEMORY HIP_COMPILER", "MEMORY_COPIES MEMORY_ALLOCATIONS HIP_COMPILER"),
        ("NONE", "KERNELS MEMORY_COPIES MEMORY_ALLOCATIONS SCRATCH_MEMORY"),
    ] {
        let flags: Vec<&str> =
            ["--region-categories"].into_iter().chain(words.split(' ')).collect();
        assert_eq!(headings(&scratch, &flags), expected, "{words}");
    }
    let output =
        scratch.rocpd(["summary", "-i", "a.db", "--region-categories", "HI", "RCCL"]).succeeds();
    assert_eq!(output.stdout, "");
    assert!(
        output.stderr.contains("`HI`") && output.stderr.contains("--rccl-trace"),
        "{}",
        output.stderr
    );
}

#[test]
fn the_systems_profilers_categories_match_too() {
    let scratch = Scratch::new();
    let profile = Profile::new().producer(Producer::Systems);
    scratch.profile(
        "a.db",
        &profile.with(Call::new("hipFree", 1, 3)).with(Marker::range("step", 1, 9)),
    );
    let flags = ["--region-categories", "HIP", "MARKERS", "-f", "csv", "console", "-d", "."];
    assert_eq!(headings(&scratch, &flags), "ROCM_HIP MARKERS");
    assert_eq!(scratch.csv("markers_summary.csv").column("Name"), ["step"]);
}

#[test]
fn a_category_chooses_neither_a_folder_nor_another_table() {
    let scratch = Scratch::new();
    let call = |category| Call::new("f", 1, 3).category(category);
    scratch.profile("a.db", &Profile::new().with_all(["../../x", "KERNELS_API", "_"].map(call)));
    scratch.rocpd(["summary", "-i", "a.db", "-f", "csv", "-d", "out"]).succeeds();
    assert_eq!(
        scratch.files("out"),
        ["______x_summary.csv", "kernels_regions_summary.csv", "other_summary.csv"]
    );
}

#[test]
fn kernels_can_be_grouped_by_other_names() {
    let scratch = Scratch::new();
    scratch.profile("a.db", &every_kind());
    for (flags, expected) in [
        (&["--truncate-kernels"][..], &["gemm"][..]),
        (&["--truncate-kernels", "--mangled-kernels"], &["_Z1b.kd", "_Z1a.kd"]),
    ] {
        scratch
            .rocpd(["summary", "-i", "a.db", "-f", "csv", "-d", ".", "-o", "k"])
            .args(flags)
            .succeeds();
        assert_eq!(scratch.csv("k_kernels_summary.csv").column("Name"), expected);
        assert_eq!(scratch.csv("k_kernel_distribution.csv").column("name"), expected);
    }
}

#[test]
fn long_kernels_keep_an_exact_deviation_across_ranks() {
    let scratch = Scratch::new();
    const HOUR: i64 = 3_600_000_000_000;
    for (rank, extra) in [(0, [1, 2]), (1, [3, 6])] {
        let kernels = extra.map(|extra| Kernel::new("slow", 1 << 60, (1 << 60) + HOUR + extra));
        scratch.profile(format!("{rank}.db"), &Profile::new().rank(rank, 2).with_all(kernels));
    }
    scratch.rocpd(["summary", "-i", ".", "-f", "csv", "-d", "out"]).succeeds();
    let table = scratch.csv("out/kernels_summary.csv");
    assert_eq!(table.integers("DURATION (nsec)"), [4 * HOUR + 12]);
    let deviation: f64 = table.column("STD_DEV")[0].parse().unwrap();
    assert!((deviation - (14.0_f64 / 3.0).sqrt()).abs() < 1e-12, "{deviation}");
}

#[test]
fn files_have_the_detailed_tables() {
    let scratch = Scratch::new();
    scratch.profile("0.db", &every_kind().rank(0, 2));
    let runs = (1..=11).map(|n| Kernel::new("scan", 1000 * n, 1000 * n + 10 * n));
    scratch.profile("1.db", &Profile::new().host("node1").rank(1, 2).with_all(runs));
    scratch.rocpd(["summary", "-i", ".", "-f", "csv", "-d", "out"]).succeeds();
    let table = |name: &str| scratch.csv(format!("out/{name}.csv"));

    assert_eq!(
        table("memory_summary").column("Name"),
        ["MEMORY_COPY_HOST_TO_DEVICE", "ALLOC", "FREE"]
    );
    assert_eq!(table("memory_summary").integers("DURATION (nsec)"), [40, 12, 3]);
    assert_eq!(
        table("synchronization_summary").column("Name"),
        ["hipDeviceSynchronize", "hsa_signal_wait_scacquire"]
    );
    assert_eq!(
        table("kernel_distribution").lines()[0],
        "scan|1024|1|1|256|1|1|11|660|60.0|100.0|109.0"
    );
    assert_eq!(
        table("memory_bandwidth").lines(),
        ["MEMORY_COPY_HOST_TO_DEVICE|node0|0|1|1|4000|40|100.0"]
    );
    assert_eq!(table("allocation_statistics").lines(), ["0|node0|1|2|1|96|64|96|32"]);
    assert_eq!(table("device_utilization").integers("busy_ns"), [440, 660]);
    assert_eq!(table("device_utilization").integers("longest_gap_ns"), [100, 990]);
    assert_eq!(table("load_balance").lines()[0], "KERNELS|scan|0|330.0|660|2.0|1");
}

#[test]
fn the_window_applies_first() {
    let scratch = Scratch::new();
    scratch.profile("a.db", &every_kind());
    scratch.rocpd(["summary", "-i", "a.db", "--start", "250", "-f", "csv", "-d", "."]).succeeds();
    assert_eq!(scratch.csv("kernels_summary.csv").integers("DURATION (nsec)"), [300]);
}

#[test]
fn a_profile_without_events_names_the_flag_to_add() {
    let scratch = Scratch::new();
    scratch.profile("a.db", &Profile::new());
    let output = scratch.rocpd(["summary", "-i", "a.db"]).succeeds();
    assert_eq!(output.stdout, "");
    assert!(output.stderr.contains("--runtime-trace"), "{}", output.stderr);
}

#[test]
fn html_is_one_page_with_charts_and_a_file_for_each_table() {
    let scratch = Scratch::new();
    TrainingJob::default().write(scratch.path("job")).unwrap();
    scratch.rocpd(["summary", "-i", "job", "--format", "html", "-d", "out"]).succeeds();
    let page = scratch.read("out/summary.html");
    for title in ["Top kernels", "GPU utilisation over time", "Kernel time by rank"] {
        assert!(page.contains(title), "no chart {title}");
    }
    for table in ["kernels", "memory", "hip"] {
        assert!(scratch.read(format!("out/{table}_summary.html")).contains("STD_DEV"));
    }
}

#[test]
fn the_charts_figures_follow_each_hosts_own_clock() {
    let scratch = Scratch::new();
    let early = [Kernel::new("a", 1000, 1105), Kernel::new("b", 2990, 3000)];
    scratch.profile("0.db", &Profile::new().rank(0, 2).with_all(early));
    let late = Kernel::new("a", 1 << 60, (1 << 60) + 20);
    scratch.profile("1.db", &Profile::new().rank(1, 2).host("node1").with(late));
    let session = super::open(&[scratch.root()], rocpd_engine::Engine::DataFusion);
    let overview = rocpd_analysis::summary::overview(&session, Default::default()).unwrap();

    let kernels: Vec<_> =
        overview.top_kernels.iter().map(|kernel| (&*kernel.name, &kernel.rank_ns[..])).collect();
    assert_eq!(kernels, [("a", &[105, 20][..]), ("b", &[10, 0])]);
    assert_eq!(overview.slice_ns, 10.0);
    assert_eq!(overview.devices[0].busy_percent[9..12], [100.0, 50.0, 0.0].map(Some));
    assert_eq!(overview.devices[0].busy_percent[198..], [0.0, 100.0].map(Some));
    assert_eq!(overview.devices[1].busy_percent[..3], [Some(100.0), Some(100.0), None]);
}

#[test]
fn the_page_with_the_charts_holds_the_top_rows_and_says_so() {
    let scratch = rocpd_tests::Scratch::new();
    scratch.profile("a.db", &rocpd_benchmarks::requests(10_500));
    scratch.rocpd(["summary", "a.db", "-f", "html", "-d", "out"]).succeeds();
    let page = |name: &str| String::from_utf8(scratch.bytes(format!("out/{name}.html"))).unwrap();
    let requests = |page: &str| page.matches("request ").count();
    let summary = page("summary");
    assert!(summary.contains("This page holds the first 10000 of 10500 rows."));
    assert!((10_000..10_500).contains(&requests(&summary)), "{}", requests(&summary));
    assert!(requests(&page("markers_summary")) >= 10_500);
}
