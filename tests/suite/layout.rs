//! The shape of `src`: modules keep the order of docs/design.md, and files import each other in no ring.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

static IGNORED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^ *//.*|pub\(in [\w:]+\)").unwrap());
static USE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)\buse ([\w:{},\s]+);").unwrap());
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\w+(?:::\w+)*(?: as \w+)?(?:::\{)?|\}").unwrap());

/// A path of modules, from the crate's root.
type Module = Vec<String>;

struct Source {
    /// By the name that it binds, the path of each `use`.
    imports: BTreeMap<String, Module>,
    /// The paths that the code names. A re-export that it does not name is no dependency.
    paths: BTreeSet<Module>,
}

fn steps(path: &str) -> Module {
    path.split("::").filter(|step| *step != "self").map(str::to_owned).collect()
}

fn parse(text: &str) -> Source {
    let text = text.split("#[cfg(test)]\nmod tests").next().unwrap();
    let text = IGNORED.replace_all(text, "");

    let mut imports = BTreeMap::new();
    for tree in USE.captures_iter(&text) {
        let mut open: Vec<Module> = Vec::new();
        for token in TOKEN.find_iter(&tree[1]).map(|token| token.as_str()) {
            if token == "}" {
                open.pop();
            } else if let Some(prefix) = token.strip_suffix("::{") {
                open.push(steps(prefix));
            } else {
                let (path, alias) = token.split_once(" as ").unzip();
                let path = [open.concat(), steps(path.unwrap_or(token))].concat();
                imports.insert(alias.unwrap_or(path.last().unwrap()).to_owned(), path);
            }
        }
    }
    let code = USE.replace_all(&text, "");
    let paths = TOKEN.find_iter(&code).map(|path| steps(path.as_str()));
    // A bare word may be a variable that is called as a module is.
    let is_path = |path: &Module| match &path[..] {
        [word] => {
            imports.get(word).is_some_and(|import| import[0] != *word)
                && !code.contains(&format!("mod {word};"))
        }
        _ => true,
    };
    let paths = paths.filter(is_path).collect();
    Source { imports, paths }
}

/// The file that defines what `path` names in `module`, through any re-exports.
fn resolve(files: &BTreeMap<Module, Source>, mut module: Module, path: &[String]) -> Module {
    for (nth, step) in path.iter().enumerate() {
        let child = [&module[..], std::slice::from_ref(step)].concat();
        let import = files[&module].imports.get(step).filter(|import| import[0] != *step);
        if step == "crate" {
            module.clear();
        } else if step == "super" {
            module.pop();
        } else if files.contains_key(&child) {
            module = child;
        } else if let Some(import) = import {
            return resolve(files, module, &[import, &path[nth + 1..]].concat());
        } else {
            break;
        }
    }
    module
}

/// For each file of `src`, the others that it uses.
fn dependencies() -> BTreeMap<Module, BTreeSet<Module>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = BTreeMap::new();
    for file in walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path()) {
        if file.extension().is_some_and(|ending| ending == "rs") {
            let name = file.strip_prefix(&root).unwrap().with_extension("");
            let mut module: Module =
                name.iter().map(|step| step.to_string_lossy().into_owned()).collect();
            module.pop_if(|last| last == "mod" || last == "lib");
            files.insert(module, parse(&std::fs::read_to_string(&file).unwrap()));
        }
    }
    let used_by = |(module, source): (&Module, &Source)| {
        let used = source.paths.iter().map(|path| resolve(&files, module.clone(), path));
        (module.clone(), used.filter(|used| used != module).collect())
    };
    files.iter().map(used_by).collect()
}

#[test]
fn a_module_uses_none_that_the_design_puts_above_it() {
    let design = include_str!("../../docs/design.md");
    let table = design.lines().skip_while(|line| !line.starts_with("| In `src/`"));
    let rows: Vec<&str> = table.map_while(|line| line.split('|').nth(1)).collect();
    let row_of = |folder: &str| {
        let row = rows.iter().position(|row| row.contains(&format!("`{folder}/`")));
        row.unwrap_or_else(|| panic!("docs/design.md does not list {folder}/"))
    };
    let mut upward = Vec::new();
    for (module, used) in dependencies() {
        if module.is_empty() || module == ["main"] {
            continue;
        }
        for other in used.iter().filter(|other| !other.is_empty()) {
            if row_of(&other[0]) < row_of(&module[0]) {
                upward.push(format!("{} uses {}", module.join("/"), other.join("/")));
            }
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn files_do_not_import_each_other_in_rings() {
    let dependencies = dependencies();
    let mut in_rings = Vec::new();
    for (module, used) in &dependencies {
        let mut reached = BTreeSet::new();
        let mut pending = Vec::from_iter(used);
        while let Some(next) = pending.pop() {
            if reached.insert(next) {
                pending.extend(&dependencies[next]);
            }
        }
        let name = module.join("/");
        if reached.contains(module) {
            in_rings.push(name);
        }
    }
    assert!(in_rings.is_empty(), "each of these depends on itself: {in_rings:#?}");
}
