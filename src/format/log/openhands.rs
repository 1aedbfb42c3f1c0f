//! OpenHands' events: the actions and observations of version 0, by themselves or as the `history`
//! of an evaluation's row, and the events of its SDK.

use rustc_hash::{FxHashMap, FxHashSet};

use super::reader::{Found, LogDialect, LogReader, NO_MESSAGES};
use super::run::{Entry, Run, branch};
use crate::format::container::records::Record;
use crate::format::json::{Json, Object};
use crate::text::escapes::quote;

pub(crate) const OPENHANDS: LogDialect = LogDialect {
    title: "a log of OpenHands events",
    advice: "give all the events of a conversation in one file: jq -c . events/*.json",
    wrote_record: |record| {
        let first = record.objects("history").next().filter(|_| record.get("messages").is_none());
        is_event(record) || first.is_some_and(|first| is_event(&first))
    },
    reader: || Box::<Reader>::default(),
};

fn is_event(fields: &Object<'_>) -> bool {
    matches!(fields.raw("source"), Some("agent" | "user" | "environment" | "hook"))
        && fields.get("id").is_some()
        && fields.get("role").is_none()
        && ["action", "observation", "kind"].iter().any(|key| fields.raw(key).is_some())
}

/// The events of one conversation, each after its line. They are read at its end, since they may branch.
#[derive(Default)]
struct Reader {
    events: Vec<(usize, String)>,
    size: usize,
    has_system_prompt: bool,
}

impl LogReader for Reader {
    fn add(&mut self, Record { line, json, fields }: &Record<'_>, found: &mut Found) {
        if !is_event(fields) {
            let events = fields.objects("history").map(|event| (*line, event));
            let mut runs = runs_of(events.collect(), &mut Found::default());
            let id = fields.id(&["instance_id", "id"]);
            for (nth, run) in runs.iter_mut().enumerate() {
                run.lines = vec![*line];
                run.id = id
                    .as_ref()
                    .map(|id| if nth == 0 { id.to_string() } else { format!("{id}/{}", nth + 1) });
                run.keep_fields(fields, &["history"]);
            }
            return runs.into_iter().for_each(|run| found.push(run));
        }
        let is_system_prompt = fields.raw("kind") == Some("SystemPromptEvent");
        if fields.number("id") == Some(0) || (is_system_prompt && self.has_system_prompt) {
            self.finish(found);
        }
        self.has_system_prompt |= is_system_prompt;
        self.size += json.0.len();
        self.events.push((*line, json.0.to_owned()));
    }

    fn held(&self) -> usize {
        self.size
    }

    fn finish(&mut self, found: &mut Found) {
        let Self { events, .. } = std::mem::take(self);
        // OpenHands keeps a file for each event, and one is no conversation.
        if let [(line, _)] = events[..] {
            return found.skip(line, NO_MESSAGES);
        }
        let events = events.iter().map(|(line, event)| (*line, Json(event).fields()));
        runs_of(events.collect(), found).into_iter().for_each(|run| found.push(run));
    }
}

