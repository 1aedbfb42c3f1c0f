//! A person's words that come back inside a tool's result: the answer to a question, the
//! reason for refusing a call, or feedback on finished work. Any other result is data, whatever it claims to be.

use std::borrow::Cow;

use crate::text::arguments::{self, Argument};
use crate::text::{boundary_before, elements, has_any, name_words, one_line};
use crate::transcript::{Message, Part, PartKind};

/// A longer result is a document.
const MOST_TOKENS: usize = 2_000;
const OPENING_BYTES: usize = 400;
const QUESTION_CHARS: usize = 300;
/// What harnesses put before the words of a person who decides on a call, in lower case.
const REASON_LEADS: [&str; 6] = [
    "the user said:",
    "reason for the rejection:",
    "<feedback>",
    "feedback:",
    "user said:",
    "reason:",
];

/// What a person said in `result`, with what that answers.
pub(crate) fn answer_in(result: &Part<'_>, messages: &[Message<'_>]) -> Option<String> {
    if let Some(feedback) = feedback_in(result, messages) {
        return Some(feedback);
    }
    if result.kind != PartKind::Result || result.tokens() > MOST_TOKENS {
        return None;
    }
    let call = result.call?.in_messages(messages)?;
    if is_a_persons_decision(&opening_of(result)) {
        let reason = reason_in(&result.text())?;
        return Some(format!("(on the call to {}) {reason}", call.tool_names().join("+")));
    }
    let asks = asks_a_person(&call.name.get())
        || call.text.opening().contains("<function=ask")
        || (opening_of(result).starts_with("<answer>")
            && call.tool_names().iter().any(|tool| asks_a_person(tool)));
    let has_reply = ["user_response", "user_answer", "userResponse", "userAnswer"]
        .iter()
        .any(|key| result.text.opening().contains(key));
    if result.is_error || !(asks || has_reply) {
        return None;
    }
    let passed = call.arguments();
    let is_asked = |argument: &&Argument| argument.key.starts_with("question");
    let mut questions: Vec<&Argument> = passed.iter().filter(is_asked).collect();
    if questions.is_empty() && asks {
        questions.extend(passed.iter().max_by_key(|argument| argument.value.len()));
    }
    let text = result.text();
    let reply = elements::after_heading(&text).unwrap_or(&text);
    let tagged = reply.strip_prefix("<answer>").and_then(|rest| rest.split_once("</answer>"));
    let answer =
        reply_in(tagged.map_or(reply, |(answer, _)| answer)).filter(|_| !questions.is_empty())?;
    let unsaid = questions.iter().filter(|question| !answer.contains(&question.value));
    let unsaid =
        unsaid.map(|asked| format!("(asked: {}) ", one_line(&asked.value, QUESTION_CHARS)));
    Some(unsaid.chain([answer.clone()]).collect())
}

impl Part<'_> {
    /// What a person said when they refused or approved the call that this result answers.
    pub(crate) fn reason_for_decision(&self) -> Option<String> {
        let is_decision =
            self.kind == PartKind::Result && is_a_persons_decision(self.text.opening());
        if is_decision { reason_in(&self.text()) } else { None }
    }
}

/// What a person replied when the agent called a tool to say that it had finished.
pub(super) fn feedback_in(result: &Part<'_>, messages: &[Message<'_>]) -> Option<String> {
    let at = result.call.filter(|_| result.kind == PartKind::Result)?;
    let opening = opening_of(result);
    let tags = ["feedback>", "user_message>", "user_feedback>"];
    let tag =
        tags.iter().find(|tag| opening.contains('<') && opening.contains(&format!("<{tag}")))?;
    let words = name_words(&messages[at.message].parts[at.part].tool_names().join(" "));
    let finishing = ["completion", "complete", "finish", "done", "submit", "final", "respond"];
    if !has_any(&words, &finishing) {
        return None;
    }
    let text = result.text();
    let feedback =
        text.split_once(&format!("<{tag}"))?.1.rsplit_once(&format!("</{tag}"))?.0.trim();
    (!feedback.is_empty()).then(|| feedback.to_owned())
}

/// How `result` starts, below any heading that names its call.
fn opening_of<'p>(result: &'p Part<'_>) -> Cow<'p, str> {
    let opening = result.text.opening();
    if elements::after_heading(opening).is_none() {
        return opening.into();
    }
    let text = result.text();
    let body = elements::after_heading(&text).unwrap_or_default();
    body[..boundary_before(body, OPENING_BYTES)].to_owned().into()
}

/// By the words of the tool's name, as in `AskUserQuestion`, `request_user_input` and `clarify`.
fn asks_a_person(tool: &str) -> bool {
    let words = name_words(tool);
    let has = |those: &[&str]| has_any(&words, those);
    let is_alone = matches!(&words[..], [only] if ["ask", "question", "human"].contains(&&**only));
    is_alone
        || has(&["clarify", "clarification", "elicit", "elicitation"])
        || (has(&["ask", "prompt", "consult"]) && has(&["user", "human", "followup", "question"]))
        || (has(&["user", "human"]) && has(&["input", "confirmation", "approval"]))
}

fn is_a_persons_decision(opening: &str) -> bool {
    let opening = opening.trim_start();
    let opening = opening.strip_prefix("<tool_use_error>").unwrap_or(opening);
    let opening = opening.strip_prefix("Error: ").unwrap_or(opening);
    let verdicts = ["reject", "denied", "declined", "refused", "want to proceed", "approved"];
    ["The user ", "User ", "Tool call ", "Rejected by", "Denied by"]
        .iter()
        .any(|subject| opening.starts_with(subject))
        && verdicts.iter().any(|verdict| opening.to_ascii_lowercase().contains(verdict))
}

fn reason_in(result: &str) -> Option<String> {
    let lower = result.to_ascii_lowercase();
    let start = REASON_LEADS.iter().find_map(|lead| Some(lower.find(lead)? + lead.len()))?;
    let ends = ["</feedback>", "</tool_use_error>", "<system-reminder>", "\n\nnote: the user's"];
    let length = ends.iter().filter_map(|end| lower[start..].find(end)).min();
    let reason = result[start..length.map_or(result.len(), |length| start + length)].trim();
    (!reason.is_empty()).then(|| reason.to_owned())
}

/// The result of a question without its JSON, less any options that were only offered.
fn reply_in(result: &str) -> Option<String> {
    let is_reply = |argument: &&Argument| {
        let offers = ["option", "choices", "header", "status", "type", "id"];
        !offers.iter().any(|offer| argument.key.starts_with(offer))
    };
    let shown = |argument: &Argument| match argument.key.starts_with("question") {
        true => format!("(asked: {})", argument.value),
        false => argument.value.trim().to_owned(),
    };
    let values: Vec<String> = arguments::of(result).iter().filter(is_reply).map(shown).collect();
    Some(values.join(" ")).filter(|reply| !reply.trim().is_empty())
}
