//! What no fitted weight settles: text that cannot be had again is worth more, and text that is out
//! of date or says nothing is worth less.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::stage::extract::material::{Material, distinctive_lines};
use crate::stage::extract::sources::{Source, Voice};
use crate::stage::extract::weights::Setting;
use crate::stage::work::{Action, Origin};
use crate::text::passages::Shape;
use crate::text::{failure, names, prose};

const SHORT_REMARK: usize = 50;
const NEWEST_TURNS: usize = 4;
/// The worth of text that may have changed since is multiplied by this.
const OUT_OF_DATE: f32 = 0.3;

/// What the sources after the one being adjusted have shown.
#[derive(Default)]
struct Later<'m> {
    /// The lines that edits took out of their files.
    removed: FxHashSet<&'m str>,
    outputs: FxHashSet<&'m str>,
    /// By the line that tells a read: the size of its output.
    reads: FxHashMap<&'m str, usize>,
    /// The commands that worked, checks aside.
    worked: FxHashSet<&'m str>,
}

/// Adjusts the worth of the passages of the sources that `may_go`.
pub(super) fn all(material: &mut Material<'_>, may_go: &[bool]) {
    let mut later = Later::default();
    for (index, source) in material.sources.iter().enumerate().rev() {
        let is_output = source.voice == Voice::Output && !source.is_out_of_reach;
        let is_long = source.tokens > SHORT_REMARK;
        if is_output && is_long && !later.outputs.insert(&source.text) {
            material.set_worthless(index);
        } else if may_go[index] {
            for passage in material.passages_of(index) {
                material.passages[passage].worth = adjusted(material, passage, &later);
            }
            raise_newest(material, index);
        }
        if let Some(read) = read_by(source) {
            later.reads.entry(read).or_insert(source.tokens);
        } else if source.voice == Voice::Removed {
            later.removed.extend(distinctive_lines(&source.text));
        } else if let Some(step) = source.step().filter(|_| source.voice == Voice::Call)
            && step.effect.is_shell
            && step.effect.action != Action::Checked
            && !step.has_failed()
        {
            later.worked.insert(&step.effect.subject);
        }
    }
    keep_only_real_losses(material, &later.removed);
}

fn adjusted(material: &Material<'_>, passage: usize, later: &Later<'_>) -> f32 {
    let (own, source) = (&material.passages[passage], material.source_of(passage));
    let (text, recency) = (material.text(passage), material.recency(source));
    let setting = |setting| material.weights.setting(setting);
    let (action, origin) =
        source.call.map_or((Action::Ran, Origin::Service), |call| (call.action, call.origin));
    let is_output = matches!(source.voice, Voice::Output | Voice::Harness);
    let verdict = source.verdict();
    if says_nothing(material, passage) {
        return 0.0;
    }
    let mut worth = match source.voice {
        _ if is_output && origin == Origin::Service => own.worth * setting(Setting::Service),
        _ if is_output && origin <= Origin::File => own.worth * setting(Setting::Rereadable),
        Voice::Written if action == Action::Ran || source.tries_out() => {
            own.worth * setting(Setting::Trial)
        }
        Voice::Removed => setting(Setting::Removed) * recency.sqrt(),
        Voice::Call if origin == Origin::Listing && verdict.starts_with("No ") => {
            own.worth * setting(Setting::Remark) * recency
        }
        _ if material.is_chat => own.worth,
        Voice::User => {
            own.worth + setting(Setting::TypedToken) * material.guessed_tokens(passage) as f32
        }
        Voice::Assistant if own.shape == Shape::Sentence && is_remark(source, text) => {
            own.worth * setting(Setting::Remark)
        }
        _ => own.worth,
    };

    // What was tried in vain must not be tried again, unless it has worked since.
    let is_over = || source.step().is_some_and(|step| later.worked.contains(&*step.effect.subject));
    let tells_failure =
        failure::is_told_by(verdict) || (verdict.starts_with("exit ") && verdict.contains(':'));
    if tells_failure && !is_over() {
        worth += 2.0 * setting(Setting::Failure) * recency.sqrt();
    } else if own.shape == Shape::Failure && !is_over() {
        worth += setting(Setting::Failure) * recency;
    } else if own.shape == Shape::Filler || source.is_passed_check() {
        worth *= setting(Setting::Filler);
    }

    // A much shorter read of the same file is of another part.
    let read_again = read_by(source).and_then(|read| later.reads.get(read));
    if read_again.is_some_and(|&tokens| tokens * 10 >= source.tokens * 9) {
        worth *= OUT_OF_DATE;
    }
    let is_file_text = source.voice == Voice::Written || (is_output && origin == Origin::File);
    if !is_file_text || later.removed.is_empty() {
        return worth;
    }
    // With one line replaced it misleads a little, and with many it is another text.
    match distinctive_lines(text).filter(|line| later.removed.contains(line)).count() {
        0 => worth,
        replaced if replaced * 4 > distinctive_lines(text).count() => 0.0,
        _ => worth * OUT_OF_DATE,
    }
}

