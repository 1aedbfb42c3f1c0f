//! `tcompact check`, with a fault of each rule planted in each format that can have it.

use serde_json::{Value, json};

use crate::script::Dialect::{self, *};
use crate::script::{Call, Step, calling, prompt, reply};
use crate::support::{Run, Scratch};

fn check(row: &str, flags: &[&str]) -> Run {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", format!("{}\n{row}\n", OpenAi.row(&[prompt("Hi"), reply("Hi")])));
    scratch.run(&[&["check", "in.jsonl"], flags].concat())
}

/// A call that is answered, and the prompt before it.
fn opening() -> Vec<Step> {
    vec![prompt("Go."), calling(Call::new(1, "ok"))]
}

fn ending_in(steps: &[Step]) -> Vec<Step> {
    [&opening(), steps].concat()
}

/// `rule` is found in line 2 at `severity`, and only an error fails the check.
#[track_caller]
fn assert_finds(row: &str, purpose: &str, rule: &str, severity: &str) {
    let run = check(row, &["--json", "--for", purpose]);
    let findings: Vec<Value> = run.stdout.lines().map(|it| it.parse().unwrap()).collect();
    let is_it = |it: &Value| it["rule"] == rule && it["severity"] == severity && it["line"] == 2;
    assert!(findings.iter().any(is_it), "no {rule} {severity} in {row}: {findings:?}");
    run.exits(i32::from(findings.iter().any(|finding| finding["severity"] == "error")));
}

#[test]
fn a_sound_row_passes_in_every_format() {
    for dialect in Dialect::ALL {
        let row = dialect.row(&ending_in(&[reply("Done."), prompt("Thanks."), reply("Bye.")]));
        assert_eq!(check(&row, &["--json", "--for=training"]).exits(0).stdout, "");
    }
}

#[test]
fn faults_are_errors() {
    let unanswered = calling(Call { output: None, ..Call::new(2, "") });
    let torn = calling(Call { arguments: "{\"a".to_owned(), ..Call::new(2, "ok") });
    let orphan = Step::Orphan("ok".to_owned());
    let all_but = |left_out: &[Dialect]| {
        Vec::from_iter(Dialect::ALL.into_iter().filter(|it| !left_out.contains(it)))
    };
    for (rule, steps, dialects) in [
        (
            "orphan-result",
            vec![reply("Hm."), prompt("And?"), orphan, reply("Done.")],
            all_but(&[Fences]),
        ),
        (
            "unanswered-call",
            vec![unanswered, calling(Call::new(3, "ok")), reply("Done.")],
            all_but(&[]),
        ),
        // Tags and fences hold no JSON.
        ("invalid-arguments", vec![torn, reply("Done.")], all_but(&[Fences, Tags])),
        ("empty-message", vec![reply("Hm."), prompt(" "), reply("Done.")], all_but(&[])),
        ("lone-surrogate", vec![reply("HALF")], all_but(&[])),
    ] {
        for dialect in dialects {
            let row = dialect.row(&ending_in(&steps)).replace("HALF", r"\ud83d");
            assert_finds(&row, "replay", rule, "error");
        }
    }
}

#[test]
fn faults_of_one_format_are_errors() {
    let mut messages = Anthropic.messages(&ending_in(&[reply("Done.")]));
    messages[2]["content"]
        .as_array_mut()
        .unwrap()
        .insert(0, json!({"type": "text", "text": "Here."}));
    assert_finds(&Anthropic.row_of(messages).to_string(), "replay", "result-after-text", "error");

    let mut items = Responses.messages(&opening());
    items.push(json!({"type": "reasoning", "id": "rs_1", "summary": []}));
    assert_finds(&Responses.row_of(items).to_string(), "replay", "dangling-reasoning", "error");
}

#[test]
fn what_good_data_has_is_a_warning_unless_for_training() {
    for dialect in Dialect::ALL {
        let greeting = [vec![reply("Hello!")], ending_in(&[reply("Done.")])].concat();
        let twice = ending_in(&[reply("Hm."), prompt("One."), prompt("Two."), reply("Done.")]);
        for (rule, steps) in [("user-first", greeting), ("same-role", twice)] {
            assert_finds(&dialect.row(&steps), "replay", rule, "warning");
            assert_eq!(check(&dialect.row(&steps), &[]).exits(0).stdout, "");
            assert_finds(&dialect.row(&steps), "training", rule, "error");
        }
        let open = dialect.row(&ending_in(&[calling(Call { output: None, ..Call::new(2, "") })]));
        assert_finds(&open, "training", "open-call", "warning");
    }
}

#[test]
fn a_call_that_is_open_before_an_exit_is_a_warning() {
    let mut messages = OpenAi.messages(&opening());
    messages[2] = json!({"role": "exit", "content": "Submitted"});
    assert_finds(&json!(messages).to_string(), "replay", "open-call", "warning");
}

#[test]
fn the_rules_of_strict_templates_are_errors_for_training() {
    for dialect in Dialect::ALL {
        let late = [reply("Hm."), Step::System("Late.".to_owned()), prompt("And?"), reply("Done.")];
        let late = dialect.row(&ending_in(&late));
        let interrupted = dialect.row(&ending_in(&[prompt("Wait."), reply("Done.")]));
        // Where results are in the user role, a prompt after one is that role twice.
        let after_result = match dialect {
            Anthropic | Fences => "same-role",
            _ => "user-after-result",
        };
        for (rule, row) in [
            ("unknown-role", late.replace(r#":"system""#, r#":"critic""#)),
            ("late-system", late),
            (after_result, interrupted),
            ("no-final-response", dialect.row(&opening())),
        ] {
            assert_finds(&row, "training", rule, "error");
            // Anthropic wants a system message after a user's, and this one is after a reply.
            check(&row, &[]).exits(i32::from(rule == "late-system" && row.contains("tool_use")));
        }
    }
}

#[test]
fn a_fault_is_printed_with_its_file_line_and_rule_and_can_be_waived() {
    for dialect in Dialect::ALL {
        let row = dialect.row(&ending_in(&[reply(" a".repeat(99))]));
        let run = check(&row, &["--target=99"]).exits(1);
        assert!(run.stdout.starts_with("in.jsonl:2: over-target: 1"), "{}", run.stdout);
        assert!(run.stdout.ends_with(" tokens, for a target of 99\n"));
        check(&row, &["--target=99", "--allow=over-target"]).exits(0);
        check(&row, &["--target=99", "--allow=same-role"]).exits(1);
    }
}

#[test]
fn a_row_that_cannot_be_read_cannot_be_waived() {
    assert!(check("{\"messages\": [", &[]).exits(2).stdout.starts_with("in.jsonl:2: invalid: "));
    assert!(check("", &["--allow=invalid"]).exits(2).stderr.contains("orphan-result"));
}
