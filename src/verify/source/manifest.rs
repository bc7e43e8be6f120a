//! Separates the test settings in a manifest from the rest, such as its version and dependencies.

use serde_json::{Map, Value};

/// Returns `code` with the value that `tests` has at each dotted key, or None if they already agree.
/// Dependencies are added and never removed, so that the tests of both sides build.
fn splice(code: Value, tests: &Value, keys: &str) -> Option<Value> {
    let mut spliced = code.clone();
    let mut differs = false;
    for key in keys.split(' ') {
        let wanted = key.split('.').try_fold(tests, |value, part| value.get(part));
        if wanted == key.split('.').try_fold(&code, |value, part| value.get(part)) {
            continue;
        }
        let (tables, last) = key.rsplit_once('.').unwrap_or(("", key));
        let mut table = spliced.as_object_mut()?;
        for part in tables.split_terminator('.') {
            table = table.entry(part).or_insert(Map::new().into()).as_object_mut()?;
        }
        match (wanted, table.get_mut(last)) {
            (Some(Value::Object(more)), Some(Value::Object(all))) if last.ends_with("dependencies") => {
                all.extend(more.clone())
            }
            (None, _) if last.ends_with("dependencies") => {}
            (Some(wanted), _) => drop(table.insert(last.into(), wanted.clone())),
            (None, _) => drop(table.remove(last)),
        }
        differs = true;
    }
    differs.then_some(spliced)
}

pub fn splice_toml(code: &str, tests: &str, keys: &str) -> Option<String> {
    toml::to_string(&splice(toml::from_str(code).ok()?, &toml::from_str(tests).ok()?, keys)?).ok()
}

/// Returns `code` with the value that `tests` has at each top-level key, or None if they already agree.
/// The other members keep their exact text, since the order of keys can matter, as in `exports`.
pub fn splice_json(code: &str, tests: &str, keys: &[&str]) -> Option<String> {
    type Members<'a> = indexmap::IndexMap<String, &'a serde_json::value::RawValue>;
    let parse = |text| serde_json::from_str::<Members>(str::trim_start_matches(text, '\u{feff}')).ok();
    let (mut code, tests) = (parse(code)?, parse(tests)?);
    let value = |members: &Members, key: &str| serde_json::from_str::<Value>(members.get(key)?.get()).ok();
    if keys.iter().all(|key| value(&code, key) == value(&tests, key)) {
        return None;
    }
    code.retain(|key, _| !keys.contains(&key.as_str()));
    code.extend(tests.into_iter().filter(|(key, _)| keys.contains(&key.as_str())));
    serde_json::to_string_pretty(&code).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_test_settings_are_taken() {
        let (old, new) =
            ("v = 1\n[dev-dependencies]\na = '1'", "v = 2\n[tool.pytest]\nk = 1\n[dev-dependencies]\nb = '1'");
        let spliced = splice_toml(new, old, "tool.pytest dev-dependencies").unwrap();
        let wanted = "v = 2\n[tool]\n[dev-dependencies]\na = '1'\nb = '1'";
        assert_eq!(toml::from_str::<Value>(&spliced).unwrap(), toml::from_str::<Value>(wanted).unwrap());
        assert_eq!(splice_toml("v = 2", "v = 1", "tool.pytest"), None);
        let spliced = splice_json(r#"{"z": {"b":1,"a":2}, "jest": 1}"#, r#"{"z": 0}"#, &["jest"]).unwrap();
        assert_eq!(spliced.replace([' ', '\n'], ""), r#"{"z":{"b":1,"a":2}}"#);
    }
}
