//! `tcompact sessions`.

use std::ops::RangeInclusive;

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
/// A title gives up characters, down to the least, where the terminal is too narrow for the table.
const TITLE_CHARACTERS: RangeInclusive<usize> = 20..=50;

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
        let width = terminal_size::terminal_size_of(std::io::stdout());
        let width = width.map_or(usize::MAX, |(width, _)| width.0.into());
        print::data(&(table(&sessions, args.all, width) + "\n"))?;
    }
    Ok(Verdict::Fine)
}

fn table(sessions: &[Listed], has_project: bool, width: usize) -> String {
    let mut header = vec!["agent", "id", "age", "tokens", "full", "title"];
    if has_project {
        header.push("project");
    }
    let draw = |title_characters| {
        let row = |session| cells(session, title_characters).into_iter().take(header.len());
        Section::new("", &header, sessions.iter().map(|session| row(session).collect())).table()
    };
    let (least, most) = TITLE_CHARACTERS.into_inner();
    let widest = draw(least).lines().map(textwrap::core::display_width).max().unwrap_or_default();
    draw(least.saturating_add(width.saturating_sub(widest)).min(most))
}

fn cells(session: &Listed, title_characters: usize) -> [Cell; 7] {
    let full = session.tokens.zip(session.window).map(|(tokens, window)| percent(tokens, window));
    let mark = if session.is_window_assumed { "~" } else { "" };
    [
        Cell::Label(session.agent),
        Cell::Text(session.id.chars().take(ID_CHARACTERS).collect()),
        Cell::Number(age(Timestamp::now().duration_since(session.modified).as_mins())),
        Cell::Number(session.tokens.map_or("-".to_owned(), figure)),
        Cell::Number(full.map_or("-".to_owned(), |full| format!("{mark}{full}"))),
        Cell::Text(one_line(&session.title, title_characters)),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_takes_what_room_the_terminal_has() {
        let sessions = [Listed {
            agent: "claude-code",
            id: "5e551000-0000-4000-8000-00000000c1a0".to_owned(),
            title: "x".repeat(200),
            modified: Timestamp::now(),
            tokens: Some(118_000),
            window: Some(200_000),
            is_window_assumed: true,
            is_unused_fork: false,
            project: None,
            path: "session.jsonl".into(),
        }];
        let row = |width| table(&sessions, false, width).lines().last().unwrap().to_owned();
        assert_eq!(row(80).chars().count(), 80);
        assert!(row(10).ends_with(&format!(" {}…", "x".repeat(20))));
        assert!(row(usize::MAX).ends_with(&format!(" {}…", "x".repeat(50))));
    }
}
