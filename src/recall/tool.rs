//! Recall as a tool that a model can call.

use serde_json::{Value, json};

/// The roles that a recall can be limited to.
pub(crate) const ROLES: [&str; 3] = ["user", "assistant", "tool"];

const DESCRIPTION: &str = "Look up text that compaction removed from this conversation: earlier \
    messages, commands, outputs and file contents, word for word. Use it before you guess at an \
    earlier detail or repeat earlier work. Give a query, a turn or a block; a query with one of \
    the others searches only there. It only reads.";

/// The `name`, `description` and `parameters` of a recall tool. The parameters are a JSON schema.
pub fn recall_tool_schema() -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    json!({
        "name": "recall",
        "description": DESCRIPTION,
        "parameters": {
            "type": "object",
            "properties": {
                "query": text("A question, or words that the text holds, such as a name or an error"),
                "turn": text("A turn as blocks and markers number it, or several: 17 or 17-20"),
                "block": text("A block, as in b2, for the turns that it stands for"),
                "role": {
                    "type": "string",
                    "enum": ROLES,
                    "description": "Only what the user said, what the assistant said and called, \
                        or what tools returned",
                },
            },
        },
    })
}
