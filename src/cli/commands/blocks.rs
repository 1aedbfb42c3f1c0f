//! `tcompact blocks`.

use std::path::{Path, PathBuf};

use crate::batch::blocks::{Blocks, Listing};
use crate::cli::flags::limit::Limit;
use crate::cli::flags::session::SessionFlag;
use crate::cli::flags::settings::Counting;
use crate::cli::term::print::{self, figure};
use crate::cli::{Verdict, flags};
use crate::config::{DEFAULTS, parse_size};
use crate::{Engine, Format};

const EXAMPLES: &str = "\
Examples:
  tcompact blocks list chat.jsonl --window 200k    The blocks, and how full the window is
  tcompact blocks list chat.jsonl --nudge          What to tell the agent, if anything
  tcompact blocks mark chat.jsonl b1 b3            Merge these when the window is 75% full";

/// List the summaries that compactions left, and mark those to merge later
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each block's id, turns, tokens and mark, and how full the window is
    List(List),
    /// Mark blocks to be merged when the window fills. The transcript does not change
    Mark(Selection),
    /// Take marks back
    Unmark(Selection),
}

#[derive(clap::Args)]
struct List {
    /// Print one JSON object
    #[arg(long)]
    json: bool,

    /// Print the nudge alone, or nothing
    #[arg(long, conflicts_with = "json")]
    nudge: bool,

    #[arg(help = format!("The model's context window [default: the session's own, or {}]", flags::size(DEFAULTS.max_context_tokens)))]
    #[arg(long, value_name = "N", value_parser = parse_size)]
    window: Option<usize>,

    #[arg(help = format!("Room assumed for the system prompt and tools [default: {}]", flags::size(DEFAULTS.system_prompt_tokens)))]
    #[arg(long, value_name = "N", value_parser = parse_size)]
    reserve: Option<usize>,

    #[command(flatten)]
    subject: Subject,
}

#[derive(clap::Args)]
struct Selection {
    #[command(flatten)]
    subject: Subject,

    /// Blocks, as in b1 b3
    #[arg(value_name = "ID", required_unless_present = "session")]
    ids: Vec<String>,
}

#[derive(clap::Args)]
struct Subject {
    /// The file that holds the transcript
    #[arg(required_unless_present = "session")]
    file: Option<PathBuf>,

    #[command(flatten)]
    session: SessionFlag,

    /// In a dataset, the line of the row, from 1
    #[arg(long, value_name = "N")]
    line: Option<usize>,

    /// Read it as this format, in place of detecting it
    #[arg(long, value_name = "NAME")]
    format: Option<Format>,

    #[command(flatten)]
    limit: Limit,

    #[command(flatten)]
    counting: Counting,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    match &args.action {
        Action::List(list) => list.print()?,
        Action::Mark(selection) => selection.set_marks(true)?,
        Action::Unmark(selection) => selection.set_marks(false)?,
    }
    Ok(Verdict::Fine)
}

impl Subject {
    fn blocks<'f>(
        &self,
        file: &'f Path,
        window: Option<usize>,
        reserve: Option<usize>,
    ) -> anyhow::Result<Blocks<'f>> {
        let mut config = self.counting.config()?;
        config.max_context_tokens = window.or(config.max_context_tokens);
        config.system_prompt_tokens = reserve.or(config.system_prompt_tokens);
        let mut engine = Engine::new(config)?;
        if let Some(format) = self.format {
            engine = engine.with_format(format);
        }
        Ok(Blocks { engine, file, line: self.line, max_bytes: self.limit.max_bytes() })
    }
}

impl List {
    fn print(&self) -> anyhow::Result<()> {
        let file = self.subject.session.or(self.subject.file.as_ref())?.unwrap_or_default();
        let listing = self.subject.blocks(&file, self.window, self.reserve)?.list()?;
        if self.json {
            return print::data(&(serde_json::to_string(&listing)? + "\n"));
        }
        let mut lines = if self.nudge { Vec::new() } else { table(&listing) };
        lines.extend(listing.nudge);
        lines.iter().try_for_each(|line| print::data(&(print::inert(line) + "\n")))
    }
}

fn table(listing: &Listing) -> Vec<String> {
    let width = listing.blocks.iter().map(|block| block.turns.len()).fold(5, usize::max).min(40);
    let row = |id: &str, turns: &str, tokens: &str, mark: &str| {
        format!("{id:<5} {turns:<width$} {tokens:>7}  {mark}")
    };
    let mut lines = if listing.blocks.is_empty() {
        vec!["no blocks: no turn has been folded yet".to_owned()]
    } else {
        vec![row("id", "turns", "tokens", "mark")]
    };
    for block in &listing.blocks {
        let mark = if block.marked { "marked" } else { "-" };
        lines.push(row(&block.id, &block.turns, &figure(block.tokens), mark));
    }
    let [used, window] = [listing.used_tokens, listing.window_tokens].map(figure);
    lines.push(format!("window: {}% full ({used} of {window} tokens)", listing.used_percent));
    lines
}

impl Selection {
    fn set_marks(&self, is_marked: bool) -> anyhow::Result<()> {
        let mut file = self.subject.file.as_ref();
        let mut ids = self.ids.clone();
        // After --session, the first word is a block too.
        if self.subject.session.is_given()
            && let Some(first) = file.take()
        {
            ids.insert(0, first.to_string_lossy().into_owned());
        }
        anyhow::ensure!(!ids.is_empty(), "no block is named; add its id, as in b1");
        let file = self.subject.session.or(file)?.unwrap_or_default();
        let names = self.subject.blocks(&file, None, None)?.set_marks(&ids, is_marked)?;
        let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        print::note(&format!("marked: {names}"));
        Ok(())
    }
}
