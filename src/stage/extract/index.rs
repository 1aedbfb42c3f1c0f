//! The names, lines and terms of a transcript, and the chance that a later call uses each.
//!
//! The chance grows with how recently the item was mentioned, and above all with whether the
//! model has typed it before. The exponents are rounded from a logistic fit on runs of five agents,
//! and the factors balance the recall of names against that of lines.

use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::material::{Kind, Piece, Source};
use crate::text::focus::is_unspaced;
use crate::text::names::{copyable, is_name, runs, trimmed, without_line_number};
use crate::transcript::grounding::name_finder;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Class {
    Name,
    Line,
    /// A proper noun, a figure, or a pair of Chinese or Japanese characters. No call need use
    /// it; it tells which sentences of prose and data say something new.
    Term,
}

pub(super) struct Item<'m> {
    pub text: &'m str,
    pub class: Class,
    pub worth: f32,
    /// The first message that has it, even inside a longer name.
    pub first_message: usize,
    /// The last piece that has it.
    pub last_piece: usize,
    /// Its size in a digest's list of names.
    pub listed_tokens: OnceCell<u32>,
    /// The names that a call has used and that are inside this one.
    inner: Range<usize>,
    evidence: Evidence,
}

#[derive(Default)]
struct Evidence {
    typed: f32,
    said: f32,
    latest: f32,
    sources: u32,
    last_source: Option<usize>,
    is_in_output: bool,
}

#[derive(Default)]
pub(super) struct Index<'m> {
    pub items: Vec<Item<'m>>,
    ids: FxHashMap<(&'m str, bool), u32>,
    mentions: Vec<u32>,
    /// Where the mentions of each piece start, and where the last ends.
    starts: Vec<u32>,
    inner: Vec<u32>,
}

impl<'m> Index<'m> {
    pub fn new(sources: &[Source<'m>], pieces: &[Piece<'m>]) -> Self {
        let mut index = Self { starts: vec![0], ..Self::default() };
        index.ids.reserve(pieces.len());
        for (number, source) in sources.iter().enumerate() {
            let first = index.mentions.len();
            let is_data = source.text.trim_start().starts_with(['{', '[']);
            for piece in source.pieces.clone() {
                index.read(source, piece, pieces[piece].text, is_data);
                index.starts.push(index.mentions.len() as u32);
            }
            index.weigh(number, source, first);
        }
        index.find_inner_names();
        index.items.iter_mut().for_each(Item::settle_worth);
        index
    }

    /// The items that a piece has as such.
    pub fn mentions(&self, piece: usize) -> &[u32] {
        &self.mentions[self.starts[piece] as usize..self.starts[piece + 1] as usize]
    }

    /// The item for the whole line of a piece, if it is long enough to have one.
    pub fn line_of(&self, piece: usize) -> Option<usize> {
        self.mentions(piece)
            .first()
            .map(|&item| item as usize)
            .filter(|&item| self.items[item].class == Class::Line)
    }

    /// Calls `visit` on each item that keeping `items` keeps.
    pub fn for_each_kept(&self, items: &[u32], mut visit: impl FnMut(usize)) {
        for &item in items {
            visit(item as usize);
            self.inner[self.items[item as usize].inner.clone()]
                .iter()
                .for_each(|&inner| visit(inner as usize));
        }
    }

    /// The known items in a text of our own making.
    pub fn look_up(&self, text: &str) -> Vec<u32> {
        let line = copyable(text).map(|line| (line, true));
        let keys = line.into_iter().chain(runs(text, 5).map(|run| (run, false)));
        keys.filter_map(|key| self.ids.get(&key).copied()).collect()
    }

    fn read(&mut self, source: &Source<'m>, piece: usize, text: &'m str, is_data: bool) {
        let is_output = source.kind == Kind::Output;
        let mut mention = |text, class| self.mention(text, class, source.at.message, piece);
        if let Some(line) = copyable(if is_output { without_line_number(text) } else { text }) {
            mention(line, Class::Line);
        }
        let is_ascii = text.is_ascii();
        let has_terms = source.kind == Kind::Prose || (is_output && (is_data || !is_ascii));
        for run in runs(text, if has_terms { 3 } else { 5 }) {
            let run = if is_data { past_escape(source.text, run) } else { run };
            if is_output && is_search_hit(run) {
                run.split(':')
                    .map(trimmed)
                    .filter(|part| is_name(part))
                    .for_each(|name| mention(name, Class::Name));
            } else if is_name(run) {
                mention(run, Class::Name);
            } else if has_terms
                && run.len() >= 3
                && run.len() <= 40
                && !run.starts_with(|first: char| first.is_ascii_lowercase())
            {
                mention(run, Class::Term);
            }
        }
        if has_terms && !is_ascii {
            let pairs = text.char_indices().zip(text.chars().skip(1));
            for ((at, first), second) in
                pairs.filter(|((_, first), second)| is_unspaced(*first) && is_unspaced(*second))
            {
                mention(&text[at..at + first.len_utf8() + second.len_utf8()], Class::Term);
            }
        }
    }

