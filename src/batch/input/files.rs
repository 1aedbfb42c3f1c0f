//! From the paths on a command line to the files to read.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet, GlobSetBuilder};
use memchr::memmem;
use walkdir::{DirEntry, WalkDir};

use crate::format::{self, ReadError};
use crate::fs::{self, BatchError, OutputFile, PARQUET_ENDING, unreadable};

pub(in crate::batch) const JSON_ENDINGS: [&str; 4] = ["jsonl", "ndjson", "traj", "json"];
pub(in crate::batch) const REPORT_SUFFIX: &str = ".report.ndjson";

/// One file to read, or standard input.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    /// `-` for standard input.
    pub path: PathBuf,
    /// Its place in an output folder.
    pub relative: PathBuf,
    /// It is a `.json` or `.parquet` file found in a folder, which is skipped if it holds no transcript.
    pub is_optional: bool,
    pub size: Option<u64>,
}

impl Input {
    pub fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Inputs {
    pub files: Vec<Input>,
    /// The files in folders that were passed over for their names.
    pub skipped: usize,
    /// The user named just one thing, and it is not a folder.
    pub is_single: bool,
    /// What could not be looked at. The rest is still processed.
    pub problems: Vec<BatchError>,
}

impl Inputs {
    /// Finds the files under `paths`, less those that match `excludes` and the run's `own` outputs.
    /// `warn` is told of each file that is passed over for its name and looks like a transcript.
    pub fn find(
        paths: &[PathBuf],
        excludes: &[String],
        own: &[&Path],
        mut warn: impl FnMut(BatchError),
    ) -> Result<Self, BatchError> {
        let mut look_at = |path: &Path| lookalike(path).into_iter().for_each(&mut warn);
        let excludes = glob_set(excludes)?;
        let own: Vec<PathBuf> = own.iter().map(|path| fs::resolved(path)).collect();
        let mut inputs =
            Self { is_single: matches!(paths, [only] if !only.is_dir()), ..Self::default() };
        for path in paths {
            match std::fs::metadata(path) {
                _ if path == Path::new("-") => {
                    inputs.add(path, Path::new("stdin.jsonl"), false, None)
                }
                Ok(found) if found.is_dir() => inputs.walk(path, &excludes, &own, &mut look_at),
                Ok(found) => {
                    let name = path.file_name().map_or(path.as_path(), Path::new);
                    inputs.add(path, name, false, found.is_file().then_some(found.len()));
                }
                Err(error) => inputs.problems.push(unreadable(path, &error)),
            }
        }
        if inputs.files.is_empty() {
            return Err(match inputs.problems.pop() {
                Some(problem) if paths.len() == 1 => problem,
                _ => nothing_in(paths),
            });
        }
        Ok(inputs)
    }

    /// As [`find`](Self::find) for one folder, which may be empty.
    pub fn under(folder: &Path, excludes: &[String], own: &[&Path]) -> Result<Self, BatchError> {
        let own: Vec<PathBuf> = own.iter().map(|path| fs::resolved(path)).collect();
        let mut inputs = Self::default();
        inputs.walk(folder, &glob_set(excludes)?, &own, &mut |_| {});
        Ok(inputs)
    }

    /// The bytes to read, if every size is known.
    pub fn size(&self) -> Option<u64> {
        let is_text = |path| !fs::is_compressed(path) && fs::ending(path) != PARQUET_ENDING;
        self.files.iter().map(|input| input.size.filter(|_| is_text(&input.path))).sum()
    }

    fn add(&mut self, path: &Path, relative: &Path, is_optional: bool, size: Option<u64>) {
        let [path, relative] = [path, relative].map(Path::to_owned);
        self.files.push(Input { path, relative, is_optional, size });
    }

