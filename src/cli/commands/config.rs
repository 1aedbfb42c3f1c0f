//! `tcompact config`.

use crate::Engine;
use crate::cli::Verdict;
use crate::cli::flags::settings::Settings;
use crate::cli::term::print;

const EXAMPLES: &str = "\
Examples:
  tcompact config                                          What is in force, and every default
  tcompact config --target 32k --for training > sft.toml   Save flags, to use with --config";

/// Print the settings in force, as a commented config file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    #[command(flatten)]
    settings: Settings,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let config = args.settings.config()?;
    // A file that would not load is refused here, not printed.
    Engine::new(config.clone())?;
    print::data(&config.to_toml())?;
    Ok(Verdict::Fine)
}
