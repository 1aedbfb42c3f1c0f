//! `tcompact config`.

use crate::Engine;
use crate::batch::Waivers;
use crate::cli::Verdict;
use crate::cli::flags::gate::GateFlags;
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

    #[command(flatten)]
    gate: GateFlags,

    /// Skip what matches GLOB when walking a folder; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Input")]
    exclude: Vec<String>,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let mut config = args.settings.config()?;
    args.gate.overlay(&mut config);
    if !args.exclude.is_empty() {
        config.exclude = Some(config.excludes_with(&args.exclude));
    }
    // A file that would not load is refused here, not printed.
    Engine::new(config.clone())?;
    Waivers::of(&config)?;
    print::data(&config.to_toml())?;
    Ok(Verdict::Fine)
}
