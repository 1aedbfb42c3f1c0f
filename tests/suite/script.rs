//! A conversation as a list of steps, which can be written in every dataset format.

use serde_json::{Value, json};
use tcompact::{ChainReport, CompactionConfig, Engine, Status, Target};

use crate::checker::{Original, Verdict};

/// The stages without a model. Each is tested ahead of `truncate`.
pub const STAGES: [&str; 3] = ["extract", "outline", "mask"];

#[derive(Clone, Debug)]
pub enum Step {
    System(String),
    Prompt(String),
    /// A prompt with an image, where the format has images.
    Picture(String),
    Response {
        thought: Option<String>,
        text: String,
        calls: Vec<Call>,
    },
    /// A result that answers no call.
    Orphan(String),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub id: String,
    pub tool: String,
    pub arguments: String,
    /// None leaves the call unanswered.
    pub output: Option<String>,
    pub has_image: bool,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Dialect {
    OpenAi,
    Anthropic,
    Responses,
    LlamaFactory,
    Hermes,
    /// Calls in fences, and results in the user role.
    Fences,
    /// Calls in tags, and results in the tool role.
    Tags,
}

pub fn prompt(text: impl Into<String>) -> Step {
    Step::Prompt(text.into())
}

pub fn reply(text: impl Into<String>) -> Step {
    Step::Response { thought: None, text: text.into(), calls: Vec::new() }
}

pub fn calling(call: Call) -> Step {
    Step::Response { thought: None, text: "Next step.".to_owned(), calls: vec![call] }
}

impl Call {
    pub fn new(number: usize, output: impl Into<String>) -> Self {
        Self {
            id: format!("c{number}"),
            tool: "bash".to_owned(),
            arguments: json!({"command": format!("make step{number}")}).to_string(),
            output: Some(output.into()),
            has_image: false,
        }
    }
}

/// `lines` lines of a build log, which no other `turn` has.
pub fn log(turn: usize, lines: usize) -> String {
    (1..=lines).map(|line| format!("step {turn}: compiled unit {line} of {lines}\n")).collect()
}

/// One prompt, `calls` turns whose outputs have `lines` lines, and a reply. Turn N is at index N.
pub fn agent_run(calls: usize, lines: usize) -> Vec<Step> {
    let turns = (1..=calls).map(|turn| calling(Call::new(turn, log(turn, lines))));
    [prompt("Make the build pass.")].into_iter().chain(turns).chain([reply("It passes.")]).collect()
}

/// A chat of `turns` questions and long answers.
pub fn chat(turns: usize) -> Vec<Step> {
    let answer = |turn| format!("Answer {turn}. {}", "That depends on the weather. ".repeat(20));
    (1..=turns)
        .flat_map(|turn| [prompt(format!("Question {turn}?")), reply(answer(turn))])
        .collect()
}

/// The config that this TOML describes, with `outline,truncate` unless it names a chain.
pub fn config(toml: &str) -> CompactionConfig {
    let mut config = CompactionConfig::parse(toml).unwrap();
    config.chain.get_or_insert_with(|| vec!["outline".to_owned(), "truncate".to_owned()]);
    config
}

/// Compacts `row` under the settings in `toml`, and holds the result to the guarantees.
#[track_caller]
pub fn compact(row: &str, toml: &str) -> (String, ChainReport) {
    let config = config(toml);
    let outcome = Engine::new(config.clone()).unwrap().compact(row.as_bytes()).unwrap();
    let output = String::from_utf8(outcome.output).unwrap();
    let verdict = Original::new(row).judge(&output, &config, &outcome.report);
    assert_eq!(verdict, Ok(()), "{toml}");
    (output, outcome.report)
}

/// `steps` as a careful harness would have written them: alternating, with every call answered.
pub fn without_damage(steps: Vec<Step>) -> Vec<Step> {
    let mut sound = vec![Step::System("Be careful.".to_owned())];
    for mut step in steps {
        let awaits_prompt = match sound.last() {
            Some(Step::Response { calls, .. }) => calls.is_empty(),
            last => matches!(last, Some(Step::System(_))),
        };
        match &mut step {
            Step::System(_) | Step::Orphan(_) => continue,
            Step::Prompt(text) | Step::Picture(text) => {
                text.push('?');
                sound.extend((!awaits_prompt).then(|| reply("Done.")));
            }
            Step::Response { calls, .. } => {
                calls.retain(|call| call.output.is_some());
                sound.extend(awaits_prompt.then(|| prompt("Go on.")));
            }
        }
        sound.push(step);
    }
    sound
}

/// Compacts `row` twice, and gives the first output if all is well.
pub fn compacted_twice(row: &str, config: &CompactionConfig) -> Result<String, String> {
    compacted_twice_by(row, config, |output, report| {
        Original::new(row).judge(output, config, report)
    })
}

/// The same, with another way to `judge` that output.
pub fn compacted_twice_by(
    row: &str,
    config: &CompactionConfig,
    judge: impl Fn(&str, &ChainReport) -> Verdict,
) -> Result<String, String> {
    let engine = Engine::new(config.clone()).unwrap();
    let first = engine.compact(row.as_bytes()).unwrap();
    let output = String::from_utf8(first.output).unwrap();
    let second = engine.compact(output.as_bytes()).unwrap();
    let second_run = || -> Verdict {
        if second.report.status == Status::Invalid {
            Err(format!("the output cannot be read: {:?}", second.report.error))
        } else if second.report.tokens_before != first.report.tokens_after {
            Err(format!("read again, it has {} tokens", second.report.tokens_before))
        } else if second.output != output.as_bytes()
            && !matches!(config.target, Some(Target::Percent(_)))
        {
            Err(format!("a second run made it\n{}", String::from_utf8_lossy(&second.output)))
        } else {
            Ok(())
        }
    };
    match judge(&output, &first.report).and_then(|()| second_run()) {
        Ok(()) => Ok(output),
        Err(fault) => {
            let set = toml::to_string(config).unwrap().replace('\n', "; ");
            let force = config.force;
            Err(format!("{fault}\nsettings: {set}force = {force}\ninput: {row}\noutput: {output}"))
        }
    }
}

impl Dialect {
    pub const ALL: [Self; 7] = [
        Self::OpenAi,
        Self::Anthropic,
        Self::Responses,
        Self::LlamaFactory,
        Self::Hermes,
        Self::Fences,
        Self::Tags,
    ];

