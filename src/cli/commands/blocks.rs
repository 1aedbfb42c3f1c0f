//! `tcompact blocks`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, anyhow, bail};
use serde::Serialize;

use crate::batch::{self, Marks, Row};
use crate::cli::flags::limit::Limit;
use crate::cli::flags::session::SessionFlag;
use crate::cli::flags::settings::Counting;
use crate::cli::term::print::{self, figure, place};
use crate::cli::{Verdict, flags};
use crate::config::DEFAULTS;
use crate::config::{Trigger, parse_size};
use crate::engine::Opened;
use crate::format::Shape;
use crate::policy::{CallOptions, Tier, nudge, trigger};
use crate::transcript::Block;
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

#[derive(Serialize)]
struct Listing {
    version: u32,
    source: String,
    line: usize,
    tokens: usize,
    window_tokens: usize,
    used_tokens: usize,
    used_percent: usize,
    tier: Option<Tier>,
    blocks: Vec<Entry>,
    nudge: Option<String>,
}

#[derive(Serialize)]
struct Entry {
    id: String,
    turns: String,
    tokens: usize,
    folded_tokens: usize,
    marked: bool,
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
    fn engine(&self, window: Option<usize>, reserve: Option<usize>) -> anyhow::Result<Engine> {
        let mut config = self.counting.config()?;
        config.max_context_tokens = window.or(config.max_context_tokens);
        config.system_prompt_tokens = reserve.or(config.system_prompt_tokens);
        Ok(self.format.into_iter().fold(Engine::new(config)?, Engine::with_format))
    }

    /// The row as a compaction sees it, so that a mark fits its block there.
    fn row(&self, engine: &Engine, file: &Path) -> anyhow::Result<Row> {
        let row = batch::row_at(file, self.line, self.limit.max_bytes())?;
        let Some(bytes) = engine.redacted(row.transcript(), &mut Default::default()) else {
            return Ok(row);
        };
        Ok(Row { body: 0..bytes.len(), bytes, ..row })
    }

    fn open<'r>(&self, engine: &Engine, file: &Path, row: &'r Row) -> anyhow::Result<Opened<'r>> {
        engine.open(row.transcript(), row.shape).map_err(|error| {
            anyhow!("{}: {error}", place(&file.to_string_lossy(), row.line + error.line))
        })
    }
}

impl List {
    fn print(&self) -> anyhow::Result<()> {
        let listing = self.listing()?;
        if self.json {
            return print::data(&(serde_json::to_string(&listing)? + "\n"));
        }
        let mut lines = if self.nudge { Vec::new() } else { listing.table() };
        lines.extend(listing.nudge);
        lines.iter().try_for_each(|line| print::data(&(print::inert(line) + "\n")))
    }

    fn listing(&self) -> anyhow::Result<Listing> {
        let Subject { file, line, session, .. } = &self.subject;
        let file = &session.or(file.as_ref())?.unwrap_or_default();
        let engine = self.subject.engine(self.window, self.reserve)?;
        let row = self.subject.row(&engine, file)?;
        let Opened { transcript, .. } = self.subject.open(&engine, file, &row)?;
        let marks = Marks::beside(file)?.at(row.line);
        let call_options = CallOptions { marks: &marks, ..CallOptions::default() };
        let config = &engine.config_for(&transcript);
        let used = trigger::window_use(config, &transcript);
        // With `pressure` left out nothing would come of a mark, so nothing is promised.
        let has_tiers = config.when.as_ref().is_none_or(|when| when.contains(&Trigger::Pressure));
        let nudge = nudge::of(config, &transcript.blocks, used, call_options).filter(|_| has_tiers);
        let entry = |block: &Block| Entry {
            id: block.name(),
            turns: block.header.turns.to_string(),
            tokens: transcript.counter().count(&block.text),
            folded_tokens: block.header.tokens,
            marked: call_options.is_marked(block),
        };
        let row_line = line.filter(|_| row.shape == Shape::Row);
        Ok(Listing {
            version: 1,
            source: file.to_string_lossy().into_owned(),
            line: row.line,
            tokens: transcript.tokens(),
            window_tokens: config.window(),
            used_tokens: used,
            used_percent: nudge::percent_full(config, used),
            tier: Tier::ALL.into_iter().rfind(|tier| tier.is_reached(config, used)),
            blocks: transcript.blocks.iter().map(entry).collect(),
            nudge: nudge.map(|nudge| batch::addressed(&nudge, file, row_line)),
        })
    }
}

impl Listing {
    fn table(&self) -> Vec<String> {
        let width = self.blocks.iter().map(|entry| entry.turns.len()).fold(5, usize::max).min(40);
        let row = |id: &str, turns: &str, tokens: &str, mark: &str| {
            format!("{id:<5} {turns:<width$} {tokens:>7}  {mark}")
        };
        let mut lines = vec![match self.blocks.is_empty() {
            true => "no blocks: no turn has been folded yet".to_owned(),
            false => row("id", "turns", "tokens", "mark"),
        }];
        lines.extend(self.blocks.iter().map(|entry| {
            let mark = if entry.marked { "marked" } else { "-" };
            row(&entry.id, &entry.turns, &figure(entry.tokens), mark)
        }));
        let (used, window) = (figure(self.used_tokens), figure(self.window_tokens));
        lines.push(format!("window: {}% full ({used} of {window} tokens)", self.used_percent));
        lines
    }
}

impl Selection {
    fn set_marks(&self, is_marked: bool) -> anyhow::Result<()> {
        // After --session, the first word is a block too.
        let Subject { file, session, .. } = &self.subject;
        let first =
            file.iter().filter(|_| session.is_given()).map(|it| it.to_string_lossy().into_owned());
        let ids = Vec::from_iter(first.chain(self.ids.iter().cloned()));
        anyhow::ensure!(!ids.is_empty(), "no block is named; add its id, as in b1");
        let file = &session.or(file.as_ref().filter(|_| !session.is_given()))?.unwrap_or_default();
        if crate::fs::is_stream(file) {
            bail!("{}: marks are kept beside a file; save the transcript first", file.display());
        }
        let engine = self.subject.engine(None, None)?;
        let row = self.subject.row(&engine, file)?;
        let blocks = self.subject.open(&engine, file, &row)?.transcript.blocks;
        let names: Vec<String> = blocks.iter().map(Block::name).collect();
        if let Some(unknown) = ids.iter().find(|id| !names.contains(id)) {
            let real = match names.is_empty() {
                true => "it has none yet, and a compaction that folds turns leaves b1".to_owned(),
                false => format!("its blocks are {}", names.join(", ")),
            };
            let place = place(&file.to_string_lossy(), row.line);
            bail!("{place}: the transcript has no block {unknown:?}; {real}");
        }

        let mut marks = Marks::beside(file)?;
        let before = marks.at(row.line);
        let marked: Vec<&Block> = blocks
            .iter()
            .filter(|block| match ids.contains(&block.name()) {
                true => is_marked,
                false => before.contains(&block.fingerprint()),
            })
            .collect();
        marks.set(row.line, marked.iter().copied());
        marks.save_beside(file).with_context(|| {
            let path = Marks::path_beside(file);
            format!("{}: cannot write the marks; check the folder's permissions", path.display())
        })?;
        let names: Vec<String> = marked.iter().map(|block| block.name()).collect();
        let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        print::note(&format!("marked: {names}"));
        Ok(())
    }
}
