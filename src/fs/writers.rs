//! Whether a process has a file open for writing. Once the file is replaced, what that process
//! adds goes to the old one, which no longer has a name.

use std::path::Path;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Writer {
    Nobody,
    /// With the id of its process, if that can be seen.
    Found(Option<u32>),
    /// Other users may write the file, and the system does not tell whether one does.
    #[cfg(unix)]
    Unknown,
}

/// Windows refuses a handle that shares no writing while any other handle may write.
#[cfg(windows)]
pub(super) fn of(path: &Path) -> Writer {
    use std::os::windows::fs::OpenOptionsExt;

    const FILE_SHARE_READ: u32 = 1;
    const FILE_SHARE_DELETE: u32 = 4;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    let mut options = std::fs::File::options();
    match options.read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Writer::Found(None),
        _ => Writer::Nobody,
    }
}

#[cfg(unix)]
pub(super) fn of(path: &Path) -> Writer {
    let Ok(file) = path.metadata() else { return Writer::Nobody };
    #[cfg(target_os = "linux")]
    let process = match is_lease_granted(path) {
        Some(true) => return Writer::Nobody,
        Some(false) => return Writer::Found(writer_in_proc(&file)),
        None => writer_in_proc(&file),
    };
    #[cfg(not(target_os = "linux"))]
    let process = writer_by_lsof(path);

    if process.is_some() {
        Writer::Found(process)
    } else if may_have_hidden_writer(&file) {
        Writer::Unknown
    } else {
        Writer::Nobody
    }
}

/// Whether a user whose processes we may not inspect is allowed to write `file`.
#[cfg(unix)]
fn may_have_hidden_writer(file: &std::fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;

    let user = rustix::process::geteuid();
    // Linux gives each user a group of their own, and a umask that lets it write.
    let is_own_group =
        cfg!(target_os = "linux") && file.gid() == rustix::process::getegid().as_raw();
    let writable_by_others = if is_own_group { 0o002 } else { 0o022 };
    !user.is_root() && (file.uid() != user.as_raw() || file.mode() & writable_by_others != 0)
}

/// Linux grants a read lease only if nobody has the file open for writing, whichever user or
/// container that is. None if it cannot be asked, as of a file that is not ours.
///
/// A child asks, in Perl: Rust has no safe call for it, and a writer that came meanwhile would end
/// the lease's holder with SIGIO.
#[cfg(target_os = "linux")]
fn is_lease_granted(path: &Path) -> Option<bool> {
    use std::process::{Command, Stdio};

    const ASK: &str = "$SIG{IO} = 'IGNORE'; fcntl(STDIN, F_SETLEASE, F_RDLCK) or exit $!;
        fcntl(STDIN, F_SETLEASE, F_UNLCK)";
    /// NFS, CIFS and SMB2 refuse every lease that their server has not granted first.
    const REMOTE: [u32; 3] = [0x6969, 0xFF53_4D42, 0xFE53_4D42];

    let file = std::fs::File::open(path).ok()?;
    if REMOTE.contains(&(rustix::fs::fstatfs(&file).ok()?.f_type as u32)) {
        return None;
    }
    let mut perl = Command::new("/usr/bin/perl");
    perl.args(["-MFcntl=F_SETLEASE,F_RDLCK,F_UNLCK", "-e", ASK]).env_clear();
    match perl.stdin(file).stdout(Stdio::null()).stderr(Stdio::null()).status().ok()?.code()? {
        0 => Some(true),
        code if code == rustix::io::Errno::AGAIN.raw_os_error() => Some(false),
        _ => None,
    }
}

/// The id of a process that is writing `file`, among those that this user may inspect.
#[cfg(target_os = "linux")]
fn writer_in_proc(file: &std::fs::Metadata) -> Option<u32> {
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
            |link: &std::fs::DirEntry| link.metadata().is_ok_and(|link| link.mode() & 0o200 != 0);
        let files = entries(&format!("/proc/{process}/fd")).filter(writes);
        let files = files.filter_map(|link| link.path().metadata().ok());
        files.map(move |file| ((file.dev(), file.ino()), process))
    };
    let mut seen = SEEN.lock().unwrap_or_else(PoisonError::into_inner);
    seen.take_if(|(time, _)| time.elapsed() > FRESH);
    let (_, writers) = seen.get_or_insert_with(|| {
        let processes =
            entries("/proc").filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let others = processes.filter(|&process| process != std::process::id());
        (Instant::now(), others.flat_map(written_by).collect())
    });
    writers.get(&(file.dev(), file.ino())).copied()
}

/// The same for macOS and the BSDs.
#[cfg(all(unix, any(test, not(target_os = "linux"))))]
fn writer_by_lsof(path: &Path) -> Option<u32> {
    let program = if cfg!(target_os = "macos") { "/usr/sbin/lsof" } else { "lsof" };
    let mut lsof = std::process::Command::new(program);
    let output = lsof.args(["-w", "-F", "pa", "--"]).arg(path).output().ok()?;
    writer_in_listing(&String::from_utf8_lossy(&output.stdout))
}

/// `lsof` prints a field a line: `p` and a process, and then `a` and the access of each descriptor.
#[cfg(all(unix, any(test, not(target_os = "linux"))))]
fn writer_in_listing(listing: &str) -> Option<u32> {
    let mut process = None;
    for line in listing.lines() {
        if let Some(id) = line.strip_prefix('p') {
            process = id.parse().ok();
        } else if line == "aw" || line == "au" {
            return process;
        }
    }
    None
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn lsof_tells_a_writer_from_a_reader() {
        assert_eq!(writer_in_listing("p7\nf3\nar\np9\nf1\nar\nf4\naw\n"), Some(9));
        assert_eq!(writer_in_listing("p7\nf3\nar\n"), None);

        let file = tempfile::NamedTempFile::new().unwrap();
        if std::process::Command::new("lsof").arg("-v").output().is_ok() {
            assert!(writer_by_lsof(file.path()).is_some());
        }
    }
}
