//! ChatGPT's `conversations.json`. A conversation is a tree, of which we read the current branch.

use rustc_hash::FxHashMap;

use super::reader::{Found, LogDialect, LogReader};
use super::run::{Entry, Run, branch};
use crate::format::container::records::Record;
use crate::format::json::{Json, Object};

/// Where the types of content that have no `parts` keep their text.
const TEXT_KEYS: [&str; 5] = ["text", "result", "summary", "user_profile", "user_instructions"];

pub(crate) const CHATGPT: LogDialect = LogDialect {
    title: "a ChatGPT export",
    advice: "give the conversations.json of the export",
    wrote_record: |record| {
        let nodes = record.object("mapping");
        record.get("mapping").and(record.any_of(&["current_node", "create_time"])).is_some()
            || nodes
                .members()
                .any(|(_, node)| node.fields().object("message").get("author").is_some())
    },
    reader: || Box::new(Reader),
};

struct Reader;

impl LogReader for Reader {
    fn add(&mut self, Record { line, fields, .. }: &Record<'_>, found: &mut Found) {
        let id = fields.id(&["conversation_id", "id"]).map(String::from);
        let mut writer =
            Writer { run: Run { id, lines: vec![*line], ..Run::default() }, ..Writer::default() };
        writer.run.keep_fields(fields, &["mapping"]);
        current_branch(fields).iter().for_each(|message| writer.add(message));
        found.push(writer.run);
    }
}

fn current_branch<'a>(conversation: &Object<'a>) -> Vec<Object<'a>> {
    let mapping = conversation.object("mapping");
    let indices =
        FxHashMap::from_iter(mapping.members().enumerate().map(|(index, (id, _))| (id, index)));
    let nodes = Vec::from_iter(mapping.members().map(|(_, node)| node.fields()));
    let index_at = |holder: &Object<'_>, key| indices.get(holder.raw(key)?).copied();
    let parents = Vec::from_iter(nodes.iter().map(|node| index_at(node, "parent")));
    let order = if parents.iter().all(Option::is_none) {
        (0..nodes.len()).collect()
    } else {
        branch(&parents, index_at(conversation, "current_node").or(nodes.len().checked_sub(1)))
    };
    order.into_iter().map(|index| nodes[index].object("message")).collect()
}

#[derive(Default)]
struct Writer {
    run: Run,
    /// The number of the response that is being written, which may take several nodes.
    response: usize,
    /// The latest node of a response was addressed to a tool, and how many outputs have followed.
    outputs: Option<usize>,
}

impl Writer {
    fn add(&mut self, message: &Object<'_>) {
        let content = message.object("content");
        let elements = elements_of(&content);
        let list = format!("[{}]", elements.join(","));
        let role = message.object("author").raw("role").unwrap_or_default();
        let tool = message.first_of(&["recipient"]).filter(|recipient| recipient.0 != r#""all""#);
        if elements.is_empty() {
            return;
        }
        if role != "tool" && self.outputs.take() == Some(0) {
            // An export leaves out what many tools gave.
            self.run.entries.push(Entry::result("null", r#""""#, false));
            self.response += 1;
        }
        let entry = match (role, tool, &mut self.outputs) {
            ("assistant", Some(Json(tool)), outputs) => {
                *outputs = Some(0);
                let input = content
                    .get("text")
                    .or(content.list("parts").first().copied())
                    .map_or("null", |text| text.0);
                Entry::new(format!(
                    r#"{{"role":"assistant","tool_calls":[{{"name":{tool},"input":{input}}}]}}"#
                ))
            }
            ("assistant", ..) => Entry::said("assistant", &list),
            ("tool", _, Some(outputs)) => {
                *outputs += 1;
                Entry::result("null", &list, content.raw("content_type") == Some("system_error"))
            }
            ("user", ..) if content.raw("content_type") != Some("user_editable_context") => {
                Entry::said("user", &list)
            }
            ("system" | "user", ..) => Entry::said("system", &list),
            _ => Entry::note(&list),
        };
        let model = message.object("metadata").get("model_slug").filter(|_| role == "assistant");
        self.run.model = model.and_then(Json::string).map(String::from).or(self.run.model.take());
        if role != "assistant" {
            self.response += 1;
        }
        let entry = entry.with("response", Some(Json(&self.response.to_string())));
        self.run
            .entries
            .push(entry.with("timestamp", message.get("create_time")).with("model", model));
    }
}

/// The JSON of each element of content that the model saw or wrote.
fn elements_of(content: &Object<'_>) -> Vec<String> {
    let text = |Json(text): Json<'_>| format!(r#"{{"type":"text","text":{text}}}"#);
    let of_part = |part: Json<'_>| {
        let fields = part.fields();
        match fields.first_of(&["text"]) {
            _ if part.is_string() => text(part),
            Some(spoken) => text(spoken),
            None if fields.raw("content_type") == Some("image_asset_pointer") => {
                r#"{"type":"image_url"}"#.to_owned()
            }
            None => r#"{"type":"file"}"#.to_owned(),
        }
    };
    let thoughts =
        content.objects("thoughts").filter_map(|thought| thought.first_of(&["content", "summary"]));
    let mut elements = Vec::from_iter(
        thoughts.map(|Json(thought)| format!(r#"{{"type":"thinking","thinking":{thought}}}"#)),
    );
    elements.extend(
        content
            .list("parts")
            .into_iter()
            .filter(|part| !part.is_empty() && part.0 != "null")
            .map(of_part),
    );
    elements.extend(
        TEXT_KEYS
            .iter()
            .filter_map(|key| content.first_of(&[key]))
            .filter(|said| said.is_string())
            .map(text),
    );
    elements
}
