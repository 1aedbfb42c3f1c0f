//! The working state after a fold: what earlier blocks told, brought up to date by the turns since.

use super::notes::{self, Note};
use super::tasks::Task;
use super::{Action, Step};
use crate::text::{name_words, one_line};
use crate::transcript::{Fold, PartKind, Purpose, Role, Transcript};

#[derive(Default)]
pub(in crate::stage) struct State {
    /// The number of the last turn that it covers.
    pub(super) turn: usize,
    /// The open ones. There is no list if none was ever kept.
    pub(super) tasks: Option<Vec<Task>>,
    pub(super) plan: Option<Dated>,
    /// These four are oldest first.
    pub(super) instructions: Vec<(String, Dated)>,
    pub(super) changed: Vec<String>,
    pub(super) deeds: Vec<String>,
    pub(super) checks: Vec<Check>,
}

/// A text that loses its claim to room as the person moves on.
#[derive(Default)]
pub(super) struct Dated {
    pub text: String,
    pub turn: usize,
    pub prompts_since: usize,
}

pub(super) struct Check {
    pub subject: String,
    pub result: String,
    /// Files have changed since.
    pub is_outdated: bool,
}

impl State {
    /// The state where `fold` ends, from the turn at `in_scope` on. For replay it leaves out what
    /// a kept turn has since replaced.
    pub fn after(
        transcript: &Transcript<'_>,
        steps: &[Step],
        fold: &Fold,
        in_scope: usize,
        purpose: Purpose,
    ) -> Self {
        let mut state = Self::told_by(&transcript.blocks);
        let told_until = state.turn;
        let last = fold.turns.last().and_then(|&turn| transcript.turns().get(turn));
        state.turn = last.map_or(0, |turn| turn.number()).max(told_until);
        let last_call = steps.last().map_or(0, |step| step.at.message);
        let mut steps = steps.iter().peekable();
        for turn in
            transcript.turns().iter().skip(in_scope).filter(|turn| turn.number() > told_until)
        {
            let is_later = turn.number() > state.turn;
            if is_later && purpose == Purpose::Training {
                break;
            }
            for index in turn.messages() {
                let is_shown = !fold.removes(index);
                // In a chat, a plan is an answer like any other.
                let is_at_work = index <= last_call;
                if let Some(note) = state
                    .read(transcript, index, is_later)
                    .filter(|it| is_at_work || !matches!(it, Note::Plan(_)))
                {
                    state.take_note(&note, turn.number(), is_shown, is_later);
                }
                while let Some(step) = steps.next_if(|step| step.at.message <= index) {
                    if step.at.message == index {
                        state.take_step(step, is_shown, is_later);
                    }
                }
            }
        }
        state
    }

    /// The note in the text of a message, if it has one.
    fn read(&mut self, transcript: &Transcript<'_>, index: usize, is_later: bool) -> Option<Note> {
        let messages = transcript.messages();
        let message = &messages[index];
        if message.role() == Role::Assistant {
            return message.parts().iter().find_map(|part| notes::in_prose(&part.prose()));
        } else if message.is_prompt() {
            let dated = self.instructions.iter_mut().map(|(_, text)| text).chain(&mut self.plan);
            dated.for_each(|dated| dated.prompts_since += usize::from(!is_later));
            return None;
        }
        let is_text = |kind| message.role() == Role::User && kind == PartKind::Text;
        let part = message
            .parts()
            .iter()
            .find(|part| is_text(part.kind()) && !part.holds_only_blocks())?;
        let previous = &messages[index.checked_sub(1)?];
        let command = Some(previous).filter(|it| it.is_prompt()).map(|it| it.prompt_text());
        let command = command.filter(|typed| typed.starts_with('/') && message.is_meta);
        let turn = transcript.turn_number_of(index);
        let announced =
            self.instructions.last().filter(|(_, it)| it.text.is_empty() && it.turn + 1 >= turn);
        let text = part.own_text();
        let name = match (command, announced) {
            (Some(command), _) => command.split_whitespace().next()?.to_owned(),
            (None, Some((name, _)))
                if previous.is_answer() && (message.is_meta || part.is_instructions()) =>
            {
                name.clone()
            }
            _ if part.is_instructions() => name_of(&text),
            _ => return None,
        };
        Some(Note::Instructions { name, text: text.into_owned() })
    }

    /// A note that `is_shown` in a kept turn is not told again.
    fn take_note(&mut self, note: &Note, turn: usize, is_shown: bool, is_later: bool) {
        let dated = |text: &str| Dated { text: text.trim().to_owned(), turn, prompts_since: 0 };
        match note {
            Note::Tasks(change) if is_later => {
                let Some(list) = &mut self.tasks else { return };
                let mut later = list.clone();
                change.apply(&mut later);
                list.retain(|task| later.iter().any(|open| open.text == task.text));
                self.tasks.take_if(|list| list.is_empty() && !later.is_empty());
            }
            Note::Tasks(change) => change.apply(self.tasks.get_or_insert_default()),
            Note::Plan(text) => self.plan = (!is_shown).then(|| dated(text)),
            Note::Instructions { name, text } => {
                self.instructions.retain(|(known, _)| known != name);
                if !is_shown || text.is_empty() && !is_later {
                    self.instructions.push((name.clone(), dated(text)));
                }
            }
        }
    }

    fn take_step(&mut self, step: &Step, is_shown: bool, is_later: bool) {
        if let Some(note) = &step.note {
            self.take_note(note, step.turn, is_shown, is_later);
        }
        if !step.changed.is_empty() {
            self.checks.iter_mut().for_each(|check| check.is_outdated = true);
        }
        self.changed.extend(step.changed.iter().filter(|_| !is_later).cloned());
        let Some(outcome) = step.outcome.as_ref().filter(|outcome| !outcome.was_refused) else {
            return;
        };
        let subject = || {
            if step.program.is_empty() {
                step.subject.clone()
            } else {
                format!("`{}`", step.program)
            }
        };
        let result = || format!("{} (turn {})", outcome.arrow(), step.turn);
        if step.action == Action::Acted && !outcome.has_failed && !is_later {
            self.deeds.push(subject() + &result());
        } else if step.action == Action::Checked {
            let subject = subject();
            self.checks.retain(|check| check.subject != subject);
            self.checks.extend((!is_later).then(|| Check {
                subject,
                result: result(),
                is_outdated: false,
            }));
            self.checks.drain(..self.checks.len().saturating_sub(MOST_CHECKS));
        }
    }
}

/// Older ones are mostly the same tests, selected another way.
const MOST_CHECKS: usize = 4;

/// What loaded instructions call themselves.
fn name_of(instructions: &str) -> String {
    let tagged = instructions.split_once("<name>").and_then(|(_, rest)| rest.split_once("</name>"));
    let first_line = instructions.trim_start().lines().next().unwrap_or("");
    let name =
        tagged.map_or(first_line.rsplit(": ").next().unwrap_or(first_line), |(name, _)| name);
    one_line(if name_words(name).is_empty() { "instructions" } else { name }, 120)
}
