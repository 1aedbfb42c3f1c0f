//! Replaying a rollout as Codex does on resume: its history, and what its events say about it.

use jiff::Timestamp;

use super::item::Item;
use crate::format::billing;
use crate::format::json::{Json, Object};
use crate::format::session::Extent;
use crate::format::session::shared::time_of;
use crate::text::overflow::is_overflow;
use crate::transcript::{Bill, Role, is_prompt};

/// The prompts that outlive a compaction with no history: 20,000 tokens, as Codex counts them.
const KEPT_PROMPT_BYTES: usize = 80_000;

/// An event that repeats a message for the display.
pub(super) struct Echo<'a> {
    pub entry: usize,
    pub role: Role,
    pub call: Option<&'a str>,
}

/// The usage of one response.
pub(super) struct Report {
    pub entry: usize,
    /// The size of the context with the response.
    pub tokens: usize,
    pub bill: Option<Bill>,
}

#[derive(Default)]
pub(super) struct Replay<'a> {
    /// The payload of the first `session_meta`. Later ones are of the session's parents.
    pub meta: Object<'a>,
    pub items: Vec<Item<'a>>,
    /// In a whole history, the items that Codex's own last compaction left.
    pub carried: Vec<Item<'a>>,
    pub echoes: Vec<Echo<'a>>,
    /// The entry of the last compaction.
    pub compaction: Option<usize>,
    /// The entry and the `info` of the last token count, and of the last that shows no overflow.
    pub token_count: Option<(usize, Object<'a>)>,
    pub sound_count: Option<Object<'a>>,
    /// The size of the context at the last response, unless it has been cut since.
    pub reported: Option<usize>,
    /// Each such size since the last cut.
    pub reports: Vec<Report>,
    pub window: Option<usize>,
    /// The entries that tell of an overflow since the last response.
    pub overflows: Vec<usize>,
    pub last_ordinal: Option<usize>,
    /// The entry and the time of each response item and tool result.
    pub activity: Vec<(usize, Timestamp)>,
    /// The entries that say what Codex has told its model of its tools and settings: the last whole
    /// `world_state`, the changes to it, and the last `turn_context`.
    pub world_states: Vec<usize>,
    pub turn_context: Option<usize>,
    pub model: Option<&'a str>,
    has_response: bool,
    is_full: bool,
}

impl<'a> Replay<'a> {
    pub fn add(&mut self, entry: usize, fields: &Object<'a>, extent: Extent) {
        self.last_ordinal = self.last_ordinal.max(fields.number("ordinal"));
        let Some(json) = fields.get("payload") else { return };
        match fields.kind() {
            "session_meta" if self.meta.get("id").is_none() => self.meta = json.fields(),
            "response_item" => self.add_item(entry, json, time_of(fields)),
            "compacted" if extent == Extent::Live => self.compact(entry, &json.fields()),
            // One of ours has a block or a marker.
            "compacted" if !json.0.contains("[tcompact:") && !json.0.contains(" cut]") => {
                let items = json.fields().get("replacement_history").map(Json::elements);
                let item = |json| Item { entry, slot: entry, json, time: None };
                self.carried = items.into_iter().flatten().map(item).collect();
            }
            "world_state" => self.add_world_state(entry, json.fields().is_true("full")),
            "turn_context" => {
                self.turn_context = Some(entry);
                self.model = json.fields().raw("model").or(self.model);
            }
            "event_msg" => self.add_event(entry, &json.fields()),
            _ => {}
        }
    }

    /// Whether the start of the history is in the file of the session that this one forked from.
    pub fn continues_another_file(&self) -> bool {
        self.meta.get("history_base").is_some() && self.compaction.is_none()
    }

    fn add_item(&mut self, entry: usize, json: Json<'a>, time: Option<Timestamp>) {
        let item = Item { entry, slot: entry, json, time };
        self.items.push(item);
        let role = item.locate().map(|located| located.message.role);
        if role == Some(Role::Assistant) {
            self.overflows.clear();
            self.has_response = true;
        }
        if matches!(role, Some(Role::Assistant | Role::Tool)) {
            self.activity.extend(time.map(|time| (entry, time)));
        }
    }

    fn add_world_state(&mut self, entry: usize, is_whole: bool) {
        if is_whole {
            self.world_states.clear();
        }
        if is_whole || !self.world_states.is_empty() {
            self.world_states.push(entry);
        }
    }

