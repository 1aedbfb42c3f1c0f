//! Paths as a transcript spells them, on any system. Nothing here looks at a disk.

/// `path` as seen from `folder`, without any `.` or `..` that can be resolved.
pub(super) fn in_folder(folder: Option<&str>, path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    let folder = folder.filter(|_| !is_absolute(path));
    let is_rooted = folder.unwrap_or(path).starts_with('/');
    for part in folder.into_iter().chain([path]).flat_map(|path| path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match (is_rooted, parts.is_empty()) {
        (true, _) => format!("/{}", parts.join("/")),
        (false, true) => ".".to_owned(),
        (false, false) => parts.join("/"),
    }
}

/// Whether nobody will miss the file at `path`.
pub(super) fn is_scratch(path: &str) -> bool {
    let folders = ["/tmp/", "/var/folders/", "__pycache__", "node_modules"];
    let endings = [".pyc", ".bak", ".backup", ".tmp", ".orig"];
    folders.iter().chain(&endings).any(|mark| path.contains(mark))
}

pub(super) fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '~'])
        || path.get(1..3).is_some_and(|drive| drive == ":\\" || drive == ":/")
}

/// The last part of `path`.
pub(in crate::stage) fn name_of(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Whether two paths may be one file: the same, or a relative one that the other ends in.
pub(super) fn is_same(left: &str, right: &str) -> bool {
    let (short, long) = if left.len() <= right.len() { (left, right) } else { (right, left) };
    let Some(start) = long.strip_suffix(short.trim_start_matches("./")) else { return false };
    left == right
        || start == "./"
        || (!is_absolute(short) && is_absolute(long) && start.ends_with(['/', '\\']))
}
