//! `markdown`: a page has a body, its front matter holds, and its local links lead somewhere.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::kind::{Kind, Needs};
use super::pages::findings_of_pages;
use crate::core::record::{CheckOutcome, Doubt};
use crate::core::words::{all_of, counted, listed};
use crate::platform::resolve;
use crate::storage::config::{Texts, decode, one_or_many};
use crate::verify::check::{
    CheckContext, Finding, Judgement, Links, Outline, Schema, Severity, Unmet, is_markdown, require,
};
use crate::verify::contract::ReadFile;
use crate::work::tree::StoredFile;

/// The check passes when a page has a body, the right front matter, and no broken local link.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Markdown {
    /// The page, or a glob: each match must pass.
    path: String,
    /// With false, the file may be older than the task. Default: true.
    fresh: Option<bool>,
    /// The keys that its front matter must fill in.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "Texts")]
    front_matter: Vec<String>,
    /// The JSON Schema that its front matter must fit: a file's path, or a table.
    schema: Option<Schema>,
    /// With true, each local link must lead somewhere. With "new", only links that the work added or broke count, and a changed page must also keep its text and cite real paths. Default: true.
    links: Option<Which>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "write true, false or \"new\"")]
enum Which {
    All(bool),
    Only(New),
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum New {
    /// Only the links that the work added or broke, as GitHub or a site generator would follow them.
    /// A changed page must also keep its text, and cite only paths that exist.
    New,
}

impl Kind for Markdown {
    fn prepare(&mut self, read: &mut ReadFile) -> Result<()> {
        self.schema.iter_mut().try_for_each(|schema| schema.prepare(read))
    }

    fn expected(&self) -> String {
        let demands = [
            Some("has a body".into()),
            (!self.front_matter.is_empty()).then(|| format!("front matter with {}", listed(&self.front_matter))),
            self.schema.as_ref().map(|schema| format!("front matter that fits {schema}")),
            self.follows_links()
                .then(|| format!("no {}broken local link", if self.is_of_the_work() { "newly " } else { "" })),
        ];
        format!("{} {}", self.path, all_of(demands.into_iter().flatten()))
    }

    fn judge(&self, context: &CheckContext) -> Result<Judgement> {
        let pages = context.outputs(&self.path, self.fresh.unwrap_or(true))?;
        let (root, mut broken) = (context.root(), Vec::new());
        let mut links = if self.is_of_the_work() { Links::of_a_site(root, HashMap::new()) } else { Links::under(root) };
        let mut start = self.is_of_the_work().then(|| Start::of(context)).transpose()?;
        // reStructuredText pages are skipped, since their links have another syntax.
        for page in pages.iter().filter(|page| !page.name.ends_with(".rst")) {
            let name = || page.name.clone();
            let outline = Outline::read(&page.path).with_context(name)?;
            if start.as_ref().is_none_or(|start| start.changed.contains(&page.path)) {
                self.judge_page(&outline).with_context(name)?;
            }
            if self.follows_links() {
                let mut faults = links.broken(&page.path, &outline).with_context(name)?;
                start.iter_mut().try_for_each(|start| start.drop_old_faults(&page.path, &mut faults))?;
                broken.extend(faults.into_iter().map(|(line, fault)| format!("{}:{line}: {fault}", page.name)));
            }
        }
        require!(broken.is_empty(), "{}", listed(broken));
        let (pages, followed) = (counted(pages.len() as u64, "page"), counted(links.followed, "local link"));
        let passed = Judgement::passed(format!("{pages}, {followed} followed"));
        let judgement = |(finding, words): (Finding, String)| match finding.severity {
            Severity::Note => Judgement { findings: vec![finding], notes: vec![words], ..Judgement::passed("") },
            Severity::Failure => Judgement { findings: vec![finding], ..Judgement::new(CheckOutcome::Failed, words) },
            _ => Judgement {
                findings: vec![finding],
                doubt: Some(Doubt::NeedsReview),
                ..Judgement::new(CheckOutcome::Error, words)
            },
        };
        let findings = if self.is_of_the_work() { findings_of_pages(context)? } else { Vec::new() };
        Ok(Judgement::joined(
            findings
                .into_iter()
                .map(|(finding, words)| judgement((finding.saying(&words), words)))
                .chain([passed.clone()])
                .collect(),
        )
        .unwrap_or(passed))
    }

    fn needs(&self) -> Needs<'_> {
        let also_reads = Box::new(|_: &Path| self.follows_links());
        Needs {
            output: Some(&self.path),
            also_reads: Some(also_reads),
            old_files: self.is_of_the_work(),
            ..Needs::default()
        }
    }
}

/// The pages as they were when the work began.
struct Start<'a> {
    links: Links<'a>,
    changed: Vec<PathBuf>,
    /// The broken links that deleted pages had. Such a page may only have moved, so these count as old in a new page.
    of_removed_pages: Vec<(usize, String)>,
}

impl<'a> Start<'a> {
    fn of(context: &'a CheckContext) -> Result<Self> {
        let mut texts = HashMap::new();
        for (path, change) in context.changes(|_| true)? {
            let read =
                |file: &StoredFile| if is_markdown(path) { file.read(&context.place.kept()) } else { Ok(Vec::new()) };
            let bytes = change.before.as_ref().map(read).transpose()?;
            texts.insert(resolve(context.root(), path), bytes.map(|bytes| decode(&bytes).into_owned()));
        }
        let changed: Vec<_> = texts.keys().cloned().collect();
        let (mut links, mut of_removed_pages) = (Links::of_a_site(context.root(), texts), Vec::new());
        for page in changed.iter().filter(|file| !file.exists()) {
            of_removed_pages.extend(links.broken(page, &Outline::of(&links.text(page)?))?);
        }
        Ok(Self { links, changed, of_removed_pages })
    }

    fn drop_old_faults(&mut self, page: &Path, faults: &mut Vec<(usize, String)>) -> Result<()> {
        if !faults.is_empty() {
            let text = self.links.text(page)?;
            let old = if text.is_empty() {
                self.of_removed_pages.clone()
            } else {
                self.links.broken(page, &Outline::of(&text))?
            };
            for (_, fault) in old {
                faults.iter().position(|(_, it)| *it == fault).map(|place| faults.remove(place));
            }
        }
        Ok(())
    }
}

impl Markdown {
    fn follows_links(&self) -> bool {
        self.links != Some(Which::All(false))
    }

    fn is_of_the_work(&self) -> bool {
        self.links == Some(Which::Only(New::New))
    }

    fn judge_page(&self, outline: &Outline) -> Result<()> {
        require!(outline.has_body, "has no body");
        if self.front_matter.is_empty() && self.schema.is_none() {
            return Ok(());
        }
        let matter = outline.front_matter()?.ok_or(Unmet("has no front matter between two `---` lines".into()))?;
        let unfilled = listed(self.front_matter.iter().filter(|key| !is_filled(&matter[key.as_str()])));
        require!(unfilled.is_empty(), "its front matter has no value for {unfilled}");
        self.schema.iter().try_for_each(|schema| schema.judge(&matter).context("front matter"))
    }
}

fn is_filled(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(items) => items.iter().any(is_filled),
        Value::Object(fields) => fields.values().any(is_filled),
        Value::Bool(_) | Value::Number(_) => true,
    }
}
