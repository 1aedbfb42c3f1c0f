//! The man pages come from the flags, and the JSON Schemas from the types. These tests fail when
//! either is stale, and `REGENERATE=1 cargo test --lib generated` writes them again.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use clap::CommandFactory;
use schemars::generate::SchemaSettings;

use serde_json::{Value, json};
use textwrap::Options;
use textwrap::WordSplitter::NoHyphenation;

use crate::config::SETTINGS;
use crate::{ChainReport, CompactionConfig};

/// A page must have a date, and one from the clock would make the pages stale overnight.
const MANUAL_DATE: &str = "2026-12-31";

type Files = BTreeMap<String, String>;

fn files_in(folder: &Path) -> Files {
    let read = |entry: fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap())
    };
    fs::read_dir(folder).unwrap().map(Result::unwrap).map(read).collect()
}

fn assert_current(name: &str, fresh: &Files) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    if std::env::var_os("REGENERATE").is_some() {
        files_in(&folder).keys().for_each(|file| fs::remove_file(folder.join(file)).unwrap());
        fresh.iter().for_each(|(file, text)| fs::write(folder.join(file), text).unwrap());
    }
    assert!(
        files_in(&folder) == *fresh,
        "{name}/ is stale: REGENERATE=1 cargo test --lib generated"
    );
}

#[test]
fn man_pages_are_current() {
    let folder = tempfile::tempdir().unwrap();
    clap_mangen::generate_to(super::Cli::command(), folder.path()).unwrap();
    let mut pages = files_in(folder.path());
    pages.iter_mut().for_each(|(name, page)| *page = tidied(name, page));
    assert_current("man", &pages);
}

/// A page as `mandoc -Tlint` wants it, with its examples left unfilled.
fn tidied(name: &str, page: &str) -> String {
    let page = page.replace(".br\n\n.br\n", ".sp\n").replace("\n\n.br\n", "\n.sp\n");
    let (text, extra) = page.split_once(".SH EXTRA\n").unwrap_or((&page, ""));
    let mut tidy = String::new();
    for line in text.lines().map(str::trim_end) {
        if line.starts_with(".TH ") {
            let (title, version) = (name.trim_end_matches(".1"), env!("CARGO_PKG_VERSION"));
            tidy +=
                &format!(".TH {} 1 {MANUAL_DATE} \"tcompact {version}\"\n", title.to_uppercase());
        } else if line.starts_with(['.', '\\']) && !line.starts_with("\\fBtcompact") {
            tidy += &format!("{line}\n");
        } else {
            let options = Options::new(76).break_words(false).word_splitter(NoHyphenation);
            for row in textwrap::wrap(line, options) {
                let guard = if row.starts_with(['.', '\'']) { "\\&" } else { "" };
                tidy += &format!("{guard}{row}\n");
            }
        }
    }
    for section in extra.split(".SH VERSION").take(1).flat_map(|extra| extra.split("\n\n")) {
        let Some((title, lines)) = section.split_once(":\n") else { continue };
        tidy += &format!(".SH {}\n.nf\n{}\n.fi\n", title.to_uppercase(), lines.trim_end());
    }
    tidy
}

#[test]
fn the_flag_of_each_setting_exists() {
    let commands = super::Cli::command();
    let flags = commands.get_subcommands().flat_map(|command| command.get_arguments());
    let flags = Vec::from_iter(flags.filter_map(|flag| Some(format!("--{}", flag.get_long()?))));
    for flag in SETTINGS.iter().filter_map(|setting| setting.flag()) {
        assert!(flags.contains(&flag), "{flag}");
    }
}

#[test]
fn schemas_are_current() {
    let mut config = schemars::schema_for!(CompactionConfig).to_value();
    config["description"] = json!("The config file of tcompact. Every key may be left out.");
    for setting in SETTINGS {
        config["properties"][setting.key]["description"] = json!(setting.full_help());
    }
    for (key, property) in config["properties"].as_object_mut().unwrap() {
        property.as_object_mut().unwrap().remove("default");
        // The parser says which numbers may be spelled as "32k", "90%" or "30m".
        let takes_text = CompactionConfig::parse(&format!("{key} = \"0\"")).is_ok();
        if let Some(Value::Array(types)) = property.get_mut("type")
            && takes_text
            && !types.contains(&json!("string"))
        {
            types.insert(1, json!("string"));
        }
    }
    let written = SchemaSettings::default().for_serialize().into_generator();
    let report = written.into_root_schema_for::<ChainReport>().to_value();
    let files = [("config.json", config), ("report.json", report)];
    let files = files.map(|(name, schema)| (name.to_owned(), format!("{schema:#}\n")));
    assert_current("docs/schemas", &files.into());
}
