//! Sizes by a chat template. `.ci/real training` compares real ones with `transformers`.

use serde_json::{Value, json};

use crate::checker::count;
use crate::script::{Dialect, agent_run, prompt, reply};
use crate::support::Scratch;

const TEMPLATE: &str = "{{ bos_token }}{% if tools %}{{ tools | tojson }}{% endif %}
{% for message in messages %}
  {% if 'forbidden' in message.content %}{{ raise_exception('No such words.') }}{% endif %}
<turn of the {{ message.role.upper() }}, who now speaks at some length>
{% generation %}{{ message.content }}{% endgeneration %}
{% for call in message.tool_calls %}{{ call.function.arguments | tojson }}{% endfor %}
{% endfor %}
";

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "m/tokenizer_config.json",
        json!({"chat_template": TEMPLATE, "bos_token": {"content": "Start."}}).to_string(),
    );
    scratch.write("in.jsonl", Dialect::OpenAi.row(&agent_run(30, 20)).replace("null", "\"\""));
    scratch
}

/// The size of `row` by the template, worked out apart from it.
fn size(row: &Value) -> usize {
    let mut text = "Start.".to_owned();
    for message in row["messages"].as_array().unwrap() {
        let (role, content) = (
            message["role"].as_str().unwrap().to_uppercase(),
            message["content"].as_str().unwrap(),
        );
        text += &format!("<turn of the {role}, who now speaks at some length>\n{content}");
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            text += &call["function"]["arguments"].to_string().replace(r#"":""#, r#"": ""#);
        }
    }
    count(&text)
}

#[test]
fn every_way_to_compact_counts_and_fits_by_the_template() {
    let (scratch, template) = (scratch(), "--chat-template=m/tokenizer_config.json");
    let before = size(&scratch.json_lines("in.jsonl")[0]);
    for flags in [
        &[][..],
        &["--to=openai", "--arguments=object"],
        &["--to=openai", "--for=training", "--split"],
    ] {
        let run = scratch
            .run(&[&["compact", "in.jsonl", "-o", "out.jsonl", "-t2k", template], flags].concat())
            .exits(0);
        assert_eq!(run.stderr.matches("--arguments object").count(), usize::from(flags.len() == 3));
        let sizes = Vec::from_iter(scratch.json_lines("out.jsonl").iter().map(size));
        assert!(sizes.iter().all(|&size| size <= 2_000) && sizes[0] > 1_500, "{sizes:?}");
        let report = &scratch.json_lines("out.report.ndjson")[0];
        assert_eq!(report["tokens_after"], sizes.iter().sum::<usize>());
        assert!(!flags.is_empty() || report["tokens_before"] == before);
        scratch.run(&["check", "out.jsonl", "-t2k", template]).exits(0);
    }
    let just_under = format!("-t{}", before - 1);
    scratch.run(&["check", "in.jsonl", &just_under, template]).exits(1);
    scratch.run(&["compact", "in.jsonl", "-o", "out.jsonl", &just_under, template]).exits(0);
    assert!(size(&scratch.json_lines("out.jsonl")[0]) < before);
}

#[test]
fn a_row_that_the_template_refuses_is_invalid() {
    let scratch = scratch();
    scratch.write("in.jsonl", Dialect::Anthropic.row(&[prompt("forbidden"), reply("No.")]));
    for flags in [&["compact"][..], &["compact", "--to=openai"], &["check"]] {
        let run = scratch
            .run(&[flags, &["in.jsonl", "--chat-template=m/tokenizer_config.json"]].concat())
            .exits(2);
        assert!(
            (run.stderr + &run.stdout).contains("the chat template refuses it: No such words.")
        );
    }
    scratch.write("bad.jinja", "{% for %}");
    assert!(
        scratch
            .run(&["check", "in.jsonl", "--chat-template=bad.jinja"])
            .exits(2)
            .stderr
            .contains("bad.jinja: it is not a chat template")
    );
}

#[test]
fn a_saved_folder_gives_the_tokenizer_and_the_template() {
    let scratch = Scratch::new();
    let special = json!({"id": 1, "content": "<|end|>", "special": true, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false});
    let model = json!({"type": "WordLevel", "vocab": {"?": 0, "<|end|>": 1}, "unk_token": "?"});
    scratch.write(
        "m/tokenizer.json",
        json!({"added_tokens": [special], "pre_tokenizer": {"type": "Whitespace"}, "model": model})
            .to_string(),
    );
    scratch.write(
        "m/chat_template.jinja",
        "{% for it in messages %}{{ it.content }}<|end|>{% endfor %}",
    );
    scratch.write("in.jsonl", Dialect::OpenAi.row(&[prompt("one two"), reply("three <|end|>")]));
    scratch.run(&["compact", "in.jsonl", "-o", "out.jsonl", "--tokenizer=m", "-t99"]).exits(0);
    assert_eq!(scratch.json_lines("out.report.ndjson")[0]["tokens_before"], 6);
    assert!(
        scratch
            .run(&["check", "in.jsonl", "--tokenizer=m", "--for=training"])
            .stderr
            .contains("special-token")
    );
}
