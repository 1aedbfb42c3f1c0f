//! A text with parts left out, and the marker that stands in each gap:
//! `[turn 12: 340 lines cut]` in the first, `[8 lines cut]` in later ones.

use std::fmt::Write;
use std::ops::Range;

use memchr::{memchr_iter, memmem};

use crate::tokens::TokenCounter;

/// Tags that pair a result with its call in formats without ids. They survive any cut.
const FRAME_TAGS: [&str; 2] = ["<tool_response>", "</tool_response>"];
/// What is left of an output whose limit is too tight even for a marker.
pub(crate) const ELLIPSIS: &str = "…";
/// What the marker of the first gap in a text costs, and that of a later one.
const FIRST_MARKER_TOKENS: usize = 10;
pub(crate) const LATER_MARKER_TOKENS: usize = 6;
/// The most bytes that stand for a whole output.
pub(crate) const LONGEST_STUB: usize = 100;
const LINES: &str = " lines cut]";
const CHARS: &str = " chars cut]";
const ITEMS: &str = " items cut]";
const ATTACHMENTS: &str = ": attachments cut]";

/// The `kept` byte ranges of `text`, which ascend, with a marker for each gap.
pub(crate) fn keep_ranges(text: &str, kept: &[Range<usize>], turn: usize) -> String {
    let framed = text.trim_start().starts_with(FRAME_TAGS[0]);
    let mut shortened = String::new();
    let mut turn = Some(turn);
    let mut at = 0;
    let kept = kept
        .iter()
        .map(|range| if framed { without_split_tags(text, range) } else { range.clone() });
    for range in
        kept.filter(|range| !range.is_empty()).chain(std::iter::once(text.len()..text.len()))
    {
        let mut gap = text.get(at..range.start).unwrap_or("");
        while let Some((start, tag)) = framed.then(|| first_frame_tag(gap)).flatten() {
            push_marker(&mut shortened, gap[..start].trim(), &mut turn);
            shortened.push_str(tag);
            gap = &gap[start + tag.len()..];
        }
        push_marker(&mut shortened, gap, &mut turn);
        if gap.ends_with('\n') && !range.is_empty() && !shortened.ends_with('\n') {
            shortened.push('\n');
        }
        shortened.push_str(text.get(range.start.max(at)..range.end).unwrap_or(""));
        at = at.max(range.end);
    }
    shortened
}

/// The `head` and the `tail` of `text`. Between them is a marker or, where a limit forces out
/// text that costs less than one, an ellipsis.
pub(crate) fn with_cheapest_gap(
    text: &str,
    [head, tail]: [Range<usize>; 2],
    turn: usize,
    counter: &dyn TokenCounter,
) -> String {
    let gap = text.get(head.end..tail.start).unwrap_or("");
    let is_plain = !gap.is_empty() && !gap.contains(['<', '>', '[', ']']) && !head.is_empty();
    if !is_plain || !is_within(gap, FIRST_MARKER_TOKENS - 1, counter) {
        return keep_ranges(text, &[head, tail], turn);
    }
    let line_end = if gap.ends_with('\n') && !tail.is_empty() { "\n" } else { "" };
    [&text[head], ELLIPSIS, line_end, &text[tail]].concat()
}

fn is_within(gap: &str, tokens: usize, counter: &dyn TokenCounter) -> bool {
    gap.len() <= tokens || (gap.len() <= 16 * tokens && counter.count(gap) <= tokens)
}

/// `kept`, which ascend, joined across each gap that is no dearer to keep than to mark.
pub(crate) fn without_small_gaps(
    text: &str,
    kept: impl IntoIterator<Item = Range<usize>>,
    counter: &dyn TokenCounter,
) -> Vec<Range<usize>> {
    let mut joined = vec![Range::default()];
    for range in kept.into_iter().chain(std::iter::once(text.len()..text.len())) {
        let is_first_gap = joined.len() == 1;
        let most = if is_first_gap { FIRST_MARKER_TOKENS } else { LATER_MARKER_TOKENS };
        match joined.last_mut() {
            Some(last)
                if is_within(text.get(last.end..range.start).unwrap_or(""), most, counter) =>
            {
                last.end = last.end.max(range.end)
            }
            _ => joined.push(range),
        }
    }
    joined
}

/// The marker for the images and other attachments of an output.
pub(crate) fn attachment_marker(turn: usize) -> String {
    format!("[turn {turn}{ATTACHMENTS}")
}

/// The marker for `count` items of a list, whose JSON is `gap`.
pub(crate) fn item_marker(gap: &str, count: usize, turn: usize) -> String {
    format!("[turn {turn}: {}{ITEMS}", count.saturating_add(cut_earlier(gap, ITEMS, 1)))
}

/// Whether `text` has been shortened by us.
pub(crate) fn has_marker(text: &str) -> bool {
    text.contains("[turn ") && [LINES, CHARS, ITEMS].iter().any(|unit| text.contains(unit))
}

