//! `tcompact install` and `tcompact uninstall`.

use anyhow::Context as _;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::agents::Agent;
use crate::agents::install::Change;
use crate::cli::Verdict;
use crate::cli::term::print;
use crate::fs;

const INSTALL_EXAMPLES: &str = "\
Examples:
  tcompact install claude-code --dry-run    What would change
  tcompact install pi";

/// Make tcompact part of a coding agent
///
/// In pi and OpenCode it becomes the compactor, and no model is asked for a summary. Claude Code and
/// Codex still write their own, and tcompact then hands back what that tends to lose.
#[derive(clap::Args)]
#[command(after_help = INSTALL_EXAMPLES)]
pub(in crate::cli) struct Install {
    #[command(flatten)]
    choice: Choice,
}

/// Undo install, and leave the agent's other settings as they were
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tcompact uninstall codex")]
pub(in crate::cli) struct Uninstall {
    #[command(flatten)]
    choice: Choice,
}

#[derive(clap::Args)]
struct Choice {
    /// The agent
    #[arg(value_parser = agent_parser())]
    agent: Agent,

    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(super) fn agent_parser() -> impl TypedValueParser<Value = Agent> {
    let named = |name: String| {
        Agent::ALL.into_iter().find(|agent| agent.name() == name).ok_or("it is no agent")
    };
    PossibleValuesParser::new(Agent::ALL.map(Agent::name)).try_map(named)
}

pub(in crate::cli) fn install(
    Install { choice }: &Install,
    program: std::io::Result<std::path::PathBuf>,
) -> anyhow::Result<Verdict> {
    let own = program.context("the path of tcompact is not known")?;
    // A link on the path outlasts an upgrade, where its target may not.
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut places = std::env::split_paths(&folders).map(|folder| folder.join("tcompact"));
    let on_path =
        places.find(|path| path.is_absolute() && fs::resolved(path) == fs::resolved(&own));
    let change = Change::install(choice.agent, on_path.as_ref().unwrap_or(&own))
        .map_err(anyhow::Error::msg)?;
    let what = match choice.agent {
        Agent::ClaudeCode | Agent::Codex => {
            format!("a hook that runs after each compaction: {}", change.command)
        }
        Agent::Pi | Agent::OpenCode => {
            format!("a script that compacts by running: {}", change.command)
        }
    };
    choice.carry_out(&change, &format!("add {what}"), "it is already installed")?;
    if choice.agent == Agent::Codex {
        print::note("note: Codex runs a hook only once you trust it; approve it there with /hooks");
    }
    if on_path.is_none() {
        print::note("note: put tcompact on your PATH, so that the agent can run tcompact recall");
    }
    Ok(Verdict::Fine)
}

pub(in crate::cli) fn uninstall(
    Uninstall { choice }: &Uninstall,
    program: std::io::Result<std::path::PathBuf>,
) -> anyhow::Result<Verdict> {
    let change =
        Change::uninstall(choice.agent, program.ok().as_deref()).map_err(anyhow::Error::msg)?;
    let what = if change.after.is_some() {
        "remove the hook of tcompact"
    } else {
        "remove the file, which tcompact wrote"
    };
    choice.carry_out(&change, what, "it is not installed").map(|()| Verdict::Fine)
}

impl Choice {
    fn carry_out(&self, change: &Change, what: &str, if_same: &str) -> anyhow::Result<()> {
        let say = |words: &str| {
            print::data(&print::inert(&format!("{}: {words}\n", change.path.display())))
        };
        if change.after == change.before {
            return say(&format!("{if_same}; nothing to change"));
        }
        say(what)?;
        if !self.dry_run {
            change.apply().with_context(|| format!("{}: cannot write", change.path.display()))?;
        }
        print::note(if self.dry_run {
            "dry run: nothing was changed"
        } else {
            "done; it takes effect when the agent next starts"
        });
        Ok(())
    }
}
