//! What each agent would send on resume, found with none of the crate's code. Like the agents,
//! it skips lines that do not parse, and ends a branch at a missing parent without a word.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

/// One piece of a request.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Piece {
    System(String),
    User(String),
    Said(String),
    Thought(String),
    Call { id: String, text: String },
    Result { id: String, text: String },
    Image,
}

pub struct Context(pub Vec<Piece>);

pub fn records(session: &str) -> Vec<Value> {
    session.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

impl Context {
    pub fn of(session: &str) -> Self {
        let records = records(session);
        let mut context = Self(Vec::new());
        match text(&records[0]["type"]).as_str() {
            "session" => context.pi(&records),
            "session_meta" => context.codex(&records),
            _ => context.claude(&records),
        }
        context
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::System(text) | Piece::User(text) | Piece::Said(text) | Piece::Thought(text) => {
                Some(text.as_str())
            }
            Piece::Call { text, .. } | Piece::Result { text, .. } => Some(text.as_str()),
            Piece::Image => None,
        })
    }

    pub fn says(&self, words: &str) -> bool {
        self.texts().any(|text| text.contains(words))
    }

    /// The ids of calls with no result, and of results with no call before them.
    pub fn unpaired(&self) -> HashSet<&str> {
        let (mut open, mut orphans) = (HashSet::new(), Vec::new());
        for piece in &self.0 {
            match piece {
                Piece::Call { id, .. } => drop(open.insert(id.as_str())),
                Piece::Result { id, .. } if !open.remove(id.as_str()) => orphans.push(id.as_str()),
                _ => {}
            }
        }
        open.into_iter().chain(orphans).collect()
    }

    /// The last response and all after it, less what a compaction may shorten or add.
    pub fn ending(&self) -> Vec<Piece> {
        let is_response = |piece: &Piece| matches!(piece, Piece::Said(_) | Piece::Call { .. });
        let last = self.0.iter().rposition(is_response).unwrap_or(0);
        let lasting = self.0[last..].iter().filter_map(|piece| match piece {
            Piece::Result { id, .. } => Some(Piece::Result { id: id.clone(), text: String::new() }),
            Piece::Thought(_) | Piece::Image => None,
            other => Some(other.clone()),
        });
        lasting.collect()
    }

    fn claude(&mut self, records: &[Value]) {
        let is_message = |record: &&Value| record["message"].is_object();
        let messages = || records.iter().filter(is_message);
        let last = messages().rfind(|record| record["isSidechain"] != true);
        let line = branch(records, last.or(messages().next_back()).unwrap(), "uuid", "parentUuid");
        let on_line: HashSet<&Value> = line.iter().map(|record| &record["uuid"]).collect();
        let mut responses = HashSet::new();
        for record in line.into_iter().filter(is_message) {
            let id = &record["message"]["id"];
            if id.is_null() {
                self.content("user", &record["message"]["content"]);
            } else if record["isApiErrorMessage"] != true && responses.insert(id) {
                let members: Vec<_> = messages().filter(|it| it["message"]["id"] == *id).collect();
                members.iter().for_each(|it| self.content("assistant", &it["message"]["content"]));
                let aside = messages().filter(|it| {
                    it["message"]["content"][0]["type"] == "tool_result"
                        && !on_line.contains(&it["uuid"])
                        && members.iter().any(|member| member["uuid"] == it["parentUuid"])
                });
                aside.for_each(|result| self.content("user", &result["message"]["content"]));
            }
        }
    }

    fn pi(&mut self, records: &[Value]) {
        let mut path = match records[0]["version"].is_null() {
            true => records.iter().collect(),
            false => branch(records, records.last().unwrap(), "id", "parentId"),
        };
        if let Some(at) = path.iter().rposition(|entry| entry["type"] == "compaction") {
            let compaction = path[at];
            let by_index = compaction["firstKeptEntryIndex"].as_u64().map(|index| index as usize);
            let by_id = || path.iter().position(|it| it["id"] == compaction["firstKeptEntryId"]);
            path.drain(..by_index.or_else(by_id).unwrap_or(at).min(at));
            self.0.push(Piece::User(text(&compaction["summary"])));
        }
        for entry in &path {
            let message = &entry["message"];
            let edit = path
                .iter()
                .rfind(|edit| edit["type"] == "context_edit" && edit["targetId"] == entry["id"]);
            let content = edit.map_or(&message["content"], |edit| &edit["replacement"]["content"]);
            match text(&message["role"]).as_str() {
                _ if message["stopReason"] == "error" || message["stopReason"] == "aborted" => {}
                "toolResult" => self.result(&message["toolCallId"], content),
                "bashExecution" => self.content("user", &message["output"]),
                role => self.content(role, content),
            }
        }
    }

    fn codex(&mut self, records: &[Value]) {
        self.content("system", &records[0]["payload"]["base_instructions"]["text"]);
        let tools = &records[0]["payload"]["dynamic_tools"];
        self.0.extend(tools.is_array().then(|| Piece::System(tools.to_string())));
        let mut items = Vec::new();
        for record in records {
            let payload = &record["payload"];
            if record["type"] == "response_item" {
                items.push(payload);
            } else if record["type"] == "compacted" {
                items = payload["replacement_history"].as_array().unwrap().iter().collect();
            }
            for _ in 0..payload["num_turns"].as_u64().unwrap_or(0) {
                items.truncate(items.iter().rposition(|item| item["role"] == "user").unwrap());
            }
        }
        for item in items {
            match text(&item["type"]).as_str() {
                "function_call" | "custom_tool_call" => self.0.push(Piece::Call {
                    id: text(&item["call_id"]),
                    text: ["name", "arguments", "input"].map(|key| text(&item[key])).concat(),
                }),
                "function_call_output" | "custom_tool_call_output" => {
                    self.result(&item["call_id"], &item["output"]);
                }
                "reasoning" => self.content("reasoning", &item["summary"]),
                "web_search_call" | "tool_search_call" | "tool_search_output" => {
                    self.0.push(Piece::Thought(item.to_string()));
                }
                _ => self.content(&text(&item["role"]), &item["content"]),
            }
        }
    }

    fn content(&mut self, role: &str, content: &Value) {
        let prose = |words: &Value| match role {
            "user" => Piece::User(text(words)),
            "assistant" => Piece::Said(text(words)),
            "reasoning" => Piece::Thought(text(words)),
            _ => Piece::System(text(words)),
        };
        self.0.extend(content.is_string().then(|| prose(content)));
        for block in content.as_array().into_iter().flatten() {
            let call = |arguments: &str| Piece::Call {
                id: text(&block["id"]),
                text: format!("{}{}", text(&block["name"]), block[arguments]),
            };
            match text(&block["type"]).as_str() {
                "tool_use" => self.0.push(call("input")),
                "toolCall" => self.0.push(call("arguments")),
                "tool_result" => self.result(&block["tool_use_id"], &block["content"]),
                "thinking" => self.0.push(Piece::Thought(text(&block["thinking"]))),
                "image" | "input_image" => self.0.push(Piece::Image),
                _ if block["text"].is_null() => self.0.push(prose(&block.to_string().into())),
                _ => self.0.push(prose(&block["text"])),
            }
        }
    }

    fn result(&mut self, id: &Value, content: &Value) {
        let mut inner = Self(Vec::new());
        inner.content("user", content);
        self.0.push(Piece::Result { id: text(id), text: inner.texts().collect() });
        self.0.extend(inner.0.into_iter().filter(|piece| *piece == Piece::Image));
    }
}

/// The records from the root down to `leaf`.
fn branch<'r>(records: &'r [Value], leaf: &'r Value, id: &str, parent: &str) -> Vec<&'r Value> {
    let linked = records.iter().filter(|record| record[id].is_string());
    let mut by_id: HashMap<&Value, &Value> = linked.map(|record| (&record[id], record)).collect();
    by_id.remove(&leaf[id]);
    let mut line: Vec<_> =
        std::iter::successors(Some(leaf), |record| by_id.remove(&record[parent])).collect();
    line.reverse();
    line
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
