//! `file`: a file exists, is not empty, parses and fits.

use std::path::Path;
use std::slice;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::kind::{Kind, Needs};
use crate::core::words::{all_of, counted, listed};
use crate::storage::config::Texts;
use crate::verify::check::{
    CheckContext, Format, Judgement, Schema, each_line, excerpt, is_blank, json_error, read_bytes, read_text, require,
    stream,
};
use crate::verify::contract::ReadFile;
use crate::work::baseline::sha256_of_file;

/// The check passes when a file was written during the task, is not empty, and parses.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct File {
    /// The file, or a glob: each match must pass.
    path: String,
    /// With false, the file may be older than the task. Default: true.
    fresh: Option<bool>,
    /// The smallest size that the file may have. Without this key, a file that is empty or blank fails.
    min_bytes: Option<u64>,
    /// Its SHA-256, as 64 hex digits.
    sha256: Option<String>,
    /// A text that it must hold, or a list of them.
    contains: Option<Texts>,
    /// What the file must parse as: "json", "jsonl", "toml" or "yaml". With "text" it is not parsed. Default: what its extension says.
    format: Option<Format>,
    /// The JSON Schema that it must fit: a file's path, or a table. In JSON Lines, each line must.
    schema: Option<Schema>,
}

impl Kind for File {
    fn prepare(&mut self, read: &mut ReadFile) -> Result<()> {
        let is_digest = |text: &String| const_hex::decode_to_array::<_, 32>(text).is_ok();
        ensure!(self.sha256.iter().all(is_digest), "`sha256` is not 64 hex digits: copy it from `sha256sum`");
        ensure!(!self.texts().contains(&String::new()), "`contains` is empty, so any file would pass: fill it in");
        let is_unparsed = self.format == Some(Format::Text);
        ensure!(!is_unparsed || self.schema.is_none(), "a `schema` does not apply to plain text: change `format`");
        self.schema.iter_mut().try_for_each(|schema| schema.prepare(read))
    }

    fn expected(&self) -> String {
        let demands = [
            Some(
                self.min_bytes.map_or("is not empty".into(), |least| format!("has {} or more", counted(least, "byte"))),
            ),
            self.sha256.as_ref().map(|digest| format!("has the SHA-256 {digest}")),
            self.contains.as_ref().map(|_| format!("contains {}", quoted(self.texts()))),
            self.format_of(self.path.as_ref()).map(|format| format!("is valid {format}")),
            self.schema.as_ref().map(|schema| format!("fits {schema}")),
        ];
        format!("{} {}", self.path, all_of(demands.into_iter().flatten()))
    }

    fn judge(&self, context: &CheckContext) -> Result<Judgement> {
        let mut found = Vec::new();
        for output in context.outputs(&self.path, self.fresh.unwrap_or(true))? {
            let size = self.judge_file(&output.path).context(output.name.clone())?;
            found.push(format!("{} has {}", output.name, counted(size, "byte")));
        }
        Ok(Judgement::passed(listed(found)))
    }

    fn needs(&self) -> Needs<'_> {
        Needs { output: Some(&self.path), ..Needs::default() }
    }
}

impl File {
    fn texts(&self) -> &[String] {
        match &self.contains {
            None => &[],
            Some(Texts::One(text)) => slice::from_ref(text),
            Some(Texts::Many(texts)) => texts,
        }
    }

    fn format_of(&self, path: &Path) -> Option<Format> {
        let format = self.format.or_else(|| Format::of(path)).or(self.schema.as_ref().map(|_| Format::Json));
        format.filter(|&format| format != Format::Text)
    }

    /// Judges one file, and returns its size.
    fn judge_file(&self, path: &Path) -> Result<u64> {
        let size = fs_err::metadata(path)?.len();
        match self.min_bytes {
            Some(least) => require!(size >= least, "has only {}", counted(size, "byte")),
            None => require!(!is_blank(path)?, "is empty"),
        }
        if let Some(wanted) = &self.sha256 {
            let digest = sha256_of_file(path)?;
            require!(digest.eq_ignore_ascii_case(wanted), "has the SHA-256 {digest}");
        }
        if self.contains.is_some() {
            let content = read_text(path)?;
            let absent = quoted(self.texts().iter().filter(|text| !content.contains(&text.replace("\r\n", "\n"))));
            let may_be_unreadable = !absent.is_ascii() && content.contains(char::REPLACEMENT_CHARACTER);
            let cause = if may_be_unreadable { ", and is not UTF-8 text: save it as UTF-8" } else { "" };
            require!(absent.is_empty(), "does not contain {absent}{cause}");
        }
        self.format_of(path).map_or(Ok(()), |format| self.judge_data(path, format))?;
        Ok(size)
    }

    fn judge_data(&self, path: &Path, format: Format) -> Result<()> {
        let fit = |value| self.schema.iter().try_for_each(|schema| schema.judge(&value));
        match format {
            Format::Jsonl => each_line(path, &mut |_, value| fit(value)),
            Format::Json if self.schema.is_none() => {
                serde_json::from_reader(stream(path)?).map(|IgnoredAny| ()).map_err(json_error)
            }
            _ => format.parse_bytes(&read_bytes(path)?)?.into_iter().try_for_each(fit),
        }
    }
}

fn quoted<'a>(texts: impl IntoIterator<Item = &'a String>) -> String {
    listed(texts.into_iter().map(|text| format!("{:?}", excerpt(text))))
}
