//! Fits the `docs` recipe to a repository: the folders that hold its pages, and its own docs build.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::platform::relative;
use crate::storage::config::{CommandLine, is_literal};
use crate::verify::check::CheckContext;
use crate::work::tree::{is_prose, unignored_files};

const USUAL_FOLDERS: &str = "doc/**/*,docs/**/*";
const BUILD_LIMIT: Duration = Duration::from_secs(600);
/// A shell prefix that makes a temporary output folder, so that a build leaves nothing in the work tree.
const IN_A_NEW_FOLDER: &str = r#"out=$(mktemp -d); trap 'rm -rf "$out"' EXIT; "#;

/// Each tool's name, settings file and commands, strictest first. `DIR` stands for the settings file's folder.
const BUILDS: [(&str, &str, &[&str]); 4] = [
    (
        "mkdocs",
        "mkdocs.yml",
        &[r#"mkdocs build --strict -f DIR/mkdocs.yml -d "$out""#, r#"mkdocs build -f DIR/mkdocs.yml -d "$out""#],
    ),
    ("sphinx", "conf.py", &[r#"sphinx-build -q -W -b dummy DIR "$out""#, r#"sphinx-build -q -b dummy DIR "$out""#]),
    ("mdbook", "book.toml", &[r#"mdbook build DIR -d "$out""#]),
    ("lychee", "lychee.toml", &["lychee --offline --no-progress DIR"]),
];

pub fn fitted(recipe: &str, context: &CheckContext) -> Result<(String, Vec<String>)> {
    let (root, git, mut lines) = (context.root(), context.place.git()?, Vec::new());
    let mut files = Vec::from_iter(
        unignored_files(&git)?
            .iter()
            .map(|path| relative(root, &git.root.join(path)))
            .filter(|path| !path.starts_with("..")),
    );
    files.sort_by_key(|path| path.iter().count());
    let mut pages_less_others = BTreeMap::<_, i64>::new();
    for path in files.iter().filter(|path| path.iter().count() > 1) {
        *pages_less_others.entry(path.iter().next().unwrap_or_default().to_string_lossy()).or_default() +=
            if is_prose(path) { 2 } else { -1 };
    }
    let is_of_pages = |(name, balance): &(String, i64)| {
        *balance > 0 && is_literal(name) && !["doc", "docs"].contains(&&**name) && !name.contains([',', '"', '\\'])
    };
    let more = String::from_iter(
        pages_less_others
            .into_iter()
            .map(|(name, balance)| (name.into_owned(), balance))
            .filter(is_of_pages)
            .map(|(name, _)| format!(",{name}/**/*")),
    );
    let mut text = recipe.replacen(USUAL_FOLDERS, &format!("{USUAL_FOLDERS}{more}"), 1);
    for (tool, settings, calls) in BUILDS {
        let is_its_own =
            |path: &&PathBuf| path.ends_with(settings) && (tool != "sphinx" || path.to_string_lossy().contains("doc"));
        let Some(folder) = files.iter().find(is_its_own).map(|path| format!("./{}", path.with_file_name("").display()))
        else {
            continue;
        };
        let folder = shlex::try_quote(folder.trim_end_matches('/'))?;
        let mut shell_lines = calls.iter().map(|call| format!("{IN_A_NEW_FOLDER}{}", call.replace("DIR", &folder)));
        match shell_lines.find(|line| {
            context
                .run(&CommandLine::of_words(["/bin/sh".into(), "-c".into(), format!("{line} >&2")].into()), BUILD_LIMIT)
                .is_ok()
        }) {
            Some(line) => {
                text +=
                    &format!("\n[[check]]\nname = \"{tool}\"\nkind = \"command\"\nrun = {}\n", toml::Value::from(line));
                lines.push(format!("Ran {tool}. It passes, so the contract includes it."));
            }
            None => lines.push(format!("The contract leaves out {tool}, since it is not installed or already fails.")),
        }
    }
    Ok((text, lines))
}
