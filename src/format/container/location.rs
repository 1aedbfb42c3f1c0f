//! Where in a row its messages are, whatever they mean.

use crate::format::json::{Json, Object};

const LIST_KEYS: [&str; 4] = ["messages", "conversations", "conversation", "history"];
/// Keys that also hold other things, and so count only if their list starts with a message.
const LOOSE_KEYS: [&str; 6] = ["contents", "steps", "traj", "trajectory", "prompt", "chosen"];
/// Where the batch APIs and logs put a request.
const REQUEST_KEYS: [&str; 3] = ["body", "params", "request"];
/// How far down a row is searched for a path to suggest.
const MOST_DEPTH: usize = 6;

/// Where the messages of a row are.
#[derive(Default)]
pub(crate) struct Location<'a> {
    /// The object that has them, if that is not the row.
    pub holder: Option<Object<'a>>,
    /// A list, or a string of JSON that is one.
    pub list: Option<Json<'a>>,
}

impl<'a> Location<'a> {
    pub fn known(row: &Object<'a>) -> Self {
        let within =
            |holder: Object<'a>| Some(Self { list: Some(list_in(&holder)?), holder: Some(holder) });
        let own = Self { holder: None, list: list_in(row) };
        if own.list.is_some() {
            return own;
        }
        REQUEST_KEYS.iter().find_map(|key| within(row.object(key))).unwrap_or(own)
    }

    /// What is at `path`, whose steps are keys or indices between dots: a list, or a request.
    pub fn at(row: &Object<'a>, path: &str) -> Option<Self> {
        let mut holder = row.clone();
        let mut value = None::<Json<'a>>;
        for step in path.trim_start_matches('.').split('.') {
            value = Some(match value {
                Some(list) if list.is_array() => {
                    *list.elements().get(step.parse::<usize>().ok()?)?
                }
                _ => {
                    holder = value.map_or(holder, Json::fields);
                    holder.get(step)?
                }
            });
        }
        match value? {
            list if is_list(list) => Some(Self { holder: Some(holder), list: Some(list) }),
            request => {
                let holder = Some(request.fields()).filter(|fields| !fields.is_empty())?;
                Some(Self { list: list_in(&holder), holder: Some(holder) })
            }
        }
    }
}

/// The one list of messages. An empty one counts only if no other has any.
pub(super) fn list_in<'a>(row: &Object<'a>) -> Option<Json<'a>> {
    let mut lists = LIST_KEYS.iter().filter_map(|key| row.get(key)).filter(|list| is_list(*list));
    // A request of the Responses API has its own way.
    let loose =
        LOOSE_KEYS.iter().filter(|_| row.get("input").is_none_or(|input| !input.is_array()));
    let mut loose = loose.filter_map(|key| row.get(key));
    (lists.clone().find(|list| !list.is_empty()))
        .or_else(|| loose.find(|list| opens_with_message(*list)))
        .or_else(|| lists.next())
}

fn is_list(value: Json<'_>) -> bool {
    value.is_array() || value.0 == r#""[]""# || opens_with_message(value)
}

/// Whether `value` is a list that starts with a message of any format, or a string of one.
fn opens_with_message(value: Json<'_>) -> bool {
    let is_message = |fields: &Object<'_>| {
        let has = |key: &str| fields.get(key).is_some();
        ["role", "parts", "step_id", "lc"].into_iter().any(has)
            || (has("from") && has("value"))
            || matches!(fields.kind(), "human" | "system")
    };
    let opens = |list: Json<'_>| {
        list.elements_with_fields().next().is_some_and(|(_, first)| is_message(&first))
    };
    match value.escaped() {
        Some(raw) => {
            raw.trim_start().starts_with('[')
                && value.string().is_some_and(|json| opens(Json(&json)))
        }
        None => opens(value),
    }
}

/// The path of the longest list of messages anywhere in `row`.
pub(crate) fn likely_path(row: &Object<'_>) -> Option<String> {
    fn search(step: &str, value: Json<'_>, depth: usize) -> Option<(usize, String)> {
        // An error repeats the path, and must show nothing of the text.
        let is_plain = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
        if depth > MOST_DEPTH || step.len() > 64 || !step.chars().all(is_plain) {
            return None;
        } else if opens_with_message(value) {
            return Some((value.0.len(), step.to_owned()));
        }
        let (fields, first) = (value.fields(), value.elements_with_fields().next());
        let below = fields.members().chain(first.map(|(first, _)| ("0", first)));
        let (size, rest) = below.filter_map(|(key, value)| search(key, value, depth + 1)).max()?;
        Some((size, format!("{step}.{rest}")))
    }
    row.members().filter_map(|(key, value)| search(key, value, 1)).max().map(|(_, path)| path)
}

/// The request and the response of a row that holds an exchange. One that has neither as a field
/// is both.
pub(crate) fn halves<'a>(row: &Object<'a>) -> (Object<'a>, Object<'a>) {
    let half = |keys: &[&str]| {
        let object = row.first_of(keys).filter(|half| half.0.starts_with('{'));
        object.map_or_else(|| row.clone(), Json::fields)
    };
    (half(&["responses_create_params", "request", "body"]), half(&["response"]))
}

/// The `input` of that request and the `output` of that response.
pub(crate) fn input_and_output<'a>(row: &Object<'a>) -> [Option<Json<'a>>; 2] {
    let (request, response) = halves(row);
    [request.get("input"), response.get("output")]
}
