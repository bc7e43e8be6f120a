//! Finds the identifiers that the work has renamed in both the code and the tests.

use std::collections::{BTreeMap, HashSet};

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::edit::Edit;
use crate::core::words::pattern;
use crate::verify::source::syntax::Source;

/// A map from each old name to its new name.
#[derive(Default)]
pub struct Renames(BTreeMap<String, String>);

fn names_in<'a>(sources: impl Iterator<Item = &'a Source>) -> HashSet<&'a str> {
    sources.flat_map(|source| source.names(&source.all())).collect()
}

impl Renames {
    /// Finds the renames. The old name must be gone from every changed file, and the new one must have been in none.
    pub fn of(edits: &[Edit]) -> Self {
        let (before, after) =
            (names_in(edits.iter().map(|edit| &edit.old)), names_in(edits.iter().map(|edit| &edit.new)));
        let mut found = BTreeMap::<&str, HashSet<&str>>::new();
        for edit in edits.iter().filter(|edit| !edit.is_a_test_file && !before.is_subset(&after)) {
            let [old, new] = [&edit.old, &edit.new]
                .map(|source| Vec::from_iter(source.tokens(&source.all()).iter().map(|(token, _)| source.at(token))));
            for change in capture_diff_slices(Algorithm::Patience, &old, &new)
                .iter()
                .filter(|change| change.tag() == DiffTag::Replace)
            {
                let pairs = old[change.old_range()]
                    .iter()
                    .zip(&new[change.new_range()])
                    .filter(|_| change.old_range().len() == change.new_range().len());
                let is_a_rename = |(old, new): &(&&str, &&str)| {
                    before.contains(**old) && !after.contains(**old) && after.contains(**new) && !before.contains(**new)
                };
                let is_a_test = |name: &str| edit.old.tests().into_iter().any(|test| edit.old.name_of(test) == name);
                pairs
                    .filter(is_a_rename)
                    .filter(|(old, _)| !is_a_test(old))
                    .for_each(|(old, new)| _ = found.entry(old).or_default().insert(new));
            }
        }
        Self(
            found
                .into_iter()
                .filter(|(_, new)| new.len() == 1)
                .flat_map(|(old, new)| new.into_iter().map(|new| (old.into(), new.into())))
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the text with the renames applied, or None if it has none of the old names.
    /// Strings are left alone, since a test may expect them.
    pub fn applied_to(&self, source: &Source) -> Option<String> {
        let renamed = Vec::from_iter(
            source
                .tokens(&source.all())
                .into_iter()
                .filter_map(|(token, _)| Some((self.0.get(source.at(&token))?, token))),
        );
        let mut text = (!renamed.is_empty()).then(|| source.text.clone())?;
        renamed.into_iter().rev().for_each(|(name, token)| text.replace_range(token, name));
        // The exception is a mock, which names its target in a string.
        let targets = self.0.iter().map(|(old, new)| {
            (
                pattern(&format!(r#"((?:patch|spyOn|setattr)\b[^\n]*["'.]){}(["'])"#, regex::escape(old))),
                format!("${{1}}{new}${{2}}"),
            )
        });
        Some(targets.fold(text, |text, (target, new)| target.replace_all(&text, new).into_owned()))
    }
}
