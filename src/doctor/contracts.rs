//! This repository's contracts: valid, approved, and with all that they need to run.

use std::collections::BTreeSet;

use super::finding::{Finding, Link, listed};
use super::setup::Setup;
use crate::contract::{Folders, approved_at, load};
use crate::journal::Store;
use crate::process::{WorkTree, top_of};
use crate::verify::{Contract, project_has, timeout_mismatch};

const CONTRACT: Link = Link("contract");

pub fn examine(store: &Store, tree: &WorkTree, setup: &Setup) -> Vec<Finding> {
    let shelf = Folders::of(tree);
    let mut findings = Vec::new();
    for task in shelf.tasks() {
        match load(&shelf, &task) {
            Ok(contract) => findings.extend(contract.iter().flat_map(|it| examine_one(it, store, tree, setup))),
            Err(error) => findings.push(CONTRACT.broken(
                format!("{task} is not valid: {error:#}"),
                format!("correct it, and run `donewatch allow {task}`"),
            )),
        }
    }
    if findings.is_empty() {
        findings.push(CONTRACT.ok("none here, so turns end unchecked; `donewatch init` writes one"));
    }
    findings
}

fn examine_one(contract: &Contract, store: &Store, tree: &WorkTree, setup: &Setup) -> Vec<Finding> {
    let task = &contract.frozen.task;
    let mut findings = Vec::new();
    if approved_at(store, tree, &contract.frozen.hash()).is_none() {
        let fix = format!("read it, and run `donewatch allow {task}` outside Claude Code");
        findings.push(CONTRACT.broken(format!("{task} is not approved as it now stands"), fix));
    }
    let git = top_of(&tree.root).join(".git").exists().then(|| "git".to_owned());
    let programs: BTreeSet<_> = contract.checks.iter().flat_map(|check| check.spec.programs()).chain(git).collect();
    findings.extend(
        listed(programs.iter().filter(|program| setup.lacks(program) && !project_has(&tree.root, program))).map(
            |missing| {
                CONTRACT.broken(
                    format!("{task} needs what is not on the hook's PATH: {missing}"),
                    "install it, or add its folder to the PATH that the client starts with or sets in `env`",
                )
            },
        ),
    );
    findings.extend(timeout_mismatch(contract, &setup.project).map(|mismatch| {
        let (found, fix) = mismatch.split_once(". ").unwrap_or((&mismatch, ""));
        CONTRACT.broken(found, fix)
    }));
    if findings.is_empty() {
        findings.push(CONTRACT.ok(format!("{task} is valid and approved")));
    }
    findings
}
