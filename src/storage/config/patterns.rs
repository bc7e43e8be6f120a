//! The globs and regular expressions of a check. Globs match paths from the work tree's root.

use std::fmt;
use std::path::Path;

use globset::{GlobBuilder, GlobSet};
use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

/// One text, or a list of them.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "write a text in quotes, or a list of them")]
pub enum Texts {
    One(String),
    Many(Vec<String>),
}

impl From<Texts> for Vec<String> {
    fn from(texts: Texts) -> Self {
        match texts {
            Texts::One(text) => vec![text],
            Texts::Many(texts) => texts,
        }
    }
}

/// Deserializes a list of texts, where a single text needs no brackets.
pub fn one_or_many<'a, D: serde::Deserializer<'a>>(value: D) -> Result<Vec<String>, D::Error> {
    Texts::deserialize(value).map(Vec::from)
}

#[derive(Debug, Clone)]
pub struct Pattern {
    pub text: String,
    pub set: GlobSet,
}

impl Pattern {
    /// The pattern also matches everything inside a folder that it matches, and a file whose literal name is the glob.
    pub fn new(typed: &str) -> Result<Self, String> {
        let text = typed.trim().trim_start_matches("./").trim_end_matches('/');
        let text = if text == "." { "**" } else { text };
        let glob = |glob: &str| GlobBuilder::new(glob).literal_separator(true).build();
        let globs = [text.to_owned(), globset::escape(text), format!("{text}/**")];
        let set = globs.iter().map(|text| glob(text)).collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
        let set = set.map_err(|error| format!("`{typed}` is not a valid glob: {}", error.kind()))?;
        Ok(Self { text: text.to_owned(), set })
    }

    pub fn matches(&self, path: &Path) -> bool {
        // A package's globs match only the files inside the package.
        self.set.is_match(path) && !path.starts_with("..")
    }

    pub fn is_literal(&self) -> bool {
        is_literal(&self.text)
    }

    /// Returns the pattern's leading parts, up to the first that has a wildcard.
    pub fn literal_start(&self) -> String {
        self.text.split('/').take_while(|part| is_literal(part)).collect::<Vec<_>>().join("/")
    }
}

pub fn is_literal(text: &str) -> bool {
    !text.contains(['*', '?', '[', '{'])
}

/// Globs from the work tree's root. `*` stays in one folder, `**` crosses folders, and `!` in front excludes.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "Texts")]
#[schemars(with = "Texts")]
pub struct Patterns {
    pub included: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

impl TryFrom<Texts> for Patterns {
    type Error = String;

    fn try_from(texts: Texts) -> Result<Self, String> {
        let (mut included, mut excluded) = (Vec::new(), Vec::new());
        for text in Vec::from(texts) {
            let (list, glob) = text.strip_prefix('!').map_or((&mut included, &*text), |glob| (&mut excluded, glob));
            // Such a glob would match nothing, and `unchanged` would pass whatever happened.
            if glob.trim().is_empty() || glob.starts_with('/') || glob.split('/').any(|part| part == "..") {
                return Err(format!(
                    "`{text}` is not a path inside the repository: write it relative to the root, as in src/**"
                ));
            }
            if glob.as_bytes().windows(2).any(|pair| pair[0] == b'\\' && !b"[]{}?\\ ".contains(&pair[1])) {
                return Err(format!("`{text}` has a backslash: write `/` between folders"));
            }
            list.push(Pattern::new(glob)?);
        }
        if included.is_empty() {
            return Err("`paths` has only exclusions: add a glob with no `!`, such as \"**\"".into());
        }
        Ok(Self { included, excluded })
    }
}

impl Patterns {
    pub fn everything() -> Self {
        Texts::One("**".into()).try_into().expect("the glob is valid")
    }

    pub fn excludes(&self, path: &Path) -> bool {
        self.excluded.iter().any(|pattern| pattern.matches(path))
    }

    pub fn matches(&self, path: &Path) -> bool {
        self.included.iter().any(|pattern| pattern.matches(path)) && !self.excludes(path)
    }
}

impl fmt::Display for Patterns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let included = self.included.iter().map(|pattern| pattern.text.clone());
        let excluded = self.excluded.iter().map(|pattern| format!("!{}", pattern.text));
        f.write_str(&included.chain(excluded).collect::<Vec<_>>().join(", "))
    }
}

/// A regular expression. `^` and `$` match at each line.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Expression(pub Regex);

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        RegexBuilder::new(&text).multi_line(true).crlf(true).build().map(Self).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("`{text}` is not a valid regular expression: {cause}")
        })
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}/", self.0)
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Texts")]
#[schemars(with = "Texts")]
pub struct Expressions(pub Vec<Expression>);

impl TryFrom<Texts> for Expressions {
    type Error = String;

    fn try_from(texts: Texts) -> Result<Self, String> {
        Vec::from(texts).into_iter().map(Expression::try_from).collect::<Result<_, _>>().map(Self)
    }
}
