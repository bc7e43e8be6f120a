//! Finds the ignored files that a contract covers: those that it names, and those that one of its globs is aimed at.
//! `dist/**` is aimed at ignored files if `dist/` is ignored, but `src/**` does not cover the caches inside `src`.

use std::ffi::OsString;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, anyhow, ensure};
use regex::Regex;
use walkdir::DirEntry;

use super::inventory::ignored_below;
use super::listing::{MAX_DIRTY, leads_through_a_link};
use super::litter::may_be_source;
use super::manifest::{last_change, made_at};
use crate::core::record::Millis;
use crate::core::words::pattern;
use crate::platform::{Git, relative};
use crate::storage::config::{Pattern, StoredPath, is_literal};

/// A placeholder name that no rule of .gitignore is expected to mention.
const ANY: &str = "anything";

/// Makes up a path that the glob matches.
fn example_of(glob: &str) -> String {
    static WILDCARD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\*+|\?|\[.*?\]|\{(?<first>[^,}]*).*?\}"));
    if is_literal(glob) {
        return format!("{glob}/{ANY}");
    }
    WILDCARD
        .replace_all(glob, |found: &regex::Captures| found.name("first").map_or(ANY, |it| it.as_str()).to_owned())
        .into()
}

/// Returns the globs that are aimed at ignored files. It returns none if git ignores every name by default.
pub fn among(git: &Git, globs: &[String]) -> Vec<String> {
    if globs.is_empty() {
        return Vec::new();
    }
    let examples: Vec<_> = globs.iter().map(|glob| example_of(glob)).chain([ANY.into()]).collect();
    // Git fails at a path that leads through a link, so those are left out. It would not list their files anyway.
    let input: String = examples
        .iter()
        .filter(|path| !leads_through_a_link(git, path.as_ref()))
        .map(|path| format!("./{path}\0"))
        .collect();
    let (_, output) = git.ask(&["check-ignore", "--no-index", "--stdin", "-z"], input.into()).unwrap_or_default();
    let is_ignored = |path: &str| output.split(|byte| *byte == 0).any(|it| it == format!("./{path}").as_bytes());
    let aimed = globs.iter().zip(&examples).filter(|(_, example)| is_ignored(example) && !is_ignored(ANY));
    aimed.map(|(glob, _)| glob.clone()).collect()
}

/// Lists the ignored files that are among `named`, or that one of the globs matches.
pub fn files(git: &Git, named: &[StoredPath], globs: &[String]) -> Result<Vec<StoredPath>> {
    if named.is_empty() && globs.is_empty() {
        return Ok(Vec::new());
    }
    let patterns = globs.iter().map(|glob| Pattern::new(glob).map_err(|it| anyhow!(it))).collect::<Result<Vec<_>>>()?;
    let flags = "--literal-pathspecs ls-files -z --others --ignored --exclude-standard --";
    let mut arguments: Vec<OsString> = flags.split(' ').map(Into::into).collect();
    arguments.extend(named.iter().map(|path| path.0.clone().into()));
    arguments.extend(patterns.iter().map(|pattern| format!("./{}", pattern.literal_start()).into()));
    let output = git.walk(&arguments)?;
    let listed = output.split(|byte| *byte == 0).filter(|path| !path.is_empty()).map(StoredPath::from_bytes);
    let meant: Vec<_> =
        listed.filter(|it| named.contains(it) || patterns.iter().any(|glob| glob.matches(it))).collect();
    ensure!(meant.len() <= MAX_DIRTY, "`paths` matches over {MAX_DIRTY} ignored files: narrow it");
    Ok(meant)
}

/// Lists the new files that are ignored only by a rule added after `moment`. `start` is the commit of that time.
pub fn hidden_since(git: &Git, entries: &[StoredPath], start: Option<&str>, moment: Millis) -> Result<Vec<StoredPath>> {
    let is_touched = |file: &Path| last_change(file) >= moment;
    let new_files = |entry: &Path| {
        let files = ignored_below(git, entry).filter(|found| !found.file_type().is_dir()).map(DirEntry::into_path);
        files.filter(|file| made_at(file) >= Some(moment)).map(|file| StoredPath(relative(&git.root, &file)))
    };
    let recent =
        entries.iter().filter(|entry| may_be_source(&git.root.join(entry)) && is_touched(&git.root.join(entry)));
    let input = Vec::from_iter(recent.flat_map(|entry| [b"./", entry.as_os_str().as_encoded_bytes(), b"\0"].concat()));
    if input.is_empty() {
        return Ok(Vec::new());
    }
    let (_, output) = git.ask(&["check-ignore", "--verbose", "--stdin", "-z"], input)?;
    let mut hidden = Vec::new();
    for [source, _line, rule, entry] in Vec::from_iter(output.split(|byte| *byte == 0)).as_chunks().0 {
        let source = StoredPath::from_bytes(source);
        let was_in_the_commit = || {
            let text = git.bytes(&["cat-file", "blob", &format!("{}:{}", start?, source.display())]).ok()?;
            Some(text.split(|byte| *byte == b'\n').any(|line| line.trim_ascii() == *rule))
        };
        if is_touched(&git.root.join(&source)) && was_in_the_commit() != Some(true) {
            hidden.extend(new_files(&StoredPath::from_bytes(entry.strip_prefix(b"./").unwrap_or(entry))));
        }
    }
    Ok(hidden)
}
