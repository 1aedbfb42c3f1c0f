//! The passages of an output: a definition, a paragraph, a traceback, or some rows.
//!
//! Each line is rated as a place to start one. A passage then ends at the first place that is good
//! enough for its size so far.

use std::ops::Range;

use super::{Piece, Shape};
use crate::text::names::without_line_number;
use crate::text::shorten::segments::segments;
use crate::text::{code, failure, prose};

/// An output of no more bytes is one passage.
const SHORT_OUTPUT: usize = 600;
/// Less than this at the end of an output joins the passage before it.
const LEAST_LAST: usize = 60;
/// How many different errors get a passage of their own, from each end of an output.
const ERRORS_AT_AN_END: usize = 4;
/// How many indented lines on each side explain an error.
const LINES_AROUND_ERROR: usize = 5;
/// After this many lines that are alike, a single line that is not stands out.
const LEAST_RUN: usize = 4;

/// How good a place the start of a line is to start a passage, from the worst.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
enum Break {
    /// It is inside a comment or a traceback.
    Never,
    /// It is inside a statement.
    Poor,
    Statement,
    Paragraph,
    Definition,
    /// It is at the edge of an error.
    Always,
}

impl Break {
    /// The bytes that a passage must have in order to end here.
    fn least_bytes(self) -> usize {
        match self {
            Self::Never => 2_400,
            Self::Poor => 700,
            Self::Statement => 320,
            Self::Paragraph => 170,
            Self::Definition => 80,
            Self::Always => 1,
        }
    }
}

/// What a line is the heading of.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Heads {
    Nothing,
    /// The lines below it that are indented further.
    Body,
    /// All lines up to the next such heading.
    Section,
}

/// A line, or a piece of a huge one.
struct Line {
    range: Range<usize>,
    start: Break,
    /// None for a blank line.
    indent: Option<usize>,
    heads: Heads,
    is_inside_line: bool,
    is_like_previous: bool,
    is_failure: bool,
}

/// The passages of `text`, which follow each other. With `may_fail` it is a log, not a source
/// file, so that a line which reads as an error is one.
pub(crate) fn of_output(text: &str, may_fail: bool) -> Vec<Piece> {
    if text.len() <= SHORT_OUTPUT {
        let has_error = may_fail && failure::errors(text).next().is_some();
        let shape = if has_error { Shape::Failure } else { Shape::Lines };
        return Vec::from_iter((!text.is_empty()).then(|| Piece::new(0..text.len(), shape)));
    }
    let mut lines = rated_lines(text);
    if may_fail {
        set_failures_apart(text, &mut lines);
    }
    let mut pieces = Vec::new();
    // The lines whose body or section is still open, outermost first, with the piece of each.
    let mut headings: Vec<(&Line, usize)> = Vec::new();
    let mut rest = &lines[..];
    while !rest.is_empty() {
        let (own, later) = rest.split_at(passage_length(rest, text.len()));
        let mut needs = None;
        let mut has_text = false;
        for line in own {
            let Some(indent) = line.indent else { continue };
            while headings.pop_if(|(heading, _)| ends(heading, line, indent)).is_some() {}
            if !std::mem::replace(&mut has_text, true) {
                needs = headings.last().map(|&(_, piece)| piece);
            }
            if line.heads != Heads::Nothing {
                headings.push((line, pieces.len()));
            }
        }
        let mut piece = Piece { needs, ..piece_of(text, own) };
        let is_heading = |line: &Line| {
            line.heads == Heads::Section
                || !text[line.range.clone()].contains(char::is_alphanumeric)
        };
        piece.stands_alone = !own.iter().all(is_heading);
        // A heading that later passages lean on is a piece of its own, so that it comes cheaply.
        if let Some(next) = later.iter().find(|line| line.indent.is_some())
            && let Some(&(heading, holder)) = headings.last()
            && holder == pieces.len()
            && !ends(heading, next, next.indent.unwrap_or(0))
            && heading.range.end < piece.range.end
            && piece.shape != Shape::Failure
        {
            let range = piece.range.start..heading.range.end;
            pieces.push(Piece { range, needs, stands_alone: false, shape: Shape::Title });
            piece.range.start = heading.range.end;
            piece.needs = Some(holder);
        }
        pieces.push(piece);
        rest = later;
    }
    pieces
}

