//! `tcompact compact`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::batch::{self, Batch, Destination, Output, Shard};
use crate::cli::Verdict;
use crate::cli::flags::settings::Settings;
use crate::cli::flags::sources::Sources;
use crate::cli::flags::training::TrainingFlags;
use crate::cli::summary::{Summary, hints};
use crate::cli::term::print;
use crate::cli::term::progress::Progress;

const EXAMPLES: &str = "\
Examples:
  tcompact compact chat.jsonl -o short.jsonl           First turns, one summary, recent turns
  tcompact compact runs/ -o small/ --target 32k        A folder; the report is small.report.ndjson
  tcompact compact sft.jsonl --in-place --target 16k --for training
  tcompact compact runs/ -o sft.jsonl --to openai --for training --target 16k --split
  tcompact compact --session here --meter 40% --fork   A coding agent's session, ready to resume
  cat chat.jsonl | tcompact compact --target 25% > short.jsonl";

/// Shrink transcripts, and report what was done to each
///
/// With a target, a transcript that is over it loses no more than it must, oldest first. With
/// nothing set about when, the whole middle of each transcript is folded into one summary.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_args = with_most_used_first)]
pub(in crate::cli) struct Args {
    /// A file for one input, or a folder for several [default: stdout; on a terminal, a dry run]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,

    /// Replace each input, or append to it if it is a session. A transcript that cannot fit is left as it was
    #[arg(long, conflicts_with = "output", help_heading = "Output")]
    in_place: bool,

    /// Write a session's copy beside it under a new id, and print the command that resumes it
    #[arg(long, conflicts_with_all = ["output", "in_place"], help_heading = "Output")]
    fork: bool,

    /// Keep each changed original in this folder first, for restore and recall
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    archive: Option<PathBuf>,

    /// Write no transcripts, and send nothing to a model: estimate its calls and tokens
    #[arg(long, help_heading = "Output")]
    dry_run: bool,

    /// Where to write a JSON line for each transcript [default: beside the output]
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    report: Option<PathBuf>,

    /// Write a JSON line for each win, and for each stage passed over
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    events: Option<PathBuf>,

    /// Exit 1 if the first stage loses on any transcript
    #[arg(long, help_heading = "Output")]
    fail_on_fallback: bool,

    /// Print only errors
    #[arg(short, long, help_heading = "Output")]
    quiet: bool,

    /// Skip files whose output is complete for the same input and settings
    #[arg(long, help_heading = "Large runs")]
    resume: bool,

    /// Do only share I of N of the files, counting from 0, with a report of its own
    #[arg(long, value_name = "I/N", help_heading = "Large runs")]
    shard: Option<Shard>,

    #[command(flatten)]
    training: TrainingFlags,

    #[command(flatten)]
    sources: Sources,

    #[command(flatten)]
    settings: Settings,
}

/// The help lists its headings in the order of their first flags, and `output` is the first.
fn with_most_used_first(flag: clap::Arg) -> clap::Arg {
    let most_used = ["output", "target", "for", "tokenizer", "session", "meter", "fork"];
    match flag.get_long().is_some_and(|name| most_used.contains(&name)) {
        true => flag.help_heading("Most used"),
        false => flag,
    }
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let mut config = args.settings.config()?;
    args.training.overlay(&mut config);
    config.is_dry_run = args.is_dry_run();
    let engine = Arc::new(args.sources.engine(config)?);
    let batch = Batch {
        inputs: args.sources.paths()?,
        exclude: args.sources.exclude.clone(),
        output: args.output(),
        rows: args.training.rows(),
        dedupe: args.training.dedupe,
        report: args.report.clone(),
        events: args.events.clone(),
        rejects: args.training.rejects.clone(),
        archive: args.archive.clone(),
        resume: args.resume,
        threads: args.sources.options().threads,
        shard: args.shard,
    };
    let run = batch.prepare(engine.clone(), |skipped| print::note(&print::skipped(&skipped)))?;
    let destination = run.destination.clone();
    let report = run.report.clone();
    let resumed = run.resumed;
    let (files, is_single) = (resumed + run.inputs.files.len(), run.inputs.is_single);
    let progress = Progress::new(run.inputs.size(), args.quiet);
    let mut summary = Summary::new(progress, args.quiet, run.inputs.skipped.len(), &engine);
    let ran = run.complete(&mut summary);
    let tally = summary.finish();
    ran?;
    if tally.transcripts() == 0 && tally.problems == 0 && !is_single && args.shard.is_none() {
        return Err(batch::nothing_in(&batch.inputs).into());
    }

    if !args.quiet {
        let mut lines = tally.lines();
        if args.resume {
            let skipped = crate::text::plural(resumed, "finished file");
            lines.push(format!("resumed: kept {skipped} of {}", print::figure(files)));
        }
        lines.extend(match args.training.split {
            true => hints::of_split(engine.config(), &tally),
            false => hints::of(engine.config(), &tally, destination == Destination::InPlace),
        });
        lines.extend(tally.sessions.notes(&destination));
        lines.extend(report.as_ref().map(|path| format!("report: {}", path.display())));
        if destination == Destination::Nowhere {
            let advice = if args.dry_run { "" } else { "; give -o PATH to keep the result" };
            lines.push(format!("dry run: no transcript was written{advice}"));
        }
        lines.iter().for_each(|line| print::note(line));
    }
    if ![&report, &args.events].into_iter().flatten().any(|path| path == Path::new("-")) {
        print::data(&print::inert(&tally.sessions.resume_commands))?;
    }
    if args.fail_on_fallback && tally.fell_back > 0 {
        let lost = crate::text::plural(tally.fell_back, "transcript");
        print::note(&format!("error: the first stage lost on {lost} (--fail-on-fallback)"));
        return Ok(tally.verdict().max(Verdict::Faults));
    }
    Ok(tally.verdict())
}

impl Args {
    fn is_dry_run(&self) -> bool {
        let goes_to_stdout = self.output.is_none() && !self.in_place && !self.fork;
        self.dry_run || (goes_to_stdout && std::io::stdout().is_terminal())
    }

    fn output(&self) -> Output {
        match &self.output {
            Some(path) => Output::Path(path.clone()),
            None if self.in_place => Output::InPlace,
            None if self.fork => Output::Fork,
            None if self.is_dry_run() => Output::Nowhere,
            None => Output::Stdout,
        }
    }
}
