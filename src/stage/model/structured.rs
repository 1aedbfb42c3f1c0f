//! A summary in fixed sections, which the model gives as JSON.

use serde_json::{Map, Value, json};

use super::map_reduce::{Form, MapReduce, Task};
use super::passage::Passage;
use crate::chain::StageError;
use crate::llm::Model;
use crate::stage::{Excerpt, Summarizer};
use crate::text::one_line;

const INSTRUCTION: &str = include_str!("prompts/structured.txt");
const GOAL: &str = "goal";
const LISTS: [&str; 5] =
    ["key_facts", "decisions", "files_touched", "pending_tasks", "open_questions"];

/// Has a model fill fixed sections: the goal, key facts, decisions, files touched, pending tasks
/// and open questions. A reply that is not valid is asked for once more, with its fault.
#[derive(Clone, Debug)]
pub struct StructuredSummarizer {
    model: Model,
}

impl StructuredSummarizer {
    /// The summarizer for `model`. [`SummaryStage`](crate::stage::SummaryStage) makes a stage of it.
    pub fn new(model: Model) -> Self {
        Self { model }
    }
}

impl Summarizer for StructuredSummarizer {
    fn summarize(
        &self,
        excerpt: &Excerpt<'_>,
        budget: usize,
        focus: Option<&str>,
    ) -> Result<String, StageError> {
        let form = Some(&Form { schema: schema(), render });
        let task = Task { instruction: INSTRUCTION, questions: None, aim: budget, budget, form };
        let mut map_reduce = MapReduce::new(&self.model, excerpt, focus);
        Ok(map_reduce.ask(task, INSTRUCTION, &Passage::all_of(excerpt))?.unwrap_or_default())
    }
}

fn schema() -> Value {
    let list = json!({"type": "array", "items": {"type": "string"}});
    let mut properties = Map::from_iter(LISTS.map(|name| (name.to_owned(), list.clone())));
    properties.insert(GOAL.to_owned(), json!({"type": "string"}));
    let required: Vec<&String> = properties.keys().collect();
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

/// The sections that have anything in them. They keep their keys as labels, which read as data
/// in any language.
fn render(reply: &str) -> Result<String, String> {
    // Models put JSON in fences, or say a word before it.
    let start = reply.find('{').ok_or("the reply has no JSON object")?;
    let mut values = serde_json::Deserializer::from_str(&reply[start..]).into_iter::<Value>();
    // A syntax error quotes nothing, unlike an error of type.
    let sections =
        values.next().transpose().map_err(|error| format!("the reply is not JSON: {error}"))?;
    let sections = sections.unwrap_or_default();

    let line = |value: &Value| value.as_str().map(|text| one_line(text, usize::MAX));
    let goal = line(&sections[GOAL]).filter(|goal| !goal.is_empty());
    let goal = goal.ok_or_else(|| format!("{GOAL:?} is missing, blank or not a string"))?;
    let mut text = format!("{GOAL}: {goal}");
    for name in LISTS {
        let items = sections[name].as_array().and_then(|items| items.iter().map(line).collect());
        let mut items: Vec<String> =
            items.ok_or_else(|| format!("{name:?} is missing or not a list of strings"))?;
        items.retain(|item| !item.is_empty());
        if !items.is_empty() {
            text += &format!("\n{name}:\n- {}", items.join("\n- "));
        }
    }
    Ok(text)
}
