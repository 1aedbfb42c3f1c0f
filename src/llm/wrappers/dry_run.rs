//! The endpoint of a dry run. It sends nothing and answers with filler of the expected size, so
//! that the stages make the same calls as they would with a model, and those can be counted.

use serde_json::{Map, Value, json};

use crate::llm::{ModelClient, ModelError, ModelReply, ModelRequest};

pub(in crate::llm) struct DryRun {
    pub model: String,
}

impl ModelClient for DryRun {
    fn name(&self) -> &str {
        &self.model
    }

    fn complete(&self, request: &ModelRequest<'_>) -> Result<ModelReply, ModelError> {
        let tokens_in_ten = request.counter.count(&"word ".repeat(10)).max(10);
        let filler = "word ".repeat((request.expected.output * 10 / tokens_in_ten).max(1));
        let Some(fields) = request.schema.and_then(|schema| schema["properties"].as_object())
        else {
            return Ok(ModelReply::new(filler));
        };
        let filled = fields.iter().map(|(name, field)| {
            (name.clone(), if field["type"] == "string" { json!(filler) } else { json!([]) })
        });
        Ok(ModelReply::new(Value::Object(Map::from_iter(filled)).to_string()))
    }
}
