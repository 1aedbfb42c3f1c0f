//! `tcompact schema`.

use crate::cli::Verdict;
use crate::cli::term::print;

const EXAMPLES: &str = "\
Examples:
  tcompact schema config > config.schema.json    For an editor that checks TOML or JSON
  tcompact schema report > report.schema.json    Each line of a report is one such object";

/// Print the JSON Schema of the config file, or of a line of the report
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    /// Which schema
    of: Subject,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Subject {
    Config,
    Report,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    print::data(match args.of {
        Subject::Config => include_str!("../../../docs/schemas/config.json"),
        Subject::Report => include_str!("../../../docs/schemas/report.json"),
    })?;
    Ok(Verdict::Fine)
}
