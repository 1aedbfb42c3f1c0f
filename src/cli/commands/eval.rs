//! `tcompact eval`.

use std::ops::ControlFlow;
use std::sync::Arc;

use serde::Serialize;

use crate::batch::Row;
use crate::cli::flags::sources::Sources;
use crate::cli::flags::sweep::Sweep;
use crate::cli::term::print::{self, place};
use crate::cli::term::progress::Progress;
use crate::cli::term::sheet::{Cell, Section};
use crate::cli::{Verdict, survey};
use crate::config::{parse_share, parse_size};
use crate::engine::Source;
use crate::eval::{Average, Case, Score};
use crate::text::{one_line, plural};
use crate::{Engine, FatalError};

const EXAMPLES: &str = "\
Examples:
  tcompact eval runs/                                        The default chain at 50%, 25% and 10%
  tcompact eval runs/ --target 25% --chain extract --chain mask --chain truncate
  tcompact eval runs/ --target 25% --min-recall 90% --show-lost";

/// Measure how much of what an agent needs to go on survives compaction
///
/// A row that has `probes`, each with a `question` and a list of quotes as its `evidence`, is
/// compacted whole. A fact survives if any of its quotes does. It is within reach if it survives,
/// or if one recall with its question as the query prints a quote.
///
/// Each run is also cut after half and after three quarters of its turns, and the past is
/// compacted. The score is the share that remains of the names and lines which the next 20 turns
/// typed into calls, and of the prompts. Runs under 15 turns or 20,000 tokens count only if all are so short.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    /// List each question, name, line and prompt that was lost
    #[arg(long)]
    show_lost: bool,

    /// Exit 1 if the recall of names is below this in any row, as in 0.9 or 90%
    #[arg(long, value_name = "SHARE", value_parser = parse_recall)]
    min_recall: Option<f64>,

    /// The most that the recall for a fact may print
    #[arg(long, value_name = "N", default_value = "2000", value_parser = parse_size)]
    recall_tokens: usize,

    /// Also score runs whose calls are written as text
    #[arg(long)]
    text_calls: bool,

    /// Print a JSON line for each row of the table
    #[arg(long)]
    json: bool,

    /// Print no progress and no summary
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    sources: Sources,

    #[command(flatten)]
    sweep: Sweep,
}

/// One chain at one target.
#[derive(Serialize)]
struct Trial {
    version: u32,
    chain: String,
    target: String,
    #[serde(flatten)]
    average: Average,
    #[serde(skip_serializing_if = "Option::is_none")]
    lost: Option<Vec<Loss>>,
}

#[derive(Serialize)]
struct Loss {
    source: String,
    line: usize,
    /// The number of turns in the past that was compacted.
    turns: usize,
    kind: &'static str,
    text: String,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let engines: Arc<[Engine]> = args.sources.engines(args.sweep.configs()?)?.into();
    let new_trials =
        || Vec::from_iter(engines.iter().map(|engine| Trial::new(engine, args.show_lost)));
    let (mut of_long, mut of_all) = (new_trials(), new_trials());
    let inputs = args.sources.find(engines[0].config())?;
    let progress = Progress::new(inputs.size(), args.quiet);
    let requests = engines.first().and_then(|engine| engine.config().model_concurrency());
    let options = args.sources.options().with_waiting(requests);

