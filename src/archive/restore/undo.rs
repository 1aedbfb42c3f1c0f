//! Undoing compactions. What was added to an output is put after its original, and the result is
//! read back: unless it holds exactly the texts of both, it is refused.

use std::borrow::Cow;

use crate::archive::entry::{Entry, WholeFile};
use crate::archive::{Archive, Subject, hash};
use crate::format::{self, MessageLists, Shape};
use crate::fs::BatchError;

/// A transcript as it was before it was compacted.
#[derive(Default)]
pub(super) struct Restored {
    /// None if nothing was undone.
    pub bytes: Option<Vec<u8>>,
    /// The file that it was read from, if that is in the archive.
    pub file: Option<WholeFile>,
    /// It has turns that were added after a compaction.
    pub has_additions: bool,
    /// The oldest original was itself compacted, without the archive.
    pub is_still_compacted: bool,
}

impl Archive {
    /// Undoes the last `steps` compactions of `subject`, or all. Of several originals that match,
    /// one whose id is `chosen` is taken.
    pub(super) fn restore(
        &self,
        subject: &Subject<'_>,
        steps: Option<usize>,
        chosen: &[String],
    ) -> Result<Restored, BatchError> {
        let mut restored = Restored::default();
        let mut known = Vec::new();
        let mut broken = None;
        let lineage = self.lineage(self.latest_of(subject, chosen), chosen);
        for step in lineage.take(steps.unwrap_or(usize::MAX)) {
            match step.and_then(|step| Ok((step.agreed(|entry| &entry.file)?.clone(), step.entry)))
            {
                Ok((file, entry)) => {
                    restored.file = file;
                    known.push(entry);
                }
                Err(error) => {
                    broken = Some(after(known.len(), error));
                    break;
                }
            }
        }
        let undone = known.len();
        let current = self.undo(&known, 0, subject.bytes.into(), &mut restored.has_additions)?;
        if let Some(error) = broken {
            return Err(error);
        }
        if Some(undone) != steps {
            let traces = Subject { bytes: &current, ..*subject }.traces();
            if let Some(id) = traces.ids.last() {
                let error = self.named(id).err().unwrap_or_else(|| edited_since(id));
                return Err(after(undone, error));
            }
            if traces.is_compacted && undone == 0 {
                return Err(self.no_entry_for(subject.bytes));
            }
            restored.is_still_compacted = traces.is_compacted;
        }
        if undone > 0 {
            restored.bytes = Some(current.into_owned());
        }
        Ok(restored)
    }

    /// `current` without the compactions of `entries`, which are newest first and come after
    /// `undone` others. It works by halves, since one at a time would read all that was added
    /// again for each of them.
    fn undo<'c>(
        &self,
        entries: &[Entry],
        undone: usize,
        current: Cow<'c, [u8]>,
        has_additions: &mut bool,
    ) -> Result<Cow<'c, [u8]>, BatchError> {
        let (newer, rest) = entries.split_at(entries.len() / 2);
        let Some((entry, older)) = rest.split_first() else { return Ok(current) };
        let current = self.undo(newer, undone, current, has_additions)?;
        let undone = undone + newer.len();
        let original = self.original(&entry.original).map_err(|error| after(undone, error))?;
        let original = self.undo(older, undone + 1, original.into(), has_additions)?;
        if hash(&current) == entry.output.hash {
            return Ok(original.into_owned().into());
        }
        *has_additions = true;
        let grown = with_additions(entry, &original, &current);
        Ok(grown.ok_or_else(|| after(undone, cannot_add(entry)))?.into())
    }

    /// The transcript that the compaction with this `id` was given.
    pub(super) fn original_of(&self, id: &str) -> Result<Vec<u8>, BatchError> {
        let step = self.lineage(self.named(id)?, &[]).next().ok_or(self.no_entry(id))??;
        self.original(&step.entry.original)
    }
}

/// `original` and then what `current` has beyond the output of `entry`.
fn with_additions(entry: &Entry, original: &[u8], current: &[u8]) -> Option<Vec<u8>> {
    let Entry { output, .. } = entry;
    let (shape, grown) = if entry.has_records {
        let (start, added) = current.split_at_checked(output.bytes)?;
        if hash(start) != output.hash {
            return None;
        }
        (Shape::Records, format::continued(original, added))
    } else {
        let lists = MessageLists::of(current);
        (Shape::Row, lists.with_start(output.messages, &MessageLists::of(original))?)
    };
    let texts = |bytes| Subject::new(bytes, shape, entry.hints()).texts();
    let mut wanted = texts(original)?.hashes;
    wanted.extend(texts(current)?.after(output.texts, &output.fingerprint)?);
    (texts(&grown)?.hashes == wanted).then_some(grown)
}

fn cannot_add(entry: &Entry) -> BatchError {
    BatchError(format!(
        "what was added since it was compacted cannot be put after the original, as when an agent \
         has rewound, compacted or rewritten it; for the original without that, give --id {} in \
         place of the file",
        entry.id
    ))
}

fn edited_since(id: &str) -> BatchError {
    BatchError(format!(
        "it was edited after it was compacted; for the original without those edits, give --id \
         {id} in place of the file"
    ))
}

/// `error` with the way to keep the `undone` steps that came before it.
fn after(undone: usize, error: BatchError) -> BatchError {
    match undone {
        0 => error,
        _ => BatchError(format!("{error}\n--steps {undone} undoes only the later compactions")),
    }
}
