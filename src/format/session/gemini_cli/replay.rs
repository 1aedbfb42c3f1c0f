//! Replaying a session's records as Gemini CLI does on resume.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::format::json::{Json, Object};
use crate::format::session::Extent;
use crate::format::session::shared::{Editor, Log};

pub(super) struct Replay<'a> {
    pub log: Log<'a>,
    pub source: &'a [u8],
    /// The whole file, if it is one document.
    pub document: Option<Json<'a>>,
    /// By place. One that was removed leaves a gap.
    slots: Vec<Option<Slot<'a>>>,
    places: FxHashMap<&'a str, usize>,
    /// How often messages have been removed, each of which makes all usage before it too high.
    cuts: usize,
    /// The cuts before each of the messages that are left.
    cuts_before: Vec<usize>,
}

struct Slot<'a> {
    json: Cow<'a, str>,
    cuts: usize,
}

impl<'a> Replay<'a> {
    pub fn of(source: &'a [u8], extent: Extent) -> (Self, Vec<String>) {
        let document =
            Json::parse(source).ok().filter(|json| json.fields().get("messages").is_some());
        let (log, warnings) = Log::read(if document.is_some() { &[] } else { source }, |_, _| {});
        let (slots, places, cuts_before) = Default::default();
        let mut replay = Self { log, source, document, slots, places, cuts: 0, cuts_before };
        let records = Vec::from_iter((0..replay.log.len()).map(|entry| replay.log.json(entry)));
        document.into_iter().chain(records).for_each(|record| replay.add(record, extent));
        replay.cuts_before = replay.slots.iter().flatten().map(|slot| slot.cuts).collect();
        (replay, warnings)
    }

    pub fn is_document(&self) -> bool {
        self.document.is_some()
    }

    pub fn header(&self) -> Object<'a> {
        self.document.unwrap_or(self.log.json(0)).fields()
    }

    /// The JSON of each message.
    pub fn items(&self) -> Vec<Json<'_>> {
        self.slots.iter().flatten().map(|slot| Json(&slot.json)).collect()
    }

    /// Whether the usage of the message at `index` is of the context that there is now.
    pub fn is_measured(&self, index: usize) -> bool {
        self.cuts_before.get(index) == Some(&self.cuts)
    }

    fn add(&mut self, json: Json<'a>, extent: Extent) {
        let record = json.fields();
        let is_live = extent == Extent::Live;
        if let Some(id) = record.raw("$rewindTo") {
            let end = self.places.get(id).copied().unwrap_or(0);
            self.slots.truncate(end);
            self.places.retain(|_, place| *place < end);
        } else if let Some(patch) = record.get("$patch") {
            if is_live {
                self.patch(&patch.fields());
            }
        } else if record.raw("id").is_some() {
            self.put(json);
        } else if let Some(messages) = record.object("$set").get("messages") {
            if is_live || self.slots.is_empty() {
                self.cuts += usize::from(!self.slots.is_empty());
                (self.slots, self.places) = Default::default();
                messages.elements().into_iter().for_each(|message| self.put(message));
            }
        } else {
            record.list("messages").into_iter().for_each(|message| self.put(message));
        }
    }

    /// A message is written again whenever it gains something.
    fn put(&mut self, json: Json<'a>) {
        let slot = Some(Slot { json: json.0.into(), cuts: self.cuts });
        let next = self.slots.len();
        let place =
            json.fields().raw("id").map_or(next, |id| *self.places.entry(id).or_insert(next));
        if place == next { self.slots.push(slot) } else { self.slots[place] = slot }
    }

    fn patch(&mut self, patch: &Object<'a>) {
        let updates = patch.objects("updates");
        for update in [patch.clone()].into_iter().chain(updates) {
            let place = update.raw("id").and_then(|id| self.places.get(id));
            if let Some(slot) = place.and_then(|&place| self.slots[place].as_mut()) {
                slot.json =
                    updated(Json(&slot.json), &update).map_or(slot.json.clone(), Cow::Owned);
            }
        }
        let ids = |key| patch.list(key).into_iter().filter_map(Json::escaped);
        for id in ids("removeIds") {
            self.cuts += usize::from(self.take(id).is_some());
        }
        for id in ids("orderIds") {
            if let Some(slot) = self.take(id) {
                self.places.insert(id, self.slots.len());
                self.slots.push(Some(slot));
            }
        }
    }

    fn take(&mut self, id: &str) -> Option<Slot<'a>> {
        self.slots[self.places.remove(id)?].take()
    }
}

fn updated(message: Json<'_>, update: &Object<'_>) -> Option<String> {
    let mut editor = Editor::new(message);
    if let Some(content) = update.get("content") {
        editor.set("content", content.0.to_owned());
    }
    let changes = update.list("toolCalls");
    for (call, fields) in
        editor.fields.get("toolCalls").into_iter().flat_map(Json::elements_with_fields)
    {
        let change = changes
            .iter()
            .map(|change| change.fields())
            .find(|change| change.raw("id") == fields.raw("id"));
        if let Some(result) = change.and_then(|change| change.get("result")) {
            let mut own = Editor::new(call);
            own.set("result", result.0.to_owned());
            editor.splices.replace(call.0, own.splices.into_string().ok()?);
        }
    }
    editor.splices.into_string().ok()
}
