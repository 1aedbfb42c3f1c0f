//! The task histories of Cline and Roo Code.

use serde_json::{Value, json};
use tcompact::RowOptions;

use super::{block_of, compacted, converted, engine, listing, outline, say};

const DETAILS: &str = "<environment_details>\nOne tab is open.\n</environment_details>";

fn texts(role: &str, texts: &[&str]) -> Value {
    say(role, Vec::from_iter(texts.iter().map(|text| json!({"type": "text", "text": text}))))
}

/// A call and its result. XML calls get the heading in an element of its own.
fn step(is_native: bool, tool: &str, (key, value): (&str, &str), output: &str) -> [Value; 2] {
    let heading = format!("[{tool} for '{value}'] Result:");
    if is_native {
        let call = json!({"type": "tool_use", "id": value, "name": tool, "input": {key: value}});
        [say("assistant", [call]), texts("user", &[&format!("{heading}\n{output}"), DETAILS])]
    } else {
        let call = format!("Next.\n<{tool}>\n<{key}>{value}</{key}>\n</{tool}>");
        [texts("assistant", &[&call]), texts("user", &[&heading, output, DETAILS])]
    }
}

fn history(is_native: bool) -> Vec<Value> {
    let mut messages = vec![texts("user", &["<task>\nSort the crates.\n</task>", DETAILS])];
    for n in 0..14 {
        let path = format!("crate{n}.txt");
        messages.extend(match n {
            5 => step(is_native, "write_to_file", ("path", &path), "It is saved."),
            7 => {
                let answer = "<answer>\nBy weight, heaviest first.\n</answer>";
                step(is_native, "ask_followup_question", ("question", "In which order?"), answer)
            }
            _ => step(is_native, "read_file", ("path", &path), &listing(n)),
        });
    }
    messages.push(texts("assistant", &["They are sorted."]));
    messages
}

#[test]
fn results_under_a_heading_answer_native_and_xml_calls() {
    for is_native in [true, false] {
        let row = json!(history(is_native));
        for target in [3500, 2000, 900, 500] {
            compacted(&row, target);
        }
        let block = block_of(&row);
        assert!(
            block.contains("changed: crate5.txt") && block.contains("heaviest first"),
            "{block}"
        );
        assert!(block.matches("[past prompt").count() <= 1, "{block}");
    }
}

#[test]
fn a_training_row_has_the_editors_state_in_each_result() {
    for (is_native, role) in [(true, "tool"), (false, "user")] {
        let row = json!(history(is_native)).to_string();
        let outcome = engine("purpose = 'training'\ntarget = 99000")
            .to_rows(row.as_bytes(), RowOptions::default());
        let row = serde_json::from_str(&outcome.unwrap().output).unwrap();
        let expected =
            format!("{role}: [write_to_file for 'crate5.txt'] Result:\nIt is saved.\n\n{DETAILS}");
        assert_eq!(outline(&row)[12], expected);
    }
}

#[test]
fn what_roo_has_condensed_is_not_counted_and_its_summary_stays() {
    let mut messages = history(false);
    messages[..5].iter_mut().for_each(|message| message["condenseParent"] = json!("s1"));
    let summary =
        json!({"role": "user", "content": "Two are read.", "isSummary": true, "condenseId": "s1"});
    messages.insert(5, summary);
    let row = json!(messages);
    assert_eq!(outline(&converted(&row))[0], "user: Two are read.");
    assert!(compacted(&row, 900).to_string().contains(r#""isSummary":true"#));
}
