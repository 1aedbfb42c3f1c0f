//! The rules that providers and chat templates enforce. `check` reports those that a transcript
//! breaks, and `apply` refuses a plan that breaks one more often than the input did.

pub(super) mod bonds;
pub(super) mod pairing;
pub(super) mod rules;
mod violation;

use rustc_hash::FxHashSet;
use serde::de::IgnoredAny;

use pairing::{OpenCalls, answers_a_call};
pub(crate) use violation::Rule;
use violation::Violation;

use super::{
    Bond, CallSyntax, Draft, Host, Message, Part, PartKind, Purpose, Role, Rules, Seal, Standing,
    Transcript,
};
use crate::text::calls;

/// Every rule that `transcript` breaks, in the order of its messages.
pub(crate) fn violations(transcript: &Transcript<'_>, rules: Rules) -> Vec<Violation> {
    let messages = transcript.messages();
    let mut found = order_violations(messages.iter().enumerate(), rules);
    if rules.is_session && rules.purpose == Purpose::Replay {
        found.retain(|&(rule, _)| rule != Rule::SameRole);
    }
    found.extend(bonds::violations(messages, rules.continues_stored_history));
    found.extend(duplicate_documents(messages));
    for (index, message) in messages.iter().enumerate() {
        let is_last = index + 1 == messages.len() && transcript.answer_tokens.is_none();
        let has_system_before = index > 0 || transcript.system.is_some();
        let is_training = rules.purpose == Purpose::Training;
        let has_lone_surrogate = message.parts.iter().any(|part| part.text.has_lone_surrogate());
        let ends_in_reasoning =
            message.parts.last().is_some_and(|part| part.seal == Seal::Encrypted);
        let checks = [
            (Rule::InvalidArguments, message.parts.iter().any(has_invalid_arguments)),
            (
                Rule::EmptyMessage,
                is_empty(message) && !(is_last && message.role == Role::Assistant),
            ),
            (Rule::ResultAfterText, has_result_after_text(message)),
            (Rule::DanglingReasoning, rules.results_may_lag && ends_in_reasoning),
            (Rule::LoneSurrogate, has_lone_surrogate),
            (Rule::LateSystem, is_training && message.role == Role::System && has_system_before),
            (Rule::UnknownRole, is_training && message.role == Role::Other && !message.is_ignored),
            (Rule::NoFinalResponse, is_training && is_last && message.role != Role::Assistant),
        ];
        found.extend(
            checks.iter().filter(|(_, is_broken)| *is_broken).map(|(rule, _)| (*rule, index)),
        );
    }
    found.sort_by_key(|&(rule, message)| (message, rule));
    found.dedup_by(|later, earlier| later == earlier && later.0 == Rule::MisplacedSystem);
    found
}

/// A rule that `draft` breaks more often than its transcript. Only the order of messages can
/// have changed for the worse, since no edit empties a message or touches a call.
pub(super) fn newly_broken(
    transcript: &Transcript<'_>,
    draft: &Draft,
    rules: Rules,
) -> Option<Rule> {
    if !draft.messages.values().any(|edit| edit.is_removed) {
        return None;
    }
    let inserted = Message::of(Role::User, Vec::new(), Host::String);
    let messages = transcript.messages();
    let kept = messages.iter().enumerate().flat_map(|(index, message)| {
        let edit = draft.messages.get(&index);
        let before = edit.filter(|edit| edit.inserted_before.is_some()).map(|_| &inserted);
        let moved =
            edit.into_iter().flat_map(|edit| &edit.moved_before).map(|&moved| &messages[moved]);
        let own = edit.is_none_or(|edit| !edit.is_removed).then_some(message);
        before.into_iter().chain(moved).chain(own).map(move |message| (index, message))
    });
    let last = draft.moved_to_end.iter().map(|&moved| (moved, &messages[moved]));
    let after = order_violations(kept.chain(last), rules);
    if after.is_empty() {
        return None;
    }
    let before = order_violations(transcript.messages().iter().enumerate(), rules);
    let count = |found: &[Violation], rule| found.iter().filter(|(is, _)| *is == rule).count();
    Rule::ALL.into_iter().find(|&rule| count(&after, rule) > count(&before, rule))
}

