//! `tcompact check`, the CI gate.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use clap::builder::PossibleValuesParser;
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::batch::{self, Ending, Event, Options, Row};
use crate::cli::Verdict;
use crate::cli::flags::settings::Counting;
use crate::cli::flags::sources::Sources;
use crate::cli::term::print::{self, figure, place};
use crate::config::parse_size;
use crate::engine::SecretHash;
use crate::format::{Shape, Table};
use crate::text::plural;
use crate::{Engine, Target};

/// The input cannot be read at all. It is no rule, and cannot be waived.
const INVALID: &str = "invalid";

/// How many warnings of one rule are printed for a person. Good data can have one in every row.
const MOST_WARNINGS: usize = 10;

const EXAMPLES: &str = "\
Examples:
  tcompact check data/ --target 32k                          Valid, and within budget?
  tcompact check sft.jsonl --for training                    Will strict chat templates take it?
  tcompact check runs/ --allow unanswered-call --json";

/// Find what a provider or a chat template would refuse
///
/// Prints file:line: rule: problem for each broken rule, and exits 1. What good data often has is
/// only a warning, unless the purpose is training.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    /// Also fail each transcript that has more tokens than this
    #[arg(short, long, value_name = "N", value_parser = parse_size)]
    target: Option<usize>,

    /// Waive a rule; may be repeated
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = PossibleValuesParser::new(crate::Finding::rules()))]
    allow: Vec<String>,

    /// Also fail each transcript that has a secret, as --redact finds them
    #[arg(long)]
    secrets: bool,

    /// Also take what matches for a secret; may be repeated. Implies --secrets
    #[arg(long, value_name = "REGEX")]
    redact_pattern: Vec<String>,

    /// Print a JSON line for each finding
    #[arg(long)]
    json: bool,

    /// Print only errors
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    sources: Sources,

    #[command(flatten)]
    counting: Counting,
}

#[derive(Serialize)]
struct Finding {
    version: u32,
    source: String,
    line: usize,
    id: Option<String>,
    /// The index of the message, from 0.
    message: Option<usize>,
    rule: &'static str,
    severity: Severity,
    problem: String,
    #[serde(skip)]
    secret: Option<SecretHash>,
}

#[derive(Clone, Copy, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    Warning,
    Error,
}

#[derive(Default)]
struct Totals {
    transcripts: usize,
    errors: usize,
    /// By rule.
    warnings: BTreeMap<&'static str, usize>,
    skipped: usize,
    verdict: Verdict,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let mut config = args.counting.config()?;
    config.target = args.target.map(Target::Tokens).or(config.target);
    config.meter = None;
    config.redact = Some(args.secrets || !args.redact_pattern.is_empty());
    if config.redact == Some(true) {
        config.redact_patterns.get_or_insert_default().extend_from_slice(&args.redact_pattern);
    } else {
        config.redact_patterns = None;
    }
    let engine = args.sources.engine(config)?;
    let inputs = args.sources.find(&[])?;
    let mut totals = Totals { skipped: inputs.skipped, ..Totals::default() };
    for problem in &inputs.problems {
        print::note(&format!("error: {problem}"));
        totals.verdict = Verdict::Trouble;
    }

