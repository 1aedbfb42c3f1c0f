use super::{datasets, row, tree, untimed};
use crate::support::{Run, Scratch};

const COPY: [&str; 6] = ["compact", "in", "-o", "out", "--target", "50%"];
const IN_PLACE: [&str; 5] = ["compact", "in", "--in-place", "--target", "50%"];

fn resume(scratch: &Scratch, command: &[&str]) -> Run {
    scratch.run(&[command, &["--resume"]].concat())
}

#[track_caller]
fn assert_kept(run: &Run, files: usize) {
    assert!(run.stderr.contains(&format!("kept {files} finished file")), "{}", run.stderr);
}

#[test]
fn finished_files_are_not_written_again_and_keep_their_report_lines_and_exit_code() {
    let scratch = datasets(3);
    scratch.write("in/1/joined.jsonl", row(7, 20).trim_end().to_owned() + &row(8, 20));
    scratch.write("in/1/array.json", format!("[\n{},\n{}]", row(7, 20), row(8, 20)));
    let command = ["compact", "in", "-o", "out", "--target", "10", "--events", "events.ndjson"];
    assert_kept(&resume(&scratch, &command).exits(1), 0);
    let modified = || scratch.path("out/0/00.jsonl").metadata().unwrap().modified().unwrap();
    let before = (tree(&scratch, ""), modified());

    assert_kept(&resume(&scratch, &command).exits(1), 5);
    assert!(before == (tree(&scratch, ""), modified()));
}

#[test]
fn any_change_to_an_input_or_an_output_has_that_file_done_again() {
    let scratch = datasets(8);
    scratch.run(&COPY).exits(0);
    let edit =
        |name: &str, edit: fn(String) -> String| scratch.write(name, edit(scratch.read(name)));
    edit("in/0/00.jsonl", |rows| rows.replacen("west", "east", 1));
    edit("in/1/01.jsonl", |rows| rows + &row(99, 16));
    edit("in/2/02.jsonl", |rows| format!("\n{rows}"));
    edit("out/0/03.jsonl", |rows| rows.split_inclusive('\n').take(1).collect());
    edit("out/1/04.jsonl", |rows| rows.replacen("west", "east", 1));
    std::fs::remove_file(scratch.path("out/2/05.jsonl")).unwrap();
    scratch.write("in/1/new.jsonl", row(100, 16));

    assert_kept(&resume(&scratch, &COPY).exits(0), 2);
    scratch.run(&["compact", "in", "-o", "fresh", "--target", "50%"]).exits(0);
    assert!(tree(&scratch, "out") == tree(&scratch, "fresh"));
    assert_eq!(untimed(&scratch, "out.report.ndjson"), untimed(&scratch, "fresh.report.ndjson"));
}

#[test]
fn other_settings_have_every_file_done_again() {
    let scratch = datasets(1);
    for setting in [["--keep-first", "1"], ["--format", "openai"]] {
        scratch.run(&COPY).exits(0);
        assert_kept(&resume(&scratch, &[&COPY[..], &setting].concat()).exits(0), 0);
    }
}

#[test]
fn compressed_outputs_and_reports_can_be_resumed() {
    let scratch = datasets(1);
    let command = ["compact", "in/0/00.jsonl", "-o", "out.jsonl.zst", "--report", "r.ndjson.gz"];
    scratch.run(&command).exits(0);
    assert_kept(&resume(&scratch, &command).exits(0), 1);
}

#[test]
fn a_run_that_writes_no_files_cannot_be_resumed() {
    let run = resume(&datasets(1), &["compact", "in/0/00.jsonl"]).exits(2);
    assert!(run.stderr.contains("give -o PATH or --in-place"), "{}", run.stderr);
}

#[test]
fn killed_again_and_again_it_ends_as_an_unbroken_run_does() {
    const FILES: usize = 18;
    for (command, report) in [(&COPY[..], "out.report.ndjson"), (&IN_PLACE, "in.report.ndjson")] {
        let (unbroken, broken) = (datasets(FILES), datasets(FILES));
        unbroken.run(command).exits(0);

        // Each run is killed once the checkpoint has grown by about three files.
        let checkpoint = broken.path(&format!("{report}.partial"));
        let saved = || checkpoint.metadata().map_or(0, |found| found.len());
        let step = unbroken.read(report).len() as u64 * 3 / FILES as u64;
        for flags in [&[][..], &["--resume"], &["--resume"], &["--resume"]] {
            let enough = saved() + step;
            let mut child = broken.command(&[command, flags].concat()).spawn().unwrap();
            while saved() < enough && child.try_wait().unwrap().is_none() {
                std::thread::yield_now();
            }
            child.kill().unwrap();
            child.wait().unwrap();
        }
        let run = resume(&broken, command).exits(0);

        assert!(!run.stderr.contains("kept 0 "), "{}", run.stderr);
        assert_eq!(untimed(&broken, report), untimed(&unbroken, report));
        let [mut broken, mut unbroken] = [tree(&broken, ""), tree(&unbroken, "")];
        assert!(broken.keys().eq(unbroken.keys()), "{:?}", broken.keys());
        broken.remove(report);
        unbroken.remove(report);
        assert!(broken == unbroken);
    }
}

