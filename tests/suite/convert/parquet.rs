use std::path::Path;

use rocpd_query::{Engine, Params, Session};
use rocpd_tests::exports::parquet::{EXPORT, check, outside_readers};

use super::*;
use rocpd_tests::s3::Bucket;

/// Cells of every class in columns of every type, a table without ids, and a view.
fn with_misfits() -> Profile {
    everything().seed(1).sql(
        "UPDATE rocpd_memory_copy{uuid} SET src_address = 'unknown', dst_address = 1.5 WHERE id = 1;
         UPDATE rocpd_event{uuid} SET extdata = 12, line_info = x'ff00' WHERE id = 2;
         CREATE TABLE \"../My notes\" (anything, amount NUMERIC, label TEXT COLLATE NOCASE);
         INSERT INTO \"../My notes\" (rowid, anything, amount, label)
         VALUES (1, 1, 2, 'a'), (5, 2.5, 2.5, 'A'), (9, x'00', NULL, NULL), (10, 'text', 'many', 'b');
         CREATE VIEW long_kernels AS SELECT name FROM kernels WHERE duration > 50;",
    )
}

fn open(inputs: &[PathBuf]) -> Session {
    crate::sessions::open(inputs, Engine::Auto)
}

#[track_caller]
fn assert_same_answer(export: &Session, databases: &Session, query: &str) {
    let [found, expected] =
        [export, databases].map(|session| session.sql(query, &Params::none()).unwrap());
    let names = |answer: &rocpd_query::Answer| {
        Vec::from_iter(answer.schema().fields().iter().map(|field| field.name().clone()))
    };
    assert_eq!(names(&found), names(&expected), "{query}");
    assert!(found.rows().unwrap() == expected.rows().unwrap(), "the answers differ: {query}");
}

#[test]
fn data_frame_libraries_read_each_folder_as_it_is() {
    check_generated("-f parquet", check);
}

#[test]
fn an_export_gives_the_answers_of_its_databases() {
    let scratch = Scratch::new();
    let mut paths = generated(&scratch);
    paths.push(scratch.profile("misfits.db", &with_misfits()));
    let stderr = convert(&scratch, &paths, "-f parquet --keep-environment");
    assert!(stderr.contains("`rocpd_memory_copy`: 2 of its cells"), "{stderr}");
    let (export, databases) = (open(&[scratch.path(EXPORT)]), open(&paths));
    let tables = rocpd_schema::tables::all().map(|table| table.name);
    let views = rocpd_schema::views::STANDARD.iter().map(|view| view.name());
    // These profiles have no PC samples.
    for relation in tables.chain(views.filter(|view| *view != "pc_samples")) {
        assert_same_answer(&export, &databases, &format!("SELECT * FROM {relation}"));
    }
    for query in [
        "SELECT rowid, *, typeof(anything), label = 'a' FROM \"../my notes\"",
        "SELECT * FROM long_kernels",
        "SELECT rank, hostname, count(*), sum(duration) FROM kernels GROUP BY 1, 2",
        "SELECT typeof(address), count(*) FROM memory_allocations GROUP BY 1",
        "SELECT guid, rank, rank_source, pid, schema_version FROM recordings",
        "SELECT rowid, * FROM sqlite_master",
    ] {
        assert_same_answer(&export, &databases, query);
    }
    assert!(scratch.files("out").iter().all(|file| file.starts_with("o_parquet/")));
}

#[test]
fn a_views_folder_stands_in_for_its_look_ups_while_it_is_intact() {
    const QUERIES: [&str; 3] = [
        "SELECT * FROM regions",
        "SELECT category, rank, count(*), sum(duration) FROM regions WHERE duration > 20 GROUP BY 1, 2",
        "SELECT name, short_name, job_start FROM kernels",
    ];
    let scratch = Scratch::new();
    let paths = generated(&scratch);
    let compare_after = |queries: &[&str], change: &dyn Fn(&Path)| {
        convert(&scratch, &paths, "-f parquet");
        change(&scratch.path(EXPORT));
        let (export, databases) = (open(&[scratch.path(EXPORT)]), open(&paths));
        queries.iter().for_each(|query| assert_same_answer(&export, &databases, query));
    };
    let remove = |name| move |export: &Path| std::fs::remove_dir_all(export.join(name)).unwrap();
    compare_after(&QUERIES, &|_| ());
    compare_after(&QUERIES[..2], &remove("rocpd_event"));
    compare_after(&QUERIES, &remove("regions"));
    compare_after(&QUERIES, &|export| {
        let file = |view: &str| export.join(view).join("00000-0000.parquet");
        std::fs::copy(file("kernels"), file("regions")).unwrap();
    });
}

