//! What is not understood is refused by name, and never passed over in silence.

use serde_json::{Value, json};

use crate::support::{Scratch, fixture};

/// The error for a file with these bytes, none of which may change.
fn refusal(name: &str, bytes: &[u8]) -> String {
    let scratch = Scratch::new();
    scratch.write(name, bytes);
    let run = scratch.run(&["compact", name, "-t1"]).exits(2);
    assert!(run.stdout.is_empty() || run.stdout.as_bytes() == bytes);
    scratch.run(&["check", name]).exits(2);
    run.stderr
}

fn row_with(response: Value) -> String {
    json!({"messages": [{"role": "user", "content": "Open it."}, response]}).to_string()
}

fn dataset() -> String {
    std::fs::read_to_string(fixture("openai.jsonl")).unwrap()
}

#[test]
fn a_shape_that_only_resembles_a_chat_is_refused() {
    let content = |parts: Value| json!({"role": "assistant", "content": parts});
    let with =
        |key: &str, value: Value| json!({"role": "assistant", "content": "On it.", key: value});
    let text = json!({"type": "text", "text": "On it."});
    let cases = [
        (with("tool_uses", json!([{"tool": "open"}])), "DataClaw"),
        (json!({"role": "tool_use", "content": "{}"}), "a role that is not known"),
        (with("tool_calls", json!([{"id": "1", "function": "open"}])), "a call in a form"),
        (
            content(json!([text, {"type": "deed", "name": "open", "args": {}}])),
            "message 1 has a call",
        ),
        (with("moves", json!([{"name": "open", "input": {}}])), "message 1 has calls in a field"),
    ];
    for (response, name) in cases {
        let error = refusal("in.jsonl", row_with(response).as_bytes());
        assert!(error.contains("in.jsonl:1: not a supported") && error.contains(name), "{error}");
    }
    let turn = |role| json!({"role": role, "content": [{"kind": "words", "body": "Hello."}]});
    let row = json!({"messages": [turn("user"), turn("assistant")]}).to_string();
    assert!(refusal("in.jsonl", row.as_bytes()).contains("no content of a known type"));
}

#[test]
fn one_new_type_is_carried_and_a_named_format_is_trusted() {
    let scratch = Scratch::new();
    scratch.write(
        "new.jsonl",
        row_with(json!({"role": "assistant", "content": [{"type": "hologram"}]})),
    );
    scratch.run(&["check", "new.jsonl"]).exits(0);
    let action = json!({"name": "bash", "args": "ls"});
    let copied = json!({"role": "assistant", "content": "```bash\nls\n```", "action": action});
    scratch.write("copied.jsonl", row_with(copied));
    scratch.run(&["check", "copied.jsonl"]).exits(0);
    scratch.write("odd.jsonl", row_with(json!({"role": "tool_use", "content": "{}"})));
    scratch.run(&["check", "odd.jsonl", "--format=openai"]).exits(0);
}

#[test]
fn other_formats_are_named_for_what_they_are() {
    let session = std::fs::read_to_string(fixture("sessions/pi.jsonl")).unwrap();
    let as_array = format!("[{}]", session.lines().collect::<Vec<_>>().join(",\n"));
    let cases: [(&[u8], &str); 9] = [
        (b"PAR1\x15\x04\xff", "cut short or damaged"),
        (b"PK\x03\x04\x14\x00\xff", "a zip archive"),
        (b"\x1f\x8b\x08\x00", "gzip"),
        (b"id,messages\n1,\"[]\"\n", "a CSV or TSV table"),
        (b"PARE\x15\x04\xff", "an encrypted Parquet file; decrypt it"),
        (br#"{"prompt": "Add.", "completion": "3"}"#, "write its prompt as a list"),
        (br#"{"messages": "[{\"role\": \"user\"}"}"#, "in the string that holds the messages"),
        (br#"{"messages": [{"role": "user", "content": "a"}], "reward": NaN}"#, "NaN or Infinity"),
        (as_array.as_bytes(), "a pi session saved as one JSON array"),
    ];
    for (bytes, name) in cases {
        let error = refusal("in.jsonl", bytes);
        assert!(error.contains(name), "{error}");
    }
}

#[test]
fn a_skipped_file_that_looks_like_a_transcript_is_always_said() {
    let scratch = Scratch::new();
    let said = [
        ("b.txt", &*dataset()),
        ("c.json", r#"{"mapping": {}, "create_time": 1}"#),
        ("d.arrow", "ARROW1"),
    ];
    let silent = [("a.jsonl", &*dataset()), ("package.json", "{}"), ("notes.md", "# Notes")];
    said.iter().chain(&silent).for_each(|(name, text)| scratch.write(&format!("d/{name}"), text));
    for args in [&["check", "d", "-q"][..], &["compact", "d", "-q", "--dry-run"], &["stats", "d"]] {
        let stderr = scratch.run(args).exits(0).stderr;
        assert_eq!(stderr.matches("warning: skipped d/").count(), said.len(), "{stderr}");
        assert!(said.iter().all(|(name, _)| stderr.contains(name)), "{stderr}");
    }
}

#[test]
fn nothing_checked_is_an_error() {
    let scratch = Scratch::new();
    for text in ["", "\n\n", "[]"] {
        scratch.write("in.json", text);
        assert!(
            scratch
                .run(&["check", "in.json", "-q"])
                .exits(2)
                .stderr
                .contains("nothing was checked")
        );
    }
}

#[test]
fn rows_after_a_stray_message_are_read_and_the_line_is_named() {
    let (scratch, stray) = (Scratch::new(), "{\"role\": \"user\", \"content\": \"Hello.\"}\n");
    scratch.write("in.jsonl", [stray, &dataset()].concat());
    let found = scratch.run(&["check", "in.jsonl", "-t1k"]).exits(2).stdout;
    assert!(found.starts_with("in.jsonl:1: invalid: it is one message"), "{found}");
    assert_eq!(found.matches("over-target").count(), 2);
    scratch.write("in.jsonl", stray.repeat(300) + &dataset());
    assert!(
        scratch.run(&["check", "in.jsonl"]).exits(2).stdout.starts_with("in.jsonl:301: invalid")
    );
}

#[test]
fn files_with_marks_that_were_joined_read_as_clean_ones() {
    let scratch = Scratch::new();
    let run = |text: String| {
        scratch.write("in.jsonl", text);
        scratch.run(&["compact", "in.jsonl", "-t1k", "-q"]).exits(0).stdout
    };
    assert_eq!(run(format!("\u{feff}{0}\u{feff}{0}", dataset())), run(dataset().repeat(2)));
    let session = std::fs::read_to_string(fixture("sessions/pi.jsonl")).unwrap();
    assert_eq!(run(session.replace("\n{", "\n\u{feff}{")).replace('\u{feff}', ""), run(session));
}

#[test]
fn a_transcript_with_too_many_messages_is_refused() {
    let error = refusal("in.jsonl", "{\"role\":\"user\"}\n".repeat(1_000_001).as_bytes());
    assert!(error.contains("over 1,000,000 messages"), "{error}");
}