#[test]
fn the_temporary_files_of_a_run_beside_it_are_left_alone() {
    use std::io::Write;

    let scratch = datasets(1);
    let mut other = scratch.command(&["compact", "-o", "out/0/other.jsonl"]).spawn().unwrap();
    let mut stdin = other.stdin.take().unwrap();
    stdin.write_all(row(1, 20).as_bytes()).unwrap();
    // One for its output, and one for its report.
    let started = || std::fs::read_dir(scratch.path("out/0")).is_ok_and(|it| it.count() == 2);
    while !started() && other.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }

    resume(&scratch, &COPY).exits(0);
    drop(stdin);
    assert!(other.wait().unwrap().success());
    assert_eq!(scratch.json_lines("out/0/other.jsonl").len(), 1);
}

#[test]
fn nothing_is_kept_from_or_for_a_chain_or_a_counter_of_the_callers_own() {
    use tcompact::{Batch, CompactionConfig, Engine, FallbackCompactor, Output, TokenCounter};

    struct BytesPer(usize);
    impl TokenCounter for BytesPer {
        fn name(&self) -> &str {
            "bytes"
        }
        fn count(&self, text: &str) -> usize {
            text.len() / self.0
        }
    }
    let config = || CompactionConfig::parse("target = 700").unwrap();
    let plain = || Engine::new(config()).unwrap();
    let counting = |bytes| plain().with_counter(std::sync::Arc::new(BytesPer(bytes)));
    let chained = |chain| Engine::with_chain(config(), chain).unwrap();
    let truncating =
        || chained(tcompact::ChainBuilder::new().terminal(&Default::default()).build());
    let last_output = |engines: Vec<Engine>| {
        let (scratch, mut batch) = (datasets(1), Batch::default());
        batch.inputs = vec![scratch.path("in")];
        batch.output = Output::Path(scratch.path("out"));
        batch.resume = true;
        for engine in engines {
            batch.run(engine, |_| ()).unwrap();
        }
        scratch.read("out/0/00.jsonl")
    };
    type Make<'m> = &'m dyn Fn() -> Engine;
    let cases: [(Make, Make); 4] = [
        (&|| counting(3), &|| counting(5)),
        (&truncating, &|| chained(FallbackCompactor::default_chain(None))),
        (&truncating, &plain),
        (&plain, &truncating),
    ];
    for (first, second) in cases {
        let fresh = last_output(vec![second()]);
        assert!(last_output(vec![first()]) != fresh);
        assert!(last_output(vec![first(), second()]) == fresh);
    }
}

#[test]
fn a_file_whose_originals_the_archive_lacks_is_done_again() {
    let (scratch, archiving) = (datasets(1), [&COPY[..], &["--archive", "kept"]].concat());
    scratch.run(&COPY).exits(0);
    assert_kept(&resume(&scratch, &archiving).exits(0), 0);
    assert_kept(&resume(&scratch, &archiving).exits(0), 1);
    let restored = scratch.run(&["restore", "out/0/00.jsonl", "--archive", "kept"]).exits(0);
    assert!(restored.stdout == scratch.read("in/0/00.jsonl"));
}

#[test]
fn a_transcript_that_has_become_idle_since_is_done_again() {
    let scratch = Scratch::new();
    let timed = row(1, 30).replace(r#""role":"#, r#""timestamp":"2026-03-01T09:00:00Z","role":"#);
    scratch.write("in/a.jsonl", timed);
    let at = |now| {
        resume(&scratch, &[&COPY[..], &["--when=idle", "--idle-after=30m", "--now", now]].concat())
    };
    at("2026-03-01T09:10:00Z").exits(0);
    assert_kept(&at("2026-03-01T10:00:00Z").exits(0), 0);
    assert_eq!(scratch.json_lines("out.report.ndjson")[0]["trigger"], "idle");
}

#[test]
fn a_run_without_the_flag_also_clears_up_after_a_killed_one() {
    use std::io::Write;

    let scratch = datasets(1);
    let mut killed = scratch.command(&["compact", "-o", "out/a.jsonl"]).spawn().unwrap();
    killed.stdin.as_ref().unwrap().write_all(row(1, 20).as_bytes()).unwrap();
    let files = || std::fs::read_dir(scratch.path("out")).map_or(0, Iterator::count);
    while files() < 2 && killed.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    killed.kill().unwrap();
    killed.wait().unwrap();
    scratch.run(&["compact", "in/0/00.jsonl", "-o", "out/a.jsonl"]).exits(0);
    assert_eq!(Vec::from_iter(tree(&scratch, "out").into_keys()), ["a.jsonl", "a.report.ndjson"]);
}