/// The run of the main agent, and then those of its delegates.
fn runs_of(events: Vec<(usize, Object<'_>)>, found: &mut Found) -> Vec<Run> {
    let indices = FxHashMap::from_iter(
        events.iter().enumerate().map(|(index, (_, event))| (event.json("id"), index)),
    );
    let parent_of =
        |(index, (_, event)): (usize, &(usize, Object<'_>))| match event.get("parent_id") {
            Some(Json(parent)) => indices.get(parent).copied(),
            None => index.checked_sub(1),
        };
    let parents = Vec::from_iter(events.iter().enumerate().map(parent_of));
    let last = events
        .iter()
        .rposition(|(_, event)| event.raw("kind") != Some("ConversationStateUpdateEvent"));
    let current = FxHashSet::from_iter(branch(&parents, last));

    let mut agents = vec![Agent::default()];
    // The agents at work, the innermost last.
    let mut working = vec![0];
    for (index, (line, event)) in events.iter().enumerate() {
        if !current.contains(&index) {
            found.skip(*line, if Some(index) > last { NO_MESSAGES } else { "other_branch" });
            continue;
        }
        if event.raw("observation") == Some("delegate") && working.len() > 1 {
            working.pop();
        }
        let agent = &mut agents[working.last().copied().unwrap_or(0)];
        match agent.add(event) {
            Some(()) => agent.run.lines.push(*line),
            None => found.skip(*line, NO_MESSAGES),
        }
        if event.raw("action") == Some("delegate") {
            working.push(agents.len());
            agents.push(Agent::default());
        }
    }
    agents.into_iter().map(Agent::into_run).collect()
}

#[derive(Default)]
struct Agent<'a> {
    run: Run,
    /// The id of the event behind each entry.
    ids: Vec<&'a str>,
    /// The id of the latest response, which each of its actions repeats.
    response: Option<&'a str>,
    /// The ids of the actions that are calls of our making, since no response is recorded with them.
    bare_calls: FxHashSet<&'a str>,
    has_prompt: bool,
}

impl<'a> Agent<'a> {
    fn into_run(self) -> Run {
        Run { is_partial: !self.has_prompt, ..self.run }
    }

    /// None if no model saw anything of `event`.
    fn add(&mut self, event: &Object<'a>) -> Option<()> {
        let entry = match (event.raw("kind"), event.raw("action")) {
            (Some("Condensation"), _) => return self.condense(event),
            (_, Some("condensation")) => return self.condense(&event.object("args")),
            (Some(kind), _) => self.sdk_entry(kind, event)?,
            (_, Some(action)) => self.action_entry(action, event)?,
            _ => self.observation_entry(event)?,
        };
        self.has_prompt |= event.raw("source") == Some("user");
        self.run.entries.push(entry.with("timestamp", event.get("timestamp")));
        self.ids.push(event.json("id"));
        Some(())
    }

    fn condense(&mut self, condensation: &Object<'_>) -> Option<()> {
        let listed = FxHashSet::from_iter(
            condensation.list("forgotten_event_ids").into_iter().map(|Json(id)| id),
        );
        let range = condensation
            .number("forgotten_events_start_id")
            .zip(condensation.number("forgotten_events_end_id"));
        let is_forgotten = |id: &str| {
            listed.contains(id)
                || range
                    .zip(id.parse().ok())
                    .is_some_and(|((first, last), id)| (first..=last).contains(&id))
        };
        let summary = condensation.first_of(&["summary"]);
        for (entry, id) in self.run.entries.iter_mut().zip(&self.ids) {
            entry.is_replaced |= is_forgotten(id) || (entry.is_summary && summary.is_some());
        }
        if let Some(Json(summary)) = summary {
            let place = self
                .run
                .entries
                .iter()
                .position(|entry| entry.is_replaced)
                .unwrap_or(self.ids.len());
            self.run.entries.insert(place, Entry::summary(summary));
            self.ids.insert(place, "");
        }
        Some(())
    }

    fn sdk_entry(&mut self, kind: &str, event: &Object<'a>) -> Option<Entry> {
        let call = event.json("tool_call_id");
        let with_extension = |content: Vec<Json<'_>>| {
            list_of(content.into_iter().chain(event.list("extended_content")))
        };
        Some(match kind {
            "SystemPromptEvent" => {
                self.run.tools = event.first_of(&["tools"]).map(|tools| tools.0.into());
                Entry::said("system", &list_of(event.get("system_prompt").into_iter().chain(event.get("dynamic_context"))))
            }
            "MessageEvent" if event.raw("source") == Some("agent") => Entry::new(event.get("llm_message")?.0),
            "MessageEvent" => {
                let content = with_extension(event.object("llm_message").list("content"));
                if event.raw("source") == Some("user") { Entry::said("user", &content) } else { Entry::note(&content) }
            }
            "ActionEvent" => Entry::new(format!(
                r#"{{"role":"assistant","content":{},"reasoning_content":{},"thinking_blocks":{},"tool_calls":[{}]}}"#,
                event.json("thought"),
                event.json("reasoning_content"),
                event.json("thinking_blocks"),
                event.get("tool_call")?.0,
            ))
            .with("response", event.get("llm_response_id")),
            "ObservationEvent" => {
                let observation = event.object("observation");
                let content = observation.any_of(&["content", "output", "message"]).or(event.get("observation"))?;
                let mut pieces = if content.is_array() { content.elements() } else { vec![content] };
                pieces.extend(observation.object("metadata").first_of(&["suffix"]));
                Entry::result(call, &with_extension(pieces), observation.is_true("is_error"))
            }
            "UserRejectObservation" => {
                Entry::result(call, &quote(&format!("Action rejected: {}", event.string("rejection_reason")?)), true)
            }
            "AgentErrorEvent" => Entry::result(call, event.json("error"), true),
            _ => return None,
        })
    }

    fn action_entry(&mut self, action: &str, event: &Object<'a>) -> Option<Entry> {
        let arguments = event.object("args");
        let response = event.object("tool_call_metadata").object("model_response");
        let entry = match (action, event.raw("source")?) {
            ("system", _) => {
                self.run.tools = arguments.first_of(&["tools"]).map(|tools| tools.0.into());
                Entry::said("system", arguments.get("content")?.0)
            }
            ("message", "user") => Entry::said("user", arguments.get("content")?.0),
            ("run", "user") => Entry::note(&quote(&format!(
                "User requested to run: {}",
                arguments.string("command")?
            ))),
            // OpenHands sends its own `finish` back as words, since that call gets no result.
            ("message" | "finish", "agent") => {
                let words = arguments.first_of(&["content", "final_thought", "thought"]);
                Entry::said("assistant", words.or(event.get("message"))?.0)
            }
            ("null" | "change_agent_state" | "recall", _) | (_, "user" | "environment") => {
                return None;
            }
            _ if !response.is_empty() => {
                let id = response.json("id");
                if self.response.replace(id) == Some(id) && id != "null" {
                    return None;
                }
                Entry::new(response.objects("choices").next()?.get("message")?.0)
            }
            _ => {
                let id = event.json("id");
                self.bare_calls.insert(id);
                let members = arguments.members().filter(|(key, _)| *key != "thought");
                let members =
                    Vec::from_iter(members.map(|(key, Json(value))| format!("\"{key}\":{value}")))
                        .join(",");
                Entry::new(format!(
                    r#"{{"role":"assistant","content":{},"tool_calls":[{{"id":{id},"name":"{action}","arguments":{{{members}}}}}]}}"#,
                    arguments.json("thought"),
                ))
            }
        };
        self.run.model = response.string("model").map(String::from).or(self.run.model.take());
        Some(entry.with("model", response.get("model")).with("usage", response.get("usage")))
    }

    fn observation_entry(&mut self, event: &Object<'a>) -> Option<Entry> {
        let kind = event.raw("observation")?;
        let extras = event.object("extras");
        if kind == "recall" {
            let knowledge = extras
                .objects("microagent_knowledge")
                .filter_map(|known| known.first_of(&["content"]));
            let texts = Vec::from_iter(
                extras.first_of(&["repo_instructions"]).into_iter().chain(knowledge),
            );
            return (!texts.is_empty()).then(|| Entry::note(&list_of(texts.into_iter())));
        }
        let mut text = event.string("content").unwrap_or_default().into_owned();
        if let Some(Json(code)) =
            extras.object("metadata").get("exit_code").or(extras.get("exit_code"))
        {
            text += &format!("\n[Command finished with exit code {code}]");
        }
        let cause = Some(event.json("cause")).filter(|cause| self.bare_calls.remove(cause));
        match event.object("tool_call_metadata").get("tool_call_id").map(|Json(id)| id).or(cause) {
            Some(call) => Some(Entry::result(call, &quote(&text), kind == "error")),
            None if text.is_empty() || matches!(kind, "null" | "agent_state_changed") => None,
            None => Some(Entry::note(&quote(&text))),
        }
    }
}

/// A list of content, in which each string is made a text element.
fn list_of<'j>(pieces: impl Iterator<Item = Json<'j>>) -> String {
    let element = |piece: Json<'_>| match piece.escaped() {
        Some(_) => format!(r#"{{"type":"text","text":{}}}"#, piece.0),
        None => piece.0.to_owned(),
    };
    format!("[{}]", Vec::from_iter(pieces.map(element)).join(","))
}
