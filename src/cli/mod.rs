//! The command line. [`main`] parses the flags, hands them to the file of their subcommand, and
//! maps the [`Verdict`] to an exit code. This module is not part of the library's API.

mod commands;
mod flags;
#[cfg(test)]
mod generated;
mod signals;
mod summary;
mod survey;
mod term;
mod verdict;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use commands::{
    auto, blocks, check, compact, completions, config, doctor, eval, hook, install, recall, report,
    restore, schema, sessions, show, simulate, stats, watch,
};
use term::print;
use verdict::Verdict;

const EXAMPLES: &str = "\
Examples:
  tcompact compact chat.jsonl -o short.jsonl       First turns, one summary, recent turns
  tcompact compact runs/ -o small/ --target 32k    A folder, in parallel
  tcompact check data/ --target 32k                A CI gate: valid, and within budget?
  tcompact simulate runs/                          What would compaction have saved?
  tcompact install claude-code                     Make it part of a coding agent

Exit codes:
  0  Every transcript is fine
  1  A transcript is over budget or failed, or a check found a fault
  2  Bad usage or config, an unreadable or invalid input, or a failed write";

/// Shrink LLM conversation transcripts to a token budget, in the format they came in
#[derive(Parser)]
#[command(name = "tcompact", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Compact(compact::Args),
    Check(check::Args),
    Install(install::Install),
    Uninstall(install::Uninstall),
    Doctor(doctor::Args),
    Sessions(sessions::Args),
    Stats(stats::Args),
    Show(show::Args),
    Report(report::Args),
    Blocks(blocks::Args),
    Watch(watch::Args),
    Recall(recall::Args),
    Restore(restore::Args),
    Auto(auto::Args),
    Eval(eval::Args),
    Simulate(simulate::Args),
    Config(config::Args),
    Schema(schema::Args),
    Completions(completions::Args),
    Hook(hook::Args),
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    ExitCode::from(run(std::env::args_os(), std::env::current_exe()))
}

/// Runs the command that `arguments` spell, and gives its exit code. `program` starts it again.
pub(crate) fn run(arguments: impl Iterator<Item = OsString>, program: io::Result<PathBuf>) -> u8 {
    let command = Cli::parse_from(arguments).command;
    signals::handle();
    let verdict = match command {
        Command::Compact(args) => compact::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Install(args) => install::install(&args, program),
        Command::Uninstall(args) => install::uninstall(&args, program),
        Command::Doctor(args) => doctor::run(&args, program),
        Command::Sessions(args) => sessions::run(&args),
        Command::Hook(args) => hook::run(&args),
        Command::Stats(args) => stats::run(&args),
        Command::Show(args) => show::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Blocks(args) => blocks::run(&args),
        Command::Watch(args) => watch::run(&args),
        Command::Recall(args) => recall::run(&args),
        Command::Restore(args) => restore::run(&args),
        Command::Auto(args) => auto::run(&args),
        Command::Eval(args) => eval::run(&args),
        Command::Simulate(args) => simulate::run(&args),
        Command::Config(args) => config::run(&args),
        Command::Schema(args) => schema::run(&args),
        Command::Completions(args) => completions::run(&args, Cli::command()),
    };
    let verdict = verdict.unwrap_or_else(|error| {
        print::note(&format!("error: {error:#}"));
        Verdict::Trouble
    });
    verdict as u8
}