/// Whether `line`, with this `indent`, is past what `heading` is the heading of.
fn ends(heading: &Line, line: &Line, indent: usize) -> bool {
    line.heads == Heads::Section || (heading.heads == Heads::Body && Some(indent) <= heading.indent)
}

/// How many of `lines` make the next passage.
fn passage_length(lines: &[Line], text_end: usize) -> usize {
    let start = lines[0].range.start;
    let may_end_before = |line: &Line| {
        let leaves_enough = text_end - line.range.start >= LEAST_LAST;
        // What stands between two errors, or before the first, may be too little to say anything.
        let is_crumb = !lines[0].is_failure && line.range.start - start < LEAST_LAST / 2;
        line.range.start - start >= line.start.least_bytes()
            && !is_crumb
            && (leaves_enough || line.start == Break::Always)
    };
    lines.iter().position(may_end_before).unwrap_or(lines.len())
}

fn piece_of(text: &str, lines: &[Line]) -> Piece {
    let repeats = lines.iter().filter(|line| line.is_like_previous).count();
    let range = lines[0].range.start..lines[lines.len() - 1].range.end;
    let shape = if lines.iter().any(|line| line.is_failure) {
        Shape::Failure
    } else if repeats * 4 > lines.len() * 3 || is_bookkeeping(&text[range.clone()]) {
        Shape::Filler
    } else {
        Shape::Lines
    };
    Piece::new(range, shape)
}

/// Whether `text` is JSON that is mostly hashes, times and empty members.
fn is_bookkeeping(text: &str) -> bool {
    if !text.contains("\":") {
        return false;
    }
    let says_nothing = |member: &&str| {
        let value = member
            .split_once("\":")
            .map_or("", |(_, value)| value)
            .trim_matches(['"', ' ', '}', ']', '\n']);
        let is_hash = value.len() >= 20
            && value.bytes().all(|byte| byte.is_ascii_hexdigit() || b"-:.TZ".contains(&byte));
        is_hash || ["null", "[", "{"].contains(&value)
    };
    text.split(',').filter(says_nothing).map(str::len).sum::<usize>() * 5 > text.len() * 2
}

fn rated_lines(text: &str) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::with_capacity(text.len() / 32);
    // Of the last line that was not blank: all of it, its code, and the file that a search gave.
    let mut previous = "";
    let mut previous_code = "";
    let mut previous_file = "";
    let mut follows_blank = false;
    let mut is_in_docstring = false;
    for range in segments(text) {
        let whole = &text[range.clone()];
        let is_inside_line = range.start > 0 && text.as_bytes()[range.start - 1] != b'\n';
        let indented = if is_inside_line { whole } else { without_line_number(whole) };
        let unindented = indented.trim_ascii_start();
        let code = unindented.trim_ascii_end();
        let mut line = Line {
            range,
            start: Break::Never,
            indent: None,
            heads: Heads::Nothing,
            is_inside_line,
            is_like_previous: false,
            is_failure: false,
        };
        if code.is_empty() {
            follows_blank = true;
            lines.push(line);
            continue;
        }
        let indent = indented.len() - unindented.len();
        let is_section = is_section_heading(code, follows_blank || lines.is_empty());
        let file = searched_file(whole, indented);
        line.indent = Some(indent);
        line.is_like_previous = are_alike(code, previous_code);
        line.heads = if is_inside_line {
            Heads::Nothing
        } else if is_section || (lines.is_empty() && is_table_header(text)) {
            Heads::Section
        } else if file.is_empty() && code::opens_body(code) {
            Heads::Body
        } else {
            Heads::Nothing
        };
        line.start = if is_inside_line {
            break_inside_line(previous, code)
        } else if is_in_docstring || (!follows_blank && code::leads_on(previous_code)) {
            Break::Never
        } else if line.heads != Heads::Nothing || (follows_blank && indent == 0) {
            Break::Definition
        } else if code::continues(previous_code, code) {
            Break::Poor
        } else if follows_blank || file != previous_file || code::is_comment(code) {
            Break::Paragraph
        } else {
            Break::Statement
        };
        is_in_docstring ^= code::toggles_docstring(code);
        previous = whole;
        previous_code = code;
        previous_file = file;
        follows_blank = false;
        lines.push(line);
    }
    lines
}

