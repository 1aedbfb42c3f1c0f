//! Chats among several agents, in which each writes under its own name in place of a role.

use crate::format::Item;
use crate::transcript::{Message, PartKind, Role};

/// Makes a response of each message whose role is an agent's name. `items` are one a message.
pub(super) fn recognise(messages: &mut [Message<'_>], items: &[Item<'_>]) {
    // The calls of an unknown role have not been read, so it cannot pass for a response.
    let has_calls = |(message, item): (&Message<'_>, &Item<'_>)| {
        message.role == Role::Other && item.fields.first_of(&["tool_calls"]).is_some()
    };
    if messages.len() != items.len() || messages.iter().zip(items).any(has_calls) {
        return;
    }
    let mut named = Vec::new();
    for (index, (message, item)) in messages.iter().zip(items).enumerate() {
        if message.role == Role::Other && message.has(PartKind::Text) {
            let name = item.fields.string("role").or(item.fields.string("from"));
            named.extend(name.map(|name| (index, name)));
        }
    }
    // A harness's own role, such as `env`, answers the responses and so never outnumbers them.
    let responses = messages.iter().filter(|message| message.role == Role::Assistant).count();
    let mut proper_names = named.iter().filter(|(_, name)| name.starts_with(char::is_uppercase));
    let first = proper_names.next();
    let has_several = first.is_some_and(|(_, first)| proper_names.any(|(_, name)| name != first));
    if has_several || named.len() > responses.max(1) {
        for (index, name) in named {
            messages[index].role = Role::Assistant;
            messages[index].set_speaker(Some(&name));
        }
    }
}
