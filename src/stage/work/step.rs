//! One call and its result: what kind of thing it did, to what, and how that ended.

use rustc_hash::FxHashMap;

use super::action::{Action, Effect, FileEvent, Origin};
use super::notes::{self, Note};
use super::outcome::Outcome;
use super::paths::{is_absolute, is_scratch, name_of};
use super::tool;
use crate::text::arguments::Argument;
use crate::text::shorten::segments::as_displayed;
use crate::text::{boundary_before, failure, has_any, name_words};
use crate::transcript::{CallSyntax, Part, PartId, PartKind, Transcript};

/// A shorter folder is not worth a line of its own.
const SHORTEST_FOLDER: usize = 12;

pub(crate) struct Step {
    pub at: PartId,
    /// The original number of its turn.
    pub turn: usize,
    /// A call that only asks about running work has the effect of the call that started it.
    pub effect: Effect,
    /// There is none if no result came.
    pub outcome: Option<Outcome>,
    /// The id of the running work that it asks about, or stops.
    pub(super) polls: Option<String>,
    pub(super) note: Option<Note>,
    /// It writes a script that is run at once.
    pub(super) saves_script: bool,
    /// Any program that it has, inline or saved, changes nothing.
    pub tries_out: bool,
}

/// The steps of a transcript, oldest first.
pub(crate) fn steps_of(transcript: &Transcript<'_>) -> Vec<Step> {
    let parts = || transcript.parts(0..transcript.messages().len());
    let results: FxHashMap<PartId, (PartId, &Part<'_>)> =
        parts().filter_map(|(at, part)| Some((part.call?, (at, part)))).collect();
    let mut steps: Vec<Step> = Vec::new();
    // By id: the step that started some work.
    let mut started: FxHashMap<String, usize> = FxHashMap::default();
    for (at, call) in parts().filter(|(_, part)| part.kind() == PartKind::Call) {
        let arguments = transcript.arguments(at);
        // A call that is written as a command has no name that matters, and finding one is slow.
        let is_command = call.syntax != CallSyntax::Arguments
            && arguments.len() == 1
            && arguments[0].key == "command"
            && arguments[0].value.contains(' ');
        let tool = if is_command { String::new() } else { call.tool_names().join("+") };
        let mut effect = tool::effect_of(&tool, &arguments);
        let polls = polled_id(&arguments, &started).filter(|_| !effect.is_shell);
        if let Some(&starter) = polls.as_ref().and_then(|id| started.get(id)) {
            if has_any(&name_words(&tool), &["kill", "stop", "close", "cancel"]) {
                effect.action = Action::Ran;
            } else {
                effect = steps[starter].effect.clone();
                // Whatever the tool that started it, asking about work does nothing more.
                effect.action =
                    if effect.is_shell { effect.action.max(Action::Ran) } else { Action::Ran };
            }
        }
        let turn = transcript.turn_number_of(at.message);
        let mut step = Step { polls, ..Step::new(at, turn, effect) };
        if let Some(&(result_at, result)) = results.get(&at) {
            step.read_result(call, &arguments, result);
            // A question is told with its answer, among the prompts.
            if !step.has_failed()
                && transcript.answer_at(result_at).is_some()
                && step.effect.files.is_empty()
            {
                step.effect.action = Action::Planned;
            }
        }
        for id in step.running_ids().unwrap_or_default() {
            started.insert(id.clone(), steps.len());
        }
        steps.push(step);
    }
    follow_scripts(&mut steps);
    steps
}

/// Ties each script that is saved to the command that runs it at once, and marks the steps that
/// write a program only to try something out.
fn follow_scripts(steps: &mut [Step]) {
    for at in 0..steps.len() {
        let effect = &steps[at].effect;
        let is_saved = |script: &String| {
            effect.files.iter().any(|event| match event {
                FileEvent::Written(path) => name_of(path) == name_of(script),
                _ => false,
            })
        };
        let runner = (at..steps.len())
            .take(2)
            .find(|&next| steps[next].effect.script.as_ref().is_some_and(is_saved));
        let is_inline = effect.is_shell
            && matches!(effect.action, Action::Read | Action::Ran | Action::Checked);
        let edits = effect.script_edits.clone();
        steps[at].tries_out = (runner.is_some() || (is_inline && !steps[at].has_changed_files()))
            && edits.iter().all(|path| is_scratch(path));
        steps[at].saves_script = runner.is_some();
        if let Some(Step { effect, .. }) = runner.map(|runner| &mut steps[runner]) {
            for path in edits {
                effect.files.push(FileEvent::Edited(path).in_folder(effect.folder.as_deref()));
            }
        }
    }
}

/// The id of `started` work that a call passes, as a value or inside a short script.
fn polled_id(arguments: &[Argument], started: &FxHashMap<String, usize>) -> Option<String> {
    if started.is_empty() {
        return None;
    }
    let mut candidates = arguments.iter().flat_map(|Argument { key, value }| {
        let in_script = value[..boundary_before(value, 200)].split_once("_id:").map(|(_, rest)| {
            rest.trim_start_matches([' ', '"']).split([',', '"', '}']).next().unwrap_or("")
        });
        // A small number may be anything, unless its key says that it is an id.
        let may_be_id = value.len() > 5 || key.to_ascii_lowercase().contains("id");
        in_script.or(may_be_id.then_some(value.as_str()))
    });
    candidates.find(|id| started.contains_key(*id)).map(str::to_owned)
}

impl Step {
    pub(super) fn new(at: PartId, turn: usize, effect: Effect) -> Self {
        Self {
            at,
            turn,
            effect,
            outcome: None,
            polls: None,
            note: None,
            saves_script: false,
            tries_out: false,
        }
    }

    fn read_result(&mut self, call: &Part<'_>, arguments: &[Argument], result: &Part<'_>) {
        let output = as_displayed(result.text());
        let effect = &mut self.effect;
        let outcome = Outcome::of(&output, result.is_error, effect);
        if !outcome.has_failed {
            self.note = notes::in_call(call, arguments, effect, &output);
        }
        let opening = &output[..boundary_before(&output, 120)];
        let is_unknown = effect.action == Action::Ran && !effect.is_shell && self.polls.is_none();
        if self.note.is_some() && matches!(effect.action, Action::Ran | Action::Acted) {
            effect.action = Action::Planned;
        } else if is_unknown
            && output.len() < 400
            && opening.contains("uccessfully")
            && outcome.running.is_none()
        {
            // The name of the tool did not show that it acts, but its answer does.
            effect.action = Action::Acted;
        }
        self.outcome = Some(outcome);
    }

    pub fn has_failed(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.has_failed)
    }

    /// Whether it is a check whose verdict says that all went well.
    pub fn has_passed(&self) -> bool {
        let says_so = |outcome: &Outcome| {
            !outcome.verdict.is_empty() && !failure::is_told_by(&outcome.verdict)
        };
        self.effect.action == Action::Checked
            && !self.has_failed()
            && self.outcome.as_ref().is_some_and(says_so)
    }

    /// Whether its result loaded a skill or a project's rules.
    pub fn loads_instructions(&self) -> bool {
        matches!(self.note, Some(Note::Instructions { .. }))
    }

    /// Whether its output may name a task or an agent that it started.
    pub fn may_start_work(&self) -> bool {
        let is_inline_script = self.effect.subject.contains('…');
        matches!(self.effect.action, Action::Ran | Action::Acted)
            && self.polls.is_none()
            && self.running_ids().is_none()
            && !is_inline_script
            && !self.has_failed()
    }

    /// The ids of the work that goes on after it, if any does.
    pub fn running_ids(&self) -> Option<&[String]> {
        self.outcome.as_ref()?.running.as_deref()
    }

    /// What it did to files, as far as its outcome shows.
    pub(super) fn file_events(&self) -> &[FileEvent] {
        let Effect { files, files_before_last, .. } = &self.effect;
        match &self.outcome {
            Some(outcome) if !outcome.has_failed && outcome.running.is_none() => files,
            // An error that names a file may be why the command stopped there.
            Some(outcome) if outcome.has_failed && !outcome.was_refused => {
                let is_cause = |event: &FileEvent| {
                    let is_missing = outcome.verdict.contains("No such file")
                        || outcome.verdict.starts_with("sed:");
                    is_missing && !matches!(event, FileEvent::Written(_))
                };
                let done = files[..*files_before_last].iter().take_while(|event| !is_cause(event));
                &files[..done.count()]
            }
            _ => &[],
        }
    }

    /// Whether it changed any file that anyone would miss.
    pub fn has_changed_files(&self) -> bool {
        self.file_events().iter().any(|event| {
            !matches!(event, FileEvent::Read(_)) && !event.path().is_some_and(is_scratch)
        })
    }

    /// Whether all that it prints or writes is the text of one file.
    pub fn has_one_file(&self) -> bool {
        let has_other_programs = self.effect.is_shell
            && ["; ", "&&", "\n", "` and"].iter().any(|joint| self.effect.subject.contains(joint));
        self.paths().count() == 1 && !has_other_programs
    }

    /// The files that it reads or changes.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.effect.files.iter().filter_map(FileEvent::path)
    }

    /// The call and how it ended.
    pub fn told(&self) -> String {
        let subject = &self.effect.subject;
        let Some(outcome) = &self.outcome else { return format!("{subject} → no result") };
        match subject.strip_prefix("edited ").filter(|_| outcome.has_failed) {
            Some(files) => format!("tried to edit {files}{}", outcome.arrow()),
            None => format!("{subject}{}", outcome.arrow()),
        }
    }

    /// What its output was and how it ended, in a few words, and then in fewer.
    pub fn what_was_printed(&self) -> [String; 3] {
        let name = self.paths().next().map(name_of);
        let what = match (self.effect.origin, name) {
            (Origin::File, Some(name)) if !self.has_failed() => format!("text of {name}"),
            _ => format!("output of {}", self.effect.program),
        };
        let arrow = self.outcome.as_ref().map(Outcome::arrow).unwrap_or_default();
        let status = if self.has_failed() { " → failed" } else { "" };
        [format!("{what}{arrow}"), format!("{what}{status}"), format!("output{status}")]
    }
}

