//! Rows with a completion, a label, or answers to compare.

use serde_json::{Value, json};

use super::{compacted, size};
use crate::script::{Dialect, chat, log, prompt, reply};
use crate::support::Scratch;

fn parts() -> [Vec<Value>; 3] {
    [[chat(12), vec![prompt("Which?")]].concat(), vec![reply(log(1, 30))], vec![reply("None.")]]
        .map(|steps| Dialect::OpenAi.messages(&steps))
}

#[test]
fn only_the_shared_prompt_shrinks_wherever_it_is_repeated() {
    let [start, long, short] = parts();
    let apart = json!({"prompt": start, "chosen": short, "rejected": long});
    let output = compacted(&apart, 900);
    assert_eq!([&output["chosen"], &output["rejected"]], [&apart["chosen"], &apart["rejected"]]);
    assert_eq!(size(&apart), size(&json!({"prompt": start, "completion": long})));

    let rows = |start: &[Value]| {
        let [chosen, rejected] = [&short, &long].map(|answer| [start, answer].concat());
        [
            json!({"chosen": chosen, "rejected": rejected}),
            json!({"prompt": start, "chosen": chosen, "rejected": rejected}),
            json!({"prompt": "Which?", "messages": chosen, "chosen": chosen, "rejected": rejected}),
            json!({"messages": chosen, "rejected_messages": rejected}),
            json!({"messages": chosen, "rejected_response": long[0]["content"]}),
        ]
    };
    for (row, expected) in rows(&start).iter().zip(rows(output["prompt"].as_array().unwrap())) {
        assert_eq!(compacted(row, 900), expected);
    }
}

#[test]
fn a_labelled_answer_stays_whole() {
    let [start, mut long, _] = parts();
    long[0]["reasoning_content"] = log(2, 30).into();
    let output =
        compacted(&json!({"messages": ([start, long.clone()].concat()), "label": false}), 1_000);
    assert_eq!(
        (output["messages"].as_array().unwrap().last(), &output["label"]),
        (long.last(), &json!(false))
    );
}

#[test]
fn preferences_and_completions_are_converted() {
    let ([start, long, short], scratch) = (parts(), Scratch::new());
    let compared = json!({"prompt": start, "chosen": short, "rejected": long});
    scratch
        .write("in.jsonl", format!("{compared}\n{}", json!({"prompt": start, "completion": long})));
    scratch
        .run(&[
            "compact",
            "in.jsonl",
            "-o",
            "out.jsonl",
            "--to=openai",
            "--for=training",
            "--split",
            "-t900",
        ])
        .exits(0);
    let [preference, completion] = &scratch.json_lines("out.jsonl")[..] else { panic!() };
    assert!(size(preference) <= 900 && size(completion) <= 900);
    assert_eq!(
        [&preference["chosen"], &preference["rejected"]],
        [&compared["chosen"], &compared["rejected"]]
    );
    let (last, earlier) = completion["messages"].as_array().unwrap().split_last().unwrap();
    assert_eq!(*last, long[0]);
    assert!(earlier.iter().all(|it| (it["role"] == "assistant") == (it["weight"] == 0)));
}
