//! `--redact`: secrets are replaced before anything else reads a transcript.

use super::{Engine, Output, WriteMode, hash};
use crate::chain::{ChainReport, FatalError};
use crate::format::{Format, Patch, Shape};
use crate::policy::CallOptions;
use crate::text::escapes::{quote, unescape};
use crate::text::secrets::Counts;
use crate::transcript::{Conversation, Text};

pub(super) const VOID_SIGNATURES: &str =
    "secrets were replaced in a transcript with signed reasoning, which a provider may now refuse";

impl Engine {
    /// `json` without its secrets, if it has any and they are to be replaced.
    pub(crate) fn redacted(&self, json: &[u8], counts: &mut Counts) -> Option<Vec<u8>> {
        self.extras.redactor.as_ref()?.redact(json, counts)
    }

    /// The edits to `bytes`, if there are any, and the report. Its `line` is counted from 0.
    pub(crate) fn compact_with(
        &self,
        bytes: &[u8],
        shape: Shape,
        mode: WriteMode<'_>,
        call_options: CallOptions<'_>,
    ) -> Result<(Option<Output>, ChainReport), FatalError> {
        let mut report = ChainReport { input_hash: hash(bytes), ..self.new_report() };
        let Some(clean) = self.redacted(bytes, &mut report.redacted) else {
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
        output.only_redacted = Some(clean);
        Ok((Some(output), report))
    }

    /// Replaces the secrets in messages that are not going to be written back.
    pub(super) fn redact_messages(&self, conversation: &mut Conversation<'_>, counts: &mut Counts) {
        let messages = conversation.system.iter_mut().chain(&mut conversation.messages);
        for part in messages.filter(|_| self.extras.redactor.is_some()).flat_map(|it| &mut it.parts)
        {
            if let Some(clean) = self.redacted(quote(&part.text()).as_bytes(), counts) {
                let raw = String::from_utf8_lossy(&clean[1..clean.len() - 1]);
                part.text = Text::Plain(unescape(&raw).into_owned().into());
            }
        }
    }
}
