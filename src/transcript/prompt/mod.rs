//! Tells what a person typed from what a harness wrote in the user role.

mod answers;
mod joined;

use std::borrow::Cow;

pub(super) use answers::answer_in;

use super::{Message, Part, PartKind, Role};

/// How harnesses open their own notes and the wrappers around commands.
const HARNESS_OPENINGS: [&str; 27] = [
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
    "Base directory for this skill",
    "<bash-stderr>",
    "# AGENTS.md instructions",
    "[Request interrupted by user",
    "[ERROR] You did not use a tool",
    "# TODO LIST",
    "# task_progress",
];

/// How they open the rules that they load for a task.
const INSTRUCTION_OPENINGS: [&str; 5] = [
    "<skill",
    "Base directory for this skill",
    "# AGENTS.md instructions",
    "<user_instructions>",
    "<instructions>",
];

/// Notes in each message whether it is a prompt.
pub(super) fn mark_all(messages: &mut [Message<'_>]) {
    for index in 0..messages.len() {
        messages[index].is_prompt =
            is_prompt(&messages[index]) && !only_sets_up(&messages[index..]);
    }
}

/// The index of the message with a person's latest request. That may be feedback on finished work,
/// inside a result.
pub(super) fn latest(messages: &[Message<'_>]) -> Option<usize> {
    let has_feedback = |message: &Message<'_>| {
        message.parts.iter().any(|part| answers::feedback_in(part, messages).is_some())
    };
    messages.iter().rposition(|message| message.is_prompt || has_feedback(message))
}

/// Whether the first of `messages` is a command that the harness answered by itself. One that sets
/// the task is answered so too, but then the model goes to work with no other prompt.
fn only_sets_up(messages: &[Message<'_>]) -> bool {
    let [command, answer, later @ ..] = messages else { return false };
    if !opens_with(command, "<command-") || !opens_with(answer, LOCAL_ANSWER) {
        return false;
    }
    let typed = command.prompt_text();
    let Some((name, arguments)) = typed.split_once(' ') else { return true };
    let next = later.iter().find(|message| message.role == Role::Assistant || is_prompt(message));
    let starts_work = next.is_some_and(|message| message.role == Role::Assistant);
    !(starts_work || (name == "/goal" && arguments.contains(' ')))
}

fn opens_with(message: &Message<'_>, opening: &str) -> bool {
    message.role == Role::User
        && message.parts.first().is_some_and(|part| part.text.opening().starts_with(opening))
}

impl Message<'_> {
    /// What the person typed, without harness notes or blocks.
    pub(crate) fn prompt_text(&self) -> String {
        typed_texts(self).collect::<Vec<_>>().join("\n")
    }
}

impl Part<'_> {
    /// Whether a person could have typed some of this text.
    pub(crate) fn is_typed(&self) -> bool {
        is_typed(&self.own_text())
    }

    /// Whether this text says that it is a skill or a project's rules.
    pub(crate) fn is_instructions(&self) -> bool {
        let opening = self.text.opening().trim_start();
        INSTRUCTION_OPENINGS.iter().any(|known| opening.starts_with(known))
    }
}

pub(crate) fn is_prompt(message: &Message<'_>) -> bool {
    message.role == Role::User
        && !message.is_meta
        && (message.parts.iter().any(|part| part.media.is_some())
            || typed_texts(message).next().is_some())
}

/// The texts of `message` that are not blank, not ours and not a harness's.
fn typed_texts<'m>(message: &'m Message<'_>) -> impl Iterator<Item = Cow<'m, str>> {
    let texts = message.parts.iter().filter(|part| part.kind == PartKind::Text);
    let typed = texts.map(|part| part.own_text()).filter(|text| is_typed(text));
    typed.map(|text| request_in(&text).map_or(text, Cow::Owned))
}

fn is_typed(text: &str) -> bool {
    // A reminder is often put in front of what the person wrote, in the same string.
    let closings = ["</system-reminder>", "</ide_selection>", "</ide_opened_file>"];
    let after_reminder = closings.iter().filter(|_| text.trim_start().starts_with('<'));
    let after_reminder = after_reminder
        .filter_map(|closing| Some(text.rsplit_once(closing)?.1))
        .min_by_key(|rest| rest.len());
    [Some(text), after_reminder].into_iter().flatten().map(str::trim_start).any(|text| {
        let is_note = HARNESS_OPENINGS.iter().any(|opening| text.starts_with(opening));
        !text.is_empty() && (!is_note || request_in(text).is_some())
    })
}

/// The slash commands that a harness answers itself. The others are a person's request.
const LOCAL_COMMANDS: [&str; 22] = [
    "add-dir",
    "agents",
    "clear",
    "compact",
    "config",
    "context",
    "cost",
    "doctor",
    "effort",
    "exit",
    "export",
    "help",
    "hooks",
    "login",
    "logout",
    "mcp",
    "memory",
    "model",
    "permissions",
    "resume",
    "status",
    "usage",
];

/// How a harness opens its own answer to a command.
const LOCAL_ANSWER: &str = "<local-command-std";

/// The command in `text` as the person typed it, if it is one that asks the model for something.
fn request_in(text: &str) -> Option<String> {
    if !text.trim_start().starts_with("<command-") || text.contains(LOCAL_ANSWER) {
        return None;
    }
    let name = between(text, "<command-name>", "</command-name>")?.trim_start_matches('/');
    let arguments = between(text, "<command-args>", "</command-args>").unwrap_or("");
    (!LOCAL_COMMANDS.contains(&name)).then(|| format!("/{name} {arguments}").trim_end().to_owned())
}

fn between<'t>(text: &'t str, open: &str, close: &str) -> Option<&'t str> {
    Some(text.split_once(open)?.1.rsplit_once(close)?.0.trim())
}
