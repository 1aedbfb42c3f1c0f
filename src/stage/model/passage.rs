//! A transcript as a model reads it: labelled passages, handed out in chunks that cover all of them.

use crate::stage::Excerpt;
use crate::text::shorten::cut;
use crate::text::{boundary_before, one_line};
use crate::tokens::TokenCounter;
use crate::transcript::{CallSyntax, Message, Part, PartKind, Role};

/// No tokenizer packs ordinary text tighter, so more than this need not be counted for a chunk.
const MOST_BYTES_PER_TOKEN: usize = 16;
const LABEL: &str = "[from ";

/// A text, and a line that says whose it is.
pub(crate) struct Passage {
    pub label: String,
    pub text: String,
}

/// How far into a list of passages the chunks have come.
#[derive(Clone, Copy, Default)]
pub(in crate::stage) struct Cursor {
    passage: usize,
    offset: usize,
}

pub(in crate::stage) struct Chunk {
    pub text: String,
    pub tokens: usize,
    pub end: Cursor,
}

impl Passage {
    /// A line of `text` that looks like a label is indented, so that no tool can speak as the user.
    pub fn new(source: &str, text: &str) -> Self {
        let text = format!("\n{}", text.trim_end()).replace("\n[from ", "\n [from ");
        Self { label: format!("{LABEL}{source}]\n"), text: text[1..].to_owned() }
    }

    /// Every part of `excerpt` that has something to read.
    pub fn all_of(excerpt: &Excerpt<'_>) -> Vec<Self> {
        let mut passages = Vec::new();
        for (turn, messages) in excerpt.turns() {
            for message in messages {
                let name = message
                    .speaker()
                    .map(|name| format!(" ({})", one_line(name, 60)))
                    .unwrap_or_default();
                let day = message.day.map(|day| format!(", {day}")).unwrap_or_default();
                for part in message.parts() {
                    let source = format!("{}{name}, turn {turn}{day}", source_of(message, part));
                    passages.push(Self::new(&source, &text_of(part)));
                }
            }
        }
        passages.retain(|passage| !passage.text.is_empty());
        passages
    }
}

fn source_of(message: &Message<'_>, part: &Part<'_>) -> &'static str {
    match (part.kind(), message.role()) {
        (PartKind::Call, _) => "the assistant, calling a tool",
        (PartKind::Reasoning, _) => "the assistant, thinking",
        (PartKind::Result, _) | (_, Role::Tool) => "a tool",
        (_, Role::Assistant) => "the assistant",
        _ if message.is_prompt() => "the user",
        _ => "the harness",
    }
}

fn text_of(part: &Part<'_>) -> String {
    match (part.kind(), part.syntax) {
        (PartKind::Image, _) => "(an image)".to_owned(),
        (PartKind::Call, CallSyntax::Arguments | CallSyntax::Free) => {
            format!("{} {}", part.tool_names().concat(), part.text())
        }
        _ => part.own_text().into_owned(),
    }
}

impl Cursor {
    /// The next chunk of about `limit` tokens at most, or none at the end. A passage is split only
    /// if it would leave half a chunk empty, and each of its pieces has the label.
    pub fn chunk(
        mut self,
        passages: &[Passage],
        limit: usize,
        counter: &dyn TokenCounter,
    ) -> Option<Chunk> {
        let (mut text, mut tokens) = (String::new(), 0);
        while let Some(passage) = passages.get(self.passage) {
            let rest = &passage.text[self.offset..];
            let label_tokens = counter.count(&passage.label) + 1;
            let room = limit.saturating_sub(tokens + label_tokens);
            let near = &rest[..boundary_before(rest, room.saturating_mul(MOST_BYTES_PER_TOKEN))];
            let mut piece = cut::head(near, room, counter);
            if piece.len() < rest.len() && tokens > limit / 2 {
                break;
            } else if piece.is_empty() {
                piece = &rest[..rest.chars().next().map_or(0, char::len_utf8)];
            }
            let indent = if piece.starts_with(LABEL) { " " } else { "" };
            text.extend([&passage.label, indent, piece, "\n"]);
            tokens += label_tokens + counter.count(piece);
            if piece.len() < rest.len() {
                self.offset += piece.len();
                break;
            }
            self = Self { passage: self.passage + 1, offset: 0 };
        }
        if text.is_empty() { None } else { Some(Chunk { text, tokens, end: self }) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tokens::load_counter;

    #[test]
    fn chunks_cover_every_character_within_their_limit() {
        let counter = load_counter("o200k_base").unwrap();
        let texts = ["short".to_owned(), "数据😀x".repeat(900), "a line\n".repeat(700) + "end"];
        let passages: Vec<Passage> = texts.iter().map(|text| Passage::new("x", text)).collect();
        for limit in [40, 333, 100_000] {
            let (mut cursor, mut read) = (Cursor::default(), String::new());
            while let Some(chunk) = cursor.chunk(&passages, limit, &*counter) {
                assert!(chunk.text.starts_with("[from x]\n"));
                assert!(counter.count(&chunk.text) <= limit);
                read.extend(
                    chunk.text.split("[from x]\n").filter_map(|piece| piece.strip_suffix('\n')),
                );
                cursor = chunk.end;
            }
            assert_eq!(read, texts.concat());
        }
    }
}
