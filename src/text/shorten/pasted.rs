//! Telling what was pasted into a prompt from what was typed around it, and thinning the first.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::gaps;
use super::segments::segments;
use crate::text::focus::is_unspaced;
use crate::text::{boundary_before, failure, prose};
use crate::tokens::TokenCounter;

/// Less than this is a snippet, and part of the question.
const LEAST_PASTE: usize = 1_500;
/// A shorter run of machine lines is a command or a path among typed ones.
const LEAST_RUN: usize = 400;
/// Nobody types this much. Of longer prose only the two ends count as typed.
const MOST_TYPED: usize = 16_000;
const TYPED_END: usize = 3_000;
/// What each pasted run keeps, however many there are.
const LEAST_KEPT: usize = 180;
/// The tags in which harnesses put files and their own notes.
const WRAPPERS: [&str; 6] =
    ["system-reminder", "file", "document", "attachment", "pasted", "environment_details"];

#[derive(Clone, Copy, Eq, PartialEq)]
enum Origin {
    Typed,
    Machine,
    /// It goes with the lines around it.
    Either,
}

/// The ranges of `text` that hold logs, code, data or files, ascending.
pub(crate) fn ranges(text: &str) -> Vec<Range<usize>> {
    if text.len() < LEAST_PASTE {
        return Vec::new();
    }
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut at = 0;
    let mut is_open = false;
    let mut listed = 0;
    for (line, origin) in origins(text) {
        let end = at + line.len();
        if origin == Origin::Typed && (prose::list_item(line).is_some() || demands(line)) {
            listed += line.len();
        }
        match (origin, runs.last_mut()) {
            (Origin::Machine, Some(run)) if is_open => run.end = end,
            (Origin::Machine, _) => runs.push(at..end),
            _ => {}
        }
        is_open = origin == Origin::Machine || (is_open && origin == Origin::Either);
        at = end;
    }
    runs.retain(|run| run.len() >= LEAST_RUN);
    let pasted: usize = runs.iter().map(Range::len).sum();
    // A list of instructions is no paste, however long.
    if text.len() - pasted > MOST_TYPED && listed < (text.len() - pasted) / 3 {
        let middle =
            boundary_before(text, TYPED_END)..boundary_before(text, text.len() - TYPED_END);
        return Vec::from([middle]);
    }
    if pasted < LEAST_PASTE { Vec::new() } else { runs }
}

/// `text` with about `bytes` left of its `pasted` ranges: their two ends and their failures.
pub(crate) fn thinned(
    text: &str,
    pasted: &[Range<usize>],
    bytes: usize,
    turn: usize,
    counter: &dyn TokenCounter,
) -> String {
    let share = (bytes / pasted.len().max(1)).max(LEAST_KEPT) / 3;
    let mut kept = Vec::new();
    let mut at = 0;
    for run in pasted {
        let pieces = segments(&text[run.clone()]);
        let pieces: Vec<_> =
            pieces.map(|piece| run.start + piece.start..run.start + piece.end).collect();
        let mut seen = FxHashSet::default();
        let failures = pieces.iter().filter(|&piece| {
            let line = &text[piece.clone()];
            failure::is_told_by(line) && seen.insert(line.replace(char::is_numeric, ""))
        });
        kept.push(at..run.start);
        kept.extend(within(share, pieces.iter()));
        kept.extend(within(share, failures));
        kept.extend(within(share, pieces.iter().rev()));
        at = run.end;
    }
    kept.push(at..text.len());
    kept.sort_by_key(|range| (range.start, range.end));
    kept.dedup();
    gaps::keep_ranges(text, &gaps::without_small_gaps(text, kept, counter), turn)
}

/// The first of `pieces`, and as many more as start within `bytes`.
fn within<'p>(bytes: usize, pieces: impl Iterator<Item = &'p Range<usize>>) -> Vec<Range<usize>> {
    let mut spent = 0;
    let has_room = |piece: &&Range<usize>| {
        spent += piece.len();
        spent == piece.len() || spent <= bytes
    };
    pieces.take_while(has_room).cloned().collect()
}

