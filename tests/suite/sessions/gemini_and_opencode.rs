//! The sessions of Gemini CLI and OpenCode.

use super::built::{gemini_cli, opencode};
use super::*;

#[test]
fn every_way_has_the_reported_size_at_any_target_and_again_after_that() {
    let cases = WAYS
        .map(|way| (gemini_cli(12), way))
        .into_iter()
        .chain([(opencode(12), Way::Copy), (opencode(12), Way::Fork)]);
    for (mut text, way) in cases {
        for target in ["90%", "50%", "40%", "1%"] {
            let written = compact(&text, way, &["--target", target]);
            assert_eq!(
                written.report["status"], "compacted",
                "{way:?} {target}: {}",
                written.run.stderr
            );
            let again = measure(&written.text);
            assert_eq!(again["tokens_before"], written.report["tokens_after"]);
            assert_eq!(again["agent_tokens_before"], Value::Null);
            assert!(way != Way::InPlace || written.text.starts_with(&text));
            text = written.text;
            assert!(text.contains(TASK) && text.contains("Now check part 11."));
        }
        assert_eq!(text.contains("part5_30"), way == Way::InPlace, "{way:?}");
        let scratch = Scratch::new();
        scratch.write("s", text);
        scratch.run(&["check", "s"]).exits(0);
    }
}

#[test]
fn a_fork_for_opencode_has_new_ids_in_the_same_order() {
    let written = compact(&opencode(12), Way::Fork, &["--target", "20%"]);
    let fork: Value = serde_json::from_str(&written.text).unwrap();
    assert!(written.run.stdout.starts_with("opencode import "), "{}", written.run.stdout);
    let messages = fork["messages"].as_array().unwrap();
    let ids = Vec::from_iter(messages.iter().map(|it| it["info"]["id"].as_str().unwrap()));
    assert!(ids.is_sorted() && !written.text.contains("aaaaaaaaaaaaaa"), "{ids:?}");
    for message in messages {
        let (info, part) = (&message["info"], &message["parts"][0]);
        assert_eq!((&part["messageID"], &part["sessionID"]), (&info["id"], &fork["info"]["id"]));
        assert!(info["parentID"].as_str().is_none_or(|parent| ids.contains(&parent)), "{info}");
    }
}

#[test]
fn the_fork_of_an_export_is_restored_with_the_space_around_it() {
    let export: Value = serde_json::from_str(&opencode(12)).unwrap();
    for original in [format!("\n  {export:#}\r\n"), format!("\n{export}\n"), format!("{export:#}")]
    {
        let scratch = Scratch::new();
        scratch.write("s.json", &original);
        scratch.run(&["compact", "s.json", "--fork", "-t30%", "--archive=kept"]).exits(0);
        let report = scratch.json_lines("s.report.ndjson").remove(0);
        let fork = report["fork"].as_str().unwrap();
        assert_eq!(measure(&scratch.read(fork))["tokens_before"], report["tokens_after"]);
        assert_eq!(scratch.run(&["restore", fork, "--archive=kept"]).exits(0).stdout, original);
    }
}

#[test]
fn an_export_is_not_appended_to() {
    let scratch = Scratch::new();
    scratch.write("s.json", opencode(12));
    assert!(
        scratch
            .run(&["compact", "s.json", "--in-place", "-t30%"])
            .exits(2)
            .stderr
            .contains("--fork")
    );
    assert_eq!(scratch.read("s.json"), opencode(12));
}

#[test]
fn gemini_cli_sends_nothing_that_was_rewound() {
    let rewound = gemini_cli(5) + "{\"$rewindTo\":\"u3\"}\n";
    assert_eq!(measure(&rewound)["tokens_before"], measure(&gemini_cli(3))["tokens_before"]);
}
