//! Follows a page's local links as GitHub would. Addresses elsewhere are not fetched.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use percent_encoding::percent_decode_str;

use super::{Outline, excerpt, read_text};

pub struct Links<'a> {
    root: &'a Path,
    anchors: HashMap<PathBuf, HashSet<String>>,
    pub followed: u64,
}

impl<'a> Links<'a> {
    pub fn under(root: &'a Path) -> Self {
        Self { root, anchors: HashMap::new(), followed: 0 }
    }

    /// What is wrong with each link that leads nowhere, by line.
    pub fn broken(&mut self, page: &Path, outline: &Outline) -> Result<Vec<(usize, String)>> {
        self.anchors.insert(page.to_owned(), outline.anchors.clone());
        let undefined = outline.undefined_references.iter();
        let mut broken: Vec<_> =
            undefined.map(|(line, name)| (*line, format!("[{}] is not defined", excerpt(name)))).collect();
        for (line, target) in outline.targets.iter().filter(|(_, target)| is_local(target)) {
            self.followed += 1;
            broken.extend(self.fault(page, target)?.map(|fault| (*line, format!("{:?} {fault}", excerpt(target)))));
        }
        broken.sort();
        Ok(broken)
    }

    fn fault(&mut self, page: &Path, target: &str) -> Result<Option<&'static str>> {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
        let (address, anchor) = target.split_once('#').unwrap_or((target, ""));
        let (name, anchor) = (decoded(address.split('?').next().unwrap_or_default()), decoded(anchor).to_lowercase());
        let mut path = match name.strip_prefix('/') {
            Some(from_root) => self.root.join(from_root),
            None if name.is_empty() => page.to_owned(),
            None => page.parent().unwrap_or(self.root).join(&*name),
        };
        if target.is_empty() || !path.exists() {
            return Ok(Some("does not exist"));
        }
        if matches!(anchor.as_str(), "" | "top" | "readme") {
            return Ok(None);
        }
        if path.is_dir() {
            path.push("README.md");
        }
        let has_anchor = match last_line_cited(&anchor) {
            _ if !path.is_file() => false,
            Some(line) if path != page => line <= read_text(&path)?.lines().count(),
            _ if path != page && !is_markdown(&path) => true,
            _ => self.anchors_of(path)?.contains(anchor.trim_start_matches("user-content-")),
        };
        Ok((!has_anchor).then_some("names no heading, anchor or line there"))
    }

    fn anchors_of(&mut self, page: PathBuf) -> Result<&HashSet<String>> {
        Ok(match self.anchors.entry(page) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let anchors = Outline::read(unknown.key())?.anchors;
                unknown.insert(anchors)
            }
        })
    }
}

/// `main.rs:12` has the shape of an address with a scheme, but is meant as a path.
fn is_local(target: &str) -> bool {
    let is_scheme = |word: &str| word.chars().all(|it| it.is_ascii_alphanumeric() || "+-".contains(it));
    !target.starts_with("//") && !target.split_once(':').is_some_and(|(word, _)| is_scheme(word))
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|it| ["md", "markdown", "mdx"].iter().any(|known| it.eq_ignore_ascii_case(known)))
}

/// The 20 of `l20` or `l10-l20`.
fn last_line_cited(anchor: &str) -> Option<usize> {
    anchor.strip_prefix('l')?.split("-l").map(|number| number.parse().ok()).reduce(|from, to| from.and(to))?
}
