//! Meeting a target that is measured on what is written, where that is not the sum of the parts:
//! after texts are joined, or after a chat template has rendered them.

use super::Engine;
use crate::chain::{ChainReport, Conclusion, FatalError, Status};
use crate::config::{Target, Trigger};
use crate::format::ReadError;
use crate::policy::trigger::rescaled;
use crate::policy::{CallOptions, arming};
use crate::transcript::{Draft, Rules, Transcript};

/// How often the aim is lowered. The last try asks for the least that is possible.
const MOST_TRIES: usize = 7;

/// Why a transcript has no result.
pub(super) enum Refusal {
    Invalid(ReadError),
    Fatal(FatalError),
}

impl From<ReadError> for Refusal {
    fn from(error: ReadError) -> Self {
        Self::Invalid(error)
    }
}

impl From<FatalError> for Refusal {
    fn from(error: FatalError) -> Self {
        Self::Fatal(error)
    }
}

pub(super) struct Fitting<'f> {
    pub engine: &'f Engine,
    pub transcript: &'f Transcript<'f>,
    pub rules: Rules,
    pub call_options: CallOptions<'f>,
    /// The size of the input by the template, if there is one.
    pub rendered: Option<usize>,
}

impl Fitting<'_> {
    /// Drafts until the size that `measure` gives is within the target.
    pub fn draft(
        &self,
        report: &mut ChainReport,
        measure: impl Fn(&Draft) -> Result<usize, Refusal>,
    ) -> Result<Draft, Refusal> {
        let (config, own, blank) = (self.engine.config(), self.transcript.tokens(), report.clone());
        let run = |size, aim, report: &mut ChainReport| {
            *report = ChainReport { llm: report.llm.take(), ..blank.clone() };
            let call_options = CallOptions { size, aim, ..self.call_options };
            let draft = self.engine.draft(self.transcript, self.rules, call_options, report)?;
            measure(&draft).map(|size| (draft, size))
        };
        let wanted = self.rendered.map(|before| (before, config.target().of(before)));
        let mut aim = wanted.map(|(before, target)| first_aim(own, before, target));
        let (mut draft, mut size) = run(self.rendered, aim, report)?;

        let target = wanted.map_or(report.target_tokens, |(_, target)| target);
        let is_promised = arming::is_armed(config, Trigger::Target)
            || !matches!(report.trigger, None | Some(Trigger::Pressure));
        let is_share = matches!(config.target, Some(Target::Percent(_)));
        let may_retry = is_promised && (!is_share || self.rendered.is_some());
        for tries in 1..=MOST_TRIES {
            let is_least =
                report.status == Status::OverBudget || aim.is_some_and(|aim| draft.tokens > aim);
            if !may_retry || size <= target || is_least || report.status == Status::Failed {
                break;
            }
            let excess = rescaled(size - target, size, draft.tokens).max(size - target);
            let step = if tries < MOST_TRIES {
                excess.saturating_mul(1 << (tries - 1))
            } else {
                usize::MAX
            };
            aim = Some(draft.tokens.saturating_sub(step).max(1));
            (draft, size) = run(Some(usize::MAX), aim, report)?;
        }

        report.target_tokens = if is_share && is_promised { target.max(size) } else { target };
        report.relaxed.retain(|key| key != "target" || (is_share && size > target));
        if is_promised && size > target && !is_share && report.status != Status::Failed {
            report.conclude(Conclusion::OverBudget);
        } else if report.status == Status::OverBudget {
            report.conclude(Conclusion::Compacted { winner: None });
        }
        (report.tokens_before, report.tokens_after) = (self.rendered.unwrap_or(own), size);
        Ok(draft)
    }
}

/// The `target` in our `own` count of what is rendered as `before`. What a template adds mostly
/// stays, and what it leaves out goes in proportion.
fn first_aim(own: usize, before: usize, target: usize) -> usize {
    let scaled = rescaled(target, before, own);
    (target + own).saturating_sub(before).clamp(scaled - scaled / 10, scaled).max(1)
}
