//! The archive itself: private, versioned, shared between runs, and honest about damage.

use std::fs;

use super::{Kind, THIN, files, folded, long_output, restored, run};
use crate::support::Scratch;

/// Asserts that both commands fail with `name` in the error, and print no text.
#[track_caller]
fn is_refused(scratch: &Scratch, name: &str) {
    for command in ["restore out.jsonl", "recall out.jsonl --turn 3"] {
        let refusal = run(scratch, command).exits(2);
        assert!(refusal.stdout.is_empty() && refusal.stderr.contains(name), "{refusal:?}");
    }
}

/// A scratch folder with `count` files in `in`, each with a transcript of its own.
fn with_files(count: usize) -> Scratch {
    let scratch = Scratch::new();
    (0..count).for_each(|n| scratch.write(&format!("in/{n}.jsonl"), Kind::Lines.file(20 + n)));
    scratch
}

#[test]
fn a_damaged_or_missing_file_is_named() {
    let other = fs::read(&files(&folded(Kind::ShareGpt), "originals")[0]).unwrap();
    for folder in ["originals", "entries"] {
        let scratch = folded(Kind::OpenAi);
        let path = files(&scratch, folder).remove(0);
        let (name, whole) = (path.file_name().unwrap().to_str().unwrap(), fs::read(&path).unwrap());
        let mut flipped = whole.clone();
        flipped[whole.len() / 2] ^= 1;
        for damage in [&flipped, &whole[..whole.len() / 2], &[], &other] {
            fs::write(&path, damage).unwrap();
            is_refused(&scratch, &format!("{name}: damaged"));
        }
        fs::remove_file(&path).unwrap();
        is_refused(&scratch, &name[..12]);

        run(&scratch, "compact chat.jsonl -o out.jsonl").exits(0);
        assert!(restored(&scratch, "out.jsonl") == Kind::OpenAi.file(30).as_bytes());
    }
}

#[test]
fn a_missing_entry_is_noticed_with_no_block_to_name_it() {
    let scratch = Scratch::new();
    scratch.write("chat.jsonl", long_output("x"));
    run(&scratch, &format!("compact chat.jsonl -o out.jsonl {THIN}")).exits(0);
    fs::remove_file(&files(&scratch, "entries")[0]).unwrap();
    is_refused(
        &scratch,
        scratch.json_lines("out.report.ndjson")[0]["output_hash"].as_str().unwrap(),
    );
}

#[test]
fn pruning_an_old_compaction_leaves_the_later_ones() {
    let scratch = folded(Kind::OpenAi);
    let (once, old) =
        (scratch.read("out.jsonl"), [files(&scratch, "originals"), files(&scratch, "entries")]);
    run(&scratch, "compact out.jsonl --in-place --keep-recent 4").exits(0);
    old.iter().flatten().for_each(|path| fs::remove_file(path).unwrap());

    is_refused(&scratch, old[1][0].file_name().unwrap().to_str().unwrap());
    assert!(run(&scratch, "restore out.jsonl").stderr.contains("--steps 1"));
    assert!(restored(&scratch, "out.jsonl --steps 1") == once.as_bytes());
    assert!(run(&scratch, "recall out.jsonl --turn 21").exits(2).stdout.contains("load 21 held"));
}

#[test]
fn another_version_is_neither_read_nor_written() {
    let scratch = folded(Kind::OpenAi);
    scratch.write("kept/version", "tcompact archive 2\n");
    is_refused(&scratch, "use the tcompact that wrote it");
    run(&scratch, "compact chat.jsonl --in-place").exits(2);
    assert_eq!(scratch.read("chat.jsonl"), Kind::OpenAi.file(30));
}

#[test]
fn no_output_is_written_if_its_original_cannot_be_kept() {
    let scratch = folded(Kind::OpenAi);
    let original = files(&scratch, "originals").remove(0);
    fs::remove_file(&original).unwrap();
    fs::create_dir(&original).unwrap();
    let failure = run(&scratch, "compact chat.jsonl --in-place").exits(2);
    assert!(failure.stderr.contains("cannot write to the archive"));
    assert_eq!(scratch.read("chat.jsonl"), Kind::OpenAi.file(30));
    assert_eq!(files(&scratch, "originals"), [original]);
}

#[test]
fn what_is_not_replaced_is_not_kept() {
    let scratch = with_files(1);
    run(&scratch, "compact in --in-place --dry-run").exits(0);
    assert!(!scratch.path("kept").exists());
    run(&scratch, "compact in --in-place --target 1").exits(1);
    run(&scratch, "compact in --in-place --target 1m").exits(0);
    assert!(files(&scratch, "originals").is_empty());
    assert!(restored(&scratch, "in/0.jsonl") == Kind::Lines.file(20).as_bytes());
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_it() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = folded(Kind::OpenAi);
    let all = ["", "originals", "entries"].map(|folder| files(&scratch, folder)).concat();
    assert_eq!(all.len(), 5);
    for path in all.iter().chain([&scratch.path("kept")]) {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn concurrent_runs_share_a_new_archive() {
    let scratch = with_files(3);
    std::thread::scope(|scope| {
        for output in ["a", "b", "c", "d"] {
            let scratch = &scratch;
            scope.spawn(move || run(scratch, &format!("compact in -o {output}")).exits(0));
        }
    });
    assert_eq!(files(&scratch, "originals").len(), 3);
    for (n, output) in [(0, "a"), (1, "b"), (2, "c"), (2, "d")] {
        let back = restored(&scratch, &format!("{output}/{n}.jsonl"));
        assert!(back == Kind::Lines.file(20 + n).as_bytes());
    }
}

#[test]
fn a_killed_run_leaves_each_original_in_place_or_in_the_archive() {
    const FILES: usize = 12;
    // The run is killed by how far it has come, so that the test does not depend on its speed.
    for (folder, count) in [("originals", 1), ("entries", 1), ("originals", 6), ("entries", 11)] {
        let scratch = with_files(FILES);
        let arguments = ["compact", "in", "--in-place", "--archive", "kept", "--quiet"];
        let mut child = scratch.command(&arguments).spawn().unwrap();
        let written = || fs::read_dir(scratch.path("kept").join(folder)).map_or(0, Iterator::count);
        while written() < count && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        child.kill().unwrap();
        child.wait().unwrap();
        for n in 0..FILES {
            let (name, original) = (format!("in/{n}.jsonl"), Kind::Lines.file(20 + n));
            assert!(
                scratch.read(&name) == original || restored(&scratch, &name) == original.as_bytes()
            );
        }
    }
}
