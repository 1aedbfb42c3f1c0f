//! Sizes in the units of the agent whose session it is.

use crate::chain::ChainReport;
use crate::config::{CompactionConfig, Target};
use crate::policy::CallOptions;
use crate::text::figure;
use crate::transcript::Transcript;

const NO_USAGE: &str = "no usage is recorded for this context, so --meter is by our own count";

/// `call_options` with the size by our count that meets `--meter`, if that is set.
pub(super) fn aimed<'o>(
    config: &CompactionConfig,
    transcript: &Transcript<'_>,
    call_options: CallOptions<'o>,
    report: &mut ChainReport,
) -> CallOptions<'o> {
    let Some(wanted) = config.meter.filter(|_| call_options.aim.is_none()) else {
        return call_options;
    };
    let Some(meter) = transcript.meter() else {
        report.warnings.push(NO_USAGE.to_owned());
        return call_options;
    };
    let size = meter.shows(transcript.tokens());
    let target = wanted.of(size);
    if meter.fixed >= target {
        report.warnings.push(format!(
            "the agent's system prompt and tools alone show as about {}, so no compaction \
             reaches {}; raise --meter",
            figure(meter.fixed),
            figure(target)
        ));
    }
    CallOptions { size: Some(size), aim: Some(meter.allows(target).max(1)), ..call_options }
}

/// Adds the agent's figures to `report`, and a warning if they miss a target that ours meet.
pub(super) fn compare_counts(
    config: &CompactionConfig,
    transcript: &Transcript<'_>,
    report: &mut ChainReport,
) {
    let is_known = transcript.agent_tokens().is_some() || config.meter.is_some();
    let Some(meter) = is_known.then(|| transcript.meter()).flatten() else { return };
    let [before, after] = [report.tokens_before, report.tokens_after].map(|ours| meter.shows(ours));
    (report.agent_tokens_before, report.agent_tokens_after) = (Some(before), Some(after));
    if let (Some(Target::Tokens(target)), None) = (config.target, config.meter)
        && (report.tokens_after..after).contains(&target)
    {
        let advice = match meter.fixed < target {
            true => format!("to meet it by the agent's, use --meter {target}"),
            false => format!("its system prompt and tools alone show as about {}", meter.fixed),
        };
        report.warnings.push(format!(
            "the target of {target} is met by our count ({}) but not by the agent's (about \
             {after}); {advice}",
            report.tokens_after
        ));
    }
}

#[cfg(all(test, feature = "studies"))]
mod tests {
    use std::path::Path;

    use crate::format::Shape;
    use crate::transcript::Meter;
    use crate::{CompactionConfig, Engine};

    #[test]
    #[ignore = "needs the corpus"]
    fn on_the_corpus_earlier_responses_predict_the_last_usage() {
        let corpus = std::env::var("TCOMPACT_CORPUS").unwrap();
        let engine = Engine::new(CompactionConfig::default()).unwrap();
        let files = ["claude-code", "codex", "pi"]
            .map(|agent| Path::new(&corpus).join(agent).read_dir().unwrap());
        let readings = files.into_iter().flatten().filter_map(|file| {
            let bytes = std::fs::read(file.unwrap().path()).ok()?;
            Some(engine.open(&bytes, Shape::Records).ok()?.transcript.readings())
        });
        let sessions = Vec::from_iter(readings.filter(|points| points.len() >= 4));
        let close = |earlier: fn(usize) -> usize| {
            let is_close = |points: &&Vec<(usize, usize)>| {
                let (ours, theirs) = points[points.len() - 1];
                Meter::fit(&points[..earlier(points.len())]).unwrap().shows(ours).abs_diff(theirs)
                    * 20
                    <= theirs
            };
            sessions.iter().filter(is_close).count()
        };
        let (from_all, from_half) = (close(|count| count - 1), close(|count| count / 2));
        println!(
            "of {}: {from_all} from all earlier, {from_half} from the first half",
            sessions.len()
        );
        assert!(sessions.len() >= 30 && from_all * 10 >= sessions.len() * 9);
    }
}
