//! The working state after a fold: what earlier blocks told, brought up to date by the turns since.
//! A false line is worse than a missing one, so whatever may no longer hold is dropped.

use super::action::FileEvent;
use super::files::Files;
use super::notes::{self, Note};
use super::paths::{is_scratch, name_of};
use super::tasks::Task;
use super::{Action, Step};
use crate::chain::Context;
use crate::text::{has_any, name_words, one_line};
use crate::transcript::{Fold, PartKind, Purpose, Role, Transcript};

/// Older checks are mostly of code that has changed since.
const MOST_CHECKS: usize = 3;
const TURNS_OF_A_CHECK: usize = 25;
/// A plan that the model made for itself in passing is overtaken after this many turns.
const TURNS_OF_A_PASSING_PLAN: usize = 12;
/// After this many commands that name no folder, the last one named says little.
const COMMANDS_IN_A_FOLDER: usize = 3;

#[derive(Default)]
pub(in crate::stage) struct State {
    /// The number of the last turn that it covers.
    pub(super) turn: usize,
    pub(super) folder: Option<String>,
    pub(super) branch: Option<String>,
    /// Where the command ran that showed the branch, if it said.
    pub(super) branch_folder: Option<String>,
    /// The open ones.
    pub(super) tasks: Vec<Task>,
    /// An earlier block lists open items, so this state must say that they are closed.
    pub(super) had_tasks: bool,
    pub(super) plan: Option<AgentPlan>,
    pub(super) files: Files,
    /// These four are oldest first. Instructions have a name, and their text while it is in force.
    pub(super) instructions: Vec<(String, String)>,
    pub(super) deeds: Vec<String>,
    pub(super) running: Vec<Running>,
    pub(super) checks: Vec<Check>,
    /// The names of files with instructions that the agent works on, and does not follow.
    source_names: Vec<String>,
    /// How many new requests have come since the list of tasks was last touched.
    requests_since_tasks: usize,
    /// The folder that a command last named, and how many have named none since.
    last_named: Option<String>,
    commands_since_folder: usize,
}

#[derive(Default)]
pub(super) struct AgentPlan {
    pub text: String,
    pub turn: usize,
    /// It was only said on the way to a call, and nobody has answered it.
    is_in_passing: bool,
    is_begun: bool,
}

pub(super) struct Running {
    pub ids: Vec<String>,
    /// What it is, and when it started.
    pub job: String,
    pub turn: usize,
}

pub(super) struct Check {
    pub program: String,
    pub subject: String,
    pub result: String,
    pub turn: usize,
    /// Files have changed since.
    pub is_outdated: bool,
}

/// Where a message stands against the fold.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Position {
    Folded,
    /// It stays, before the end of the fold.
    Shown,
    /// It stays, after the fold. It adds nothing to the state, but may make a line untrue.
    Later,
}

