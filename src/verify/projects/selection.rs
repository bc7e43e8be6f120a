//! Works out which projects a change can break.
//! A package is assumed to depend on every package whose name or folder it mentions.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::discovery::{Project, Projects};
use super::packages::names_of;
use crate::core::words::pattern;
use crate::platform::{Git, os_text, relative};
use crate::verify::source::language::{Language, language_of};
use crate::verify::suite::is_a_test_file;
use crate::work::tree::{is_lock_file, is_prose};

/// The folders of the packages and projects that the changes can affect.
pub struct Reach<'a> {
    found: &'a Projects,
    folders: BTreeSet<&'a Path>,
    changed: BTreeSet<&'a Path>,
    /// The folders that a change in another folder may break.
    dependent: BTreeSet<&'a Path>,
}

/// Returns each matching line with its file. Leaves out prose, lock files, `.donewatch` and `.github`.
fn grep(git: &Git, flags: &[&str], texts: &[String]) -> Result<Vec<(PathBuf, String)>> {
    let searched = texts.iter().flat_map(|text| ["-e", text]);
    let arguments =
        ["grep", "--untracked", "--no-recurse-submodules", "--no-color", "--no-line-number", "--no-column", "-Iz"]
            .into_iter()
            .chain(flags.iter().copied());
    let (_, printed) = git.ask(&Vec::from_iter(arguments.chain(searched)), Vec::new())?;
    let line = |line: &[u8]| {
        let (file, text) = line.split_at(line.iter().position(|byte| *byte == 0)?);
        Some((PathBuf::from(os_text(file)), String::from_utf8_lossy(text).into_owned()))
    };
    let is_of_code = |(file, _): &(PathBuf, String)| {
        !is_prose(file) && !is_lock_file(file) && !file.starts_with(".donewatch") && !file.starts_with(".github")
    };
    Ok(printed.split(|byte| *byte == b'\n').filter_map(line).filter(is_of_code).collect())
}

/// Lists the code and settings files that may read one of the prose files, as a doctest does.
/// A file counts if it mentions the prose file's name, its folder or its bare extension.
fn readers_of(git: &Git, prose: &[&PathBuf]) -> Result<Vec<PathBuf>> {
    let words = |file: &&PathBuf| {
        let (name, folder) = (
            file.file_name().map(|name| regex::escape(&name.to_string_lossy())),
            file.parent().filter(|folder| *folder != git.root).and_then(Path::file_name),
        );
        let ending = file.extension().map(|ending| format!(r"(^|[^[:alnum:]_])\.{}([^[:alnum:]]|$)", ending.display()));
        [name, ending, folder.map(|folder| format!("[\"'/]{}[\"'/]", regex::escape(&folder.to_string_lossy())))]
            .into_iter()
            .flatten()
            .map(|word| word.replace(r"\-", "-"))
    };
    let (words, of_tests) = (Vec::from_iter(BTreeSet::from_iter(prose.iter().flat_map(words))), pattern("(?i)test"));
    let is_a_comment = |line: &str| {
        ["//", "# ", "* "].iter().any(|mark| line.trim_start_matches(['\0', ' ', '\t']).starts_with(mark))
            || line.contains("://")
    };
    let may_read = |(file, line): &(PathBuf, String)| {
        !is_a_comment(line)
            && ((language_of(file).is_some() && !file.ends_with("setup.py") && !file.starts_with("docs"))
                || of_tests.is_match(line))
    };
    let lines = if words.is_empty() { Vec::new() } else { grep(git, &["-E"], &words)? };
    Ok(lines.into_iter().filter(may_read).map(|(file, _)| git.root.join(file)).collect())
}

