//! The contract of `done:"COMMAND"`: something has changed, and that command passes.

use anyhow::Result;

use super::approval::approved_commands;
use super::load::load_existing;
use super::model::{CheckSpec, ContractOf, FrozenContract};
use super::sources::{ContractFolders, LooseContract};
use crate::core::record::{BindingProblem, TYPED_TASK};
use crate::platform::WorkTree;
use crate::storage::config::{CommandLine, SourceFile};
use crate::storage::journal::Store;

const WAITING: &str = "a command that awaits approval";

#[derive(Debug, thiserror::Error)]
#[error("{advice}")]
pub struct Refusal {
    pub problem: BindingProblem,
    advice: String,
}

pub fn typed_contract<K: CheckSpec>(
    words: &[String],
    store: &Store,
    tree: &WorkTree,
) -> Result<ContractOf<K>, Refusal> {
    let bad = |advice| Refusal { problem: BindingProblem::BadContract, advice };
    if words.is_empty() {
        let advice = "your prompt's command has an unclosed quote, a backtick, or over 4,096 bytes. Correct it, and send the prompt again.";
        return Err(bad(advice.into()));
    }
    if !approved_commands(store, tree).iter().any(|start| words.starts_with(start)) {
        let start = CommandLine::of_words(likely_start(words).to_vec()).to_string();
        let start = shlex::try_quote(&start).unwrap_or_default();
        let advice = format!(
            "your prompt's command is not approved in this repository. Run `donewatch allow --command {start}` in a terminal, and then send the prompt again."
        );
        return Err(Refusal { problem: BindingProblem::NotApproved, advice });
    }
    contract_of(words, TYPED_TASK, tree).map_err(|error| bad(format!("{error:#}")))
}

/// Builds a placeholder contract for a command that is not approved, since such a command is never stored.
/// The placeholder always fails.
pub fn contract_in_waiting<K: CheckSpec>(tree: &WorkTree) -> Result<ContractOf<K>> {
    contract_of(&["false".into()], WAITING, tree)
}

pub fn is_in_waiting(contract: &FrozenContract) -> bool {
    contract.contracts.values().any(|source| source.origin == WAITING)
}

fn contract_of<K: CheckSpec>(words: &[String], origin: &str, tree: &WorkTree) -> Result<ContractOf<K>> {
    let run = toml::Value::from(words.to_vec());
    let text = format!(
        "check = [{{ name = 'something changed', kind = 'changed', paths = ['**'] }}, \
         {{ name = '{TYPED_TASK}', kind = 'command', run = {run} }}]"
    );
    let (source, folders) = (SourceFile { origin: origin.into(), text }, &ContractFolders::of(tree));
    load_existing(&LooseContract { task: TYPED_TASK, source, folder: None, folders }, TYPED_TASK)
}

/// Returns the first words of a command, such as `cargo test` or `python -m pytest`, to suggest for approval.
/// Approving `cargo` or `python` alone would approve far more.
fn likely_start(words: &[String]) -> &[String] {
    let is_a_name = |word: &String| word.chars().all(|it| it.is_alphanumeric() || "-_".contains(it));
    let length = match &words[1..] {
        [verb, _, ..] if ["-m", "-c", "run", "exec"].contains(&verb.as_str()) => 3,
        [_, ..] if ["sh", "bash", "python", "python3", "node"].contains(&words[0].as_str()) => 2,
        [verb, ..] if is_a_name(verb) && !verb.starts_with('-') => 2,
        _ => 1,
    };
    &words[..length]
}

/// Returns a warning if the command has a shell operator, since no shell will read it.
pub fn shell_warning(words: &[String]) -> Option<String> {
    let operator =
        words.iter().find(|word| ["&&", "||", "|", ">", "<"].contains(&word.as_str()) || word.ends_with(';'))?;
    Some(format!(
        "your prompt's command does not run in a shell, so `{operator}` is passed as an argument. To run several commands, write a contract."
    ))
}
