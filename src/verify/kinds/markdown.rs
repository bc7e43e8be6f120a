//! `markdown`: a page has a body, its front matter holds, and its local links lead somewhere.

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::Kind;
use crate::contract::ReadFile;
use crate::verify::finding::{Finding, Unmet, listed, require};
use crate::verify::formats::{Links, Outline, Schema, counted};
use crate::verify::patterns::{Texts, one_or_many};
use crate::verify::scene::Scene;

/// A page has a body, its front matter holds, and its local links lead somewhere.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Markdown {
    /// The page, or a glob: each match must pass.
    path: String,
    /// With false, it may be older than the task. Default: true.
    fresh: Option<bool>,
    /// The keys that its front matter must fill in.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "Texts")]
    front_matter: Vec<String>,
    /// The JSON Schema that its front matter must fit: a file's path, or a table.
    schema: Option<Schema>,
    /// Every local path and anchor that it links to must exist. Default: true.
    links: Option<bool>,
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
            self.follows_links().then(|| "no broken local link".into()),
        ];
        format!("{} {}", self.path, demands.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }

    fn judge(&self, scene: &Scene) -> Result<Finding> {
        let pages = scene.outputs(&self.path, self.fresh.unwrap_or(true))?;
        let (mut links, mut broken) = (Links::under(scene.root()), Vec::new());
        for page in &pages {
            let name = || page.name.clone();
            let outline = Outline::read(&page.path).with_context(name)?;
            self.judge_page(&outline).with_context(name)?;
            if self.follows_links() {
                let faults = links.broken(&page.path, &outline).with_context(name)?;
                broken.extend(faults.into_iter().map(|(line, fault)| format!("{}:{line}: {fault}", page.name)));
            }
        }
        require!(broken.is_empty(), "{}", listed(broken));
        let (pages, followed) = (counted(pages.len() as u64, "page"), counted(links.followed, "local link"));
        Ok(Finding::passed(format!("{pages}, {followed} followed")))
    }

    fn output(&self) -> Option<&str> {
        Some(&self.path)
    }
}

impl Markdown {
    fn follows_links(&self) -> bool {
        self.links.unwrap_or(true)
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
