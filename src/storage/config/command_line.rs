//! A command as a person writes it in a TOML file.

use std::fmt;
use std::process::Command;

use schemars::JsonSchema;
use serde::Deserialize;

/// A line for `sh`, or a program and its arguments, which no shell reads.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(with = "Written")]
pub struct CommandLine(Written);

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "write a shell line in quotes, or a list such as [\"cargo\", \"test\"]")]
enum Written {
    Shell(String),
    Words(Vec<String>),
}

impl TryFrom<Written> for CommandLine {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let line = Self(written);
        if line.words().is_empty() { Err("the command is empty: write one") } else { Ok(line) }
    }
}

impl CommandLine {
    pub fn of_words(words: Vec<String>) -> Self {
        Self(Written::Words(words))
    }

    pub fn of_shell_text(line: String) -> Self {
        Self(Written::Shell(line))
    }

    pub fn command(&self) -> Command {
        let (program, arguments) = match &self.0 {
            // In a script of several lines, a failure must not be hidden by the line after it.
            Written::Shell(line) => ("/bin/sh", vec![if line.trim().contains('\n') { "-ec" } else { "-c" }, line]),
            Written::Words(words) => (words[0].as_str(), words[1..].iter().map(String::as_str).collect()),
        };
        let mut command = Command::new(program);
        command.args(arguments);
        command
    }

    /// Lists the programs that the command is sure to look for, as far as that can be told without running it.
    pub fn programs(&self) -> Vec<String> {
        let line = match &self.0 {
            Written::Words(words) => return words[..1].to_vec(),
            Written::Shell(line) => line.trim_start().lines().next().unwrap_or_default(),
        };
        let words = shlex::split(line).filter(|_| !line.contains("||") && !line.contains("PATH=")).unwrap_or_default();
        let is_plain = |word: &&String| word.chars().all(|c| c.is_alphanumeric() || "/._+-".contains(c));
        let heads = words.split(|word| word == "&&").filter_map(|words| words.iter().find(|word| !word.contains('=')));
        // `.`, `source` and `eval` can change the PATH, so the programs after them are left out.
        heads
            .take_while(is_plain)
            .take_while(|word| ![".", "source", "eval"].contains(&word.as_str()))
            .cloned()
            .collect()
    }

    /// Splits the command into words, roughly as a shell would, but expands nothing.
    pub fn words(&self) -> Vec<String> {
        match &self.0 {
            Written::Shell(line) => {
                shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect())
            }
            Written::Words(words) => words.clone(),
        }
    }
}

impl fmt::Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Written::Shell(line) => f.write_str(line.trim()),
            Written::Words(words) => {
                f.write_str(&shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" ")))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_programs_that_are_sure_to_be_looked_for_are_named() {
        let cases = [
            ("CI=1 cargo test && cd web && npm test", "cargo cd npm"),
            (". venv/bin/activate && pytest", ""),
            ("PATH=tools:$PATH lint", ""),
            ("fdfind x || fd x", ""),
            ("\"$PYTHON\" -m pytest", ""),
            ("python3 - <<END\nimport os\nEND", "python3"),
        ];
        for (line, programs) in cases {
            assert_eq!(CommandLine(Written::Shell(line.into())).programs().join(" "), programs, "{line}");
        }
    }
}
