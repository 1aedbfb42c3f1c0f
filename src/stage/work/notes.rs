//! What an agent writes down or loads in order to go on: tasks, a plan, and instructions.

use super::action::{Effect, FileEvent};
use super::tasks::{self, Task, TaskChange};
use crate::text::arguments::{Argument, value_of};
use crate::text::{has_any, name_words, one_line, prose, wrapping};
use crate::transcript::Part;

/// A shorter result only says that a skill is on its way.
const LEAST_INSTRUCTIONS: usize = 120;
const INSTRUCTION_FILES: [&str; 4] = ["SKILL.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md"];

pub(super) enum Note {
    Tasks(TaskChange),
    Plan(String),
    /// The text is empty where it comes in the next message.
    Instructions {
        name: String,
        text: String,
    },
}

/// Whether a tool with these words in its name only keeps notes.
pub(super) fn is_bookkeeping(tool: &[String]) -> bool {
    has_any(tool, &["todo", "todos", "todowrite", "todoread", "checklist", "skill"])
        || (has_any(tool, &["task", "tasks"]) && has_any(tool, &["list", "tracker"]))
}

/// The note that a call made, which worked.
pub(super) fn in_call(
    call: &Part<'_>,
    arguments: &[Argument],
    effect: &Effect,
    output: &str,
) -> Option<Note> {
    let longest =
        || arguments.iter().map(|argument| argument.value.as_str()).max_by_key(|value| value.len());
    if effect.is_shell || !effect.files.is_empty() {
        let [event] = &effect.files[..] else { return None };
        return in_file(event, arguments, output);
    }
    let mut words = name_words(&call.tool_names().join(" "));
    words.extend(name_words(value_of(arguments, &["action", "command", "op"]).unwrap_or("")));
    let has = |those: &[&str]| has_any(&words, those);
    if has(&["skill"]) {
        let text = if output.len() < LEAST_INSTRUCTIONS { "" } else { output }.to_owned();
        let name = value_of(arguments, &["skill", "name"])
            .or(arguments.first().map(|first| &*first.value));
        return Some(Note::Instructions { name: one_line(name?, 80), text });
    }
    let for_tasks = is_bookkeeping(&words) || has(&["task", "tasks"]);
    let is_list_tool = for_tasks || has(&["plan"]);
    let listed = || {
        let nested = arguments.iter().filter(|argument| argument.value.starts_with("[{"));
        tasks::list_in(&call.text(), is_list_tool && !has(&["task"])).or_else(|| {
            nested.into_iter().find_map(|argument| tasks::list_in(&argument.value, false))
        })
    };
    let may_list = is_list_tool
        || arguments.iter().any(|argument| argument.key == "status" || argument.key == "state");
    let plan = value_of(arguments, &["plan"]).or_else(|| longest().filter(|_| has(&["plan"])));
    let approved = || Some(output.split_once("Approved Plan")?.1.split_once('\n')?.1);
    if may_list && let Some(change) = listed() {
        Some(Note::Tasks(change))
    } else if let Some(plan) = plan
        .filter(|plan| plan.trim().contains('\n'))
        .or_else(|| approved().filter(|_| has(&["plan"])))
    {
        Some(Note::Plan(plan.to_owned()))
    } else if !for_tasks {
        None
    } else if let Some(list) = longest().and_then(tasks::checklist) {
        Some(Note::Tasks(TaskChange::Replace(list)))
    } else {
        tasks::item_in(&words, arguments, output).map(Note::Tasks)
    }
}

/// The note in a file that was read or written: instructions, a plan, or a list of things to do.
fn in_file(event: &FileEvent, arguments: &[Argument], output: &str) -> Option<Note> {
    let path = event.path().filter(|path| path.ends_with(".md"))?;
    let file = name_words(path.rsplit('/').next().filter(|name| name.len() < 60).unwrap_or(""));
    let is_named = |word: &str| file.iter().any(|own| own == word);
    let content = value_of(arguments, &["content", "filetext"]);
    match event {
        FileEvent::Read(_) if INSTRUCTION_FILES.iter().any(|file| path.ends_with(file)) => {
            let text = output[wrapping::body(output)].to_owned();
            Some(Note::Instructions { name: one_line(path, 200), text })
        }
        FileEvent::Written(_) if is_named("plan") => {
            content.map(|plan| Note::Plan(plan.to_owned()))
        }
        FileEvent::Written(_) if is_named("todo") || is_named("tasks") => {
            tasks::checklist(content?).map(|list| Note::Tasks(TaskChange::Replace(list)))
        }
        _ => None,
    }
}

/// The note in the model's own words: a checklist, or a list under a line that announces a plan
/// or what is left. Unless the model `is_at_work`, such a list is an answer like any other.
pub(super) fn in_prose(text: &str, is_at_work: bool) -> Option<Note> {
    if !text.trim_ascii().contains('\n') && !text.contains("</proposed_plan>") {
        return None;
    } else if is_at_work && text.contains("<proposed_plan>") {
        let (_, plan) = text.split_once("<proposed_plan>")?;
        return Some(Note::Plan(plan.split("</proposed_plan>").next()?.to_owned()));
    } else if let Some(list) = tasks::checklist(text) {
        return Some(Note::Tasks(TaskChange::Replace(list)));
    }
    let marks = ["plan", "Plan", "PLAN", "odo", "TODO", "o do", "o Do", "till open", "emaining"];
    if !is_at_work || !marks.iter().any(|mark| text.contains(mark)) {
        return None;
    }
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    (1..lines.len()).rev().find_map(|first| {
        let lead = lines[first - 1].trim().trim_end_matches('*');
        let is_lead = lead.len() < 120 && (lead.ends_with(':') || lead.starts_with(['#', '*']));
        if !is_lead || prose::list_item(lead).is_some() {
            return None;
        }
        let is_within = |line: &&&str| prose::list_item(line).is_some() || line.starts_with(' ');
        let list: Vec<&str> = lines[first..].iter().take_while(is_within).copied().collect();
        let lead = name_words(lead).join(" ");
        let is_left =
            ["todo", "to do", "still open", "remaining work", "remaining steps", "remaining tasks"];
        if list.len() < 2 {
            None
        } else if lead.split(' ').any(|word| word == "plan") && !lead.contains("test plan") {
            Some(Note::Plan(list.join("\n")))
        } else if lead == "remaining"
            || is_left.iter().any(|phrase| lead.ends_with(phrase)) && lead.len() < 24
        {
            Some(Note::Tasks(TaskChange::Replace(
                list.into_iter().filter_map(prose::list_item).map(Task::new).collect(),
            )))
        } else {
            None
        }
    })
}
