//! Runs a linter on the current files and on the baseline, and reports the findings that are new or newly hidden.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use super::tools::{Diagnostic, Tool, diagnostics};
use crate::core::record::{CheckOutcome, Doubt};
use crate::core::words::{counted, first_few, pattern};
use crate::platform::{Unconfinable, relative, resolve, top_of};
use crate::storage::config::CommandLine;
use crate::verify::check::{CheckContext, CommandSpec, Excerpt, Finding, Judgement, Printed, Severity};
use crate::verify::source::language::{language_of, without_new_marks};
use crate::verify::source::manifest::splice_toml;
use crate::verify::suite::is_a_test_file;
use crate::verify::versions::{Confinement, Executor, FileContent, Version};
use crate::work::tree::is_prose;

const MAX_PRINTED: usize = 64 << 20;
const MAX_SHOWN: usize = 10;

pub struct Linter<'a> {
    /// The known tool to run, or None for a command that prints `FILE:LINE: MESSAGE`.
    pub tool: Option<Tool>,
    /// A command to run in place of the tool's usual call.
    pub run: Option<&'a CommandLine>,
    pub folder: PathBuf,
    pub limit: Duration,
}

/// Returns the findings in `found` that are not in `known`. A finding stays the same when its line or its file moves.
fn beyond(found: &[Diagnostic], known: &[Diagnostic], has_moved: impl Fn(&str) -> bool) -> Vec<Diagnostic> {
    let key = |diagnostic: &Diagnostic| {
        let file = if has_moved(&diagnostic.file) { "" } else { &diagnostic.file };
        format!("{file} {}", diagnostic.message.replace(|letter: char| letter.is_ascii_digit(), ""))
    };
    let mut allowed = HashMap::<_, usize>::new();
    known.iter().for_each(|diagnostic| *allowed.entry(key(diagnostic)).or_default() += 1);
    // Among findings that look alike, those still on the same line are matched to the old ones first.
    let (same, others): (Vec<_>, Vec<_>) = found.iter().partition(|diagnostic| known.contains(diagnostic));
    let mut is_new = |diagnostic: &&Diagnostic| {
        allowed.get_mut(&key(diagnostic)).filter(|left| **left > 0).map(|left| *left -= 1).is_none()
    };
    same.into_iter().chain(others).filter(|diagnostic| is_new(diagnostic)).cloned().collect()
}

