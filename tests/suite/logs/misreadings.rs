//! Shapes that would pass for a small or a plain chat.

use serde_json::{Value, json};

use super::{block_of, compacted, converted, engine, lines, listing, outline, say};
use crate::support::Scratch;

fn refusal(transcript: impl ToString) -> String {
    engine("").count(transcript.to_string().as_bytes()).unwrap_err().to_string()
}

#[test]
fn a_row_whose_talk_is_mostly_elsewhere_is_refused() {
    let talk = Vec::from_iter((0..3).map(|n| say("assistant", listing(n))));
    let opening = [say("user", "Count the pears."), say("assistant", "Yes.")];
    let row = json!({"messages": opening, "turns": talk}).to_string();
    assert!(refusal(&row).contains("most of its text is in no message"));
    assert!(engine("").with_messages_path("turns").count(row.as_bytes()).unwrap() > 600);

    // Bookkeeping and copies are not talk.
    let patches = Vec::from_iter((0..9).map(|n| json!({"content": listing(n)})));
    let whole = [&opening[..1], &talk[..1]].concat();
    let row = json!({"messages": whole, "patches": patches, "copies": [whole, whole, whole]});
    assert_eq!(outline(&converted(row)).len(), 2);
}

#[test]
fn responses_that_all_hang_from_the_prompt_are_refused_and_a_rewind_is_not() {
    let record = |id: usize, parent: Option<usize>, role: &str, text: String| {
        let message = json!({"id": format!("m{id}"), "role": role, "content": text});
        let parent = parent.map(|parent| parent.to_string());
        json!({"type": role, "uuid": id.to_string(), "parentUuid": parent, "message": message})
    };
    for parent in [Some(0), None] {
        let mut flat = vec![record(0, None, "user", "Count the pears.".into())];
        flat.extend((1..6).map(|id| record(id, parent, "assistant", listing(id))));
        assert!(refusal(lines(&flat)).contains("most of its text is in no message"));
    }
    let mut rewound = vec![record(0, None, "user", "Hello.".into())];
    rewound.push(record(1, Some(0), "assistant", "Hello.".into()));
    for id in [2, 4, 6, 8] {
        rewound.push(record(id, Some(1), "user", "Count the pears.".into()));
        rewound.push(record(id + 1, Some(id), "assistant", listing(id)));
    }
    assert_eq!(outline(&converted(lines(&rewound))).len(), 4);
}

#[test]
fn other_agents_files_get_one_error_with_their_name() {
    let thought =
        json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]});
    let grok = [
        json!({"type": "user", "content": "Count the pears.", "prompt_index": 0}),
        thought,
        json!({"type": "assistant", "content": "There are nine."}),
    ];
    let thrice = |record: Value| lines(&[record.clone(), record.clone(), record]);
    let files = [
        ("Grok", lines(&grok)),
        ("Cursor", thrice(json!({"role": "user", "message": {"content": "Hello."}}))),
        ("Qwen", thrice(json!({"sessionId": "s", "type": "user", "message": {"parts": []}}))),
        ("Kimi", thrice(json!({"type": "metadata", "protocol_version": "1"}))),
        ("Copilot", thrice(json!({"type": "session.start", "data": {}}))),
        ("Aider", "\n# aider chat started at noon\n\n#### hello\n".to_owned()),
        ("text that is not JSON", "Ann: hello\nBot: hello\n".to_owned()),
    ];
    let scratch = Scratch::new();
    for (name, text) in files {
        scratch.write("in.txt", text);
        let stderr = scratch.run(&["stats", "in.txt"]).exits(2).stderr;
        assert!(stderr.contains(name) && stderr.matches("in.txt").count() == 1, "{stderr}");
    }
}

#[test]
fn replies_to_actions_are_results_and_not_prompts() {
    let styles = [
        ("Look.\n<execute>\nopen(#)\n</execute>", "Observation:\n"),
        ("THOUGHT: Look.\nACTION: open crate #", ""),
    ];
    for (call, wrapper) in styles {
        let mut messages = vec![say("user", "Find the plum.")];
        for n in 0..12 {
            messages.push(say("assistant", call.replace('#', &n.to_string())));
            messages.push(say("user", format!("{wrapper}{}", listing(n))));
        }
        messages.push(say("assistant", "There is none."));
        compacted(&json!(messages), 700);
        let block = block_of(&json!(messages));
        assert!(block.contains("did: ") && !block.contains("[past prompt"), "{block}");
    }
}

#[test]
fn agents_names_as_roles_are_speakers_with_turns() {
    let mut messages = vec![say("human", "Find the plum.")];
    let finding = |n| match n {
        5 => "I found the plum under the lid, but it is rotten, so we must order another.",
        _ => "Nothing here.",
    };
    for n in 0..12 {
        messages.push(say("Foreman", format!("Picker, open crate {n} next.")));
        messages.push(say("Picker", format!("{}\n{}", finding(n), listing(n))));
    }
    let row = json!({"history": messages});
    let report = engine("target = 1500").compact(row.to_string().as_bytes()).unwrap().report;
    assert_eq!(report.last_turn, 24);
    compacted(&row, 1500);
    let block = block_of(&row);
    assert!(block.contains("Picker") && !block.contains("harness:"), "{block}");
}
