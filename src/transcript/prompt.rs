//! Tells what a person typed from what a harness wrote in the user role.

use std::borrow::Cow;

use super::{Message, PartKind, Role};

/// How harnesses open their own notes and the wrappers around commands.
const HARNESS_OPENINGS: [&str; 23] = [
    "<system-reminder>",
    "<system_reminder>",
    "<command-name>",
    "<command-message>",
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<task-notification>",
    "<ide_opened_file>",
    "<ide_selection>",
    "<user-prompt-submit-hook>",
    "<environment_context>",
    "<environment_details>",
    "<user_instructions>",
    "<user_shell_command>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<user_action>",
    "<recommended_plugins>",
    "<skill>",
    "<bash-stderr>",
    "# AGENTS.md instructions",
    "[Request interrupted by user",
];

pub(crate) fn is_prompt(message: &Message<'_>) -> bool {
    message.role == Role::User
        && !message.is_meta
        && (message.has(PartKind::Image) || typed_texts(message).next().is_some())
}

/// The texts of `message` that are not blank, not ours and not a harness's.
pub(super) fn typed_texts<'m>(message: &'m Message<'_>) -> impl Iterator<Item = Cow<'m, str>> {
    let texts = message.parts.iter().filter(|part| part.kind == PartKind::Text);
    texts.map(|part| part.own_text()).filter(|text| is_typed(text))
}

pub(super) fn is_typed(text: &str) -> bool {
    // A reminder is often put in front of what the person wrote, in the same string.
    let after_reminder = text.rsplit_once("</system-reminder>").map(|(_, rest)| rest);
    [Some(text), after_reminder].into_iter().flatten().map(str::trim_start).any(|text| {
        !text.is_empty() && !HARNESS_OPENINGS.iter().any(|opening| text.starts_with(opening))
    })
}
