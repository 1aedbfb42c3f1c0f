//! `tcompact sessions`.

use jiff::Timestamp;
use serde::Serialize;
use textwrap::core::display_width;

use crate::agents::{self, Listed};
use crate::cli::Verdict;
use crate::cli::term::print::{self, figure, percent};
use crate::cli::term::sheet::{Cell, Section};

const EXAMPLES: &str = "\
Examples:
  tcompact sessions                  This project's, newest first
  tcompact sessions --all --json";

/// Enough of an id for --session. Those of Codex and pi start with the time.
const ID_CHARACTERS: usize = 13;
/// The most columns for a title, and for a project. They share what a narrow terminal leaves.
const TITLE_WIDTH: usize = 50;
const PROJECT_WIDTH: usize = 160;

/// List your coding agents' sessions, and how full each is
///
/// A project is the repository that the working folder is in. A ~ marks a share of the usual window,
/// where the session does not record its own, and the size that a new fork should have.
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
    let draw = |title_width, project_width| {
        let row =
            |session| cells(session, title_width, project_width).into_iter().take(header.len());
        Section::new("", &header, sessions.iter().map(|session| row(session).collect())).table()
    };
    let widest = |table: &str| table.lines().map(display_width).max().unwrap_or_default();
    let (mut title_width, mut project_width) = ("title".len(), "project".len());
    let mut room = width.saturating_sub(widest(&draw(0, 0)));
    if has_project {
        let longest =
            sessions.iter().filter_map(|session| session.project.as_deref()).map(display_width);
        let more =
            longest.max().unwrap_or_default().min(PROJECT_WIDTH).saturating_sub(project_width);
        let more = more.min((room / 2).max(room.saturating_sub(TITLE_WIDTH)));
        project_width += more;
        room -= more;
    }
    title_width = title_width.saturating_add(room).min(TITLE_WIDTH);
    let table = draw(title_width, project_width);
    Vec::from_iter(table.lines().map(|line| within(line.chars(), width))).join("\n")
}

/// As many `characters` as fit in `width` columns, with an ellipsis for the rest.
fn within(characters: impl Iterator<Item = char>, width: usize) -> String {
    let mut text = String::from_iter(characters);
    if display_width(&text) > width {
        while display_width(&text) >= width && text.pop().is_some() {}
        text.push('…');
    }
    text
}

fn cells(session: &Listed, title_width: usize, project_width: usize) -> [Cell; 7] {
    let title = print::inert_line(&session.title);
    // The end of a path says most.
    let project = print::inert_line(session.project.as_deref().unwrap_or_default());
    let project = within(project.chars().rev(), project_width);
    let about = if session.is_unused_fork { "~" } else { "" };
    let full = session.tokens.zip(session.window).map(|(tokens, window)| percent(tokens, window));
    let mark = if session.is_window_assumed { "~" } else { "" };
    [
        Cell::Label(session.agent),
        Cell::Text(session.id.chars().take(ID_CHARACTERS).collect()),
        Cell::Number(age(Timestamp::now().duration_since(session.modified).as_mins())),
        Cell::Number(
            session.tokens.map_or("-".to_owned(), |tokens| format!("{about}{}", figure(tokens))),
        ),
        Cell::Number(full.map_or("-".to_owned(), |full| format!("{mark}{full}"))),
        Cell::Text(within(title.chars(), title_width)),
        Cell::Text(project.chars().rev().collect()),
    ]
}

pub(super) fn age(minutes: i64) -> String {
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
    fn the_table_fits_the_terminal() {
        let sessions = [Listed {
            agent: "claude-code",
            id: "5e551000-0000-4000-8000-00000000c1a0".to_owned(),
            title: "x".repeat(200),
            modified: Timestamp::now(),
            tokens: Some(118_000),
            window: Some(200_000),
            is_window_assumed: true,
            is_unused_fork: false,
            project: Some(format!("/home/{}/ledger", "深".repeat(40))),
            path: "session.jsonl".into(),
        }];
        let row = |width| table(&sessions, false, width).lines().last().unwrap().to_owned();
        assert_eq!(row(80).chars().count(), 80);
        assert!(row(usize::MAX).ends_with(&format!(" {}…", "x".repeat(49))));
        for width in [10, 60, 80, 120] {
            let table = table(&sessions, true, width);
            assert!(table.lines().all(|line| display_width(line) <= width), "{table}");
            assert!(width < 80 || table.ends_with("深/ledger"), "{table}");
        }
    }
}
