//! The messages of any format as an OpenAI chat holds them: text alone, calls with ids and JSON
//! arguments, and each result in a message of its own, directly after its response.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::part_of;
use crate::chain::Conversion;
use crate::format::dialect::shared::labels;
use crate::format::{self, chat_row};
use crate::text::escapes::quote;
use crate::text::media_marks;
use crate::transcript::{
    Answer, Bond, CallSyntax, Conversation, Host, Message, Part, PartId, PartKind, Role, Rules,
    Seal, Standing, Text, Transcript,
};

const IMAGE_MARKER: &str = "[image omitted]";
const CONTENT_MARKER: &str = "[content omitted]";
/// A result in the user role may not be empty.
const NO_OUTPUT_MARKER: &str = "[no output]";
const UNNAMED_TOOL: &str = "tool";

pub(crate) fn flatten(
    transcript: &Transcript<'_>,
    rules: Rules,
    notes: &mut Conversion,
) -> Vec<Message<'static>> {
    let messages = transcript.messages();
    let mut results: FxHashMap<usize, Vec<Answered<'_>>> = FxHashMap::default();
    let (mut last_spoken, mut running, mut late) = (0, FxHashSet::default(), FxHashSet::default());
    for (at, result) in transcript.parts(0..messages.len()) {
        last_spoken = if messages[at.message].is_answer() { last_spoken } else { at.message };
        let Some(call) = result.call else { continue };
        let of_response = results.entry(call.message).or_default();
        // A chat has one result for a call: the one that the next response saw.
        if running.contains(&call) {
            late.insert(at);
            continue;
        }
        running.extend((result.bond == Bond::Interim).then_some(call));
        of_response.push((call.part, result, messages[at.message].mask()));
        notes.note_repair("result_moved_to_its_call", usize::from(last_spoken > call.message));
    }

    let mut flattener =
        Flattener { flat: Vec::new(), notes, made_ids: 0, is_session: rules.is_session };
    transcript.system.iter().for_each(|system| flattener.add_text(system, |_| false));
    let mut asides = transcript.recorded.asides.iter().peekable();
    for (index, message) in messages.iter().enumerate() {
        while let Some((_, typed)) = asides.next_if(|(place, _)| *place <= index) {
            flattener.add_prompt(typed);
        }
        match message.role() {
            _ if message.is_ignored => {}
            Role::Assistant if message.is_meta && !message.has(PartKind::Call) => {
                flattener.notes.note_dropped("harness_response", 1);
            }
            Role::Assistant => {
                flattener.add_response(message, &results.remove(&index).unwrap_or_default());
            }
            Role::Other if message.has(PartKind::Submission) => {
                flattener.notes.note_dropped("exit_message", 1);
            }
            // Such as the report of another agent, which the responses after it rest on.
            Role::Other => {
                flattener.notes.note_repair("unknown_role_as_user", 1);
                flattener.add_text(message, |_| false);
            }
            Role::System | Role::User | Role::Tool => {
                flattener.add_text(message, |part| late.contains(&PartId { message: index, part }))
            }
        }
    }
    asides.for_each(|(_, typed)| flattener.add_prompt(typed));
    if rules.has_media_marks {
        flattener.spell_out_marks();
    }
    flattener.flat
}

/// The same for each answer that `conversation` has beside its messages.
pub(crate) fn flatten_answers(
    conversation: &Conversation<'_>,
    rules: Rules,
    notes: &mut Conversion,
) -> Vec<Answer<'static>> {
    let mut answers = Vec::new();
    for (name, messages) in &conversation.answers {
        let answer = Conversation { messages: messages.clone(), ..Conversation::default() };
        answers.push((*name, flatten(&Transcript::uncounted(answer), rules, notes)));
    }
    answers
}

/// The index of a call among the parts of its response, its result, and that one's mask.
type Answered<'t> = (usize, &'t Part<'t>, Option<&'t str>);

struct Flattener<'n> {
    flat: Vec<Message<'static>>,
    notes: &'n mut Conversion,
    made_ids: usize,
    is_session: bool,
}

