//! From pi's entries to the messages that it would send.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::entry;
use crate::format::json::{Json, Object};
use crate::format::session::about::{About, prompt_in};
use crate::format::session::shared::{Assembly, Editor, Fates, Log, Slots, Tree, ids, time_of};
use crate::format::session::{Extent, OUR_KEY};
use crate::format::{Reading, activity, billing};
use crate::text::overflow::is_overflow;
use crate::transcript::{
    Conversation, Host, Message, Part, PartKind, Recorded, Role, Rules, Text, Usage,
};

#[derive(Clone, Copy, Eq, PartialEq)]
enum Kind {
    Header,
    Compaction,
    ContextEdit,
    Other,
}

#[derive(Default)]
struct Reader<'a> {
    assembly: Assembly<'a>,
    system: SystemPrompt<'a>,
    /// The latest `context_edit` of each entry that has one.
    edits: FxHashMap<usize, usize>,
    /// Usage and errors up to this entry are of a context that has since been made smaller.
    last_cut: Option<usize>,
    last_compaction: Option<usize>,
    recorded: Recorded,
    overflows: Vec<usize>,
    last_activity: Option<Timestamp>,
}

/// A file as it was read, for its writers.
pub(super) struct Session<'a> {
    pub log: Log<'a>,
    pub tree: Tree<'a>,
    pub header: Object<'a>,
    /// The entries from the root to the leaf.
    pub path: Vec<usize>,
    /// Those that the last compaction leaves, in the order in which they are sent.
    pub context: Vec<usize>,
    pub slots: Slots,
}

impl<'a> Session<'a> {
    /// The first entry that a compaction keeps. Version 1 names it by its place in the file.
    pub fn first_kept(&self, compaction: &Object<'_>) -> Option<usize> {
        match has_ids(&self.header) {
            true => self.tree.find(compaction.raw("firstKeptEntryId")?),
            false => compaction.number("firstKeptEntryIndex"),
        }
    }

    /// The record of `entry`, with the changes to its content and to its copy of a tool's output.
    pub fn edited(&self, fates: Fates<'_>, entry: usize) -> Editor<'a> {
        let mut editor = Editor::new(self.log.json(entry));
        let fields = &editor.fields;
        let read = || match fields.object("replacement").get("content") {
            Some(content) => {
                let target = self.tree.find(fields.raw("targetId")?)?;
                entry::locate(&self.log.fields(target), Some(content))
            }
            None => entry::locate(fields, None),
        };
        fates.splice(entry, read, "text", &mut editor.splices);
        if let Some(output) = fates.shortened(entry, |_| entry::locate(fields, None)) {
            output.shrink(fields.object("message").get("details"), &mut editor.splices);
        }
        editor
    }

    /// An id that no entry has.
    pub fn new_id(&self, seed: &str) -> String {
        // Longer than pi's own, so that thousands of new ones do not meet each other either.
        ids::hex(&format!("{} {seed}", self.log.len()), 16)
    }
}

pub(super) fn read(bytes: &[u8], extent: Extent) -> Reading<'_> {
    let mut tree = Tree::default();
    let mut kinds = Vec::new();
    let mut header = None;
    let (log, mut warnings) = Log::read(bytes, |_, fields| {
        let kind = match fields.kind() {
            "session" => Kind::Header,
            "compaction" => Kind::Compaction,
            "context_edit" => Kind::ContextEdit,
            _ => Kind::Other,
        };
        if kind == Kind::Header && header.is_none() {
            header = Some(fields.clone());
        }
        tree.push(fields.raw("id").filter(|_| kind != Kind::Header), fields.raw("parentId"));
        kinds.push(kind);
    });
    let header = header.unwrap_or_default();
    let slots = Slots::default();
    let mut session = Session { log, tree, header, path: Vec::new(), context: Vec::new(), slots };
    session.path = path(&session, &kinds, &mut warnings);
    session.context = match extent {
        Extent::Live => live_context(&session, &kinds, &mut warnings),
        Extent::History => history(&session, &kinds),
    };

