//! Applies a package's own default contract to any session that changes that package.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::checks::run_all;
use crate::core::record::{CheckOutcome, CheckResult, DEFAULT_TASK, Doubt};
use crate::platform::{WorkTree, relative, resolve};
use crate::storage::journal::Store;
use crate::verify::check::{CheckContext, CommandRunner, RunOptions};
use crate::verify::contract::{ContractFolders, FOLDER, approved_at, load_existing};
use crate::verify::kinds::Contract;
use crate::verify::task::CheckReport;
use crate::work::author::Author;
use crate::work::baseline::{Baseline, CheckedFolder, Observation};

/// The suffix of the names of a package's checks. It leaves out the folder, since the journal keeps these names.
const SUFFIX: &str = "of a package";

pub struct Package {
    pub root: PathBuf,
    contract: Result<Contract>,
}

/// Lists the changed packages that have a default contract. With no session, contracts need no approval, so a package
/// is left out if the work has changed its contracts.
pub fn changed_packages(
    place: &CheckedFolder,
    seen: &Observation,
    store: &Store,
    needs_approval: bool,
) -> Vec<Package> {
    let files = Vec::from_iter(
        seen.files()
            .filter(|(_, change)| change.author() == Author::Session)
            .map(|(path, _)| resolve(&place.root, path)),
    );
    let folders = BTreeSet::from_iter(
        files.iter().flat_map(|file| file.ancestors().skip(1).take_while(|folder| !place.root.starts_with(folder))),
    );
    let is_kept = |root: &&&Path| needs_approval || !files.iter().any(|file| file.starts_with(root.join(FOLDER)));
    let roots =
        folders.iter().filter(|root| root.join(FOLDER).join(format!("{DEFAULT_TASK}.toml")).exists()).filter(is_kept);
    let package = |root: &&Path| {
        let tree = WorkTree::around_real(root);
        let contract = load_existing(&ContractFolders::of(&tree), DEFAULT_TASK).and_then(|contract: Contract| {
            let is_approved = !needs_approval || approved_at(store, &tree, &contract.frozen).is_some();
            ensure!(is_approved, "its contract is not approved: read it, and run `donewatch allow` in that folder");
            Ok(contract)
        });
        Package { root: root.to_path_buf(), contract }
    };
    roots.map(package).collect()
}

impl Package {
    pub fn runs_tests(&self) -> bool {
        self.contract.as_ref().is_ok_and(|contract| !contract.test_scopes(&self.root, true).is_empty())
    }

    pub fn judge(
        &self,
        outer: &CheckedFolder,
        baseline: &Baseline,
        seen: &Observation,
        options: RunOptions,
    ) -> Vec<CheckReport> {
        let mut reports = match &self.contract {
            Ok(contract) => self.run(contract, outer, baseline, &seen.rooted_at(&outer.root, &self.root), options),
            Err(error) => {
                let result =
                    CheckResult { doubt: Some(Doubt::Unchecked), ..CheckResult::new("contract", CheckOutcome::Error) };
                vec![CheckReport {
                    found: format!("{error:#}"),
                    expected: "its own contract passes".into(),
                    ..result.into()
                }]
            }
        };
        for report in &mut reports {
            report.result.name += &format!(" {SUFFIX}");
            report.found = format!("{}: {}", relative(&outer.root, &self.root).display(), report.found);
        }
        reports
    }

    fn run(
        &self,
        contract: &Contract,
        outer: &CheckedFolder,
        baseline: &Baseline,
        seen: &Observation,
        options: RunOptions,
    ) -> Vec<CheckReport> {
        let place = &CheckedFolder { root: self.root.clone(), scratch: outer.scratch.clone() };
        let context = CheckContext {
            declared_files: contract.watched_files().outputs.iter().map(|path| self.root.join(path)).collect(),
            place,
            baseline,
            observation: seen,
            runner: CommandRunner::new(
                &self.root,
                seen.changes.as_ref().ok().map(|changes| changes.base.as_str()),
                options,
            ),
            is_named: Box::new(|_| true),
            test_scopes: contract.test_scopes(&self.root, true),
            tested_packages: Vec::new(),
            is_of_a_package: true,
            has_edited_unseen_files: false,
            leniency: Default::default(),
            outputs_read: Default::default(),
        };
        run_all(contract, &context, options).0
    }
}
