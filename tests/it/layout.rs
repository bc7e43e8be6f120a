//! The layout of the code, as docs/architecture.md describes it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use walkdir::WalkDir;

/// By their paths below src/, with their texts less the unit tests, which may take their input from anywhere.
fn sources() -> BTreeMap<PathBuf, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = WalkDir::new(&root).min_depth(2).into_iter().map(|entry| entry.unwrap().into_path());
    let source = |file: PathBuf| {
        let path = file.strip_prefix(&root).unwrap().to_owned();
        let is_a_test = path.iter().any(|part| part == "tests")
            || (path.ends_with("tests.rs") && !path.starts_with("verify/kinds"));
        let is_wanted = path.extension()? == "rs" && !is_a_test && !path.starts_with("bin");
        is_wanted.then(|| (path, fs::read_to_string(&file).unwrap().split("#[cfg(test)]\n").next().unwrap().to_owned()))
    };
    files.filter_map(source).collect()
}

fn captures<'a>(pattern: &Regex, text: &'a str) -> Vec<&'a str> {
    pattern.captures_iter(text).map(|found| found.extract::<1>().1[0]).collect()
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    let page = include_str!("../../docs/architecture.md").split_once("## Modules").unwrap().1;
    let rows = page.split("\n## ").next().unwrap().lines().filter(|line| line.starts_with("| `"));
    let (quoted, mut order) = (Regex::new(r"`(\w+)`").unwrap(), Vec::new());
    for names in rows.map(|row| captures(&quoted, row)) {
        order.extend(names[1..].iter().map(|module| Path::new(names[0]).join(module)));
        order.push(names[0].into());
    }
    let place = |path: &Path| {
        order.iter().position(|listed| path.starts_with(listed)).unwrap_or_else(|| panic!("{path:?} is not listed"))
    };
    let (import, mut imports) = (Regex::new(r"\bcrate::(\{|\w+(?:::\w+)?)").unwrap(), 0);
    for (path, text) in sources() {
        for used in captures(&import, &text).into_iter().filter(|used| !used.starts_with("fuzz")) {
            assert!(place(used.replace("::", "/").as_ref()) <= place(&path), "{} imports {used}", path.display());
            imports += 1;
        }
    }
    assert!(imports > 100, "the pattern found only {imports} imports");
}

#[test]
fn the_files_of_a_folder_import_each_other_in_no_circle() {
    let (import, word) = (Regex::new(r"(?m)^use super::(\w+|\{[^;]+)").unwrap(), Regex::new(r"\b([a-z_]+)\b").unwrap());
    let siblings = |path: &Path, text: &str| -> BTreeSet<PathBuf> {
        let names = captures(&import, text).into_iter().flat_map(|names| captures(&word, names));
        names.map(|name| path.with_file_name(name)).collect()
    };
    let mut left: BTreeMap<_, _> = BTreeMap::new();
    for (path, text) in sources() {
        let module = if path.ends_with("mod.rs") { path.parent().unwrap().to_owned() } else { path.with_extension("") };
        left.insert(module.clone(), siblings(&module, &text));
    }
    assert!(left.values().flatten().count() > 100);
    while let Some(free) = left.iter().find(|(_, used)| used.iter().all(|it| !left.contains_key(it))) {
        left.remove(&free.0.clone());
    }
    assert!(left.is_empty(), "some of these form a circle: {:?}", left.keys());
}

#[test]
fn only_its_own_folder_names_a_client_or_calls_the_system() {
    for (pattern, home) in [
        ("(?i)claude|anthropic|codex|gemini", "clients"),
        (r"os::(unix|fd)|rustix|libc::|signal_hook|target_os", "platform"),
    ] {
        let pattern = Regex::new(pattern).unwrap();
        let naming: Vec<_> = sources().into_iter().filter(|(_, text)| pattern.is_match(text)).map(|it| it.0).collect();
        assert!(!naming.is_empty() && naming.iter().all(|path| path.starts_with(home)), "{naming:?}");
    }
}
