//! What a template does with calls and reasoning, found by rendering small conversations.

use serde_json::{Value, json};

use super::jinja::Jinja;
use super::source::Chat;
use crate::tokens::TokenCounter;

const TOOL: &str = "probe_tool";
const THOUGHT: &str = "A probing thought.";
const TOOLS: &str = r#"[{"type":"function","function":{"name":"f","description":"g","parameters":{"type":"object","properties":{}}}}]"#;

/// What a template leaves out or changes without an error.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Habits {
    /// It is written for arguments that are an object, and refuses or garbles a string of JSON.
    pub wants_objects: bool,
    pub drops_calls: bool,
    /// It renders no reasoning, even that of the last response.
    pub drops_all_reasoning: bool,
    /// It drops earlier reasoning once there is another call, a reply to a result, or a prompt.
    pub forgets_at_call: bool,
    pub forgets_at_reply: bool,
    pub forgets_at_prompt: bool,
}

impl Habits {
    pub(super) fn of(jinja: &Jinja) -> Self {
        let object = json!({"a": "b"});
        let with_object = probe(jinja, [call(&object), reply()]);
        // As `tojson` would write the object, so that a template which takes both gives one text.
        let with_string = probe(jinja, [call(&json!(r#"{"a": "b"}"#)), reply()]);
        let prints_python = |text: &String| text.contains("{'a'");
        let wants_objects = with_object.as_ref().is_some_and(|text| !prints_python(text))
            && with_object != with_string;
        let arguments = if wants_objects { object } else { json!("{}") };
        let rendered = if wants_objects { with_object } else { with_string };

        let lacks_thought = |text: Option<String>| text.is_some_and(|text| !text.contains(THOUGHT));
        let prompt = || vec![json!({"role": "user", "content": "h"})];
        let drops_all_reasoning = lacks_thought(probe(jinja, [thinking(reply())]));
        let forgets = |text| !drops_all_reasoning && lacks_thought(text);
        Self {
            wants_objects,
            drops_calls: rendered.is_some_and(|text| !text.contains(TOOL)),
            drops_all_reasoning,
            forgets_at_call: forgets(probe(
                jinja,
                [thinking(call(&arguments)), call(&arguments)[..1].to_vec()],
            )),
            forgets_at_reply: forgets(probe(jinja, [thinking(call(&arguments)), reply()])),
            forgets_at_prompt: forgets(probe(jinja, [thinking(reply()), prompt(), reply()])),
        }
    }

    /// The tokens that the template adds to each message, by what one more call and result cost.
    pub(super) fn overhead(self, jinja: &Jinja, counter: &dyn TokenCounter) -> Option<usize> {
        let arguments = if self.wants_objects { json!({}) } else { json!("{}") };
        let one = probe(jinja, [call(&arguments), reply()])?;
        let two = probe(jinja, [call(&arguments), call(&arguments), reply()])?;
        let own: usize = [TOOL, "{}", "d"].map(|text| counter.count(text)).iter().sum();
        let added = counter.count_rendered(&two).saturating_sub(counter.count_rendered(&one) + own);
        Some(added.div_ceil(2).max(4))
    }
}

/// The text of a prompt and then `turns`, unless the template refuses them.
fn probe<const N: usize>(jinja: &Jinja, turns: [Vec<Value>; N]) -> Option<String> {
    let prompt = json!({"role": "user", "content": "e"});
    let messages =
        Value::from_iter([prompt].into_iter().chain(turns.into_iter().flatten())).to_string();
    jinja.render(Chat { messages: &messages, tools: Some(TOOLS), variables: None }).ok()
}

/// A call and its result.
fn call(arguments: &Value) -> Vec<Value> {
    let call = json!({"id": "call00001", "type": "function", "function": {"name": TOOL, "arguments": arguments}});
    vec![
        json!({"role": "assistant", "content": "", "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": "call00001", "content": "d"}),
    ]
}

fn reply() -> Vec<Value> {
    vec![json!({"role": "assistant", "content": "c"})]
}

fn thinking(mut turn: Vec<Value>) -> Vec<Value> {
    turn[0]["reasoning_content"] = THOUGHT.into();
    turn
}
