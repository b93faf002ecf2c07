//! What an output may take the place of.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

#[test]
fn no_command_replaces_an_input_under_any_name() {
    let scratch = Scratch::new();
    scratch.profile("a.db", &launches("gemm", 1).rank(0, 2));
    scratch.profile("out_results.db", &launches("other", 1).rank(1, 2));
    Command(&scratch, "convert -i a.db -f parquet -d .").plain().succeeds();
    for name in ["out.csv", "kernels_summary.csv", "findings.csv"] {
        scratch.copy(scratch.path("a.db"), name);
    }
    scratch.write("script.md", "SELECT 1");
    scratch.write("merged.db", "damaged, but perhaps not beyond repair");
    symlink("a.db", scratch.path("soft.json")).unwrap();
    fs::hard_link(scratch.path("a.db"), scratch.path("hard.json")).unwrap();
    let before = Files::of(&scratch, ".");
    for line in [
        "query -i out.csv -d . -f csv --query SELECT~1",
        "query -i a.db -d . -o soft -f json --query SELECT~1",
        "query -i soft.json -d . -o hard -f json --query SELECT~1",
        "query -i a.db --script script.md -d . -o script -f md --query SELECT~1",
        "query -i out_parquet -d out_parquet -o rocpd-parquet -f json --query SELECT~1",
        "query -i out_parquet -d out_parquet/kernels -o 00000-0000 -f parquet --query SELECT~1",
        "summary -i kernels_summary.csv -d . -f csv",
        "analyze -i findings.csv -d . -f csv",
        "diff --baseline out.csv -i a.db -d . -f csv",
        "shell a.db -c .once~a.db-wal -c SELECT~1",
        "shell a.db merged.db --skip-unreadable -c .once~merged.db -c SELECT~1",
        "convert -i a.db out_results.db --ranks 0 -d . -f rocpd",
        "convert -i out_parquet -d . -f parquet",
    ] {
        let error = Command(&scratch, line).plain().fails();
        assert!(error.contains("would replace the input"), "{line}: {error}");
        assert_eq!(Files::of(&scratch, "."), before, "{line}");
    }
}

#[test]
fn a_folder_is_replaced_only_if_it_is_an_earlier_output() {
    let scratch = Scratch::new();
    scratch.profile("a.db", &launches("gemm", 1));
    for (format, own) in [("otf2", "run_results/node/7.db"), ("parquet", "run_parquet/my.parquet")]
    {
        let line = format!("convert -i a.db -d . -o run -f {format}");
        scratch.write(own, "the only copy");
        assert_has(&Command(&scratch, &line).plain().fails(), "is no part of such an output");
        assert_eq!(scratch.read(own), "the only copy");
    }
}

#[test]
fn the_log_of_an_earlier_database_is_not_applied_to_the_new_one() {
    for (line, output) in [("merge", "out/merged.db"), ("convert -f rocpd", "out/out_results.db")] {
        let (scratch, line) = (Scratch::new(), format!("{line} -i a.db -d out"));
        scratch.profile("a.db", &launches("new", 1));
        let logged = rusqlite::Connection::open(scratch.profile("b.db", &launches("old", 1)));
        let logged = logged.unwrap();
        logged.execute_batch("PRAGMA journal_mode = WAL; VACUUM").unwrap();
        scratch.copy(scratch.path("b.db"), output);
        let (command, earlier) = (Command(&scratch, &line), Files::of(&scratch, "out"));
        assert_eq!(earlier.0.len(), 2);

        let steps = command.trace();
        assert_eq!(kernels(&scratch, output).unwrap(), "new");
        assert_eq!(scratch.files("out").len(), 1);
        // The earlier one is never seen without its log, either.
        for step in steps.iter().filter(|step| step.call == "rename") {
            earlier.restore(&scratch, "out");
            command.kill_at(step);
            let has_log = scratch.path(format!("{output}-wal")).exists();
            if let Ok(name) = kernels(&scratch, output) {
                assert_eq!(name, if has_log { "old" } else { "new" }, "{step:?}");
            }
        }
    }
}

#[test]
fn the_mode_of_an_earlier_output_is_respected() {
    let scratch = Scratch::new();
    scratch.profile("a.db", &launches("gemm", 1));
    let command = Command(&scratch, "convert -i a.db -d . -f otf2");
    let set_mode =
        |name, mode| fs::set_permissions(scratch.path(name), fs::Permissions::from_mode(mode));
    command.plain().succeeds();
    let private = [("out_results", 0o700), ("out_results.otf2", 0o600)];
    private.iter().try_for_each(|(name, mode)| set_mode(*name, *mode)).unwrap();
    command.plain().succeeds();
    for (name, mode) in private {
        assert_eq!(scratch.path(name).metadata().unwrap().permissions().mode() & 0o777, mode);
    }
    set_mode("out_results.def", 0o444).unwrap();
    assert_has(&command.plain().fails(), "out_results.def: exists and is read-only");
}

#[test]
fn of_a_link_only_the_link_is_replaced() {
    let scratch = Scratch::new();
    scratch.profile("a.db", &launches("gemm", 1));
    scratch.write("far/notes", "notes");
    symlink("far", scratch.path("out_results")).unwrap();
    symlink("far/notes", scratch.path("out_results.json")).unwrap();
    Command(&scratch, "convert -i a.db -d . -f otf2 json").plain().succeeds();
    assert_has(&scratch.read("out_results.json"), "gemm");
    assert_eq!((scratch.files("far").len(), scratch.read("far/notes").as_str()), (1, "notes"));

    // As /dev/stdout is, which root could replace.
    symlink("/proc/self/fd/1", scratch.path("stream")).unwrap();
    let mut shell =
        Command(&scratch, "shell a.db -c .once~stream -c SELECT~1").plain().into_command();
    let output = shell.stdout(fs::File::create(scratch.path("redirected")).unwrap()).output();
    assert_has(&String::from_utf8_lossy(&output.unwrap().stderr), "is not a regular file");
    assert!(scratch.path("stream").is_symlink());
}
