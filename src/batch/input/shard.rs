//! One machine's share of the files. A file's shard follows from its relative path alone, so the
//! machines need not agree on where the input is mounted, and a new file moves no other.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::files::REPORT_SUFFIX;
use crate::batch::{BatchError, Inputs};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shard {
    pub(in crate::batch) index: u64,
    pub(in crate::batch) count: u64,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(index, count): (&str, &str)| Some((index.parse().ok()?, count.parse().ok()?));
        match text.split_once('/').and_then(parse) {
            Some((index, count)) if index < count => Ok(Self { index, count }),
            _ => Err("write I/N with I from 0 to N-1, such as 0/8 for the first of eight".into()),
        }
    }
}

impl Shard {
    /// Drops the files of other shards from `inputs`.
    pub fn select(self, inputs: &mut Inputs) -> Result<(), BatchError> {
        if let Some(stream) = inputs.files.iter().find(|input| input.size.is_none()) {
            return Err(BatchError(format!(
                "{} is not a file, and --shard shares out whole files; name files or a folder",
                stream.name()
            )));
        }
        inputs.files.retain(|input| self.holds(&input.relative));
        Ok(())
    }

    /// This shard's own name for the `report` that all would otherwise share.
    pub fn report(self, report: &Path) -> PathBuf {
        let name = report.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.strip_suffix(REPORT_SUFFIX).unwrap_or(&name);
        report.with_file_name(format!("{stem}{}{REPORT_SUFFIX}", self.label()))
    }

    /// The same for any other `file`, which keeps its extensions.
    pub fn file(self, file: &Path) -> PathBuf {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let (stem, extensions) = name.split_at(name.find('.').unwrap_or(name.len()));
        file.with_file_name(format!("{stem}{}{extensions}", self.label()))
    }

    fn label(self) -> String {
        let Self { index, count } = self;
        let width = (count - 1).to_string().len();
        format!(".shard-{index:0width$}-of-{count}")
    }

    /// The reverse of [`report`](Self::report): the shared name, and the shard.
    pub(in crate::batch) fn of_report(report: &Path) -> Option<(PathBuf, Self)> {
        let plain = crate::fs::plain_name(report);
        let name = plain.file_name()?.to_str()?.strip_suffix(REPORT_SUFFIX)?;
        let (stem, shard) = name.rsplit_once(".shard-")?;
        let shard = shard.replace("-of-", "/").parse().ok()?;
        Some((report.with_file_name(format!("{stem}{REPORT_SUFFIX}")), shard))
    }

    fn holds(self, relative: &Path) -> bool {
        let parts: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
        let hash = blake3::hash(parts.join("/").as_bytes());
        let number = hash.as_bytes().first_chunk().copied().map_or(0, u64::from_le_bytes);
        number % self.count == self.index
    }
}
