//! The original comes back byte for byte, with what was added since, or not at all.

use super::{Kind, THIN, datasets, files, folded, grown, long_output, restored, run};
use crate::support::Scratch;

#[test]
fn every_format_comes_back_through_three_compactions() {
    for &kind in Kind::ALL {
        let (scratch, mut versions) = (Scratch::new(), vec![kind.file(30)]);
        scratch.write("chat.jsonl", &versions[0]);
        for recent in [20, 12, 4] {
            run(&scratch, &format!("compact chat.jsonl --in-place --keep-recent {recent}"))
                .exits(0);
            assert!(!versions.contains(&scratch.read("chat.jsonl")));
            versions.push(scratch.read("chat.jsonl"));
        }
        assert!(restored(&scratch, "chat.jsonl") == versions[0].as_bytes(), "{kind:?}");
        assert!(restored(&scratch, "chat.jsonl --steps 2") == versions[1].as_bytes(), "{kind:?}");
    }
}

#[test]
fn turns_that_were_added_between_and_after_compactions_stay() {
    for kind in datasets() {
        let scratch = folded(kind);
        scratch.write("out.jsonl", grown(kind, &scratch.read("out.jsonl"), 31..=45));
        run(&scratch, "compact out.jsonl --in-place").exits(0);
        scratch.write("out.jsonl", grown(kind, &scratch.read("out.jsonl"), 46..=48));
        let stderr = run(&scratch, "restore out.jsonl -o out.jsonl").exits(0).stderr;
        assert!(stderr.contains("1 kept what was added"), "{stderr}");

        let messages = |file: &str| grown(kind, file, 49..=49);
        assert_eq!(messages(&scratch.read("out.jsonl")), messages(&kind.file(48)), "{kind:?}");
    }
}

#[test]
fn a_dataset_keeps_its_other_rows_and_may_be_reordered() {
    let rows = [Kind::OpenAi.file(30), Kind::OpenAi.file(3), "{torn\r\n".into(), long_output("x")];
    let scratch = Scratch::new();
    scratch.write("data.jsonl", rows.concat());
    run(&scratch, &format!("compact data.jsonl -o out.jsonl {THIN}")).exits(2);
    assert_eq!(files(&scratch, "originals").len(), 2);
    assert!(restored(&scratch, "out.jsonl") == rows.concat().as_bytes());

    let reversed = |file: &str| file.split_inclusive('\n').rev().collect::<String>();
    scratch.write("moved.jsonl", reversed(&scratch.read("out.jsonl")));
    assert!(restored(&scratch, "moved.jsonl") == reversed(&rows.concat()).as_bytes());
}

#[test]
fn a_byte_order_mark_and_utf_16_come_back() {
    let text = format!("\u{feff}{}", Kind::Lines.file(30));
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let encodings = [&text.as_bytes()[3..], text.as_bytes(), &little, &big];
    let scratch = Scratch::new();
    for (name, bytes) in encodings.iter().enumerate() {
        scratch.write(&format!("in/{name}.jsonl"), bytes);
    }
    run(&scratch, "compact in --in-place").exits(0);
    run(&scratch, "compact in --in-place --keep-recent 4").exits(0);
    for (name, bytes) in encodings.iter().enumerate() {
        assert!(restored(&scratch, &format!("in/{name}.jsonl")) == *bytes, "encoding {name}");
    }
}

#[test]
fn a_compressed_file_comes_back_with_its_own_bytes() {
    let text = Kind::Lines.file(30);
    let original = zstd::encode_all(text.as_bytes(), 1).unwrap();
    let scratch = Scratch::new();
    scratch.write("chat.jsonl.zst", &original);
    run(&scratch, "compact chat.jsonl.zst --in-place").exits(0);
    run(&scratch, "compact chat.jsonl.zst -o out.jsonl.gz --keep-recent 4").exits(0);
    assert!(run(&scratch, "recall out.jsonl.gz --turn 3").stdout.contains("load 3 held"));
    assert!(restored(&scratch, "out.jsonl.gz") == text.as_bytes());
    run(&scratch, "restore out.jsonl.gz -o back.jsonl.zst").exits(0);
    assert!(std::fs::read(scratch.path("back.jsonl.zst")).unwrap() == original);
}