    fn mention(&mut self, text: &'m str, class: Class, message: usize, piece: usize) {
        let next = self.items.len() as u32;
        let id = *self.ids.entry((text, class == Class::Line)).or_insert(next);
        if id == next {
            let evidence = Evidence::default();
            self.items.push(Item {
                text,
                class,
                worth: 0.0,
                first_message: message,
                last_piece: piece,
                listed_tokens: OnceCell::new(),
                inner: 0..0,
                evidence,
            });
        } else if std::mem::replace(&mut self.items[id as usize].last_piece, piece) == piece {
            return;
        }
        self.mentions.push(id);
    }

    /// Adds what one source shows of its items. One item among very many shows less.
    fn weigh(&mut self, number: usize, source: &Source<'_>, first_mention: usize) {
        let mentions = &self.mentions[first_mention..];
        let names =
            mentions.iter().filter(|&&item| self.items[item as usize].class == Class::Name).count();
        let for_names = source.recency / (1.0 + names as f32 / 10.0).sqrt();
        let for_lines = source.recency / (1.0 + source.pieces.len() as f32 / 20.0).sqrt();
        for &item in mentions {
            let Item { class, evidence, .. } = &mut self.items[item as usize];
            if evidence.last_source.replace(number) == Some(number) {
                continue;
            }
            let weight = if *class == Class::Line { for_lines } else { for_names };
            evidence.latest = source.recency;
            evidence.sources += 1;
            match source.kind {
                Kind::Call => evidence.typed += weight,
                Kind::Prose => evidence.said += weight,
                Kind::Output | Kind::Opaque => evidence.is_in_output = true,
            }
        }
    }

    /// A call that types `models/base.py` may have read it in `/repo/models/base.py`.
    fn find_inner_names(&mut self) {
        let is_typed = |item: &Item<'_>| item.class == Class::Name && item.evidence.typed > 0.0;
        let typed: Vec<usize> =
            (0..self.items.len()).filter(|&item| is_typed(&self.items[item])).collect();
        let Some(finder) = name_finder(typed.iter().map(|&item| self.items[item].text)) else {
            return;
        };
        for outer in 0..self.items.len() {
            let Item { text, class: Class::Name, first_message, .. } = self.items[outer] else {
                continue;
            };
            let first = self.inner.len();
            for inner in
                finder.find_overlapping_iter(text).map(|found| typed[found.pattern().as_usize()])
            {
                if inner != outer
                    && self.inner.len() < first + 16
                    && !self.inner[first..].contains(&(inner as u32))
                {
                    self.inner.push(inner as u32);
                    self.items[inner].first_message =
                        self.items[inner].first_message.min(first_message);
                }
            }
            self.items[outer].inner = first..self.inner.len();
        }
    }
}

impl Item<'_> {
    fn settle_worth(&mut self) {
        let Evidence { typed, said, latest, sources, is_in_output, .. } = self.evidence;
        // What no output repeats is the model's own, and it comes back to that more often.
        let own = if is_in_output || typed == 0.0 { 0.5 } else { 1.0 };
        let three_quarters = |value: f32| (value * value.sqrt()).sqrt();
        let odds = match self.class {
            Class::Name => 0.8 * own * three_quarters((0.03 + typed + 0.1 * said) * latest),
            Class::Line => {
                let brevity = three_quarters(50.0 / self.text.len() as f32);
                0.125
                    * own
                    * three_quarters((0.02 + typed) * latest)
                    * (sources as f32).cbrt()
                    * brevity
            }
            Class::Term => 0.002 * latest.sqrt() * (sources.min(4) as f32).sqrt(),
        };
        self.worth = odds / (1.0 + odds);
    }
}

/// `run`, which is in `data`, without the `n` of a JSON `\n` that it starts with.
fn past_escape<'r>(data: &str, run: &'r str) -> &'r str {
    let Some(rest) = run.strip_prefix(['n', 'r', 't']) else { return run };
    let before = &data[..run.as_ptr().addr() - data.as_ptr().addr()];
    let backslashes = before.bytes().rev().take_while(|&byte| byte == b'\\').count();
    // A log can start with a bracket too, and have Windows paths.
    let is_json = || data.bytes().take(64).find(|byte| !b"[{ \t\r\n".contains(byte)) == Some(b'"');
    if backslashes % 2 == 1 && is_json() { trimmed(rest) } else { run }
}

/// `path:12:code`, which is three things that a search joined.
fn is_search_hit(run: &str) -> bool {
    let is_joint = |pair: &[u8]| matches!(pair, [b':', b'0'..=b'9'] | [b'0'..=b'9', b':']);
    run.as_bytes().contains(&b':')
        && run.as_bytes().windows(2).any(is_joint)
        && !run.contains("://")
}
