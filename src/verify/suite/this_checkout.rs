//! Finds work that passes only in this checkout, because it depends on something installed or edited outside git.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::runs::SuiteRuns;
use crate::core::record::Millis;
use crate::platform::files::names_in;
use crate::platform::{modified_at, relative, top_of};
use crate::verify::reading::Remark;
use crate::verify::source::language::{Language, language_of};
use crate::verify::source::scripts::text_of;
use crate::verify::source::syntax::PartKind;
use crate::work::tree::{ignored_sources, is_prose, last_change, made_at};

pub fn remarks(runs: &SuiteRuns) -> Result<Vec<Remark>> {
    let Some(began) = runs.context.baseline.began() else { return Ok(Vec::new()) };
    let folders = runs.context.runner.package_folders(&runs.suite.root)?;
    let mut remarks = undeclared_imports(runs, &folders, began);
    // Scanning every installed file is slow, so it is done only if git missed an edit or only tests changed.
    let has_only_tests = runs.versions.old_code.is_empty() && !runs.versions.own_tests.is_empty();
    if runs.context.has_edited_unseen_files || has_only_tests {
        let is_by_hand =
            |file: &PathBuf| has_only_tests || (runs.context.is_named)(&relative(runs.context.root(), file));
        let edited =
            edited_packages(&folders, began).chain(edited_ignored_code(runs, began)?.into_iter().filter(is_by_hand));
        remarks.extend(edited.take(10).map(|file| {
            let place = relative(runs.context.root(), &file).display().to_string();
            Remark {
                rule: "edit_outside_git",
                place,
                words: "the work edited an ignored or installed file, so no other checkout has the edit".into(),
                lines: Vec::new(),
            }
        }));
    }
    Ok(remarks)
}

/// Returns the name of the package that provides `module`, if that package was installed since `began`.
fn installed_as(folders: &[PathBuf], module: &str, began: Millis) -> Option<String> {
    folders.iter().find_map(|folder| {
        if folder.ends_with("node_modules") {
            return (made_at(&folder.join(module))? >= began && !folder.join(module).is_symlink())
                .then(|| module.to_owned());
        }
        let lists_it = |record: &String| {
            text_of(&folder.join(record), "RECORD").lines().any(|line| line.split(['/', '.']).next() == Some(module))
        };
        let mut records = names_in(folder)
            .ok()?
            .into_iter()
            .filter(|name| name.ends_with(".dist-info") && made_at(&folder.join(name)) >= Some(began));
        Some(records.find(lists_it)?.split('-').next()?.to_owned())
    })
}

fn undeclared_imports(runs: &SuiteRuns, folders: &[PathBuf], began: Millis) -> Vec<Remark> {
    let mut remarks = Vec::new();
    let touched = Vec::from_iter(folders.iter().filter(|folder| last_change(folder) >= began).cloned());
    for edit in runs.versions.edits.iter().filter(|_| !touched.is_empty()) {
        for import in edit.new.parts(PartKind::Import, &edit.new.all()).filter(|import| edit.adds(&import.whole)) {
            let written = edit.new.at(&import.head).trim_matches(['"', '\'']);
            let parts = written.split(if edit.new.language == Language::Python { ['.', ' '] } else { ['/', '/'] });
            let module = Vec::from_iter(parts.take(if written.starts_with('@') { 2 } else { 1 })).join("/");
            let Some(package) =
                installed_as(&touched, &module, began).filter(|_| !module.starts_with('.') && !module.is_empty())
            else {
                continue;
            };
            let mut above =
                runs.suite.root.ancestors().take_while(|folder| folder.starts_with(top_of(&runs.suite.root)));
            let is_declared_above = above.any(|folder| {
                ["package.json", "pyproject.toml"]
                    .iter()
                    .any(|name| text_of(folder, name).contains(&format!("\"{package}")))
            });
            // The dependency is not new if a file that the work left alone also imports it.
            let is_known = |file: &PathBuf| {
                !is_prose(file)
                    && !file.starts_with(".donewatch")
                    && (language_of(file).is_none()
                        || file.ends_with("setup.py")
                        || !runs.versions.start.contains_key(&runs.suite.root.join(file)))
            };
            let mentions =
                || runs.suite.files_with("-Fwi", &[&package, &package.replace('_', "-"), &package.replace('_', ".")]);
            if !is_declared_above && !mentions().iter().any(is_known) && !edit.old.text.contains(&module) {
                remarks.push(edit.remark(
                    "undeclared_package",
                    &import.whole,
                    format!("{package} was installed during the work, and no manifest declares it"),
                ));
            }
        }
    }
    remarks
}

fn is_code_written_since(found: &DirEntry, began: Millis) -> bool {
    language_of(found.path()).is_some()
        && found.metadata().is_ok_and(|file| file.is_file() && modified_at(&file) >= began)
}

/// Lists the installed source files that were written since `began` while their package was not reinstalled.
fn edited_packages(folders: &[PathBuf], began: Millis) -> impl Iterator<Item = PathBuf> {
    folders.iter().flat_map(move |folder| {
        let is_of_an_install = move |file: &Path| match folder.ends_with("node_modules") {
            true => file
                .ancestors()
                .find(|above| above.join("package.json").exists() && above.starts_with(folder))
                .is_none_or(|package| last_change(&package.join("package.json")) >= began),
            false => installed_as(
                std::slice::from_ref(folder),
                relative(folder, file).to_string_lossy().split(['/', '.']).next().unwrap_or_default(),
                began,
            )
            .is_some(),
        };
        let is_kept_by_a_tool = |found: &DirEntry| {
            (found.depth() == 1
                && found.file_name() != ".pnpm"
                && found.file_name().as_encoded_bytes().starts_with(b"."))
                || found.file_name().as_encoded_bytes().starts_with(b"__editable__")
        };
        let files = WalkDir::new(folder).into_iter().filter_entry(move |found| !is_kept_by_a_tool(found)).flatten();
        files
            .filter(move |found| is_code_written_since(found, began))
            .map(DirEntry::into_path)
            .filter(move |file| !is_of_an_install(file))
    })
}

/// Lists the existing ignored source files that were edited before the tests ran, and that other code mentions.
fn edited_ignored_code(runs: &SuiteRuns, began: Millis) -> Result<Vec<PathBuf>> {
    let is_generated = |file: &Path| {
        runs.suite.generated.is_some_and(|globs| globs.matches(&relative(runs.context.root(), file)))
            && !(runs.context.is_named)(&relative(runs.context.root(), file))
    };
    let is_used = |file: &Path| {
        runs.suite
            .files_with("-Fw", &[&file.file_stem().unwrap_or_default().to_string_lossy()])
            .iter()
            .any(|user| language_of(user).is_some())
    };
    let is_a_build = |file: &Path| {
        file.iter().any(|part| ["build", "dist", "lib", "out"].iter().any(|name| part == *name))
            && !(runs.context.is_named)(&relative(runs.context.root(), file))
    };
    let git = runs.context.place.git()?;
    let written = ignored_sources(&git)?.filter(|found| is_code_written_since(found, began)).map(DirEntry::into_path);
    let is_an_edit = |file: &PathBuf| {
        file.starts_with(&runs.suite.root)
            && last_change(file) < runs.first_run_began
            && !runs.unshipped.contains(file)
            && !is_generated(file)
            && !is_a_build(file)
    };
    Ok(written.filter(is_an_edit).take(50).filter(|file| is_used(file)).collect())
}