    pub fn row(self, steps: &[Step]) -> String {
        self.row_of(self.messages(steps)).to_string()
    }

    pub fn messages(self, steps: &[Step]) -> Vec<Value> {
        let messages = |step: &Step| match step {
            Step::System(text) => vec![self.said("system", text)],
            Step::Prompt(text) => vec![self.said("user", text)],
            Step::Picture(text) => vec![self.with_role("user", self.content(text, true))],
            Step::Response { thought, text, calls } => {
                [self.response(thought.as_deref(), text, calls), self.results(calls)].concat()
            }
            Step::Orphan(text) => self.results(&[Call::new(9_999, text)]),
        };
        steps.iter().flat_map(messages).collect()
    }

    pub fn row_of(self, mut messages: Vec<Value>) -> Value {
        match self {
            Self::Anthropic => json!({"system": "Be brief.", "messages": messages}),
            Self::LlamaFactory | Self::Hermes => json!({"conversations": messages}),
            Self::Responses => {
                let output = messages.split_off(messages.len().div_ceil(3));
                json!({"request": {"input": messages}, "response": {"output": output}})
            }
            _ => json!({"messages": messages}),
        }
    }

    fn said(self, role: &str, text: &str) -> Value {
        self.with_role(role, text.into())
    }

    fn with_role(self, role: &str, content: Value) -> Value {
        match (self, role) {
            (Self::LlamaFactory | Self::Hermes, "user") => {
                json!({"from": "human", "value": content})
            }
            (Self::LlamaFactory | Self::Hermes, "assistant") => {
                json!({"from": "gpt", "value": content})
            }
            (Self::LlamaFactory | Self::Hermes, _) => json!({"from": role, "value": content}),
            _ => json!({"role": role, "content": content}),
        }
    }

