//! Files as people really save them give the same result as clean ones.

use regex::{Captures, Regex};
use serde_json::Value;

use crate::support::{Scratch, fixture};

const FIXTURES: [&str; 9] = [
    "openai.jsonl",
    "anthropic.jsonl",
    "sharegpt.jsonl",
    "responses.jsonl",
    "text-tools.jsonl",
    "message-per-line.jsonl",
    "sessions/claude-code.jsonl",
    "sessions/codex.jsonl",
    "sessions/pi.jsonl",
];

type Saving = fn(&str) -> Vec<u8>;

/// Each way of saving a file, by a name that becomes part of its own.
const WAYS: [(&str, Saving); 9] = [
    ("clean", |text| text.into()),
    ("byte-order mark", |text| format!("\u{feff}{text}").into()),
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("blank lines", |text| format!("\n{}", text.replace('\n', "\n \n")).into()),
    ("no final newline", |text| text.trim_end().into()),
    ("pretty-printed", |text| {
        values(text).iter().map(|it| format!("{it:#}\n")).collect::<String>().into()
    }),
    ("Rôles in Capitals", |text| with_roles(text, str::to_uppercase).into()),
    ("PowerShell", |text| utf_16(&text.replace('\n', "\r\n"), u16::to_le_bytes)),
    ("big-endian", |text| utf_16(text, u16::to_be_bytes)),
];

fn values(text: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(text).into_iter().map(Result::unwrap).collect()
}

fn utf_16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

fn with_roles(text: &str, change: fn(&str) -> String) -> String {
    let role = Regex::new(r#"("(?:role|from)": ?")(\w+)"#).unwrap();
    role.replace_all(text, |found: &Captures<'_>| format!("{}{}", &found[1], change(&found[2])))
        .into_owned()
}

#[test]
fn a_whole_number_may_have_a_point() {
    let number = Regex::new(r#"([a-z]":\d+)([,}])"#).unwrap();
    for name in FIXTURES.iter().filter(|name| name.starts_with("sessions")) {
        let (scratch, text) = (Scratch::new(), std::fs::read_to_string(fixture(name)).unwrap());
        let [plain, pointed] = [&text, &*number.replace_all(&text, "$1.0$2")].map(|text| {
            scratch.write("in.jsonl", text);
            scratch.run(&["compact", "in.jsonl", "--in-place", "-t2k", "--report=r"]).exits(0);
            scratch.json_lines("r")[0]["agent_tokens_before"].as_u64()
        });
        assert!(plain.is_some() && plain == pointed, "{name}");
    }
}

#[test]
fn every_fixture_gives_the_same_result_however_it_was_saved() {
    for name in FIXTURES {
        let (scratch, text) = (Scratch::new(), std::fs::read_to_string(fixture(name)).unwrap());
        // Keys in the order that pretty-printing gives them, so that tool schemas count alike.
        let text: String = values(&text).iter().map(|value| format!("{value}\n")).collect();
        let results = WAYS.map(|(way, save)| {
            let (input, output) = (format!("my runs/{way}.jsonl"), format!("{way}.jsonl"));
            scratch.write(&input, save(&text));
            let run = scratch.run(&["compact", &input, "-o", &output, "-t2k", "--report=r"]);
            assert_eq!(run.code, 0, "{name}, {way}: {}", run.stderr);
            let sizes = scratch.json_lines("r").into_iter().map(|report| {
                ["format", "status", "tokens_before", "tokens_after", "edits", "warnings"]
                    .map(|key| report[key].to_string())
            });
            (
                way,
                Vec::from_iter(sizes),
                values(&with_roles(&scratch.read(&output), str::to_lowercase)),
            )
        });
        for (way, sizes, output) in &results {
            assert_eq!(sizes, &results[0].1, "{name}, {way}");
            // The ids that are added to a session derive from its bytes.
            assert!(name.starts_with("sessions") || *output == results[0].2, "{name}, {way}");
            assert_eq!(output.len(), results[0].2.len(), "{name}, {way}");
        }
    }
}
