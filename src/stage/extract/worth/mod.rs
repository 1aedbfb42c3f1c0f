//! What each passage is worth: the chance that it holds a fact which someone needs in order to go
//! on, raised where the text cannot be had again and lowered where it is out of date.
//!
//! The chance is a logistic function of named [`features`], whose [`Weights`] are one table.
//! A [`chat`] is rated by its words alone.

mod chat;
#[cfg(all(test, feature = "studies"))]
pub(crate) mod examples;
mod features;
mod terms;
mod weights;

use rustc_hash::FxHashSet;
pub(super) use terms::Terms;
#[cfg(all(test, feature = "studies"))]
pub(crate) use weights::{Feature, Features};
pub(crate) use weights::{Setting, Weights};

use super::material::Material;
use super::sources::Voice;
use crate::stage::work::{Action, Origin, Step};
use crate::text::failure;
use crate::text::focus::Focus;
use crate::text::names::{self, without_line_number};
use crate::text::passages::Shape;
use crate::text::prose;

/// A shorter line, such as a closing bracket, is found everywhere.
const LEAST_LINE: usize = 16;
const SHORT_REMARK: usize = 50;
const NEWEST_TURNS: usize = 4;

/// Gives a worth to each passage of the sources that `may_go`.
pub(super) fn appraise(material: &mut Material<'_>, may_go: &[bool], focus: Option<&str>) {
    material.terms = Terms::of(material);
    let (weights, sources, is_chat) = (material.weights, material.sources, material.is_chat);
    let mut chances = vec![0.0; material.passages.len()];
    let has_features =
        |index: usize| may_go[index] && !(is_chat && sources[index].voice.is_prose());
    features::describe_all(material, has_features, |passage, features| {
        chances[passage] = weights.chance(features)
    });
    for (passage, chance) in material.passages.iter_mut().zip(chances) {
        passage.worth = chance;
    }
    if is_chat {
        chat::rate(material);
    }
    let focus = Focus::new(focus.unwrap_or(""));
    // From the newest, with the lines that later edits took out of their files.
    let mut removed: FxHashSet<&str> = FxHashSet::default();
    // And with the commands that later worked, and the outputs that were printed again.
    let mut printed: FxHashSet<&str> = FxHashSet::default();
    let mut worked: FxHashSet<&str> = FxHashSet::default();
    for (index, source) in sources.iter().enumerate().rev() {
        let step = source
            .call
            .and_then(|call| call.step)
            .filter(|step| step.effect.is_shell && step.effect.action != Action::Checked);
        let is_output = source.voice == Voice::Output
            && !source.is_out_of_reach
            && source.tokens > SHORT_REMARK;
        if is_output && !printed.insert(&source.text) && may_go[index] {
            material.set_worthless(index);
        } else if may_go[index] {
            adjust(
                material,
                index,
                &focus,
                &removed,
                step.is_some_and(|step| worked.contains(&*step.effect.subject)),
            );
        }
        if source.voice == Voice::Call {
            worked.extend(step.filter(|step| !step.has_failed()).map(|step| &*step.effect.subject));
        }
        if source.voice == Voice::Removed {
            removed.extend(telling_lines(&source.text));
        }
    }
    if !removed.is_empty() {
        keep_only_real_losses(material, &removed);
    }
}

/// What an edit took out is worth nothing if the agent had written it itself, or if it has no word
/// that is missing from the new text and from the removals before it.
fn keep_only_real_losses(material: &mut Material<'_>, removed: &FxHashSet<&str>) {
    let sources = material.sources;
    let (mut own_lines, mut lost_words) = (FxHashSet::default(), FxHashSet::default());
    for (index, source) in sources.iter().enumerate() {
        if source.voice == Voice::Written
            && source.call.is_some_and(|call| call.action == Action::Changed)
        {
            own_lines.extend(telling_lines(&source.text).filter(|line| removed.contains(line)));
        } else if source.voice == Voice::Removed && source.is_quotable && !source.is_earlier {
            let new_text = sources[..index]
                .last()
                .filter(|new| new.voice == Voice::Written)
                .map_or("", |new| &new.text);
            let count = lost_words.len();
            lost_words.extend(names::runs(&source.text, 3).filter(|word| !new_text.contains(word)));
            if lost_words.len() == count
                || telling_lines(&source.text).any(|line| own_lines.contains(line))
            {
                material.set_worthless(index);
            }
        }
    }
}

