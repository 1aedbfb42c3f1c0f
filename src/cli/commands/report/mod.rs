//! `tcompact report`. [`tables`] lays out the totals, and [`markdown`] and [`page`] draw them.

mod command;
mod markdown;
mod page;
mod tables;

use std::io::IsTerminal;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use page::Page;

use crate::ChainReport;
use crate::batch::{self, Destination, Inputs, Options, Row};
use crate::cli::term::print::{self, figure};
use crate::cli::term::progress::Progress;
use crate::cli::term::sheet;
use crate::cli::term::style::Colour;
use crate::cli::{Verdict, survey};
use crate::inspect::{ReportLine, Totals};

const EXAMPLES: &str = "\
Examples:
  tcompact report small.report.ndjson                  Totals, stages, and what needs a look
  tcompact report small.shard-*.report.ndjson          All the shards of a run
  tcompact report small/ --markdown >> \"$GITHUB_STEP_SUMMARY\"
  tcompact report small/ --html small.html             A page with a row for each transcript";

/// Sum up the reports of compactions, in the terminal, as Markdown or as a web page
///
/// It exits 0 whatever became of the transcripts, and 2 if a report or a line of one cannot be read.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    /// Reports, folders that hold them, the output folder of a run, or - for standard input
    #[arg(value_name = "REPORT")]
    reports: Vec<PathBuf>,

    /// Print Markdown, as for the summary of a CI job
    #[arg(long)]
    markdown: bool,

    /// Also write one self-contained page; - prints the page alone
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    colour: Colour,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let inputs = args.inputs()?;
    let prints_page = args.html.as_deref() == Some(Path::new("-"));
    anyhow::ensure!(
        !(prints_page && args.markdown),
        "the page and the Markdown cannot both go to stdout; give --html a file"
    );
    let page_file = if prints_page { None } else { args.html.as_deref() };
    Destination::Nowhere.check(&inputs, page_file.as_slice())?;

    let (mut totals, mut page) = (Totals::default(), args.html.as_ref().map(|_| Page::default()));
    let options = Options { has_format: true, ..Options::default() };
    let progress = Progress::new(inputs.size(), false);
    let read = |_: &Row, bytes: &[u8]| ReportLine::parse(bytes);
    let survey = survey::run(&inputs, options, &progress, read, |_, line| {
        if let Some(page) = &mut page {
            page.add(&line);
        }
        totals.add(line);
        ControlFlow::Continue(())
    })?;
    if survey.rows == 0 && survey.unreadable > 0 {
        return Ok(Verdict::Trouble);
    }

    let cautions = cautions(&inputs, &totals, survey.unreadable);
    let summary = tables::Summary::of(totals, cautions);
    if let Some(page) = page {
        match page_file {
            Some(path) => page.save(&summary, path, &inputs)?,
            None => return print::data(&page.to_html(&summary)?).map(|()| survey.verdict()),
        }
    }
    print::data(&if args.markdown {
        markdown::of(&summary)
    } else {
        let cautions = summary.cautions.iter().map(|caution| format!("warning: {caution}\n"));
        let tables = sheet::to_terminal(&summary.sections, args.colour.palette());
        format!("{}\n{}{tables}", summary.headline, cautions.collect::<String>())
    })?;
    if let Some(path) = page_file {
        print::note(&format!("page: {}", path.display()));
    }
    Ok(survey.verdict())
}

impl Args {
    fn inputs(&self) -> anyhow::Result<Inputs> {
        Ok(match self.reports.as_slice() {
            [] if std::io::stdin().is_terminal() => {
                anyhow::bail!("no report; name one, such as small.report.ndjson")
            }
            [] => batch::find_reports(&[PathBuf::from("-")])?,
            paths => batch::find_reports(paths)?,
        })
    }
}

/// Why the totals may mislead. These go into every form of the summary, since whoever reads a
/// page or a job's summary does not see stderr. They hold no users' text.
fn cautions(inputs: &Inputs, totals: &Totals, unreadable: usize) -> Vec<String> {
    let mut cautions = Vec::new();
    if unreadable > 0 {
        let count = figure(unreadable);
        cautions.push(format!("the totals leave out lines or files that cannot be read: {count}"));
    }
    for (found, count) in batch::incomplete_runs(inputs) {
        cautions.push(format!("only {found} of a run's {count} shards are here"));
    }
    if totals.tokenizers.len() > 1 {
        cautions.push(format!("the sizes are by {} different tokenizers", totals.tokenizers.len()));
    }
    if totals.newest_version > ChainReport::VERSION {
        cautions.push(format!(
            "a later tcompact wrote version {} of the report; what is new in it is not shown",
            totals.newest_version
        ));
    }
    cautions
}
