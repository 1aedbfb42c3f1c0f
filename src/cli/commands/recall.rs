//! `tcompact recall`.

use std::path::PathBuf;

use anyhow::{Context as _, bail, ensure};

use super::restore::parse_id;
use crate::archive::{Archive, Page, Piece, Removed, Subject, search};
use crate::cli::Verdict;
use crate::cli::flags::limit::Limit;
use crate::cli::term::print;
use crate::config::parse_size;
use crate::text::plural;
use crate::transcript::TurnSet;
use crate::{batch, fs, load_counter};

const EXAMPLES: &str = "\
Examples:
  tcompact recall chat.jsonl --archive kept/ --query 'retry limit'    The passages that match best
  tcompact recall chat.jsonl --archive kept/ --turn 17                What was removed from a turn
  tcompact recall chat.jsonl --archive kept/ --block b2 --max-tokens 8k";

/// Print text that was removed from a transcript by compact --archive
///
/// Each piece has its turn and role. Exits 1 if no removed text fits the request.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = clap::ArgGroup::new("wanted").required(true).multiple(true))]
pub(in crate::cli) struct Args {
    /// The compacted file, which may have grown since
    #[arg(required_unless_present = "id")]
    file: Option<PathBuf>,

    /// The folder that compact --archive was given
    #[arg(long, value_name = "DIR")]
    archive: PathBuf,

    /// Search for these words, within --block or --turn if one is given
    #[arg(long, value_name = "WORDS", group = "wanted", num_args = 1.., allow_negative_numbers = true)]
    query: Vec<String>,

    /// The turns that a block stands for, as in b2
    #[arg(long, value_name = "ID", group = "wanted")]
    block: Option<String>,

    /// A turn as blocks and markers number it, or several, as in 17 or 17-20
    #[arg(long, value_name = "N", group = "wanted", conflicts_with = "block", value_parser = parse_turns)]
    turn: Option<TurnSet>,

    /// The most to print
    #[arg(long, value_name = "N", default_value = "2000", value_parser = parse_size)]
    max_tokens: usize,

    /// Go on where an earlier call stopped; its last line on stderr gives the number
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    from: usize,

    /// In a dataset, the line of the row, from 1
    #[arg(long, value_name = "N", requires = "file")]
    line: Option<usize>,

    /// In place of FILE, the id that a block names. With it, which of several originals that match to take; may be repeated
    #[arg(long, value_name = "ID", value_parser = parse_id)]
    id: Vec<String>,

    /// An encoding, an OpenAI model name, or a tokenizer.json
    #[arg(long, value_name = "NAME|FILE", default_value = "o200k_base")]
    tokenizer: String,

    #[command(flatten)]
    limit: Limit,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let query = args.query.join(" ");
    ensure!(args.query.is_empty() || !query.trim().is_empty(), "--query is blank; give it a word");
    let counter = load_counter(&args.tokenizer)?;
    let mut removed = args.removed(&Archive::open(&args.archive)?)?;
    // What can be read is still printed, since the oldest originals are the first to be pruned.
    let problem = removed.problem.take().map_or(Ok(()), Err);
    let pieces = match args.pieces(&removed) {
        Ok(pieces) => pieces,
        Err(error) => return Err(problem.err().map_or(error, anyhow::Error::from)),
    };

    let mut page = Page::new(args.max_tokens, &*counter, print::inert);
    let next = if query.is_empty() {
        page.add_pieces(&pieces, args.from)
    } else {
        let hits = search(&pieces, &query);
        let end = args.from.saturating_add(page.add_hits(hits.get(args.from..).unwrap_or(&[])));
        (end < hits.len()).then_some(end)
    };
    print::data(&page.text)?;
    match next {
        Some(_) if page.text.is_empty() => {
            bail!("nothing fits in {}; raise --max-tokens", plural(args.max_tokens, "token"))
        }
        Some(next) => print::note(&format!("there is more; add --from {next}")),
        None => {}
    }
    problem?;
    if page.text.is_empty() {
        print::note(&args.nothing_found(&removed));
        return Ok(Verdict::Faults);
    }
    Ok(Verdict::Fine)
}

impl Args {
    fn removed(&self, archive: &Archive) -> anyhow::Result<Removed> {
        let Some(file) = &self.file else {
            let id = self.id.first().context("name a file, or give --id")?;
            return Ok(archive.removed_by(id, &self.id)?);
        };
        let (row, path) =
            (batch::row_at(file, self.line, self.limit.max_bytes())?, fs::resolved(file));
        let subject = Subject::new(row.transcript(), row.shape, None);
        let subject = Subject { path: Some(&path), line: row.line, ..subject };
        Ok(archive.removed_from(&subject, &self.id))
    }

    /// The pieces of the block or the turns that were asked for, or all.
    fn pieces<'r>(&self, removed: &'r Removed) -> anyhow::Result<Vec<&'r Piece>> {
        let of_block = |wanted: &String| {
            let name = format!("b{}", wanted.trim_start_matches(['b', 'B']));
            let found = removed.blocks.iter().find(|(id, _)| *id == name);
            found.map(|(_, turns)| turns).with_context(|| {
                format!("the archive knows no block {wanted} of it; see tcompact blocks list")
            })
        };
        let turns = self.block.as_ref().map(of_block).transpose()?.or(self.turn.as_ref());
        let is_wanted = |piece: &&Piece| {
            turns.is_none_or(|turns| piece.restarts == 0 && turns.contains(piece.turn))
        };
        Ok(removed.pieces.iter().filter(is_wanted).collect())
    }

    fn nothing_found(&self, removed: &Removed) -> String {
        let numbered = removed.pieces.iter().filter(|piece| piece.restarts == 0);
        let turns = TurnSet::of(numbered.map(|piece| piece.turn));
        if removed.pieces.is_empty() {
            "nothing was removed from this transcript".to_owned()
        } else if self.from > 0 {
            "there is no more; lower --from".to_owned()
        } else if self.query.is_empty() {
            format!("nothing was removed there; text was removed from turns {turns}")
        } else {
            "no removed text matches; try other words, or a part of the name".to_owned()
        }
    }
}

fn parse_turns(text: &str) -> Result<TurnSet, &'static str> {
    let ranges: Vec<&str> = text.split(',').map(str::trim).collect();
    TurnSet::parse(&ranges.join(", ")).ok_or("write it as 17, 17-20 or 17,19")
}