impl<'a> Reach<'a> {
    /// Works out which folders the changed files affect. An empty `changed` means unknown, so all are affected.
    pub fn of(git: &Git, found: &'a Projects, projects: &[&'a Project], changed: &[PathBuf]) -> Result<Self> {
        let folders = BTreeSet::from_iter(
            found.packages.keys().chain(projects.iter().map(|project| &project.folder)).map(PathBuf::as_path),
        );
        let mut reach = Self {
            found,
            changed: if changed.is_empty() { folders.clone() } else { BTreeSet::new() },
            dependent: BTreeSet::new(),
            folders,
        };
        let (prose, code): (Vec<_>, Vec<_>) =
            changed.iter().partition(|file| is_prose(file) && !is_a_test_file(&relative(&found.top, file)));
        for file in code.into_iter().chain(&readers_of(git, &prose)?) {
            let home = reach.home_of(file);
            reach.changed.extend(home);
            // Settings, data and code that belongs to no package may be used by every package below their folder.
            let is_its_own = |home: &Path| {
                projects.iter().any(|project| project.folder == home && project.language() == language_of(file))
                    || (home != found.top && language_of(file).is_some())
            };
            if !home.is_some_and(is_its_own) {
                let below = reach.folders.iter().filter(|folder| folder.starts_with(home.unwrap_or(&found.top)));
                reach.dependent.extend(below.collect::<Vec<_>>());
            }
        }
        let mut newest = Vec::from_iter(reach.changed.union(&reach.dependent).copied());
        while !newest.is_empty() && reach.changed.union(&reach.dependent).count() < reach.folders.len() {
            let mentioning = reach.mentioning(git, &newest)?;
            newest = mentioning
                .into_iter()
                .filter(|folder| !reach.changed.contains(folder) && reach.dependent.insert(folder))
                .collect();
            // A workspace's top folder names all its members, but they do not depend on it, so the search stops there.
            newest.retain(|folder| projects.iter().any(|project| project.folder == *folder) || *folder != found.top);
        }
        Ok(reach)
    }

    fn home_of(&self, file: &Path) -> Option<&'a Path> {
        file.ancestors().find_map(|folder| self.folders.get(folder).copied())
    }

    fn mentioning(&self, git: &Git, folders: &[&Path]) -> Result<BTreeSet<&'a Path>> {
        let own_name = |folder: &Path| {
            folder.file_name().filter(|_| folder != self.found.top).map(|name| name.to_string_lossy().into_owned())
        };
        let names =
            Vec::from_iter(folders.iter().flat_map(|folder| names_of(folder).into_iter().chain(own_name(folder))));
        // A package with no name cannot be searched for, so every folder is assumed to use it.
        let is_nameless = |folder: &&Path| own_name(folder).is_none() && names_of(folder).is_empty();
        if folders.iter().any(is_nameless) {
            return Ok(self.folders.clone());
        }
        Ok(grep(git, &["-Fwo"], &names)?
            .into_iter()
            .filter_map(|(file, _)| self.home_of(&git.root.join(file)))
            .collect())
    }

    pub fn has_changed(&self, project: &Project) -> bool {
        let is_part_of_it = |folder: &&Path| match self.found.packages.get(*folder).zip(project.language()) {
            _ if *folder == project.folder => true,
            _ if !folder.starts_with(&project.folder) => false,
            // A command, and any runner but those of Go and Rust, also finds the tests of nested packages.
            Some((languages, language)) => {
                languages.contains(&language)
                    && (project.command.is_some() || !matches!(language, Language::Go | Language::Rust))
            }
            None => project.command.is_some(),
        };
        self.changed.iter().any(is_part_of_it)
    }

    pub fn includes(&self, project: &Project) -> bool {
        let is_below = |folder: &&Path| {
            *folder == project.folder || (project.command.is_some() && folder.starts_with(&project.folder))
        };
        self.has_changed(project) || self.dependent.iter().any(is_below)
    }

    /// Whether the project's tests can cover the source file.
    pub fn covers(&self, git: &Git, project: &Project, file: &Path) -> bool {
        let (Some(language), Ok(inner)) = (language_of(file), file.strip_prefix(&project.folder)) else { return false };
        let package = self
            .found
            .package_around(file, language)
            .filter(|package| package.starts_with(&project.folder) && *package != project.folder);
        let is_an_asset = || {
            inner.iter().any(|part| ["assets", "public", "static", "templates"].iter().any(|name| part == *name))
                || is_a_test_file(inner)
        };
        let takes_in = |package: &Path| {
            let has_tests = || self.found.files_in(package, |_| false).iter().any(|file| is_a_test_file(file));
            let is_used = || self.mentioning(git, &[package]).is_ok_and(|users| users.contains(&*project.folder));
            project.command.is_some()
                || project.runner.is_some_and(|runner| runner.0.runs_nested_packages)
                || (language != Language::Go && has_tests())
                || is_used()
        };
        match project.language() {
            None => package.is_none() || project.command.is_some(),
            Some(own) if own == language => package.is_none_or(takes_in),
            // A file in another language is covered if it is a native extension, a web page's script or a test.
            Some(_) => package.is_none() && (language == Language::C || is_an_asset()),
        }
    }
}
