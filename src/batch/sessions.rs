//! Writing an agent's session where the agent will find it: at the end of its own file, or as a
//! fork beside that.

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::path::Path;

use crate::format::{Agent, Fork, Patch};
use crate::fs::{self, OutputFile};

const BYTE_ORDER_MARK: usize = 3;

/// Adds what `patch` has after `source` to the file that was `original` when it was read.
pub(super) fn append(
    path: &Path,
    original: &Metadata,
    source: &[u8],
    patch: &Patch,
) -> io::Result<()> {
    if ![source.len(), source.len() + BYTE_ORDER_MARK].contains(&(original.len() as usize)) {
        return Err(io::Error::other(
            "it is not UTF-8 or is still being written, and was left as it is",
        ));
    }
    let mut skipped = source.len();
    let added = patch.slices(source).map(|slice| {
        let start = skipped.min(slice.len());
        skipped -= start;
        &slice[start..]
    });
    let added = added.collect::<Vec<_>>().concat();

    let mut file = File::options().append(true).open(path)?;
    if !fs::is_unchanged(original, &file.metadata()?) {
        return Err(io::Error::other(
            "it changed while it was being compacted, and was left as it is",
        ));
    }
    // Half of an append would resume with half of the context.
    let _no_exit = fs::hold_off_exit();
    file.write_all(&added).and_then(|()| file.sync_all()).inspect_err(|_| {
        let _ = file.set_len(original.len());
    })
}

/// Writes a fork of the session at `original` to `path`, unless a file is there.
pub(super) fn fork(original: &Path, path: &Path, source: &[u8], patch: &Patch) -> io::Result<()> {
    let mut file = OutputFile::create(path, Some(&original.metadata()?))?;
    patch.write(source, &mut file)?;
    file.commit_new()
}

/// The shell command that resumes `fork`, whose file is at `path`.
pub(super) fn resume_command(fork: &Fork, path: &Path) -> Option<String> {
    Some(match fork.resumed_by? {
        Agent::ClaudeCode => format!("claude --resume {}", fork.id),
        Agent::Codex => format!("codex resume {}", fork.id),
        Agent::Pi => {
            let path = std::path::absolute(path).ok()?;
            format!("pi --session {}", shlex::try_quote(&path.to_string_lossy()).ok()?)
        }
    })
}
