use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::*;

fn processes(scratch: &Scratch) -> Vec<Value> {
    let document: Value = serde_json::from_slice(&scratch.bytes("out/o_results.json")).unwrap();
    document["rocprofiler-sdk-tool"].as_array().unwrap().clone()
}

fn items(array: &Value) -> &[Value] {
    array.as_array().unwrap()
}

/// Resolves a record's name as the tools that read the profiler's files do.
fn name(process: &Value, record: &Value) -> String {
    let index = |value: &Value| value.as_u64().unwrap() as usize;
    let texts = items(&process["strings"]["marker_api"]);
    let kind = &process["strings"]["buffer_records"][index(&record["kind"])];
    let text = texts.iter().find(|entry| entry["key"] == record["correlation_id"]["internal"]);
    let name = match (record.get("dispatch_info"), text) {
        (Some(info), _) => {
            &process["kernel_symbols"][index(&info["kernel_id"])]["formatted_kernel_name"]
        }
        (_, Some(entry)) if kind["kind"].as_str().unwrap().starts_with("MARKER") => &entry["value"],
        _ => &kind["operations"][index(&record["operation"])],
    };
    name.as_str().unwrap().to_owned()
}

#[test]
fn a_reader_of_the_profilers_layout_finds_every_event() {
    check_all_profiles("-f json", |scratch, paths| {
        let (processes, mut found) = (processes(scratch), Vec::new());
        assert_eq!(processes.len(), paths.len());
        for process in &processes {
            let arrays = process["buffer_records"].as_object().unwrap().iter();
            let timed = arrays.filter(|(key, _)| {
                key.ends_with("_api") || ["kernel_dispatch", "memory_copy"].contains(&&***key)
            });
            for record in timed.flat_map(|(_, records)| items(records)) {
                let [start, end] =
                    ["start_timestamp", "end_timestamp"].map(|key| record[key].as_i64().unwrap());
                found.push(format!("{}|{start}|{}", name(process, record), end - start));
            }
        }
        assert_same(
            &sorted(found),
            &expected_slices(paths, &["regions", "sample_regions", "kernels", "memory_copies"]),
        );

        let calls =
            processes.iter().flat_map(|process| items(&process["buffer_records"]["hip_api"]));
        let arguments: usize = calls.map(|call| items(&call["args"]).len()).sum();
        let expected = Oracle::open(paths).query(
        "SELECT count(*) FROM events_args WHERE category LIKE 'HIP%' OR category = 'rocm_hip_api'",
    );
        assert_eq!(arguments.to_string(), expected.value());
    });
}

#[test]
fn records_hold_exact_numbers_and_the_agents_handles() {
    let process = processes(&converted(&everything(), "-f json")).remove(0);
    let (records, gpu) = (&process["buffer_records"], &process["agents"][1]["id"]);
    assert_eq!(process["metadata"]["command"], json!(["./bin/app", "--size", "3"]));
    assert_eq!(
        records["hip_api"][1]["args"],
        json!([{"type": "void*", "name": "dst", "value": "0x1"}, {"type": "int", "name": "kind", "value": "H\"D"}])
    );
    assert_eq!(
        records["hip_api"][0]["correlation_id"],
        json!({"internal": 4, "external": 0, "ancestor": 1})
    );
    assert_eq!(records["kernel_dispatch"][0]["dispatch_info"]["agent_id"], *gpu);
    assert_eq!(
        (&records["memory_copy"][0]["operation"], &records["memory_copy"][0]["dst_agent_id"]),
        (&json!(2), gpu)
    );
    let allocations = items(&records["memory_allocation"]);
    assert_eq!(
        Value::from_iter(allocations.iter().map(|record| record["operation"].clone())),
        json!([1, 2, 3, 1])
    );
    assert_eq!(allocations[2]["agent_id"]["handle"], u64::MAX);
    assert_eq!(allocations[2]["address"], "0xffff800000001000");
    assert_eq!(records["scratch_memory"][0]["allocation_size"], 64);

    let readings = items(&process["callback_records"]["counter_collection"][0]["records"]);
    assert_eq!([&readings[0]["value"], &readings[1]["value"]], [1.0, 2.5]);
    let counter = items(&process["counters"])
        .iter()
        .find(|counter| counter["id"] == readings[0]["counter_id"]);
    assert_eq!(counter.unwrap()["name"], "WAVES");
    assert_eq!(process["summary"], json!([]));
}

