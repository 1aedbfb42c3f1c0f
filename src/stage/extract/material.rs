//! Passages cut into the units that are kept or dropped as one: sentences of prose, and lines of
//! everything else.

use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::passages::{Passage, Voice};
use super::worth::{Class, Index, Item, Setting, Weights};
use crate::text::names::without_line_number;
use crate::text::prose;
use crate::text::shorten::gaps;
use crate::text::shorten::segments::segments;
use crate::tokens::TokenCounter;

/// In a chat, calls and outputs are less than one part in this many.
const CHAT_SHARE: usize = 10;

pub(super) struct Unit<'m> {
    pub text: &'m str,
    pub passage: usize,
    /// The chance that it holds a fact, or its worth on that scale. One copy of a line has it.
    pub fact: f32,
    /// What it is worth only where it stands, as part of an output that stays.
    pub in_place: f32,
    /// The share of their worth that its names and its line have here: less in an outdated copy.
    pub currency: f32,
    /// It is more than a blank, a marker or a harness's wrapping.
    pub says_something: bool,
    pub is_quotable: bool,
    tokens: OnceCell<u32>,
    quoted_tokens: OnceCell<u32>,
}

pub(super) struct Material<'m> {
    pub passages: &'m [Passage<'m>],
    pub units: Vec<Unit<'m>>,
    pub index: Index<'m>,
    pub weights: &'m Weights,
    pub counter: &'m dyn TokenCounter,
    pub is_chat: bool,
    pub has_calls: bool,
    /// By passage: where its units start; and one more, where the units that are names start.
    starts: Vec<usize>,
    /// By passage: the passage of the call that it is, or answers.
    calls: Vec<Option<usize>>,
}

impl<'m> Unit<'m> {
    fn new(text: &'m str, passage: usize) -> Self {
        Self {
            text,
            passage,
            fact: 0.0,
            in_place: 0.0,
            currency: 1.0,
            says_something: false,
            is_quotable: false,
            tokens: OnceCell::new(),
            quoted_tokens: OnceCell::new(),
        }
    }
}

