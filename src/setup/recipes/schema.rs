//! The JSON Schema of a contract, which gives editors completion.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::verify::contract::Header;
use crate::verify::kinds::schemas;

/// What each recipe's `#:schema` line names.
pub const SCHEMA_FILE: &str = "contract.schema.json";

pub fn contract_schema() -> String {
    let mut generator = SchemaSettings::draft07().into_generator();
    let checks: Vec<_> = schemas(&mut generator).into_iter().map(|(kind, keys)| check(kind, keys.into())).collect();
    let mut schema = Value::from(generator.into_root_schema_for::<Header>());
    schema["title"] = "donewatch contract".into();
    schema["properties"]["check"] =
        json!({"description": "What must hold.", "type": "array", "items": {"oneOf": checks}});
    schema.sort_all_objects();
    format!("{schema:#}\n")
}

fn check(kind: &str, mut schema: Value) -> Value {
    schema["properties"]["name"] = json!({"description": "What to call this check.", "type": "string"});
    schema["properties"]["kind"] = json!({"description": schema["description"], "const": kind});
    let mut required = vec!["name".into(), "kind".into()];
    required.extend(schema["required"].as_array().into_iter().flatten().cloned());
    schema["required"] = Value::Array(required);
    schema
}
