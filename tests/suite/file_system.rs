//! Links, permissions and files that go away. Each ends with a message, and nothing lost.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::script::{Dialect, agent_run};
use crate::support::{Run, Scratch};

fn row() -> String {
    Dialect::OpenAi.row(&agent_run(30, 20)) + "\n"
}

fn with_input() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("runs/in.jsonl", row());
    scratch
}

fn set_mode(scratch: &Scratch, name: &str, mode: u32) {
    fs::set_permissions(scratch.path(name), Permissions::from_mode(mode)).unwrap();
}

/// Runs as a user whom permissions bind, which root is not.
fn run_unprivileged(scratch: &Scratch, args: &[&str]) -> Run {
    if fs::metadata(scratch.path("")).unwrap().uid() != 0 {
        return scratch.run(args);
    }
    // The build folder may be closed to other users.
    let (binary, copy) = (env!("CARGO_BIN_EXE_tcompact"), scratch.path("tcompact"));
    if !copy.exists() {
        assert!(Command::new("cp").arg(binary).arg(&copy).status().unwrap().success());
    }
    set_mode(scratch, "", 0o777);
    let mut command = Command::new(copy);
    command.args(args).arg("--no-config").current_dir(scratch.path("")).uid(65_534).gid(65_534);
    Run::of(command.stdin(Stdio::piped()).stderr(Stdio::piped()), b"")
}

#[test]
fn an_unwritable_folder_and_an_unreadable_file_are_named() {
    let scratch = with_input();
    set_mode(&scratch, "runs", 0o555);
    for output in ["--output=runs/out.jsonl", "--in-place"] {
        for report in [&[][..], &["--report=report"]] {
            let args = [&["compact", "runs/in.jsonl", output], report].concat();
            let stderr = run_unprivileged(&scratch, &args).exits(2).stderr;
            assert!(stderr.contains("cannot write") && stderr.contains("that you may change"));
        }
    }
    assert_eq!(scratch.read("runs/in.jsonl"), row());
    assert_eq!(fs::read_dir(scratch.path("runs")).unwrap().count(), 1);

    set_mode(&scratch, "runs", 0o755);
    scratch.write("runs/closed.jsonl", row());
    set_mode(&scratch, "runs/closed.jsonl", 0);
    let stderr = run_unprivileged(&scratch, &["compact", "runs", "-o", "small"]).exits(2).stderr;
    assert!(stderr.contains("runs/closed.jsonl: cannot read"), "{stderr}");
    assert!(scratch.read("small/in.jsonl").contains("[tcompact:"));
}

#[test]
fn an_output_that_is_the_input_through_a_link_is_refused() {
    let scratch = with_input();
    symlink("runs/in.jsonl", scratch.path("link.jsonl")).unwrap();
    symlink("runs", scratch.path("linked")).unwrap();
    for args in [
        "runs/in.jsonl -o link.jsonl",
        "link.jsonl -o runs/in.jsonl",
        "runs/in.jsonl -o linked/in.jsonl",
        "runs -o linked",
        "runs/in.jsonl -o out.jsonl --report link.jsonl",
        "runs/in.jsonl -o out.jsonl --events link.jsonl",
    ] {
        let args = Vec::from_iter(["compact"].into_iter().chain(args.split(' ')));
        let stderr = scratch.run(&args).exits(2).stderr;
        assert!(stderr.contains("would replace the input"), "{args:?}: {stderr}");
    }
    assert_eq!(scratch.read("runs/in.jsonl"), row());
}

#[test]
fn standard_output_that_leads_to_the_input_is_refused() {
    let scratch = with_input();
    let appended = fs::File::options().append(true).open(scratch.path("runs/in.jsonl")).unwrap();
    let run = Run::of(scratch.command(&["compact", "runs/in.jsonl"]).stdout(appended), b"");
    assert!(run.exits(2).stderr.contains("is also where the output goes"));
    assert_eq!(scratch.read("runs/in.jsonl"), row());
}

#[test]
fn in_place_through_a_link_changes_the_file_and_keeps_the_link() {
    let scratch = with_input();
    symlink("runs/in.jsonl", scratch.path("link.jsonl")).unwrap();
    scratch.run(&["compact", "link.jsonl", "--in-place"]).exits(0);
    assert!(scratch.path("link.jsonl").is_symlink());
    assert!(scratch.read("runs/in.jsonl").contains("[tcompact:"));
}

