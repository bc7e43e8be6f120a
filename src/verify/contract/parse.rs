//! Reads one contract file. Each check is read by its own kind, so an error points at its own line.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer, ValueDeserializer};

use super::model::{Check, CheckSpec, OnMissing, Service};
use crate::core::record::Cost;
use crate::storage::config::{SourceError, SourceFile, TimeSpan, nearest};

const MAX_NAME: usize = 200;

/// A contract says what "done" means for one task.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Header {
    /// What the task delivers, in a line.
    pub description: Option<String>,
    /// Another contract, whose checks come first and whose settings are the defaults.
    #[schemars(with = "Option<String>")]
    pub extends: Option<Spanned<String>>,
    /// How long a turn may be silent before it is stalled. Default: 15m.
    pub lease: Option<TimeSpan>,
    /// How long background work may last before it is stalled. Default: 1h.
    pub background_lease: Option<TimeSpan>,
    /// With false, work can be complete while a background command still runs. Default: true.
    pub wait_for_background: Option<bool>,
    /// With false, work can be complete even if no file changed, as for a deployment. Default: true.
    pub needs_change: Option<bool>,
    /// With "block", a failed check goes straight back to the agent. With "report", the session ends as `outcome_missing`. Default: "report".
    pub on_missing: Option<OnMissing>,
    /// With `on_missing = "block"`, how often a failure may go back to the agent for one typed prompt. Default: 3.
    pub max_blocks: Option<u32>,
    /// With true, your next prompt also gives the agent the checks that failed. Default: true.
    pub tell_agent: Option<bool>,
    /// What the task may cost, in US dollars. Passing it gives a note and an alert. It needs telemetry.
    #[schemars(with = "Option<f64>", extend("exclusiveMinimum" = 0))]
    pub budget_usd: Option<Budget>,
    /// The servers that the checks need. Write `[[service]]` above each one.
    #[schemars(with = "Vec<Service>")]
    pub service: Vec<Spanned<Service>>,
    /// Here so that a misspelt `[[check]]` is matched to it.
    #[schemars(skip)]
    #[serde(rename = "check")]
    _check: IgnoredAny,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Budget(pub Cost);

impl TryFrom<f64> for Budget {
    type Error = &'static str;

    fn try_from(usd: f64) -> Result<Self, Self::Error> {
        let cost = (usd > 0.0 && usd.is_finite()).then(|| Cost((usd * Cost::PER_USD).round() as u64));
        cost.map(Self).ok_or("a budget must be a number of dollars above 0: write one like 2.50")
    }
}

/// A check, with the span of its `[[check]]` in the file.
pub(super) type Placed<K> = (Range<usize>, Check<K>);

pub(super) fn parse<K: CheckSpec>(source: &SourceFile) -> Result<(Header, Vec<Placed<K>>), SourceError> {
    let mut table = source.toml()?;
    let listed = table.get_mut().remove("check");
    let header = Header::deserialize(Deserializer::from(table))?;
    let checks = match listed.map(|list| (list.span(), list.into_inner())) {
        None => Vec::new(),
        Some((_, DeValue::Array(checks))) => checks.into_iter().map(parse_check).collect::<Result<_, _>>()?,
        Some((span, _)) => {
            return Err(SourceError::new(span, "write `[[check]]` above each check, with two pairs of brackets"));
        }
    };
    Ok((header, checks))
}

fn parse_check<K: CheckSpec>(value: Spanned<DeValue>) -> Result<Placed<K>, SourceError> {
    let span = value.span();
    let DeValue::Table(mut keys) = value.into_inner() else {
        return Err(SourceError::new(span, "a check is a table: write `[[check]]` above its keys"));
    };
    let name = take_text(&mut keys, "name", &span)?;
    if !(1..=MAX_NAME).contains(&name.get_ref().trim().chars().count()) {
        return Err(SourceError::new(name.span(), format!("a check's name must have 1 to {MAX_NAME} characters")));
    }
    let typed = take_text(&mut keys, "kind", &span)?;
    let kinds = K::kinds();
    let Some(&kind) = kinds.iter().find(|kind| kind.eq_ignore_ascii_case(typed.get_ref().trim())) else {
        let advice = match nearest(typed.get_ref(), kinds.iter().copied()) {
            Some(kind) => format!("did you mean `{kind}`?"),
            None => format!("write one of {}", kinds.join(", ")),
        };
        return Err(SourceError::new(typed.span(), format!("unknown kind `{}`: {advice}", typed.get_ref())));
    };
    let is_header = |(key, value): &(&Spanned<_>, &Spanned<_>)| {
        let alone = DeTable::from_iter([((*key).clone(), (*value).clone())]);
        Header::deserialize(Deserializer::from(Spanned::new(key.span(), alone))).is_ok()
    };
    if let Some((key, _)) = keys.iter().filter(|(key, _)| key.get_ref() != "service").find(is_header) {
        let message =
            format!("`{}` is a key of the whole contract: move it above the first `[[check]]`", key.get_ref());
        return Err(SourceError::new(key.span(), message));
    }
    let name = name.into_inner();
    let spec = K::parse(kind, ValueDeserializer::from(Spanned::new(span.clone(), DeValue::Table(keys))))
        .map_err(SourceError::from)
        .map_err(|error| SourceError::new(error.span, format!("check \"{name}\": {}", error.message)))?;
    Ok((span, Check { name, kind, spec }))
}

fn take_text(keys: &mut DeTable, key: &str, check: &Range<usize>) -> Result<Spanned<String>, SourceError> {
    if let Some(value) = keys.remove(key) {
        return Ok(Spanned::new(value.span(), String::deserialize(ValueDeserializer::from(value))?));
    }
    Err(match keys.keys().find(|typed| nearest(typed.get_ref(), [key]).is_some()) {
        Some(typed) => {
            SourceError::new(typed.span(), format!("unknown key `{}`: did you mean `{key}`?", typed.get_ref()))
        }
        None => SourceError::new(check.clone(), format!("this check has no `{key}`: add one")),
    })
}