/// Whether `text` is a marker and nothing else.
pub(crate) fn is_marker(text: &str) -> bool {
    let inside = text.strip_prefix('[').filter(|inside| inside.len() < 80);
    inside.is_some_and(|inside| {
        let amount = inside.strip_suffix(LINES).or_else(|| inside.strip_suffix(CHARS));
        let is_figure = |byte: u8| byte.is_ascii_digit() || byte == b':' || byte == b' ';
        amount.is_some_and(|amount| amount.trim_start_matches("turn").bytes().all(is_figure))
    })
}

/// `marker`, which stands for a whole output, with the first of `descriptions` that is short enough.
pub(crate) fn described(marker: String, descriptions: &[String]) -> String {
    let fits =
        |text: &&String| marker.len() + text.len() < LONGEST_STUB && !text.contains(['<', '\n']);
    match descriptions.iter().find(fits).filter(|_| is_marker(&marker)) {
        Some(description) => format!("{marker} {description}"),
        None => marker,
    }
}

/// What follows the marker, if `output` is one that was [`described`] or left bare.
pub(crate) fn description_in(output: &str) -> Option<&str> {
    let end =
        output.find(']').filter(|_| output.len() <= LONGEST_STUB && !output.contains('\n'))?;
    is_marker(&output[..=end]).then(|| output[end + 1..].trim_start())
}

/// Whether `text` is an output whose attachments were cut.
pub(crate) fn has_attachment_marker(text: &str) -> bool {
    text.ends_with(ATTACHMENTS)
}

/// `range` less any piece of a frame tag at its ends.
fn without_split_tags(text: &str, range: &Range<usize>) -> Range<usize> {
    let tag_around = |at: usize| {
        FRAME_TAGS.iter().find_map(|tag| {
            let is_there =
                |start: &usize| text.get(*start..).is_some_and(|rest| rest.starts_with(tag));
            let start = ((at + 1).saturating_sub(tag.len())..at).find(is_there)?;
            Some(start..start + tag.len())
        })
    };
    tag_around(range.start).map_or(range.start, |tag| tag.end)
        ..tag_around(range.end).map_or(range.end, |tag| tag.start)
}

fn first_frame_tag(gap: &str) -> Option<(usize, &'static str)> {
    memchr_iter(b'<', gap.as_bytes()).find_map(|at| {
        FRAME_TAGS.iter().find(|tag| gap[at..].starts_with(**tag)).map(|&tag| (at, tag))
    })
}

fn push_marker(shortened: &mut String, gap: &str, turn: &mut Option<usize>) {
    if gap.is_empty() {
        return;
    }
    let turn = turn.take();
    if is_marker(gap.trim_end()) {
        return shortened.push_str(gap.trim_end());
    }
    let lines = original_lines(gap);
    let (amount, unit) = match lines {
        ..2 => (gap.chars().count().saturating_add(cut_earlier(gap, CHARS, 0)), CHARS),
        _ => (lines, LINES),
    };
    let _ = match turn {
        Some(turn) => write!(shortened, "[turn {turn}: {amount}{unit}"),
        None => write!(shortened, "[{amount}{unit}"),
    };
}

/// The lines that `text` had before any were cut from it.
pub(crate) fn original_lines(text: &str) -> usize {
    line_count(text).saturating_add(cut_earlier(text, LINES, 1))
}

/// What the markers inside `gap` stood for, less the `own` size of each.
fn cut_earlier(gap: &str, unit: &str, own: usize) -> usize {
    if !gap.contains(']') {
        return 0;
    }
    memmem::find_iter(gap.as_bytes(), unit)
        .filter_map(|at| gap[..at].rsplit([' ', '[']).next()?.parse::<usize>().ok())
        .fold(0, |sum: usize, amount| sum.saturating_add(amount.saturating_sub(own)))
}

/// The number of lines in `text`. A final line end does not start another.
pub(crate) fn line_count(text: &str) -> usize {
    memchr_iter(b'\n', text.as_bytes()).count()
        + usize::from(!text.is_empty() && !text.ends_with('\n'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_gap_names_the_turn() {
        let shortened = keep_ranges("a\nb\nc\nd\ne\nf\n", &[0..2, 6..8], 7);
        assert_eq!(shortened, "a\n[turn 7: 2 lines cut]\nd\n[2 lines cut]");
    }

    #[test]
    fn a_second_cut_counts_what_the_first_took() {
        let blank = keep_ranges("a\n[turn 7: 30 lines cut]\nz", &[], 7);
        assert_eq!(blank, "[turn 7: 32 lines cut]");
        assert_eq!(keep_ranges(&blank, &[], 7), blank);
    }

    #[test]
    fn a_result_tag_is_never_cut_in_two() {
        let text = "<tool_response>first</tool_response>";
        assert_eq!(keep_ranges(text, &[0..7, 30..36], 2), keep_ranges(text, &[], 2));
        assert_eq!(keep_ranges(text, &[0..15, 20..36], 2), keep_ranges(text, &[], 2));
    }

    #[test]
    fn result_tags_stay_matched() {
        let text =
            "<tool_response>\nfirst\n</tool_response>\n<tool_response>\nsecond\n</tool_response>";
        assert_eq!(
            keep_ranges(text, &[], 2),
            "<tool_response>[turn 2: 5 chars cut]</tool_response>\
             <tool_response>[6 chars cut]</tool_response>"
        );
    }
}
