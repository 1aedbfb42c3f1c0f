//! `tcompact sessions`.

use jiff::Timestamp;
use serde::Serialize;

use crate::agents::{self, Listed};
use crate::cli::Verdict;
use crate::cli::term::print::{self, figure, percent};
use crate::cli::term::sheet::{Cell, Section};
use crate::text::one_line;

const EXAMPLES: &str = "\
Examples:
  tcompact sessions                  This project's, newest first
  tcompact sessions --all --json";

/// Enough of an id for --session. Those of Codex and pi start with the time.
const ID_CHARACTERS: usize = 13;
const TITLE_CHARACTERS: usize = 50;

/// List your coding agents' sessions, and how full each is
///
/// A project is the repository that the working folder is in. A ~ marks a share of the usual window,
/// where the session does not record its own.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    /// List those of every project
    #[arg(long)]
    all: bool,

    /// Print a JSON line for each
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Line<'s> {
    version: u32,
    #[serde(flatten)]
    session: &'s Listed,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let folder = (!args.all).then(std::env::current_dir).transpose()?;
    let sessions = agents::list(folder.as_deref());
    if sessions.is_empty() {
        print::note(if args.all {
            "no sessions"
        } else {
            "no sessions of this project; --all lists those of every one"
        });
    } else if args.json {
        let lines = sessions
            .iter()
            .map(|session| Ok(serde_json::to_string(&Line { version: 1, session })? + "\n"));
        print::data(&lines.collect::<anyhow::Result<String>>()?)?;
    } else {
        let header = &["agent", "id", "age", "tokens", "full", "title", "project"]
            [..6 + usize::from(args.all)];
        let rows = sessions
            .iter()
            .map(|session| Vec::from_iter(cells(session).into_iter().take(header.len())));
        print::data(&(Section::new("", header, rows).table() + "\n"))?;
    }
    Ok(Verdict::Fine)
}

fn cells(session: &Listed) -> [Cell; 7] {
    let full = session.tokens.zip(session.window).map(|(tokens, window)| percent(tokens, window));
    let mark = if session.is_window_assumed { "~" } else { "" };
    [
        Cell::Label(session.agent),
        Cell::Text(session.id.chars().take(ID_CHARACTERS).collect()),
        Cell::Number(age(Timestamp::now().duration_since(session.modified).as_mins())),
        Cell::Number(session.tokens.map_or("-".to_owned(), figure)),
        Cell::Number(full.map_or("-".to_owned(), |full| format!("{mark}{full}"))),
        Cell::Text(one_line(&session.title, TITLE_CHARACTERS)),
        Cell::Text(session.project.clone().unwrap_or_default()),
    ]
}

fn age(minutes: i64) -> String {
    match minutes {
        ..60 => format!("{}m", minutes.max(0)),
        60..1440 => format!("{}h", minutes / 60),
        _ => format!("{}d", minutes / 1440),
    }
}
