//! Undoing compactions. What was added to an output is put after its original, and the result is
//! read back: unless it holds exactly the texts of both, it is refused.

use std::borrow::Cow;

use super::entry::{Entry, WholeFile};
use super::lineage::Step;
use super::{Archive, ArchiveError, Subject, hash};
use crate::format::{self, MessageLists, Shape};

/// A transcript as it was before it was compacted.
#[derive(Default)]
pub(crate) struct Restored {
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
    pub fn restore(
        &self,
        subject: &Subject<'_>,
        steps: Option<usize>,
        chosen: &[String],
    ) -> Result<Restored, ArchiveError> {
        let mut restored = Restored::default();
        let mut current = Cow::Borrowed(subject.bytes);
        let mut undone = 0;
        let lineage = self.lineage(self.latest_of(subject, chosen), chosen);
        for step in lineage.take(steps.unwrap_or(usize::MAX)) {
            let undo = |step: Step| {
                let original = self.original(&step.entry.original)?;
                let file = step.agreed(|entry| &entry.file)?.clone();
                if hash(&current) == step.entry.output.hash {
                    return Ok((original, file, false));
                }
                let grown = with_additions(&step.entry, &original, &current);
                Ok((grown.ok_or_else(|| cannot_add(&step.entry))?, file, true))
            };
            let (earlier, file, has_additions) =
                step.and_then(undo).map_err(|error| after(undone, error))?;
            (current, restored.file) = (Cow::Owned(earlier), file);
            restored.has_additions |= has_additions;
            undone += 1;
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
        Ok(Restored { bytes: (undone > 0).then(|| current.into_owned()), ..restored })
    }

    /// The transcript that the compaction with this `id` was given.
    pub fn original_of(&self, id: &str) -> Result<Vec<u8>, ArchiveError> {
        let step = self.lineage(self.named(id)?, &[]).next().ok_or(self.no_entry(id))??;
        self.original(&step.entry.original)
    }
}

/// `original` and then what `current` has beyond the output of `entry`.
fn with_additions(entry: &Entry, original: &[u8], current: &[u8]) -> Option<Vec<u8>> {
    let Entry { output, .. } = entry;
    let (shape, grown) = if entry.has_records {
        let (start, added) = current.split_at_checked(output.bytes)?;
        (hash(start) == output.hash).then_some(())?;
        (Shape::Records, format::continued(original, added))
    } else {
        let lists = MessageLists::of(current);
        (Shape::Row, lists.with_start(output.messages, &MessageLists::of(original))?)
    };
    let texts = |bytes| Subject::new(bytes, shape, entry.format.as_deref()).texts();
    let mut wanted = texts(original)?.hashes;
    wanted.extend(texts(current)?.after(output.texts, &output.fingerprint)?);
    (texts(&grown)?.hashes == wanted).then_some(grown)
}

fn cannot_add(entry: &Entry) -> ArchiveError {
    ArchiveError(format!(
        "what was added since it was compacted cannot be put after the original, as when an agent \
         has rewound, compacted or rewritten it; for the original without that, give --id {} in \
         place of the file",
        entry.id
    ))
}

fn edited_since(id: &str) -> ArchiveError {
    ArchiveError(format!(
        "it was edited after it was compacted; for the original without those edits, give --id \
         {id} in place of the file"
    ))
}

/// `error` with the way to keep the `undone` steps that came before it.
fn after(undone: usize, error: ArchiveError) -> ArchiveError {
    match undone {
        0 => error,
        _ => ArchiveError(format!("{error}\n--steps {undone} undoes only the later compactions")),
    }
}