    let mut reader = Reader::default();
    reader.note_cuts(&session, &kinds, extent);
    session.context.iter().for_each(|&entry| reader.add(&session.log, entry));
    let Reader { assembly, system, recorded, overflows, last_activity, .. } = reader;
    session.slots = assembly.slots;
    overflows.iter().for_each(|&entry| session.slots.spend(entry));
    let conversation = Conversation {
        system: system.message(),
        tools: system.tools(),
        messages: assembly.messages,
        answers: Vec::new(),
        recorded: Recorded { has_overflowed: !overflows.is_empty(), ..recorded },
    };
    let rules = Rules { is_session: true, ..Rules::default() };
    Reading {
        id: session.header.string("id").map(String::from),
        warnings,
        joint: session.log.joint,
        lines: session.slots.anchors.iter().map(|&entry| session.log.line(entry)).collect(),
        last_activity,
        ..Reading::new(conversation, rules, session)
    }
}

fn path(session: &Session<'_>, kinds: &[Kind], warnings: &mut Vec<String>) -> Vec<usize> {
    let Session { log, tree, header, .. } = session;
    let entries = || (0..log.len()).filter(|&entry| kinds[entry] != Kind::Header);
    if !has_ids(header) {
        return entries().collect();
    }
    if let Some(last) = entries().next_back().filter(|&last| tree.id(last).is_none()) {
        warnings.push(format!(
            "line {} is last and has no id, so pi would resume with no history; remove it",
            log.line(last)
        ));
    }
    let leaf = entries().rfind(|&entry| tree.id(entry).is_some());
    let mut path: Vec<usize> = leaf.into_iter().flat_map(|leaf| tree.ancestry(leaf)).collect();
    path.reverse();
    warnings.extend(path.first().and_then(|&top| tree.damage_at(top, log)));
    path
}

/// The last compaction, the entries before it that it keeps, and all after it.
fn live_context(session: &Session<'_>, kinds: &[Kind], warnings: &mut Vec<String>) -> Vec<usize> {
    let Session { log, path, .. } = session;
    let Some(at) = path.iter().rposition(|&entry| kinds[entry] == Kind::Compaction) else {
        return path.clone();
    };
    let first_kept = session.first_kept(&log.fields(path[at]));
    if first_kept.is_none() {
        warnings.push(format!(
            "line {} keeps entries from one that is not in the file, so only its summary is sent",
            log.line(path[at])
        ));
    }
    let kept =
        path[..at].iter().skip_while(|&&entry| Some(entry) != first_kept).filter(|&&entry| {
            kinds[entry] != Kind::Compaction
                && log.fields(entry).object("message").role() != "system"
        });
    [&path[at]].into_iter().chain(kept).chain(&path[at + 1..]).copied().collect()
}

fn history(session: &Session<'_>, kinds: &[Kind]) -> Vec<usize> {
    let is_original = |entry: &usize| {
        kinds[*entry] == Kind::Other && session.log.fields(*entry).get(OUR_KEY).is_none()
    };
    session.path.iter().copied().filter(is_original).collect()
}

impl<'a> Reader<'a> {
    fn note_cuts(&mut self, session: &Session<'a>, kinds: &[Kind], extent: Extent) {
        for &entry in session.context.iter().filter(|_| extent == Extent::Live) {
            match kinds[entry] {
                Kind::Compaction => self.last_compaction = Some(entry),
                Kind::ContextEdit => {
                    let target = session.log.fields(entry).raw("targetId");
                    let Some(target) = target.and_then(|id| session.tree.find(id)) else {
                        continue;
                    };
                    self.edits.insert(target, entry);
                    if entry::has_failed(&session.log.fields(target).object("message")) {
                        continue;
                    }
                }
                Kind::Header | Kind::Other => continue,
            }
            self.last_cut = self.last_cut.max(Some(entry));
        }
    }