    fn walk(
        &mut self,
        root: &Path,
        excludes: &GlobSet,
        own: &[PathBuf],
        pass_over: &mut dyn FnMut(&Path),
    ) {
        let resolved_root = fs::resolved(root);
        let relative =
            |entry: &DirEntry| entry.path().strip_prefix(root).unwrap_or(entry.path()).to_owned();
        let is_own = |entry: &DirEntry| {
            entry.depth() > 0 && own.contains(&resolved_root.join(relative(entry)))
        };
        let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| !is_own(entry)) {
            let entry = match entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) => entry,
                Err(error) => {
                    let cause = error
                        .io_error()
                        .map_or("it links to a folder above it".to_owned(), ToString::to_string);
                    self.problems.push(unreadable(error.path().unwrap_or(root), &cause));
                    continue;
                }
            };
            let relative = relative(&entry);
            let name = fs::plain_name(Path::new(entry.file_name()));
            let name = name.to_string_lossy().to_ascii_lowercase();
            let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
            let is_excluded = excludes.is_match(entry.path())
                || relative.ancestors().any(|part| {
                    !part.as_os_str().is_empty()
                        && (excludes.is_match(part)
                            || part.file_name().is_some_and(|name| excludes.is_match(name)))
                });
            let may_read =
                entry.file_type().is_file() && !name.ends_with(REPORT_SUFFIX) && !is_excluded;
            if may_read && (JSON_ENDINGS.contains(&extension) || extension == PARQUET_ENDING) {
                let is_optional = extension == "json" || extension == PARQUET_ENDING;
                let size = entry.metadata().ok().map(|found| found.len());
                self.add(entry.path(), &relative, is_optional, size);
            } else {
                self.skipped += 1;
                if may_read && !name.starts_with('.') {
                    pass_over(entry.path());
                }
            }
        }
    }
}

/// Starts a file for the text of any of `inputs`. It is as private as the most private of them.
pub(crate) fn shared_file(path: &Path, inputs: &[Input]) -> Result<OutputFile, BatchError> {
    let file_of = |input: &Input| match input.is_stdin() {
        true => fs::stdin_file(),
        false => input.size.and_then(|_| input.path.metadata().ok()),
    };
    let source = fs::most_private(inputs.iter().filter_map(file_of));
    OutputFile::create(path, source.as_ref()).map_err(|error| BatchError::unwritable(path, &error))
}

/// The error for a run that found no transcript under `paths`.
pub(crate) fn nothing_in(paths: &[PathBuf]) -> BatchError {
    let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    BatchError(format!(
        "found no transcripts in {}; name files that exist, or a folder with .jsonl, .ndjson, .traj, .json or .parquet files",
        names.join(", ")
    ))
}

fn glob_set(patterns: &[String]) -> Result<GlobSet, BatchError> {
    let refusal = |error: globset::Error| BatchError(format!("--exclude: {error}"));
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(Glob::new(pattern.trim_end_matches('/')).map_err(refusal)?);
    }
    set.build().map_err(refusal)
}

const BYTES_TO_SNIFF: u64 = 16 << 10;
/// The endings of files that datasets come in.
const DATASETS: [&str; 3] = ["parquet", "arrow", "eval"];

/// Why the walk passes over the file at `path`, if it looks as if it held transcripts.
fn lookalike(path: &Path) -> Option<BatchError> {
    let mut start = Vec::new();
    let text = fs::decoded(fs::decompressed(File::open(path).ok()?, path).ok()?);
    text.take(BYTES_TO_SNIFF).read_to_end(&mut start).ok()?;
    let has = |word: &str| memmem::find(&start, word.as_bytes()).is_some();
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    let is_dataset =
        name.split('.').skip(1).any(|ending| DATASETS.contains(&ending) || ending == "jsonl");
    let has_messages = has(r#""role""#) || has(r#""from""#) && has(r#""value""#);
    let cause = match format::name_of_binary(&start) {
        Some(kind) if is_dataset || has_messages => {
            ReadError::unsupported(Some(kind)).cause
        }
        None if start.trim_ascii_start().first().is_some_and(|first| b"{[".contains(first)) && has_messages => {
            "it looks like a transcript; name it on the command line, end its name in .jsonl, or --exclude it".to_owned()
        }
        _ => return None,
    };
    Some(BatchError::at(path, cause))
}