/// Between the pieces of a huge line, the start of a record or of a paragraph is the best place.
fn break_inside_line(previous: &str, piece: &str) -> Break {
    if piece.starts_with(['{', '[']) || previous.ends_with("\\n\\n") {
        Break::Paragraph
    } else if previous.ends_with("\\n") || previous.trim_end().ends_with([',', '.', '。']) {
        Break::Statement
    } else {
        Break::Poor
    }
}

/// The path before a search hit's line number, or nothing.
fn searched_file<'l>(line: &'l str, code: &str) -> &'l str {
    let prefix = &line[..line.len() - code.len()];
    if prefix.len() < 10 { "" } else { prefix.split_once(':').map_or("", |(file, _)| file) }
}

/// A Markdown heading, the start of a file's diff, or a test runner's rule with a name in it.
fn is_section_heading(line: &str, opens_paragraph: bool) -> bool {
    match line.as_bytes() {
        [b'#', b'#', ..] => opens_paragraph && line.trim_start_matches('#').starts_with(' '),
        [b'd', ..] => line.starts_with("diff --git "),
        [b'_', b'_', b'_', ..] => line.contains(' '),
        _ => false,
    }
}

/// Whether the first line of `text` names the columns of those below it.
fn is_table_header(text: &str) -> bool {
    let mut lines = text.lines();
    let (Some(header), Some(first), Some(second)) = (lines.next(), lines.next(), lines.next())
    else {
        return false;
    };
    let has_same_columns = |mark: char| {
        let columns = header.matches(mark).count();
        columns >= 2 && [first, second].iter().all(|row| row.matches(mark).count() >= columns)
    };
    let is_capitals = header.contains("  ") && !header.contains(char::is_lowercase);
    let is_rule = first.contains("---") && !first.contains(char::is_alphanumeric);
    !header.starts_with(|first: char| first.is_ascii_digit() || "{[<".contains(first))
        && header.contains(char::is_alphabetic)
        && !are_alike(header, first)
        && (is_capitals || is_rule || [',', '\t', '|'].into_iter().any(has_same_columns))
}

/// Whether two lines start the same, apart from their figures and padding.
fn are_alike(line: &str, other: &str) -> bool {
    const COMPARED: usize = 24;
    fn letters(line: &str) -> impl Iterator<Item = u8> {
        line.bytes().filter(|byte| !byte.is_ascii_digit() && *byte != b' ').take(COMPARED)
    }
    line.len().abs_diff(other.len()) <= 16 && letters(line).eq(letters(other))
}