/// The read that `source` is the output of.
fn read_by<'m>(source: &Source<'m>) -> Option<&'m str> {
    let effect = &source.step().filter(|_| source.can_be_had_again())?.effect;
    (effect.action == Action::Read).then_some(&effect.subject)
}

/// Whether `passage` is an edit's receipt, a bare announcement, or lines that go on alike below.
fn says_nothing(material: &Material<'_>, passage: usize) -> bool {
    let (own, source) = (&material.passages[passage], material.source_of(passage));
    let next = material.passages.get(passage + 1).filter(|next| next.source == own.source);
    match own.shape {
        Shape::Failure => false,
        Shape::Announcement => !material.text(passage).contains('`'),
        Shape::Filler if next.is_some_and(|next| next.shape == Shape::Filler) => true,
        _ => {
            source.voice == Voice::Output
                && source.call.is_some_and(|call| call.action == Action::Changed && !call.is_shell)
        }
    }
}

/// Whether `sentence` is a short aside such as "That looks right.", which means nothing once what it
/// refers to is gone.
fn is_remark(source: &Source<'_>, sentence: &str) -> bool {
    let has_substance =
        sentence.len() > SHORT_REMARK || sentence.contains('`') || prose::has_figure(sentence);
    !source.is_final && !source.is_earlier && !has_substance
}

/// Adds to the best passage of an output in the last turns, since the model is still at work on it.
fn raise_newest(material: &mut Material<'_>, index: usize) {
    let (source, own) = (&material.sources[index], material.passages_of(index));
    let age = material.last_turn().saturating_sub(source.turns.0);
    if matches!(source.voice, Voice::Output | Voice::Harness) && age < NEWEST_TURNS {
        let passages = material.passages[own].iter_mut().filter(|passage| passage.worth > 0.0);
        if let Some(best) = passages.max_by(|left, right| left.worth.total_cmp(&right.worth)) {
            best.worth += material.weights.setting(Setting::Newest) / (1 + age) as f32;
        }
    }
}

/// What an edit took out is worth nothing if the agent had written it itself, or if it has no word
/// that is missing from the new text and from the removals before it.
fn keep_only_real_losses(material: &mut Material<'_>, removed: &FxHashSet<&str>) {
    let (mut own_lines, mut lost_words) = (FxHashSet::default(), FxHashSet::default());
    let mut new_text = "";
    for (index, source) in
        material.sources.iter().enumerate().filter(|(_, source)| !source.is_earlier)
    {
        if source.voice == Voice::Removed && source.is_quotable {
            let known = lost_words.len();
            lost_words.extend(names::runs(&source.text, 3).filter(|word| !new_text.contains(word)));
            let is_own = distinctive_lines(&source.text).any(|line| own_lines.contains(line));
            if is_own || lost_words.len() == known {
                material.set_worthless(index);
            }
        }
        new_text = if source.voice == Voice::Written { &source.text } else { "" };
        if !removed.is_empty() && !source.tries_out() {
            own_lines.extend(distinctive_lines(new_text).filter(|line| removed.contains(line)));
        }
    }
}