impl<'m> Material<'m> {
    /// Nothing in it has a worth yet.
    pub fn new(
        passages: &'m [Passage<'m>],
        weights: &'m Weights,
        counter: &'m dyn TokenCounter,
    ) -> Self {
        let (mut units, mut starts, mut calls) = (Vec::new(), vec![0], Vec::new());
        let mut call_at = FxHashMap::default();
        for (index, passage) in passages.iter().enumerate() {
            push_units(&mut units, index, passage);
            starts.push(units.len());
            if passage.voice == Voice::Call {
                call_at.insert(passage.at, index);
            }
            let call = if passage.voice == Voice::Call { Some(passage.at) } else { passage.call };
            calls.push(call.and_then(|call| call_at.get(&call).copied()));
        }
        let tokens = |is_counted: fn(&Passage<'_>) -> bool| -> usize {
            passages.iter().filter(|it| is_counted(it)).map(|passage| passage.tokens).sum()
        };
        let of_tools = tokens(|it| it.voice == Voice::Call || it.call.is_some());
        let is_chat = of_tools * CHAT_SHARE < tokens(|it| it.voice.is_prose());
        let index = Index::default();
        Self {
            passages,
            units,
            index,
            weights,
            counter,
            is_chat,
            has_calls: of_tools > 0,
            starts,
            calls,
        }
    }

    /// Where the line that tells a call ends with a line of its output, it takes that line's worth
    /// in the record, and the line is not quoted again.
    pub fn move_verdicts(&mut self) {
        for passage in
            (0..self.passages.len()).filter(|&it| self.passages[it].voice == Voice::Output)
        {
            let Some(heading) = self.calls[passage].map(|call| self.starts[call]) else { continue };
            let Some((_, verdict)) = self.quoted(heading).split_once(" → ") else { continue };
            let is_verdict = |unit: &usize| {
                let line = self.units[*unit].text.trim_matches(['=', ' ', '\r', '\n']);
                verdict.strip_suffix(line).is_some_and(|it| it.is_empty() || it.ends_with(": "))
            };
            let mut quotable =
                self.units_of(passage).rev().filter(|&it| self.units[it].is_quotable);
            if let Some(unit) = quotable.find(is_verdict) {
                self.units[heading].fact += self.units[unit].fact;
                self.units[unit].is_quotable = false;
            }
        }
    }

    /// Makes a unit of each name that is worth listing beside the last call that showed it, where
    /// its whole line would cost too much.
    pub fn add_names(&mut self) {
        let least = self.weights.setting(Setting::WorthAToken);
        for item in 0..self.index.items.len() {
            let Item { text, class: Class::Name, worth, last_shown: Some(unit), .. } =
                self.index.items[item]
            else {
                continue;
            };
            let Unit { passage, currency, .. } = self.units[unit];
            let Some(call) = self.calls[passage].filter(|_| worth >= least) else { continue };
            // A figure means nothing alone, and the `n` of an escaped line end makes any word a name.
            let line = self.units[unit].text;
            let unit_of_measure = text.trim_start_matches(|it: char| it.is_numeric() || it == '.');
            if text.bytes().filter(u8::is_ascii_alphabetic).count() < 2
                || unit_of_measure != text && unit_of_measure.chars().all(char::is_alphabetic)
                || line.contains('\\')
                    && line.find(text).is_some_and(|at| line[..at].ends_with('\\'))
            {
                continue;
            }
            let heading = &self.units[self.starts[call]];
            if heading.is_quotable && !heading.text.contains(text) {
                self.units.push(Unit { currency, is_quotable: true, ..Unit::new(text, call) });
                self.index.add_unit(item);
            }
        }
    }

    /// The units that are names. Each belongs to the passage of its call.
    pub fn names(&self) -> Range<usize> {
        self.starts[self.passages.len()]..self.units.len()
    }

    pub fn units_of(&self, passage: usize) -> Range<usize> {
        self.starts[passage]..self.starts[passage + 1]
    }

    pub fn passage_of(&self, unit: usize) -> &'m Passage<'m> {
        &self.passages[self.units[unit].passage]
    }

    /// The passage of the call that `passage` is, or answers.
    pub fn call_of(&self, passage: usize) -> Option<usize> {
        self.calls[passage]
    }

    /// The unit that tells the call which `unit` belongs to. It may be `unit` itself.
    pub fn heading_of(&self, unit: usize) -> Option<usize> {
        self.call_of(self.units[unit].passage).map(|call| self.starts[call])
    }

    /// Where `unit` is in the text of its passage.
    pub fn range_of(&self, unit: usize) -> Range<usize> {
        let text = self.units[unit].text;
        let start = text.as_ptr().addr() - self.passage_of(unit).text.as_ptr().addr();
        start..start + text.len()
    }

    /// The size of a unit where it stands.
    pub fn tokens(&self, unit: usize) -> usize {
        let (Unit { text, tokens, .. }, passage) = (&self.units[unit], self.passage_of(unit));
        match passage.voice {
            Voice::Opaque => passage.tokens,
            _ => *tokens.get_or_init(|| self.counter.count(text) as u32) as usize,
        }
    }

    /// A unit as a record quotes it: without its indentation and its line number.
    pub fn quoted(&self, unit: usize) -> &'m str {
        let text = self.units[unit].text;
        let indented = text.trim_ascii_start();
        let is_numbered = self.passage_of(unit).voice == Voice::Output
            && indented.starts_with(|first: char| first.is_ascii_digit() || first == '+')
            && indented.split_once(['\t', '→']).is_some_and(|(it, _)| it.parse::<u32>().is_ok());
        if is_numbered { without_line_number(text) } else { text }.trim()
    }

    pub fn quoted_tokens(&self, unit: usize) -> usize {
        let count = || self.counter.count(self.quoted(unit)) as u32;
        *self.units[unit].quoted_tokens.get_or_init(count) as usize
    }
}

fn push_units<'m>(units: &mut Vec<Unit<'m>>, index: usize, passage: &'m Passage<'m>) {
    let text = &*passage.text;
    let mut push = |range: Range<usize>| {
        let own = text[range.clone()].trim_ascii();
        let says_something = own.contains(char::is_alphanumeric)
            && !crate::stage::gist::is_wrapping(own)
            && !gaps::is_marker(own)
            && !own.starts_with("```");
        let is_quotable = range.end <= passage.quotable && says_something;
        units.push(Unit { says_something, is_quotable, ..Unit::new(&text[range], index) });
    };
    let start = match passage.voice {
        Voice::Opaque => return push(0..0),
        Voice::Call => text.find('\n').map_or(text.len(), |end| end + 1),
        _ => passage.speaker_bytes,
    };
    if passage.voice == Voice::Call {
        push(0..start);
    }
    let shifted = |range: Range<usize>| start + range.start..start + range.end;
    match passage.voice.is_prose() {
        true => prose::sentences(&text[start..]).into_iter().map(shifted).for_each(push),
        false => segments(&text[start..]).map(shifted).for_each(push),
    }
}
