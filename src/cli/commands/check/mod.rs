//! `tcompact check`, the CI gate. [`output`] has a file for each way to write its findings.

mod output;
mod tally;

use std::ops::ControlFlow;
use std::sync::Arc;

use output::{Output, OutputFormat};
use tally::Tally;

use crate::Target;
use crate::batch::{self, Coverage, FileFinding, Gate, Inputs, Severity, SkipReason, Waivers};
use crate::cli::Verdict;
use crate::cli::flags::gate::GateFlags;
use crate::cli::flags::settings::Counting;
use crate::cli::flags::sources::Sources;
use crate::cli::term::print::{self, figure};
use crate::config::{CompactionConfig, parse_size};

/// How many warnings of one rule are printed for a person. Good data can have one in every row.
const MOST_WARNINGS: usize = 10;

const EXAMPLES: &str = "\
Examples:
  tcompact check data/ --target 32k                   Valid, and within budget?
  tcompact check sft.jsonl --for training             Will strict chat templates take it?
  tcompact check . --secrets --output-format github   Show each finding in a pull request
  tcompact check runs/ --allow unanswered-call --json";

/// Find what a provider or a chat template would refuse
///
/// Prints file:line: rule: problem for each broken rule, and exits 1. What good data often has is
/// only a warning, unless the purpose is training. It can be given any list of files, and names
/// those that it skips.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    /// Also fail each transcript that has more tokens than this
    #[arg(short, long, value_name = "N", value_parser = parse_size)]
    target: Option<usize>,

    /// How to write the findings
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    #[arg(env = "TCOMPACT_OUTPUT_FORMAT", hide_env_values = true)]
    output_format: OutputFormat,

    /// The same as --output-format json
    #[arg(long)]
    json: bool,

    /// Print only errors
    #[arg(short, long)]
    quiet: bool,

    /// Also take what matches for a secret; may be repeated. Implies --secrets
    #[arg(long, value_name = "REGEX", help_heading = "Rules of check")]
    redact_pattern: Vec<String>,

    #[command(flatten)]
    sources: Sources,

    #[command(flatten)]
    gate: GateFlags,

    #[command(flatten)]
    counting: Counting,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let config = args.config()?;
    let waivers = Waivers::of(&config)?;
    let paths = args.sources.paths()?;
    let options = args.sources.options();
    let excludes = config.excludes_with(&args.sources.exclude);
    let engine = Arc::new(args.sources.engine(config)?);
    let inputs = Inputs::find_to_check(&paths, &excludes, options.has_format || options.has_path)?;

    let format = if args.json { OutputFormat::Json } else { args.output_format };
    let output = format.start();
    let mut printer = Printer { format, output, is_quiet: args.quiet, tally: Tally::default() };
    for (path, problem) in &inputs.problems {
        let finding = FileFinding::unreadable(path.display().to_string(), problem);
        printer.tally.add(&finding);
        printer.remark(&format!("error: {problem}"), finding)?;
    }
    let mut printed = Ok(());
    let coverage = Gate { engine, waivers, options }.run(&inputs, &mut |finding| {
        if printed.is_ok() {
            printed = printer.finding(finding);
        }
        if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    printed?;
    let tally = printer.finish(&coverage)?;

    // A list of changed files may well have no transcript. A folder without one is a mistake.
    let skipped_a_named_file = coverage
        .skipped
        .iter()
        .any(|file| paths.contains(&file.path) && !matches!(file.reason, SkipReason::Lookalike(_)));
    if coverage.transcripts + tally.errors == 0 && !skipped_a_named_file {
        if let [only] = &inputs.files[..]
            && inputs.is_single
            && coverage.skipped.is_empty()
        {
            let name = only.name();
            anyhow::bail!(
                "{name}: it is empty, so nothing was checked; name a file with transcripts"
            );
        }
        return Err(batch::nothing_in(&paths).into());
    }
    if !args.quiet {
        format.note(&tally.line(&coverage));
    }
    Ok(tally.verdict)
}

impl Args {
    fn config(&self) -> anyhow::Result<CompactionConfig> {
        let mut config = self.counting.config()?;
        self.gate.overlay(&mut config);
        config.target = self.target.map(Target::Tokens).or(config.target);
        config.meter = None;
        let finds_secrets = config.finds_secrets() || !self.redact_pattern.is_empty();
        config.redact = Some(finds_secrets);
        if finds_secrets {
            config.redact_patterns.get_or_insert_default().extend_from_slice(&self.redact_pattern);
        } else {
            config.redact_patterns = None;
        }
        Ok(config)
    }
}

struct Printer {
    format: OutputFormat,
    output: Box<dyn Output>,
    is_quiet: bool,
    tally: Tally,
}

impl Printer {
    fn finding(&mut self, finding: FileFinding) -> anyhow::Result<()> {
        let nth = self.tally.add(&finding);
        let is_too_many = nth > MOST_WARNINGS && self.format.is_for_a_log();
        if finding.severity == Severity::Warning && (self.is_quiet || is_too_many) {
            return Ok(());
        }
        self.output.add(finding)
    }

    /// Says on stderr what is wrong with a whole file. Whoever reads a pull request does not see
    /// that, and gets `finding`.
    fn remark(&mut self, note: &str, finding: FileFinding) -> anyhow::Result<()> {
        self.format.note(note);
        match self.format {
            OutputFormat::Text | OutputFormat::Json => Ok(()),
            _ => self.output.add(finding),
        }
    }

    fn finish(mut self, coverage: &Coverage) -> anyhow::Result<Tally> {
        for file in &coverage.skipped {
            if let SkipReason::Lookalike(problem) = &file.reason {
                let finding = FileFinding::lookalike(file.path.display().to_string(), problem);
                self.remark(&print::skipped(problem), finding)?;
            }
        }
        self.output.finish(coverage)?;
        if self.is_quiet {
            return Ok(self.tally);
        }
        for (rule, &count) in &self.tally.warnings {
            if count > MOST_WARNINGS && self.format.is_for_a_log() {
                let more = figure(count - MOST_WARNINGS);
                print::note(&format!("{rule}: {more} more not shown; --json lists every warning"));
            }
        }
        for line in tally::skipped_lines(&coverage.skipped) {
            self.format.note(&line);
        }
        Ok(self.tally)
    }
}
