//! Which other process has a file open for writing. Once the file is replaced, what that process
//! adds goes to the old one, which no longer has a name. Only Linux tells, and only of the
//! processes that this user may inspect.

use std::fs::Metadata;

#[cfg(not(target_os = "linux"))]
pub(super) fn of(_file: &Metadata) -> Option<u32> {
    None
}

/// The id of a process that is writing `file`.
#[cfg(target_os = "linux")]
pub(super) fn of(file: &Metadata) -> Option<u32> {
    use std::collections::HashMap;
    use std::os::unix::fs::MetadataExt;
    use std::sync::{Mutex, PoisonError};
    use std::time::{Duration, Instant};

    /// A look at every process takes milliseconds, so one serves all the files of this long.
    const FRESH: Duration = Duration::from_millis(200);
    /// By device and inode.
    type Writers = HashMap<(u64, u64), u32>;
    static SEEN: Mutex<Option<(Instant, Writers)>> = Mutex::new(None);

    let entries = |folder: &str| std::fs::read_dir(folder).into_iter().flatten().flatten();
    let written_by = |process: u32| {
        // The link's own mode is the one that the file was opened in.
        let writes =
            |link: &std::fs::DirEntry| link.metadata().is_ok_and(|it| it.mode() & 0o200 != 0);
        let files = entries(&format!("/proc/{process}/fd")).filter(writes);
        let files = files.filter_map(|link| link.path().metadata().ok());
        files.map(move |file| ((file.dev(), file.ino()), process))
    };
    let mut seen = SEEN.lock().unwrap_or_else(PoisonError::into_inner);
    seen.take_if(|(time, _)| time.elapsed() > FRESH);
    let (_, writers) = seen.get_or_insert_with(|| {
        let processes = entries("/proc").filter_map(|it| it.file_name().to_str()?.parse().ok());
        let writers =
            processes.filter(|&it| it != std::process::id()).flat_map(written_by).collect();
        (Instant::now(), writers)
    });
    writers.get(&(file.dev(), file.ino())).copied()
}
