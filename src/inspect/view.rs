//! A transcript as a reader wants it: turns of labelled texts, each with what a draft does to it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use super::Kind;
use super::census::tool_of;
use crate::transcript::{
    CallSyntax, Change, Draft, Message, MessageEdit, Part, PartKind, Seal, Transcript,
};

pub(crate) struct View<'t, 'a> {
    pub transcript: &'t Transcript<'a>,
    pub draft: &'t Draft,
}

#[derive(Default)]
pub(crate) struct TurnView<'t> {
    /// 0 is the preamble.
    pub number: usize,
    pub tokens: usize,
    pub tokens_after: usize,
    pub entries: Vec<Entry<'t>>,
}

pub(crate) struct Entry<'t> {
    pub kind: Kind,
    /// The tool of a call or an output, or what else there is to say.
    pub name: Option<String>,
    pub text: Cow<'t, str>,
    pub tokens: usize,
    pub tokens_after: usize,
    pub fate: Fate<'t>,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Fate<'t> {
    Kept,
    Rewritten(&'t str),
    Removed,
    Added,
}

impl<'t> View<'t, '_> {
    /// The preamble, if there is one, and the turns, as far as their numbers are `wanted`.
    pub fn turns(&self, wanted: impl Fn(usize) -> bool) -> impl Iterator<Item = TurnView<'t>> {
        let turns = self.transcript.turns();
        let all = self.transcript.messages().len();
        let preamble = (0, 0..turns.first().map_or(all, |turn| turn.messages().start));
        std::iter::once(preamble)
            .chain(turns.iter().map(|turn| (turn.number(), turn.messages())))
            .filter(move |(number, _)| wanted(*number))
            .map(|(number, messages)| self.turn(number, messages))
            .filter(|turn| turn.number > 0 || !turn.entries.is_empty())
    }

    fn turn(&self, number: usize, messages: Range<usize>) -> TurnView<'t> {
        let mut turn = TurnView { number, ..TurnView::default() };
        if number == 0 {
            turn.entries.extend(self.transcript.tools.as_ref().map(|tools| {
                Entry::kept(Kind::ToolSchemas, tools.get(), self.transcript.schema_tokens())
            }));
            self.transcript.system.iter().for_each(|system| self.add(&mut turn, system, None));
        }
        for index in messages {
            let edit = self.draft.messages.get(&index).map(AsRef::as_ref);
            self.add(&mut turn, &self.transcript.messages()[index], edit);
            for (_, text) in
                self.transcript.recorded.asides.iter().filter(|(before, _)| *before == index + 1)
            {
                let name = Some("(typed in mid-turn; always kept, and not counted)".to_owned());
                turn.entries.push(Entry { name, ..Entry::kept(Kind::Prompts, text.into(), 0) });
            }
        }
        for entry in &turn.entries {
            turn.tokens += entry.tokens;
            turn.tokens_after += entry.tokens_after;
        }
        turn
    }

    /// Adds the entries of `message`, and its overhead.
    fn add(
        &self,
        turn: &mut TurnView<'t>,
        message: &'t Message<'_>,
        edit: Option<&'t MessageEdit>,
    ) {
        let overhead = self.transcript.overhead;
        let counter = self.transcript.counter();
        let is_removed = edit.is_some_and(|edit| edit.is_removed && !edit.is_moved);
        let added = |text: Option<&'t String>| {
            let text = text?;
            let entry = Entry::kept(Kind::Blocks, text.into(), counter.count(text));
            Some(Entry { tokens: 0, fate: Fate::Added, ..entry })
        };
        let inserted = added(edit.and_then(|edit| edit.inserted_before.as_ref()));
        turn.tokens += message.overhead();
        turn.tokens_after += overhead * inserted.iter().len();
        if !is_removed {
            turn.tokens_after += message.overhead();
        }
        turn.entries.extend(inserted);
        turn.entries.extend(added(edit.and_then(|edit| edit.prepended.as_ref())));
        for (index, part) in message.parts().iter().enumerate() {
            let (fate, tokens_after) = match edit.and_then(|edit| edit.parts.get(&index)) {
                _ if is_removed => (Fate::Removed, 0),
                None if part.tokens() == 0 && part.kind() == PartKind::Text => continue,
                None => (Fate::Kept, part.tokens()),
                Some(Change::Remove) => (Fate::Removed, 0),
                Some(Change::Marker(marker)) => (Fate::Rewritten(marker), counter.count(marker)),
                Some(Change::Rewrite(new)) => (Fate::Rewritten(&new.text), new.size(part, counter)),
            };
            let entry = Entry::kept(Kind::of(message, part), readable(part), part.tokens());
            turn.entries.push(Entry { name: self.name(part), fate, tokens_after, ..entry });
        }
        turn.entries.extend(added(edit.and_then(|edit| edit.appended.as_ref())));
    }

    fn name(&self, part: &Part<'_>) -> Option<String> {
        let name = match (part.kind(), part.seal) {
            (PartKind::Call, _) => part.tool_names().join(", "),
            (PartKind::Result, _) => tool_of(self.transcript, part)?,
            (PartKind::Submission, _) => "(submission)".to_owned(),
            (_, Seal::Signed) => "(signed)".to_owned(),
            (_, Seal::Encrypted) => "(encrypted)".to_owned(),
            (_, Seal::None) => return None,
        };
        Some(name).filter(|name| !name.is_empty())
    }
}

impl<'t> Entry<'t> {
    fn kept(kind: Kind, text: Cow<'t, str>, tokens: usize) -> Self {
        Self { kind, name: None, text, tokens, tokens_after: tokens, fate: Fate::Kept }
    }
}

/// The text of `part`, with a call's JSON arguments decoded, one a line.
fn readable<'t>(part: &'t Part<'_>) -> Cow<'t, str> {
    let text = part.text();
    if (part.kind(), part.syntax) != (PartKind::Call, CallSyntax::Arguments) {
        return text;
    }
    let Ok(arguments) = serde_json::from_str::<BTreeMap<String, Value>>(&text) else { return text };
    let line = |(key, value)| match value {
        Value::String(value) => format!("{key}: {value}"),
        value => format!("{key}: {value}"),
    };
    let mut lines: Vec<String> = arguments.into_iter().map(line).collect();
    // A file's path should not be lost behind its content.
    lines.sort_by_key(|line| line.len() > 200 || line.contains('\n'));
    lines.join("\n").into()
}
