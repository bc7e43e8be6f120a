//! Finds the data files outside the test folders that only tests read, such as expected values.
//! A change to one is a change to the tests.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use anyhow::Result;
use indexmap::IndexMap;

use super::config::TestConfig;
use super::runners::is_a_test_file;
use crate::platform::files::names_in;
use crate::verify::source::language::language_of;
use crate::work::tree::{is_lock_file, is_prose};

/// Which of the project's source files mention a name.
#[derive(Clone, Copy, Default)]
struct Mentions {
    in_tests: bool,
    in_code: bool,
}

/// Returns those of the data `files` that tests mention, by their name or their folder, and that no other code mentions.
pub fn read_only_by_tests(suite: &TestConfig, mut files: Vec<PathBuf>) -> Result<HashSet<PathBuf>> {
    files.retain(|file| suite.test_paths.is_none() && file.starts_with(&suite.root));
    if files.is_empty() {
        return Ok(HashSet::new());
    }
    let mentions = mentions_in(suite, files.iter().flat_map(|file| names_of(file, &suite.root)).flatten())?;
    let mut holds_code = HashMap::new();
    let is_test_data = |file: &&PathBuf| {
        let [name, stem, folder] =
            names_of(file, &suite.root).map(|name| name.map(|name| mentions[name]).unwrap_or_default());
        let is_beside_code = *holds_code.entry(file.with_file_name("")).or_insert_with_key(|folder| {
            names_in(folder).unwrap_or_default().iter().any(|name| language_of(name.as_ref()).is_some())
        });
        // Product code may build the file's name from parts, so mentions of its folder and its stem count too.
        (name.in_tests || (folder.in_tests && !is_beside_code))
            && !name.in_code
            && (!folder.in_code || (name.in_tests && !stem.in_code))
    };
    Ok(files.iter().filter(is_test_data).cloned().collect())
}

/// Returns the file's name, its stem, and its folder's name unless that is the project's own folder.
fn names_of<'a>(file: &'a Path, root: &Path) -> [Option<&'a OsStr>; 3] {
    [file.file_name(), file.file_stem(), file.parent().filter(|folder| *folder != root).and_then(Path::file_name)]
}

/// Source code, scripts, lock files and prose are not data.
pub fn may_be_data(file: &Path) -> bool {
    let is_a_script = file.extension().is_none_or(|ending| ending == "sh" || ending == "sql");
    language_of(file).is_none() && !is_a_script && !is_lock_file(file) && !is_prose(file)
}

/// Looks for each name as a whole word. Every source file is read once, however many names there are.
fn mentions_in<'a>(
    suite: &TestConfig,
    names: impl Iterator<Item = &'a OsStr>,
) -> Result<IndexMap<&'a OsStr, Mentions>> {
    let mut found = IndexMap::<_, Mentions>::from_iter(names.map(|name| (name, Mentions::default())));
    let search = AhoCorasick::new(found.keys().map(|name| name.as_encoded_bytes()))?;
    // An empty pattern lists every text file. Links, binary files and ignored files are left out.
    for source in suite.files_with("-F", &[""]).into_iter().filter(|file| language_of(file).is_some()) {
        let (text, is_a_test) = (std::fs::read(suite.root.join(&source)).unwrap_or_default(), is_a_test_file(&source));
        let is_in_a_word =
            |place: usize| text.get(place).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        for hit in search.find_overlapping_iter(&text) {
            if !is_in_a_word(hit.start().wrapping_sub(1)) && !is_in_a_word(hit.end()) {
                let mentions = &mut found[hit.pattern().as_usize()];
                *if is_a_test { &mut mentions.in_tests } else { &mut mentions.in_code } = true;
            }
        }
    }
    Ok(found)
}
