//! Keeps the values of secret variables out of what a check reports. Even a test's name can hold one, as a parameter.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::core::words::pattern;
use crate::platform::files::names_in;
use crate::platform::top_of;
use crate::work::tree::is_cache;

/// The least length of a secret. A shorter value, such as `test` or `true`, is too often an ordinary word.
const SHORTEST: usize = 8;
const SECRET_NAMES: [&str; 10] =
    ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "_PASS", "KEY", "CREDENTIAL", "AUTHORIZATION", "DSN", "WEBHOOK"];

static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)^\W*(?:export )?(\w+) *= *(?:"([^"]*)"|'([^']*)'|(\S+))"#));

/// The secret values. `around` puts the longest first, since one value may contain another.
pub struct KnownSecrets(pub Vec<String>);

fn secret_in<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let password_in_address = || Some(value.split_once("://")?.1.rsplit_once('@')?.0.split_once(':')?.1);
    let name = name.to_uppercase();
    let is_named_so = SECRET_NAMES.iter().any(|word| name.contains(word)) && !value.starts_with('/');
    // A password that appears elsewhere in the address, as in `postgres://postgres:postgres@localhost`, is no secret.
    let password = password_in_address().filter(|password| value.matches(password).count() == 1);
    is_named_so.then_some(value).or(password).filter(|secret| secret.len() >= SHORTEST)
}

fn secrets_assigned_in(text: &str) -> impl Iterator<Item = String> {
    let pairs = ASSIGNMENT.captures_iter(text).map(|found| found.extract().1);
    pairs.filter_map(|[name, value]| secret_in(name, value).map(Into::into))
}

impl KnownSecrets {
    /// Collects the secrets in this process's variables, in the `added` variables, and in the `.env` files of the
    /// project and its repository.
    pub fn around<'a>(root: &Path, added: impl Iterator<Item = (&'a OsString, &'a OsString)>) -> Self {
        let variables = std::env::vars_os().chain(added.map(|(name, value)| (name.clone(), value.clone())));
        let mut secrets: Vec<String> =
            variables.filter_map(|(name, value)| secret_in(name.to_str()?, value.to_str()?).map(Into::into)).collect();
        for folder in root.ancestors().take_while(|folder| folder.starts_with(top_of(root))) {
            let names = names_in(folder).unwrap_or_default();
            let files = names.iter().filter(|name| name.starts_with(".env")).map(|name| folder.join(name));
            for text in files.filter(|file| file.is_file()).filter_map(|file| std::fs::read_to_string(file).ok()) {
                secrets.extend(secrets_assigned_in(&text));
            }
        }
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self(secrets)
    }

    /// Collects the values of the secret variables that the files assign.
    /// From a file whose name suggests a key or a credential, it also takes every long word.
    pub fn in_files(files: impl Iterator<Item = PathBuf>) -> Self {
        const MAX_BYTES: u64 = 64 << 10;
        let (holds_keys, long_word) =
            (pattern(r"(?i)\.(pem|key)$|credential|secret|token|^id_|^\.(npm|net|pypi)rc$"), pattern(r"[\w+/=-]{32,}"));
        let mut secrets = Vec::new();
        for file in files
            .filter(|file| !file.ancestors().any(is_cache) && file.metadata().is_ok_and(|file| file.len() <= MAX_BYTES))
        {
            let text = std::fs::read_to_string(&file).unwrap_or_default();
            secrets.extend(secrets_assigned_in(&text));
            if holds_keys.is_match(&file.file_name().unwrap_or_default().to_string_lossy()) {
                secrets.extend(long_word.find_iter(&text).map(|word| word.as_str().into()));
            }
        }
        Self(secrets)
    }

    pub fn hide_in(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"))
    }
}
