//! The pages in `man/` are generated from the flags. `UPDATE_MAN=1 cargo test --lib man` writes them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use clap::CommandFactory;

fn pages_in(folder: &Path) -> BTreeMap<String, String> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries
        .map(|entry| {
            (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap())
        })
        .collect()
}

#[test]
fn man_pages_are_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("man");
    if std::env::var_os("UPDATE_MAN").is_some() {
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        clap_mangen::generate_to(super::Cli::command(), &folder).unwrap();
    }
    let fresh = tempfile::tempdir().unwrap();
    clap_mangen::generate_to(super::Cli::command(), fresh.path()).unwrap();
    assert!(
        pages_in(&folder) == pages_in(fresh.path()),
        "man/ is stale: run UPDATE_MAN=1 cargo test --lib man"
    );
}
