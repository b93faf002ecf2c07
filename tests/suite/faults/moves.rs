//! `rocpd package --consolidate`, which takes away the only copy of each profile.

use rocpd_tests::program;

use super::*;

const MOVE: &str = "package -c -i job -d all";

/// Two hosts whose files have one name.
fn job() -> Scratch {
    let scratch = Scratch::new();
    for host in ["a", "b"] {
        scratch.profile(format!("job/{host}/7_results.db"), &launches(host, 1));
    }
    scratch
}

#[test]
fn a_move_that_fails_or_is_killed_anywhere_is_finished_by_repeating_it() {
    let scratch = job();
    let (command, before) = (Command(&scratch, MOVE), Files::of(&scratch, "."));
    let steps = command.trace();
    let after = Files::of(&scratch, ".");
    assert_eq!(kernels(&scratch, "all.rpdb").unwrap(), "a,b");
    for (step, action) in changes(&steps).iter().flat_map(|it| [(it, "kill"), (it, "fail")]) {
        before.restore(&scratch, ".");
        let status = command.at(step, action).run().status;
        assert_eq!(status.is_none(), action == "kill");
        let has_originals = Files::of(&scratch, "job").0.len() == 2;
        match kernels(&scratch, "all.rpdb") {
            Ok(names) => assert_eq!(names, "a,b", "{action} at {step:?}"),
            Err(error) => assert!(has_originals, "{action} at {step:?}: {error}"),
        }
        if !scratch.files("job").is_empty() {
            assert!(!command.plain().succeeds().stderr.contains("warning"));
            assert_eq!(Files::of(&scratch, ".").visible(), after, "{action} at {step:?}");
        }
    }
}

#[test]
fn an_original_goes_only_when_its_copy_and_the_names_are_on_the_disk() {
    for earlier in [None, Some("package -c --copy -i job -d all")] {
        let scratch = job();
        earlier.map(|line| Command(&scratch, line).plain().succeeds());
        let steps = Command(&scratch, MOVE).trace();
        let removal = steps.iter().position(|it| it.call == "unlink" && it.path.starts_with("job"));
        let flushes = steps[..removal.unwrap()].iter().filter(|step| step.call == "flush");
        let (folders, files): (Vec<_>, Vec<_>) =
            flushes.partition(|step| Path::new(&step.path).is_dir());
        assert_eq!(files.len(), 3, "two profiles and the index");
        assert!(folders.iter().any(|step| step.path.ends_with("/all.rpdb")));
    }
}

#[test]
fn a_folder_that_is_half_removed_is_no_input() {
    let scratch = job();
    Command(&scratch, "convert -i job -f parquet -d . -o job").plain().succeeds();
    let command = Command(&scratch, "package -c -i job_parquet -d all");
    let before = Files::of(&scratch, ".");
    let steps = command.trace();
    before.restore(&scratch, ".");
    let mut removals = steps.iter().filter(|it| it.call == "unlink" && it.path.starts_with("job"));
    command.kill_at(removals.nth(1).unwrap());
    assert_has(&kernels(&scratch, "job_parquet").unwrap_err(), "no profile in this folder");
    assert_eq!(kernels(&scratch, "all.rpdb").unwrap(), "a,b");
}

#[test]
fn a_move_does_not_replace_what_another_has_moved_meanwhile() {
    let scratch = job();
    let rival = format!("'{}' package -c -i job/b -d all", program("rocpd").display());
    let error = Command(&scratch, "package -c -i job/a -d all").at(&first("flush"), &rival).fails();
    assert_has(&error, "was made while this command ran");
    assert_eq!(kernels(&scratch, "all.rpdb").unwrap(), "b");
    assert_eq!(kernels(&scratch, "job").unwrap(), "a");
}

#[test]
fn packages_that_are_made_in_one_second_stay_apart() {
    let scratch = job();
    // Every name is taken for longer than a test may run.
    let take = "seq -f '%g sec' 0 900 | date -f - +rocpd-%Y%m%d-%H%M%S.rpdb | xargs mkdir -p";
    scratch.command("sh").args(["-c", take]).succeeds();
    Command(&scratch, "package -c -i job").plain().succeeds();
    assert_eq!(kernels(&scratch, "rocpd-*-2.rpdb").unwrap(), "a,b");
}

#[test]
fn an_original_that_a_program_starts_to_write_stays() {
    for change in ["echo >> job/a/7_results.db", "echo > job/a/7_results.db-wal"] {
        let scratch = job();
        let error = Command(&scratch, MOVE).at(&first("flush"), change).fails();
        assert_has(&error, "the original stays");
        assert!(scratch.path("job/a/7_results.db").exists());
    }
}

#[test]
fn a_copy_that_fills_the_disk_leaves_no_package() {
    let scratch = job();
    let before = Files::of(&scratch, ".");
    let copy = Command(&scratch, "package -c --copy -i job -d all");
    assert_has(&copy.at(&first("write"), "fail").fails(), "a_7_results.db: No space left");
    assert_eq!(Files::of(&scratch, "."), before);
}

#[test]
fn another_programs_index_is_not_replaced() {
    let scratch = job();
    scratch.write("index.yaml", "apiVersion: v1\n");
    assert_has(&Command(&scratch, "package -i job").plain().fails(), "so it is not replaced");
    assert_eq!(scratch.read("index.yaml"), "apiVersion: v1\n");
}
