//! Checks that this repository's contracts are valid and approved, and have all that they need to run.

use std::collections::BTreeSet;
use std::path::Path;

use crate::clients::{Component, Diagnosis, Setup};
use crate::core::words::listed_if_any;
use crate::platform::{WorkTree, top_of};
use crate::storage::journal::Store;
use crate::verify::check::project_has;
use crate::verify::contract::{ContractFolders, approved_at, load};
use crate::verify::kinds::{Contract, Kind};
use crate::verify::task::timeout_mismatch;
use crate::verify::versions::try_confinement;

const CONTRACT: Component = Component("contract");
const SANDBOX: Component = Component("sandbox");

pub fn examine(store: &Store, tree: &WorkTree, project: &Path, setup: &Setup) -> Vec<Diagnosis> {
    let folders = ContractFolders::of(tree);
    let (mut findings, mut needs_confinement) = (Vec::new(), false);
    for task in folders.tasks() {
        match load::<Box<dyn Kind>>(&folders, &task) {
            Ok(contract) => {
                needs_confinement |= contract.iter().flat_map(Contract::needs).any(|needs| needs.confinement);
                findings.extend(contract.iter().flat_map(|it| examine_one(it, store, tree, project, setup)))
            }
            Err(error) => findings.push(CONTRACT.broken(
                format!("{task} is not valid: {error:#}"),
                format!("correct it, and run `donewatch allow {task}`"),
            )),
        }
    }
    if findings.is_empty() {
        findings.push(CONTRACT.ok("this folder has no contract, so no work is checked: `donewatch init` writes one"));
    }
    findings.extend(needs_confinement.then(confinement));
    findings
}

fn confinement() -> Diagnosis {
    match try_confinement() {
        Ok(()) => SANDBOX.ok("old tests and old code run in a sandbox"),
        Err(cause) => SANDBOX.warning(
            format!("this system has no sandbox for old tests and old code, so work that needs them goes to review: {cause:#}"),
            "enable that feature of the system. In a throwaway container, you can instead add `confine = false` to the `tests` check",
        ),
    }
}

fn examine_one(contract: &Contract, store: &Store, tree: &WorkTree, project: &Path, setup: &Setup) -> Vec<Diagnosis> {
    let task = &contract.frozen.task;
    let mut findings = Vec::new();
    if approved_at(store, tree, &contract.frozen).is_none() {
        let fix = format!("read the contract, and run `donewatch allow {task}` in a terminal of your own");
        findings.push(CONTRACT.broken(format!("the current version of {task} is not approved"), fix));
    }
    let git = top_of(&tree.root).join(".git").exists().then(|| "git".to_owned());
    let programs: BTreeSet<_> = contract.needs().flat_map(|needs| needs.programs).chain(git).collect();
    findings.extend(
        listed_if_any(programs.iter().filter(|program| setup.lacks(program) && !project_has(&tree.root, program))).map(
            |missing| {
                CONTRACT.broken(
                    format!("{task} needs programs that are not on the client's PATH: {missing}"),
                    "install them, or add their folder to the PATH that the client uses",
                )
            },
        ),
    );
    findings.extend(timeout_mismatch(contract, project).map(|mismatch| {
        let (found, fix) = mismatch.rsplit_once(". ").unwrap_or((&mismatch, ""));
        CONTRACT.broken(found, fix)
    }));
    if findings.is_empty() {
        findings.push(CONTRACT.ok(format!("{task} is valid and approved")));
    }
    findings
}