fn order_violations<'m>(
    messages: impl Iterator<Item = (usize, &'m Message<'m>)>,
    rules: Rules,
) -> Vec<Violation> {
    let mut found = Vec::new();
    let mut open = OpenCalls::default();
    let mut previous: Option<&Message<'_>> = None;
    let mut previous_index = 0;
    let mut has_spoken = false;
    let mut has_begun = rules.continues_stored_history;
    // The response after which nothing but results and an `exit` has come.
    let mut closing_response = None;
    for (index, message) in messages {
        let role = message.role;
        let previous_role = previous.map(Message::role);
        if !message.is_answer() && role != Role::Other || previous_role == Some(Role::User) {
            if !rules.results_may_lag {
                found.extend(open.drain().map(|call| (Rule::UnansweredCall, call.message)));
            }
            closing_response = (role == Role::Assistant).then_some(index);
        }
        if role == Role::Assistant {
            open.respond(index, message);
        }
        for result in message.parts.iter().filter(|part| answers_a_call(role, part)) {
            if open.answer(result).is_none() && !rules.continues_stored_history {
                found.push((Rule::OrphanResult, index));
            }
        }
        has_begun |= message.standing() == Standing::Summary;
        if !has_begun && matches!(role, Role::Assistant | Role::Tool) {
            found.push((Rule::UserFirst, index));
        }
        has_begun |= !matches!(role, Role::System | Role::Other);
        let may_repeat = match role {
            Role::User => false,
            // Several agents speak in turn.
            Role::Assistant => {
                !rules.is_strict()
                    && previous.is_some_and(|earlier| earlier.speaker() != message.speaker())
            }
            Role::Tool => !rules.one_result_message,
            Role::System | Role::Other => true,
        };
        if previous_role == Some(role) && !may_repeat {
            found.push((Rule::SameRole, index));
        }
        if rules.is_strict() && role == Role::User && previous_role == Some(Role::Tool) {
            found.push((Rule::UserAfterResult, index));
        }
        if rules.places_system && has_spoken {
            found.extend(
                previous.and_then(|earlier| {
                    misplaced_system((previous_index, earlier), (index, message))
                }),
            );
        }
        has_spoken |= message.takes_a_side();
        previous = Some(message);
        previous_index = index;
    }
    found.extend(open.drain().map(|call| match closing_response == Some(call.message) {
        true => (Rule::OpenCall, call.message),
        false => (Rule::UnansweredCall, call.message),
    }));
    found
}

/// The one of two neighbours, each after its index, that is a system message out of place.
fn misplaced_system(
    earlier: (usize, &Message<'_>),
    later: (usize, &Message<'_>),
) -> Option<Violation> {
    let ends_server_work = earlier.1.parts.last().is_some_and(|part| part.bond == Bond::Closes);
    match (earlier.1.role, later.1.role) {
        (Role::Assistant, Role::System) if !ends_server_work => {
            Some((Rule::MisplacedSystem, later.0))
        }
        (Role::System, Role::User | Role::Tool) => Some((Rule::MisplacedSystem, earlier.0)),
        _ => None,
    }
}

/// Only Bedrock's documents have names, and it wants each once.
fn duplicate_documents(messages: &[Message<'_>]) -> Vec<Violation> {
    let mut names = FxHashSet::default();
    let mut found = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        let parts = message.parts.iter().flat_map(|part| part.attachments.iter().chain([part]));
        for document in parts.filter(|part| part.kind == PartKind::Other && !part.name.is_blank()) {
            if !names.insert(document.name.get()) {
                found.push((Rule::DuplicateDocument, index));
            }
        }
    }
    found
}

fn has_invalid_arguments(part: &Part<'_>) -> bool {
    let is_invalid = |json: &str| serde_json::from_str::<IgnoredAny>(json).is_err();
    match (part.kind, part.syntax) {
        (PartKind::Call, CallSyntax::Arguments | CallSyntax::Envelope) => is_invalid(&part.text()),
        (PartKind::Call, CallSyntax::Prose) => calls::tool_call_bodies(&part.text())
            .any(|body| body.starts_with('{') && is_invalid(body)),
        _ => false,
    }
}

fn is_empty(message: &Message<'_>) -> bool {
    let is_blank = |part: &Part<'_>| part.kind == PartKind::Text && part.text.is_blank();
    let has_empty_element = message.host == Host::List
        && message.parts.iter().any(|part| part.kind == PartKind::Text && part.tokens() == 0);
    matches!(message.role, Role::User | Role::Assistant)
        && (has_empty_element || message.parts.iter().all(is_blank))
}

fn has_result_after_text(message: &Message<'_>) -> bool {
    let mut after_text = message.parts.iter().skip_while(|part| part.kind != PartKind::Text);
    // To a provider, a result without an id is text like any other.
    after_text.any(|part| part.kind == PartKind::Result && !part.ids.is_empty())
}

/// A warning for each rule that the input already breaks.
pub(crate) fn damage(transcript: &Transcript<'_>, rules: Rules) -> Vec<String> {
    let mut errors = violations(transcript, rules);
    errors.retain(|(rule, _)| rule.is_error(rules));
    errors.sort_unstable();
    let warning = |same_rule: &[Violation]| {
        let (rule, message) = same_rule[0];
        let others = match same_rule.len() - 1 {
            0 => String::new(),
            more => format!(" (and {more} more)"),
        };
        format!("in the input: {}: message {message} {}{others}", rule.name(), rule.problem())
    };
    let is_unknown =
        |message: &Message<'_>| message.role == Role::Other && message.has(PartKind::Text);
    let hides_responses =
        transcript.turns().is_empty() && transcript.messages().iter().any(is_unknown);
    let roles = hides_responses.then(|| {
        "in the input: a role is unknown and no message is a response, so nothing can be \
         compacted; name the model's role assistant"
            .to_owned()
    });
    errors.chunk_by(|left, right| left.0 == right.0).map(warning).chain(roles).collect()
}
