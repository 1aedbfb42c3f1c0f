//! From the records of Claude Code's live branch to messages.

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::branch::{Branch, Index, Kind, Node};
use super::copies::Copies;
use super::record;
use crate::format::json::Object;
use crate::format::session::about::{About, prompt_in};
use crate::format::session::shared::{Assembly, Editor, Fates, Log, Slots, Tree, time_of};
use crate::format::session::{Extent, OUR_KEY};
use crate::format::{Reading, activity, billing};
use crate::text::overflow::is_overflow;
use crate::transcript::{Conversation, Message, PartKind, Recorded, Role, Rules, Usage};

pub(super) const USAGE_KEYS: [&str; 4] =
    ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];

#[derive(Default)]
struct Reader<'a> {
    assembly: Assembly<'a>,
    /// The id and the index of the response that more records may belong to.
    open_response: Option<(&'a str, usize)>,
    recorded: Recorded,
    /// The entries of the overflow errors since the last response.
    overflows: Vec<usize>,
    last_activity: Option<Timestamp>,
}

/// A file as it was read, for its writers.
pub(super) struct Session<'a> {
    pub log: Log<'a>,
    pub tree: Tree<'a>,
    pub branch: Branch,
    pub slots: Slots,
}

impl<'a> Session<'a> {
    /// The record of `entry`, with the changes to its content and to its copies of a tool's output.
    pub fn edited(&self, fates: Fates<'_>, entry: usize) -> Editor<'a> {
        let mut editor = Editor::new(self.log.json(entry));
        fates.splice(entry, || record::locate(&editor.fields), "text", &mut editor.splices);
        if let Some(output) =
            fates.shortened(entry, |holder| record::locate(&self.log.fields(holder)))
        {
            for key in ["toolUseResult", "mcpMeta", "data"] {
                output.shrink(editor.fields.get(key), &mut editor.splices);
            }
        }
        editor
    }

    /// The key of the id that names this transcript. A sub-agent's has its parent's `sessionId`.
    pub fn id_key(&self) -> &'static str {
        let leaf = self.leaf_fields();
        if leaf.is_true("isSidechain") && leaf.get("agentId").is_some() {
            "agentId"
        } else {
            "sessionId"
        }
    }

    pub fn leaf_fields(&self) -> Object<'_> {
        self.branch.leaf.map(|leaf| self.log.fields(leaf)).unwrap_or_default()
    }
}

pub(super) fn read(bytes: &[u8], extent: Extent) -> Reading<'_> {
    let mut tree = Tree::default();
    let mut nodes = Vec::new();
    let mut copies = Copies::default();
    let (log, mut warnings) = Log::read(bytes, |_, fields| {
        let mut node = Node::of(fields);
        let (parent, repeats) = copies.place(fields, node.kind, &tree, nodes.len());
        if repeats && extent == Extent::History {
            node.kind = Kind::Repeat;
        }
        tree.push(fields.raw("uuid"), parent);
        nodes.push(node);
    });
    let index = Index { log: &log, tree: &tree, nodes: &nodes };
    let branch = index.branch(extent, &mut warnings);
    let is_mostly_unread = index.is_flat(&branch);

    let mut reader = Reader::default();
    let top = branch.steps.first().map_or(0, |step| step.entry);
    for step in &branch.steps {
        let fields = log.fields(step.entry);
        let repeats = nodes[step.entry].kind == Kind::Repeat
            || fields.is_true("isCompactSummary")
            || fields.get(OUR_KEY).is_some();
        if extent == Extent::Live || !repeats {
            reader.add(step.entry, &fields, nodes[step.entry].about);
        }
        if step.entry < top && !branch.preserved.is_empty() {
            // It was measured before the compaction that preserved it.
            reader.recorded.forget();
        }
    }
    reader.add_progress(&nodes, top);

    let Reader { assembly, recorded, overflows, last_activity, .. } = reader;
    let Assembly { messages, mut slots } = assembly;
    overflows.iter().for_each(|&entry| slots.spend(entry));
    let session = Session { log, tree, branch, slots };
    let recorded = Recorded { has_overflowed: !overflows.is_empty(), ..recorded };
    let conversation = Conversation { messages, recorded, ..Conversation::default() };
    let rules = Rules { results_may_lag: true, is_session: true, ..Rules::default() };
    Reading {
        id: session.leaf_fields().string(session.id_key()).map(String::from),
        warnings,
        lines: session.slots.anchors.iter().map(|&entry| session.log.line(entry)).collect(),
        joint: session.log.joint,
        is_mostly_unread,
        last_activity,
        ..Reading::new(conversation, rules, session)
    }
}

