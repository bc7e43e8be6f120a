//! The `rows` key of a `table`: a number, bounds, or as many as a source has.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::core::words::{all_of, counted};
use crate::storage::config::{CommandLine, Pattern};
use crate::verify::check::{CheckContext, Printed, each_row, excerpt, require};

pub const COUNT_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(JsonSchema)]
#[serde(untagged)]
pub enum Rows {
    Exactly(u64),
    Within(Bounds),
}

/// In place of a number, `rows` can be a table of these keys.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bounds {
    /// The fewest rows that it may have. Default: 1, so an empty source does not excuse an empty export.
    min: Option<u64>,
    /// The most rows that it may have.
    max: Option<u64>,
    /// The path or glob of a source table, which must have as many rows. Protect it with an `unchanged` check.
    same_as: Option<String>,
    /// A command that prints the number of rows, within 10 minutes.
    command: Option<CommandLine>,
}

impl Default for Rows {
    fn default() -> Self {
        Self::Within(Bounds::default())
    }
}

impl Bounds {
    fn least(&self) -> u64 {
        self.min.unwrap_or(u64::from(self.max != Some(0)))
    }
}

impl Rows {
    pub fn validate(&self, table: &str) -> Result<()> {
        let Self::Within(bounds) = self else { return Ok(()) };
        ensure!(bounds.max.is_none_or(|most| bounds.least() <= most), "`min` is over `max`: swap them");
        ensure!(bounds.same_as.as_deref() != Some(table), "`same_as` names the table itself: name its source");
        bounds.same_as.as_deref().map(Pattern::new).transpose().map_err(anyhow::Error::msg)?;
        Ok(())
    }

    pub fn command(&self) -> Option<&CommandLine> {
        match self {
            Self::Exactly(_) => None,
            Self::Within(bounds) => bounds.command.as_ref(),
        }
    }

    pub fn source(&self) -> Option<&str> {
        if let Self::Within(bounds) = self { bounds.same_as.as_deref() } else { None }
    }

    pub fn may_read(&self, path: &Path) -> bool {
        let Self::Within(Bounds { same_as, command, .. }) = self else { return false };
        command.is_some() || same_as.iter().flat_map(|source| Pattern::new(source)).any(|source| source.matches(path))
    }

    /// Fails the check with `found` unless the count is right. Pass `source_count` if the source has been read already.
    pub fn judge(
        &self,
        count: u64,
        source_count: Option<u64>,
        found: &str,
        columns: &[&str],
        context: &CheckContext,
    ) -> Result<()> {
        let bounds = match self {
            Self::Exactly(wanted) => &Bounds { min: Some(*wanted), max: Some(*wanted), ..Bounds::default() },
            Self::Within(bounds) => bounds,
        };
        if let Some(source) = &bounds.same_as {
            let wanted = source_count.map_or_else(|| count_rows(source, columns, context), Ok).context("the source")?;
            require!(count == wanted, "{found}, and {source} has {wanted}");
        }
        if let Some(command) = &bounds.command {
            let printed = context.run(command, COUNT_TIMEOUT)?;
            let wanted = number_in(&printed).ok_or_else(|| Printed {
                is_of_the_set_up: false,
                cause: format!("what `{command}` printed is not a number"),
                output: excerpt(printed.trim()).to_string(),
            })?;
            require!(count == wanted, "{found}, and `{command}` counts {wanted}");
        }
        // Two empty tables have as many rows as each other, so the message must name the least that is allowed.
        require!(count > 0 || bounds.least() == 0, "{found}, and must not be empty");
        require!((bounds.least()..=bounds.max.unwrap_or(u64::MAX)).contains(&count), "{found}");
        Ok(())
    }
}

fn count_rows(source: &str, likely_columns: &[&str], context: &CheckContext) -> Result<u64> {
    let mut count = 0;
    for file in context.outputs(source, false)? {
        each_row(&file.path, None, &[], likely_columns, &mut |_, _| {
            count += 1;
            Ok(())
        })
        .context(file.name)?;
    }
    Ok(count)
}

/// Parses the number that the output starts with. Other words may follow it, since `wc -l` prints a name there.
fn number_in(printed: &str) -> Option<u64> {
    let mut words = printed.split_whitespace();
    let number = words.next()?.parse().ok()?;
    words.all(|word| word.parse::<u64>().is_err()).then_some(number)
}

impl fmt::Display for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bounds = match self {
            Self::Exactly(count) => return f.write_str(&counted(*count, "row")),
            Self::Within(bounds) => bounds,
        };
        let has_a_count = bounds.same_as.is_some() || bounds.command.is_some();
        let range = match bounds.max {
            Some(most) => Some(format!("{} to {most} rows", bounds.least())),
            None => {
                (!has_a_count || bounds.min.is_some()).then(|| format!("at least {}", counted(bounds.least(), "row")))
            }
        };
        let same_as = bounds.same_as.iter().map(|source| format!("as many rows as {source}"));
        let counted = bounds.command.iter().map(|command| format!("as many rows as `{command}` counts"));
        f.write_str(&all_of(range.into_iter().chain(same_as).chain(counted)))
    }
}

/// This is not derived, because an untagged enum would hide which key is misspelt.
impl<'de> Deserialize<'de> for Rows {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Rows {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, or a table such as { min = 1, max = 9 } or { same_as = \"source.csv\" }")
    }

    fn visit_i64<E: Error>(self, count: i64) -> Result<Self, E> {
        count.try_into().map(Self::Exactly).map_err(|_| E::custom("the number of rows is negative"))
    }

    fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<Self, A::Error> {
        Bounds::deserialize(MapAccessDeserializer::new(keys)).map(Self::Within)
    }
}
