//! What `claude -p --output-format stream-json` prints. Each session is a run, and so is each of
//! its sub-agents. The prompt is in it only with `--replay-user-messages`.

use rustc_hash::FxHashMap;

use super::reader::{Found, LogDialect, LogReader, NO_MESSAGES};
use super::run::{Entry, Run};
use crate::format::container::records::Record;
use crate::format::json::{Json, Object};

const SUMMARY_OPENING: &str = "This session is being continued";

pub(crate) const CLAUDE_STREAM: LogDialect = LogDialect {
    title: "Claude Code's stream-json",
    advice: "run claude with --output-format stream-json --verbose",
    wrote_record: |record| {
        let is_own = match record.kind() {
            "assistant" | "user" => record.object("message").get("content").is_some(),
            "system" | "result" => record.get("subtype").is_some(),
            "stream_event" => true,
            _ => false,
        };
        is_own && record.raw("session_id").is_some()
    },
    reader: || Box::<Reader>::default(),
};

#[derive(Default)]
struct Reader {
    agents: Vec<Agent>,
    /// The index of each agent, by the id of its run.
    indices: FxHashMap<String, usize>,
    /// The JSON of the prompt in each call that starts a sub-agent.
    tasks: FxHashMap<String, String>,
    size: usize,
}

#[derive(Default)]
struct Agent {
    run: Run,
    has_answered: bool,
    /// The entries before this index have been compacted away.
    live_start: usize,
}

impl LogReader for Reader {
    fn add(&mut self, Record { line, fields, .. }: &Record<'_>, found: &mut Found) {
        let session = fields.string("session_id").unwrap_or_default();
        let call = fields.string("parent_tool_use_id");
        let id =
            call.as_ref().map_or_else(|| session.to_string(), |call| format!("{session}/{call}"));
        let index = *self.indices.entry(id.clone()).or_insert_with(|| {
            self.agents
                .push(Agent { run: Run { id: Some(id), ..Run::default() }, ..Agent::default() });
            self.agents.len() - 1
        });
        let message = fields.object("message");
        for block in message.objects("content") {
            if let Some((id, prompt)) = block.string("id").zip(block.object("input").get("prompt"))
            {
                self.tasks.insert(id.into_owned(), prompt.0.to_owned());
            }
        }
        let agent = &mut self.agents[index];
        let known = agent.run.entries.len();
        if fields.kind() == "assistant" && known == 0 {
            let task = call.and_then(|call| self.tasks.remove(&*call));
            agent.run.is_partial = task.is_none();
            agent.run.entries.extend(task.map(|task| Entry::said("user", &task)));
        }
        match agent.add(fields, &message) {
            Ok(()) => agent.run.lines.push(*line),
            Err(reason) => found.skip(*line, reason),
        }
        self.size += agent.run.entries[known..].iter().map(Entry::size).sum::<usize>();
    }

    fn held(&self) -> usize {
        self.size
    }

    fn finish(&mut self, found: &mut Found) {
        self.agents.drain(..).for_each(|agent| found.push(agent.run));
    }
}

impl Agent {
    /// Takes `record`, or gives the reason to skip it.
    fn add(&mut self, record: &Object<'_>, message: &Object<'_>) -> Result<(), &'static str> {
        let entry = match (record.kind(), record.raw("subtype")) {
            ("assistant", _)
                if record.get("error").is_some() || message.raw("model") == Some("<synthetic>") =>
            {
                return Err("failed");
            }
            ("assistant", _) => {
                self.run.model =
                    message.string("model").map(String::from).or(self.run.model.take());
                self.has_answered = true;
                Entry::said("assistant", message.json("content"))
                    .with("response", message.get("id"))
                    .with("model", message.get("model"))
                    .with("usage", message.get("usage"))
            }
            ("user", _) => {
                self.has_answered = false;
                self.user_entry(record, message.json("content"))
            }
            ("system", Some("compact_boundary")) => {
                self.run.entries[self.live_start..]
                    .iter_mut()
                    .for_each(|entry| entry.is_replaced = true);
                self.live_start = self.run.entries.len();
                return Ok(());
            }
            // It repeats the last response, unless the stream was filtered.
            ("result", Some("success"))
                if !self.has_answered
                    && !self.run.entries.is_empty()
                    && !record.is_true("is_error") =>
            {
                self.has_answered = true;
                Entry::said("assistant", record.first_of(&["result"]).ok_or(NO_MESSAGES)?.0)
            }
            _ => return Err(NO_MESSAGES),
        };
        self.run.entries.push(entry.with("timestamp", record.get("timestamp")));
        Ok(())
    }

    fn user_entry(&self, record: &Object<'_>, content: &str) -> Entry {
        let is_own = record.is_true("isSynthetic");
        let follows_boundary = self.live_start > 0 && self.live_start == self.run.entries.len();
        if follows_boundary && (is_own || content.contains(SUMMARY_OPENING)) {
            Entry::summary(content)
        } else {
            Entry::said("user", content).with("is_meta", is_own.then_some(Json("true")))
        }
    }
}