    let with_text_calls = args.text_calls;
    let recall_tokens = args.recall_tokens;
    let score = move |row: &Row, bytes: &[u8]| {
        let Some(reader) = engines.first() else { return Ok(Ok(Vec::new())) };
        let source = Source::new(reader, bytes, row.shape);
        let cases = Case::all_in(reader, &source, with_text_calls)?;
        Ok(score_cases(&engines, cases, recall_tokens))
    };
    let mut fatal = None;
    let survey = survey::run(&inputs, options, &progress, score, |(source, line), scores| {
        match scores {
            Ok(scores) => {
                for (trial, score) in &scores {
                    of_all[*trial].add(score, source, line);
                    if score.is_long {
                        of_long[*trial].add(score, source, line);
                    }
                }
            }
            Err(error) => fatal = Some(error),
        }
        if fatal.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    fatal.map_or(Ok(()), Err)?;

    let count = |trials: &[Trial]| trials.first().map_or(0, |trial| trial.average.cases);
    let all_cases = count(&of_all);
    // Short runs would blur the figures of long ones.
    let trials = if count(&of_long) > 0 { of_long } else { of_all };
    let cases = count(&trials);
    anyhow::ensure!(
        cases > 0,
        "read {} and none can be scored; a run needs probes, or four turns with a later prompt or a call that uses an earlier name, and --text-calls if its calls are text",
        plural(survey.rows, "transcript")
    );
    print::data(&if args.json { json_lines(&trials)? } else { print::inert(&table(&trials)) })?;
    if !args.quiet {
        let mut note =
            format!("{} from {}", plural(cases, "case"), plural(survey.rows, "transcript"));
        if all_cases > cases {
            note += &format!("; {} of short runs left out", plural(all_cases - cases, "case"));
        }
        print::note(&note);
    }
    let mut verdict = survey.verdict();
    for trial in trials.iter().filter(|trial| trial.average.names.value() < args.min_recall) {
        print::note(&format!("error: {} at {} is below --min-recall", trial.chain, trial.target));
        verdict = verdict.max(Verdict::Faults);
    }
    Ok(verdict)
}

/// The scores of one run, each with the index of its engine.
fn score_cases<'a>(
    engines: &[Engine],
    cases: impl IntoIterator<Item = Case<'a>>,
    recall_tokens: usize,
) -> Result<Vec<(usize, Score)>, FatalError> {
    let mut scores = Vec::new();
    for case in cases {
        for (trial, engine) in engines.iter().enumerate() {
            scores.push((trial, Score::of(engine, &case, recall_tokens)?));
        }
    }
    Ok(scores)
}

impl Trial {
    fn new(engine: &Engine, lists_losses: bool) -> Self {
        Self {
            version: 1,
            chain: crate::stage::chain_names(
                engine.config(),
                engine.config().model_name().is_some(),
            )
            .join(","),
            target: engine.config().target().to_string(),
            average: Average::default(),
            lost: lists_losses.then(Vec::new),
        }
    }

    fn add(&mut self, score: &Score, source: &str, line: usize) {
        self.average.add(score);
        let Some(lost) = &mut self.lost else { return };
        for (kind, recall) in [
            ("fact", &score.facts),
            ("name", &score.names),
            ("line", &score.lines),
            ("prompt", &score.prompts),
        ] {
            let loss = |text: &String| Loss {
                source: source.to_owned(),
                line,
                turns: score.turns,
                kind,
                text: text.clone(),
            };
            lost.extend(recall.lost.iter().map(loss));
        }
    }
}

fn json_lines(trials: &[Trial]) -> serde_json::Result<String> {
    trials.iter().map(|trial| Ok(serde_json::to_string(trial)? + "\n")).collect()
}

fn table(trials: &[Trial]) -> String {
    let header = [
        "chain",
        "target",
        "facts",
        "reach",
        "names",
        "lines",
        "prompts",
        "fit",
        "ungrounded",
        "time",
    ];
    let mut table = Section::new("", &header, []);
    let mut losses = String::new();
    for Trial { chain, target, average, lost, .. } in trials {
        let shares = [
            average.facts,
            average.reach,
            average.names,
            average.lines,
            average.prompts,
            average.fit,
            average.ungrounded,
        ];
        let shares = shares.map(|share| {
            share.value().map_or("-".to_owned(), |share| format!("{:.1}%", share * 100.0))
        });
        let time = format!("{:.2} s", average.seconds);
        let numbers = [target.clone()].into_iter().chain(shares).chain([time]).map(Cell::Number);
        table.rows.push([Cell::Text(chain.clone())].into_iter().chain(numbers).collect());
        for Loss { source, line, turns, kind, text } in lost.iter().flatten() {
            let text = one_line(text, 200);
            losses += &format!(
                "{}: {chain} at {target}, cut after {turns} turns, lost the {kind}: {text}\n",
                place(source, *line)
            );
        }
    }
    format!("{losses}{}\n", table.table())
}

fn parse_recall(text: &str) -> Result<f64, String> {
    let share = parse_share(text)?;
    (0.0..=1.0)
        .contains(&share)
        .then_some(share)
        .ok_or_else(|| format!("{text} is not from 0 to 1; write it as 0.9 or 90%"))
}
