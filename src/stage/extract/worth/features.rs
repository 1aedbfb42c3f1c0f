//! The features by which a passage is likely to hold a fact.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::stage::extract::material::Material;
use crate::stage::extract::sources::{Call, Source, Voice};
use crate::stage::extract::weights::Feature::*;
use crate::stage::extract::weights::Features;
use crate::stage::work::{Action, Origin, name_of};
use crate::text::names::without_line_number;
use crate::text::passages::Shape;
use crate::text::{code, prose};

/// The English words of someone who explains.
const REASONS: &str = "because since cause caused causes root instead reason fix fixed found";

/// Calls `visit` on each passage of the sources that are `wanted`, with its features.
pub(crate) fn describe_all(
    material: &Material<'_>,
    wanted: impl Fn(usize) -> bool,
    mut visit: impl FnMut(usize, &Features),
) {
    let run = Run::of(material);
    let mut features = Features::default();
    for (index, source) in material.sources.iter().enumerate().filter(|(index, _)| wanted(*index)) {
        let of_source = SourceFeatures {
            material,
            run: &run,
            index,
            source,
            recency: material.recency(source).ln(),
        };
        for passage in material.passages_of(index) {
            match (source.voice, source.call) {
                (Voice::Opaque | Voice::Removed, _) => continue,
                (Voice::User | Voice::Assistant | Voice::Summary, _) => {
                    of_source.sentence(passage, &mut features)
                }
                (Voice::Call, Some(call)) => of_source.call(passage, call, &mut features),
                (Voice::Written, Some(call)) => of_source.written(passage, call, &mut features),
                _ => of_source.output(passage, &mut features),
            }
            visit(passage, &features);
        }
    }
}

/// What the whole run shows.
struct Run<'m> {
    /// The names of the files that were changed.
    changed: FxHashSet<&'m str>,
    /// By program: how often it was called, and the source that tells its last call.
    programs: FxHashMap<&'m str, (usize, usize)>,
    /// By term.
    is_reason: Vec<bool>,
}

impl<'m> Run<'m> {
    fn of(material: &Material<'m>) -> Self {
        let mut run = Self {
            changed: FxHashSet::default(),
            programs: FxHashMap::default(),
            is_reason: material.terms.among(REASONS),
        };
        for (index, source) in
            material.sources.iter().enumerate().filter(|(_, source)| source.voice == Voice::Call)
        {
            let Some(step) = source.step() else { continue };
            if step.has_changed_files() {
                run.changed.extend(step.paths().map(name_of));
            }
            let (calls, last) = run.programs.entry(&step.effect.program).or_default();
            *calls += 1;
            *last = index;
        }
        run
    }

    fn is_last_of_its_program(&self, call: Call<'_>) -> bool {
        let own = call.step.and_then(|step| self.programs.get(&*step.effect.program));
        own.is_none_or(|&(_, last)| last == call.source)
    }
}

/// Finds the features of the passages of one source.
struct SourceFeatures<'s> {
    material: &'s Material<'s>,
    run: &'s Run<'s>,
    index: usize,
    source: &'s Source<'s>,
    recency: f32,
}

/// What the terms of a passage show. Each sum is of their rarities.
#[derive(Default)]
struct Wording {
    terms: f32,
    rarity: f32,
    said_later: f32,
    at_hand: f32,
    /// How many names from code it has that prose has too.
    discussed: f32,
}

