//! A person's standing instructions, and the later words that change or end them. A rule that is
//! kept without its reversal is worse than none.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use rustc_hash::FxHashMap;

use super::prose;

/// How an order for all that follows begins, and what else marks one, in lower case.
const OPENINGS: [&str; 12] = [
    "never ",
    "always ",
    "don't ",
    "don’t ",
    "do not ",
    "only ",
    "avoid ",
    "make sure ",
    "remember ",
    "stop ",
    "important",
    "from now on",
];
const MARKS: [&str; 14] = [
    "from now on",
    "going forward",
    "unless i ",
    "you must",
    "must not",
    "must never",
    "you never",
    "you always",
    "should never",
    "should always",
    "不要",
    "禁止",
    "必须",
    "务必",
];
/// Words that take back whatever was ordered last.
const RETRACTIONS: [&str; 30] = [
    "scrap ",
    "scratch that",
    "strike that",
    "my mind",
    "never mind",
    "nevermind",
    "forget that",
    "forget what",
    "forget about",
    "ignore that",
    "ignore what",
    "disregard",
    "cancel that",
    "take that back",
    "take it back",
    "second thought",
    "no longer",
    "anymore",
    "any more",
    "is over",
    "after all",
    "that rule",
    "the rule",
    "drop that",
    "undo that",
    "i was wrong",
    "correction",
    "算了",
    "取消",
    "不用",
];
/// Words by which a prompt changes a rule that it follows closely, or whose subject it names.
const CHANGES: [&str; 22] = [
    "that", "it", "them", "she", "he", "they", "actually", "instead", "rather", "fine", "ok",
    "okay", "allowed", "may", "free", "except", "again", "now", "switch", "wait", "prefer",
    "better",
];
/// How many prompts after a rule may mean it without naming it: with any of [`CHANGES`], and with
/// one of the [`RETRACTIONS`].
const CLOSE: usize = 3;
const FAR: usize = 40;
/// A longer prompt has a subject of its own.
const SHORT_PROMPT: usize = 240;

/// Whether a person's `text` has a sentence that binds all that follows.
fn has_rule(text: &str) -> bool {
    static FINDER: LazyLock<Option<AhoCorasick>> =
        LazyLock::new(|| finder_of(OPENINGS.iter().chain(&MARKS)));
    FINDER.as_ref().is_some_and(|finder| finder.is_match(text))
        && prose::sentences(text).into_iter().any(|sentence| is_rule(&text[sentence]))
}

fn retracts(text: &str) -> bool {
    static FINDER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| finder_of(RETRACTIONS.iter()));
    FINDER.as_ref().is_some_and(|finder| finder.is_match(text))
}

fn finder_of<'w>(words: impl Iterator<Item = &'w &'w str>) -> Option<AhoCorasick> {
    let kind = Some(AhoCorasickKind::DFA);
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(kind)
        .prefilter(false)
        .build(words)
        .ok()
}

/// Whether a person's `sentence` binds all that follows, and not just the next response.
pub(crate) fn is_rule(sentence: &str) -> bool {
    let lower = sentence.to_ascii_lowercase();
    let opens = |clause: &str| {
        let clause = clause.trim_start_matches(|first: char| !first.is_alphabetic());
        let leads = ["please ", "and ", "but ", "also ", "just "];
        let clause = leads.iter().fold(clause, |clause, lead| clause.trim_start_matches(lead));
        OPENINGS.iter().any(|opening| clause.starts_with(opening))
    };
    !prose::is_question(sentence)
        && (lower.split([',', ':', ';', '!', '.']).any(opens)
            || MARKS.iter().any(|mark| lower.contains(mark)))
}

/// For each of `prompts` that has a rule, oldest first: its index, and then those of the later
/// prompts that may change or end the rule.
pub(crate) fn with_revisions(prompts: &[&str]) -> Vec<Vec<usize>> {
    let mut rules: Vec<Vec<usize>> = Vec::new();
    // By word: the latest rule that has it.
    let mut subjects: FxHashMap<u64, usize> = FxHashMap::default();
    for (index, prompt) in prompts.iter().enumerate() {
        let has_rule = has_rule(prompt);
        let retracts = !rules.is_empty() && retracts(prompt);
        let may_change = prompt.len() <= SHORT_PROMPT && !prose::is_question(prompt);
        if !rules.is_empty() && (retracts || may_change || has_rule) {
            let mut changes = false;
            let mut revised = Vec::new();
            prose::for_each_word(&prompt.to_ascii_lowercase(), |word| {
                changes |= may_change && CHANGES.contains(&word);
                revised.extend(subjects.get(&prose::stem(word)));
            });
            if !(retracts || changes || has_rule) {
                revised.clear();
            }
            let since = index - rules[rules.len() - 1][0];
            if (changes && since <= CLOSE) || (retracts && since <= FAR && revised.is_empty()) {
                revised.push(rules.len() - 1);
            }
            for rule in revised {
                if rules[rule].last() != Some(&index) {
                    rules[rule].push(index);
                }
            }
        }
        if has_rule {
            let sentences = prose::sentences(prompt).into_iter().map(|range| &prompt[range]);
            for sentence in sentences.filter(|sentence| is_rule(sentence)) {
                prose::for_each_word(sentence, |word| {
                    if is_subject(word) {
                        subjects.insert(prose::stem(word), rules.len());
                    }
                });
            }
            rules.push(vec![index]);
        }
    }
    rules
}

fn is_subject(word: &str) -> bool {
    let common = [
        "always",
        "never",
        "please",
        "every",
        "should",
        "about",
        "there",
        "which",
        "would",
        "these",
        "those",
        "their",
        "going",
        "remember",
        "important",
        "anything",
        "without",
        "before",
        "after",
    ];
    word.len() >= 5 && !common.iter().any(|other| other.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_has_the_prompts_that_take_it_back_near_or_far_and_no_others() {
        let mut prompts = vec!["Always sign as Team Blue.", "Send the draft.", "Hm, drop it."];
        prompts.push("Never ship on Fridays.");
        prompts.extend(["What is the weather?"; 50]);
        prompts.extend(["Fridays are fine now.", "Book a table for Fridays."]);
        assert_eq!(with_revisions(&prompts), [[0, 2], [3, 54]]);
    }
}
