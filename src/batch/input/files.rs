//! From the paths on a command line to the files to read.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::globs::Globs;
use super::skipped::{self, SkipReason, Skipped};
use crate::fs::{self, BatchError, OutputFile, PARQUET_ENDING, unreadable};

pub(in crate::batch) const JSON_ENDINGS: [&str; 4] = ["jsonl", "ndjson", "traj", "json"];
/// A file with one of these endings that holds no transcripts is an error, and is not skipped.
const ALWAYS_TRANSCRIPTS: [&str; 3] = ["jsonl", "ndjson", "traj"];
pub(in crate::batch) const REPORT_SUFFIX: &str = ".report.ndjson";

/// One file to read, or standard input.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    /// `-` for standard input.
    pub path: PathBuf,
    /// Its place in an output folder.
    pub relative: PathBuf,
    /// It is skipped if it holds no transcript, as a `.json` file in a folder is.
    pub is_optional: bool,
    /// The user gave its own path, and not its folder's.
    pub is_named: bool,
    pub size: Option<u64>,
}

impl Input {
    pub fn named(path: &Path) -> Self {
        let is_stdin = path == Path::new("-");
        let name = path.file_name().map_or(path, Path::new);
        let file = std::fs::metadata(path).ok().filter(|found| found.is_file() && !is_stdin);
        Self {
            path: path.to_owned(),
            relative: if is_stdin { "stdin.jsonl".into() } else { name.to_owned() },
            is_optional: false,
            is_named: true,
            size: file.map(|file| file.len()),
        }
    }

    pub fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    /// Its path, with forward slashes on every system.
    pub fn name(&self) -> String {
        self.path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }
}

