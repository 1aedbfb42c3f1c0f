//! Work that a provider runs itself. It can start in one response and end in a later one, and
//! all that lies between is then one turn.

use rustc_hash::FxHashMap;

use super::violation::{Rule, Violation};
use crate::transcript::{Bond, Host, Message, PartKind, Role};

/// One piece of work, by the indices of the messages that tell of it.
pub(crate) struct ServerWork {
    pub opened: Option<usize>,
    pub closed: Option<usize>,
    /// The last that refers to it.
    pub last: usize,
}

pub(crate) fn server_work<'m>(messages: &'m [Message<'m>]) -> Vec<ServerWork> {
    let mut all = Vec::<ServerWork>::new();
    let mut by_id = FxHashMap::default();
    for (index, message) in messages.iter().enumerate() {
        for part in message.parts.iter().filter(|part| part.kind == PartKind::Other) {
            let Some(id) = part.call_id() else { continue };
            match (part.bond, by_id.get(id).copied()) {
                (Bond::Opens, _) => {
                    by_id.insert(id, all.len());
                    all.push(ServerWork { opened: Some(index), closed: None, last: index });
                }
                (Bond::Closes, None) => {
                    all.push(ServerWork { opened: None, closed: Some(index), last: index });
                }
                (Bond::Closes, Some(at)) => (all[at].closed, all[at].last) = (Some(index), index),
                (Bond::Follows, Some(at)) => all[at].last = index,
                _ => {}
            }
        }
    }
    all
}

/// The indices of the messages that come while work is under way, in order.
fn waiting(all: &[ServerWork]) -> Vec<usize> {
    let mut found = Vec::new();
    for (opened, closed) in all.iter().filter_map(|work| work.opened.zip(work.closed)) {
        let seen = found.last().map_or(opened, |&last| opened.max(last));
        found.extend(seen + 1..closed);
    }
    found
}

/// A message that comes while work is under way may hold only results, so it can take no block.
pub(crate) fn close_to_text(messages: &mut [Message<'_>]) {
    for index in waiting(&server_work(messages)) {
        if messages[index].is_answer() {
            messages[index].host = Host::Closed;
        }
    }
}

/// With `may_be_stored`, work may have started in history that the provider keeps.
pub(super) fn violations(messages: &[Message<'_>], may_be_stored: bool) -> Vec<Violation> {
    let all = server_work(messages);
    // Work waits for as long as the responses after it only call the client's tools.
    let last_word =
        messages.iter().rposition(|message| message.role == Role::User && !message.is_answer());
    let unpaired = all.iter().filter_map(|work| match (work.opened, work.closed) {
        (None, _) => (!may_be_stored).then_some((Rule::OrphanResult, work.last)),
        (Some(opened), None) if last_word > Some(opened) => Some((Rule::UnansweredCall, opened)),
        (Some(opened), None) => Some((Rule::OpenCall, opened)),
        _ => None,
    });
    let speaks =
        |index: &usize| messages[*index].role == Role::User && messages[*index].has(PartKind::Text);
    let interrupting = waiting(&all).into_iter().filter(speaks);
    unpaired.chain(interrupting.map(|index| (Rule::TextDuringServerCall, index))).collect()
}
