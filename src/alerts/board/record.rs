//! What tasks and asks have in common.
//! A record keeps the JSON it was read from and changes are made to that, so unknown fields survive.

use std::fmt::Display;
use std::str::FromStr;

use serde::de::DeserializeOwned;

use super::error::{Result, invalid, require};
use super::json::Fields;

pub const SCHEMA_VERSION: u8 = 1;

pub trait BoardRecord: Sized {
    type Id: FromStr + Display + Ord;
    /// How messages name the record.
    const KIND: &str;
    const FOLDER: &str;

    /// Checks every rule of the format. This is the only way to make a record.
    fn from_json(json: Fields) -> Result<Self>;
    fn json(&self) -> &Fields;
    fn id(&self) -> &Self::Id;
}

pub fn check_schema<R: BoardRecord>(json: &Fields) -> Result<()> {
    let message = format!("Unsupported {} schema.", R::KIND.to_lowercase());
    require(field::<f64>(json, "schemaVersion", &message)? == f64::from(SCHEMA_VERSION), &message)
}

/// Reads a field that must be present, or fails with `message`. An `Option` stands for null.
pub fn field<T: DeserializeOwned>(json: &Fields, key: &str, message: &str) -> Result<T> {
    json.get(key).and_then(|value| T::deserialize(value).ok()).ok_or_else(|| invalid(message))
}
