use super::diary::Kind;
use super::{blocks, compact, listing, run, with_four_blocks};
use crate::support::Scratch;

#[test]
fn a_later_fold_leaves_earlier_blocks_and_their_cache_alone() {
    let scratch = with_four_blocks(Kind::Lines);
    assert_eq!(blocks(&scratch, "chat.jsonl"), ["b1 3-8", "b2 9-14", "b3 15-20", "b4 21-26"]);
    let report = compact(&scratch, "chat.jsonl --force --keep-recent 2 --min-recent 1");

    let (before, after) = (scratch.read("chat.jsonl"), scratch.read("out.jsonl"));
    let span =
        before.find("[tcompact:v1 block b1").unwrap()..before.find("end of block b4").unwrap();
    assert!(after.contains(&before[span]) && after.contains("block b5: turns 27-28"));
    let listed = listing(&scratch, "chat.jsonl");
    let sizes = listed["blocks"].as_array().unwrap().iter().map(|block| &block["tokens"]);
    let stable = report["stable_prefix_tokens"].as_u64().unwrap();
    assert!(stable > sizes.map(|size| size.as_u64().unwrap()).sum(), "{report}");
    assert!(stable < report["tokens_after"].as_u64().unwrap());
}

#[test]
fn an_unknown_id_lists_the_real_ones_and_marks_nothing() {
    let scratch = with_four_blocks(Kind::OpenAi);
    for id in ["b0", "b9", "1"] {
        let refused = run(&scratch, &format!("blocks mark chat.jsonl b1 {id}")).exits(2);
        assert!(refused.stderr.contains("its blocks are b1, b2, b3, b4"), "{}", refused.stderr);
    }
    assert!(!scratch.path("chat.jsonl.marks").exists());
}

#[test]
fn marks_leave_the_transcript_alone_and_follow_it_to_its_output() {
    let scratch = with_four_blocks(Kind::OpenAi);
    let before = scratch.read("chat.jsonl");
    run(&scratch, "blocks mark chat.jsonl b1 b2 b4").exits(0);
    run(&scratch, "blocks unmark chat.jsonl b2").exits(0);
    assert_eq!(scratch.read("chat.jsonl"), before);
    let table = run(&scratch, "blocks list chat.jsonl").exits(0).stdout;
    assert_eq!(table.matches("marked").count(), 2, "{table}");

    compact(&scratch, "chat.jsonl --force --keep-recent 2 --min-recent 1");
    let expected = ["b1* 3-8", "b2 9-14", "b3 15-20", "b4* 21-26", "b5 27-28"];
    assert_eq!(blocks(&scratch, "out.jsonl"), expected);
    run(&scratch, "blocks unmark chat.jsonl b1 b4").exits(0);
    compact(&scratch, "chat.jsonl");
    assert!(
        !scratch.path("chat.jsonl.marks").exists() && !scratch.path("out.jsonl.marks").exists()
    );
}

#[test]
fn a_mark_does_not_pass_to_another_block_with_its_id() {
    let scratch = with_four_blocks(Kind::OpenAi);
    run(&scratch, "blocks mark chat.jsonl b1").exits(0);
    scratch.write("other.jsonl", Kind::OpenAi.file(30));
    run(&scratch, "compact other.jsonl --keep-recent 22 -o chat.jsonl.new").exits(0);
    scratch.write("chat.jsonl", scratch.read("chat.jsonl.new"));
    assert_eq!(blocks(&scratch, "chat.jsonl"), ["b1 3-8"]);
}

#[test]
fn a_mark_stays_with_its_row_when_the_rows_before_it_shrink() {
    let scratch = with_four_blocks(Kind::Document);
    let document = scratch.read("chat.jsonl");
    scratch.write("twins.json", document.repeat(2));
    let refused = run(&scratch, "blocks mark twins.json b2").exits(2);
    assert!(refused.stderr.contains("--line N"), "{}", refused.stderr);
    let second = document.lines().count() + 1;
    run(&scratch, &format!("blocks mark twins.json b2 --line {second}")).exits(0);

    run(&scratch, "compact twins.json --in-place --keep-recent 2 --min-recent 1").exits(0);
    let now_second = scratch.read("twins.json").lines().count() / 2 + 1;
    assert!(now_second < second);
    assert_eq!(blocks(&scratch, "twins.json --line 1")[1], "b2 9-14");
    assert_eq!(blocks(&scratch, &format!("twins.json --line {now_second}"))[1], "b2* 9-14");
}

#[test]
fn the_command_in_a_nudge_runs_as_it_is_whatever_the_file_is_called() {
    let scratch = with_four_blocks(Kind::Lines);
    let name = "-it's $(here).jsonl";
    scratch.write(name, scratch.read("chat.jsonl"));
    let window = listing(&scratch, "chat.jsonl")["used_tokens"].as_u64().unwrap() * 3 / 2;
    let nudge = |window: u64| {
        scratch.run(&["blocks", "list", "--nudge", "--window", &window.to_string(), "--", name])
    };
    assert_eq!(nudge(2 * window).exits(0).stdout, "");

    let words = nudge(window).exits(0).stdout;
    let command = shlex::split(words.split('`').nth(1).unwrap()).unwrap();
    scratch.run(&command.iter().skip(1).map(String::as_str).collect::<Vec<_>>()).exits(0);
    assert!(nudge(window).stdout.contains("Only b1 is marked"));
}

#[test]
fn a_broken_file_of_marks_is_named_and_the_transcript_is_still_written() {
    let scratch = Scratch::new();
    scratch.write("chat.jsonl", Kind::OpenAi.file(20));
    scratch.write("chat.jsonl.marks", r#"{"version":2}"#);
    let ran = run(&scratch, "compact chat.jsonl -o out.jsonl").exits(2);
    assert!(ran.stderr.contains("chat.jsonl.marks: cannot read the marks"), "{}", ran.stderr);
    assert_eq!(blocks(&scratch, "out.jsonl"), ["b1 3-10"]);
}
