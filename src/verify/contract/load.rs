//! Assembles a contract from its file, those that it extends and those that it refers to.
//! Each file is read once, so the text that is hashed is the text that is parsed.

use anyhow::{Result, bail, ensure};

use super::model::{CheckSpec, ContractOf, FrozenContract, OnMissing, Service};
use super::parse::{Header, parse};
use super::sources::ContractSource;
use crate::core::record::Policy;
use crate::storage::config::{SourceError, SourceFile, TimeSpan};

const MAX_CHECKS: usize = 200;
const MAX_CHAIN: usize = 16;

/// Loads the contract of `task`. Returns None if there is no such contract.
pub fn load<K: CheckSpec>(folders: &dyn ContractSource, task: &str) -> Result<Option<ContractOf<K>>> {
    let Some(source) = folders.contract(task)? else { return Ok(None) };
    let mut contract = ContractOf {
        frozen: FrozenContract { task: task.to_owned(), ..FrozenContract::default() },
        description: None,
        policy: Policy::default(),
        on_missing: OnMissing::default(),
        max_blocks: 3,
        tell_agent: true,
        needs_change: true,
        services: Vec::new(),
        checks: Vec::new(),
    };
    contract.add_file(folders, task, &source)?;
    ensure!(!contract.checks.is_empty(), "{} has no checks, so it proves nothing: add a `[[check]]`", source.origin);
    ensure!(
        contract.checks.len() <= MAX_CHECKS,
        "{} is over the limit of {MAX_CHECKS} checks: split it",
        source.origin
    );
    Ok(Some(contract))
}

impl<K: CheckSpec> ContractOf<K> {
    fn add_file(&mut self, folders: &dyn ContractSource, task: &str, source: &SourceFile) -> Result<()> {
        let blame = |span, message: String| source.blame(SourceError::new(span, message));
        let (header, checks) = parse::<K>(source).map_err(|error| source.blame(error))?;
        self.frozen.contracts.insert(task.to_owned(), source.clone());
        if let Some(extends) = &header.extends {
            let parent = extends.get_ref().trim_end_matches(".toml");
            if self.frozen.contracts.contains_key(parent) || self.frozen.contracts.len() >= MAX_CHAIN {
                let message = format!("`extends` forms a cycle, or a chain of over {MAX_CHAIN} files: remove one");
                bail!(blame(extends.span(), message));
            }
            let Some(parent_source) = folders.contract(parent)? else {
                bail!(blame(extends.span(), format!("there is no contract `{parent}`: add .donewatch/{parent}.toml")));
            };
            self.add_file(folders, parent, &parent_source)?;
        }
        for service in &header.service {
            let Service { name, run, ready, .. } = service.get_ref();
            let fault = if name.is_empty()
                || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
            {
                Some("a service's name may have only letters, digits, `-` and `_`".into())
            } else if self.services.iter().any(|other| other.name.eq_ignore_ascii_case(name)) {
                Some(format!("two services are called \"{name}\": rename one"))
            } else {
                ready
                    .as_ref()
                    .filter(|path| !path.starts_with('/'))
                    .map(|path| format!("`ready` is a path: write \"/{path}\""))
            };
            if let Some(message) = fault {
                bail!(blame(service.span(), message));
            }
            // The service's scripts are frozen with the contract, so that the approval covers them.
            for script in run
                .words()
                .iter()
                .map(|word| word.trim_start_matches("./"))
                .filter(|word| word.starts_with(".donewatch/"))
            {
                self.frozen.files.extend(folders.file(script).ok().flatten().map(|source| (script.to_owned(), source)));
            }
            self.services.push(service.get_ref().clone());
        }
        self.take_settings(header);
        for (span, mut check) in checks {
            if self.checks.iter().any(|other| other.name == check.name) {
                bail!(blame(span, format!("two checks are called \"{}\": rename one", check.name)));
            }
            if let Some(name) =
                check.spec.service().filter(|name| self.services.iter().all(|service| service.name != *name))
            {
                bail!(blame(
                    span,
                    format!(
                        "check \"{}\": there is no service \"{name}\": add a `[[service]]` of that name",
                        check.name
                    )
                ));
            }
            let files = &mut self.frozen.files;
            let mut read = |path: &str| {
                if !files.contains_key(path) {
                    files.extend(folders.file(path)?.map(|source| (path.to_owned(), source)));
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
        policy.lease = header.lease.map(TimeSpan::millis).or(policy.lease);
        policy.background_lease = header.background_lease.map(TimeSpan::millis).or(policy.background_lease);
        policy.ignores_background = header.wait_for_background.map_or(policy.ignores_background, |waits| !waits);
        policy.budget = header.budget_usd.map(|budget| budget.0).or(policy.budget);
        self.on_missing = header.on_missing.unwrap_or(self.on_missing);
        self.max_blocks = header.max_blocks.unwrap_or(self.max_blocks);
        self.tell_agent = header.tell_agent.unwrap_or(self.tell_agent);
        self.needs_change = header.needs_change.unwrap_or(self.needs_change);
        self.description = header.description;
    }
}

/// Loads a contract whose file was there a moment ago. A missing file is an error.
pub fn load_existing<K: CheckSpec>(folders: &dyn ContractSource, task: &str) -> Result<ContractOf<K>> {
    load(folders, task)?.ok_or_else(|| anyhow::anyhow!("the contract's file is gone"))
}
