//! Earlier blocks as sources, so that their lines compete with the turns since and facts do not
//! wear away by being summarised twice.

use jiff::civil::Date;

use super::record::{self, GAP};
use super::sources::{Call, Source, Voice};
use crate::stage::block::prompts::Prompt;
use crate::stage::work::{Action, Origin, RELEASED_OPEN_HEADING};
use crate::tokens::TokenCounter;
use crate::transcript::block::{Body, Label};
use crate::transcript::{PartId, Transcript};

/// How the lines start with which blocks explain themselves. They are no material.
const LEGENDS: [&str; 3] =
    ["A record of earlier turns", "Excerpts of what the assistant", "This record was made"];
/// The labels that version 1 also has for a line that a call passed, and for one that it got back.
const LINE_LABELS: [(&str, Voice); 2] = [(" + ", Voice::Written), (" > ", Voice::Output)];

/// The sources in the transcript's blocks. Blocks that stay need only show what they cover.
pub(super) fn of<'t>(transcript: &'t Transcript<'_>, reopens: bool) -> Vec<Source<'t>> {
    let mut sources = Vec::new();
    for block in &transcript.blocks {
        let turns = (block.header.turns.first(), block.header.turns.last());
        if reopens {
            let body = block.body();
            let lines =
                body.summary.lines().take_while(|line| !line.starts_with(RELEASED_OPEN_HEADING));
            let summary: Vec<&str> = lines.filter(|line| !is_legend(line)).collect();
            sources.push(Source::new(block.at, Voice::Summary, summary.join("\n").into(), turns));
            read_sections(&mut sources, block.at, &body, transcript.counter());
        } else {
            sources.push(Source::new(block.at, Voice::Harness, block.text.as_str().into(), turns));
        }
    }
    sources.iter_mut().for_each(|source| source.is_earlier = true);
    sources
}

/// Adds the prompts and the records of a block. Its state is read apart.
pub(super) fn read_sections(
    sources: &mut Vec<Source<'_>>,
    at: PartId,
    body: &Body,
    counter: &dyn TokenCounter,
) {
    let first = sources.len();
    for section in body.sections.iter().filter(|section| !section.is_reminder()) {
        match section.label {
            Label::Prompt(turn) => {
                let prompt = Prompt::new(at, turn, section.text.clone(), section.day, counter);
                sources.push(Source::of_prompt(prompt));
            }
            Label::Turns(first, last) => {
                // An older release wrote `…/` for any folder.
                let text = section.text.replace("…/", ".../");
                read_record(sources, &text, at, (first, last), section.day);
            }
            Label::State(_) => {}
        }
    }
    sources[first..].iter_mut().for_each(|source| source.is_earlier = true);
}

fn read_record(
    sources: &mut Vec<Source<'_>>,
    record: &str,
    at: PartId,
    turns: (usize, usize),
    day: Option<Date>,
) {
    let mut call = None;
    let entries = entries(record);
    let count = entries.len();
    for (number, (voice, mut text)) in entries.into_iter().enumerate() {
        if voice.is_prose() {
            // So that the gap still shows if the sentences on both sides of it stay.
            text = text.replace(&format!("{GAP} "), "\n…\n").replace(&format!("{GAP}\n"), "\n…\n");
        }
        if voice == Voice::Call {
            call = Some(call_told_by(&text, sources.len()));
        } else if !voice.is_of_call() {
            call = None;
        }
        let mut source = Source::new(at, voice, text.into(), turns);
        source.day = day;
        source.call = call;
        source.is_final = voice == Voice::Assistant && number + 1 == count;
        let name = source.text.split_once(": ").map(|(name, _)| name.to_owned());
        let is_name = |name: &String| {
            name.len() <= 24 && name.split([' ', '\n']).count() <= 2 && !name.contains('*')
        };
        if let Some(name) =
            name.filter(|name| is_name(name) && matches!(voice, Voice::User | Voice::Assistant))
        {
            source.take_speaker(&name);
        }
        sources.push(source);
    }
}

/// Each label of a record with its text. An indented line goes on with the one above it.
fn entries(record: &str) -> Vec<(Voice, String)> {
    let mut entries: Vec<(Voice, String)> = Vec::new();
    let mut has_line_labels = false;
    for line in record.lines() {
        let open = entries.last().map(|(voice, _)| *voice);
        let may_have_line_label = has_line_labels || open == Some(Voice::Call);
        let line_label =
            LINE_LABELS.iter().find_map(|&(label, voice)| Some((voice, line.strip_prefix(label)?)));
        let line_label = line_label.filter(|_| may_have_line_label);
        has_line_labels = line_label.is_some();
        let (voice, text, goes_on) = match (line_label, line.strip_prefix(' '), open) {
            (Some((voice, text)), ..) => (voice, text, open == Some(voice)),
            (None, Some(text), Some(voice)) => (voice, text, true),
            _ => {
                let (voice, text) = record::labelled(line).unwrap_or((Voice::Summary, line));
                (voice, text, false)
            }
        };
        match entries.last_mut().filter(|_| goes_on) {
            Some((_, open)) => open.extend([if open.is_empty() { "" } else { "\n" }, text]),
            None if is_legend(text) => {}
            None => entries.push((voice, text.to_owned())),
        }
    }
    entries
}

fn is_legend(line: &str) -> bool {
    LEGENDS.iter().any(|legend| line.starts_with(legend))
}

fn call_told_by(line: &str, source: usize) -> Call<'static> {
    let is_shell = line.starts_with('`');
    let (action, origin) = match line.split(' ').next() {
        Some("edited" | "tried" | "deleted") => (Action::Changed, Origin::Command),
        Some("read") => (Action::Read, Origin::File),
        _ => (Action::Ran, if is_shell { Origin::Command } else { Origin::Service }),
    };
    let has_failed =
        (line.contains(" → exit ") && !line.contains(" → exit 0")) || line.contains(" → failed");
    Call { source, action, origin, has_failed, is_shell, step: None }
}