#[test]
fn an_export_converts_to_the_same_files_as_its_database() {
    let scratch = converted(&everything(), "-f parquet csv json pftrace");
    scratch
        .rocpd("convert -i out/o_parquet -d again -o o -f csv json pftrace parquet".split(' '))
        .succeeds();
    assert_eq!(scratch.files("again"), scratch.files("out"));
    for file in scratch.files("out") {
        assert!(
            scratch.bytes(format!("out/{file}")) == scratch.bytes(format!("again/{file}")),
            "{file}"
        );
    }
    let error = scratch.rocpd("convert -i out/o_parquet -d out -o o -f parquet".split(' ')).fails();
    assert!(error.contains("would replace the input"), "{error}");
}

#[test]
fn only_the_rank_and_the_profilers_settings_stay_in_the_environment() {
    let environment = |flags| {
        let scratch = converted(&everything().rank(0, 1), flags);
        scratch
            .query(["-i", EXPORT], "SELECT environment FROM rocpd_info_process")
            .value()
            .to_owned()
    };
    assert_eq!(
        environment("-f parquet"),
        r#"{"ROCPROF_KERNEL_TRACE":"1","OMPI_COMM_WORLD_RANK":"0","OMPI_COMM_WORLD_SIZE":"1"}"#
    );
    assert!(environment("-f parquet --keep-environment").contains(SECRET));
}

