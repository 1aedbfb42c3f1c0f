//! Which of a row's other fields its converted rows keep.

use crate::format::ParsedRow;
use crate::format::dialect::shared::labels::ROW_LABELS;
use crate::format::json::Json;
use crate::text::escapes::{minify, unescape};

const ALL: &str = "all";
/// The keys that a converted row has of its own.
const WRITTEN_FIELDS: [&str; 6] = ["id", "messages", "tools", "prompt", "chosen", "rejected"];
/// What a rollout is worth, which stays with it as a label does.
const REWARDS: [&str; 2] = ["reward", "advantage"];
/// The fields of a row that some dialect reads as its id or as part of the conversation.
const READ_FIELDS: &[&str] = &[
    "tcompact_log",
    "id",
    "instance_id",
    "conversation_id",
    "session_id",
    "system",
    "system_prompt",
    "systemInstruction",
    "system_instruction",
    "instructions",
    "tools",
    "toolConfig",
    "functions",
    "input",
    "output",
    "responses_create_params",
    "request",
    "body",
    "response",
    "previous_response_id",
];

/// What `--keep-field` takes of one field.
pub(crate) enum Selection<'w> {
    Nothing,
    Whole,
    /// What these paths lead to inside it.
    Paths(Vec<&'w str>),
}

/// What a row's converted rows keep of its other fields.
#[derive(Default)]
pub(crate) struct KeptFields {
    /// The members, each after a comma.
    pub json: String,
    pub has_label: bool,
    pub dropped: usize,
    /// The names and paths that were wanted, and that gave nothing.
    pub unmatched: Vec<String>,
}

impl<'w> Selection<'w> {
    /// What `paths` take of the member called `name`.
    pub fn of(name: &str, paths: &[&'w str]) -> Self {
        let below = paths.iter().filter_map(|path| path.strip_prefix(name)?.strip_prefix('.'));
        match Vec::from_iter(below) {
            _ if paths.contains(&name) => Self::Whole,
            below if below.is_empty() => Self::Nothing,
            below => Self::Paths(below),
        }
    }
}

/// What is kept of the field of a row that is called `name`, unless it holds the messages.
pub(crate) fn selection<'w>(name: &str, wanted: &'w [String]) -> Selection<'w> {
    let wanted = Vec::from_iter(wanted.iter().map(String::as_str));
    // Of the fields that an id may come from, all but one would be lost.
    let is_own =
        READ_FIELDS.contains(&name) && (!name.ends_with("_id") || name == "previous_response_id");
    if WRITTEN_FIELDS.contains(&name) {
        Selection::Nothing
    } else if ROW_LABELS.contains(&name) || (wanted.contains(&ALL) && !is_own) {
        Selection::Whole
    } else {
        Selection::of(name, &wanted)
    }
}

/// The labels of `row` and the fields that are `wanted`. A session is no row, and has none.
pub(crate) fn kept_fields(row: Option<&[u8]>, path: Option<&str>, wanted: &[String]) -> KeptFields {
    let named = Vec::from_iter(wanted.iter().map(String::as_str).filter(|name| *name != ALL));
    let Some(row) = row.and_then(|row| ParsedRow::parse_at(row, path).ok()) else {
        return KeptFields {
            unmatched: named.into_iter().map(str::to_owned).collect(),
            ..KeptFields::default()
        };
    };
    let mut kept = KeptFields::default();
    let mut matched = Vec::new();
    let is_rollout = row.fields.get("prompt").and(row.fields.get("completion")).is_some();
    for (key, value) in row.fields.members() {
        let name = unescape(key);
        let is_label = ROW_LABELS.contains(&key);
        kept.has_label |= ["label", "kto_tag"].contains(&key) && value.0 != "null";
        let has_messages = row.has_messages_in(value);
        let is_unasked = has_messages
            || (is_label && value.0 == "null" && !wanted.iter().any(|name| name == ALL));
        let own = if is_rollout && REWARDS.contains(&key) {
            Selection::Whole
        } else if is_unasked && !WRITTEN_FIELDS.contains(&key) {
            Selection::of(&name, &named)
        } else {
            selection(&name, wanted)
        };
        let json = selected(value, &own);
        // A field that every converted row has is there when it is asked for.
        let gives_something = |wanted: &&str| match Selection::of(&name, &[wanted]) {
            Selection::Whole => true,
            own => json.is_some() && selected(value, &own).is_some(),
        };
        matched.extend(named.iter().copied().filter(gives_something));
        match json {
            Some(json) => kept.json += &format!(",\"{key}\":{json}"),
            None if READ_FIELDS.contains(&key) || has_messages || is_label || value.0 == "null" => {
            }
            None => kept.dropped += 1,
        }
    }
    let unmatched = named.iter().filter(|name| !matched.contains(name));
    kept.unmatched = unmatched.map(|name| (*name).to_owned()).collect();
    kept
}

/// The JSON of what `selection` takes of `value`, on one line and in the place that it had.
fn selected(value: Json<'_>, selection: &Selection<'_>) -> Option<String> {
    let paths = match selection {
        Selection::Nothing => return None,
        Selection::Whole if value.0.contains(['\n', '\r']) => return Some(minify(value.0)),
        Selection::Whole => return Some(value.0.to_owned()),
        Selection::Paths(paths) => paths,
    };
    let opened = value.string();
    let value = match &opened {
        Some(text) => Json::parse(text.as_bytes()).ok()?,
        None => value,
    };
    let fields = value.fields();
    let named = fields.members().map(|(key, member)| (key.to_owned(), member));
    let numbered = (0..).zip(value.elements()).map(|(index, element)| (index.to_string(), element));
    let members = named.chain(numbered).filter_map(|(key, member)| {
        let json = selected(member, &Selection::of(&unescape(&key), paths))?;
        Some(format!("\"{key}\":{json}"))
    });
    let members = Vec::from_iter(members);
    (!members.is_empty()).then(|| format!("{{{}}}", members.join(",")))
}
