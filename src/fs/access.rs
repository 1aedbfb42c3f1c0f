//! Who may read an output: nobody who could not read its input. Outside Unix, a file takes its
//! access from its folder.
#![cfg_attr(not(unix), allow(unused))]

use std::fs::{File, Metadata, Permissions};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
#[cfg(unix)]
use std::os::unix::fs::fchown;
use std::path::Path;

/// The one of `files` that the fewest can read.
pub(crate) fn most_private(files: impl Iterator<Item = Metadata>) -> Option<Metadata> {
    #[cfg(unix)]
    let readers = |file: &Metadata| (file.mode() & 0o004, file.mode() & 0o040);
    #[cfg(not(unix))]
    let readers = |_: &Metadata| ();
    files.min_by_key(readers)
}

/// Makes the files of `builder` as open as `source`, and as the umask allows.
pub(super) fn open_like(builder: &mut tempfile::Builder<'_, '_>, source: Option<&Metadata>) {
    #[cfg(unix)]
    builder.permissions(Permissions::from_mode(
        source.map_or(0o666, |source| source.mode() & 0o666 | 0o600),
    ));
}

/// If `source` is open to its group alone, gives `file` to that group, or else closes it to its own.
pub(super) fn match_group(file: &File, source: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    if source.mode() & 0o044 == 0o040 && fchown(file, None, Some(source.gid())).is_err() {
        file.set_permissions(Permissions::from_mode(file.metadata()?.mode() & !0o070))?;
    }
    Ok(())
}

/// Gives `file` the owner and the permissions of the `original` that it replaces.
pub(super) fn copy(file: &File, original: &Metadata) -> io::Result<()> {
    // Only a privileged user may give a file away; for anyone else it is theirs already.
    #[cfg(unix)]
    let _ = fchown(file, Some(original.uid()), Some(original.gid()));
    file.set_permissions(original.permissions())?;
    match_group(file, original)
}

/// Closes the file at `path` to all who can no longer read its `source`. It is opened to nobody,
/// since its owner may have closed it on purpose.
pub(crate) fn restrict_like(path: &Path, source: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        let file = File::open(path)?;
        let now = file.metadata()?;
        let excess = now.mode() & 0o066 & !source.mode();
        if excess != 0 {
            file.set_permissions(Permissions::from_mode(now.mode() & !excess))?;
        }
        if now.gid() != source.gid() && now.mode() & 0o060 != 0 {
            match_group(&file, source)?;
        }
    }
    Ok(())
}

/// Whether the same users may read a file `now` as could `then`.
pub(crate) fn has_same_access(then: &Metadata, now: &Metadata) -> bool {
    #[cfg(unix)]
    if then.gid() != now.gid() {
        return false;
    }
    then.permissions() == now.permissions()
}