fn origins(text: &str) -> impl Iterator<Item = (&str, Origin)> {
    let mut repeats: FxHashMap<String, usize> = FxHashMap::default();
    text.lines().for_each(|line| *repeats.entry(opening(line)).or_default() += 1);
    let last = text.trim_end().lines().count().saturating_sub(1);
    let mut closing: Option<String> = None;
    text.split_inclusive('\n').enumerate().map(move |(number, line)| {
        let trimmed = line.trim();
        if closing.is_some() {
            closing.take_if(|end| trimmed.contains(&**end));
            return (line, Origin::Machine);
        }
        closing = closing_of(trimmed);
        let is_sentence = trimmed.ends_with(['.', '?', '!', ':', '。', '？', '！', '：']);
        // Typed sentences repeat their openings too, but not by the hundred.
        let is_repeated = repeats.get(&opening(line)) >= Some(&if is_sentence { 100 } else { 12 });
        let is_indented = line.starts_with("  ") || line.starts_with('\t');
        let is_item = prose::list_item(line).is_some();
        let origin = if closing.is_some() {
            Origin::Machine
        } else if (number == 0 || number == last) && line.len() < LEAST_RUN {
            Origin::Typed
        } else if trimmed.is_empty() {
            Origin::Either
        } else if prose::list_item(line).is_some_and(is_instruction)
            || (is_sentence && demands(trimmed))
        {
            Origin::Typed
        } else if is_repeated || (is_indented && !is_item) {
            Origin::Machine
        } else if prose::is_wordy(trimmed) && !trimmed.starts_with(['[', '{', '<', '/', '#']) {
            if is_sentence || is_item || speaks(trimmed) { Origin::Typed } else { Origin::Either }
        } else if (is_item && trimmed.contains('`')) || (is_sentence && speaks(trimmed)) {
            Origin::Typed
        } else {
            Origin::Machine
        };
        (line, origin)
    })
}

/// Whether the text of a list item is in words, as a requirement is and an entry of a log is not.
fn is_instruction(item: &str) -> bool {
    let words = || item.split_whitespace();
    let is_plain =
        |word: &&str| word.trim_end_matches([',', '.', ':', ';']).chars().all(char::is_alphabetic);
    let plain = words().filter(is_plain).count();
    (plain >= 3 && plain * 2 >= words().count()) || item.contains(is_unspaced)
}

/// Whether `line` is a requirement, with or without a number.
fn demands(line: &str) -> bool {
    let starts_as_log =
        line.starts_with('[') || line.split(' ').next().is_some_and(|first| first.contains(':'));
    !starts_as_log
        && [" must ", " should ", " shall "].iter().any(|verb| line.contains(verb))
        && is_instruction(line)
}

/// What ends the fence or the wrapper that `line` opens.
fn closing_of(line: &str) -> Option<String> {
    if let Some(rest) = line.strip_prefix("```") {
        return (!rest.contains("```")).then(|| "```".to_owned());
    }
    let tag = line.strip_prefix('<')?.split([' ', '>']).next()?;
    let is_wrapper = WRAPPERS.iter().any(|wrapper| tag.starts_with(wrapper));
    Some(format!("</{tag}>")).filter(|closing| is_wrapper && !line.contains(closing))
}

/// The first two words of a line without their figures, which the lines of a log share.
fn opening(line: &str) -> String {
    let words = prose::list_item(line).unwrap_or(line).split_whitespace().take(2);
    words.flat_map(str::chars).filter(|letter| !letter.is_ascii_digit()).take(24).collect()
}

/// Whether a person addresses someone in `line`.
fn speaks(line: &str) -> bool {
    let words = ["i", "we", "you", "my", "please", "here", "this", "never", "always", "don't"];
    line.split_whitespace().any(|word| words.iter().any(|known| known.eq_ignore_ascii_case(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thin(text: &str) -> String {
        thinned(text, &ranges(text), 300, 4, &*crate::tokens::load_counter("o200k_base").unwrap())
    }

    #[test]
    fn what_is_typed_before_between_and_after_two_logs_stays() {
        let log = |name: &str| -> String {
            let level = |line| if line == 70 { "ERROR disk full" } else { "INFO ok" };
            (0..150).map(|line| format!("10:{line:03} {name} {}\n", level(line))).collect()
        };
        let typed = ["Keep port 8443.\n", "and here is the second, never restart db\n", "Why?"];
        let thinned = thin(&[typed[0], &log("web"), typed[1], &log("db"), typed[2]].concat());
        assert!(typed.iter().all(|line| thinned.contains(line)), "{thinned}");
        assert!(thinned.len() < 700 && thinned.contains("db ERROR disk full"), "{thinned}");
    }

    #[test]
    fn a_long_typed_list_is_not_a_paste() {
        let item = |at| format!("- The service must answer request kind {at} within a second.\n");
        assert!(ranges(&(0..60).map(item).collect::<String>()).is_empty());
    }

    #[test]
    fn fenced_prose_one_line_of_data_and_a_whole_article_are_pastes() {
        let article = |sentences| "The river rose again that spring. ".repeat(sentences);
        let pastes = [
            format!("```\n{}\n```", article(90)),
            r#"{"id":17,"tags":["a","b"]},"#.repeat(200),
            article(2_000),
        ];
        for paste in pastes {
            let thinned = thin(&format!("Read this.\n{paste}\nWhat changed?"));
            assert!(thinned.len() < paste.len() / 3, "{thinned}");
            assert!(thinned.starts_with("Read this.") && thinned.ends_with("What changed?"));
        }
    }
}