/// The deepest folder that nearly all of the absolute paths of `steps` are in, with its last
/// separator. It is empty if there is none that is worth naming.
pub(in crate::stage) fn shared_folder(steps: &[Step]) -> String {
    let mut paths: Vec<&str> =
        steps.iter().flat_map(Step::paths).filter(|path| is_absolute(path)).collect();
    paths.retain(|path| !is_scratch(path));
    paths.sort_unstable();
    // Sorted, any nine in ten that share a start are neighbours.
    let span = paths.len() - paths.len() / 10;
    let shared_start = |window: &[&str]| {
        let (first, last) = (window[0].as_bytes(), window[window.len() - 1].as_bytes());
        let same = first.iter().zip(last).take_while(|(left, right)| left == right).count();
        let length =
            first[..same].iter().rposition(|byte| b"/\\".contains(byte)).map_or(0, |at| at + 1);
        window[0][..length].to_owned()
    };
    let deepest =
        paths.windows(span.max(2)).map(shared_start).max_by_key(String::len).unwrap_or_default();
    // Commands name other files, so a folder further up may save more.
    let folders = deepest.match_indices(['/', '\\']).map(|(at, _)| &deepest[..=at]);
    let saving = |folder: &&str| {
        let mentions = steps.iter().filter(|step| step.effect.subject.contains(folder)).count();
        mentions * (folder.len() + SHORTEST_FOLDER)
    };
    folders
        .filter(|folder| folder.len() >= SHORTEST_FOLDER)
        .max_by_key(saving)
        .unwrap_or_default()
        .to_owned()
}
