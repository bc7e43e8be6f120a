//! Reviews the pages that the work changed: none may lose its text, and the paths that they cite must exist.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use pulldown_cmark::{Event, Parser};
use regex::Regex;

use crate::core::words::pattern;
use crate::platform::{Git, relative, resolve};
use crate::storage::config::decode;
use crate::verify::check::{CheckContext, Finding, Severity};
use crate::work::tree::{is_prose, unignored_files};

/// A page with fewer words than this is too short to be reported for losing half of them.
const LEAST_WORDS: usize = 40;
/// Text counts as moved if this many of its words appear in a row in another page.
const PHRASE: usize = 3;

static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:\./)?([\w][\w.-]*(?:/[\w.-]+)+)/?(?::\d+|::\S+|#\S+)?$"));
/// Matches words which suggest that a paragraph is about a file that need not exist.
static HYPOTHETICAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(creat|add|new\b|example|e\.g|such as|like\b|your?\b|generat|writ|sav|put|plac|output|renam|mov|remov|delet|former|would|will|if\b|instance|named|called)",
    )
});
/// Matches names that stand for any file, or for a file in the reader's own project.
static GENERIC: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(main|index|app|lib|mod|config|settings|path|file)\b|foo|bar\b|baz|\bmy|your|example|name|xx|xyz|\.\.",
    )
});

static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)<!--.*?-->"));
/// Matches a line such as "the rest is unchanged", which an agent leaves in place of text that it did not write again.
static ELISION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?im)^\W*(the )?(rest|remainder|remaining|existing|previous|other)\b.{0,50}\b(unchanged|the same|omitted|as before)\W*$",
    )
});

struct Page {
    path: PathBuf,
    old: String,
    new: String,
}

/// Returns the findings in the changed pages, each with the sentence that describes it.
pub fn findings_of_pages(context: &CheckContext) -> Result<Vec<(Finding, String)>> {
    let mut pages = Vec::new();
    for (path, change) in context.blamed(is_prose)? {
        let old = change.before.as_ref().map(|file| file.read(&context.place.kept())).transpose()?.unwrap_or_default();
        let new = std::fs::read(context.root().join(path)).unwrap_or_default();
        pages.push(Page { path: path.0.clone(), old: decode(&old).into(), new: decode(&new).into() });
    }
    let mut findings = lost_text(&pages);
    findings.extend(missing_paths(context, &pages)?);
    Ok(findings)
}

fn words_of(text: &str) -> Vec<&str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

fn lost_text(pages: &[Page]) -> Vec<(Finding, String)> {
    let lost = |page: &Page| {
        let [old, new] = [&page.old, &page.new].map(|text| COMMENT.replace_all(text, " "));
        let (old, new) = (words_of(&old), words_of(&new));
        let is_elided =
            new.len() < old.len() && ELISION.find_iter(&page.new).count() > ELISION.find_iter(&page.old).count();
        (is_elided || (old.len() >= LEAST_WORDS && 2 * new.len() < old.len())).then_some(())?;
        let others =
            Vec::from_iter(pages.iter().filter(|other| other.path != page.path).flat_map(|other| words_of(&other.new)));
        let (elsewhere, here) =
            (HashSet::<_>::from_iter(others.windows(PHRASE)), HashSet::<_>::from_iter(new.windows(PHRASE)));
        let moved = old.windows(PHRASE).filter(|phrase| elsewhere.contains(phrase) && !here.contains(phrase)).count();
        let (name, words) = (
            page.path.display().to_string(),
            format!(
                "{} has {} of its {} words left, and the rest is in no other page",
                page.path.display(),
                new.len(),
                old.len()
            ),
        );
        (is_elided || 2 * (new.len() + moved) < old.len())
            .then(|| (Finding::new("text_lost", Severity::Review, name, &page.new), words))
    };
    pages.iter().filter_map(lost).collect()
}

fn missing_paths(context: &CheckContext, pages: &[Page]) -> Result<Vec<(Finding, String)>> {
    let (git, mut files, mut findings) = (context.place.git()?, None, Vec::new());
    for page in pages {
        for (event, span) in Parser::new(&page.new).into_offset_iter() {
            let Event::Code(code) = event else { continue };
            let Some(path) = PATH
                .captures(&code)
                .filter(|_| pages.iter().all(|page| !page.old.contains(&*code)))
                .map(|found| PathBuf::from(&found[1]))
            else {
                continue;
            };
            let own_folder = resolve(context.root(), &page.path).with_file_name("");
            let bases = [context.root(), &git.root, &own_folder];
            let Some(base) =
                bases.iter().find(|base| path.iter().next().is_some_and(|first| base.join(first).is_dir()))
            else {
                continue;
            };
            let files = match &files {
                Some(files) => files,
                None => files.insert(unignored_files(&git)?),
            };
            let is_somewhere = || {
                files
                    .iter()
                    .flat_map(|file| file.ancestors())
                    .any(|known| known.ends_with(&path) || known.with_extension("").ends_with(&path))
            };
            if bases.iter().any(|base| base.join(&path).exists())
                || is_somewhere()
                || is_or_was_known(&git, &base.join(&path))?
            {
                continue;
            }
            let start = page.new[..span.start].rfind("\n\n").unwrap_or(0);
            let paragraph = page.new[start..].trim_start().split("\n\n").next().unwrap_or_default().replace(&*code, "");
            let is_sure = path.extension().is_some() && !HYPOTHETICAL.is_match(&paragraph) && !GENERIC.is_match(&code);
            let place = format!("{}:{}", page.path.display(), page.new[..span.start].matches('\n').count() + 1);
            let finding = Finding::new(
                "cited_path_missing",
                if is_sure { Severity::Failure } else { Severity::Note },
                path.display().to_string(),
                "",
            );
            findings.push((
                Finding { place: Some(place.clone()), ..finding },
                format!("{place}: `{code}` is not in the repository"),
            ));
        }
    }
    Ok(findings)
}

/// Returns whether git ignores the file, or some commit had it.
fn is_or_was_known(git: &Git, file: &Path) -> Result<bool> {
    let path = relative(&git.root, file).display().to_string();
    let was_committed = || git.text(&["rev-list", "-1", "HEAD", "--", &path]).is_ok_and(|commit| !commit.is_empty());
    Ok(git.ask(&["check-ignore", "--quiet", "--", &path], Vec::new())?.0 || was_committed())
}
