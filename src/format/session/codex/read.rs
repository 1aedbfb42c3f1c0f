//! From the items of a Codex history to messages.

use rustc_hash::{FxHashMap, FxHashSet};

use super::item::Item;
use super::replay::{Echo, Replay, Report};
use crate::format::Reading;
use crate::format::json::Object;
use crate::format::session::Extent;
use crate::format::session::about::{About, prompt_in};
use crate::format::session::shared::{Assembly, Log, Slots, time_of};
use crate::text::time::day_of;
use crate::transcript::{
    Conversation, Host, Message, Part, PartKind, Recorded, Role, Rules, Standing, Usage,
};

/// A file as it was read, for its writers.
pub(super) struct Session<'a> {
    pub log: Log<'a>,
    pub replay: Replay<'a>,
    pub slots: Slots,
}

pub(super) fn read(bytes: &[u8], extent: Extent) -> Reading<'_> {
    let mut replay = Replay::default();
    let (log, mut warnings) = Log::read(bytes, |entry, fields| replay.add(entry, fields, extent));
    if replay.continues_another_file() {
        warnings.push("line 1 names another file for the earlier history, which is left as it is and not counted".to_owned());
    }
    let compaction = replay.compaction;
    let nested = replay.items.iter_mut().filter(|item| Some(item.entry) <= compaction);
    nested.zip(log.len()..).for_each(|(item, slot)| item.slot = slot);

    let mut system: Vec<Part<'_>> = base_instructions(&replay).into_iter().collect();
    let standing = standing_instructions(&replay);
    let mut assembly = Assembly::default();
    let mut entries = Vec::new();
    for item in &replay.items {
        let Some(mut message) = item.locate().map(|located| located.message) else { continue };
        message.day = item.time.map(day_of);
        message.set_time(item.time);
        // A developer message in tags is on one subject, and a newer one on that subject replaces it.
        message.is_meta |= message.role == Role::System
            && message.parts.iter().all(|part| part.text.opening().starts_with('<'));
        let last = assembly.messages.last().map(Message::role);
        if standing.contains(&item.slot) {
            system.extend(message.parts);
        } else if message.role == Role::Assistant && last == Some(Role::Assistant) {
            assembly.extend(assembly.messages.len() - 1, item.slot, message);
        } else {
            assembly.push(item.slot, message);
            entries.push(item.entry);
        }
    }
    tie_echoes(&std::mem::take(&mut replay.echoes), &entries, &mut assembly);

    let Assembly { mut messages, slots } = assembly;
    let has_overflowed = !replay.overflows.is_empty();
    let mut recorded = Recorded {
        has_overflowed,
        model: replay.model.map(str::to_owned),
        carried: said_in(&replay.carried),
        window: replay.window.filter(|&size| size > 0),
        ..Recorded::default()
    };
    for Report { entry, tokens, bill } in std::mem::take(&mut replay.reports) {
        let earlier = &messages[..entries.partition_point(|&own| own < entry)];
        let response = earlier.iter().rposition(|message| message.role == Role::Assistant);
        // A count is repeated when the next prompt comes, and is then of an older response.
        let is_repeat = |usage: Option<Usage>| usage.is_some_and(|last| last.tokens == tokens);
        if let Some(response) = response.filter(|_| !is_repeat(recorded.usage)) {
            recorded.measure(Usage::of(tokens, response));
            messages[response].set_bill(bill);
        }
    }
    let last = replay.reported.zip(slots.last_response);
    recorded.usage = last.and_then(|(tokens, response)| Usage::of(tokens, response));
    let conversation = Conversation {
        system: (!system.is_empty()).then(|| Message::of(Role::System, system, Host::Closed)),
        tools: replay.meta.first_of(&["dynamic_tools"]).map(|tools| tools.text()),
        messages,
        answers: Vec::new(),
        recorded,
    };
    let rules = Rules { results_may_lag: true, is_session: true, ..Rules::default() };
    Reading {
        id: replay.meta.string("id").map(String::from),
        warnings,
        lines: entries.iter().map(|&entry| log.line(entry)).collect(),
        joint: log.joint,
        last_activity: std::mem::take(&mut replay.activity).pop().map(|(_, time)| time),
        ..Reading::new(conversation, rules, Session { log, replay, slots })
    }
}

