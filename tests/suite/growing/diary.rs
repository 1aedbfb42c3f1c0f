//! An agent that looks after a pottery kiln, a turn at a time, in every format. Each third turn
//! is an answer, the others call a tool, and turn `n` happens `n` seconds after nine o'clock.

use serde_json::{Value, json};

use super::agents;

/// The id that the output of turn 5 alone has.
pub const TASK: &str = "task_5e1d";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    OpenAi,
    Anthropic,
    ShareGpt,
    Responses,
    TextTools,
    Document,
    Lines,
    ClaudeCode,
    Codex,
    Pi,
}

#[derive(Clone)]
pub enum Step {
    Prompt(String),
    Call,
    Output(String),
    Answer(String),
    /// Only a session records one.
    Overflow,
}

pub fn steps(turn: usize) -> Vec<Step> {
    let log =
        (1..=6).map(|shelf| format!("shelf {shelf}: cone bent at {} C\n", 900 + turn * shelf));
    let started = if turn == 5 { format!("Started {TASK}.\n") } else { String::new() };
    let call = [Step::Call, Step::Output(started + &log.collect::<String>())];
    match turn % 3 {
        1 => [&[Step::Prompt(format!("How did firing {turn} go?"))][..], &call].concat(),
        2 => call.to_vec(),
        _ => vec![Step::Answer(format!("The glaze of load {turn} held."))],
    }
}

pub fn time(turn: usize) -> String {
    format!("2026-03-01T{:02}:{:02}:{:02}Z", 9 + turn / 3600, turn / 60 % 60, turn % 60)
}

impl Kind {
    pub const ALL: &[Self] = &[
        Self::OpenAi,
        Self::Anthropic,
        Self::ShareGpt,
        Self::Responses,
        Self::TextTools,
        Self::Document,
        Self::Lines,
        Self::ClaudeCode,
        Self::Codex,
        Self::Pi,
    ];
    pub const SESSIONS: [Self; 3] = [Self::ClaudeCode, Self::Codex, Self::Pi];

    /// The whole file after `turns`.
    pub fn file(self, turns: usize) -> String {
        self.wrap((1..=turns).flat_map(|turn| self.turn(turn)).collect())
    }

    pub fn turn(self, turn: usize) -> Vec<Value> {
        steps(turn).iter().map(|step| self.record(turn, step)).collect()
    }

    pub fn wrap(self, records: Vec<Value>) -> String {
        let row = match self {
            Self::OpenAi | Self::TextTools => json!({"messages": records}),
            Self::Anthropic => json!({"system": "Mind the kiln.", "messages": records}),
            Self::ShareGpt => json!({"conversations": records}),
            Self::Responses => {
                let (input, output) = records.split_at(records.len() - 1);
                json!({"request": {"input": input}, "response": {"output": output}})
            }
            Self::Document => {
                return format!("{:#}\n", json!({"messages": records, "steps": records.len()}));
            }
            Self::Lines => return lines(&records),
            Self::ClaudeCode | Self::Codex | Self::Pi => {
                return lines(&agents::linked(self, records));
            }
        };
        format!("{row}\n")
    }

    pub fn record(self, turn: usize, step: &Step) -> Value {
        let id = format!("c{turn}");
        let input = json!({"load": turn});
        let mut record = match (self, step) {
            (Self::ClaudeCode | Self::Codex | Self::Pi, _) | (_, Step::Overflow) => {
                return agents::record(self, turn, step);
            }
            (Self::ShareGpt, Step::Prompt(text)) => json!({"from": "human", "value": text}),
            (Self::ShareGpt, Step::Answer(text)) => json!({"from": "gpt", "value": text}),
            (Self::ShareGpt, Step::Output(text)) => json!({"from": "observation", "value": text}),
            (Self::ShareGpt, Step::Call) => {
                let call = json!({"name": "probe", "arguments": input});
                json!({"from": "function_call", "value": call.to_string()})
            }
            (_, Step::Prompt(text)) => json!({"role": "user", "content": text}),
            (_, Step::Answer(text)) => json!({"role": "assistant", "content": text}),
            (Self::Anthropic, Step::Call) => json!({"role": "assistant", "content": [
                {"type": "tool_use", "id": id, "name": "probe", "input": input}]}),
            (Self::Anthropic, Step::Output(text)) => json!({"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": id, "content": text}]}),
            (Self::Responses, Step::Call) => json!({"type": "function_call", "call_id": id,
                "name": "probe", "arguments": input.to_string()}),
            (Self::Responses, Step::Output(text)) => {
                json!({"type": "function_call_output", "call_id": id, "output": text})
            }
            (Self::TextTools, Step::Call) => json!({"role": "assistant", "content":
                format!("<function=probe>\n<parameter=load>{turn}</parameter>\n</function>")}),
            (Self::TextTools, Step::Output(text)) => json!({"role": "user", "content": text}),
            (_, Step::Call) => json!({"role": "assistant", "tool_calls": [{"id": id,
                "type": "function", "function": {"name": "probe", "arguments": input.to_string()}}]}),
            (_, Step::Output(text)) => json!({"role": "tool", "tool_call_id": id, "content": text}),
        };
        record["timestamp"] = time(turn).into();
        record
    }
}

pub fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}
