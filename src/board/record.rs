//! What tasks and asks have in common.
//! A record keeps the JSON it was read from and changes are made to that, so unknown fields survive.

use std::fmt::Display;
use std::str::FromStr;

use super::error::{Result, invalid, require};
use super::json::Json;

pub const SCHEMA_VERSION: f64 = 1.0;

pub trait BoardRecord: Sized {
    type Id: FromStr + Display + Ord;
    /// How messages name the record.
    const KIND: &str;
    const FOLDER: &str;

    /// Checks every rule of the format. This is the only way to make a record.
    fn from_json(json: Json) -> Result<Self>;
    fn json(&self) -> &Json;
    fn id(&self) -> &Self::Id;
}

pub fn check_schema<R: BoardRecord>(json: &Json) -> Result<()> {
    require(matches!(json, Json::Object(_)), &format!("{} record must be an object.", R::KIND))?;
    let version = json.get("schemaVersion").and_then(Json::as_finite);
    require(version == Some(SCHEMA_VERSION), &format!("Unsupported {} schema.", R::KIND.to_lowercase()))
}

/// Reads a field that must be present, or fails with `message`.
pub fn field<T>(json: &Json, key: &str, read: impl FnOnce(&Json) -> Option<T>, message: &str) -> Result<T> {
    json.get(key).and_then(read).ok_or_else(|| invalid(message))
}
