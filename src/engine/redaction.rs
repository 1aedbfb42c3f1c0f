//! `--redact`: secrets are replaced before anything else reads a transcript.

use std::borrow::Cow;

use super::{Engine, Output, WriteMode, hash};
use crate::chain::{ChainReport, FatalError};
use crate::format::{Format, Patch, Shape};
use crate::policy::CallOptions;
use crate::text::secrets::{Counts, PLACEHOLDER};
use crate::transcript::{
    Conversation, Draft, EditAction, Message, Part, Plan, Purpose, Rules, Seal, Text, Transcript,
    apply,
};

impl Engine {
    /// `json` without its secrets, if it has any and they are to be replaced.
    pub(crate) fn redacted(&self, json: &[u8], counts: &mut Counts) -> Option<Vec<u8>> {
        self.extras.redactor.as_ref()?.redact(json, counts)
    }

    /// `json` as it may be shown or written.
    pub(crate) fn without_secrets<'j>(&self, json: &'j [u8]) -> Cow<'j, [u8]> {
        self.redacted(json, &mut Counts::new()).map_or(Cow::Borrowed(json), Cow::Owned)
    }

    /// The user's own patterns, if secrets are to be replaced.
    pub(crate) fn redaction_patterns(&self) -> Option<&[String]> {
        let patterns = self.config().redact_patterns.as_deref().unwrap_or_default();
        self.extras.redactor.as_ref().map(|_| patterns)
    }

    /// The edits to `bytes`, if there are any, and the report. Its `line` is counted from 0.
    pub(crate) fn compact_with(
        &self,
        bytes: &[u8],
        shape: Shape,
        mode: WriteMode<'_>,
        call_options: CallOptions<'_>,
    ) -> Result<(Option<Output>, ChainReport), FatalError> {
        self.compact_copy_of(None, bytes, shape, mode, call_options)
    }

    /// The same for `bytes` that have grown from `source`, and no longer show what its secrets were.
    pub(crate) fn compact_copy_of(
        &self,
        source: Option<&[u8]>,
        bytes: &[u8],
        shape: Shape,
        mode: WriteMode<'_>,
        call_options: CallOptions<'_>,
    ) -> Result<(Option<Output>, ChainReport), FatalError> {
        let mut report = ChainReport { input_hash: hash(bytes), ..self.new_report() };
        let redactor = self.extras.redactor.as_ref();
        let clean = redactor
            .and_then(|redactor| redactor.redact_as_part_of(source, bytes, &mut report.redacted));
        let Some(clean) = clean else {
            report.output_hash.clone_from(&report.input_hash);
            return Ok((
                self.compact_clean(bytes, shape, mode, call_options, &mut report)?,
                report,
            ));
        };
        report.output_hash = hash(&clean);
        let output = self.compact_clean(&clean, shape, mode, call_options, &mut report)?;
        // An input that is not replaced by a copy gets no output.
        let format = report.format.as_deref().and_then(|name| name.parse().ok());
        if output.is_none() && mode.keeps_input(format.is_some_and(Format::is_session)) {
            report.redacted.clear();
            report.output_hash.clone_from(&report.input_hash);
            return Ok((None, report));
        }
        let mut output = output.unwrap_or_else(|| Output::from(Patch::whole(clean.clone())));
        output.patch = Patch::whole(output.patch.to_vec(&clean));
        let may_have_signatures = report
            .edits
            .iter()
            .any(|edit| matches!(edit.action, EditAction::ReasoningRemoved | EditAction::Folded));
        let unsigned = (may_have_signatures && shape == Shape::Row)
            .then(|| self.without_void_reasoning(&clean, shape));
        output.only_redacted = Some(unsigned.flatten().unwrap_or(clean));
        Ok((Some(output), report))
    }

    /// `clean` without the reasoning that its placeholders invalidate, if it has any.
    fn without_void_reasoning(&self, clean: &[u8], shape: Shape) -> Option<Vec<u8>> {
        let reading = self.read(clean, shape).ok()?;
        let transcript = Transcript::uncounted(reading.conversation);
        let rules = Rules { first_redacted: first_redacted(&transcript), ..reading.rules };
        let draft = reasoning_removal(&transcript, rules)?;
        let mut written = Vec::new();
        reading.write_back.write(&transcript, &draft, &mut written).ok()?;
        Some(written)
    }

    /// Replaces the secrets in a program's own messages.
    pub(super) fn redact_messages(&self, conversation: &mut Conversation<'_>, counts: &mut Counts) {
        let Some(redactor) = &self.extras.redactor else { return };
        let parts = conversation.messages.iter_mut().flat_map(|message| &mut message.parts);
        let texts = Vec::from_iter(parts.map(|part| &mut part.text));
        // As one list, so that a secret has one number in all of them.
        let list = Vec::from_iter(texts.iter().map(|text| text.get()));
        let json = serde_json::to_vec(&list).unwrap_or_default();
        let Some(clean) = redactor.redact(&json, counts) else { return };
        let mut clean =
            serde_json::from_slice::<Vec<String>>(&clean).unwrap_or_default().into_iter();
        for text in texts {
            *text = Text::Plain(clean.next().unwrap_or_default().into());
        }
    }
}

/// The first message that has a placeholder, or that follows one in the system prompt or the tools.
pub(super) fn first_redacted(transcript: &Transcript<'_>) -> Option<usize> {
    let has_placeholder =
        |message: &Message<'_>| texts_of(message).iter().any(|text| text.contains(PLACEHOLDER));
    let is_in_tools =
        transcript.tools.as_ref().is_some_and(|tools| tools.get().contains(PLACEHOLDER));
    if is_in_tools || transcript.system.as_ref().is_some_and(has_placeholder) {
        return Some(0);
    }
    transcript.messages().iter().position(has_placeholder)
}

/// `draft`, or if that edits nothing, one that removes the reasoning which redaction invalidated.
pub(super) fn with_valid_reasoning(
    draft: Draft,
    transcript: &Transcript<'_>,
    rules: Rules,
    report: &mut ChainReport,
) -> Draft {
    let removal = draft.is_unchanged().then(|| reasoning_removal(transcript, rules));
    let Some(mut removal) = removal.flatten() else { return draft };
    report.tokens_after =
        (report.tokens_after + removal.tokens).saturating_sub(transcript.tokens());
    report.edits = std::mem::take(&mut removal.edits);
    report.warnings.append(&mut removal.warnings);
    removal
}

fn reasoning_removal(transcript: &Transcript<'_>, rules: Rules) -> Option<Draft> {
    let mut later = transcript.parts(rules.first_redacted?..transcript.messages().len());
    if rules.purpose != Purpose::Replay || !later.any(|(_, part)| part.seal == Seal::Signed) {
        return None;
    }
    apply(transcript, &Plan::empty(), rules).ok().filter(|draft| !draft.is_unchanged())
}

/// All the text that `message` was read from.
pub(super) fn texts_of<'m>(message: &'m Message<'_>) -> Vec<Cow<'m, str>> {
    let mut texts = Vec::new();
    let attachments = message.parts().iter().flat_map(|part| &part.attachments);
    for Part { text, name, ids, .. } in message.parts().iter().chain(attachments) {
        texts.extend([text.get(), name.get()]);
        texts.extend(ids.iter().map(|id| Cow::Borrowed(id.as_ref())));
    }
    texts
}
