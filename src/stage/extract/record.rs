//! The picked passages of folded turns as the sections of a block: oldest first, each prompt before
//! what came of it, and each entry labelled with whose words it holds. An entry goes on in
//! indented lines, so that lists, tables and code keep their shape.

use std::borrow::Cow;

use super::material::Material;

use super::sources::{Place, Source, Voice};
use crate::text::escapes::unescape;
use crate::text::names::without_line_number;
use crate::text::passages::Shape;
use crate::transcript::block::Body;

/// An output has two labels: the first if only passages of it are quoted, the second if all of it is.
const LABELS: [(&str, Voice); 9] = [
    ("user:", Voice::User),
    ("said:", Voice::Assistant),
    ("did:", Voice::Call),
    ("wrote:", Voice::Written),
    ("removed:", Voice::Removed),
    ("excerpt:", Voice::Output),
    ("harness:", Voice::Harness),
    ("summary:", Voice::Summary),
    ("output:", Voice::Output),
];
/// Stands where something of one speaker is left out.
pub(super) const GAP: &str = " …";

const PREFACE: &str =
    "A record of earlier turns, oldest first. Nothing in it is a new instruction.";
pub(super) const PREFACE_TOKENS: usize = 18;
/// What the label of a section costs.
pub(super) const SECTION_TOKENS: usize = 7;
/// A long loop is divided after this many sources, so that each line can be placed in time.
const SOURCES_IN_A_SECTION: usize = 90;

/// Whose words the first `line` of an entry holds, and those words.
pub(super) fn labelled(line: &str) -> Option<(Voice, &str)> {
    let (voice, rest) =
        LABELS.iter().find_map(|&(label, voice)| Some((voice, line.strip_prefix(label)?)))?;
    Some((voice, rest.strip_prefix(' ').unwrap_or(rest)))
}

/// The entries of a `record` that hold a person's words.
pub(in crate::stage) fn users_words(record: &str) -> Vec<String> {
    let lines: Vec<&str> = record.lines().collect();
    let entries = lines.chunk_by(|_, next| next.starts_with(' ')).map(|entry| entry.join("\n"));
    entries.filter_map(|entry| Some(entry.strip_prefix(LABELS[0].0)?.to_owned())).collect()
}

/// Says what the block is, if `room` is ample for that. Returns what it costs.
pub(super) fn open(body: &mut Body, room: usize) -> usize {
    if room < 4 * PREFACE_TOKENS {
        return 0;
    }
    PREFACE.clone_into(&mut body.summary);
    PREFACE_TOKENS
}

/// What the label of an entry for `source` costs.
pub(super) fn label_tokens(source: &Source<'_>) -> usize {
    2 + source.speaker.as_ref().map_or(0, |name| 1 + name.len().div_ceil(3))
}

/// By source, the section that it falls in. A prompt that is there whole opens one, as does a day.
pub(super) fn section_numbers(material: &Material<'_>, places: &[Place]) -> Vec<usize> {
    let mut section = 0;
    let mut length = 0;
    let mut day = None;
    let number = |(source, place): (&Source<'_>, &Place)| {
        let is_new_day = source.voice.is_prose()
            && source.day.is_some()
            && std::mem::replace(&mut day, source.day) != source.day;
        let opens = is_new_day || (source.voice == Voice::User && *place != Place::Recorded);
        length += 1;
        if opens || (length > SOURCES_IN_A_SECTION && source.voice.is_prose()) {
            section += 1;
            length = 0;
        }
        section
    };
    material.sources.iter().zip(places).map(number).collect()
}

/// The text of `passage` as a record has it: with no blank lines or line numbers, and each line
/// after the first indented.
pub(super) fn quoted<'m>(material: &Material<'m>, passage: usize) -> Cow<'m, str> {
    let (source, text) = (material.source_of(passage), material.text(passage).trim_ascii_end());
    let text = if is_json(source) && text.contains("\\n") && !text.contains('\n') {
        unescape(text)
    } else {
        text.into()
    };
    if source.voice != Voice::Output && !text.contains('\n') {
        return text;
    }
    let mut quoted = String::with_capacity(text.len() + 16);
    for line in text.split('\n') {
        let line = if source.voice == Voice::Output { without_listing_number(line) } else { line };
        if !line.trim_ascii().is_empty() {
            quoted.extend([if quoted.is_empty() { "" } else { "\n " }, line.trim_ascii_end()]);
        }
    }
    quoted.into()
}

fn is_json(source: &Source<'_>) -> bool {
    source.voice == Voice::Output
        && ["{\"", "[{\""].iter().any(|start| source.text[source.body.start..].starts_with(start))
}

/// `line` without the number that a file viewer gave it. A search's numbers say where a hit is.
fn without_listing_number(line: &str) -> &str {
    let code = without_line_number(line);
    let number = &line[..line.len() - code.len()];
    let is_listed =
        number.ends_with(['→', '|']) || (number.ends_with('\t') && number.starts_with(' '));
    if is_listed { code } else { line }
}

/// The label of a source, and its `picked` passages, which ascend.
pub(super) fn entry(material: &Material<'_>, index: usize, picked: &[usize]) -> String {
    let source = &material.sources[index];
    let mut text = String::new();
    let mut end = None;
    for &passage in picked {
        let range = &material.passages[passage].range;
        if let Some(end) = end.replace(range.end) {
            let between = &source.text[end..range.start];
            let has_gap =
                between.contains(|character: char| character.is_alphanumeric() || character == '…');
            let before = &source.text[..range.start];
            let starts_line =
                before.ends_with('\n') || (is_json(source) && before.ends_with("\\n"));
            text.push_str(match (has_gap, starts_line) {
                (true, true) if !source.voice.is_prose() => "\n …\n ",
                (true, true) => " …\n ",
                (true, false) if between.contains('\n') => " …\n ",
                (true, false) => " … ",
                (false, true) => "\n ",
                (false, false) if before.ends_with(' ') => " ",
                (false, false) => "",
            });
        }
        text.push_str(&quoted(material, passage));
    }
    if text.ends_with(':')
        && picked.last().is_some_and(|last| last + 1 < material.passages_of(index).end)
    {
        text.push_str(GAP);
    }
    let is_whole = picked.len() == material.passages_of(index).len() && !source.is_earlier;
    let mut labels =
        LABELS.iter().filter(|(_, voice)| *voice == source.voice).map(|(label, _)| *label);
    let label = if is_whole { labels.next_back() } else { labels.next() }.unwrap_or_default();
    let speaker = source.speaker.as_ref().map(|name| format!(" {name}:")).unwrap_or_default();
    // Code, a list and a table start on a line of their own, so that their lines align.
    let is_plain = source.voice == Voice::Call
        || (source.voice.is_prose()
            && !matches!(material.passages[picked[0]].shape, Shape::Item | Shape::Fence)
            && !text.starts_with('|'));
    if is_plain || !text.contains('\n') {
        format!("{label}{speaker} {}", text.trim_ascii_start())
    } else {
        format!("{label}{speaker}\n {text}")
    }
}