/// The prompts and replies among `items`.
fn said_in(items: &[Item<'_>]) -> Vec<(Role, String)> {
    let mut said = Vec::new();
    for message in items.iter().filter_map(|item| Some(item.locate()?.message)) {
        let texts = message.parts.iter().filter(|part| part.kind == PartKind::Text);
        let text = Vec::from_iter(texts.map(Part::text)).join("\n");
        if !text.is_empty() && matches!(message.role, Role::User | Role::Assistant) {
            said.push((message.role, text));
        }
    }
    said
}

/// None where the history has them as a message, since they are sent only once.
fn base_instructions<'a>(replay: &Replay<'a>) -> Option<Part<'a>> {
    let text = replay.meta.object("base_instructions").first_of(&["text"])?.text();
    let opening = replay.items.iter().map_while(|item| {
        item.locate().map(|located| located.message).filter(|message| message.role == Role::System)
    });
    let is_repeated =
        opening.flat_map(|message| message.parts).any(|part| part.text() == text.get());
    (!is_repeated).then(|| Part::new(PartKind::Text, text))
}

/// The slots of the newest developer message on each subject, such as permissions or the mode, and
/// of every declaration of tools.
/// Codex sends a change only once, so a fold must not take it and leave an older one in force.
fn standing_instructions(replay: &Replay<'_>) -> FxHashSet<usize> {
    let (mut newest, mut declarations) = (FxHashMap::default(), Vec::new());
    let is_developers = |item: &&Item<'_>| item.json.fields().role() == "developer";
    for item in replay.items.iter().filter(is_developers) {
        for part in item.locate().iter().flat_map(|located| &located.message.parts) {
            if part.standing != Standing::None {
                declarations.push(item.slot);
                continue;
            }
            let text = part.text();
            let tag = text.trim_start().strip_prefix('<').and_then(|rest| rest.split_once('>'));
            newest.insert(tag.map(|(tag, _)| tag.to_owned()), item.slot);
        }
    }
    newest.into_values().chain(declarations).collect()
}

/// Ties each event to the result of its call, or else to the nearest message of its role.
/// `entries` has the first entry of each message.
fn tie_echoes(echoes: &[Echo<'_>], entries: &[usize], assembly: &mut Assembly<'_>) {
    let Assembly { messages, slots } = assembly;
    let results: FxHashMap<&str, usize> = (messages.iter().enumerate())
        .filter(|(_, message)| message.role == Role::Tool)
        .filter_map(|(index, message)| Some((message.parts.first()?.call_id()?, index)))
        .collect();
    for echo in echoes {
        let next = entries.partition_point(|&entry| entry < echo.entry);
        // A prompt is recorded before its event, and all else after it.
        let neighbours = match echo.role {
            Role::User => [next.wrapping_sub(1), next],
            _ => [next, next.wrapping_sub(1)],
        };
        let has_role =
            |&index: &usize| messages.get(index).is_some_and(|message| message.role == echo.role);
        let own_result = echo.call.and_then(|call| results.get(call)).copied();
        if let Some(message) = own_result.or_else(|| neighbours.into_iter().find(has_role)) {
            slots.echo(echo.entry, message);
        }
    }
}

pub(super) fn glance(record: &Object<'_>) -> About {
    let payload = record.object("payload");
    let info = payload.object("info");
    let is_item = record.kind() == "response_item";
    let typed = record.get("payload").filter(|_| is_item && payload.raw("role") == Some("user"));
    About {
        folder: payload.string("cwd").filter(|_| record.kind() == "session_meta").map(String::from),
        prompt: prompt_in(
            typed.and_then(|json| Item { entry: 0, slot: 0, json, time: None }.locate()),
        ),
        name: payload.string("thread_name").map(String::from),
        tokens: info.object("last_token_usage").number("total_tokens"),
        window: info.number("model_context_window"),
        time: time_of(record).filter(|_| is_item),
        ..About::default()
    }
}
