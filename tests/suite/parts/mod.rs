//! Every type of message and part in each vendor's own unions, and what is made of it. A row of
//! `table.jsonl` has a sample in which `TEXT` stands for the content. `.ci/real formats` fails if a
//! vendor's package has a type that no row names.

use serde::Deserialize;
use serde_json::{Value, json};
use tcompact::{CompactionConfig, Engine};

use crate::support::Scratch;

const WORDS: &str = "Never open the sluice gate before the tide has turned.";

#[derive(Deserialize)]
struct Sample {
    /// The format's name.
    vendor: String,
    types: Vec<String>,
    /// The kind under which `stats` counts it. None if no model reads it.
    counts_as: Option<String>,
    /// `quoted` for a person's words, `stays` for what later requests rely on, or `goes`.
    when_folded: String,
    /// Whether it can be shortened while its turn stays.
    is_cut: bool,
    messages: Vec<Value>,
}

fn samples() -> impl Iterator<Item = Sample> {
    include_str!("table.jsonl").lines().map(|line| serde_json::from_str(line).unwrap())
}

impl Sample {
    fn say(&self, is_user: bool, text: &str) -> Value {
        let role = if is_user { "user" } else { "assistant" };
        match &*self.vendor {
            "bedrock" => json!({"role": role, "content": [{"text": text}]}),
            "gemini" => {
                json!({"role": role.replace("assistant", "model"), "parts": [{"text": text}]})
            }
            "langchain" => json!({"type": if is_user { "human" } else { "ai" }, "content": text}),
            "vercel-ui" => {
                json!({"id": "m", "role": role, "parts": [{"type": "text", "text": text}]})
            }
            _ => json!({"role": role, "content": text}),
        }
    }

    /// A chat that has this sample, with `text` in it, after `before` exchanges and before `after`.
    fn row(&self, text: &str, before: usize, after: usize) -> String {
        let exchange = |nth| {
            [self.say(true, &format!("Gauge {nth}?")), self.say(false, &"It holds. ".repeat(40))]
        };
        let role = |message: &Value| message.get("role").unwrap_or(&message["type"]).clone();
        let is_users = |message: &Value| role(message) == "user" || role(message) == "human";
        let is_reply = |message: &Value| {
            ["assistant", "model", "ai"].iter().any(|name| role(message) == *name)
        };
        let (first, last) = (&self.messages[0], &self.messages[self.messages.len() - 1]);
        let mut messages = Vec::from_iter((0..before).flat_map(exchange));
        messages.extend((!is_users(first)).then(|| self.say(true, "Go on.")));
        messages.extend(self.messages.iter().cloned());
        messages.extend((!is_reply(last)).then(|| self.say(false, "Noted.")));
        messages.extend((0..after).flat_map(exchange));
        let key = if self.vendor == "gemini" { "contents" } else { "messages" };
        json!({key: messages}).to_string().replace(r#""TEXT""#, &json!(text).to_string())
    }

    fn engine(&self, settings: &str) -> Engine {
        let mut config = CompactionConfig::parse(settings).unwrap();
        config.force = true;
        Engine::new(config).unwrap().with_format(self.vendor.parse().unwrap())
    }

    /// The output, which must be valid and read again at the reported size.
    fn compacted(&self, row: &str, settings: &str) -> String {
        let engine = self.engine(settings);
        let outcome = engine.compact(row.as_bytes()).unwrap();
        assert_eq!(outcome.report.error, None, "{:?}", self.types);
        for bytes in [row.as_bytes(), &outcome.output] {
            let findings = engine.check(bytes).unwrap();
            assert!(
                findings.iter().all(|finding| !finding.is_error),
                "{:?}: {findings:?}",
                self.types
            );
        }
        assert_eq!(
            engine.count(&outcome.output).unwrap(),
            outcome.report.tokens_after,
            "{:?}",
            self.types
        );
        String::from_utf8(outcome.output).unwrap()
    }
}

fn long_text() -> String {
    (0..300).map(|line| format!("valve {line} holds {} bar\n", line * 7 % 13)).collect()
}

/// Fails with every sample for which `holds` does not.
fn assert_of_each(holds: impl Fn(&Sample) -> bool) {
    let wrong = Vec::from_iter(
        samples().filter(|sample| !holds(sample)).map(|sample| (sample.vendor, sample.types)),
    );
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn each_is_read_without_a_hint_and_counted_as_what_it_is() {
    assert_of_each(|sample| {
        let scratch = Scratch::new();
        scratch.write("in.json", sample.row(&long_text(), 1, 0));
        scratch.run(&["stats", "in.json"]).exits(0);
        let run = scratch.run(&["stats", "in.json", "--json", "--format", &sample.vendor]).exits(0);
        let stats: Value = serde_json::from_str(&run.stdout).unwrap();
        match &sample.counts_as {
            Some(kind) => stats["kinds"][kind].as_u64() >= Some(1_500),
            None => stats["tokens"].as_u64() < Some(1_800),
        }
    });
}

#[test]
fn a_fold_quotes_a_persons_words_and_keeps_what_is_relied_on() {
    assert_of_each(|sample| {
        let row = sample.row(WORDS, 4, 16);
        // `outline` quotes only prompts whole, and `truncate` nothing.
        let outlined = sample.compacted(&row, "chain = ['outline', 'truncate']");
        let is_quoted = outlined
            .split("[past prompt")
            .skip(1)
            .any(|rest| rest.split_once(r"]\n").unwrap().1.starts_with(WORDS));
        let stays = sample.compacted(&row, "chain = ['truncate']").contains(WORDS);
        sample.compacted(&row, "");
        (is_quoted, stays) == (sample.when_folded == "quoted", sample.when_folded == "stays")
    });
}

#[test]
fn only_outputs_that_take_another_text_are_cut() {
    assert_of_each(|sample| {
        let output =
            sample.compacted(&sample.row(&long_text(), 3, 0), "tool_output_max_tokens = 200");
        output.contains(" cut]") == sample.is_cut
    });
}
