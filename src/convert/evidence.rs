//! The earlier text that the calls of a row quote, as sections of that row's block.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::closing;
use crate::transcript::quotes::{Quote, Quotes};
use crate::transcript::{PartId, PartKind, Transcript, block};

/// How much of a call says where an excerpt is from.
const CAPTION_TOKENS: usize = 30;

/// The lines that a row needs so far.
#[derive(Clone)]
pub(super) struct Evidence<'e> {
    transcript: &'e Transcript<'e>,
    quotes: &'e Quotes<'e>,
    /// The messages that the row does not have.
    absent: Range<usize>,
    lines: BTreeMap<PartId, BTreeSet<usize>>,
    /// About the size of its sections, and no less.
    pub tokens: usize,
}

impl<'e> Evidence<'e> {
    pub fn new(
        transcript: &'e Transcript<'e>,
        quotes: &'e Quotes<'e>,
        absent: Range<usize>,
    ) -> Self {
        Self { transcript, quotes, absent, lines: BTreeMap::new(), tokens: 0 }
    }

    /// The quotes of the calls in these `messages`.
    pub fn quotes_in(&self, messages: Range<usize>) -> &'e [Quote] {
        let [start, end] = [messages.start, messages.end]
            .map(|at| self.quotes.all.partition_point(|quote| quote.call.message < at));
        &self.quotes.all[start..end]
    }

    /// This with what `quotes` need, apart from those that are `shown` already.
    pub fn with(&self, quotes: &[Quote], shown: &[&str]) -> Self {
        let (mut more, counter) = (self.clone(), self.transcript.counter());
        let has = |line: &str| shown.iter().any(|text| text.contains(line));
        for excerpt in quotes
            .iter()
            .flat_map(|quote| &quote.excerpts)
            .filter(|excerpt| self.absent.contains(&excerpt.source.message))
        {
            let line = |index| self.quotes.line(excerpt.source, index).unwrap_or_default();
            if excerpt.lines.clone().map(line).all(has) {
                continue;
            }
            let lines = more.lines.entry(excerpt.source).or_insert_with(|| {
                more.tokens += counter.count(&self.section(excerpt.source, ""));
                BTreeSet::new()
            });
            let new = Vec::from_iter(
                excerpt.lines.clone().filter(|&index| lines.insert(index)).map(line),
            );
            more.tokens += if new.is_empty() { 0 } else { counter.count(&new.join("\n")) + 3 };
        }
        more
    }

    pub fn sections(&self) -> String {
        let write = |(&source, lines): (&PartId, &BTreeSet<usize>)| {
            let lines = Vec::from_iter(lines.iter().copied());
            let runs = lines.chunk_by(|last, next| last + 1 == *next).map(|run| {
                Vec::from_iter(run.iter().filter_map(|&index| self.quotes.line(source, index)))
                    .join("\n")
            });
            self.section(source, &Vec::from_iter(runs).join("\n…\n"))
        };
        self.lines.iter().map(write).collect()
    }

    fn section(&self, source: PartId, text: &str) -> String {
        let caption = |call| closing::caption(self.transcript, call, CAPTION_TOKENS);
        let part = self.transcript.part(source);
        let caption = match (part, part.and_then(|result| self.transcript.part(result.call?))) {
            (_, Some(call)) => format!("part of the output of {}", caption(call)),
            (Some(call), _) if call.kind() == PartKind::Call => {
                format!("part of the input of {}", caption(call))
            }
            _ => "part of a message".to_owned(),
        };
        block::output_section(self.transcript.turn_number_of(source.message), &caption, text)
    }
}
