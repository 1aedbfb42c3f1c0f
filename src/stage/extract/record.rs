//! The picked passages of folded turns as the sections of a block: oldest first, each prompt before
//! what came of it, and each entry labelled with whose words it holds. An entry goes on in
//! indented lines, so that lists, tables and code keep their shape.

use std::borrow::Cow;

use super::material::Material;
use super::select::Selection;
use super::sources::{Place, Source, Voice};
use crate::text::escapes::unescape;
use crate::text::names::without_line_number;
use crate::text::passages::Shape;
use crate::transcript::block::{Body, Label, Section};

/// The label of an output that is there whole is the last.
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
    let (mut section, mut length, mut day) = (0, 0, None);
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

/// The sections for what `selection` has picked, and its state.
pub(super) fn sections(selection: &Selection<'_>) -> Vec<Section> {
    let Selection { material, places, .. } = selection;
    let mut picked: Vec<Vec<usize>> = vec![Vec::new(); places.len()];
    for &passage in selection.picks.iter().flat_map(|pick| &pick.passages) {
        picked[material.passages[passage].source].push(passage);
    }
    let is_reminded = |source: &Source<'_>| {
        selection
            .reminder
            .as_ref()
            .zip(source.prompt.as_ref())
            .is_some_and(|(one, other)| (one.at, one.turn) == (other.at, other.turn))
    };
    let is_told = |&index: &usize| match places[index] {
        Place::Recorded => !picked[index].is_empty(),
        Place::Stays => is_reminded(&material.sources[index]),
        place => place == Place::Quoted,
    };
    let mut order: Vec<usize> = (0..places.len()).filter(is_told).collect();
    // The output of one of several calls goes under its own.
    let leader = |index: usize| {
        let source = &material.sources[index];
        source.call.filter(|_| source.voice.is_of_call()).map_or(index, |call| call.source)
    };
    order.sort_by_key(|&index| leader(index));

    let numbers = section_numbers(material, places);
    let mut sections: Vec<Section> = Vec::new();
    let (mut open, mut last_call) = (None, None);
    for index in order {
        let source = &material.sources[index];
        if let Some(prompt) = source.prompt.as_deref().filter(|_| places[index] != Place::Recorded)
        {
            let reminder = selection.reminder.as_ref().filter(|_| places[index] == Place::Stays);
            sections.push(reminder.unwrap_or(prompt).section());
            open = None;
            continue;
        }
        if open.replace(numbers[leader(index)]) != Some(numbers[leader(index)]) {
            let label = Label::Turns(source.turns.0, source.turns.1);
            sections.push(Section { label, text: String::new(), day: source.day });
            last_call = None;
        }
        let Some(Section { label: Label::Turns(_, last), text, .. }) = sections.last_mut() else {
            continue;
        };
        *last = source.turns.1.max(*last);
        // Edits of one file in a row stand under one line.
        if source.voice == Voice::Call
            && last_call.replace(&source.text) == Some(&source.text)
            && !source.text.starts_with('`')
        {
            continue;
        } else if source.voice.is_prose() {
            last_call = None;
        }
        picked[index].sort_unstable();
        text.extend([
            if text.is_empty() { "" } else { "\n" },
            &entry(material, index, &picked[index]),
        ]);
    }
    sections.extend(selection.state.clone());
    sections
}

/// The label of a source, and its `picked` passages, which ascend.
fn entry(material: &Material<'_>, index: usize, picked: &[usize]) -> String {
    let source = &material.sources[index];
    let mut text = String::new();
    let mut end = None;
    for &passage in picked {
        let range = &material.passages[passage].range;
        if let Some(end) = end.replace(range.end) {
            let has_gap = source.text[end..range.start]
                .contains(|it: char| it.is_alphanumeric() || it == '…');
            let before = &source.text[..range.start];
            let starts_line =
                before.ends_with('\n') || (is_json(source) && before.ends_with("\\n"));
            text.push_str(match (has_gap, starts_line) {
                (true, true) if !source.voice.is_prose() => "\n …\n ",
                (true, true) => " …\n ",
                (true, false) if source.text[end..range.start].contains('\n') => " …\n ",
                (true, false) => " … ",
                (false, true) => "\n ",
                (false, false) if source.text[..range.start].ends_with(' ') => " ",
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
