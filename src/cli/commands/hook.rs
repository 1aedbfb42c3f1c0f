//! `tcompact hook`.

use std::io::Read;

use super::install::agent_parser;
use crate::agents::Agent;
use crate::agents::hooks::status::Outcome;
use crate::agents::hooks::{self, Call, Settings};
use crate::cli::Verdict;
use crate::cli::flags::settings::ConfigFile;
use crate::cli::term::print;

/// Answer a coding agent's event, given as JSON on standard input; install makes the agent run this
///
/// Exits 1 if it has no answer because something went wrong. The agent then goes on without one.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tcompact hook claude-code < event.json")]
pub(in crate::cli) struct Args {
    /// The agent
    #[arg(value_parser = agent_parser())]
    agent: Agent,

    /// Compact in place of Claude Code, where the usual hook adds to its summary
    #[arg(long, group = "call")]
    compact: bool,

    /// Answer a call of the agent's recall tool
    #[arg(long, group = "call")]
    recall: bool,

    /// Only check the config, and print how many milliseconds an answer may take
    #[arg(long, group = "call")]
    probe: bool,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let call = match args {
        Args { compact: true, .. } => Call::Compact,
        Args { recall: true, .. } => Call::Recall,
        _ => Call::Usual,
    };
    let answer = || {
        let file = ConfigFile::default();
        let config = file.load().map_err(|error| format!("{error:#}"))?;
        let own_file = file.path().filter(|(_, is_named)| !is_named).map(|(path, _)| path);
        let settings = Settings::new(config, own_file.as_deref())?;
        if args.probe {
            return Ok(Some(format!("{}\n", settings.patience()?.as_millis())));
        }
        let mut input = Vec::new();
        std::io::stdin().read_to_end(&mut input)?;
        hooks::answer(args.agent, call, &input, &settings)
    };
    match answer() {
        Ok(answer) => print::data(&answer.unwrap_or_default()).map(|()| Verdict::Fine),
        Err(error) => {
            if !args.probe {
                Outcome::Failed.record(args.agent, &error.to_string());
            }
            print::note(&format!("tcompact: {error}"));
            // Claude Code and Codex take exit 2 for an order to stop.
            Ok(Verdict::Faults)
        }
    }
}
