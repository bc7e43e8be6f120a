//! A JSON Schema in a contract. Every file that it needs is frozen with the contract, and none is fetched.

use std::collections::HashMap;
use std::error::Error;
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jsonschema::error::ValidationErrorKind;
use jsonschema::{ReferencingError, Retrieve, Uri, ValidationError, Validator};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::document::Format;
use super::text::excerpt;
use crate::core::words::listed;
use crate::platform::{CappedProcess, serve_capped};
use crate::verify::check::require;
use crate::verify::contract::ReadFile;

/// The URI that stands for the work tree's root. It has a folder, so that a `$ref` that leaves the root is detected.
const ROOT: &str = "file:///work-tree/";
const MAX_FILES: usize = 100;
const MAX_FAULTS: usize = 1000;

/// A JSON Schema: the path of a JSON, YAML or TOML file, or a table.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Schema {
    written: Written,
    #[serde(skip)]
    judge: Option<Judge>,
    /// The schema itself, and the files that it refers to.
    #[serde(skip)]
    documents: (Value, Files),
}

enum Judge {
    Here(Validator),
    /// Validates in a process with limits on time and memory. With references, a short schema can ask for endless work.
    Capped(Mutex<CappedProcess>),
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
            let error = match build(&base, &schema, &files) {
                Ok(validator) => {
                    let whole = serde_json::to_string(&(&base, &schema, &files))?;
                    let refers =
                        ["\"$ref\"", "\"$dynamicRef\"", "\"$recursiveRef\""].iter().any(|it| whole.contains(it));
                    let capped = || Judge::Capped(CappedProcess::new("fit-schema", whole).into());
                    self.judge = Some(if refers { capped() } else { Judge::Here(validator) });
                    self.documents = (schema, files);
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

    /// Lists the properties that the schema describes, each with the types that it may have.
    pub fn properties(&self) -> Vec<(String, Vec<String>)> {
        let (root, mut found) = (&self.documents.0, Vec::<(String, Vec<String>)>::new());
        for (part, document) in self.parts_of(root, root) {
            for (name, property) in part["properties"].as_object().into_iter().flatten() {
                let types = self.parts_of(property, document).into_iter().flat_map(|(part, _)| types_of(part));
                match found.iter_mut().find(|(known, _)| known == name) {
                    Some((_, known)) => known.extend(types),
                    None => found.push((name.clone(), types.collect())),
                }
            }
        }
        found
    }

    /// Lists `schema` and the schemas that it combines or refers to, each with the document that holds it.
    fn parts_of<'a>(&'a self, schema: &'a Value, document: &'a Value) -> Vec<(&'a Value, &'a Value)> {
        let (mut parts, mut next) = (vec![(schema, document)], 0);
        while let Some(&(part, document)) = parts.get(next).filter(|_| next < MAX_FILES) {
            let referred = part["$ref"].as_str().and_then(|reference| {
                let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
                let other = || {
                    self.documents
                        .1
                        .0
                        .iter()
                        .find(|(uri, _)| {
                            percent_decode_str(uri).decode_utf8_lossy().ends_with(file.trim_start_matches(['.', '/']))
                        })
                        .map(|(_, other)| other)
                };
                let document = if file.is_empty() { document } else { other()? };
                Some((document.pointer(pointer)?, document))
            });
            let combined = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| part[key].as_array()).flatten();
            parts.extend(combined.map(|inner| (inner, document)).chain(referred));
            next += 1;
        }
        parts
    }

    /// Fails the check unless the value fits.
    pub fn judge(&self, value: &Value) -> Result<()> {
        let faults = match self.judge.as_ref().context("the schema was not loaded")? {
            Judge::Here(validator) => faults(validator, value),
            Judge::Capped(process) => {
                let answer = process.lock().expect("a panic ends the program").ask(&value.to_string())?;
                let advice = || format!("{self} needs too much time or memory for this value: simplify its `$ref`s");
                serde_json::from_str(&answer.with_context(advice)?)?
            }
        };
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

fn build(base: &str, schema: &Value, files: &Files) -> Result<Validator, ValidationError<'static>> {
    jsonschema::options().should_validate_formats(true).with_base_uri(base).with_retriever(files.clone()).build(schema)
}

fn faults(validator: &Validator, value: &Value) -> String {
    listed(validator.iter_errors(value).take(MAX_FAULTS).map(|error| describe(&error)))
}

/// Runs in the process that `Judge::Capped` starts, and answers its requests.
pub fn serve_schema() -> Result<()> {
    let prepare = |whole: &str| {
        let (base, schema, files): (String, Value, Files) = serde_json::from_str(whole)?;
        build(&base, &schema, &files).map_err(|error| anyhow!(describe(&error)))
    };
    serve_capped(prepare, |validator, line| {
        Ok(serde_json::to_string(&faults(validator, &serde_json::from_str(line)?))?)
    })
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

#[derive(Clone, Default, Serialize, Deserialize)]
struct Files(HashMap<String, Value>);

impl Retrieve for Files {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        Ok(self.0.get(uri.as_str()).ok_or("not loaded")?.clone())
    }
}

/// Lists the types that a schema names, or that its other keys imply.
fn types_of(schema: &Value) -> Vec<String> {
    let stated = schema["type"].as_array().into_iter().flatten().chain([&schema["type"]]).filter_map(Value::as_str);
    let values = schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"));
    let of_values = values.filter_map(|value| match value {
        Value::Number(_) => Some("number"),
        Value::Bool(_) => Some("boolean"),
        _ => None,
    });
    let has_bounds = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]
        .iter()
        .any(|key| schema.get(key).is_some());
    stated.chain(of_values).chain(has_bounds.then_some("number")).map(String::from).collect()
}
