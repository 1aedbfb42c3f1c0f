//! Finding the reports that earlier runs wrote.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::batch::input::files::REPORT_SUFFIX;
use crate::batch::{BatchError, Destination, Inputs, Shard};
use crate::fs::{self, unreadable};

/// The files that `paths` name, each once. A folder stands for the reports in it, or, if it has
/// none and is the output of a run, for those beside it.
pub(crate) fn find_reports(paths: &[PathBuf]) -> Result<Inputs, BatchError> {
    let mut files = Vec::new();
    for path in paths {
        match path.is_dir() {
            true => files.extend(reports_of(path)?),
            false => files.push(path.clone()),
        }
    }
    let mut seen = BTreeSet::new();
    files.retain(|file| seen.insert(fs::resolved(file)));
    match files.iter().map(std::fs::metadata).collect::<Vec<_>>().as_slice() {
        // With several missing, `find` would speak of transcripts.
        all @ [Err(error), ..] if all.iter().all(Result::is_err) && files[0] != Path::new("-") => {
            Err(unreadable(&files[0], error))
        }
        _ => Inputs::find(&files, &[], &[], drop),
    }
}

/// For each sharded run among `reports` that lacks some: how many shards it has, and of how many.
pub(crate) fn incomplete_runs(reports: &Inputs) -> Vec<(usize, u64)> {
    let mut runs: BTreeMap<(PathBuf, u64), BTreeSet<u64>> = BTreeMap::new();
    for (whole, shard) in reports.files.iter().filter_map(|input| Shard::of_report(&input.path)) {
        // Each machine's report may have been fetched into a folder of its own.
        let name = whole.file_name().unwrap_or_default().into();
        runs.entry((name, shard.count)).or_default().insert(shard.index);
    }
    let runs = runs.into_iter().map(|((_, count), found)| (found.len(), count));
    runs.filter(|&(found, count)| (found as u64) < count).collect()
}

fn reports_of(folder: &Path) -> Result<Vec<PathBuf>, BatchError> {
    let mut reports = reports_in(WalkDir::new(folder), folder)?;
    let beside = Destination::Folder(folder.to_owned()).default_report(folder);
    if let Some(beside) = beside.filter(|_| reports.is_empty()) {
        let parent =
            beside.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        reports = reports_in(WalkDir::new(parent).max_depth(1), parent)?;
        reports.retain(|report| {
            let whole = Shard::of_report(report).map_or(fs::plain_name(report), |(whole, _)| whole);
            whole.file_name() == beside.file_name()
        });
    }
    if reports.is_empty() {
        return Err(BatchError(format!(
            "found no *{REPORT_SUFFIX} in or beside {}; name the report, or write one with \
             compact --report FILE",
            folder.display()
        )));
    }
    Ok(reports)
}

fn reports_in(walk: WalkDir, folder: &Path) -> Result<Vec<PathBuf>, BatchError> {
    let mut reports = Vec::new();
    for entry in walk.sort_by_file_name() {
        let path = entry.map_err(|error| unreadable(folder, &error))?.into_path();
        if fs::plain_name(&path).to_string_lossy().ends_with(REPORT_SUFFIX) && !path.is_dir() {
            reports.push(path);
        }
    }
    Ok(reports)
}