    let mut printed = Ok(());
    let engine = Arc::new(engine);
    let shared = engine.clone();
    // A key may be in a logged header, which is in no message.
    let shows_log_records = engine.redaction_patterns().is_some();
    let options = Options { shows_log_records, ..args.sources.options() };
    let mut told = FxHashSet::default();
    let work = move |row: &Row| check_row(&shared, row);
    batch::stream(&inputs.files, options, work, |index, event| {
        let source = inputs.files[index].name();
        let findings = match event {
            Event::Row(row, transcripts) => {
                if !row.is_log_record {
                    totals.transcripts += transcripts.len();
                }
                let mut findings = Vec::from_iter(transcripts.into_iter().flatten());
                // Each call of a log repeats the secrets of those before it.
                if row.is_log_record || row.log.is_some() {
                    findings.retain(|finding| {
                        finding.secret.is_none_or(|hash| told.insert((index, hash)))
                    });
                }
                findings
            }
            Event::End(Ending::Failed(problem) | Ending::CutShort(problem)) => {
                vec![Finding::new(0, INVALID, Severity::Error, problem.cause_in(&source))]
            }
            Event::End(Ending::Skipped(lookalike)) => {
                if let Some(problem) = &lookalike {
                    print::note(&print::skipped(problem));
                }
                totals.skipped += 1;
                Vec::new()
            }
            Event::Begin(source) => {
                source.table.and_then(|table| check_footer(&engine, table)).into_iter().collect()
            }
            Event::End(Ending::Complete) | Event::Idle => Vec::new(),
        };
        let mut findings = findings
            .into_iter()
            .filter(|finding| !args.allow.iter().any(|rule| rule == finding.rule));
        printed = findings.try_for_each(|finding| {
            let nth = totals.add(&finding);
            if finding.severity == Severity::Warning && nth > MOST_WARNINGS && !args.json {
                return Ok(());
            }
            Finding { source: source.clone(), ..finding }.print(args)
        });
        if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    printed?;
    if totals.transcripts + totals.errors == 0 {
        let paths = args.sources.paths()?;
        if let [only] = &inputs.files[..]
            && inputs.is_single
        {
            anyhow::bail!(
                "{}: it is empty, so nothing was checked; name a file with transcripts",
                only.name()
            );
        }
        return Err(batch::nothing_in(&paths).into());
    }
    if !args.quiet {
        for (rule, &count) in &totals.warnings {
            if count > MOST_WARNINGS && !args.json {
                let more = figure(count - MOST_WARNINGS);
                print::note(&format!("{rule}: {more} more not shown; --json lists every warning"));
            }
        }
        print::note(&totals.line());
    }
    Ok(totals.verdict)
}

fn check_footer(engine: &Engine, mut table: Table) -> Option<Finding> {
    let problem = "the file's metadata has a secret; compact it with --redact";
    let has_secret = table.redact(&|json| engine.redacted(json));
    has_secret.then(|| Finding::new(0, "secret", Severity::Error, problem.to_owned()))
}

/// The findings of each transcript in `row`.
fn check_row(engine: &Engine, row: &Row) -> Vec<Vec<Finding>> {
    let line_of = |found: crate::Finding| {
        let severity = if found.is_error { Severity::Error } else { Severity::Warning };
        let line = match (found.line, row.shape) {
            (Some(line), Shape::Row) => row.line + line - 1,
            (line, _) => line.unwrap_or(row.line),
        };
        let line = Finding::new(line, found.rule, severity, found.problem);
        Finding { id: found.id, message: found.message, secret: found.secret, ..line }
    };
    if row.is_log_record {
        let secrets = crate::engine::secrets_in(engine, row.transcript(), row.shape);
        return vec![secrets.into_iter().map(line_of).collect()];
    }
    let check = |range: std::ops::Range<usize>| match crate::engine::findings(
        engine,
        &row.bytes[range],
        row.shape,
    ) {
        Ok(findings) => findings.into_iter().map(line_of).collect(),
        Err(error) => {
            vec![Finding::new(row.line + error.line, INVALID, Severity::Error, error.cause)]
        }
    };
    row.each_transcript(check, |findings: &Vec<Finding>| {
        findings.iter().any(|finding| finding.rule == INVALID)
    })
}

impl Finding {
    fn new(line: usize, rule: &'static str, severity: Severity, problem: String) -> Self {
        Self {
            version: 1,
            source: String::new(),
            line,
            id: None,
            message: None,
            rule,
            severity,
            problem,
            secret: None,
        }
    }

    fn print(&self, args: &Args) -> anyhow::Result<()> {
        let is_warning = self.severity == Severity::Warning;
        if is_warning && args.quiet {
            Ok(())
        } else if args.json {
            print::data(&(serde_json::to_string(self)? + "\n"))
        } else {
            let mark = if is_warning { "warning: " } else { "" };
            let Self { rule, problem, .. } = self;
            let line = format!("{}: {rule}: {mark}{problem}\n", place(&self.source, self.line));
            // Only faults go to stdout, so that a passing check prints no data.
            if !is_warning {
                return print::data(&print::inert(&line));
            }
            print::note(line.trim_end());
            Ok(())
        }
    }
}

impl Totals {
    /// Gives the number of errors so far, or of warnings of this rule.
    fn add(&mut self, finding: &Finding) -> usize {
        let (count, verdict) = match finding.severity {
            Severity::Warning => (self.warnings.entry(finding.rule).or_default(), Verdict::Fine),
            Severity::Error if finding.rule == INVALID => (&mut self.errors, Verdict::Trouble),
            Severity::Error => (&mut self.errors, Verdict::Faults),
        };
        self.verdict = self.verdict.max(verdict);
        *count += 1;
        *count
    }

    fn line(&self) -> String {
        let skipped = if self.skipped > 0 {
            format!("; {} skipped", plural(self.skipped, "other file"))
        } else {
            String::new()
        };
        let errors = plural(self.errors, "error");
        let warnings = plural(self.warnings.values().sum(), "warning");
        format!("{} checked: {errors}, {warnings}{skipped}", plural(self.transcripts, "transcript"))
    }
}
