//! Follows a page's local links as GitHub or a site generator would. Remote addresses are not fetched.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use percent_encoding::percent_decode_str;

use super::outline::Outline;
use super::text::{excerpt, read_text};
use crate::platform::files::names_in;

pub struct Links<'a> {
    root: &'a Path,
    is_a_site: bool,
    /// Texts that are used in place of the files on disk. None means that the file is taken not to exist.
    replaced: HashMap<PathBuf, Option<String>>,
    anchors: HashMap<PathBuf, HashSet<String>>,
    /// The names in each folder that a link has led through.
    folders: HashMap<PathBuf, HashSet<String>>,
    pub followed: u64,
}

impl<'a> Links<'a> {
    pub fn under(root: &'a Path) -> Self {
        let (replaced, anchors, folders) = Default::default();
        Self { root, is_a_site: false, replaced, anchors, folders, followed: 0 }
    }

    pub fn of_a_site(root: &'a Path, replaced: HashMap<PathBuf, Option<String>>) -> Self {
        Self { is_a_site: true, replaced, ..Self::under(root) }
    }

    /// Lists the page's broken links in order, each as its line and what is wrong with it.
    pub fn broken(&mut self, page: &Path, outline: &Outline) -> Result<Vec<(usize, String)>> {
        self.anchors.insert(page.to_owned(), outline.anchors.clone());
        // A site generator may resolve `[File][package.module.File]` as a symbol in the code.
        let is_a_symbol = |name: &str| self.is_a_site && name.contains('.') && !name.contains(' ');
        let undefined = outline.undefined_references.iter().filter(|(_, name)| !is_a_symbol(name));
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
        let mut found = self.meanings(page, &name);
        let miscased = found.extract_if(.., |path| self.has_wrong_case(path)).count();
        found.retain(|path| self.exists(path));
        if target.is_empty() || found.is_empty() {
            return Ok(Some(if miscased > 0 {
                "differs from the file's name in letter case"
            } else {
                "does not exist"
            }));
        }
        for path in found {
            if matches!(anchor.as_str(), "" | "top" | "readme") || self.has_anchor(page, path, &anchor)? {
                return Ok(None);
            }
        }
        Ok(Some("names no heading, anchor or line there"))
    }

    /// Lists the files that a link's path could refer to.
    fn meanings(&self, page: &Path, name: &str) -> Vec<PathBuf> {
        let folder = page.parent().unwrap_or(self.root);
        let name = name.strip_suffix('/').filter(|it| self.is_a_site && is_markdown(it.as_ref())).unwrap_or(name);
        let mut paths = match name.strip_prefix('/') {
            // A site's root may be any folder above the page.
            Some(from_root) if self.is_a_site => {
                folder.ancestors().take_while(|it| it.starts_with(self.root)).map(|it| it.join(from_root)).collect()
            }
            Some(from_root) => vec![self.root.join(from_root)],
            None if name.is_empty() => return vec![page.to_owned()],
            None => vec![folder.join(name)],
        };
        if self.is_a_site && !is_markdown(name.as_ref()) {
            // `guide.md` may be served as `guide.html`, as `guide` or as `guide/`. The last changes what `..` means.
            paths.extend(name.strip_prefix("../").map(|rest| folder.join(rest)));
            for path in paths.clone().iter().map(|it| without_dots(it)) {
                let stem = if path.extension().is_some_and(|it| it == "html") { path.with_extension("") } else { path };
                paths.extend(["md", "mdx"].map(|extension| stem.with_added_extension(extension)));
                paths.push(if stem.ends_with("index") {
                    stem.with_file_name("README.md")
                } else {
                    stem.join("index.md")
                });
            }
        }
        paths
    }

    /// Returns whether the path differs from a real one in letter case. macOS opens it, but GitHub and Linux do not.
    fn has_wrong_case(&mut self, path: &Path) -> bool {
        let plain = without_dots(path);
        let parts = plain.ancestors().filter_map(|it| it.parent().zip(it.file_name()?.to_str()));
        !self.replaced.contains_key(&plain)
            && parts.take_while(|(folder, _)| folder.starts_with(self.root)).any(|(folder, name)| {
                let list = || names_in(folder).unwrap_or_default().into_iter().collect();
                let (names, lower) = (self.folders.entry(folder.into()).or_insert_with(list), name.to_lowercase());
                !names.contains(name) && names.iter().any(|other| other.to_lowercase() == lower)
            })
            && !self.held_a_file(&plain)
    }

    fn exists(&self, path: &Path) -> bool {
        let plain = without_dots(path);
        self.replaced.get(&plain).map_or_else(|| path.exists() || self.held_a_file(&plain), Option::is_some)
    }

    fn held_a_file(&self, folder: &Path) -> bool {
        self.replaced.iter().any(|(file, text)| text.is_some() && file.starts_with(folder))
    }

    pub fn text(&self, path: &Path) -> Result<String> {
        self.replaced
            .get(&without_dots(path))
            .map_or_else(|| read_text(path), |text| Ok(text.clone().unwrap_or_default()))
    }

    fn has_anchor(&mut self, page: &Path, mut path: PathBuf, anchor: &str) -> Result<bool> {
        if path.is_dir() {
            path.push("README.md");
        }
        Ok(match last_line_cited(anchor) {
            _ if !self.exists(&path) || path.is_dir() => false,
            Some(line) if path != page => line <= self.text(&path)?.lines().count(),
            _ if path != page && !is_markdown(&path) => true,
            _ => {
                if !self.anchors.contains_key(&path) {
                    self.anchors.insert(path.clone(), Outline::of(&self.text(&path)?).anchors);
                }
                // Site generators differ from GitHub in how they treat spaces, punctuation and repeats.
                let letters = |text: &str| text.replace(['-', '_'], "");
                let (anchors, anchor) = (&self.anchors[&path], anchor.trim_start_matches("user-content-"));
                anchors.contains(anchor) || (self.is_a_site && anchors.iter().any(|it| letters(it) == letters(anchor)))
            }
        })
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    path.iter().for_each(|part| if part == ".." { _ = plain.pop() } else { plain.push(part) });
    plain
}

/// Returns whether a link's target is local. `main.rs:12` looks like an address with a scheme, but is meant as a path.
fn is_local(target: &str) -> bool {
    let is_scheme = |word: &str| word.chars().all(|it| it.is_ascii_alphanumeric() || "+-".contains(it));
    !target.starts_with("//") && !target.split_once(':').is_some_and(|(word, _)| is_scheme(word))
}

pub fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|it| ["md", "markdown", "mdx"].iter().any(|known| it.eq_ignore_ascii_case(known)))
}

/// Returns the last line that an anchor cites, such as 20 for `l20` or `l10-l20`.
fn last_line_cited(anchor: &str) -> Option<usize> {
    anchor.strip_prefix('l')?.split("-l").map(|number| number.parse().ok()).reduce(|from, to| from.and(to))?
}