#[test]
fn a_loop_of_links_is_named_and_the_rest_is_processed() {
    let scratch = with_input();
    symlink("self.jsonl", scratch.path("runs/self.jsonl")).unwrap();
    let stderr = scratch.run(&["compact", "runs", "-o", "small"]).exits(2).stderr;
    assert!(stderr.contains("runs/self.jsonl: cannot read"), "{stderr}");
    assert!(stderr.contains("1 compacted") && scratch.path("small/in.jsonl").exists());

    let scratch = with_input();
    symlink("out.jsonl", scratch.path("out.jsonl")).unwrap();
    let stderr = scratch.run(&["compact", "runs/in.jsonl", "-o", "out.jsonl"]).exits(2).stderr;
    assert!(stderr.contains("out.jsonl: cannot write"), "{stderr}");
}

#[test]
fn a_file_that_vanishes_during_the_run_is_named_and_the_rest_is_processed() {
    let scratch = with_input();
    scratch.write("gone.jsonl", row());
    let args = ["compact", "-", "gone.jsonl", "runs/in.jsonl", "-o", "small"];
    let mut child = scratch.command(&args).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    // Its folder appears once the files have been found and the first is being read.
    while !scratch.path("small").exists() {
        stdin.write_all(row().as_bytes()).unwrap();
    }
    fs::remove_file(scratch.path("gone.jsonl")).unwrap();
    drop(stdin);

    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("gone.jsonl: cannot read"));
    assert!(scratch.path("small/in.jsonl").exists() && !scratch.path("small/gone.jsonl").exists());
}

#[test]
fn an_output_is_never_more_readable_than_its_input() {
    let mode = |scratch: &Scratch, name| fs::metadata(scratch.path(name)).unwrap().mode() & 0o777;
    for private in [0o600, 0o400, 0o640] {
        let scratch = with_input();
        set_mode(&scratch, "runs/in.jsonl", private);
        scratch.write("old.jsonl", "readable by all");
        for output in ["new.jsonl", "old.jsonl", "packed.jsonl.gz"] {
            scratch.run(&["compact", "runs/in.jsonl", "-o", output]).exits(0);
            assert_eq!(mode(&scratch, output) & 0o077 & !private, 0, "{output}");
        }
        let mut redirected = scratch.command(&["compact", "-o", "piped.jsonl"]);
        redirected.stdin(fs::File::open(scratch.path("runs/in.jsonl")).unwrap());
        assert!(redirected.status().unwrap().success());
        assert_eq!(mode(&scratch, "piped.jsonl") & 0o077 & !private, 0);
    }
}

#[test]
fn a_report_goes_inside_a_folder_beside_which_nothing_can_be_written() {
    let scratch = with_input();
    fs::create_dir_all(scratch.path("mount/out")).unwrap();
    set_mode(&scratch, "mount/out", 0o777);
    set_mode(&scratch, "mount", 0o555);
    run_unprivileged(&scratch, &["compact", "runs", "-o", "mount/out"]).exits(0);
    assert_eq!(scratch.json_lines("mount/out/out.report.ndjson")[0]["status"], "compacted");
    set_mode(&scratch, "mount", 0o755);
}

/// As root, the logger is another user than the run, whose processes it may not inspect.
#[cfg(target_os = "linux")]
#[test]
fn a_file_that_another_user_may_be_appending_to_is_not_replaced() {
    let scratch = with_input();
    set_mode(&scratch, "runs", 0o777);
    let (path, args) = (scratch.path("runs/in.jsonl"), ["compact", "runs/in.jsonl", "--in-place"]);
    let mut logger = fs::File::options().append(true).open(&path).unwrap();
    // First it is the logger's file, and then the run's own.
    for owner in [None, Some(65_534)] {
        let _ = std::os::unix::fs::chown(&path, owner, owner);
        let before = scratch.read("runs/in.jsonl");
        let stderr = run_unprivileged(&scratch, &args).exits(2).stderr;
        assert!(stderr.contains("it open for writing"), "{stderr}");
        logger.write_all(row().as_bytes()).unwrap();
        assert!(scratch.read("runs/in.jsonl") == before + &row());
    }
    drop(logger);
    let _reader = fs::File::open(&path).unwrap();
    run_unprivileged(&scratch, &args).exits(0);
    assert_eq!(scratch.read("runs/in.jsonl").matches("[tcompact:v1 block").count(), 3);
}

#[test]
fn a_resumed_output_is_closed_to_those_who_can_no_longer_read_its_input() {
    let scratch = with_input();
    set_mode(&scratch, "runs/in.jsonl", 0o644);
    let args = ["compact", "runs", "-o", "small", "--resume"];
    scratch.run(&args).exits(0);
    set_mode(&scratch, "runs/in.jsonl", 0o600);
    assert!(scratch.run(&args).exits(0).stderr.contains("kept 1 finished file"));
    assert_eq!(scratch.path("small/in.jsonl").metadata().unwrap().mode() & 0o777, 0o600);
}
