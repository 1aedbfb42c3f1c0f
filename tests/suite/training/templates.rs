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
        &["--to=openai", "--for=training", "--split", "--arguments=string"],
    ] {
        let run = scratch
            .run(&[&["compact", "in.jsonl", "-o", "out.jsonl", "-t2k", template], flags].concat())
            .exits(0);
        assert_eq!(run.stderr.matches("--arguments object").count(), usize::from(flags.len() == 4));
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

/// The rows that `row` becomes under `template`, and what is printed.
fn converted(row: &Value, template: &str, flags: &[&str]) -> (Vec<Value>, String) {
    let scratch = Scratch::new();
    scratch.write("t.jinja", template);
    scratch.write("in.jsonl", row.to_string());
    let command =
        ["compact", "in.jsonl", "-o", "out.jsonl", "--to=openai", "--for=training", "-t9k"];
    let run = scratch.run(&[&command, &["--chat-template=t.jinja"][..], flags].concat()).exits(0);
    (scratch.json_lines("out.jsonl"), run.stderr)
}

#[test]
fn a_template_gets_what_transformers_would_give_it() {
    let rendered = |row: Value, template: &str| {
        let scratch = Scratch::new();
        scratch.write("m/chat_template.jinja", "no tools");
        scratch.write(
            "m/additional_chat_templates/tool_use.jinja",
            "{{ raise_exception('<' ~ tools[0].name ~ '>') }}",
        );
        let shown = format!(
            "{{% set text %}}{template}{{% endset %}}{{{{ raise_exception('<' ~ text ~ '>') }}}}"
        );
        let file = if template.is_empty() { "m/chat_template.jinja" } else { "t.jinja" };
        scratch.write("t.jinja", shown);
        scratch.write("in.jsonl", row.to_string());
        let run = scratch.run(&["check", "in.jsonl", "--chat-template", file]).exits(2);
        let text = run.stdout + &run.stderr;
        text.split_once('<').unwrap().1.rsplit_once('>').unwrap().0.to_owned()
    };
    let messages = json!([
        {"role": "user", "content": "a.b.c d", "tool_calls": null},
        {"role": "assistant", "content": null, "reasoning": "Hm.", "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": "{}"}}]},
    ]);
    let row = json!({"messages": messages, "tools": [], "chat_template_kwargs": {"effort": "low"}});
    let cases = [
        ("{{ tools is iterable }} {{ tools is none }} {{ effort }}", "False True low"),
        ("{{ 'tool_calls' in messages[0] }} {{ messages[1].content is defined }}", "False False"),
        ("{{ messages[1].thinking }}{{ messages[1].reasoning_content }}", "Hm.Hm."),
        (
            "{% set t = messages[0].content %}{{ t.rsplit('.', 1) }} {{ t.partition('.')[2] }}",
            "['a.b', 'c d'] b.c d",
        ),
        (
            "{{ 'a.b'.removeprefix('a') }} {{ '%s is %d' % (messages[0].role, 7 % 4) }}",
            ".b user is 3",
        ),
        ("{{ ('word ' * 9) | truncate(14) }}", "word word..."),
    ];
    for (template, expected) in cases {
        assert_eq!(rendered(row.clone(), template), expected);
    }
    assert_eq!(rendered(json!({"messages": messages, "tools": r#"[{"name": "f"}]"#}), ""), "f");
}

#[test]
fn arguments_follow_the_template_and_lost_calls_are_a_warning() {
    let row: Value = serde_json::from_str(&Dialect::OpenAi.row(&agent_run(1, 1))).unwrap();
    let with = |arguments: &str| {
        format!(
            "{{% for m in messages %}}{{% for c in m.tool_calls %}}{{% set a = c.function.arguments %}}{{{{ c.function.name }}}}{arguments}{{% endfor %}}{{% endfor %}}"
        )
    };
    let cases = [
        (with("{{ a | tojson }}"), true),
        (with("{% for key, value in a.items() %}{{ key }}={{ value }}{% endfor %}"), true),
        (with("{{ a if a is string else a | tojson }}"), false),
        (with("{{ a }}"), false),
    ];
    for (template, is_object) in cases {
        let (rows, printed) = converted(&row, &template, &[]);
        assert_eq!(
            rows[0]["messages"][1]["tool_calls"][0]["function"]["arguments"].is_object(),
            is_object,
            "{template}"
        );
        assert!(!printed.contains("warning"), "{printed}");
    }
    assert!(
        converted(&row, "{% for m in messages %}{{ m.content }}{% endfor %}", &[])
            .1
            .contains("renders no tool calls")
    );
}

#[test]
fn a_split_ends_a_row_before_the_template_would_hide_reasoning() {
    let turn = |nth| {
        [
            json!({"role": "user", "content": format!("Gauge {nth}?")}),
            json!({"role": "assistant", "content": "So.", "reasoning_content": format!("Hm {nth}.")}),
        ]
    };
    let row = json!({"messages": Value::from_iter((0..4).flat_map(turn))});
    let template = |condition: &str| {
        format!(
            "{{% for m in messages %}}{{{{ m.reasoning_content if {condition} }}}}{{{{ m.content }}}}{{% endfor %}}"
        )
    };
    let (rows, printed) = converted(&row, &template("loop.last"), &["--split"]);
    let thoughts = rows.iter().map(|row| {
        row["messages"].as_array().unwrap().last().unwrap()["reasoning_content"].clone()
    });
    assert_eq!(Value::from_iter(thoughts), json!(["Hm 0.", "Hm 1.", "Hm 2.", "Hm 3."]));
    assert!(!printed.contains("warning"), "{printed}");
    assert!(
        converted(&row, &template("loop.last"), &[])
            .1
            .contains("leaves out the reasoning of earlier")
    );
    assert!(converted(&row, &template("false"), &["--split"]).1.contains("renders no reasoning"));
    assert_eq!(converted(&row, &template("true"), &["--split"]).0.len(), 1);
}

#[test]
fn a_folder_is_split_as_its_class_of_tokenizer_splits() {
    let scratch = Scratch::new();
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true});
    let steps = json!({"type": "Sequence", "pretokenizers": [{"type": "Digits", "individual_digits": true}, bytes]});
    let model = json!({"type": "BPE", "vocab": {"1": 0, "11": 1}, "merges": [["1", "1"]]});
    scratch.write("m/tokenizer.json", json!({"pre_tokenizer": steps, "model": model}).to_string());
    let count = |name: &str| {
        tcompact::load_counter(scratch.path(name).to_str().unwrap()).unwrap().count("1111")
    };
    for (class, kind, tokens) in [
        ("GPT2TokenizerFast", "llama", 2),
        ("GPT2Tokenizer", "granite", 4),
        ("PreTrainedTokenizerFast", "llama", 4),
    ] {
        scratch.write("m/tokenizer_config.json", json!({"tokenizer_class": class}).to_string());
        scratch.write("m/config.json", json!({"model_type": kind}).to_string());
        assert_eq!([count("m"), count("m/tokenizer.json")], [tokens, 4], "{class} {kind}");
    }
}
