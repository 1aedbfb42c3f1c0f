//! `tcompact hook`.

use std::io::Read;

use super::install::agent_parser;
use crate::agents::{Agent, hooks};
use crate::cli::Verdict;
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

    /// Only show, by exiting 0, that this program has the hook
    #[arg(long)]
    probe: bool,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    if args.probe {
        return Ok(Verdict::Fine);
    }
    let answer = || {
        let mut input = Vec::new();
        std::io::stdin().read_to_end(&mut input)?;
        hooks::answer(args.agent, &input)
    };
    match answer() {
        Ok(answer) => print::data(&answer.unwrap_or_default()).map(|()| Verdict::Fine),
        Err(error) => {
            print::note(&format!("tcompact: {error}"));
            // Claude Code and Codex take exit 2 for an order to stop.
            Ok(Verdict::Faults)
        }
    }
}