/// Makes a passage of each of the first and the last errors, and of a line that breaks a long run.
fn set_failures_apart(text: &str, lines: &mut [Line]) {
    let line_at = |at: usize| lines.partition_point(|line| line.range.end <= at);
    let mut failures: Vec<usize> = failure::errors(text).map(line_at).collect();
    let mut run = 0;
    for (index, line) in lines.iter().enumerate() {
        let own = |index: usize| lines.get(index).map(|line| &text[line.range.clone()]);
        let breaks_run = run >= LEAST_RUN && !line.is_like_previous && line.indent.is_some();
        if breaks_run
            && let (Some(before), Some(after)) = (own(index - 1), own(index + 1))
            && are_alike(before, after)
            && lines.get(index + 2).is_some_and(|line| line.is_like_previous)
        {
            failures.push(index);
        }
        run = if line.is_like_previous { run + 1 } else { 0 };
    }
    failures.sort_unstable();
    let mut seen = rustc_hash::FxHashSet::default();
    failures.retain(|&at| seen.insert(text[lines[at].range.clone()].replace(char::is_numeric, "")));
    if failures.len() > 2 * ERRORS_AT_AN_END {
        failures.drain(ERRORS_AT_AN_END..failures.len() - ERRORS_AT_AN_END);
    }
    for at in failures {
        let is_detail = |line: &&Line| line.indent > lines[at].indent && !line.is_inside_line;
        let above = lines[..at].iter().rev().take(LINES_AROUND_ERROR).take_while(is_detail).count();
        let below = lines[at + 1..].iter().take(LINES_AROUND_ERROR).take_while(is_detail).count();
        let mut first = at - above;
        let mut end = at + below + 1;
        // A linter indents its findings under their file, and may explain one in a paragraph.
        let is_listed = first > 0
            && lines[first - 1].indent == Some(0)
            && text[lines[first].range.clone()].starts_with("  ")
            && !text[lines[first - 1].range.clone()].starts_with(' ');
        if first > 0 && text[lines[first - 1].range.clone()].contains("Traceback") {
            first -= 1;
        } else if is_listed {
            first -= 1;
            let is_explained =
                above + below == 0 && lines.get(end).is_some_and(|next| next.indent.is_none());
            let is_sentence = |line: &Line| prose::is_wordy(&text[line.range.clone()]);
            end += if is_explained && lines.get(end + 1).is_some_and(is_sentence) { 2 } else { 0 };
        }
        let follows_failure = first > 0 && lines[first - 1].is_failure;
        for line in &mut lines[first..end] {
            line.start = Break::Never;
            line.is_failure = true;
        }
        lines[first].start = if follows_failure { Break::Statement } else { Break::Always };
        if let Some(next) = lines[end..].iter_mut().find(|line| line.indent.is_some()) {
            next.start = Break::Always;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passages(text: &str) -> Vec<&str> {
        let found: Vec<&str> =
            of_output(text, true).into_iter().map(|piece| &text[piece.range]).collect();
        assert_eq!(found.concat(), text);
        found
    }

    #[test]
    fn a_definition_stays_with_its_whole_comment() {
        let function = |name: char| {
            format!(
                "// Rounds the {name} total once, at the very end,\n// and never a line.\n\
                 func round_{name}(total int) int {{\n\treturn half_to_even(total)\n}}\n\n"
            )
        };
        let functions: Vec<String> = ('a'..='j').map(function).collect();
        assert_eq!(passages(&functions.concat()), functions);
    }

    #[test]
    fn the_middle_of_a_long_definition_or_table_needs_its_heading() {
        let row = |at: usize| format!("    {},paid,{}\n", "north".repeat(1 + at % 3), at * 7);
        for heading in ["def settle(ledger):\n", "depot,status,amount\n"] {
            let text = heading.to_owned() + &(0..90).map(row).collect::<String>();
            let pieces = of_output(&text, false);
            assert_eq!(&text[pieces[0].range.clone()], heading);
            assert!(pieces.len() > 3 && pieces[1..].iter().all(|piece| piece.needs == Some(0)));
        }
    }

    #[test]
    fn an_error_or_an_odd_line_is_a_passage_with_what_explains_it() {
        let log: String = (0..40).map(|at| format!("10:{at:02} INFO served {at}\n")).collect();
        let traceback =
            "Traceback (most recent call last):\n  File \"a.py\", line 3\n    f()\nKeyError: 'x'\n";
        for failure in [traceback, "FATAL: no inodes\n", "10:41 Platte ist voll\n"] {
            assert!(passages(&format!("{log}{failure}{log}")).contains(&failure), "{failure}");
        }
    }
}
