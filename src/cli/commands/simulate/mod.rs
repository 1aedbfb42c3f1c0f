//! `tcompact simulate`.

mod comparison;
mod page;

use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::SignedDuration;

use crate::batch::{self, BatchError, Row};
use crate::cli::flags::sources::Sources;
use crate::cli::flags::sweep::Sweep;
use crate::cli::term::print::{self, place};
use crate::cli::term::progress::Progress;
use crate::cli::{Verdict, survey};
use crate::engine::Source;
use crate::simulate::{Prices, Simulation};
use crate::text::time::parse_seconds;
use comparison::Comparison;

const EXAMPLES: &str = "\
Examples:
  tcompact simulate runs/                                A range of ceilings
  tcompact simulate runs/ --target 32k,64k,128k --html cost.html
  tcompact simulate --session here --target 100k --idle-after 5m
  tcompact simulate runs/ --price claude-sonnet-4-5";

/// Find what compacting with --live would have cost on your own runs, and what it would have lost
///
/// Each transcript's requests are rebuilt, and sent through each policy and through none. A policy
/// is a ceiling, with any other settings. Nothing is written or sent, unless you name a model.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("target", |target| target.value_name("N").long_help(None).help(Sweep::ceilings_help())))]
#[command(mut_arg("live", |live| live.hide(true)))]
pub(in crate::cli) struct Args {
    /// Price every request as this model, or at dollars for a million tokens, as in
    /// input=3,output=15,read=0.3,write=3.75 [default: each transcript's own model]
    #[arg(long, value_name = "MODEL|RATES")]
    price: Option<String>,

    /// How long the provider keeps its cache [default: 5m; 30m for OpenAI; 1h where a session records that]
    #[arg(long, value_name = "DURATION", value_parser = parse_seconds)]
    cache_lifetime: Option<u64>,

    /// Print a JSON line for each policy
    #[arg(long)]
    json: bool,

    /// Also write a page with plots
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Print no progress and no notes
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    sources: Sources,

    #[command(flatten)]
    sweep: Sweep,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let configs = args.sweep.live_configs()?;
    let now = configs[0].clock();
    let requests = configs[0].model_concurrency();
    let prices = Prices::new(args.price.as_deref(), now)
        .map_err(|cause| anyhow::anyhow!("--price: {cause}"))?;
    let lifetime = args.cache_lifetime.map(|seconds| SignedDuration::from_secs(seconds as i64));
    let mut comparison = Comparison::new(&configs);
    let simulation =
        Arc::new(Simulation { engines: args.sources.engines(configs)?, prices, lifetime });

    let inputs = args.sources.find(simulation.engines[0].config())?;
    if let Some(path) = &args.html {
        let is_input =
            |input: &batch::Input| same_file::is_same_file(&input.path, path).unwrap_or(false);
        anyhow::ensure!(
            !inputs.files.iter().any(is_input),
            "--html {} is an input; name another file",
            path.display()
        );
    }
    let progress = Progress::new(inputs.size(), args.quiet);
    let replay = move |row: &Row, bytes: &[u8]| {
        simulation.of(&Source::new(&simulation.engines[0], bytes, row.shape))
    };
    let mut fatal = None;
    let options = args.sources.options().with_waiting(requests);
    let survey = survey::run(&inputs, options, &progress, replay, |(source, line), replayed| {
        match replayed {
            Ok(replayed) => comparison.add(replayed, || place(source, line)),
            Err(error) => fatal = Some(error),
        }
        if fatal.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    if let Some(error) = fatal {
        return Err(error.into());
    }
    if survey.rows == 0 && survey.unreadable == 0 {
        return Err(batch::nothing_in(&args.sources.paths()?).into());
    }
    anyhow::ensure!(
        comparison.has_requests(),
        "no transcript has a response, so there is no request to simulate"
    );
    if !args.sweep.names_targets()? {
        comparison.drop_needless_policies();
    }

    if let Some(path) = &args.html {
        let mut file = batch::shared_file(path, &inputs.files)?;
        let written =
            file.write_all(page::html(&comparison).as_bytes()).and_then(|()| file.commit());
        written.map_err(|error| BatchError::unwritable(path, &error))?;
    }
    if args.json {
        print::data(&comparison.json_lines()?)?;
    } else {
        let (subject, table) = (comparison.subject(), comparison.table().table());
        print::data(&format!("{subject}\n{table}\n{}\n", comparison.verdict()))?;
    }
    if !args.quiet {
        for note in comparison.notes() {
            print::note(&format!("note: {note}"));
        }
    }
    Ok(survey.verdict())
}