#[derive(Debug, Default)]
pub(crate) struct Inputs {
    pub files: Vec<Input>,
    /// What was passed over for its name.
    pub skipped: Vec<Skipped>,
    /// The user named just one thing, and it is not a folder.
    pub is_single: bool,
    /// What could not be looked at. The rest is still processed.
    pub problems: Vec<(PathBuf, BatchError)>,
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
        let mut inputs = Self::of(paths, &globs(excludes)?, own);
        inputs.mark_lookalikes();
        for file in &inputs.skipped {
            if let SkipReason::Lookalike(problem) = &file.reason {
                warn(problem.clone());
            }
        }
        if inputs.files.is_empty() {
            return Err(match inputs.problems.pop() {
                Some((_, problem)) if paths.len() == 1 => problem,
                _ => nothing_in(paths),
            });
        }
        Ok(inputs)
    }

    /// As [`find`](Self::find) for `check`, which may be handed every file that a commit changes.
    /// So a named file can be skipped too, and finding none is no error. With `has_hints`, the user
    /// has said how to read the JSON that is named.
    pub fn find_to_check(
        paths: &[PathBuf],
        excludes: &[String],
        has_hints: bool,
    ) -> Result<Self, BatchError> {
        let excludes = globs(excludes)?;
        let mut inputs = Self::of(paths, &excludes, &[]);
        if let ([_], [(_, problem)]) = (paths, &inputs.problems[..])
            && inputs.is_single
        {
            return Err(problem.clone());
        }
        inputs.mark_lookalikes();
        for mut input in std::mem::take(&mut inputs.files) {
            // A pipe cannot be looked into first.
            if input.is_named && input.size.is_some() {
                if let Some(reason) = reason_to_skip_named(&input, &excludes) {
                    inputs.skipped.push(Skipped { path: input.path, reason });
                    continue;
                }
                let must_hold_rows = ALWAYS_TRANSCRIPTS.contains(&fs::ending(&input.path).as_str());
                input.is_optional =
                    !must_hold_rows && !has_hints && !skipped::is_empty(&input.path);
            }
            inputs.files.push(input);
        }
        Ok(inputs)
    }

    /// As [`find`](Self::find) for one folder, which may be empty.
    pub fn under(folder: &Path, excludes: &[String], own: &[&Path]) -> Result<Self, BatchError> {
        let mut inputs = Self::default();
        inputs.walk(folder, &globs(excludes)?, own);
        Ok(inputs)
    }

    /// The bytes to read, if every size is known.
    pub fn size(&self) -> Option<u64> {
        let is_text = |path| !fs::is_compressed(path) && fs::ending(path) != PARQUET_ENDING;
        self.files.iter().map(|input| input.size.filter(|_| is_text(&input.path))).sum()
    }

    fn of(paths: &[PathBuf], excludes: &Globs, own: &[&Path]) -> Self {
        let mut inputs =
            Self { is_single: matches!(paths, [only] if !only.is_dir()), ..Self::default() };
        for path in paths {
            match std::fs::metadata(path) {
                _ if path == Path::new("-") => inputs.files.push(Input::named(path)),
                Ok(found) if found.is_dir() => inputs.walk(path, excludes, own),
                Ok(_) => inputs.files.push(Input::named(path)),
                Err(error) => inputs.problems.push((path.clone(), unreadable(path, &error))),
            }
        }
        inputs
    }

    fn walk(&mut self, root: &Path, excludes: &Globs, own: &[&Path]) {
        let own: Vec<PathBuf> = own.iter().map(|path| fs::resolved(path)).collect();
        let resolved_root = fs::resolved(root);
        let walk = WalkDir::new(root).min_depth(1).follow_links(true).sort_by_file_name();
        let mut walk = walk.into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    self.note_error(root, excludes, &error);
                    continue;
                }
            };
            let path = entry.path().to_owned();
            let relative = path.strip_prefix(root).unwrap_or(&path).to_owned();
            let is_folder = entry.file_type().is_dir();
            if own.contains(&resolved_root.join(&relative)) {
                // It is no file of the user's, so it does not count as skipped.
            } else if is_folder && skipped::is_tools_folder(&path) {
                self.skipped.push(Skipped { path, reason: SkipReason::ToolsFolder });
            } else if is_folder {
                continue;
            } else if excludes.cover(&path, &relative) {
                self.skipped.push(Skipped { path, reason: SkipReason::Excluded });
            } else if entry.file_type().is_file() && is_our_kind(&path) {
                let is_optional = !ALWAYS_TRANSCRIPTS.contains(&fs::ending(&path).as_str());
                let size = entry.metadata().ok().map(|found| found.len());
                self.files.push(Input { path, relative, is_optional, is_named: false, size });
            } else {
                self.skipped.push(Skipped { path, reason: SkipReason::OtherKind });
            }
            if is_folder {
                walk.skip_current_dir();
            }
        }
    }

    /// A link that leads nowhere is a problem only if it could have led to transcripts.
    fn note_error(&mut self, root: &Path, excludes: &Globs, error: &walkdir::Error) {
        let path = error.path().unwrap_or(root).to_owned();
        let is_other_file = path.is_symlink() && path.extension().is_some() && !is_our_kind(&path);
        if excludes.cover(&path, path.strip_prefix(root).unwrap_or(&path)) {
            self.skipped.push(Skipped { path, reason: SkipReason::Excluded });
        } else if let Some(cause) = error.io_error().filter(|_| !is_other_file) {
            self.problems.push((path.clone(), unreadable(&path, cause)));
        } else {
            // Or it leads to a folder above it, which is being walked already.
            self.skipped.push(Skipped { path, reason: SkipReason::OtherKind });
        }
    }

    /// Looks into each file that was passed over for its name.
    fn mark_lookalikes(&mut self) {
        for Skipped { path, reason } in &mut self.skipped {
            let is_hidden = path.file_name().unwrap_or_default().to_string_lossy().starts_with('.');
            if matches!(reason, SkipReason::OtherKind)
                && !is_hidden
                && !is_report(path)
                && path.is_file()
            {
                *reason = SkipReason::by_name(path);
            }
        }
    }
}

fn is_report(path: &Path) -> bool {
    fs::plain_name(path).to_string_lossy().to_ascii_lowercase().ends_with(REPORT_SUFFIX)
}

/// Whether a walk reads a file of this name.
fn is_our_kind(path: &Path) -> bool {
    let ending = fs::ending(path);
    (JSON_ENDINGS.contains(&ending.as_str()) || ending == PARQUET_ENDING) && !is_report(path)
}

fn reason_to_skip_named(input: &Input, excludes: &Globs) -> Option<SkipReason> {
    let path = &input.path;
    if excludes.cover(path, &input.relative) || excludes.cover_from_here(path) {
        return Some(SkipReason::Excluded);
    }
    let may_hold_transcripts = is_our_kind(path)
        || skipped::opens_as_json(path)
        || matches!(SkipReason::by_name(path), SkipReason::Lookalike(_));
    if may_hold_transcripts && !is_report(path) { None } else { Some(SkipReason::OtherKind) }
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

fn globs(patterns: &[String]) -> Result<Globs, BatchError> {
    Globs::new(patterns).map_err(|error| BatchError(format!("exclude (--exclude) has an {error}")))
}