/// Applies to the passages of one source what no fitted weight settles. With `has_worked_since`, an
/// error of its command is over.
fn adjust(
    material: &mut Material<'_>,
    index: usize,
    focus: &Focus,
    removed: &FxHashSet<&str>,
    has_worked_since: bool,
) {
    let (weights, source) = (material.weights, &material.sources[index]);
    let recency = features::recency(material, source);
    let origin = source.call.map_or(Origin::Service, |call| call.origin);
    let is_output = matches!(source.voice, Voice::Output | Voice::Harness);
    let is_file_text = source.voice == Voice::Written || (is_output && origin == Origin::File);
    let has_passed = source.call.and_then(|call| call.step).is_some_and(Step::has_passed);
    // What was tried in vain must not be tried again.
    let verdict = source.verdict();
    let tells_failure =
        failure::is_told_by(verdict) || (verdict.starts_with("exit ") && verdict.contains(':'));
    let mut matches = 0.0;
    let own = material.passages_of(index);
    for passage in own.clone() {
        let (text, tokens) = (material.text(passage), material.guessed_tokens(passage) as f32);
        let (shape, mut worth) =
            (material.passages[passage].shape, material.passages[passage].worth);
        if is_output && origin == Origin::Service {
            worth *= weights.setting(Setting::Service);
        } else if is_output && origin <= Origin::File {
            worth *= weights.setting(Setting::Rereadable);
        } else if source.voice == Voice::Written
            && source.call.is_some_and(|call| call.tries_out() || call.action == Action::Ran)
        {
            worth *= weights.setting(Setting::Trial);
        } else if origin == Origin::Listing && verdict.starts_with("No ") {
            worth *= weights.setting(Setting::Remark) * recency;
        } else if source.voice == Voice::Removed {
            worth = weights.setting(Setting::Removed) * recency.sqrt();
        } else if source.voice == Voice::User && !material.is_chat {
            worth += weights.setting(Setting::TypedToken) * tokens;
        } else if source.voice.is_prose() && !material.is_chat {
            // "That looks right." is about something that the record may not have.
            let has_substance =
                text.len() > SHORT_REMARK || text.contains('`') || prose::has_figure(text);
            let is_remark = shape == Shape::Sentence
                && !source.is_final
                && !source.is_earlier
                && !has_substance;
            worth *= if is_remark { weights.setting(Setting::Remark) } else { 1.0 };
        }
        if (shape == Shape::Failure || tells_failure) && !has_worked_since {
            worth += weights.setting(Setting::Failure)
                * if tells_failure { 2.0 * recency.sqrt() } else { recency };
        } else if shape == Shape::Filler || (is_output && has_passed) {
            worth *= weights.setting(Setting::Filler);
        }
        // What an edit prints is a receipt, or the text that it wrote.
        let is_receipt = is_output
            && shape != Shape::Failure
            && source.call.is_some_and(|call| call.action == Action::Changed && !call.is_shell);
        let is_plain_announcement = shape == Shape::Announcement && !text.contains('`');
        // Of a run of lines that are alike, the last say as much as all.
        let goes_on = shape == Shape::Filler
            && passage + 1 < own.end
            && material.passages[passage + 1].shape == shape;
        if is_receipt || is_plain_announcement || goes_on {
            worth = 0.0;
        } else if is_file_text && !removed.is_empty() {
            // With one line replaced it misleads a little, and with many it is another text.
            let replaced = telling_lines(text).filter(|line| removed.contains(line)).count();
            if replaced > 0 {
                worth *= if replaced * 4 > telling_lines(text).count() { 0.0 } else { 0.3 };
            }
        }
        // It was chosen once, by more than its text still shows.
        if source.is_earlier {
            worth += weights.setting(Setting::KeptBefore);
        }
        if focus.matches(text) {
            // A focus that matches everything must not crowd out everything.
            worth += weights.setting(Setting::Focus) / (1.0 + matches / 4.0);
            matches += 1.0;
        }
        material.passages[passage].worth = worth;
    }
    // The model is still at work on what it saw last.
    let age = material.sources.last().map_or(0, |last| last.turns.1).saturating_sub(source.turns.0);
    let best =
        material.passages[own].iter_mut().max_by(|left, right| left.worth.total_cmp(&right.worth));
    if let Some(best) = best.filter(|best| is_output && age < NEWEST_TURNS && best.worth > 0.0) {
        best.worth += weights.setting(Setting::Newest) / (1 + age) as f32;
    }
}

/// The lines of `text` that are long enough to be known again, however they were shown.
pub(super) fn telling_lines(text: &str) -> impl Iterator<Item = &str> {
    // On one long line of JSON, each member is a line.
    let is_data = text.len() > 160 && !text.trim_ascii_end().contains('\n') && text.contains("\":");
    let ends = memchr::memchr_iter(if is_data { b',' } else { b'\n' }, text.as_bytes())
        .chain([text.len()]);
    let mut start = 0;
    let lines = ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end]);
    let lines = lines.filter(|line| line.len() >= LEAST_LINE);
    lines
        .map(|line| without_line_number(line.trim_ascii()).trim_ascii_start())
        .filter(|line| line.len() >= LEAST_LINE)
}

/// What `passage` is worth only where it stands, in an output that stays. It orders what nothing
/// else does, so that the room is used.
pub(super) fn in_place(material: &Material<'_>, passage: usize) -> f32 {
    let (own, weights) = (&material.passages[passage], material.weights);
    let recency = features::recency(material, material.source_of(passage));
    let is_short = material.passages_of(own.source).len() == 1 && own.worth > 0.0;
    let for_tokens =
        weights.setting(Setting::Token) * recency * (1 + material.guessed_tokens(passage)) as f32;
    for_tokens + if is_short { weights.setting(Setting::ShortOutput) } else { 0.0 }
}
