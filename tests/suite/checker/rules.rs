//! The rules of providers and chat templates, and how often a conversation breaks each.

use std::collections::BTreeMap;

use super::read::{Chat, Message, Role};

pub fn broken(messages: &[Message], is_strict: bool) -> BTreeMap<&'static str, usize> {
    let spoken: Vec<&Message> = messages.iter().filter(|it| it.role != Role::System).collect();
    let count = |test: fn(&Message) -> bool| messages.iter().filter(|it| test(it)).count();
    let pairs = |first, second| {
        messages.windows(2).filter(|pair| pair[0].role == first && pair[1].role == second).count()
    };
    let (orphans, unanswered) = unpaired(messages);
    let mut broken = BTreeMap::from([
        ("orphan result", orphans),
        ("unanswered call", unanswered),
        ("user first", spoken.first().is_some_and(|first| first.role != Role::User).into()),
        ("empty message", count(|message| message.is_empty)),
        ("arguments are JSON", count(has_broken_arguments)),
        ("text before a result", count(|message| message.has_text_before_output)),
        ("same role", pairs(Role::User, Role::User) + pairs(Role::Assistant, Role::Assistant)),
    ]);
    if is_strict {
        broken.insert("user after tool", pairs(Role::Tool, Role::User));
        // LLaMA-Factory merges a run of results, and wants a response in every second place.
        let mut roles: Vec<Role> = spoken.iter().map(|message| message.role).collect();
        roles.dedup_by(|next, previous| *next == Role::Tool && *previous == Role::Tool);
        broken.insert("responses in even places", (!alternates(roles.into_iter())).into());
        // Mistral's template leaves calls and results out, and wants the rest to alternate.
        let talk = spoken.iter().filter(|it| it.calls.is_empty() && it.outputs.is_empty());
        let is_sound = broken.values().all(|&count| count == 0)
            && alternates(talk.map(|message| message.role));
        broken.insert("prompts and replies alternate", (!is_sound).into());
    }
    broken
}

/// Whether `chat` has no damage but what good data has: a greeting, or a call open at the end.
pub fn is_sound(chat: &Chat, is_strict: bool) -> bool {
    let messages = &chat.messages;
    let broken = broken(messages, is_strict);
    let last_response = messages.iter().rposition(|it| it.role == Role::Assistant).unwrap_or(0);
    let mut talk = messages.iter().skip_while(|message| message.role == Role::System);
    ["orphan result", "same role", "user after tool"].iter().all(|rule| broken.get(rule) < Some(&1))
        && unpaired(&messages[..last_response]) == (0, 0)
        && talk.all(|message| message.role != Role::System)
}

fn alternates(roles: impl Iterator<Item = Role>) -> bool {
    roles.enumerate().all(|(place, role)| (role == Role::Assistant) == (place % 2 == 1))
}

/// The results with no call in the response before them, and the calls with no result.
fn unpaired(messages: &[Message]) -> (usize, usize) {
    let (mut orphans, mut unanswered) = (0, 0);
    let mut open: Vec<&str> = Vec::new();
    for message in messages.iter().filter(|message| message.role != Role::Exit) {
        if message.outputs.is_empty() {
            unanswered += open.len();
            open = message.calls.iter().map(|(id, _)| id.as_str()).collect();
        }
        for output in &message.outputs {
            let no_id = [String::new()];
            for id in if output.ids.is_empty() { &no_id[..] } else { &output.ids } {
                match open.iter().position(|open| open == id) {
                    Some(call) => drop(open.remove(call)),
                    None => orphans += 1,
                }
            }
        }
    }
    (orphans, unanswered + open.len())
}

fn has_broken_arguments(message: &Message) -> bool {
    message.calls.iter().any(|(_, json)| serde_json::from_str::<serde_json::Value>(json).is_err())
}
