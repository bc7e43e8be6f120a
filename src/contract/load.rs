//! Assembles a contract from its file, those that it extends and those that it refers to.
//! Each file is read once, so the text that is hashed is the text that is parsed.

use anyhow::{Result, bail, ensure};

use super::parse::{Header, parse};
use super::{CheckSpec, Contract, Frozen, OnMissing, Shelf};
use crate::config::{Flaw, Source, Span};
use crate::record::Policy;

const MAX_CHECKS: usize = 200;
const MAX_CHAIN: usize = 16;

/// Gives the text of a file, and makes it part of the contract. None if there is no such file.
pub type ReadFile<'a> = dyn FnMut(&str) -> Result<Option<Source>> + 'a;

/// None if the shelf has no contract for the task.
pub fn load<K: CheckSpec>(shelf: &dyn Shelf, task: &str) -> Result<Option<Contract<K>>> {
    let Some(source) = shelf.contract(task)? else { return Ok(None) };
    let mut contract = Contract {
        frozen: Frozen { task: task.to_owned(), ..Frozen::default() },
        description: None,
        policy: Policy::default(),
        on_missing: OnMissing::default(),
        max_blocks: 3,
        checks: Vec::new(),
    };
    contract.add_file(shelf, task, &source)?;
    ensure!(!contract.checks.is_empty(), "{} has no checks, so it proves nothing: add a `[[check]]`", source.origin);
    ensure!(
        contract.checks.len() <= MAX_CHECKS,
        "{} is over the limit of {MAX_CHECKS} checks: split it",
        source.origin
    );
    Ok(Some(contract))
}

impl<K: CheckSpec> Contract<K> {
    fn add_file(&mut self, shelf: &dyn Shelf, task: &str, source: &Source) -> Result<()> {
        let blame = |span, message: String| source.blame(Flaw::new(span, message));
        let (header, checks) = parse::<K>(source).map_err(|flaw| source.blame(flaw))?;
        self.frozen.contracts.insert(task.to_owned(), source.clone());
        if let Some(extends) = &header.extends {
            let parent = extends.get_ref().trim_end_matches(".toml");
            if self.frozen.contracts.contains_key(parent) || self.frozen.contracts.len() >= MAX_CHAIN {
                let message = format!("`extends` runs in a circle, or through over {MAX_CHAIN} files: remove one");
                bail!(blame(extends.span(), message));
            }
            let Some(parent_source) = shelf.contract(parent)? else {
                bail!(blame(extends.span(), format!("there is no contract `{parent}`: add .donewatch/{parent}.toml")));
            };
            self.add_file(shelf, parent, &parent_source)?;
        }
        self.take_settings(header);
        for (span, mut check) in checks {
            if self.checks.iter().any(|other| other.name == check.name) {
                bail!(blame(span, format!("two checks are called \"{}\": rename one", check.name)));
            }
            let files = &mut self.frozen.files;
            let mut read = |path: &str| {
                if !files.contains_key(path) {
                    files.extend(shelf.file(path)?.map(|source| (path.to_owned(), source)));
                }
                Ok(files.get(path).cloned())
            };
            check
                .spec
                .prepare(&mut read)
                .map_err(|error| blame(span, format!("check \"{}\": {error:#}", check.name)))?;
            self.checks.push(check);
        }
        Ok(())
    }

    fn take_settings(&mut self, header: Header) {
        let policy = &mut self.policy;
        policy.lease = header.lease.map(Span::millis).or(policy.lease);
        policy.background_lease = header.background_lease.map(Span::millis).or(policy.background_lease);
        policy.ignores_background = header.wait_for_background.map_or(policy.ignores_background, |waits| !waits);
        policy.budget = header.budget_usd.map(|budget| budget.0).or(policy.budget);
        self.on_missing = header.on_missing.unwrap_or(self.on_missing);
        self.max_blocks = header.max_blocks.unwrap_or(self.max_blocks);
        self.description = header.description;
    }
}
