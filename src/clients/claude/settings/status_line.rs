//! Puts `donewatch statusline` in the client's status line, and restores the user's own line at uninstall.
//! The command holds all that this needs: `--after` has the user's line, and `--added` the key that donewatch added.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jsonc_parser::json;
use serde_json::Value;

use crate::clients::settings::{Document, value_of};

const KEY: &str = "statusLine";
/// The key that sets a timer. Without it the client redraws the line only after a message, and a verdict comes later.
const TIMER: &str = "refreshInterval";
const SECONDS: u64 = 3;

fn own_words(settings: &Value) -> Option<Vec<String>> {
    let words = shlex::split(settings[KEY]["command"].as_str()?)?;
    let [program, verb, flags @ ..] = &words[..] else { return None };
    let has_only_flags = flags.chunks(2).all(|pair| ["--after", "--added"].contains(&pair[0].as_str()));
    (Path::new(program).ends_with("donewatch") && verb == "statusline" && has_only_flags).then_some(words)
}

fn flag(words: &[String], name: &str) -> Option<String> {
    words[2..].chunks(2).find(|pair| pair[0] == name)?.get(1).cloned()
}

pub(super) fn is_ours(settings: &Value) -> bool {
    own_words(settings).is_some()
}

/// Returns the user's own status line command, whether or not donewatch's command wraps it.
pub fn users_line(settings: &Value) -> Option<String> {
    own_words(settings).map_or_else(|| settings[KEY]["command"].as_str().map(str::to_owned), |it| flag(&it, "--after"))
}

pub(super) fn remove(text: &str) -> Result<String> {
    let Some(words) = own_words(&value_of(text)?) else { return Ok(text.to_owned()) };
    let (document, added) = (Document::parse(text)?, flag(&words, "--added"));
    let line = document.object().object_value_or_set(KEY);
    match flag(&words, "--after").filter(|_| added.as_deref() != Some(KEY)) {
        None => document.object().get(KEY).into_iter().for_each(|it| it.remove()),
        Some(theirs) => {
            line.get("command").into_iter().for_each(|it| it.set_value(theirs.as_str().into()));
            line.get(TIMER).into_iter().filter(|_| added.is_some()).for_each(|it| it.remove());
        }
    }
    document.text()
}

/// Puts donewatch's command in the status line. `inherited` is the line of a settings file that this one overrules.
pub fn set(text: &str, program: &Path, inherited: Option<&str>) -> Result<String> {
    let (before, program) = (value_of(text)?, program.to_str().context("donewatch's path is not UTF-8")?);
    if own_words(&before).is_some_and(|words| words[0] == program) {
        return Ok(text.to_owned());
    }
    let text = remove(text)?;
    let (settings, document) = (value_of(&text)?, Document::parse(&text)?);
    let theirs = users_line(&settings);
    ensure!(theirs.is_some() || settings.get(KEY).is_none(), "its \"{KEY}\" has no command");
    let added = if theirs.is_none() { Some(KEY) } else { settings[KEY].get(TIMER).is_none().then_some(TIMER) };
    let flags = [
        ("--after", theirs.as_deref().or(inherited)),
        ("--added", added.filter(|_| theirs.is_some() || inherited.is_some())),
    ];
    let flags = flags.into_iter().filter_map(|(name, value)| Some([name, value?])).flatten();
    let command = shlex::try_join([program, "statusline"].into_iter().chain(flags))?;
    match document.object().object_value(KEY) {
        None => drop(
            document.object().append(KEY, json!({ "type": "command", "command": command, "refreshInterval": SECONDS })),
        ),
        Some(line) => {
            line.get("command").into_iter().for_each(|it| it.set_value(command.as_str().into()));
            added.into_iter().for_each(|timer| drop(line.append(timer, SECONDS.into())));
        }
    }
    document.text()
}