#[test]
fn a_huge_kernel_id_is_numbered_anew_instead_of_padded_to() {
    let profile = Profile::new().with(Kernel::new("void ns::k<int>(int)", 1, 2)).sql(
        "UPDATE rocpd_info_kernel_symbol{uuid} SET id = id + 4000000000000, extdata = '{}';
         UPDATE rocpd_kernel_dispatch{uuid} SET kernel_id = kernel_id + 4000000000000",
    );
    let process = processes(&converted(&profile, "-f json")).remove(0);
    assert_eq!(
        name(&process, &process["buffer_records"]["kernel_dispatch"][0]),
        "void ns::k<int>(int)"
    );
    assert_eq!(items(&process["kernel_symbols"]).last().unwrap()["truncated_kernel_name"], "k");
}

/// The path of every key, through all items of arrays.
fn keys(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    for (key, member) in value.as_object().into_iter().flatten() {
        found.insert(format!("{path}.{key}"));
        keys(member, &format!("{path}.{key}"), found);
    }
    value.as_array().into_iter().flatten().for_each(|item| keys(item, path, found));
}

#[test]
fn it_has_the_keys_of_the_profilers_own_file_in_their_order() {
    let Some(theirs) = corpus("other/amd-output/results.json") else { return };
    let scratch = Scratch::new();
    let theirs: Value = serde_json::from_slice(&scratch.bytes(theirs)).unwrap();
    let theirs = &theirs["rocprofiler-sdk-tool"][0];
    let inputs =
        [scratch.profile("all.db", &everything()), corpus("real/rocprofv3-kernels.db").unwrap()];
    convert(&scratch, &inputs, "-f json");
    let ours = processes(&scratch);

    let (mut expected, mut found) = Default::default();
    keys(theirs, "", &mut expected);
    ours.iter().for_each(|process| keys(process, "", &mut found));
    assert_eq!(Vec::from_iter(expected.difference(&found)), Vec::<&String>::new());
    let order = |process: &Value, at: &str| {
        Vec::from_iter(process.pointer(at).unwrap().as_object().unwrap().keys().cloned())
    };
    for at in [
        "",
        "/metadata",
        "/strings",
        "/buffer_records",
        "/kernel_symbols/0",
        "/buffer_records/kernel_dispatch/0",
    ] {
        assert_eq!(order(&ours[1], at), order(theirs, at));
    }
    for at in
        ["/buffer_records/hip_api/0", "/buffer_records/memory_allocation/0", "/host_functions/0"]
    {
        assert_eq!(order(&ours[0], at), order(theirs, at));
    }
    for list in ["buffer_records", "callback_records"] {
        let kinds = |process: &Value| {
            Vec::from_iter(items(&process["strings"][list]).iter().map(|kind| kind["kind"].clone()))
        };
        assert_eq!(kinds(&ours[1]), kinds(theirs));
    }
}

#[test]
fn a_reading_without_a_value_is_null() {
    let process = &processes(&converted(&counters_without_values(), "-f json"))[0];
    let readings = items(&process["callback_records"]["counter_collection"][0]["records"]);
    let values: Value = readings.iter().map(|reading| reading["value"].clone()).collect();
    assert_eq!(values, json!([null, 2.0, null]));
}

#[test]
fn a_marker_that_is_stored_under_its_text_keeps_it() {
    let marker = |text, id| Call::new(text, id, 9).stack_id(id).category("MARKER_CORE_RANGE_API");
    let profile = Profile::new().with(marker("roctx demo", 1)).with(marker("roctxThreadRangeA", 2));
    assert_eq!(
        processes(&converted(&profile, "-f json"))[0]["strings"]["marker_api"],
        json!([{"key": 1, "value": "roctx demo"}, {"key": 2, "value": ""}])
    );
}
