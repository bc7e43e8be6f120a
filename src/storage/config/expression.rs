//! A regular expression in a contract.

use std::fmt;

use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::patterns::Texts;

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
