//! Keeps the values of secret variables out of what a check reports. A test can have one in its name, as a parameter.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::core::words::pattern;
use crate::platform::files::names_in;
use crate::platform::top_of;

/// A shorter value, such as `test` or `true`, is too often an ordinary word.
const SHORTEST: usize = 8;
const SECRET_NAMES: [&str; 10] =
    ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "_PASS", "KEY", "CREDENTIAL", "AUTHORIZATION", "DSN", "WEBHOOK"];

static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)^\W*(?:export )?(\w+) *= *(?:"([^"]*)"|'([^']*)'|(\S+))"#));

/// The longest first, since one may hold another.
pub struct KnownSecrets(Vec<String>);

fn secret_in<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let password_in_address = || Some(value.split_once("://")?.1.rsplit_once('@')?.0.split_once(':')?.1);
    let name = name.to_uppercase();
    let is_named_so = SECRET_NAMES.iter().any(|word| name.contains(word)) && !value.starts_with('/');
    // `postgres://postgres:postgres@localhost` has none.
    let password = password_in_address().filter(|password| value.matches(password).count() == 1);
    is_named_so.then_some(value).or(password).filter(|secret| secret.len() >= SHORTEST)
}

impl KnownSecrets {
    /// From this process's variables, those that are `added`, and the `.env` files of the project and its repository.
    pub fn around<'a>(root: &Path, added: impl Iterator<Item = (&'a OsString, &'a OsString)>) -> Self {
        let variables = std::env::vars_os().chain(added.map(|(name, value)| (name.clone(), value.clone())));
        let mut secrets: Vec<String> =
            variables.filter_map(|(name, value)| secret_in(name.to_str()?, value.to_str()?).map(Into::into)).collect();
        for folder in root.ancestors().take_while(|folder| folder.starts_with(top_of(root))) {
            let names = names_in(folder).unwrap_or_default();
            let files = names.iter().filter(|name| name.starts_with(".env")).map(|name| folder.join(name));
            for text in files.filter(|file| file.is_file()).filter_map(|file| std::fs::read_to_string(file).ok()) {
                let pairs = ASSIGNMENT.captures_iter(&text).map(|found| found.extract().1);
                secrets.extend(pairs.filter_map(|[name, value]| secret_in(name, value).map(Into::into)));
            }
        }
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self(secrets)
    }

    pub fn hide_in(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"))
    }
}
