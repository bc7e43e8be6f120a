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

const ONLY_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Parses settings that may hold comments.
pub fn value_of(text: &str) -> Result<Value> {
    object_in(text, |text| Ok(CstRootNode::parse(text, &ONLY_COMMENTS)?.to_serde_value().unwrap_or_default()))
}

/// Parses settings as strict JSON, for a client that allows no comments.
pub fn strict_value_of(text: &str) -> Result<Value> {
    object_in(text, |text| Ok(serde_json::from_str(text)?))
}

fn object_in(text: &str, parse: fn(&str) -> Result<Value>) -> Result<Value> {
    let text = Some(text.trim_start_matches(BOM)).filter(|text| !text.trim().is_empty()).unwrap_or("{}");
    let value = parse(text).map_err(|error| anyhow!("it is not valid JSON ({error})"))?;
    ensure!(value.is_object(), "it does not hold a JSON object");
    Ok(value)
}

impl Document {
    pub fn parse(text: &str) -> Result<Self> {
        value_of(text)?;
        let (bom, text) = text.strip_prefix(BOM).map_or(("", text), |rest| (BOM, rest));
        let text = if text.trim().is_empty() { "{}\n" } else { text };
        Ok(Self { root: CstRootNode::parse(text, &ONLY_COMMENTS)?, bom })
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
