//! A file that a person wrote, and errors that point into it.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anyhow::{Context, Result, ensure};
use encoding_rs::UTF_8;
use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::DeTable;

use crate::core::words::plain;
use crate::platform::files::if_present;

const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SourceFile {
    /// The name by which messages refer to the file.
    pub origin: String,
    pub text: String,
}

/// Something wrong at a place in a `SourceFile`.
#[derive(Debug, Clone)]
pub struct SourceError {
    pub span: Range<usize>,
    pub message: String,
}

impl SourceError {
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }
}

impl From<toml::de::Error> for SourceError {
    fn from(error: toml::de::Error) -> Self {
        let message = error.message().replacen("unknown field", "unknown key", 1);
        let message =
            message.replacen("missing field", "missing key", 1).replacen("unknown variant", "unknown value", 1);
        // serde lists the valid words between backticks, after the wrong one.
        let mut words = message.split('`').skip(1).step_by(2);
        let guess = words.next().filter(|_| message.starts_with("unknown")).and_then(|wrong| nearest(wrong, words));
        let message = match (guess, message.split_once(", expected")) {
            (Some(guess), Some((complaint, _))) => format!("{complaint}: did you mean `{guess}`?"),
            _ => message.clone(),
        };
        Self::new(error.span().unwrap_or_default(), message)
    }
}

/// The valid word that `wrong` was most likely meant to be.
pub fn nearest<'a>(wrong: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong = wrong.to_lowercase();
    let scored = valid.into_iter().map(|word| (strsim::jaro_winkler(&wrong, word), word));
    scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, word)| word)
}

/// An error that shows the lines of a file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Excerpt(pub String);

impl SourceFile {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(metadata) = if_present(fs_err::metadata(path))? else { return Ok(None) };
        ensure!(metadata.is_file(), "{} is not a regular file", path.display());
        let mut bytes = Vec::new();
        fs_err::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        Self::decode(path.display().to_string(), &bytes).map(Some)
    }

    pub fn decode(origin: String, bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.len() as u64 <= MAX_BYTES, "{origin} is over the limit of 1 MiB: shorten it");
        let text = decode_exactly(bytes).with_context(|| format!("{origin} is not UTF-8 text: save it as UTF-8"))?;
        // A shell would take the CR in a command of several lines for part of a word.
        Ok(Self { origin, text: text.replace("\r\n", "\n") })
    }

    pub fn toml(&self) -> Result<Spanned<DeTable<'_>>, SourceError> {
        Ok(DeTable::parse(&self.text)?)
    }

    /// The error with its file, line and column, and the line itself.
    pub fn blame(&self, error: SourceError) -> anyhow::Error {
        let snippet =
            Snippet::source(&self.text).path(plain(&self.origin)).annotation(AnnotationKind::Primary.span(error.span));
        let report = [Level::ERROR.no_name().primary_title(&error.message).element(snippet)];
        Excerpt(Renderer::plain().render(&report)).into()
    }
}

/// Decodes text, replacing each invalid byte sequence with U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// Decodes text, or returns `None` if any byte is invalid.
pub fn decode_exactly(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    (!is_malformed).then_some(text)
}