#[test]
fn secrets_are_left_out_whatever_type_the_environment_is_declared_with() {
    let profile = everything().sql(
        r#"ALTER TABLE rocpd_info_process{uuid} RENAME environment TO text;
        ALTER TABLE rocpd_info_process{uuid} ADD environment BLOB;
        UPDATE rocpd_info_process{uuid} SET environment = text, text = ''"#,
    );
    let scratch = converted(&profile, "-f parquet rocpd");
    for output in [EXPORT, "out/o_results.db"] {
        let kept = scratch.query(["-i", output], "SELECT environment FROM rocpd_info_process");
        assert_eq!(kept.value(), r#"{"ROCPROF_KERNEL_TRACE":"1"}"#, "{output}");
    }
}

#[test]
fn look_ups_cross_row_groups_and_a_window_skips_them() {
    const CALLS: i64 = 140_000;
    let scratch = Scratch::new();
    let call = |index: i64| {
        Call::new("hipFree", index * 1000, index * 1000 + 1 + index * 7919 % 997)
            .stack_id(3 * index + 1)
    };
    let profile = Profile::new().with_all((0..CALLS).map(call)).with(Kernel::new("k", 1, 2));
    // Every thousandth call points far away, and one points nowhere.
    let profile = profile.sql(format!(
        "UPDATE rocpd_region{{uuid}} SET event_id = {CALLS} - event_id WHERE event_id % 1000 = 0"
    ));
    let database = [scratch.profile("in.db", &profile)];
    convert(
        &scratch,
        &database,
        "-f parquet --tables rocpd_region rocpd_event rocpd_string rocpd_metadata \
        rocpd_info_process rocpd_info_node rocpd_info_thread",
    );
    let query = "SELECT count(stack_id), sum(stack_id * (id % 7)), count(category) FROM regions";
    assert_same_answer(&open(&[scratch.path(EXPORT)]), &open(&database), query);

    let bytes_read = |condition: &str| {
        let export = open(&[scratch.path(EXPORT)]);
        let query = format!("SELECT count(*), sum(duration) FROM regions WHERE {condition}");
        assert_same_answer(&export, &open(&database), &query);
        export.bytes_read()
    };
    let (some, all) = (bytes_read("start > 135000000"), bytes_read("start + 0 > 135000000"));
    assert!(some < all, "{some} of {all} bytes");

    let store = rocpd_store::Store::default();
    let source = rocpd_sources::parquet::open(&scratch.path(EXPORT).into(), &store).unwrap();
    let regions = source.table(0, "rocpd_region").unwrap().unwrap();
    let rows = |times, count| -> usize {
        let part = |index| rocpd_sources::source::Part { index, count };
        let request = |index| rocpd_sources::source::ScanRequest {
            columns: Vec::new(),
            part: part(index),
            times,
        };
        (0..count)
            .flat_map(|index| regions.scan(&request(index)).unwrap())
            .map(|batch| batch.unwrap().rows)
            .sum()
    };
    assert_eq!([1, 2, 7, 1000].map(|parts| rows(None, parts)), [CALLS as usize; 4]);
    assert_eq!(rows(Some((135_000_000, 136_000_000)), 1), CALLS as usize - 2 * 65_536);
}

#[test]
fn many_counter_readings_are_exported_in_chunks_with_the_rows_of_the_view() {
    let profile = |pid: i64, kernels: i64| {
        let kernel = |index: i64| {
            let kernel = Kernel::new(format!("k{}", index % 5), index * 10, index * 10 + 5);
            let add = |kernel: Kernel, name| kernel.counter(name, [(index % 97) as f64, 1.0]);
            ["A", "B", "C", "D", "E", "F"].into_iter().fold(kernel, add)
        };
        // Some dispatches share an id, and so are one row of the view.
        let profile = Profile::new().pid(pid).with_all((0..kernels).map(kernel));
        profile.sql("UPDATE rocpd_kernel_dispatch{uuid} SET dispatch_id = (dispatch_id * 7 % 2003) / 2 WHERE id % 50 = 0")
    };
    let scratch = Scratch::new();
    let paths = [(1, 3), (2, 1500), (3, 4), (4, 5)]
        .map(|(pid, kernels)| scratch.profile(format!("{pid}.db"), &profile(pid, kernels)));
    convert(&scratch, &paths, "-f parquet --tables counters_collection --memory-limit 128M");
    let columns =
        "guid, id, dispatch_id, kernel_name, counter_name, CAST(value AS BIGINT), start, category";
    let (_, answers) = outside_readers(
        &scratch,
        &[
            &format!("SELECT {columns} FROM 'counters_collection/*.parquet'"),
            "SELECT DISTINCT pid, rank FROM 'counters_collection/*.parquet' ORDER BY pid",
        ],
    );
    let expected =
        Oracle::open(&paths).query(&format!("SELECT {columns} FROM counters_collection"));
    rocpd_tests::exports::assert_same(&answers[0], &expected.lines());
    let ranks = "SELECT pid, rank FROM recordings ORDER BY pid";
    assert_eq!(answers[1], scratch.query("-i 1.db 2.db 3.db 4.db".split(' '), ranks).lines());
}

#[test]
fn a_window_gives_the_same_events_as_on_the_database() {
    let scratch = converted(&everything(), "-f parquet");
    let (start, end) = ((T + 105).to_string(), (T + 320).to_string());
    let names = |input| {
        let query = "SELECT name FROM kernels UNION ALL SELECT name FROM memory_copies";
        scratch.query(["-i", input, "--start", &start, "--end", &end], query).lines()
    };
    assert_eq!(names(EXPORT), names("in.db"));
    assert_eq!(names(EXPORT).len(), 6);
}

#[test]
fn tables_picks_any_relation_and_the_rest_is_an_error_not_empty() {
    let scratch = converted(&everything(), "-f parquet --tables Kernels,top_kernels rocpd_string");
    let (rows, _) = outside_readers(&scratch, &[]);
    assert_eq!(
        (rows.as_object().unwrap().len(), &rows["kernels"], &rows["top_kernels"]),
        (3, &5.into(), &5.into())
    );
    let error =
        scratch.rocpd(["query", "-i", EXPORT, "--query", "SELECT count(*) FROM regions"]).fails();
    assert!(error.contains("made with --tables"), "{error}");
    let unknown = scratch.rocpd("convert -i in.db -f parquet --tables kernals".split(' ')).run();
    assert!(unknown.status == Some(2) && unknown.stderr.contains("kernals"), "{}", unknown.stderr);
}

#[test]
fn a_damaged_or_newer_export_is_refused_by_name() {
    let scratch = converted(&everything(), "-f parquet");
    let error =
        || scratch.rocpd(["query", "-i", EXPORT, "--query", "SELECT * FROM kernels"]).fails();
    // It would stand in for the damaged file.
    std::fs::remove_dir_all(scratch.path(EXPORT).join("kernels")).unwrap();
    let file = format!("{EXPORT}/rocpd_kernel_dispatch/00000-0000.parquet");
    let bytes = scratch.bytes(&file);
    let zeroed = [&[0; 200], &bytes[200..]].concat();
    for damaged in [&bytes[..bytes.len() / 2], &bytes[4..], &zeroed, &[]] {
        scratch.write(&file, damaged);
        assert!(error().contains(&file), "{}", error());
    }
    std::fs::remove_file(scratch.path(&file)).unwrap();
    assert!(error().contains("the export lacks this file"));

    let manifest = format!("{EXPORT}/rocpd-parquet.json");
    scratch.write(
        &manifest,
        scratch.read(&manifest).replace("\"rows\":5,", "\"rows\":5000000000000000,"),
    );
    assert!(error().contains("its checksum does not match"));
    scratch.write(&manifest, scratch.read(&manifest).replace("\"checksum\"", "\"unknown\""));
    assert!(error().contains("too many rows"));
    scratch.write(
        &manifest,
        scratch.read(&manifest).replace("\"format_version\":1", "\"format_version\":2"),
    );
    assert!(error().contains("format version 2"));
    scratch.write(&manifest, "{");
    assert!(error().contains("rocpd-parquet.json: it is damaged"));
}

#[test]
fn an_export_is_written_to_s3_and_read_from_there() {
    let (scratch, bucket) = (Scratch::new(), Bucket::create());
    scratch.profile("in.db", &everything());
    let run = |arguments: &[&str]| {
        let variables = bucket.variables(&[]).into_iter();
        variables
            .fold(scratch.rocpd(arguments), |run, (name, value)| run.env(&name, value))
            .succeeds()
            .stdout
    };
    run(&["convert", "-i", "in.db", "-f", "parquet", "-d", &bucket.url("runs")]);
    let query =
        |input: &str| run(&["query", "-i", input, "--query", "SELECT * FROM memory_allocations"]);
    assert_eq!(query(&bucket.url("runs/out_parquet")), query("in.db"));
}
