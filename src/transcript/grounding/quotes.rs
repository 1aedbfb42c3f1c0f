//! Where the text that calls quote was shown before them. A row that has an edit and not its old
//! text teaches a model to make up the contents of files.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use rustc_hash::FxHashMap;

use super::result_texts;
use crate::text::quoted;
use crate::transcript::{Draft, PartId, PartKind, Transcript};

/// How many of the latest places of a line are tried, and how many in one text are noted.
const MOST_TRIED: usize = 24;
const MOST_IN_A_TEXT: usize = 8;

/// Some lines of an earlier part, as [`Transcript::readable`] gives it.
#[derive(Clone, Debug)]
pub(crate) struct Excerpt {
    pub source: PartId,
    pub lines: Range<usize>,
}

/// One call that quotes what the transcript showed.
pub(crate) struct Quote {
    pub call: PartId,
    pub excerpts: Vec<Excerpt>,
    /// The quoted lines that those hold.
    pub lines: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Quotes<'t> {
    /// In order.
    pub all: Vec<Quote>,
    /// The texts that have any quoted line, each with where its lines start and end.
    texts: FxHashMap<PartId, (Cow<'t, str>, Vec<usize>)>,
}

impl<'t> Quotes<'t> {
    /// Those of the calls in the messages that are `wanted`.
    pub fn of(transcript: &'t Transcript<'_>, is_wanted: impl Fn(usize) -> bool) -> Self {
        let parts = || transcript.parts(0..transcript.messages().len());
        let calls =
            parts().filter(|(at, part)| part.kind() == PartKind::Call && is_wanted(at.message));
        let arguments = Vec::from_iter(calls.map(|(at, _)| (at, transcript.arguments(at))));
        let calls = arguments.iter().map(|(at, arguments)| (*at, quoted::passages(arguments)));
        let calls = Vec::from_iter(calls.filter(|(_, passages)| !passages.is_empty()));
        let mut places: FxHashMap<&str, Vec<(PartId, usize)>> = FxHashMap::default();
        let lines = calls.iter().flat_map(|(_, passages)| passages).flatten();
        places.extend(lines.filter(|line| !line.is_empty()).map(|&line| (line, Vec::new())));
        let patterns = Vec::from_iter(places.keys().copied());
        let mut quotes = Self::default();
        let Some(finder) = AhoCorasick::new(&patterns).ok().filter(|_| !patterns.is_empty()) else {
            return quotes;
        };
        for (at, _) in parts() {
            let text = transcript.readable(at);
            let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1);
            let starts = Vec::from_iter([0].into_iter().chain(ends).chain([text.len() + 1]));
            let mut is_source = false;
            for found in finder.find_overlapping_iter(&*text) {
                let Some(own) = places.get_mut(patterns[found.pattern()]) else { continue };
                if own.iter().nth_back(MOST_IN_A_TEXT - 1).is_none_or(|(source, _)| *source != at) {
                    own.push((at, starts.partition_point(|&start| start <= found.start()) - 1));
                }
                is_source = true;
            }
            if is_source {
                quotes.texts.insert(at, (text, starts));
            }
        }
        for (call, passages) in calls {
            let mut quote = Quote { call, excerpts: Vec::new(), lines: Vec::new() };
            passages.iter().for_each(|passage| quotes.cover(passage, &places, &mut quote));
            if !quote.excerpts.is_empty() {
                quotes.all.push(quote);
            }
        }
        quotes
    }

    /// The line at `index` of a source.
    pub fn line(&self, source: PartId, index: usize) -> Option<&str> {
        let (text, starts) = self.texts.get(&source)?;
        text.get(*starts.get(index)?..starts.get(index + 1)? - 1)
    }

    /// Adds the fewest and latest excerpts that hold all of `passage` that was ever shown.
    fn cover(
        &self,
        passage: &[&str],
        places: &FxHashMap<&str, Vec<(PartId, usize)>>,
        quote: &mut Quote,
    ) {
        let mut is_covered = vec![false; passage.len()];
        let mut by_length = Vec::from_iter(0..passage.len());
        by_length.sort_by_key(|&index| std::cmp::Reverse(passage[index].len()));
        for index in by_length {
            let Some(all) = places.get(passage[index]).filter(|_| !is_covered[index]) else {
                continue;
            };
            let earlier =
                &all[..all.partition_point(|(source, _)| source.message < quote.call.message)];
            let reach = |&(source, line): &(PartId, usize)| {
                let has = |(index, line): &(usize, usize)| {
                    self.line(source, *line).is_some_and(|shown| shown.contains(passage[*index]))
                };
                let above = (0..index).rev().zip((0..line).rev()).take_while(has).count();
                let below = (index + 1..passage.len()).zip(line + 1..).take_while(has).count();
                (Excerpt { source, lines: line - above..line + below + 1 }, index - above)
            };
            let tried = earlier[earlier.len().saturating_sub(MOST_TRIED)..].iter().map(reach);
            if let Some((excerpt, first)) = tried.max_by_key(|(excerpt, _)| excerpt.lines.len()) {
                is_covered[first..first + excerpt.lines.len()].fill(true);
                quote.excerpts.push(excerpt);
            }
        }
        let shown = passage.iter().zip(is_covered).filter(|(_, is_covered)| *is_covered);
        quote.lines.extend(shown.map(|(line, _)| (*line).to_owned()));
    }
}

impl Quote {
    /// Whether each of its lines is in one of `texts`.
    pub fn is_shown_by<'s>(&self, texts: impl Iterator<Item = &'s str> + Clone) -> bool {
        self.lines.iter().all(|line| texts.clone().any(|text| text.contains(line)))
    }
}

/// How many calls that `draft` keeps quote text that it no longer shows before them.
pub(crate) fn lost_by(transcript: &Transcript<'_>, draft: &Draft) -> usize {
    let mut quotes = Quotes::of(transcript, |message| !draft.removes(message)).all;
    quotes.retain(|quote| {
        quote.excerpts.iter().any(|excerpt| draft.messages.contains_key(&excerpt.source.message))
    });
    let lines = quotes.iter().flat_map(|quote| &quote.lines).filter(|line| !line.is_empty());
    let lines = Vec::from_iter(lines.collect::<BTreeSet<_>>());
    let Some(finder) = AhoCorasick::new(&lines).ok().filter(|_| !lines.is_empty()) else {
        return 0;
    };
    // By line: the first message that comes after it in the result.
    let mut seen_from = vec![usize::MAX; lines.len()];
    for (next_message, text) in result_texts(transcript, draft) {
        for found in finder.find_overlapping_iter(&*text) {
            let first = &mut seen_from[found.pattern().as_usize()];
            *first = next_message.min(*first);
        }
    }
    let is_lost = |quote: &&Quote| {
        let mut own = quote.lines.iter().filter_map(|line| lines.binary_search(&line).ok());
        own.any(|line| seen_from[line] > quote.call.message)
    };
    quotes.iter().filter(is_lost).count()
}
