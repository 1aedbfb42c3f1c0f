//! The features by which a sentence or a line is likely to hold a fact.

use super::super::material::Material;
use super::super::passages::Voice;
use super::Class;
use super::cues::{Cue, Cues};
use super::weights::Feature::*;
use super::weights::Features;
use super::words::Words;
use crate::stage::work::Action;
use crate::text::{failure, prose};

/// Calls `visit` on each unit that says something, with its features.
pub(super) fn describe_all(
    material: &Material<'_>,
    recencies: &[f32],
    words: &Words,
    with_prose: bool,
    mut visit: impl FnMut(usize, &Features),
) {
    let latest_loop = material.passages.iter().rposition(|it| it.prompt.is_some()).unwrap_or(0);
    let (mut features, mut units) = (Features::default(), Vec::new());
    let passages = material.passages.iter().enumerate();
    for (index, passage) in passages.filter(|(_, it)| with_prose || !it.voice.is_prose()) {
        units.clear();
        units.extend(material.units_of(index).filter(|&unit| material.units[unit].says_something));
        let mut scene = Scene {
            material,
            words,
            passage: index,
            recency: recencies[index].ln(),
            length: (units.len() as f32).ln(),
            is_in_latest_loop: index >= latest_loop,
            has_failures: !passage.voice.is_prose()
                && failure::offsets(&passage.text).next().is_some(),
            fence: Fence::default(),
        };
        for (rank, &unit) in units.iter().enumerate() {
            match passage.voice {
                Voice::Call if !material.units[unit].is_quotable => continue,
                Voice::Call if material.heading_of(unit) == Some(unit) => {
                    scene.call(unit, &mut features)
                }
                Voice::Call => scene.argument(unit, &mut features),
                Voice::Output | Voice::Harness | Voice::Opaque => {
                    scene.output(unit, [rank, units.len() - 1 - rank], &mut features)
                }
                Voice::User | Voice::Assistant | Voice::Summary => {
                    scene.sentence(unit, rank, &mut features)
                }
            }
            visit(unit, &features);
        }
    }
}

/// What the units of one passage share.
struct Scene<'s> {
    material: &'s Material<'s>,
    words: &'s Words,
    passage: usize,
    recency: f32,
    length: f32,
    is_in_latest_loop: bool,
    has_failures: bool,
    fence: Fence,
}

/// How far the text has been searched for fences, and whether one is open there.
#[derive(Default)]
struct Fence {
    until: usize,
    is_open: bool,
}