    fn add(&mut self, log: &Log<'a>, entry: usize) {
        let fields = log.fields(entry);
        let body = fields.object("message");
        self.system.apply(&fields.object("systemMessage"));
        let edit = self.edits.get(&entry).copied();
        let replacement = edit.map(|edit| log.fields(edit).object("replacement").get("content"));
        let located = entry::locate(&fields, replacement.flatten());
        let Some(message) = located.filter(|_| !matches!(replacement, Some(None))) else {
            return self.add_unsent(entry, &body);
        };
        let mut message = message.message;
        message.day = activity::day_in(&body).or_else(|| activity::day_in(&fields));
        message.set_time(time_of(&fields));
        let role = message.role;
        let index = match edit {
            None => self.assembly.push(entry, message),
            Some(edit) => {
                // The entry gives the message its place, and the edit its content.
                let mut place = Message::of(role, Vec::new(), message.host);
                place.is_meta = message.is_meta;
                place.day = message.day;
                place.set_time(message.time());
                let index = self.assembly.push(entry, place);
                self.assembly.extend(index, edit, message);
                index
            }
        };
        if role == Role::Assistant {
            self.recorded.note_model(body.raw("model"));
            let bill = billing::bill_in(&body.object("usage"), body.raw("model"));
            self.assembly.messages[index].set_bill(bill);
            let usage = Usage::of(entry::usage_of(&body), index);
            self.recorded.measure(usage.filter(|_| Some(entry) > self.last_cut));
            self.overflows.clear();
        }
        if role != Role::User {
            self.last_activity = time_of(&fields).or(self.last_activity);
        }
    }

    fn add_unsent(&mut self, entry: usize, body: &Object<'a>) {
        match &*body.role() {
            "system" => self.system.apply(body),
            "assistant" => {
                let error = body.string("errorMessage").filter(|_| entry::has_failed(body));
                if error.is_some_and(|error| is_overflow(&error))
                    && Some(entry) > self.last_compaction
                {
                    self.overflows.push(entry);
                }
                self.assembly.slots.echo(entry, self.assembly.messages.len());
            }
            _ => {}
        }
    }
}

pub(super) fn has_ids(header: &Object<'_>) -> bool {
    header.sum(&["version"]) >= 2
}

pub(super) fn glance(record: &Object<'_>) -> About {
    let message = record.object("message");
    let is_user = message.role() == "user";
    let is_measured = message.role() == "assistant" && !entry::has_failed(&message);
    let [provider, model] = ["provider", "model"].map(|key| message.string(key).map(String::from));
    About {
        model: provider.zip(model),
        folder: record.string("cwd").map(String::from),
        prompt: if is_user { prompt_in(entry::locate(record, None)) } else { None },
        name: record.string("name").filter(|_| record.kind() == "session_info").map(String::from),
        tokens: is_measured.then(|| entry::usage_of(&message)),
        time: time_of(record).filter(|_| !message.is_empty()),
        ..About::default()
    }
}

/// pi records its system prompt and tools as a first message and later patches to it.
#[derive(Default)]
struct SystemPrompt<'a> {
    contents: Vec<Json<'a>>,
    sections: Vec<(String, Json<'a>)>,
    tools: BTreeMap<&'a str, Json<'a>>,
}

impl<'a> SystemPrompt<'a> {
    pub fn apply(&mut self, message: &Object<'a>) {
        self.contents.extend(message.first_of(&["content"]));
        for (name, text) in message.object("sections").members() {
            self.sections.retain(|(known, _)| known != name);
            if text.is_string() {
                self.sections.push((name.to_owned(), text));
            }
        }
        let name = |tool: Json<'a>| tool.fields().raw("name").unwrap_or_default();
        for tool in message.list("toolsRemoved") {
            self.tools.remove(name(tool));
        }
        self.tools.extend(message.list("toolsAdded").into_iter().map(|tool| (name(tool), tool)));
    }

    pub fn message(&self) -> Option<Message<'a>> {
        let texts = self.contents.iter().chain(self.sections.iter().map(|(_, text)| text));
        let parts: Vec<_> = texts.map(|text| Part::new(PartKind::Text, text.text())).collect();
        (!parts.is_empty()).then(|| Message::of(Role::System, parts, Host::Closed))
    }

    /// The tools as one JSON array.
    pub fn tools(&self) -> Option<Text<'a>> {
        let tools: Vec<_> =
            self.tools.values().map(|tool| tool.text().get().into_owned()).collect();
        (!tools.is_empty()).then(|| Text::Plain(format!("[{}]", tools.join(",")).into()))
    }
}
