//! `tcompact completions`.

use clap_complete::Shell;

use crate::cli::Verdict;
use crate::cli::term::print;

const EXAMPLES: &str = "\
Examples:
  tcompact completions bash > ~/.local/share/bash-completion/completions/tcompact
  tcompact completions zsh > ~/.zfunc/_tcompact    With ~/.zfunc in fpath
  tcompact completions fish > ~/.config/fish/completions/tcompact.fish";

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    /// The shell
    shell: Shell,
}

pub(in crate::cli) fn run(args: &Args, mut command: clap::Command) -> anyhow::Result<Verdict> {
    // Into memory first, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "tcompact", &mut script);
    print::data(&String::from_utf8_lossy(&script))?;
    Ok(Verdict::Fine)
}
