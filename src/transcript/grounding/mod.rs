//! Whether the names that kept calls use are still introduced before them. A call with a name
//! that nothing introduced teaches a model to make names up.

pub(crate) mod quotes;

use std::borrow::Cow;
use std::hash::BuildHasher;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Change, Draft, Message, Part, PartId, PartKind, Text, Transcript};
use crate::text::arguments::Argument;
use crate::text::names::{is_name, names, runs};

/// Counts of distinct names.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) struct Grounding {
    /// Those that a kept call uses and an earlier message of the original had.
    pub taken: usize,
    /// Those of them that no earlier message of the result has.
    pub ungrounded: usize,
}

impl Grounding {
    pub fn of(transcript: &Transcript<'_>, draft: &Draft) -> Self {
        let mut first_uses: FxHashMap<String, usize> = FxHashMap::default();
        let kept = transcript
            .parts(0..transcript.messages().len())
            .filter(|(at, _)| !draft.removes(at.message));
        for (at, _) in kept.filter(|(_, part)| part.kind() == PartKind::Call) {
            for name in transcript.arguments(at).iter().flat_map(|argument| names(&argument.value))
            {
                if !first_uses.contains_key(name) {
                    first_uses.insert(name.to_owned(), at.message);
                }
            }
        }
        let (names, used_at): (Vec<String>, Vec<usize>) = first_uses.into_iter().unzip();
        let Some(finder) = name_finder(&names) else { return Self::default() };
        let mut search = Search { finder, used_at: used_at.into_iter().map(Some).collect() };
        let grounded = search.close_introduced(result_texts(transcript, draft));
        let edited = draft.messages.keys().flat_map(|&index| transcript.parts(index..index + 1));
        let originals = edited.map(|(at, _)| (at.message + 1, transcript.readable(at)));
        let ungrounded = search.close_introduced(originals);
        Self { taken: grounded + ungrounded, ungrounded }
    }
}

/// What a model reads of `part`, with a call's arguments decoded. Reasoning is left out, since
/// most templates do not show it again.
pub(crate) fn readable<'p>(part: &'p Part<'_>) -> Cow<'p, str> {
    with_arguments(part, &part.arguments())
}

impl Transcript<'_> {
    /// The [`readable`] text of the part at `at`.
    pub(crate) fn readable(&self, at: PartId) -> Cow<'_, str> {
        self.part(at).map(|part| with_arguments(part, &self.arguments(at))).unwrap_or_default()
    }
}

fn with_arguments<'p>(part: &'p Part<'_>, arguments: &[Argument]) -> Cow<'p, str> {
    match part.kind() {
        PartKind::Reasoning => Cow::Borrowed(""),
        PartKind::Call => {
            let mut text = part.prose().into_owned();
            arguments.iter().for_each(|argument| text.extend([&argument.value, "\n"]));
            Cow::Owned(text)
        }
        _ => part.text(),
    }
}

/// The texts of the result, in order, each with the index of the first message that comes after it.
pub(crate) fn result_texts<'t>(
    transcript: &'t Transcript<'_>,
    draft: &'t Draft,
) -> impl Iterator<Item = (usize, Cow<'t, str>)> {
    let tools = transcript.tools.iter().map(Text::laid_out);
    let outside = transcript.system.iter().flat_map(texts_of).chain(tools).map(|text| (0, text));
    outside.chain(transcript.messages().iter().enumerate().flat_map(move |(index, message)| {
        let edit = draft.messages.get(&index);
        let inserted =
            edit.and_then(|edit| edit.inserted_before.as_deref()).map(|text| (index, text.into()));
        let added = edit.into_iter().flat_map(|edit| [&edit.prepended, &edit.appended]).flatten();
        let parts = message.parts().iter().enumerate().filter(move |_| !draft.removes(index));
        let own =
            parts.filter_map(move |(at, part)| match edit.and_then(|edit| edit.parts.get(&at)) {
                None => Some(transcript.readable(PartId { message: index, part: at })),
                Some(Change::Rewrite(new)) if part.kind() != PartKind::Reasoning => {
                    Some(new.text.as_str().into())
                }
                Some(_) => None,
            });
        inserted
            .into_iter()
            .chain(own.chain(added.map(Cow::from)).map(move |text| (index + 1, text)))
    }))
}

fn texts_of<'m>(message: &'m Message<'_>) -> impl Iterator<Item = Cow<'m, str>> {
    message.parts().iter().map(readable)
}

struct Search {
    finder: AhoCorasick,
    /// By name: the first message whose call uses it, until something has introduced it.
    used_at: Vec<Option<usize>>,
}

impl Search {
    /// Closes each open name that one of `texts` has before its use, and counts them.
    fn close_introduced<'t>(
        &mut self,
        texts: impl Iterator<Item = (usize, Cow<'t, str>)>,
    ) -> usize {
        let Some(last_use) = self.used_at.iter().flatten().copied().max() else { return 0 };
        let mut closed = 0;
        let mut searched =
            FxHashSet::with_capacity_and_hasher(8 * self.used_at.len(), FxBuildHasher);
        for (next_message, text) in texts.take_while(|(next_message, _)| *next_message <= last_use)
        {
            // A name lies within one run. Most runs come many times, and only the first can
            // introduce anything.
            let runs = runs(&text, 5).filter(|run| searched.insert(FxBuildHasher.hash_one(run)));
            for run in runs.filter(|run| run.len() > 160 || is_name(run)) {
                for found in self.finder.find_overlapping_iter(run) {
                    let used_at = &mut self.used_at[found.pattern().as_usize()];
                    if used_at.take_if(|used_at| next_message <= *used_at).is_some() {
                        closed += 1;
                    }
                }
            }
        }
        closed
    }
}

/// Finds each of `names` wherever it occurs, even inside a longer one. It is built for one
/// transcript, so of the kinds of automaton the one that is quickest to build is used.
pub(crate) fn name_finder(
    names: impl IntoIterator<Item = impl AsRef<[u8]>>,
) -> Option<AhoCorasick> {
    let kind = Some(AhoCorasickKind::NoncontiguousNFA);
    AhoCorasick::builder().kind(kind).prefilter(false).dense_depth(2).build(names).ok()
}
