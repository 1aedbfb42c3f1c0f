//! Words stay with what qualifies them: a later reversal, their speaker and their day.

use serde_json::{Value, json};

use super::{assert_in_order, compact_row, log, words};

/// A chat too long for its prompts to be quoted, with `told` at the start of some exchanges.
fn chat(told: &[(usize, Value)]) -> Value {
    let mut messages = Vec::new();
    for at in 0..150 {
        let time = format!("2027-05-{:02}T09:00:00Z", 3 + at / 30);
        let own = told.iter().filter(|(place, _)| *place == at).map(|(_, message)| message.clone());
        let usual = [
            json!({ "role": "user", "content": format!("And {}?", words(at, 25)) }),
            json!({ "role": "assistant", "content": log(at, 5) }),
        ];
        for mut message in own.chain(usual) {
            message["timestamp"] = json!(time);
            messages.push(message);
        }
    }
    json!({ "messages": messages })
}

fn exchange(at: usize, prompt: &str) -> [(usize, Value); 2] {
    [
        (at, json!({ "role": "user", "content": prompt })),
        (at, json!({ "role": "assistant", "content": "Noted." })),
    ]
}

#[test]
fn a_rule_and_its_reversal_stay_both_or_neither() {
    let (rule, reversal) = ("Always ship parcels by rail.", "Forget that, road is quicker.");
    let row = chat(&[exchange(10, rule), exchange(12, reversal)].concat());
    let mut kept = 0;
    for target in ["3%", "5%", "10%", "20%"] {
        let (output, _) = compact_row(&row, &format!("target = '{target}'"));
        assert_eq!(output.contains(rule), output.contains(reversal), "{target}");
        kept += usize::from(output.contains(rule));
    }
    assert!(kept > 0);
}

#[test]
fn each_of_several_agents_keeps_its_name() {
    let says = |name: &str, text: &str| {
        (10, json!({ "role": "assistant", "name": name, "content": text }))
    };
    let row = chat(&[
        (10, json!({ "role": "user", "content": "May crate 3170 leave the depot?" })),
        says("sales", "I want crate 3170 on the 14:00 lorry to Ghent."),
        says("customs", "I hold crate 3170 until form EX-9 is signed."),
    ]);
    let (output, _) = compact_row(&row, "target = '15%'");
    assert_in_order(
        &output,
        &["said: sales: I want crate 3170", "said: customs: I hold crate 3170"],
    );
}

#[test]
fn a_block_dates_its_days() {
    let row = chat(&exchange(40, "My dentist can see me tomorrow at 8."));
    let (output, _) = compact_row(&row, "target = '15%'");
    let (before, _) = output.split_once("My dentist").unwrap();
    assert!(
        before.rsplit("[date: ").next().unwrap().starts_with("2027-05-04, Tuesday]"),
        "{before}"
    );
}
