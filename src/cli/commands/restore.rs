//! `tcompact restore`.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::ensure;

use crate::cli::Verdict;
use crate::cli::flags::limit::Limit;
use crate::cli::flags::session::SessionFlag;
use crate::cli::term::print;
use crate::text::plural;
use crate::{BatchError, Restore, RestoredFile};

const EXAMPLES: &str = "\
Examples:
  tcompact restore short.jsonl --archive kept/ -o chat.jsonl            Undo every compaction
  tcompact restore chat.jsonl --archive kept/ -o chat.jsonl --steps 1   Undo the last, in place
  tcompact restore --id 3fa9c0d2e1b4 --archive kept/ -o before.jsonl    What one compaction was given";

/// Give back the original of a file that was compacted with --archive
///
/// Each transcript comes back byte for byte, through any number of compactions. Turns that were
/// added since are put after it; where they cannot be, nothing is written.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("named").args(["file", "session"]))]
pub(in crate::cli) struct Args {
    /// The compacted file, or - for standard input
    #[arg(required_unless_present_any = ["id", "session"])]
    file: Option<PathBuf>,

    /// The folder that compact --archive was given
    #[arg(long, value_name = "DIR")]
    archive: PathBuf,

    /// Where to write, which may be FILE itself [default: stdout]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,

    /// Undo only the last N compactions of each transcript
    #[arg(long, value_name = "N", requires = "named")]
    steps: Option<NonZeroUsize>,

    /// Without FILE, the compaction whose input to write. With it, which of several originals that match to take; may be repeated
    #[arg(long, value_name = "ID", value_parser = parse_id)]
    id: Vec<String>,

    /// Print only errors and warnings
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    session: SessionFlag,

    #[command(flatten)]
    limit: Limit,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let output = args.output.as_deref().filter(|path| *path != Path::new("-"));
    ensure!(
        args.output.is_some() || !std::io::stdout().is_terminal(),
        "a transcript is not written to a terminal; give -o PATH"
    );
    let mut restored = Restore {
        archive: args.archive.clone(),
        file: args.session.or(args.file.as_ref())?,
        ids: args.id.clone(),
        steps: args.steps.map(usize::from),
        max_bytes: args.limit.max_bytes(),
    }
    .run()?;

    let summary = summary(&restored);
    let still_compacted = restored.still_compacted;
    match output {
        Some(path) => restored.save(path)?,
        None => match restored.copy_to(&mut std::io::stdout().lock()) {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
                return Err(BatchError::unwritable(Path::new("stdout"), &error).into());
            }
            _ => {}
        },
    }
    if still_compacted > 0 {
        print::note(&format!(
            "warning: {} had also been compacted without an entry in {}, and that is not undone",
            plural(still_compacted, "transcript"),
            args.archive.display()
        ));
    }
    if !args.quiet {
        print::note(&summary);
    }
    Ok(Verdict::Fine)
}

fn summary(file: &RestoredFile) -> String {
    match (plural(file.restored, "transcript"), file.with_additions) {
        _ if file.restored == 0 => "nothing in it was compacted, so it is as it was".to_owned(),
        (restored, 0) => format!("restored {restored}"),
        (restored, grown) => format!("restored {restored}; {grown} kept what was added since"),
    }
}

pub(in crate::cli) fn parse_id(id: &str) -> Result<String, &'static str> {
    let is_id = id.len() >= 6 && id.bytes().all(|digit| digit.is_ascii_hexdigit() || digit == b'-');
    is_id
        .then(|| id.to_ascii_lowercase())
        .ok_or("an id is six or more hex digits, as a block or an error gives it")
}