impl Flattener<'_> {
    /// The lists that they stand for are not carried over.
    fn spell_out_marks(&mut self) {
        for part in self.flat.iter_mut().flat_map(|message| &mut message.parts) {
            let text = part.text().into_owned();
            self.notes.note_dropped("image", media_marks::count(&text));
            part.text = Text::Plain(media_marks::spelled_out(text).into());
        }
    }

    fn add_prompt(&mut self, typed: &str) {
        self.flat.push(Message::new(Role::User).with_text(typed.to_owned()));
    }

    /// Adds all of `message` but the results that have gone to their calls.
    fn add_text(&mut self, message: &Message<'_>, is_late: impl Fn(usize) -> bool) {
        let mut parts = Vec::new();
        let own = message.parts().iter().enumerate();
        for (_, part) in own.filter(|(at, part)| part.call.is_none() || is_late(*at)) {
            let is_orphan = matches!(part.kind(), PartKind::Result | PartKind::Submission);
            self.notes.note_repair("orphan_result_as_text", usize::from(is_orphan));
            let text = self.text_of(part);
            if part.runs_on
                && let Some(answer) = self.flat.last_mut().filter(|last| last.is_answer())
                && let Some(result) = answer.parts.last_mut()
            {
                result.text.push_str(&format!("\n\n{text}"));
                continue;
            }
            // Anything beside a result in a tool message would come between it and the next.
            // A declaration is no part of the talk, and gets no marker.
            let is_declaration = part.standing != Standing::None && part.kind() != PartKind::Text;
            let is_said = message.role() != Role::Tool && !is_declaration;
            if (is_orphan || is_said) && !text.trim().is_empty() {
                parts.push(part_of(PartKind::Text, text));
            }
        }
        if parts.is_empty() {
            return self.notes.note_dropped("empty_message", usize::from(!message.is_answer()));
        }
        let role = if message.role() == Role::System { Role::System } else { Role::User };
        let mut flat = Message::of(role, parts, Host::List);
        flat.is_meta = message.is_meta || (role == Role::User && !message.is_prompt());
        flat.set_mask(message.mask());
        self.flat.push(flat);
    }

    fn add_response(&mut self, response: &Message<'_>, results: &[Answered<'_>]) {
        let mut flat = Message::new(Role::Assistant);
        flat.set_mask(if response.is_meta { Some(labels::OFF) } else { response.mask() });
        let mut open_ids = vec![VecDeque::new(); response.parts().len()];
        for (part, ids) in response.parts().iter().zip(&mut open_ids) {
            self.notes.note_dropped("reasoning_signature", usize::from(part.seal != Seal::None));
            if let Some(calls) = self.calls_in(part) {
                for (name, arguments) in calls {
                    let id = self.id_of(part);
                    ids.push_back(id.clone());
                    flat = flat.with_call(id, name, arguments);
                }
            } else if part.standing == Standing::Summary
                && !self.flat.iter().any(Message::takes_a_side)
            {
                // It is all that the provider showed its model of what came before.
                let mut summary = Message::new(Role::User).with_text(format::summary_in(part));
                summary.is_meta = true;
                self.flat.push(summary);
            } else if matches!(part.kind(), PartKind::Image | PartKind::Other) {
                // A marker here would be words that the model never said.
                self.text_of(part);
            } else if part.runs_on
                && let Some(earlier) =
                    flat.parts.last_mut().filter(|last| last.kind() == PartKind::Text)
            {
                earlier.text.push_str(&part.text());
            } else if !part.text.is_blank() {
                let mut kept = part_of(part.kind(), part.text());
                if part.kind() == PartKind::Call {
                    kept.syntax = CallSyntax::Prose;
                }
                flat.parts.push(kept);
            }
        }
        self.notes.note_dropped("empty_message", usize::from(flat.parts.is_empty()));
        self.flat.extend((!flat.parts.is_empty()).then_some(flat));

        let (mut in_user_role, mut reasons) = (Message::new(Role::User), Vec::new());
        for &(call, result, mask) in results {
            in_user_role.set_mask(mask);
            let mut text = self.text_of(result);
            // An agent wraps a person's reason for refusing a call in its result.
            if let Some(reason) = result.reason_for_decision().filter(|_| self.is_session)
                && let Some(start) = text.rfind(&reason)
            {
                text.replace_range(start..start + reason.len(), "");
                reasons.push(reason);
            }
            match open_ids.get_mut(call).and_then(VecDeque::pop_front) {
                Some(id) => {
                    let mut flat = Message::new(Role::Tool).with_result(id, text);
                    flat.set_mask(mask);
                    self.flat.push(flat);
                }
                None if text.trim().is_empty() => {
                    in_user_role.parts.push(part_of(result.kind(), NO_OUTPUT_MARKER));
                }
                None => in_user_role.parts.push(part_of(result.kind(), text)),
            }
        }
        self.flat.extend((!in_user_role.parts.is_empty()).then_some(in_user_role));
        reasons.dedup();
        reasons.iter().for_each(|reason| self.add_prompt(reason));
    }

    /// The names and JSON arguments of the calls in `part`, unless it is to stay text.
    fn calls_in(&mut self, part: &Part<'_>) -> Option<Vec<(String, String)>> {
        let text = (part.kind() == PartKind::Call).then(|| part.text())?;
        let arguments = match part.syntax {
            CallSyntax::Prose => return None,
            CallSyntax::Envelope => return chat_row::open_envelope(&text),
            _ if text.trim().is_empty() => "{}".to_owned(),
            CallSyntax::Free if !(text.starts_with('{') && format::is_json(text.as_bytes())) => {
                self.notes.note_repair("free_text_call_wrapped", 1);
                format!(r#"{{"input":{}}}"#, quote(&text))
            }
            CallSyntax::Free | CallSyntax::Arguments => text.into_owned(),
        };
        let name = part.name.get();
        self.notes.note_repair("call_named", usize::from(name.is_empty()));
        Some(vec![(if name.is_empty() { UNNAMED_TOOL } else { &name }.to_owned(), arguments)])
    }

    fn id_of(&mut self, call: &Part<'_>) -> String {
        call.call_id().map(str::to_owned).unwrap_or_else(|| {
            self.notes.note_repair("call_id_added", 1);
            self.made_ids += 1;
            // Nine letters and digits, which is all that Mistral's templates take.
            format!("call{:05}", self.made_ids)
        })
    }

    /// The text of `part`, with a marker for each thing in it that is not text.
    fn text_of(&mut self, part: &Part<'_>) -> String {
        let (kind, marker) = match part.kind() {
            PartKind::Image => ("image", IMAGE_MARKER),
            PartKind::Other => ("unknown_content", CONTENT_MARKER),
            _ => {
                let mut texts = vec![part.text().into_owned()];
                texts.extend(part.attachments.iter().map(|attachment| self.text_of(attachment)));
                texts.retain(|text| !text.is_empty());
                return texts.join("\n");
            }
        };
        self.notes.note_dropped(kind, 1);
        marker.to_owned()
    }
}