    fn compact(&mut self, entry: usize, payload: &Object<'a>) {
        let item = |json| Item { entry, slot: entry, json, time: None };
        if let Some(history) = payload.get("replacement_history") {
            self.items = history.elements().into_iter().map(item).collect();
        } else {
            let mut bytes = 0;
            let prompts =
                self.items.iter().rev().filter(|item| is_typed(item)).take_while(|item| {
                    let has_room = bytes < KEPT_PROMPT_BYTES;
                    bytes += item.json.0.len();
                    has_room
                });
            self.items = prompts.copied().collect();
            self.items.reverse();
            self.items.extend(payload.first_of(&["message"]).map(item));
        }
        self.compaction = Some(entry);
        self.world_states = Vec::new();
        self.turn_context = None;
        self.echoes.clear();
        self.forget_size();
    }

    fn add_event(&mut self, entry: usize, event: &Object<'a>) {
        let item = event.object("item");
        let role = match (event.kind(), item.kind()) {
            ("token_count", _) => return self.count(entry, event.object("info")),
            ("thread_rolled_back", _) => return self.roll_back(event.sum(&["num_turns"])),
            ("error", _) => return self.fail(entry, event),
            ("task_complete" | "turn_complete", _) => {
                return self.fail(entry, &event.object("error"));
            }
            ("user_message", _) | (_, "UserMessage") => Role::User,
            ("agent_message" | "agent_reasoning" | "agent_reasoning_raw_content", _)
            | ("web_search_end", _)
            | (_, "AgentMessage" | "Reasoning" | "WebSearch") => Role::Assistant,
            ("exec_command_end" | "patch_apply_end" | "mcp_tool_call_end", _)
            | (_, "CommandExecution" | "FileChange" | "McpToolCall" | "DynamicToolCall") => {
                Role::Tool
            }
            _ => return,
        };
        self.echoes.push(Echo { entry, role, call: event.raw("call_id").or(item.raw("id")) });
    }

    /// On an overflow Codex records a total that fills the window, with no input in it. It
    /// repeats that count until the next response.
    fn count(&mut self, entry: usize, info: Object<'a>) {
        let Some(last) = info.get("last_token_usage").map(Json::fields) else { return };
        self.window = info.number("model_context_window").or(self.window);
        let is_full = fills_window(&info);
        let was_full = std::mem::replace(&mut self.is_full, is_full);
        if !is_full {
            let is_measured = self.has_response && last.sum(&["input_tokens"]) > 0;
            self.reported = is_measured.then(|| last.sum(&["total_tokens"]));
            if let Some(tokens) = self.reported {
                self.reports.push(Report {
                    entry,
                    tokens,
                    bill: billing::bill_in(&last, self.model),
                });
            }
            self.sound_count = Some(info.clone());
        } else if !was_full || !self.overflows.is_empty() {
            self.overflows.push(entry);
        }
        self.token_count = Some((entry, info));
    }

    fn fail(&mut self, entry: usize, error: &Object<'a>) {
        let texts = ["codex_error_info", "message"].map(|key| error.string(key));
        if texts.iter().flatten().any(|text| is_overflow(text)) {
            self.overflows.push(entry);
        }
    }

    fn roll_back(&mut self, turns: usize) {
        let prompts = self.items.iter().enumerate().rev().filter(|(_, item)| is_typed(item));
        let Some((kept, &Item { entry, .. })) = prompts.take(turns).last() else { return };
        self.items.truncate(kept);
        self.world_states.retain(|&state| state < entry);
        self.echoes.truncate(self.echoes.partition_point(|echo| echo.entry < entry));
        self.activity.truncate(self.activity.partition_point(|&(at, _)| at < entry));
        self.forget_size();
    }

    fn forget_size(&mut self) {
        self.reported = None;
        self.has_response = false;
        self.reports.clear();
        self.overflows.clear();
    }
}

/// Whether the `info` of a token count is the one that Codex records on an overflow.
pub(super) fn fills_window(info: &Object<'_>) -> bool {
    let (total, window) = (info.object("total_token_usage"), info.sum(&["model_context_window"]));
    total.sum(&["input_tokens"]) == 0 && (1..=total.sum(&["total_tokens"])).contains(&window)
}

fn is_typed(item: &Item<'_>) -> bool {
    item.locate().is_some_and(|located| is_prompt(&located.message))
}
