//! `tcompact watch`.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Context as _;

use crate::batch::{BatchError, Destination};
use crate::cli::Verdict;
use crate::cli::flags::limit::Limit;
use crate::cli::flags::settings::Settings;
use crate::cli::term::print::{self, figure, place};
use crate::watch::{self, Listener, Watch};
use crate::{ChainReport, Format, Status};

const EXAMPLES: &str = "\
Examples:
  tcompact watch runs/ -o live/ --window 200k       Compact each copy as it nears the window
  tcompact watch runs/ -o live/ --idle-after 30m    Also once its cache has gone cold
  tcompact auto off                                 From another shell: copy, but do not compact";

/// Keep a compacted copy of each transcript in a folder, as they grow
///
/// Runs until it is stopped. Each finished turn is added to the copy, whose earlier bytes change
/// only when a trigger fires; target is a trigger only with --live, or if --when names it. The config file is
/// read again before each turn.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    /// The folder of transcripts, which is only read
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The folder for the copies
    #[arg(short, long, value_name = "DIR", help_heading = "Output")]
    output: PathBuf,

    /// Where to add a JSON line for each turn [default: beside the output]
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    report: Option<PathBuf>,

    /// Print only errors
    #[arg(short, long, help_heading = "Output")]
    quiet: bool,

    /// Skip what matches GLOB; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Input")]
    exclude: Vec<String>,

    /// Read every transcript as this format, in place of detecting it
    #[arg(long, value_name = "NAME", help_heading = "Input")]
    format: Option<Format>,

    #[command(flatten)]
    limit: Limit,

    #[command(flatten)]
    settings: Settings,
}

/// Prints each compaction, and each remark that was not also true of the turn before.
struct Printer {
    is_quiet: bool,
    remarks: HashMap<String, Vec<String>>,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let load = || args.settings.config().map_err(|error| format!("{error:#}"));
    let settings = watch::Settings::new(load, (args.format, args.limit.max_bytes()))?;
    let beside_output = || Destination::Folder(args.output.clone()).default_report(&args.folder);
    let report = args.report.clone().or_else(beside_output).context("give --report FILE")?;
    let watch = Watch {
        folder: &args.folder,
        output: &args.output,
        report: &report,
        excludes: &args.settings.config()?.excludes_with(&args.exclude),
    };
    match watch.run(settings, &mut Printer { is_quiet: args.quiet, remarks: HashMap::new() })? {}
}

impl Listener for Printer {
    fn transcript(&mut self, report: &ChainReport) {
        let place = place(&report.source, report.line);
        if report.status != Status::Unchanged
            && let Some(trigger) = report.trigger
        {
            self.note(&format!(
                "{place}: {} ({}): {} -> {} tokens, of which the first {} are unchanged",
                report.status.name(),
                format!("{trigger:?}").to_lowercase(),
                figure(report.tokens_before),
                figure(report.tokens_after),
                figure(report.stable_prefix_tokens),
            ));
        }
        let warnings = report.warnings.iter().map(|warning| ("warning", warning));
        let remarks = (report.error.iter().map(|error| ("error", error)))
            .chain(warnings)
            .chain(report.nudge.iter().map(|nudge| ("nudge", nudge)));
        let earlier = self.remarks.remove(&place).unwrap_or_default();
        for (kind, remark) in remarks {
            // A nudge opens with how full the window is, which changes every turn.
            let gist = remark.split_once("% full.").map_or(remark.as_str(), |(_, advice)| advice);
            if !earlier.iter().any(|said| said == gist) && (kind == "error" || !self.is_quiet) {
                print::note(&format!("{kind}: {place}: {remark}"));
            }
            self.remarks.entry(place.clone()).or_default().push(gist.to_owned());
        }
    }

    fn problem(&mut self, problem: &BatchError) {
        print::note(&format!("error: {problem}"));
    }

    fn note(&mut self, note: &str) {
        if !self.is_quiet {
            print::note(note);
        }
    }
}
