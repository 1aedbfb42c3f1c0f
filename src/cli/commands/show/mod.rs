//! `tcompact show`. This file chooses the transcripts and drafts their cuts, and [`draw`] words them.

mod draw;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use draw::{Detail, Pen};

use crate::batch::{self, Inputs, Marks, Row};
use crate::cli::flags::settings::Settings;
use crate::cli::flags::sources::Sources;
use crate::cli::term::print::{self, place};
use crate::cli::term::progress::Progress;
use crate::cli::term::style::Colour;
use crate::cli::{Verdict, survey};
use crate::engine::{self, Request, Source};
use crate::format::ReadError;
use crate::inspect::View;
use crate::transcript::{Draft, TurnSet};
use crate::{ChainReport, Engine, FatalError};

const EXAMPLES: &str = "\
Examples:
  tcompact show chat.jsonl                     The turns, with the start and end of each text
  tcompact show sft.jsonl:198 --brief          One row of a dataset, a line for each text
  tcompact show --session last --turns 40-42 --full
  tcompact show chat.jsonl --target 16k        What this compaction would cut";

const NO_SUCH_TURN: &str = "it has no such turn; if a block stands for it, try tcompact recall\n";

/// Print transcripts as readable turns, and what a compaction would cut
///
/// With any flag about when to compact or what to keep, each line that would go is marked -, and
/// each that would be added +. No file is written, and nothing is sent to a model, whose
/// summary is shown as filler.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    /// In a dataset, show only the row on this line; FILE:N does the same
    #[arg(long, value_name = "N")]
    line: Option<usize>,

    /// Show only these turns, as in 3 or 0,10-14; 0 is the preamble
    #[arg(long, value_name = "LIST", value_parser = parse_turns)]
    turns: Option<TurnSet>,

    /// One line for each text
    #[arg(long)]
    brief: bool,

    /// Every line of each text
    #[arg(long, conflicts_with = "brief")]
    full: bool,

    /// Show what compact would cut with the config in force, even with no flag that says so
    #[arg(long)]
    cuts: bool,

    #[command(flatten)]
    colour: Colour,

    #[command(flatten)]
    sources: Sources,

    #[command(flatten)]
    settings: Settings,
}

/// All that the work on one row needs.
struct Viewer {
    engine: Engine,
    pen: Pen,
    turns: Option<TurnSet>,
    names: Vec<String>,
    /// The marks of each input, if cuts are to be shown.
    marks: Option<Vec<Marks>>,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let mut config = args.settings.config()?;
    config.is_dry_run = true;
    let (paths, line) = args.subject()?;
    let inputs = args.sources.find_in(&paths, &config)?;
    anyhow::ensure!(line.is_none() || inputs.is_single, "--line needs one file; name only one");
    let shows_cuts = args.cuts || args.settings.has_compaction_flags();
    let viewer = Viewer {
        engine: args.sources.engine(config)?,
        pen: Pen::new(args.detail(), args.colour.palette()),
        turns: args.turns.clone(),
        names: inputs.files.iter().map(|input| input.name()).collect(),
        marks: shows_cuts.then(|| marks_of(&inputs)).transpose()?,
    };

    let read = move |row: &Row, bytes: &[u8]| match line {
        Some(line) if !row.holds_line(line) => Ok(None),
        _ => viewer.view(row, bytes).map(Some),
    };
    let (mut shown, mut has_reader) = (0, Ok(true));
    let progress = Progress::new(None, true);
    let survey = survey::run(&inputs, args.sources.options(), &progress, read, |(_, at), text| {
        if let Some(text) = text {
            let gap = if shown > 0 { "\n" } else { "" };
            shown += 1;
            has_reader =
                text.map_err(Into::into).and_then(|text| print::offer(&format!("{gap}{text}")));
        }
        let is_done = !matches!(has_reader, Ok(true)) || line.is_some_and(|line| at > line);
        if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    has_reader?;
    match line {
        _ if shown + survey.unreadable > 0 => Ok(survey.verdict()),
        Some(line) => anyhow::bail!(
            "{}: no transcript is on line {line}; lines count from 1",
            inputs.files[0].name()
        ),
        None => Err(batch::nothing_in(&paths).into()),
    }
}

impl Args {
    fn detail(&self) -> Detail {
        match (self.brief, self.full) {
            (true, _) => Detail::Brief,
            (_, true) => Detail::Full,
            _ => Detail::Ends,
        }
    }

    /// The paths and the line. Every command names a row as `file:line`, so that can be pasted.
    fn subject(&self) -> anyhow::Result<(Vec<PathBuf>, Option<usize>)> {
        let paths = self.sources.paths()?;
        let split = |path: &Path| {
            let (file, line) = path.to_str().filter(|_| !path.exists())?.rsplit_once(':')?;
            Some((vec![file.into()], Some(line.parse().ok()?)))
        };
        let pasted = match paths.as_slice() {
            [only] if self.line.is_none() => split(only),
            _ => None,
        };
        Ok(pasted.unwrap_or((paths, self.line)))
    }
}

impl Viewer {
    fn view(&self, row: &Row, bytes: &[u8]) -> Result<Result<String, FatalError>, ReadError> {
        let engine = &self.engine;
        let marks = self.marks.as_ref().map(|marks| marks[row.input].at(row.line));
        let mut request = Request::new(engine);
        request.conditions.marks = marks.as_deref().unwrap_or_default();
        let mut source = Source::new(engine, bytes, row.shape);
        // No one draft stands for several cuts, so the request itself is shown.
        let next_request;
        let mut live_report = None;
        if marks.is_some() && engine.config().is_live() {
            let (output, report) = match engine::run(engine, &source, &request) {
                Ok(outcome) => outcome,
                Err(error) => return Ok(Err(error)),
            };
            if let Some(output) = output {
                next_request = output.patch.to_vec(bytes);
                source = Source::new(engine, &next_request, row.shape);
            }
            live_report = Some(report);
        }
        let opened = engine::open(engine, &source, &request)?;
        let transcript = &opened.transcript;
        let (draft, report) = if let Some(report) = live_report {
            (Draft::unchanged(transcript), report)
        } else if marks.is_some() {
            match engine::preview(engine, &opened, &request) {
                Ok(preview) => preview,
                Err(error) => return Ok(Err(error)),
            }
        } else {
            let report = ChainReport {
                tokens_before: engine::size_of(engine, &opened)?,
                warnings: opened.origin.warnings.clone(),
                ..ChainReport::default()
            };
            (Draft::unchanged(transcript), report)
        };

        let place = place(&self.names[row.input], row.line);
        let mut text =
            self.pen.title(&place, &opened.origin, transcript.turns().len(), report.tokens_before);
        let view = View { transcript, draft: &draft };
        let is_wanted = |number| self.turns.as_ref().is_none_or(|turns| turns.contains(number));
        let turns = String::from_iter(view.turns(is_wanted).map(|turn| self.pen.turn(&turn)));
        text += if turns.is_empty() && self.turns.is_some() { NO_SUCH_TURN } else { &turns };
        Ok(Ok(text + &self.pen.closing(&report, marks.is_some())))
    }
}

fn marks_of(inputs: &Inputs) -> Result<Vec<Marks>, batch::BatchError> {
    inputs.files.iter().map(|input| Marks::beside(&input.path)).collect()
}

fn parse_turns(text: &str) -> Result<TurnSet, &'static str> {
    TurnSet::parse(&text.replace(' ', "").replace(',', ", ")).ok_or("write it as 3, 3-8 or 0,10-14")
}
