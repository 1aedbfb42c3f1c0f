//! The passages without which a record misleads, whatever they are worth: a standing instruction
//! with its reversal, the question that a short prompt answers, and what came of each request.

use super::material::Material;
use super::sources::{Place, Voice};
use crate::stage::work::Action;
use crate::text::passages::Shape;
use crate::text::{name_words, prose, rules};

/// A prompt with fewer bytes means little alone.
const SHORT_PROMPT: usize = 100;
/// A question is among this many of the last passages of a response.
const LAST_PASSAGES: usize = 12;
/// Words by which an answer points at the options that it was offered.
const POINTERS: [&str; 10] =
    ["both", "all", "first", "second", "third", "last", "latter", "former", "option", "those"];

/// For each standing instruction, oldest first: its sentences, and the prompts that revise it. Each
/// of them is made to stay only with the others.
pub(super) fn tie_rules(material: &mut Material<'_>) -> Vec<Vec<usize>> {
    let sources = material.sources;
    let prompts: Vec<usize> =
        (0..sources.len()).filter(|&at| sources[at].voice == Voice::User).collect();
    let texts: Vec<&str> = prompts.iter().map(|&at| &*sources[at].text).collect();
    let mut sets = Vec::new();
    for rule in rules::with_revisions(&texts) {
        let own = material.passages_of(prompts[rule[0]]);
        let mut set: Vec<usize> =
            own.filter(|&passage| rules::is_rule(material.text(passage))).collect();
        if rule.len() == 1 {
            sets.extend(set.into_iter().map(|passage| vec![passage]));
            continue;
        }
        // A long prompt revises a rule in its first sentences, if at all.
        set.extend(
            rule[1..].iter().flat_map(|&revision| material.passages_of(prompts[revision]).take(3)),
        );
        set.iter().for_each(|&passage| material.passages[passage].stands_alone = false);
        sets.push(set);
    }
    sets
}

/// The sets of passages to take before any other, the most needed first.
pub(super) fn of(
    material: &Material<'_>,
    places: &[Place],
    rules: &[Vec<usize>],
) -> Vec<Vec<usize>> {
    let sources = material.sources;
    let is_recorded =
        |source: &usize| places[*source] == Place::Recorded && sources[*source].is_quotable;
    let is_said = |source: &usize| {
        sources[*source].voice == Voice::Assistant && !material.passages_of(*source).is_empty()
    };
    let mut sets: Vec<Vec<usize>> = rules.iter().rev().cloned().collect();

    let prompts: Vec<usize> =
        (0..sources.len()).filter(|&at| sources[at].prompt.is_some()).collect();
    for (number, &prompt) in prompts.iter().enumerate().rev() {
        if !matches!(places[prompt], Place::Stays | Place::Quoted) {
            continue;
        }
        let start = number.checked_sub(1).map_or(0, |previous| prompts[previous]);
        if let Some(asked) = (start..prompt).rev().take(3).find(is_said).filter(is_recorded) {
            sets.extend(question(material, asked, &sources[prompt].text));
        }
        let work = prompt + 1..prompts.get(number + 1).copied().unwrap_or(sources.len());
        let said =
            work.clone().rev().filter(is_said).find(|&at| conclusion(material, at).is_some());
        let has_effect =
            |at: usize| sources[at].call.is_some_and(|call| call.action >= Action::Changed);
        let did = work
            .filter(|&at| sources[at].voice == Voice::Call)
            .max_by_key(|&at| (Some(at) > said, has_effect(at)));
        if let Some(passage) = said.filter(is_recorded).and_then(|said| conclusion(material, said))
        {
            sets.push(vec![passage]);
        }
        let did = did.filter(|&did| {
            is_recorded(&did) && Some(did) > said && (said.is_none() || has_effect(did))
        });
        sets.extend(did.map(|did| material.passages_of(did).collect()));
    }
    sets
}

/// The passages of the response `asked` that the prompt `answer` cannot be understood without: its
/// questions, and the options that the answer points at.
fn question(material: &Material<'_>, asked: usize, answer: &str) -> Vec<Vec<usize>> {
    let most = if prose::has_figure(answer) { 3 * SHORT_PROMPT } else { SHORT_PROMPT };
    if answer.len() >= most {
        return Vec::new();
    }
    let words = name_words(answer);
    let is_label = |word: &String| {
        (word.len() == 1 && !["a", "i", "s", "t", "d", "m"].contains(&word.as_str()))
            || (word == "a" && words.len() <= 3)
    };
    let has_label = words.iter().any(is_label);
    if answer.len() >= SHORT_PROMPT && !has_label {
        return Vec::new();
    }
    let passages = || material.passages_of(asked).rev();
    let is_bare = answer.len() < SHORT_PROMPT / 4;
    let mut asks: Vec<usize> = passages()
        .take(LAST_PASSAGES)
        .filter(|&at| prose::is_question(material.text(at)))
        .take(2)
        .collect();
    let points =
        words.iter().any(|word| POINTERS.contains(&word.as_str())) && (is_bare || !asks.is_empty());
    if asks.is_empty() && is_bare {
        asks.extend(passages().find(|&at| material.passages[at].stands_alone));
    }
    let mut options = Vec::new();
    if has_label || points {
        // The last numbered item brings the others with it.
        options.extend(passages().find(|&at| prose::numbered_item(material.text(at)).is_some()));
        if options.is_empty() {
            options.extend(
                passages()
                    .take(LAST_PASSAGES)
                    .filter(|&at| material.passages[at].shape == Shape::Item),
            );
        }
    }
    vec![asks, options]
}

/// The likeliest fact among the first sentences of a response, where it says how things ended.
fn conclusion(material: &Material<'_>, said: usize) -> Option<usize> {
    let alone = || {
        material.passages_of(said).filter(|&passage| {
            material.passages[passage].stands_alone
                && material.passages[passage].shape != Shape::Announcement
        })
    };
    let statements = alone().filter(|&passage| !prose::is_question(material.text(passage)));
    let opening = statements.take(if material.is_chat { 1 } else { 2 });
    let worth = |passage: &usize| material.passages[*passage].worth;
    opening.max_by(|left, right| worth(left).total_cmp(&worth(right))).or_else(|| alone().next())
}
