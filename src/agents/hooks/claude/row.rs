//! A message as Claude Code shows it to a plugin, and as it takes a new one.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::transcript::IMAGE_MARKER;

#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Row {
    pub role: String,
    pub text: String,
    #[serde(default)]
    pub tool_uses: Vec<ToolUse>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_results: Vec<ToolResult>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct ToolUse {
    pub tool_use_id: String,
    pub tool: String,
    pub input: Box<RawValue>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct ToolResult {
    pub tool_use_id: String,
    pub text: String,
    #[serde(default, rename = "isError")]
    pub is_error: bool,
}

/// An element of a record's content. It is read as far as a row needs it.
#[derive(Deserialize)]
struct Element {
    text: Option<String>,
    id: Option<String>,
    name: Option<String>,
    input: Option<Box<RawValue>>,
    tool_use_id: Option<String>,
    #[serde(default)]
    content: Value,
    #[serde(default)]
    is_error: bool,
}

impl Row {
    pub fn user(text: String) -> Self {
        Self { role: "user".to_owned(), text, ..Self::default() }
    }

    pub fn is_user(&self) -> bool {
        self.role == "user"
    }

    /// Its content in a record, as the JSON of each element. `media_of` gives that of a call's result.
    pub fn elements<'m>(&self, media_of: impl Fn(&str) -> &'m [&'m Value]) -> Vec<String> {
        let mut elements = Vec::new();
        for ToolResult { tool_use_id, text, is_error } in &self.tool_results {
            let content = match media_of(tool_use_id) {
                [] => json!(text),
                media => json!([&[&json!({"type": "text", "text": text})], media].concat()),
            };
            let result = json!({"type": "tool_result", "tool_use_id": tool_use_id, "content": content, "is_error": is_error});
            elements.push(result.to_string());
        }
        if !self.text.is_empty() {
            elements.push(json!({"type": "text", "text": self.text}).to_string());
        }
        for ToolUse { tool_use_id, tool, input } in &self.tool_uses {
            let [id, name] = [json!(tool_use_id), json!(tool)];
            elements
                .push(format!(r#"{{"type":"tool_use","id":{id},"name":{name},"input":{input}}}"#));
        }
        elements
    }

    /// Takes in an element of a record. A new row cannot hold an image.
    pub fn add(&mut self, element: &str) -> serde_json::Result<()> {
        let element: Element = serde_json::from_str(element)?;
        if let Some(tool_use_id) = element.tool_use_id {
            let mut texts = texts_in(&element.content);
            if element.content.as_array().is_some_and(|list| list.len() > texts.len()) {
                texts.push(IMAGE_MARKER);
            }
            let text = texts.join("\n");
            self.tool_results.push(ToolResult { tool_use_id, text, is_error: element.is_error });
        } else if let (Some(tool_use_id), Some(tool), Some(input)) =
            (element.id, element.name, element.input)
        {
            self.tool_uses.push(ToolUse { tool_use_id, tool, input });
        } else {
            if !self.text.is_empty() {
                self.text += "\n\n";
            }
            self.text += element.text.as_deref().unwrap_or(IMAGE_MARKER);
        }
        Ok(())
    }
}

/// The texts of a `content` that is a string or a list.
pub(super) fn texts_in(content: &Value) -> Vec<&str> {
    let listed = content.as_array().into_iter().flatten();
    content.as_str().into_iter().chain(listed.filter_map(|block| block["text"].as_str())).collect()
}
