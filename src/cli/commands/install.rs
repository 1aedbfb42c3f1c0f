//! `tcompact install` and `tcompact uninstall`.

use anyhow::Context as _;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::agents::Agent;
use crate::agents::install::{self, Change};
use crate::cli::Verdict;
use crate::cli::term::print;
use crate::fs;

const INSTALL_EXAMPLES: &str = "\
Examples:
  tcompact install claude-code --dry-run    What would change
  tcompact install pi";

/// Make tcompact part of a coding agent
///
/// In Claude Code, pi and OpenCode it becomes the compactor, so no model is asked for a summary, and
/// the agent gets a tool to recall what was removed. Codex still writes its own summary, and tcompact
/// then hands back what that tends to lose. Run it again to bring an earlier install up to date.
#[derive(clap::Args)]
#[command(after_help = INSTALL_EXAMPLES)]
pub(in crate::cli) struct Install {
    #[command(flatten)]
    choice: Choice,
}

/// Undo install, remove the copies of conversations that it kept, and leave the agent's other settings as they were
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
    let name = format!("tcompact{}", std::env::consts::EXE_SUFFIX);
    let mut places = std::env::split_paths(&folders).map(|folder| folder.join(&name));
    let on_path =
        places.find(|path| path.is_absolute() && fs::resolved(path) == fs::resolved(&own));
    let changes = install::install(choice.agent, on_path.as_ref().unwrap_or(&own))
        .map_err(anyhow::Error::msg)?;
    let is_changed = choice.carry_out(&changes, "it is already installed", |change| {
        let is_update = change.before.as_ref().is_some_and(|text| text.contains("tcompact"));
        format!("{} {}", if is_update { "update" } else { "add" }, change.what)
    })?;
    choice.conclude(is_changed);
    if choice.agent == Agent::Codex {
        print::note("note: Codex runs a hook only once you trust it; approve it there with /hooks");
    }
    if on_path.is_none() {
        print::note(
            "note: put tcompact on your PATH, so that the agent still finds it after an upgrade",
        );
    }
    Ok(Verdict::Fine)
}

pub(in crate::cli) fn uninstall(
    Uninstall { choice }: &Uninstall,
    program: std::io::Result<std::path::PathBuf>,
) -> anyhow::Result<Verdict> {
    let changes =
        install::uninstall(choice.agent, program.ok().as_deref()).map_err(anyhow::Error::msg)?;
    let mut is_changed =
        choice.carry_out(&changes, "it is not installed", |change| match change.after {
            Some(_) => "remove the hook of tcompact".to_owned(),
            None => "remove the file, which tcompact wrote".to_owned(),
        })?;
    if let Some(folder) = install::copies(choice.agent) {
        say(&folder, "remove the copies of conversations that tcompact kept")?;
        is_changed = true;
    }
    if !choice.dry_run {
        install::forget(choice.agent).context("cannot remove what the hooks kept")?;
    }
    choice.conclude(is_changed);
    Ok(Verdict::Fine)
}

impl Choice {
    /// Says each change in the words of `describe`, and makes it. Tells whether there was any.
    fn carry_out(
        &self,
        changes: &[Change],
        if_same: &str,
        describe: impl Fn(&Change) -> String,
    ) -> anyhow::Result<bool> {
        let real = Vec::from_iter(changes.iter().filter(|change| change.after != change.before));
        if let Some(last) = changes.last().filter(|_| real.is_empty()) {
            say(&last.path, &format!("{if_same}; nothing to change"))?;
        }
        for change in &real {
            say(&change.path, &describe(change))?;
            if !self.dry_run {
                change
                    .apply()
                    .with_context(|| format!("{}: cannot write", change.path.display()))?;
            }
        }
        Ok(!real.is_empty())
    }

    fn conclude(&self, is_changed: bool) {
        if is_changed && self.dry_run {
            print::note("dry run: nothing was changed");
        } else if is_changed {
            print::note("done; it takes effect when the agent next starts");
        }
    }
}

fn say(path: &std::path::Path, words: &str) -> anyhow::Result<()> {
    print::data(&print::inert(&format!("{}: {words}\n", path.display())))
}
