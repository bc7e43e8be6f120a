//! A JSON Schema in a contract. Every file that it needs is frozen with the contract, and none is fetched.

use std::collections::HashMap;
use std::error::Error;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jsonschema::error::ValidationErrorKind;
use jsonschema::{ReferencingError, Retrieve, Uri, ValidationError, Validator};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::document::Format;
use super::text::excerpt;
use crate::check::finding::require;
use crate::contract::ReadFile;
use crate::words::listed;

/// Stands for the work tree's root. It has a folder, so that a `$ref` that climbs out of it shows.
const ROOT: &str = "file:///work-tree/";
const MAX_FILES: usize = 100;
const MAX_FAULTS: usize = 1000;

/// A JSON Schema: the path of a JSON, YAML or TOML file, or a table.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Schema {
    written: Written,
    #[serde(skip)]
    validator: Option<Validator>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "write the path of a JSON Schema in quotes, or the schema as a table")]
#[schemars(inline)]
enum Written {
    Path(String),
    Inline(Map<String, Value>),
}

impl Schema {
    pub fn prepare(&mut self, read: &mut ReadFile) -> Result<()> {
        let (path, schema) = match &self.written {
            Written::Path(path) => (path.as_str(), load(path, read)?),
            Written::Inline(table) => ("", Value::Object(table.clone())),
        };
        ensure!(schema.as_object().is_some_and(|it| !it.is_empty()), "{self} has no rules: add some, such as `type`");
        let base =
            format!("{ROOT}{}", utf8_percent_encode(path, &const { NON_ALPHANUMERIC.remove(b'/').remove(b'.') }));
        let mut files = Files::default();
        // A retriever cannot borrow `read`, so each failed build names the next file to load.
        while files.0.len() <= MAX_FILES {
            let options = jsonschema::options().should_validate_formats(true).with_base_uri(&base);
            let error = match options.with_retriever(files.clone()).build(&schema) {
                Ok(validator) => {
                    self.validator = Some(validator);
                    return Ok(());
                }
                Err(error) => error,
            };
            let ValidationErrorKind::Referencing(ReferencingError::Unretrievable { uri, .. }) = error.kind() else {
                bail!("{self} is not a valid JSON Schema: {}", describe(&error));
            };
            let Some(local) = uri.strip_prefix(ROOT).filter(|_| !files.0.contains_key(uri)) else {
                bail!("{self} refers to {uri}, which is outside the repository: copy it in, and `$ref` its path");
            };
            files.0.insert(uri.clone(), load(&percent_decode_str(local).decode_utf8_lossy(), read)?);
        }
        bail!("{self} refers to over {MAX_FILES} files: bundle them")
    }

    /// Fails the check unless the value fits.
    pub fn judge(&self, value: &Value) -> Result<()> {
        let validator = self.validator.as_ref().context("the schema was not loaded")?;
        let faults = listed(validator.iter_errors(value).take(MAX_FAULTS).map(|error| describe(&error)));
        require!(faults.is_empty(), "{faults}");
        Ok(())
    }
}

impl std::fmt::Display for Schema {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.written {
            Written::Path(path) => write!(f, "the schema {path}"),
            Written::Inline(_) => f.write_str("the schema"),
        }
    }
}

fn load(path: &str, read: &mut ReadFile) -> Result<Value> {
    let source = read(path)?.with_context(|| format!("there is no schema file {path}: add it"))?;
    let values = Format::of(path).unwrap_or(Format::Json).parse(&source.text);
    Ok(values.map_err(|error| anyhow!("{}: {error}", source.origin))?.swap_remove(0))
}

fn describe(error: &ValidationError) -> String {
    let fault = error.masked_with(excerpt(&error.instance().to_string()));
    match error.instance_path().as_str() {
        "" => fault.to_string(),
        place => format!("at {place}: {fault}"),
    }
}

#[derive(Clone, Default)]
struct Files(HashMap<String, Value>);

impl Retrieve for Files {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        Ok(self.0.get(uri.as_str()).ok_or("not loaded")?.clone())
    }
}