impl State {
    /// The state where `fold` ends, from the first turn in scope on. For replay it leaves out what
    /// a kept turn has since replaced. `definitions` gives those of note that a step read or wrote.
    pub fn after(
        context: &Context<'_>,
        steps: &[Step],
        fold: &Fold,
        definitions: &dyn Fn(&Step) -> Vec<String>,
    ) -> Self {
        let transcript = context.transcript();
        let in_scope = context.budget.zones().in_scope;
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
            if is_later && context.purpose() == Purpose::Training {
                break;
            }
            for index in turn.messages() {
                let position = match (is_later, fold.removes(index)) {
                    (true, _) => Position::Later,
                    (false, true) => Position::Folded,
                    (false, false) => Position::Shown,
                };
                if let Some(note) = state.read(transcript, index, index <= last_call) {
                    state.take_note(&note, turn.number(), position);
                    if let (Note::Plan(_), Some(plan)) = (note, &mut state.plan) {
                        plan.is_in_passing = transcript.messages()[index].has(PartKind::Call);
                    }
                }
                while let Some(step) = steps.next_if(|step| step.at.message <= index) {
                    if step.at.message == index {
                        state.take_step(step, position, definitions);
                    }
                }
            }
            state.plan.take_if(|plan| {
                plan.is_in_passing && plan.turn + TURNS_OF_A_PASSING_PLAN < turn.number()
            });
        }
        state
    }

    /// Takes in the text of a message, and gives its note if it has one.
    fn read(
        &mut self,
        transcript: &Transcript<'_>,
        index: usize,
        is_at_work: bool,
    ) -> Option<Note> {
        let messages = transcript.messages();
        let message = &messages[index];
        if message.role() == Role::Assistant {
            return message
                .parts()
                .iter()
                .find_map(|part| notes::in_prose(&part.prose(), is_at_work));
        } else if message.is_prompt() {
            self.take_prompt(&message.prompt_text());
            return None;
        }
        let is_text = |kind| message.role() == Role::User && kind == PartKind::Text;
        let part = message
            .parts()
            .iter()
            .find(|part| is_text(part.kind()) && !part.holds_only_blocks())?;
        let text = part.own_text();
        // A harness speaks of work in the background when that ends.
        self.running.retain(|work| !work.ids.iter().any(|id| id.len() > 3 && text.contains(id)));

        let announced = self.instructions.last().filter(|(_, text)| text.is_empty());
        let name = match (command_before(transcript, index), announced) {
            (Some(command), _) => command,
            (None, Some((name, _))) if follows_skill_call(transcript, index) => name.clone(),
            _ if part.is_instructions() => title_of(&text),
            _ => return None,
        };
        Some(Note::Instructions { name, text: text.into_owned() })
    }

    /// A new request ends the task that a skill, a plan or a forgotten list was for.
    fn take_prompt(&mut self, prompt: &str) {
        let goes_on = [
            "continue", "proceed", "resume", "go", "on", "ahead", "keep", "going", "please", "next",
        ];
        if prompt.len() < 60
            && prompt.is_ascii()
            && name_words(prompt).iter().all(|word| goes_on.contains(&word.as_str()))
        {
            return;
        }
        for (name, text) in &mut self.instructions {
            if !is_for_whole_project(name) {
                text.clear();
            }
        }
        self.plan.take_if(|plan| plan.is_begun || plan.is_in_passing);
        self.requests_since_tasks += 1;
        if self.requests_since_tasks > 1 {
            self.tasks.clear();
        }
    }

    /// A note in a turn that stays is not told again.
    fn take_note(&mut self, note: &Note, turn: usize, position: Position) {
        match note {
            Note::Tasks(change) => {
                let mut tasks = self.tasks.clone();
                change.apply(&mut tasks);
                if tasks.is_empty() && !self.tasks.is_empty() {
                    self.plan = None;
                }
                if position == Position::Later {
                    self.tasks.retain(|task| tasks.iter().any(|open| open.text == task.text));
                    self.had_tasks &= tasks.is_empty();
                } else {
                    self.tasks = tasks;
                }
                self.requests_since_tasks = 0;
            }
            Note::Plan(text) => {
                let plan = AgentPlan { text: text.trim().to_owned(), turn, ..AgentPlan::default() };
                self.plan = (position == Position::Folded).then_some(plan);
            }
            Note::Instructions { name, text } => {
                self.instructions.retain(|(known, _)| known != name);
                if position == Position::Folded || (position == Position::Shown && text.is_empty())
                {
                    self.instructions.push((name.clone(), text.trim().to_owned()));
                }
            }
        }
    }

    fn take_step(
        &mut self,
        step: &Step,
        position: Position,
        definitions: &dyn Fn(&Step) -> Vec<String>,
    ) {
        if let Some(note) = step.note.as_ref().filter(|_| !self.reads_source(step)) {
            self.take_note(note, step.turn, position);
        }
        let Some(outcome) = step.outcome.as_ref().filter(|outcome| !outcome.was_refused) else {
            return;
        };
        let (effect, is_later) = (&step.effect, position == Position::Later);
        self.take_files(step, is_later, definitions);
        if effect.is_shell {
            self.take_folder_and_branch(step, is_later);
        }

        let polled = self
            .running
            .iter()
            .position(|work| step.polls.as_ref().is_some_and(|id| work.ids.contains(id)));
        match (polled, &outcome.running) {
            (Some(at), None) => drop(self.running.remove(at)),
            (Some(at), Some(ids)) if !ids.is_empty() => self.running[at].ids.clone_from(ids),
            (None, Some(ids)) if !is_later && !ids.is_empty() => {
                self.running.retain(|work| work.ids != *ids);
                self.running.push(Running {
                    ids: ids.clone(),
                    job: effect.brief.clone(),
                    turn: step.turn,
                });
            }
            _ => {}
        }

        let result = format!("{} (turn {})", outcome.arrow(), step.turn);
        let has_ended = outcome.running.is_none() || (!effect.is_shell && polled.is_none());
        let was_idle = effect.is_shell && outcome.verdict.contains(" already ");
        if effect.action == Action::Acted
            && has_ended
            && !outcome.has_failed
            && !was_idle
            && !is_later
        {
            // An amended commit is gone, unless it was pushed.
            if effect.brief.contains("--amend") {
                self.deeds
                    .pop_if(|deed| deed.starts_with("`git commit") && !deed.contains("git push"));
            }
            // Each install replaces the last, and a command that is repeated to no effect is one.
            let same = format!("{}{} (turn", effect.brief, outcome.arrow());
            let program = effect.brief.split_inclusive(' ').next().unwrap_or("");
            let installs = |deed: &str| {
                deed.starts_with(program)
                    && deed.split('→').next().is_some_and(|command| command.contains("install"))
            };
            let is_replaced = |deed: &String| {
                deed.starts_with(&same) || (installs(deed) && installs(&effect.brief))
            };
            self.deeds.retain(|deed| !(effect.is_shell && is_replaced(deed)));
            self.deeds.push(format!("{}{result}", effect.brief));
        } else if effect.action == Action::Checked && has_ended {
            self.checks
                .retain(|check| check.program != effect.program && check.subject != effect.brief);
            // A check with no verdict may have passed or failed.
            if !is_later && !outcome.arrow().is_empty() {
                let (program, subject) = (effect.program.clone(), effect.brief.clone());
                self.checks.push(Check {
                    program,
                    subject,
                    result,
                    turn: step.turn,
                    is_outdated: false,
                });
                self.checks.drain(..self.checks.len().saturating_sub(MOST_CHECKS));
            }
        }
    }

    /// Whether `step` reads a skill or a rules file as it would any source: one that the agent has
    /// changed, or the third of that name, which shows that the first two were sources too.
    fn reads_source(&mut self, step: &Step) -> bool {
        let Some(path) = step.paths().next().filter(|_| step.loads_instructions()) else {
            return false;
        };
        let is_alike = |name: &str| is_namesake(name, path);
        if self.instructions.iter().filter(|(name, _)| is_alike(name) && name != path).count() >= 2
        {
            self.source_names.push(name_of(path).to_owned());
            self.instructions.retain(|(name, _)| !is_alike(name));
        }
        is_alike(path) && self.source_names.iter().any(|name| name == name_of(path))
    }

    fn take_files(
        &mut self,
        step: &Step,
        is_later: bool,
        definitions: &dyn Fn(&Step) -> Vec<String>,
    ) {
        let events = step.file_events();
        // Of a step with several files, it is not known which has what.
        let definitions =
            if events.len() == 1 && !is_later { definitions(step) } else { Vec::new() };
        for event in events {
            // An agent that edits skills or rules read them as source files, not as instructions.
            if let FileEvent::Written(path) | FileEvent::Edited(path) = event
                && !step.loads_instructions()
            {
                self.instructions.retain(|(name, _)| !is_namesake(name, path));
                if path.ends_with(".md") {
                    self.source_names.push(name_of(path).to_owned());
                }
            }
            if is_later {
                self.files.forget(event);
            } else if !step.loads_instructions() {
                self.files.apply(event, &definitions);
                if step.saves_script
                    && let FileEvent::Written(path) = event
                {
                    self.files.entry(path, true).is_trial = true;
                }
            }
        }
        // Something else has removed a file that a command no longer finds.
        if let Some(outcome) = &step.outcome
            && let Some(error) = outcome.verdict.strip_suffix(": No such file or directory")
        {
            let path = error.rsplit(' ').next().unwrap_or(error).trim_matches(['\'', '"']);
            // A relative path may only be wrong for the folder in hand.
            if path.starts_with('/') {
                self.files.forget(&FileEvent::Removed(path.to_owned()));
            }
        }
        if step.has_changed_files() && !step.tries_out {
            self.checks.retain(|check| check.turn + TURNS_OF_A_CHECK > step.turn);
            self.checks.iter_mut().for_each(|check| check.is_outdated |= !is_later);
            self.plan.iter_mut().for_each(|plan| plan.is_begun |= plan.turn < step.turn);
        }
    }

    fn take_folder_and_branch(&mut self, step: &Step, is_later: bool) {
        let effect = &step.effect;
        let Some(outcome) = &step.outcome else { return };
        let folder = effect
            .folder
            .as_ref()
            .filter(|folder| folder.starts_with('/') && !is_scratch(&format!("{folder}/")));
        if let Some(folder) = folder {
            if self
                .last_named
                .as_ref()
                .is_some_and(|old| !folder.starts_with(old) && !old.starts_with(folder))
            {
                // It may be another repository.
                self.branch = None;
            }
            // A bare `cd` is for the commands that follow it. One other command may be an errand.
            let is_bare = effect.program.is_empty();
            let is_settled = is_bare || self.last_named.as_ref().is_none_or(|last| last == folder);
            if self.folder.as_ref() != Some(folder) {
                self.folder = (is_settled && !is_later).then(|| folder.clone());
            }
            self.last_named = Some(folder.clone());
            self.commands_since_folder = if is_bare { usize::MAX } else { 0 };
        } else if let Some(count) = self.commands_since_folder.checked_add(1) {
            self.commands_since_folder = count;
            self.folder.take_if(|_| count > COMMANDS_IN_A_FOLDER);
        }
        let switched = effect.branch.as_ref().filter(|_| !outcome.has_failed);
        if let Some(branch) = outcome.branch.as_ref().or(switched) {
            if !is_later || self.branch.as_ref() != Some(branch) {
                self.branch = (!is_later).then(|| branch.clone());
                self.branch_folder = folder.cloned();
            }
        } else if ["git switch", "gh pr checkout", "git checkout -q", "git checkout main"]
            .iter()
            .any(|command| effect.subject.contains(command))
        {
            self.branch = None;
        }
    }
}

