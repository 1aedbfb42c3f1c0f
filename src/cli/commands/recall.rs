//! `tcompact recall`.

use std::path::PathBuf;

use anyhow::ensure;

use super::restore::parse_id;
use crate::cli::Verdict;
use crate::cli::flags::limit::Limit;
use crate::cli::flags::session::SessionFlag;
use crate::cli::term::print;
use crate::config::parse_size;
use crate::recall::ROLES;
use crate::{Recall, load_counter};

const EXAMPLES: &str = "\
Examples:
  tcompact recall --session here --query 'retry limit'                From before any compaction
  tcompact recall chat.jsonl --archive kept/ --query 'retry limit'    The passages that match best
  tcompact recall chat.jsonl --archive kept/ --turn 17                What was removed from a turn
  tcompact recall chat.jsonl --archive kept/ --block b2 --max-tokens 8k";

/// Print text that compactions removed
///
/// A session holds its own and is searched whole, as is the original of a fork. Other transcripts need an archive.
/// Each piece has its turn, role and call. Exits 1 if no removed text fits the request.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = clap::ArgGroup::new("wanted").required(true).multiple(true))]
pub(in crate::cli) struct Args {
    /// The compacted file, which may have grown since
    #[arg(required_unless_present_any = ["id", "session"])]
    file: Option<PathBuf>,

    /// The folder that compact --archive was given. A session needs none
    #[arg(long, value_name = "DIR")]
    archive: Option<PathBuf>,

    /// Search for the answer to a question, or for words, within --block or --turn if one is given
    #[arg(long, value_name = "WORDS", group = "wanted", num_args = 1.., allow_negative_numbers = true)]
    query: Vec<String>,

    /// The turns that a block stands for, as in b2
    #[arg(long, value_name = "ID", group = "wanted")]
    block: Option<String>,

    /// A turn as blocks and markers number it, or several, as in 17 or 17-20
    #[arg(long, value_name = "N", group = "wanted", conflicts_with = "block")]
    turn: Option<String>,

    /// Only what the user said, what the assistant said and called, or what tools returned
    #[arg(long, value_name = "ROLE", group = "wanted", value_parser = ROLES)]
    role: Option<String>,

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
    #[arg(long, value_name = "ID", value_parser = parse_id, requires = "archive")]
    id: Vec<String>,

    /// An encoding, an OpenAI model name, or a tokenizer.json
    #[arg(long, value_name = "NAME|FILE", default_value = "o200k_base")]
    tokenizer: String,

    #[command(flatten)]
    session: SessionFlag,

    #[command(flatten)]
    limit: Limit,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let query = args.query.join(" ");
    ensure!(args.query.is_empty() || !query.trim().is_empty(), "--query is blank; give it a word");
    let recall = Recall {
        archive: args.archive.clone().unwrap_or_default(),
        file: args.session.or(args.file.as_ref())?,
        line: args.line,
        ids: args.id.clone(),
        query,
        block: args.block.clone(),
        turns: args.turn.clone(),
        role: args.role.clone(),
        max_tokens: args.max_tokens,
        from: args.from,
        max_bytes: args.limit.max_bytes(),
    };
    let recalled = recall.run(&*load_counter(&args.tokenizer)?)?;
    print::data(&recalled.text)?;
    if let Some(next) = recalled.next {
        print::note(&format!("there is more; add --from {next}"));
    }
    if let Some(problem) = recalled.problem {
        return Err(problem.into());
    }
    if let Some(advice) = &recalled.advice {
        print::note(advice);
    }
    Ok(if recalled.text.is_empty() { Verdict::Faults } else { Verdict::Fine })
}
