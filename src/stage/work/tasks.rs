//! To-do lists: set whole or an item at a time by a call, or written as a checklist.

use serde_json::{Map, Value};

use crate::text::arguments::{Argument, value_of};
use crate::text::{has_any, one_line, prose};

const TASK_CHARS: usize = 240;
const TEXT_KEYS: [&str; 9] =
    ["content", "subject", "step", "title", "task", "text", "item", "name", "description"];
const WAITING: [&str; 5] = ["pending", "todo", "open", "notstarted", "blocked"];
const STARTED: [&str; 3] = ["inprogress", "active", "doing"];
const CLOSED: [&str; 9] = [
    "completed",
    "complete",
    "done",
    "cancelled",
    "canceled",
    "deleted",
    "skipped",
    "closed",
    "finished",
];

#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub(super) struct Task {
    /// Either is empty where it was not given.
    pub id: String,
    pub text: String,
    pub status: Status,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(super) enum Status {
    #[default]
    Waiting,
    Started,
    Closed,
}

impl Task {
    /// One that is waiting, and has no id.
    pub fn new(text: &str) -> Self {
        Self { text: one_line(text, TASK_CHARS), ..Self::default() }
    }

    fn with_id(id: Option<&str>, text: Option<&str>, status: Status) -> Self {
        let id = one_line(id.unwrap_or(""), 40).replace(' ', "_");
        Self { id, status, ..Self::new(text.unwrap_or("")) }
    }
}

pub(super) enum TaskChange {
    /// The whole list, in place of the last.
    Replace(Vec<Task>),
    /// Items that are new, or that change those with the same id or text.
    Merge(Vec<Task>),
}

impl TaskChange {
    pub fn apply(&self, list: &mut Vec<Task>) {
        match self {
            Self::Replace(tasks) => list.clone_from(tasks),
            Self::Merge(tasks) => tasks.iter().for_each(|task| merge(list, task)),
        }
        list.retain(|task| task.status != Status::Closed && !task.text.is_empty());
    }
}

fn merge(list: &mut Vec<Task>, new: &Task) {
    let is_same =
        |old: &&mut Task| if new.id.is_empty() { old.text == new.text } else { old.id == new.id };
    match list.iter_mut().find(is_same) {
        Some(old) if new.text.is_empty() => old.status = new.status,
        Some(old) => old.clone_from(new),
        None => list.push(new.clone()),
    }
}

/// The list in a call whose arguments are `json`. A tool that is `named_for_tasks` needs no status.
pub(super) fn list_in(json: &str, named_for_tasks: bool) -> Option<TaskChange> {
    let value: Value = serde_json::from_str(json).ok()?;
    let tasks = find_list(&value, "", named_for_tasks)?;
    let merges = value["merge"] == true || tasks.iter().any(|task| task.text.is_empty());
    Some(if merges { TaskChange::Merge(tasks) } else { TaskChange::Replace(tasks) })
}

fn find_list(value: &Value, key: &str, named_for_tasks: bool) -> Option<Vec<Task>> {
    match value {
        Value::Object(fields) => {
            fields.iter().find_map(|(key, field)| find_list(field, key, named_for_tasks))
        }
        Value::Array(items) => {
            let is_list = named_for_tasks
                && ["todo", "task", "item", "step", "plan"]
                    .iter()
                    .any(|start| key.starts_with(start));
            let task = |item: &Value| match item {
                Value::Object(fields) => task_of(fields, is_list),
                Value::String(text) if is_list && text.contains(' ') => Some(Task::new(text)),
                _ => None,
            };
            let tasks: Option<Vec<Task>> = items.iter().map(task).collect();
            tasks.filter(|tasks| is_list || !tasks.is_empty())
        }
        _ => None,
    }
}

fn task_of(fields: &Map<String, Value>, is_list: bool) -> Option<Task> {
    let status = ["status", "state"].iter().find_map(|key| status_of(fields.get(*key)?.as_str()?));
    let ticked =
        ["done", "completed", "checked"].iter().find_map(|key| fields.get(*key)?.as_bool());
    let text = TEXT_KEYS.iter().find_map(|key| fields.get(*key)?.as_str());
    let id = fields.get("id").map(|id| id.as_str().map_or_else(|| id.to_string(), str::to_owned));
    let status = match (status, ticked) {
        (Some(status), _) => status,
        (None, Some(true)) => Status::Closed,
        (None, _) if ticked.is_some() || is_list => Status::Waiting,
        _ => return None,
    };
    // In a list of tasks, an item with only an id changes the status of an earlier one.
    if text.is_none() && !(is_list && id.is_some()) {
        return None;
    }
    Some(Task::with_id(id.as_deref(), text, status))
}

/// The one item that a call adds or changes. `verbs` are the words of its tool and its action.
pub(super) fn item_in(
    verbs: &[String],
    arguments: &[Argument],
    output: &str,
) -> Option<TaskChange> {
    let says = |those: &[&str]| has_any(verbs, those);
    let given = value_of(arguments, &["id", "taskid", "todoid", "itemid"]);
    let text = TEXT_KEYS.iter().find_map(|key| value_of(arguments, &[key]));
    let status = value_of(arguments, &["status", "state"]).and_then(status_of);
    let (id, text, status) = if says(&["create", "add", "new"]) {
        (given.or_else(|| id_in(output)), text, status.unwrap_or_default())
    } else if says(&["complete", "done", "finish", "close", "delete", "remove"]) {
        (given, text, Status::Closed)
    } else {
        (
            given,
            value_of(arguments, &["subject", "title", "content"]),
            status.filter(|_| !says(&["list", "get"]))?,
        )
    };
    Some(TaskChange::Merge(vec![Task::with_id(id, text, status)]))
}

/// The first word with a figure in it, as in "Task #3 created" and `{"id":"t-3"}`.
fn id_in(output: &str) -> Option<&str> {
    let mut words = output
        .split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter))
        .take(24);
    words.find(|word| word.contains(|letter: char| letter.is_ascii_digit()))
}

fn status_of(status: &str) -> Option<Status> {
    let status = status.to_ascii_lowercase().replace(['_', '-', ' '], "");
    let kinds =
        [(&WAITING[..], Status::Waiting), (&STARTED, Status::Started), (&CLOSED, Status::Closed)];
    kinds.into_iter().find(|(words, _)| words.contains(&&*status)).map(|(_, status)| status)
}

/// The items of `text` that have a box, ticked or not.
pub(super) fn checklist(text: &str) -> Option<Vec<Task>> {
    if !text.contains("] ") {
        return None;
    }
    let task = |line: &str| {
        let (mark, text) =
            prose::list_item(line).unwrap_or(line).strip_prefix('[')?.split_once("] ")?;
        let status = match mark {
            " " => Status::Waiting,
            "-" | "~" => Status::Started,
            "x" | "X" | "✓" => Status::Closed,
            _ => return None,
        };
        Some(Task { status, ..Task::new(text) })
    };
    Some(text.lines().filter_map(task).collect::<Vec<_>>()).filter(|tasks| tasks.len() > 1)
}
