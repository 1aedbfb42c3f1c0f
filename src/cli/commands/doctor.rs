//! `tcompact doctor`.

use std::path::PathBuf;

use jiff::Timestamp;

use super::install::agent_parser;
use super::sessions::age;
use crate::agents::Agent;
use crate::agents::hooks::status::Note;
use crate::agents::install::doctor::{self, Health};
use crate::cli::Verdict;
use crate::cli::term::print;

/// Say whether tcompact is installed in each coding agent, and whether it works there
///
/// It runs the program that each agent calls, and says when that last compacted and last failed.
/// Exits 1 if an install is broken.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tcompact doctor")]
pub(in crate::cli) struct Args {
    /// Only this agent
    #[arg(value_parser = agent_parser())]
    agent: Option<Agent>,
}

pub(in crate::cli) fn run(
    args: &Args,
    program: std::io::Result<PathBuf>,
) -> anyhow::Result<Verdict> {
    let mut verdict = Verdict::Fine;
    for agent in args.agent.map_or(Agent::ALL.to_vec(), |agent| vec![agent]) {
        let health = doctor::examine(agent, program.as_deref().ok());
        if !health.faults.is_empty() {
            verdict = Verdict::Faults;
        }
        let lines = Vec::from_iter(lines(&health).iter().map(|line| print::inert_line(line)));
        print::data(&format!("{}: {}\n", agent.name(), lines.join("\n  ")))?;
    }
    Ok(verdict)
}

fn lines(Health { programs, faults, remarks, ran, failed }: &Health) -> Vec<String> {
    let state = match (faults.is_empty(), programs.is_empty()) {
        (true, true) => return vec!["not installed".to_owned()],
        (true, false) => "installed, and its program runs",
        (false, _) => "installed, but broken",
    };
    let told = |Note { time, text }: &Note| {
        format!("{} ago: {text}", age(Timestamp::now().duration_since(*time).as_mins()))
    };
    let mut lines = vec![state.to_owned()];
    lines.extend(programs.iter().map(|program| format!("calls {}", program.display())));
    lines.extend(faults.iter().map(|fault| format!("error: {fault}")));
    lines.extend(remarks.iter().map(|remark| format!("note: {remark}")));
    lines.push(match ran {
        Some(note) => format!("last ran {}", told(note)),
        None => "it has not compacted yet".to_owned(),
    });
    lines.extend(failed.iter().map(|note| format!("last failed {}", told(note))));
    lines
}