/// Whether the message at `index` is the text that a slash command or a call of a skill loaded.
pub(in crate::stage) fn is_loaded_text(transcript: &Transcript<'_>, index: usize) -> bool {
    index > 0
        && (command_before(transcript, index).is_some() || follows_skill_call(transcript, index))
}

/// The slash command whose text the message at `index` is.
fn command_before(transcript: &Transcript<'_>, index: usize) -> Option<String> {
    let previous = &transcript.messages()[index.checked_sub(1)?];
    if !transcript.messages()[index].is_meta || !previous.is_prompt() {
        return None;
    }
    let typed = previous.prompt_text();
    typed.split_whitespace().next().filter(|name| name.starts_with('/')).map(str::to_owned)
}

/// Whether the message at `index` is the text of a skill that the call before it only announced.
fn follows_skill_call(transcript: &Transcript<'_>, index: usize) -> bool {
    let messages = transcript.messages();
    let calls =
        messages[index - 1].parts().iter().filter_map(|result| transcript.part(result.call?));
    let mut tools = calls.flat_map(|call| call.tool_names());
    let is_harness_text = messages[index].is_meta
        || messages[index].parts().iter().any(|part| part.is_instructions());
    is_harness_text && tools.any(|tool| has_any(&name_words(&tool), &["skill"]))
}

/// Whether the instructions `name` have the file name of `path`, and are outside the hidden folders
/// that agents load their own from.
fn is_namesake(name: &str, path: &str) -> bool {
    name_of(name) == name_of(path) && !name.contains("/.")
}

/// Whether instructions with this `name` are a project's own, which no one task ends.
pub(super) fn is_for_whole_project(name: &str) -> bool {
    (name.ends_with(".md") && !name.ends_with("SKILL.md")) || name.contains("AGENTS.md")
}

/// What loaded instructions call themselves.
fn title_of(instructions: &str) -> String {
    let tagged = instructions.split_once("<name>").and_then(|(_, rest)| rest.split_once("</name>"));
    let first_line = instructions.trim_start().lines().next().unwrap_or("");
    let name =
        tagged.map_or(first_line.rsplit(": ").next().unwrap_or(first_line), |(name, _)| name);
    one_line(if name_words(name).is_empty() { "instructions" } else { name }, 120)
}
