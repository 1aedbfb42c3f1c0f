//! Ids in text: the handles of tasks, agents, orders and the like, which cannot be guessed again
//! once they are lost.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::text::failure;

/// Words after which, or as a prefix of which, an id names running work.
const WORK: [&str; 8] = ["task", "agent", "job", "ticket", "session", "shell", "thread", "run"];

/// An id, with the word that introduced it where it does not explain itself.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Id<'t> {
    pub label: &'t str,
    pub value: &'t str,
    /// Names a task, an agent or other work that may still be running.
    pub is_work: bool,
}

impl std::fmt::Display for Id<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.label {
            "" => formatter.write_str(self.value),
            label => write!(formatter, "{label} {}", self.value),
        }
    }
}

/// The ids in `text`, in order.
pub(crate) fn find(text: &str) -> impl Iterator<Item = Id<'_>> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            // Every id has a digit, and most words have none.
            let digit = at + bytes[at..].iter().position(u8::is_ascii_digit)?;
            let start = word_start(bytes, digit);
            at = digit + bytes[digit..].iter().take_while(|&&byte| in_word(byte)).count();
            if let Some(id) = classify(&text[..start], text[start..at].trim_end_matches('-')) {
                return Some(id);
            }
        }
    })
}

/// The ids in `output` by which a later call can reach a task or an agent. Unless its call
/// `may_start_work`, only a line that says that work was started is believed.
pub(crate) fn of_work(output: &str, may_start_work: bool) -> impl Iterator<Item = Id<'_>> {
    static FINDER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        let marks = [
            "tarted ", "aunched ", "pawned ", "task_", "agent_", "agentId", "ask ID", "job_",
            "ob ID",
        ];
        AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(marks).ok()
    });
    let hits = FINDER.iter().flat_map(move |finder| finder.find_iter(output));
    let hits = hits.filter(move |hit| may_start_work || output[hit.range()].ends_with(' '));
    let lines = hits
        .map(|hit| failure::line_at(output, hit.start()))
        .filter(|line| !failure::is_source_code(line));
    // Sessions, runs and threads are as often records of the program under test.
    let is_owned = |id: &Id<'_>| {
        let name = if id.label.is_empty() { id.value } else { id.label }.to_ascii_lowercase();
        ["task", "agent", "job"].iter().any(|owner| name.starts_with(owner))
    };
    lines.flat_map(find).filter(move |id| id.is_work && id.value.len() > 3 && is_owned(id))
}

/// Whether `id`, as an [`Id`] displays it, names a task, an agent or other work.
pub(crate) fn names_work(id: &str) -> bool {
    id.split_once(' ').is_some_and(|(label, _)| is_work(label)) || find(id).any(|id| id.is_work)
}

fn classify<'t>(before: &'t str, value: &'t str) -> Option<Id<'t>> {
    if value.len() > 80 {
        return None;
    }
    let joint = value.bytes().position(|byte| byte == b'-' || byte == b'_');
    if joint.is_some_and(|at| is_work(&value[..at]) || is_ticket(value)) {
        return Some(Id { label: "", value, is_work: true });
    }
    let (word, before_word) = last_word(before);
    if word.is_empty() && joint.is_none() {
        return None;
    }
    let stem = ["_id", "-id", "Id", "ID"].iter().find_map(|suffix| word.strip_suffix(suffix));
    match stem.or((word == "id").then_some("")) {
        Some("") => {
            let (owner, _) = last_word(before_word);
            let label = if is_work(owner) { owner } else { word };
            Some(Id { label, value, is_work: is_work(owner) })
        }
        Some(stem) => {
            let owner = stem.trim_end_matches('_').rsplit('_').next().unwrap_or(stem);
            Some(Id { label: word, value, is_work: is_work(owner) })
        }
        None if is_work(word) && (is_handle(value) || before.ends_with('#')) => {
            Some(Id { label: word, value, is_work: true })
        }
        None => is_uuid(value).then_some(Id { label: "", value, is_work: false }),
    }
}

/// `8f3a`, but not a small figure, nor a program such as `python3`.
fn is_handle(word: &str) -> bool {
    word.len() >= 4 && word.bytes().rev().skip(1).any(|byte| byte.is_ascii_digit())
}

/// The word that ends `text`, past any quotes and colons, and the text before that word.
fn last_word(text: &str) -> (&str, &str) {
    let is_separator =
        |byte: &&u8| matches!(byte, b' ' | b':' | b'=' | b'"' | b'\'' | b'#' | b'`' | b'\\' | b'>');
    let end = text.len() - text.as_bytes().iter().rev().take(6).take_while(is_separator).count();
    let start = word_start(text.as_bytes(), end);
    (&text[start..end], &text[..start])
}

fn word_start(bytes: &[u8], inside: usize) -> usize {
    inside - bytes[..inside].iter().rev().take_while(|&&byte| in_word(byte)).count()
}

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn is_work(word: &str) -> bool {
    WORK.iter().any(|work| work.eq_ignore_ascii_case(word))
}

/// `OPS-1432`, but not `UTF-8` or `SHA-256`.
fn is_ticket(word: &str) -> bool {
    word.split_once('-').is_some_and(|(project, number)| {
        (2..=10).contains(&project.len())
            && project.bytes().all(|byte| byte.is_ascii_uppercase())
            && !["SHA", "UTF", "ISO", "AES", "RFC", "PEP", "BSD", "GPT", "COVID"].contains(&project)
            && number.len() >= 2
            && number.bytes().all(|byte| byte.is_ascii_digit())
    })
}

fn is_uuid(word: &str) -> bool {
    word.len() == 36 && word.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_keep_the_word_that_explains_them() {
        let text = r#"Started task_7f3a, agentId: a41c9; {"order_id": "W102"} for OPS-1432.
            Job ID: 88. Line 120 is UTF-16, run 3 times, run python3; task #4 and 数据12"#;
        let found: Vec<_> = find(text).map(|id| (id.to_string(), id.is_work)).collect();
        let expected = [
            ("task_7f3a", true),
            ("agentId a41c9", true),
            ("order_id W102", false),
            ("OPS-1432", true),
            ("Job 88", true),
            ("task 4", true),
        ];
        assert_eq!(found, expected.map(|(id, is_work)| (id.to_owned(), is_work)));
    }
}
