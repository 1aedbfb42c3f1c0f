//! Earlier blocks as passages, so that their lines compete with the turns since and facts do not
//! wear away by being summarised twice.

use super::passages::{self, Passage, Voice};
use super::record::{self, DID, GAP, NOTICE, PASSED, RETURNED, SAID, SUMMARY};
use crate::stage::block::prompts::{self, Prompt};
use crate::stage::work::{Action, RELEASED_OPEN_HEADING};
use crate::tokens::TokenCounter;
use crate::transcript::block::{Body, Label};
use crate::transcript::{PartId, Transcript};

/// Adds the passages of the transcript's blocks. Blocks that stay need only show what they cover.
pub(super) fn add_to(passages: &mut Vec<Passage<'_>>, transcript: &Transcript<'_>, reopens: bool) {
    for block in &transcript.blocks {
        let turns = (block.header.turns.first(), block.header.turns.last());
        if reopens {
            let body = block.body();
            read_summary(passages, block.at, &body.summary, turns);
            read_sections(passages, block.at, &body, transcript.counter());
        } else {
            passages.push(earlier(block.at, Voice::Harness, &block.text, turns));
        }
    }
    passages::put_in_order(passages);
}

/// Adds the prompts and the lines of a block. Its state is read apart.
pub(super) fn read_sections(
    passages: &mut Vec<Passage<'_>>,
    at: PartId,
    body: &Body,
    counter: &dyn TokenCounter,
) {
    for section in &body.sections {
        match section.label {
            Label::Prompt(turn) if !prompts::is_reminder(&section.text) => {
                let prompt = Prompt::new(at, turn, section.text.clone(), counter);
                passages.push(Passage { is_earlier: true, ..Passage::of_prompt(prompt) });
            }
            Label::Turns(first, last) => {
                let start = passages.len();
                section
                    .text
                    .lines()
                    .for_each(|line| read_line(passages, start, at, line, (first, last)));
                let last_word =
                    passages[start..].last_mut().filter(|it| it.voice == Voice::Assistant);
                last_word.into_iter().for_each(|said| said.is_final = true);
            }
            _ => {}
        }
    }
}

/// A summary that a model or another stage wrote, or a digest with a heading for each kind of line.
fn read_summary(passages: &mut Vec<Passage<'_>>, at: PartId, summary: &str, turns: (usize, usize)) {
    let start = passages.len();
    let mut heading = "";
    let is_read = |line: &&str| {
        !line.starts_with("A record of earlier turns") && !line.starts_with(" names: ")
    };
    for line in
        summary.lines().take_while(|it| !it.starts_with(RELEASED_OPEN_HEADING)).filter(is_read)
    {
        let verb = [("Files changed", "edited "), ("Files read", "read "), ("Calls made", "")]
            .into_iter()
            .find_map(|(title, verb)| heading.starts_with(title).then_some(verb));
        let line = match (line.strip_prefix("- "), verb) {
            (Some(entry), Some(verb)) => format!("{DID}{verb}{entry}"),
            (Some(entry), None) if heading.starts_with("The assistant said") => {
                format!("{SAID}{entry}")
            }
            _ if [
                "Files changed (",
                "Files read",
                "Calls made",
                "The assistant said:",
                "Other names seen:",
            ]
            .iter()
            .any(|it| line.starts_with(it))
                && line.ends_with(':') =>
            {
                heading = line;
                continue;
            }
            _ if heading.starts_with("Other names") => continue,
            _ => line.replacen(" $ ", PASSED, usize::from(line.starts_with(" $ "))),
        };
        read_line(passages, start, at, &line, turns);
    }
}

/// Adds a line to the passages of its section, which begin at `start`.
fn read_line(
    passages: &mut Vec<Passage<'_>>,
    start: usize,
    at: PartId,
    line: &str,
    turns: (usize, usize),
) {
    // Each call needs an address of its own for its output to name.
    let own = PartId { part: usize::MAX - passages.len(), ..at };
    let call_at =
        (start..passages.len()).rev().take(2).find(|&it| passages[it].voice == Voice::Call);
    let (voice, text) = [
        (DID, Voice::Call),
        (PASSED, Voice::Call),
        (RETURNED, Voice::Output),
        (SAID, Voice::Assistant),
        (NOTICE, Voice::Harness),
        (SUMMARY, Voice::Summary),
    ]
    .into_iter()
    .find_map(|(label, voice)| Some((voice, line.strip_prefix(label)?)))
    .or_else(|| Some((Voice::User, record::users_words(line)?)))
    .unwrap_or((Voice::Summary, line));
    let continued = match voice {
        Voice::Call if line.starts_with(PASSED) => call_at,
        Voice::Output | Voice::Summary => (start..passages.len()).next_back(),
        _ => None,
    };
    if let Some(open) = continued.map(|it| &mut passages[it]).filter(|open| open.voice == voice) {
        open.text.to_mut().extend([text, "\n"]);
        (open.quotable, open.tokens) = (open.text.len(), open.text.len() / 4);
        return;
    }
    let text = match voice.is_prose() {
        true => text.replace(GAP, "\n…\n").replace(". - ", ".\n- ").replace(": - ", ":\n- ") + "\n",
        false => format!("{text}\n"),
    };
    let mut passage = earlier(if voice == Voice::Call { own } else { at }, voice, &text, turns);
    match (voice, call_at.map(|it| &passages[it])) {
        (Voice::Call, _) => {
            passage.has_failed = text.contains(" → exit ") || text.contains(" → failed");
            passage.is_shell = text.starts_with('`');
            passage.action = match text.split(' ').next() {
                Some("edited" | "tried") => Action::Changed,
                Some("read") => Action::Read,
                _ => Action::Ran,
            };
        }
        (Voice::Output, Some(call)) => {
            (passage.call, passage.action) = (Some(call.at), call.action);
            (passage.has_failed, passage.is_shell) = (call.has_failed, call.is_shell);
        }
        (Voice::User, _) => {
            let is_name = |name: &&str| name.len() <= 24 && name.split(' ').count() <= 2;
            passage.speaker_bytes =
                text.split_once(": ").map(|it| it.0).filter(is_name).map_or(0, |it| it.len() + 2);
        }
        _ => {}
    }
    passages.push(passage);
}

fn earlier(at: PartId, voice: Voice, text: &str, turns: (usize, usize)) -> Passage<'static> {
    Passage { is_earlier: true, ..Passage::new(at, voice, text.to_owned().into(), turns) }
}
