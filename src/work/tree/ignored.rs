//! The ignored files that a contract means: those that it names, and those that a glob is aimed at.
//! `dist/**` is aimed at them where `dist/` is ignored, but `src/**` does not mean the caches inside `src`.

use std::ffi::OsString;
use std::sync::LazyLock;

use anyhow::{Result, anyhow, ensure};
use regex::Regex;

use super::listing::{MAX_DIRTY, leads_through_a_link};
use crate::core::words::pattern;
use crate::platform::Git;
use crate::storage::config::{Pattern, StoredPath, is_literal};

/// Stands for a name that no rule of .gitignore is about.
const ANY: &str = "anything";

/// A path that the glob matches.
fn example_of(glob: &str) -> String {
    static WILDCARD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\*+|\?|\[.*?\]|\{(?<first>[^,}]*).*?\}"));
    if is_literal(glob) {
        return format!("{glob}/{ANY}");
    }
    WILDCARD
        .replace_all(glob, |found: &regex::Captures| found.name("first").map_or(ANY, |it| it.as_str()).to_owned())
        .into()
}

/// The globs that are aimed at ignored files. There are none where git ignores all that it is not told to keep.
pub fn among(git: &Git, globs: &[String]) -> Vec<String> {
    if globs.is_empty() {
        return Vec::new();
    }
    let examples: Vec<_> = globs.iter().map(|glob| example_of(glob)).chain([ANY.into()]).collect();
    // Git gives up at a path that leads through a link, whose files it would not list either.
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

/// Those that are named, or that one of the globs matches.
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
    ensure!(meant.len() <= MAX_DIRTY, "`paths` takes in over {MAX_DIRTY} ignored files: narrow it");
    Ok(meant)
}