#[test]
fn equal_outputs_of_different_originals_are_never_mixed_up() {
    let rows = [long_output("alpha"), long_output("omega")];
    let scratch = Scratch::new();
    scratch.write("data.jsonl", rows.concat());
    run(&scratch, &format!("compact data.jsonl -o out.jsonl {THIN}")).exits(0);
    let output = scratch.read("out.jsonl");
    let (first, second) = output.split_at(output.len() / 2);
    assert_eq!(first, second);
    assert!(restored(&scratch, "out.jsonl") == rows.concat().as_bytes());

    scratch.write("alone.jsonl", format!("\n\n{first}"));
    let refusal = run(&scratch, "restore alone.jsonl").exits(2);
    assert!(refusal.stdout.is_empty() && refusal.stderr.contains("choose one with --id"));
    let listed = refusal.stderr.lines().find(|line| line.ends_with("out.jsonl:2")).unwrap();
    let id = listed.split_whitespace().next().unwrap();
    assert!(restored(&scratch, &format!("alone.jsonl --id {id}")).ends_with(rows[1].as_bytes()));
}

#[test]
fn an_edited_output_is_refused_and_its_original_is_still_there() {
    let scratch = folded(Kind::OpenAi);
    scratch.write("out.jsonl", scratch.read("out.jsonl").replace("load 30 held", "load 30 ran"));
    let refusal = run(&scratch, "restore out.jsonl -o back.jsonl").exits(2).stderr;
    assert!(refusal.contains("out.jsonl:1: it was edited") && !scratch.path("back.jsonl").exists());
    let id = &refusal.split_once("--id ").unwrap().1[..12];
    assert!(
        restored(&scratch, &format!("--id {id}")) == Kind::OpenAi.file(30).trim_end().as_bytes()
    );
}

#[test]
fn an_original_that_has_grown_is_not_written_over() {
    let scratch = folded(Kind::Lines);
    run(&scratch, "restore out.jsonl -o chat.jsonl").exits(0);
    scratch.write("chat.jsonl", Kind::Lines.file(33));
    let refusal = run(&scratch, "restore out.jsonl -o chat.jsonl").exits(2);
    assert!(refusal.stderr.contains("give -o another path"));
    assert_eq!(scratch.read("chat.jsonl"), Kind::Lines.file(33));
}

#[test]
fn a_compaction_from_before_the_archive_is_named() {
    let scratch = Scratch::new();
    scratch.write("chat.jsonl", Kind::OpenAi.file(30));
    scratch.run(&["compact", "chat.jsonl", "--in-place"]).exits(0);
    run(&scratch, "compact chat.jsonl -o out.jsonl --keep-recent 4").exits(0);
    let restore = run(&scratch, "restore out.jsonl").exits(0);
    assert_eq!(restore.stdout, scratch.read("chat.jsonl"));
    assert!(restore.stderr.contains("warning: 1 transcript had also been compacted"));
    assert!(run(&scratch, "restore chat.jsonl").exits(2).stderr.contains("has no entry"));
}

#[test]
fn a_long_chain_with_additions_at_each_step_comes_back() {
    for kind in [Kind::OpenAi, Kind::Lines] {
        let scratch = folded(kind);
        for first in (31..=61).step_by(5) {
            scratch.write("out.jsonl", grown(kind, &scratch.read("out.jsonl"), first..=first + 4));
            run(&scratch, "compact out.jsonl --in-place").exits(0);
        }
        let whole = String::from_utf8(restored(&scratch, "out.jsonl")).unwrap();
        assert_eq!(grown(kind, &whole, 66..=66), grown(kind, &kind.file(65), 66..=66), "{kind:?}");
    }
}

#[test]
fn equal_rows_come_back_wherever_they_have_moved() {
    let (scratch, rows) = (Scratch::new(), Kind::OpenAi.file(30).repeat(5));
    scratch.write("data.jsonl", &rows);
    run(&scratch, "compact data.jsonl -o out.jsonl").exits(0);
    scratch.write("twice.jsonl", scratch.read("out.jsonl").repeat(2));
    assert!(restored(&scratch, "twice.jsonl") == rows.repeat(2).as_bytes());
}
