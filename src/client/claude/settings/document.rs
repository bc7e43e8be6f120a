//! A settings file as a syntax tree, so that an edit leaves every other byte alone.

use anyhow::{Context, Result, anyhow, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstObject, CstRootNode};
use serde_json::Value;

const BOM: &str = "\u{feff}";

pub struct Document {
    root: CstRootNode,
    bom: &'static str,
}

/// Strictly, as the client reads it: the tree's own parser would take comments and stray commas.
pub fn value_of(text: &str) -> Result<Value> {
    let text = text.trim_start_matches(BOM);
    let value: Value = serde_json::from_str(if text.trim().is_empty() { "{}" } else { text })
        .map_err(|error| anyhow!("it is not valid JSON ({error})"))?;
    ensure!(value.is_object(), "it does not hold a JSON object");
    Ok(value)
}

impl Document {
    pub fn parse(text: &str) -> Result<Self> {
        value_of(text)?;
        let (bom, text) = text.strip_prefix(BOM).map_or(("", text), |rest| (BOM, rest));
        let text = if text.trim().is_empty() { "{}\n" } else { text };
        Ok(Self { root: CstRootNode::parse(text, &ParseOptions::default())?, bom })
    }

    pub fn object(&self) -> CstObject {
        self.root.object_value_or_set()
    }

    pub fn text(&self) -> Result<String> {
        let text = format!("{}{}", self.bom, self.root);
        value_of(&text).context("the edit would have broken it")?;
        Ok(text)
    }
}
