use rocpd_benchmarks::TrainingJob;
use rocpd_tests::python;
use serde_json::Value;

use super::*;

struct Archive(Value);

impl Archive {
    /// The reader also checks the order, the nesting, the clock and the counts of events.
    fn read(scratch: &Scratch) -> Self {
        let reader = repository().join("tests/readers/read_otf2.py");
        let output = scratch.command(python()).arg(reader).arg("out/o_results.otf2").succeeds();
        assert_eq!(output.stderr, "");
        Self(serde_json::from_str(&output.stdout).unwrap())
    }

    fn locations(&self) -> Vec<String> {
        serde_json::from_value(self.0["locations"].clone()).unwrap()
    }

    /// These keys of the slices whose category passes `keep`, sorted.
    fn slices(&self, keys: &str, keep: impl Fn(&str) -> bool) -> Vec<String> {
        let cell = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
        let line = |slice: &Value| {
            keys.split(' ').map(|key| cell(&slice[key])).collect::<Vec<_>>().join("|")
        };
        let slices = self.0["slices"].as_array().unwrap().iter();
        sorted(slices.filter(|slice| keep(slice["category"].as_str().unwrap())).map(line).collect())
    }
}

#[test]
fn the_otf2_library_finds_every_event_with_its_true_times() {
    check_all_profiles("-f otf2", |scratch, paths| {
        let archive = Archive::read(scratch);
        let is_memory =
            |category: &str| ["memory_allocation", "scratch_memory"].contains(&category);
        assert_same(
            &archive.slices("name start duration", |category| {
                !is_memory(category) && category != "hip_graph"
            }),
            &expected_slices(paths, &["regions", "kernels", "memory_copies", "hip_events"]),
        );
        let oracle = Oracle::open(paths);
        let expected = |query| sorted(oracle.query(query).lines());
        assert_same(
            &archive.slices("start duration", is_memory),
            &expected("SELECT start, duration FROM memory_allocations"),
        );
        assert_same(
            &archive.slices("start duration graph_exec_id kernel_dispatch_count", |category| {
                category == "hip_graph"
            }),
            &expected(
                "SELECT start, duration, graph_exec_id, kernel_dispatch_count FROM graph_launches",
            ),
        );
    });
}

#[test]
fn calls_nest_and_overlaps_get_lanes() {
    let archive =
        Archive::read(&converted(&everything(), "-f otf2 --agent-index-value type-relative"));
    assert_eq!(
        archive.slices("name location depth", |category| category.ends_with("_api")),
        [
            "crosses|Thread 1000 (lane 2)|0",
            "hipLaunchKernel|Thread 1000|1",
            "hipMemcpy|Thread 1000|1",
            "hsa_init|Thread 1000|2",
            "step|Thread 1000|0",
        ]
    );
    assert_eq!(
        archive.slices("name location", |category| category == "kernel_dispatch")[..4],
        [
            "=HYPERLINK(1)|Thread 1000, Compute on GPU GPU-0, Queue 1 (lane 3)",
            "empty|Thread 1000, Compute on GPU GPU-0, Queue 1",
            "first|Thread 1000, Compute on GPU GPU-0, Queue 1",
            "inside|Thread 1000, Compute on GPU GPU-0, Queue 1 (lane 2)",
        ]
    );
}

#[test]
fn hosts_processes_and_devices_are_defined() {
    let scratch = Scratch::new();
    let ranks =
        TrainingJob { steps: 1, ..TrainingJob::default() }.write(scratch.path("job")).unwrap();
    convert(&scratch, &ranks, "-f otf2 --ranks 1-2");
    let locations = Archive::read(&scratch).locations();
    let mut computing = locations.iter().filter(|location| location.contains("Compute on GPU"));
    assert!(computing.next().unwrap().starts_with("node0|rank 1: "), "{locations:?}");
    assert!(computing.next_back().unwrap().starts_with("node1|rank 2: "), "{locations:?}");
    assert!(computing.all(|location| location.contains("|gfx")), "{locations:?}");
}

#[test]
fn events_and_definitions_may_fill_many_chunks() {
    let long_name = format!("nul\0{}", "x".repeat(300_000));
    let markers =
        (0..4000).map(|index| Marker::range(format!("{index:0200}"), index, index + 1).tid(7));
    let calls = (0..12_000).map(|index| Call::new("hipFree", 10 * index, 10 * index + 5));
    // More overlap than the lanes that are searched one by one.
    let kernels = (0..60).map(|index| Kernel::new("k", index, index + 30));
    let profile = Profile::new().with_all(markers).with_all(calls).with_all(kernels);
    let archive =
        Archive::read(&converted(&profile.with(Kernel::new(&long_name, 900, 901)), "-f otf2"));
    assert_eq!(archive.slices("name", |_| true).len(), 16_061);
    let kernels = archive.slices("name duration", |category| category == "kernel_dispatch");
    assert!(kernels[..60].iter().all(|kernel| kernel == "k|30"));
    assert!(kernels[60] == format!("{}|1", long_name.replace('\0', "\u{FFFD}")));
    assert_eq!(archive.locations().len(), 2 + 30);
}

#[test]
fn a_profile_without_events_and_a_backwards_event_still_give_an_archive() {
    assert_eq!(Archive::read(&converted(&Profile::new(), "-f otf2")).locations().len(), 1);
    let profile =
        Profile::new().with(Kernel::new("backwards", 50, 10)).with(Kernel::new("k", 20, 60));
    let archive = Archive::read(&converted(&profile, "-f otf2"));
    assert_eq!(archive.slices("name start duration", |_| true), ["backwards|50|0", "k|20|40"]);
}