impl Scene<'_> {
    fn sentence(&mut self, unit: usize, rank: usize, features: &mut Features) {
        let (passage, text) = (self.material.passage_of(unit), self.material.quoted(unit));
        let start = self.material.range_of(unit).start;
        self.fence.is_open ^= passage.text[self.fence.until..start].matches("```").count() % 2 == 1;
        self.fence.until = start;
        let (cues, wording) = (Cues::of(text), self.words.wording(text, self.passage));
        let is_title = text.starts_with('#')
            || text.len() < 60 && text.trim_end_matches('*').ends_with([':', '：'])
            || text.starts_with("**") && text.ends_with("**");
        features.start(Sentence);
        features.flag(SentenceByUser, passage.voice == Voice::User);
        features.flag(SentenceEndsLoop, passage.is_final || passage.voice == Voice::Summary);
        features.flag(SentenceOpensMessage, rank == 0);
        features.set(SentenceRecency, self.recency);
        features.set(SentenceLength, length(text));
        features.set(SentenceMessageLength, self.length);
        features.flag(SentenceIsListItem, prose::list_item(text).is_some());
        features.flag(SentenceIsTitle, is_title);
        features.flag(SentenceIsCode, self.fence.is_open);
        features.flag(SentenceHasName, text.contains('`') || self.names(unit).next().is_some());
        features.flag(
            SentenceHasFigure,
            prose::list_item(text).unwrap_or(text).contains(char::is_numeric),
        );
        features.flag(SentenceAsks, prose::is_question(text));
        features.set(SentenceRarity, wording.rarity);
        features.set(SentenceLastWord, wording.last_word);
        features.flag(SentenceInLatestLoop, self.is_in_latest_loop);
        features.flag(CueCause, cues.has(Cue::Cause));
        features.flag(CueDecision, cues.has(Cue::Decision));
        features.flag(CueResult, cues.has(Cue::Result));
        features.flag(CueOpen, cues.has(Cue::Open));
        features.flag(CueAnnouncement, cues.has(Cue::Announcement));
    }

    fn call(&self, unit: usize, features: &mut Features) {
        let (passage, text) = (self.material.passage_of(unit), self.material.quoted(unit));
        features.start(Call);
        features.flag(CallReads, passage.action == Action::Read);
        features.flag(CallChanges, passage.action == Action::Changed);
        features.flag(CallChangesByCommand, passage.action == Action::Changed && passage.is_shell);
        features.flag(CallChecks, passage.action == Action::Checked);
        features.flag(CallActs, passage.action == Action::Acted);
        features.flag(CallFailed, passage.has_failed);
        features.set(CallRecency, self.recency);
        features.set(CallLength, length(text));
        features.flag(CallHasVerdict, text.contains(" → "));
    }

    fn argument(&self, unit: usize, features: &mut Features) {
        let (passage, text) = (self.material.passage_of(unit), self.material.quoted(unit));
        features.start(Argument);
        features.flag(ArgumentOfChange, passage.action == Action::Changed);
        features.flag(ArgumentOfDeed, passage.action == Action::Acted);
        features.flag(ArgumentOfScript, passage.is_shell && passage.action != Action::Acted);
        features.flag(
            ArgumentIsComment,
            ["//", "# ", "/*", "* "].iter().any(|it| text.starts_with(it)),
        );
        features.flag(ArgumentIsWordy, prose::is_wordy(text));
        features.set(ArgumentRecency, self.recency);
        features.set(ArgumentLength, length(text));
        features.set(ArgumentCallLength, self.length);
        features.flag(ArgumentNameIsSaid, self.has_said_name(unit));
        features.set(ArgumentIsDiscussed, self.words.wording(text, self.passage).discussed);
    }

    /// `ranks` count from the first line and from the last.
    fn output(&self, unit: usize, ranks: [usize; 2], features: &mut Features) {
        let (passage, text) = (self.material.passage_of(unit), self.material.quoted(unit));
        let [near_start, near_end] = ranks.map(|rank| 1.0 / (1.0 + rank as f32));
        let index = &self.material.index;
        let is_read = passage.action == Action::Read;
        let is_code = failure::is_source_code(self.material.units[unit].text);
        features.start(Output);
        features.flag(OutputOfRead, is_read);
        features.flag(OutputOfCheck, passage.action == Action::Checked);
        features.flag(OutputOfDeed, passage.action == Action::Acted);
        features.flag(OutputOfFailure, passage.has_failed);
        features.flag(OutputOfOtherTool, passage.action == Action::Ran && !passage.is_shell);
        features.set(OutputNearStart, near_start);
        features.set(OutputNearEnd, near_end);
        features.flag(
            OutputTellsFailure,
            self.has_failures && !is_code && failure::offsets(text).next().is_some(),
        );
        features.flag(OutputIsCode, is_code);
        features.flag(OutputIsWordy, prose::is_wordy(text));
        features.set(OutputRecency, self.recency);
        features.set(OutputLength, length(text));
        features.set(OutputTotalLength, self.length);
        features.flag(OutputNameIsSaid, self.has_said_name(unit));
        features.flag(
            OutputIsRepeated,
            index.line_of(unit).is_some_and(|it| index.items[it].evidence.passages > 2),
        );
    }

    fn names(&self, unit: usize) -> impl Iterator<Item = &super::Item<'_>> {
        let index = &self.material.index;
        index
            .mentions(unit)
            .iter()
            .map(|&it| &index.items[it as usize])
            .filter(|it| it.class == Class::Name)
    }

    fn has_said_name(&self, unit: usize) -> bool {
        self.names(unit).any(|name| name.evidence.said > 0.0)
    }
}

/// 0 for a line of usual length.
fn length(text: &str) -> f32 {
    (text.len().max(1) as f32 / 60.0).ln()
}
