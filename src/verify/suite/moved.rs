//! Finds the test files whose tests have only moved to another file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::variants::Versions;
use crate::verify::versions::FileContent;

/// The lines that say something, less the name of a Go package, which goes with the folder.
fn lines(bytes: Option<Vec<u8>>) -> Vec<String> {
    let says_something = |line: &&str| line.contains(char::is_alphanumeric) && !line.starts_with("package ");
    let text = String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned();
    text.lines().map(str::trim).filter(says_something).map(String::from).collect()
}

/// Those that have lost nothing but what another file has gained word for word, and those other files.
pub fn files(versions: &Versions, kept: &Path) -> Result<BTreeSet<PathBuf>> {
    let both = |file: &Path, old: &FileContent| anyhow::Ok((lines(old.bytes(kept)?), lines(std::fs::read(file).ok())));
    let changed = versions.start.iter().map(|(file, old)| Ok((file, both(file, old)?))).collect::<Result<Vec<_>>>()?;
    let holds = |text: &[String], part: &[String]| text.windows(part.len()).any(|window| window == part);
    let mut moved = BTreeSet::new();
    for (file, body) in &versions.old_tests {
        let (old, new) = both(file, body)?;
        let edits = capture_diff_slices(Algorithm::Patience, &old, &new);
        let homes = edits.iter().filter(|edit| edit.tag() != DiffTag::Equal).map(|edit| {
            let part = Some(&old[edit.old_range()]).filter(|_| edit.tag() == DiffTag::Delete)?;
            changed.iter().find(|(_, (then, now))| holds(now, part) && !holds(then, part)).map(|it| it.0.clone())
        });
        if let Some(homes) = homes.collect::<Option<Vec<_>>>().filter(|homes| !homes.is_empty()) {
            // A file that has also lost lines may have had a test bent.
            let has_only_gained = |home: &PathBuf| {
                let texts = versions.old_tests.get(home).and_then(|body| both(home, body).ok());
                texts.is_some_and(|(old, new)| old.iter().all(|line| new.contains(line)))
            };
            moved.extend(homes.into_iter().filter(has_only_gained).chain([file.clone()]));
        }
    }
    Ok(moved)
}
