//! A summary with no model: a line for each folded turn, or for each group of turns when the
//! budget is too small for that, so that all of them are covered.

use std::fmt::Write;

use super::{Excerpt, Summarizer};
use crate::chain::StageError;
use crate::text::focus::Focus;
use crate::text::one_line;
use crate::text::wrapping::is_wrapping;
use crate::transcript::{Message, Part, PartKind, Role};

/// Characters in a line: the most that is useful, and the least that says anything.
const WIDEST: usize = 240;
const NARROWEST: usize = 48;
const CHARS_PER_TOKEN: usize = 3;

/// Outlines folded turns: what the model said, what it called, and how the call began to answer.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct OutlineSummarizer;

struct Entry {
    number: usize,
    said: String,
    tools: Vec<String>,
    calls: String,
    output: String,
    is_in_focus: bool,
}

impl Summarizer for OutlineSummarizer {
    fn summarize(
        &self,
        excerpt: &Excerpt<'_>,
        budget: usize,
        focus: Option<&str>,
    ) -> Result<String, StageError> {
        let focus = Focus::new(focus.unwrap_or(""));
        let entries: Vec<Entry> = excerpt
            .turns()
            .map(|(number, messages)| Entry::new(number, messages, &focus))
            .collect();
        let mut chars = budget.saturating_mul(CHARS_PER_TOKEN + 1);
        loop {
            let outline = render(&entries, chars);
            let tokens = excerpt.counter().count(outline.trim_end());
            if tokens <= budget || chars == 0 {
                return Ok(outline);
            }
            chars =
                (chars.min(outline.len()) as f64 * budget as f64 / tokens as f64 * 0.95) as usize;
        }
    }

    fn useful_tokens(&self, turns: usize) -> usize {
        turns.saturating_mul(WIDEST / (CHARS_PER_TOKEN + 1))
    }
}

/// The outline in about `chars` characters. Turns in focus get whole lines from the first half.
fn render(entries: &[Entry], chars: usize) -> String {
    let in_focus = entries.iter().filter(|entry| entry.is_in_focus).count();
    let mut spare = in_focus.min(chars / 2 / WIDEST);
    let share = (chars - spare * WIDEST) / (entries.len() - spare).max(1);
    let group_size = match share {
        NARROWEST.. => 1,
        _ => (2 * NARROWEST * entries.len()).div_ceil((chars - spare * WIDEST).max(1)),
    };
    let mut outline = String::new();
    let mut rest = entries;
    while let Some(first) = rest.first() {
        let gets_own_line = |entry: &Entry| spare > 0 && entry.is_in_focus;
        let length = rest.iter().take(group_size).take_while(|entry| !gets_own_line(entry)).count();
        let (group, later) = rest.split_at(length.max(1));
        let (turns, text) = match group {
            _ if length == 0 => (format!("turn {}", first.number), first.line(WIDEST)),
            [_, .., last] => {
                let width = (chars * length / entries.len()).min(WIDEST).saturating_sub(16);
                (format!("turns {}-{}", first.number, last.number), group_line(group, width))
            }
            _ => (format!("turn {}", first.number), first.line((share * group_size).min(WIDEST))),
        };
        let _ = writeln!(outline, "{turns}: {text}");
        if length == 0 {
            spare -= 1;
        }
        rest = later;
    }
    outline
}

fn group_line(group: &[Entry], width: usize) -> String {
    let mut counts: Vec<(&str, usize)> = Vec::new();
    for tool in group.iter().flat_map(|entry| &entry.tools) {
        match counts.iter_mut().take(8).find(|(name, _)| name == tool) {
            Some((_, count)) => *count += 1,
            None => counts.push((tool, 1)),
        }
    }
    let mut pieces: Vec<String> =
        counts.iter().take(8).map(|(name, count)| format!("{name} ×{count};")).collect();
    pieces.extend(group.iter().map(|entry| entry.line(width)).find(|line| !line.is_empty()));
    one_line(&pieces.join(" "), WIDEST)
}

impl Entry {
    fn new(number: usize, messages: &[Message<'_>], focus: &Focus) -> Self {
        let mut said = String::new();
        let mut calls = Vec::new();
        let mut tools = Vec::new();
        let mut output = String::new();
        let mut focused_line = None;
        for message in messages {
            for part in message.parts() {
                if message.role() == Role::Assistant && said.is_empty() {
                    said = prose_gist(&part.prose());
                }
                if part.kind() == PartKind::Call {
                    calls.push(call_gist(part));
                    tools.extend(part.tool_names());
                } else if part.kind() == PartKind::Result && output.is_empty() {
                    output = output_gist(&part.text());
                }
                if focused_line.is_none() && !focus.is_empty() {
                    let text = part.own_text();
                    if let Some(line) = text.lines().find(|line| focus.matches(line)) {
                        focused_line = Some((part.kind(), message.role(), one_line(line, WIDEST)));
                    }
                }
            }
        }
        let is_in_focus = focused_line.is_some();
        match focused_line {
            Some((PartKind::Result, _, line)) => output = line,
            Some((PartKind::Text, Role::Assistant, line)) => said = line,
            _ => {}
        }
        Self { number, said, tools, calls: calls.join(" "), output, is_in_focus }
    }

    /// The call gets room first, then the output, then the prose, since that is the order in
    /// which they say what happened.
    fn line(&self, width: usize) -> String {
        let mut room = width.saturating_sub(10);
        let mut take = |text: &str, most: usize| {
            let piece =
                if most.min(room) < 16 { String::new() } else { one_line(text, most.min(room)) };
            room = room.saturating_sub(piece.chars().count() + 4);
            piece
        };
        let calls = take(&self.calls, (width / 2).max(NARROWEST + 16));
        let output = take(&self.output, width / 3);
        let said = take(&self.said, width);
        let output = if output.is_empty() { output } else { format!("→ output \"{output}\"") };
        let pieces = [said, calls, output];
        pieces.into_iter().filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

/// A call's tool and the start of its arguments.
fn call_gist(call: &Part<'_>) -> String {
    let arguments = call.arguments();
    let values: Vec<&str> = arguments.iter().map(|argument| argument.value.as_str()).collect();
    // What a call acts on is short, and what it writes is long.
    let (short, long): (Vec<&str>, Vec<&str>) = values.iter().partition(|value| value.len() <= 200);
    let long = long.into_iter().map(|value| one_line(value, WIDEST));
    let values: Vec<String> = short.into_iter().map(str::to_owned).chain(long).collect();
    let tools = one_line(&call.tool_names().join("+"), 60);
    format!("{tools}({})", one_line(&values.join(" "), WIDEST))
}

/// What the model said, without its thinking or the tags around it.
fn prose_gist(prose: &str) -> String {
    let spoken = match prose.rsplit_once("</think>") {
        Some((_, after)) if !after.trim().is_empty() => after,
        _ => prose,
    };
    one_line(&content_lines(spoken).take(4).collect::<Vec<_>>().join(" "), WIDEST)
}

/// The first line of an output that says anything, or its last if it ends in an error.
fn output_gist(output: &str) -> String {
    let last = content_lines(output)
        .next_back()
        .filter(|line| line.contains("Error") || line.contains("failed"));
    one_line(last.or_else(|| content_lines(output).next()).unwrap_or(""), WIDEST)
}

/// The lines that are more than a harness's wrapping.
fn content_lines(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.lines()
        .map(str::trim)
        .filter(|line| line.contains(char::is_alphanumeric) && !is_wrapping(line))
}