impl SourceFeatures<'_> {
    fn sentence(&self, passage: usize, features: &mut Features) {
        let (text, own) = (self.material.text(passage), self.material.passages_of(self.index));
        let (shape, wording) = (self.material.passages[passage].shape, self.wording(passage));
        features.start(Sentence);
        features
            .flag(SentenceEndsLoop, self.source.is_final || self.source.voice == Voice::Summary);
        features.set(SentenceRecency, self.recency);
        features.set(SentenceLength, length(text));
        features.set(SentenceMessageLength, (own.len() as f32).ln());
        features.flag(SentenceIsCode, shape == Shape::Fence);
        features.flag(SentenceAnnounces, shape == Shape::Announcement);
        features.flag(SentenceHasName, wording.discussed > 0.0 || text.contains('`'));
        features.flag(SentenceHasFigure, prose::has_figure(text));
        features.flag(SentenceAsks, prose::is_question(text));
        features.set(SentenceRarity, wording.rarity / wording.terms.max(1.0));
        features.set(SentenceLastWord, 1.0 - (wording.said_later + 0.1) / (wording.rarity + 0.1));
        features.set(SentenceRareWords, (0.3 + wording.rarity).ln());
        let mut terms = self.material.terms.in_passage(passage);
        features.flag(SentenceExplains, terms.any(|term| self.run.is_reason[term]));
    }

    fn call(&self, passage: usize, call: Call<'_>, features: &mut Features) {
        let text = self.material.text(passage);
        let calls = call.step.and_then(|step| self.run.programs.get(&*step.effect.program));
        features.start(Told);
        features.flag(ToldReads, call.action == Action::Read);
        features.flag(ToldChanges, call.action == Action::Changed);
        features.flag(ToldChecks, call.action == Action::Checked);
        features.flag(ToldActs, call.action == Action::Acted);
        features.flag(ToldIsCommand, call.is_shell);
        features.set(ToldRecency, self.recency);
        features.set(ToldLength, length(text));
        features.flag(ToldIsLastOfProgram, self.run.is_last_of_its_program(call));
        features.set(ToldProgramCalls, calls.map_or(0.0, |&(calls, _)| (calls as f32).ln()));
    }

    fn written(&self, passage: usize, call: Call<'_>, features: &mut Features) {
        let (text, wording) = (self.material.text(passage), self.wording(passage));
        let mut has_comment = false;
        let mut defines = false;
        let mut sets_figure = false;
        for line in text.lines().map(str::trim_ascii) {
            has_comment = has_comment || code::is_comment(line);
            defines = defines || code::defined_name(line).is_some();
            sets_figure = sets_figure || (line.ends_with(char::is_numeric) && line.contains("= "));
        }
        features.start(Written);
        features.flag(WrittenByEdit, call.action == Action::Changed && !call.is_shell);
        features.flag(WrittenByDeed, call.action == Action::Acted);
        features.flag(WrittenIsScript, self.source.tries_out());
        features.flag(WrittenHasComment, has_comment);
        features.flag(WrittenDefines, defines);
        features.flag(WrittenSetsFigure, sets_figure);
        let paths = call.step.into_iter().flat_map(|step| step.paths());
        features.flag(WrittenIsTest, paths.take(1).any(|path| name_of(path).contains("test")));
        features.set(WrittenRecency, self.recency);
        features.set(WrittenLength, length(text));
        features.set(WrittenTotalLength, (self.material.passages_of(self.index).len() as f32).ln());
        features.set(WrittenIsDiscussed, wording.discussed.ln_1p());
        features.set(WrittenIsAtHand, wording.at_hand.ln_1p());
    }

    fn output(&self, passage: usize, features: &mut Features) {
        let (text, own) = (self.material.text(passage), self.material.passages_of(self.index));
        let (shape, wording) = (self.material.passages[passage].shape, self.wording(passage));
        let call = self.source.call;
        let origin = call.map_or(Origin::Service, |call| call.origin);
        let paths = call.and_then(|call| call.step).into_iter().flat_map(|step| step.paths());
        let is_of_changed_file = paths.take(2).any(|path| self.run.changed.contains(name_of(path)));
        let first_line = without_line_number(text.trim_ascii_start()).trim_ascii_start();
        features.start(Output);
        features.flag(OutputOfFile, origin == Origin::File);
        features.flag(OutputOfChangedFile, origin == Origin::File && is_of_changed_file);
        features.flag(OutputOfListing, origin == Origin::Listing);
        features.flag(OutputOfService, origin == Origin::Service);
        features.flag(OutputOfCheck, call.is_some_and(|call| call.action == Action::Checked));
        features.flag(OutputOfFailure, call.is_some_and(|call| call.has_failed));
        features.flag(
            OutputOfEdit,
            call.is_some_and(|call| call.action == Action::Changed && !call.is_shell),
        );
        features.flag(
            OutputIsLastOfProgram,
            call.is_none_or(|call| self.run.is_last_of_its_program(call)),
        );
        features.flag(OutputIsWhole, own.len() == 1);
        features.set(OutputNearStart, 1.0 / (1 + passage - own.start) as f32);
        features.set(OutputNearEnd, 1.0 / (own.end - passage) as f32);
        features.flag(OutputIsFailure, shape == Shape::Failure);
        features.flag(OutputIsFiller, shape == Shape::Filler);
        features.flag(OutputOpensWithComment, code::is_comment(first_line));
        features.set(OutputRecency, self.recency);
        features.set(OutputLength, length(text));
        features.set(OutputTotalLength, (own.len() as f32).ln());
        features.set(OutputIsDiscussed, wording.discussed.ln_1p());
        features.set(OutputIsSaidLater, wording.said_later.ln_1p());
        features.set(OutputIsAtHand, wording.at_hand.ln_1p());
    }

    fn wording(&self, passage: usize) -> Wording {
        let terms = &self.material.terms;
        let mut wording = Wording::default();
        let own_end = self.index as u32 + 1;
        for term in terms.in_passage(passage).map(|term| &terms.all[term]) {
            wording.terms += f32::from(term.reuse == 0.0);
            wording.rarity += term.rarity;
            wording.said_later += f32::from(term.said_until > own_end) * term.rarity;
            wording.at_hand += f32::from(term.is_at_hand) * term.rarity.max(0.3);
            wording.discussed += f32::from(term.is_identifier && term.said_until > 0);
        }
        wording
    }
}

/// 0 for a line of usual length.
fn length(text: &str) -> f32 {
    (text.len().max(1) as f32 / 60.0).ln()
}
