//! Where each input's output goes, settled before any work.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::batch::input::files::REPORT_SUFFIX;
use crate::batch::{BatchError, Input, Inputs};
use crate::fs;

#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) enum Destination {
    /// A dry run.
    Nowhere,
    Stdout,
    File(PathBuf),
    /// A folder that mirrors the layout of the inputs.
    Folder(PathBuf),
    InPlace,
    /// A new session beside each input, which gets its name from what is in it.
    Fork,
}

impl Destination {
    /// What `-o path` means for `inputs`.
    pub fn at(path: &Path, inputs: &Inputs) -> Result<Self, BatchError> {
        let names_folder =
            path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        if path == Path::new("-") {
            Ok(Self::Stdout)
        } else if inputs.is_single && !names_folder {
            Ok(Self::File(path.to_owned()))
        } else if path.exists() && !names_folder {
            Err(BatchError(format!(
                "{} is not a folder; several inputs need -o DIR",
                path.display()
            )))
        } else {
            Ok(Self::Folder(path.to_owned()))
        }
    }

    /// The file that `input` is written to.
    pub fn path_for(&self, input: &Input) -> Option<PathBuf> {
        match self {
            Self::Nowhere | Self::Stdout | Self::Fork => None,
            Self::File(path) => Some(path.clone()),
            Self::Folder(folder) => Some(folder.join(&input.relative)),
            Self::InPlace => Some(input.path.clone()),
        }
    }

    /// The report's place beside the output. In place, the output is `first_path`. The report of
    /// a folder goes inside it if nothing can be written beside it.
    pub fn default_report(&self, first_path: &Path) -> Option<PathBuf> {
        let (output, is_folder) = match self {
            Self::Nowhere | Self::Stdout => return None,
            Self::File(path) if fs::is_stream(path) => return None,
            Self::File(path) => (path.as_path(), false),
            Self::Folder(folder) => (folder.as_path(), true),
            Self::InPlace | Self::Fork => (first_path, first_path.is_dir()),
        };
        let output = if output.file_name().is_some() {
            output.components().collect()
        } else {
            fs::resolved(output)
        };
        let output = if is_folder { output } else { fs::plain_name(&output) };
        let mut name = if is_folder { output.file_name() } else { output.file_stem() }?.to_owned();
        name.push(REPORT_SUFFIX);
        let is_inside = is_folder && output.is_dir() && !fs::may_write_beside(&output);
        Some(if is_inside { output.join(name) } else { output.with_file_name(name) })
    }

    /// Refuses to read a file that the shell sends `stream` to, where `-` is standard output.
    pub fn check_stream(stream: &Path, inputs: &Inputs) -> Result<(), BatchError> {
        let mut files =
            inputs.files.iter().filter(|input| input.size.is_some() || input.is_stdin());
        files.find(|input| fs::is_same_file(stream, &input.path)).map_or(Ok(()), |input| {
            Err(BatchError(format!(
                "{} is also where the output goes; choose another output, or use --in-place",
                input.name()
            )))
        })
    }

    /// Refuses a run that would write a file twice, or over an input. `others` are the report and
    /// any other files that the run writes.
    pub fn check(&self, inputs: &Inputs, others: &[&Path]) -> Result<(), BatchError> {
        if *self == Self::Stdout && !inputs.is_single {
            return Err(BatchError(
                "several inputs cannot go to stdout; give -o DIR, --in-place or --dry-run"
                    .to_owned(),
            ));
        }
        if let Some(stream) = inputs.files.iter().find(|input| input.size.is_none()) {
            let refusal =
                |what| BatchError(format!("{} is not a file, so {what}; use -o", stream.name()));
            match self {
                Self::InPlace => return Err(refusal("--in-place cannot replace it")),
                Self::Fork => return Err(refusal("--fork cannot write beside it")),
                _ => {}
            }
        }
        if matches!(self, Self::Stdout | Self::Fork) {
            Self::check_stream(Path::new("-"), inputs)?;
        }
        let stdin = inputs.files.iter().find(|input| input.is_stdin());
        let files = inputs.files.iter().filter(|input| input.size.is_some());
        let mut resolver = fs::Resolver::default();
        let read: HashMap<PathBuf, &Input> =
            files.map(|input| (resolver.resolve(&input.path), input)).collect();
        let outputs =
            inputs.files.iter().filter_map(|input| Some((self.path_for(input)?, Some(input))));
        let mut written = HashMap::new();
        for (path, source) in outputs.chain(others.iter().map(|&path| (path.to_owned(), None))) {
            if path == Path::new("-") || fs::is_stream(&path) {
                Self::check_stream(&path, inputs)?;
            }
            let resolved = resolver.resolve(&path);
            let replaced = read.get(&resolved).copied();
            let replaced = replaced.or(stdin.filter(|input| fs::is_same_file(&path, &input.path)));
            if let Some(input) = replaced.filter(|_| *self != Self::InPlace || source.is_none()) {
                let advice = if source.is_some() {
                    "choose another output, or use --in-place"
                } else {
                    "choose another path"
                };
                return Err(BatchError(format!(
                    "writing {} would replace the input {}; {advice}",
                    path.display(),
                    input.name()
                )));
            }
            // Their usual file systems take names that differ only in case for one file.
            let ignores_case = cfg!(any(windows, target_os = "macos"));
            let key = match resolved.to_str().filter(|_| ignores_case) {
                Some(text) => PathBuf::from(text.to_lowercase()),
                None => resolved,
            };
            let Some(other) = written.insert(key, source).filter(|_| !fs::is_stream(&path)) else {
                continue;
            };
            let path = path.display();
            return Err(BatchError(match other.zip(source) {
                Some((other, source)) => format!(
                    "{} and {} would both be written to {path}; name the folder above them, or run them apart",
                    other.name(),
                    source.name()
                ),
                None => format!(
                    "two of the output, the report, the events and the rejects would both be written to {path}; give each a path of its own"
                ),
            }));
        }
        Ok(())
    }
}
