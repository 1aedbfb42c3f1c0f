//! `tcompact auto`: the switch that a running `watch` obeys. Its only state is `enabled` in the
//! config file.

use std::io::Write;
use std::path::Path;

use anyhow::{Context as _, bail};

use crate::CompactionConfig;
use crate::cli::Verdict;
use crate::cli::flags::settings::ConfigFile;
use crate::cli::term::print;
use crate::fs::{self, OutputFile};

const EXAMPLES: &str = "\
Examples:
  tcompact auto off                        Copies keep growing, and nothing is compacted
  tcompact auto on --config agent.toml     For a watch that was started with that config
  tcompact auto status";

/// Switch automatic compaction on or off, also for a watch that is running
///
/// The switch is the key `enabled` in the config file. An explicit `tcompact compact` ignores it.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    action: Action,

    #[command(flatten)]
    file: ConfigFile,
}

#[derive(Clone, Copy, Eq, PartialEq, clap::ValueEnum)]
enum Action {
    /// Let triggers fire, from the next turn
    On,
    /// Let none fire
    Off,
    /// Print on or off
    Status,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    if args.action != Action::Status {
        let Some((path, _)) = args.file.path() else {
            bail!("there is no config file to hold the switch; name one with --config FILE");
        };
        save(&path, args.action == Action::On).with_context(|| {
            format!("{}: cannot save the switch, which stays as it was", path.display())
        })?;
    }
    let config = args
        .file
        .load()
        .context("the switch cannot be read, and a running watch keeps the settings that it has")?;
    print::data(if config.is_enabled() { "on\n" } else { "off\n" })?;
    Ok(Verdict::Fine)
}

fn save(path: &Path, enabled: bool) -> anyhow::Result<()> {
    let original = std::fs::metadata(path).ok();
    // A rename would get past the file's own permissions.
    if original.as_ref().is_some_and(|file| !file.is_file() || file.permissions().readonly()) {
        bail!("it is read-only or not a file; make it writable, or name another with --config");
    }
    let text = original.as_ref().map(|_| fs::read_text(path)).transpose()?.unwrap_or_default();
    let switched = CompactionConfig::switched(&text, enabled).context("fix the file first")?;
    let mut file = OutputFile::create(path, original.as_ref())?;
    file.write_all(switched.as_bytes())?;
    match original {
        Some(original) => file.replace(&original)?,
        None => file.commit()?,
    }
    Ok(())
}
