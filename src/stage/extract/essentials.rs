//! The lines without which a record misleads, whatever they are worth: a standing instruction,
//! the question that a short prompt answers, and what came of each request.

use super::material::Material;
use super::passages::{Place, Voice};
use crate::stage::block::prompts::is_standing_instruction;
use crate::stage::work::Action;
use crate::text::{name_words, prose};

/// A prompt with fewer bytes means little alone.
const SHORT_PROMPT: usize = 100;
/// A question is among this many of the last units of a response, and offers no more options.
const LAST_UNITS: usize = 12;
/// Words by which an answer points at the options that it was offered.
const POINTERS: [&str; 10] =
    ["both", "all", "first", "second", "third", "last", "latter", "former", "option", "those"];

/// The units to take before any other, the most needed first.
pub(super) fn of(material: &Material<'_>, places: &[Place]) -> Vec<usize> {
    let passages = material.passages;
    let is_recorded = |passage: usize| places[passage] == Place::Recorded;
    let spoken = (0..passages.len())
        .rev()
        .filter(|&it| passages[it].voice == Voice::User && is_recorded(it));
    let mut units: Vec<usize> = spoken.flat_map(|it| material.units_of(it)).collect();
    units.retain(|&unit| is_standing_instruction(material.units[unit].text));

    let prompts: Vec<usize> =
        (0..passages.len()).filter(|&it| passages[it].prompt.is_some()).collect();
    for (number, &prompt) in prompts.iter().enumerate().rev() {
        if !matches!(places[prompt], Place::Stays | Place::Quoted) {
            continue;
        }
        let start = number.checked_sub(1).map_or(0, |previous| prompts[previous]);
        let asked =
            (start..prompt).rev().take(3).find(|&it| passages[it].voice == Voice::Assistant);
        if let Some(asked) = asked.filter(|&it| is_recorded(it)) {
            units.extend(question(material, asked, &passages[prompt].text));
        }
        let work = prompt + 1..prompts.get(number + 1).copied().unwrap_or(passages.len());
        let said = work.clone().rev().find(|&it| passages[it].voice == Voice::Assistant);
        let did = work
            .filter(|&it| passages[it].voice == Voice::Call)
            .max_by_key(|&it| (Some(it) > said, passages[it].action >= Action::Changed));
        units.extend(said.filter(|&it| is_recorded(it)).and_then(|it| conclusion(material, it)));
        units.extend(
            did.filter(|&it| is_recorded(it) && did > said).map(|it| material.units_of(it).start),
        );
    }
    units.retain(|&unit| material.units[unit].is_quotable);
    units
}

/// The units of the response `asked` that the prompt `answer` cannot be understood without.
fn question(material: &Material<'_>, asked: usize, answer: &str) -> Vec<usize> {
    let text = |unit: usize| material.units[unit].text;
    let units = || material.units_of(asked).rev().filter(|&unit| material.units[unit].is_quotable);
    let words = name_words(answer);
    let is_label = |word: &&String| {
        word.len() == 1 && !["a", "i", "s", "t", "d", "m"].contains(&word.as_str())
            || *word == "a" && words.len() <= 3
    };
    let labels: Vec<&String> = words.iter().filter(is_label).collect();
    if answer.len() >= SHORT_PROMPT * if labels.is_empty() { 1 } else { 3 } {
        return Vec::new();
    }
    let is_bare = answer.len() < SHORT_PROMPT / 4;
    let mut needed: Vec<usize> =
        units().take(LAST_UNITS).filter(|&it| prose::is_question(text(it))).take(2).collect();
    let offers = !needed.is_empty();
    needed.extend(units().next().filter(|_| !offers && is_bare));
    let points = words.iter().any(|word| POINTERS.contains(&word.as_str()));
    if !labels.is_empty() || points && (offers || is_bare) {
        let numbered = units().any(|it| prose::numbered_item(text(it)).is_some());
        let item = if numbered { prose::numbered_item } else { prose::list_item };
        let is_named = |unit: &usize| {
            let label = name_words(text(*unit)).into_iter().next();
            labels.is_empty()
                || points
                || !numbered
                || labels.iter().any(|it| Some(*it) == label.as_ref())
        };
        needed.extend(
            units().filter(|&it| item(text(it)).is_some()).take(LAST_UNITS).filter(is_named),
        );
    }
    needed
}

/// The likeliest fact among the first sentences of a response, where it says how things ended.
fn conclusion(material: &Material<'_>, said: usize) -> Option<usize> {
    let units = || material.units_of(said).filter(|&unit| material.units[unit].is_quotable);
    let states = |unit: &usize| {
        let text = material.quoted(*unit);
        !text.ends_with([':', '：']) && !text.starts_with('#') && !prose::is_question(text)
    };
    let opening = units().filter(states).take(if material.is_chat { 1 } else { 2 });
    let likeliest = opening
        .max_by(|&left, &right| material.units[left].fact.total_cmp(&material.units[right].fact));
    likeliest.or_else(|| units().next())
}