    fn content(self, text: &str, has_image: bool) -> Value {
        let data = "iVBORw0KGgo".repeat(20);
        match self {
            Self::OpenAi if has_image => json!([
                {"type": "text", "text": text},
                {"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{data}")}},
            ]),
            Self::Anthropic if has_image => json!([
                {"type": "image", "source": {"type": "base64", "data": data}},
                {"type": "text", "text": text},
            ]),
            Self::Responses if has_image => json!([
                {"type": "input_text", "text": text},
                {"type": "input_image", "image_url": format!("data:image/png;base64,{data}")},
            ]),
            _ => text.into(),
        }
    }

    fn response(self, thought: Option<&str>, text: &str, calls: &[Call]) -> Vec<Value> {
        let each = |write: fn(&Call) -> Value| calls.iter().map(write);
        let in_text = |write: fn(&Call) -> String| {
            let thought = thought.map(|thought| format!("<think>{thought}</think>\n"));
            let calls: String = calls.iter().map(write).collect();
            vec![self.said("assistant", &[&thought.unwrap_or_default(), text, &calls].concat())]
        };
        match self {
            Self::OpenAi => {
                let mut message =
                    self.with_role("assistant", json!((!text.is_empty()).then_some(text)));
                if let Some(thought) = thought {
                    message["reasoning_content"] = thought.into();
                }
                if !calls.is_empty() {
                    message["tool_calls"] = Value::from_iter(each(|call| {
                        let function = json!({"name": call.tool, "arguments": call.arguments});
                        json!({"id": call.id, "type": "function", "function": function})
                    }));
                }
                vec![message]
            }
            Self::Anthropic => {
                let thought = thought
                    .map(|it| json!({"type": "thinking", "thinking": it, "signature": "c2ln"}));
                let text = (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
                let calls = each(|call| {
                    let input =
                        serde_json::from_str(&call.arguments).unwrap_or(json!(call.arguments));
                    json!({"type": "tool_use", "id": call.id, "name": call.tool, "input": input})
                });
                vec![
                    self.with_role(
                        "assistant",
                        thought.into_iter().chain(text).chain(calls).collect(),
                    ),
                ]
            }
            Self::Responses => {
                let thought = thought.map(|thought| {
                    let summary = json!([{"type": "summary_text", "text": thought}]);
                    json!({"type": "reasoning", "id": "rs", "summary": summary, "encrypted_content": "ZW5j"})
                });
                let text = (!text.is_empty() || calls.is_empty()).then(|| {
                    self.with_role("assistant", json!([{"type": "output_text", "text": text}]))
                });
                let calls = each(
                    |Call { id, tool, arguments, .. }| json!({"type": "function_call", "call_id": id, "name": tool, "arguments": arguments}),
                );
                thought.into_iter().chain(text).chain(calls).collect()
            }
            Self::LlamaFactory => match calls {
                [] => vec![self.said("assistant", text)],
                [call] => vec![self.said("function_call", &envelope(call))],
                _ => {
                    let calls: Vec<_> = calls.iter().map(envelope).collect();
                    vec![self.said("function_call", &format!("[{}]", calls.join(", ")))]
                }
            },
            Self::Hermes => {
                in_text(|call| format!("\n<tool_call>\n{}\n</tool_call>", envelope(call)))
            }
            Self::Fences => in_text(|call| format!("\n```{}\n{}\n```", call.tool, call.arguments)),
            Self::Tags => in_text(|Call { tool, arguments, .. }| {
                format!(
                    "\n<function={tool}>\n<parameter=input>{arguments}</parameter>\n</function>"
                )
            }),
        }
    }

    fn results(self, calls: &[Call]) -> Vec<Value> {
        let answered = calls.iter().filter_map(|call| Some((call, call.output.as_deref()?)));
        let contents =
            answered.clone().map(|(call, text)| (&call.id, self.content(text, call.has_image)));
        let joined = |opening: &str, closing: &str| {
            let outputs = answered.clone().map(|(_, text)| [opening, text, closing].concat());
            outputs.collect::<Vec<_>>().join("\n")
        };
        match self {
            _ if answered.clone().next().is_none() => Vec::new(),
            Self::OpenAi => contents
                .map(|(id, it)| json!({"role": "tool", "tool_call_id": id, "content": it}))
                .collect(),
            Self::Anthropic => {
                let results = contents.map(
                    |(id, it)| json!({"type": "tool_result", "tool_use_id": id, "content": it}),
                );
                vec![self.with_role("user", results.collect())]
            }
            Self::Responses => contents
                .map(
                    |(id, it)| json!({"type": "function_call_output", "call_id": id, "output": it}),
                )
                .collect(),
            Self::LlamaFactory => vec![self.said("observation", &joined("", ""))],
            Self::Hermes => {
                vec![self.said("tool", &joined("<tool_response>\n", "\n</tool_response>"))]
            }
            Self::Fences => vec![self.said("user", &joined("<returncode>0</returncode>\n", ""))],
            Self::Tags => vec![self.said("tool", &joined("", ""))],
        }
    }
}

fn envelope(call: &Call) -> String {
    format!(r#"{{"name": "{}", "arguments": {}}}"#, call.tool, call.arguments)
}