impl<'a> Reader<'a> {
    fn add(&mut self, entry: usize, fields: &Object<'a>, response: Option<&'a str>) {
        let aside = record::queued_prompt(fields).map(|text| (self.assembly.messages.len(), text));
        self.recorded.asides.extend(aside);
        self.recorded.hook_texts.extend(record::hook_texts(fields));
        let Some(mut message) = record::locate(fields).map(|located| located.message) else {
            return;
        };
        // A record that we appended has the time of its original beside its own.
        let original = fields.get(OUR_KEY).and_then(|ours| activity::day_in(&ours.fields()));
        message.day = original.or_else(|| activity::day_in(fields));
        message.set_time(original_time(fields));
        if fields.is_true("isApiErrorMessage") {
            if message.parts.iter().any(|part| is_overflow(&part.text())) {
                self.overflows.push(entry);
            }
        } else if message.role == Role::Assistant {
            self.add_response(entry, fields, message, response);
        } else {
            if message.is_answer() {
                self.note_activity(fields);
            } else if !message.is_meta {
                self.open_response = None;
            }
            self.assembly.push(entry, message);
        }
    }

    fn add_response(
        &mut self,
        entry: usize,
        fields: &Object<'a>,
        message: Message<'a>,
        id: Option<&'a str>,
    ) {
        let index = match self.open_response {
            Some((open, index)) if Some(open) == id => {
                self.assembly.extend(index, entry, message);
                index
            }
            _ => self.assembly.push(entry, message),
        };
        self.open_response = id.map(|id| (id, index));
        let body = fields.object("message");
        if body.raw("model") != Some("<synthetic>") {
            let usage = body.object("usage");
            self.recorded.measure(Usage::of(usage.sum(&USAGE_KEYS), index));
            self.assembly.messages[index].set_bill(billing::bill_in(&usage, body.raw("model")));
            self.recorded.note_model(body.raw("model"));
            self.overflows.clear();
            self.note_activity(fields);
        }
    }

    fn note_activity(&mut self, fields: &Object<'a>) {
        self.last_activity = self.last_activity.max(original_time(fields));
    }

    /// Ties each progress record to the result whose output it repeats.
    fn add_progress(&mut self, nodes: &[Node<'a>], top: usize) {
        let Assembly { messages, slots } = &mut self.assembly;
        let mut results = FxHashMap::default();
        for (index, message) in messages.iter().enumerate() {
            let parts = message.parts.iter().filter(|part| part.kind == PartKind::Result);
            results.extend(parts.filter_map(|part| Some((part.call_id()?, index))));
        }
        for (entry, node) in nodes.iter().enumerate().skip(top) {
            let call = node.about.filter(|_| node.kind == Kind::Progress);
            if let Some(&message) = call.and_then(|call| results.get(call)) {
                slots.echo(entry, message);
            }
        }
    }
}

/// A record that we appended has the time of its original beside its own.
fn original_time(fields: &Object<'_>) -> Option<Timestamp> {
    match fields.get(OUR_KEY) {
        Some(ours) => time_of(&ours.fields()),
        None => time_of(fields),
    }
}

pub(super) fn glance(record: &Object<'_>) -> About {
    let (kind, message) = (record.kind(), record.object("message"));
    let is_main = !record.is_true("isSidechain");
    let is_measured = kind == "assistant" && is_main && message.raw("model") != Some("<synthetic>");
    About {
        folder: record.string("cwd").map(String::from),
        prompt: if kind == "user" { prompt_in(record::locate(record)) } else { None },
        name: record.string("customTitle").or(record.string("aiTitle")).map(String::from),
        tokens: is_measured.then(|| message.object("usage").sum(&USAGE_KEYS)),
        time: time_of(record).filter(|_| !message.is_empty()),
        ..About::default()
    }
}