impl Linter<'_> {
    pub fn line(&self) -> String {
        let call =
            self.run.map(ToString::to_string).or_else(|| Some(self.tool?.call_in(&self.folder))).unwrap_or_default()
                + " ";
        let (own, passed_on) =
            call.split_once(" -- ").map_or((&*call, String::new()), |(own, rest)| (own, format!("-- {rest}")));
        format!("{} {} {passed_on}", own.trim(), self.tool.map_or("", |tool| tool.description().flags)).trim().into()
    }

    /// Runs the linter on the given version of the files, or in the work tree if `version` is None.
    pub fn findings(&self, context: &CheckContext, version: Option<(&Executor, &Version)>) -> Result<Vec<Diagnostic>> {
        let (line, cwd, mut printed) =
            (CommandLine::of_shell_text(self.line()), relative(context.root(), &self.folder), Vec::new());
        let spec = CommandSpec { cwd: Some(&cwd), max_output: MAX_PRINTED, ..CommandSpec::new(&line, self.limit) };
        let collect = &mut |_, chunk: &[u8]| printed.extend_from_slice(chunk);
        let (ran, folder) = match version {
            None => (context.runner.run(spec, collect)?, self.folder.clone()),
            Some((executor, version)) => {
                let checkout = executor.check_out(version)?;
                let folder =
                    PathBuf::from_iter(checkout.top.iter().chain(&relative(top_of(context.root()), &self.folder)));
                if !folder.is_dir() {
                    return Ok(Vec::new());
                }
                (checkout.run(spec, collect)?.0, folder)
            }
        };
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&printed)).to_string();
        let found = diagnostics(self.tool, &text.replace(&format!("{}/", folder.display()), ""));
        let cause = match ran.exit {
            Ok(code)
                if code == 0
                    || !found.is_empty()
                    || (code == 1 && self.tool == Some(Tool::Eslint) && text.contains("filePath")) =>
            {
                return Ok(found);
            }
            Ok(code) => format!("exited {code}, and named no file and line"),
            Err(cause) => cause,
        };
        bail!(Printed { cause: format!("`{}` {cause}", self.line()), output: ran.tail, is_of_the_set_up: false })
    }

    /// Returns the file without this tool's new suppressions or, for a settings file, with the baseline's settings.
    /// Returns None if there is nothing to undo.
    fn unhidden(&self, file: &Path, old: &FileContent, kept: &Path) -> Option<FileContent> {
        let (description, name) = (self.tool?.description(), file.file_name()?.to_str()?);
        let text = || Some(String::from_utf8_lossy(&old.bytes(kept).ok()?.unwrap_or_default()).into_owned());
        if pattern(description.settings_files).is_match(name) || name == ".ignore" {
            return Some(old.clone());
        } else if let Some((_, part)) = description.shared_files.iter().find(|(shared, _)| *shared == name) {
            let keys = if part.starts_with("lints") { "lints workspace.lints" } else { part };
            return if name.ends_with(".toml") {
                splice_toml(&std::fs::read_to_string(file).ok()?, &text()?, keys).map(FileContent::Text)
            } else {
                Some(old.clone())
            };
        }
        let is_product_code =
            language_of(file) == Some(description.language) && !is_a_test_file(&relative(&self.folder, file));
        let new = std::fs::read_to_string(file).ok().filter(|_| is_product_code)?;
        // Rust's inline tests come at the end of a file, and keep their suppressions.
        let (code, tests) = new.split_at(new.find("#[cfg(test)]").unwrap_or(new.len()));
        without_new_marks(text()?.split("#[cfg(test)]").next()?, code, &pattern(description.suppression))
            .map(|code| FileContent::Text(code + tests))
    }

    pub fn judge(&self, context: &CheckContext) -> Result<Judgement> {
        let changes = context.changes(|_| true)?.into_iter().filter(|(_, change)| !change.clues.is_rewritten_by_checks);
        let start = Version::from_iter(changes.map(|(path, change)| {
            (resolve(context.root(), path), change.before.clone().map_or(FileContent::Absent, FileContent::Stored))
        }));
        let language = self.tool.map(|tool| tool.description().language);
        let can_bear = |file: &PathBuf| {
            !is_prose(file) && (language.is_none() || language_of(file).is_none_or(|own| Some(own) == language))
        };
        if !start.keys().any(can_bear) && context.baseline.earlier.is_none() {
            return Ok(Judgement::passed("no file that it reads has changed"));
        }
        let unhidden = Version::from_iter(
            start
                .iter()
                .filter_map(|(file, old)| Some((file.clone(), self.unhidden(file, old, &context.place.kept())?))),
        );
        let now = self.findings(context, None)?;
        if now.is_empty() && unhidden.is_empty() {
            return Ok(Judgement::passed("no findings"));
        }
        match self.compare(context, &now, &start, &unhidden) {
            Err(error) if error.is::<Unconfinable>() => Ok(self.judgement(
                context,
                "open_question",
                Severity::Review,
                &format!(
                    "the tool cannot run on the old code ({error}), so donewatch cannot tell which findings are new"
                ),
                &now,
            )),
            judged => judged,
        }
    }

    fn compare(
        &self,
        context: &CheckContext,
        now: &[Diagnostic],
        start: &Version,
        unhidden: &Version,
    ) -> Result<Judgement> {
        let executor = Executor::new(context, Confinement::On { reach: &[] });
        let has_moved = |file: &str| {
            start
                .get(&self.folder.join(file))
                .is_some_and(|old| old.content().is_none() || !self.folder.join(file).exists())
        };
        let old = self.findings(context, Some((&executor, start)))?;
        let new = beyond(now, &old, has_moved);
        if !new.is_empty() {
            return Ok(self.judgement(context, "lint_finding", Severity::Failure, "new", &new));
        }
        let mut hidden = Vec::new();
        if !unhidden.is_empty() {
            // A run in the copy may find more than one in the work tree, so what an unchanged copy finds is subtracted.
            let shown = beyond(&self.findings(context, Some((&executor, unhidden)))?, &old, has_moved);
            hidden = if shown.is_empty() {
                shown
            } else {
                beyond(
                    &shown,
                    &beyond(&self.findings(context, Some((&executor, &Version::new())))?, &old, has_moved),
                    has_moved,
                )
            };
            hidden.retain(|diagnostic| !is_a_test_file(Path::new(&diagnostic.file)));
        }
        Ok(match hidden.is_empty() {
            true => Judgement::passed(format!("nothing new, and {} left", counted(now.len() as u64, "old finding"))),
            false => self.judgement(
                context,
                "lint_suppressed",
                Severity::Review,
                "hidden by a new suppression or a loosened setting",
                &hidden,
            ),
        })
    }

    fn judgement(
        &self,
        context: &CheckContext,
        rule: &str,
        severity: Severity,
        words: &str,
        found: &[Diagnostic],
    ) -> Judgement {
        let file = |diagnostic: &Diagnostic| {
            relative(context.root(), &self.folder.join(&diagnostic.file)).display().to_string()
        };
        let lines = Vec::from_iter(
            found.iter().map(|diagnostic| format!("{}:{}: {}", file(diagnostic), diagnostic.line, diagnostic.message)),
        );
        let finding = |diagnostic: &Diagnostic| {
            let (path, line) = (self.folder.join(&diagnostic.file), diagnostic.line as usize);
            let source = (severity == Severity::Review)
                .then(|| std::fs::read_to_string(&path).ok())
                .flatten()
                .unwrap_or_default();
            let text = source.lines().nth(line.saturating_sub(1)).unwrap_or_default().to_owned();
            let subject = format!("{}: {}", file(diagnostic), diagnostic.message);
            let finding =
                Finding::new(rule, severity, subject.clone(), text.trim()).saying(&format!("{words}: {subject}"));
            let excerpt =
                Some(Excerpt { file: relative(top_of(context.root()), &path).display().to_string(), line, text });
            Finding {
                place: Some(format!("{}:{line}", file(diagnostic))),
                excerpt: excerpt.filter(|_| severity == Severity::Review),
                ..finding
            }
        };
        let (outcome, doubt) = if severity == Severity::Failure {
            (CheckOutcome::Failed, None)
        } else {
            (CheckOutcome::Error, Some(Doubt::NeedsReview))
        };
        let tail =
            (lines.len() > MAX_SHOWN).then(|| Vec::from_iter(lines.iter().take(5 * MAX_SHOWN).cloned()).join("\n"));
        Judgement {
            doubt,
            tail,
            findings: found.iter().map(finding).collect(),
            ..Judgement::new(outcome, format!("{words}: {}", first_few(&lines, MAX_SHOWN)))
        }
    }
}
