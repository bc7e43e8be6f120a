//! Requires a review of any change to the contracts, when the work is judged by the contracts of an earlier commit.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::core::record::{CheckOutcome, CheckResult, Doubt, sha256_hex};
use crate::core::words::listed_if_any;
use crate::platform::{TemporaryFolder, WorkTree, relative, resolve, top_of};
use crate::storage::config::decode;
use crate::verify::check::{Excerpt, Finding, Severity};
use crate::verify::contract::{ContractFolders, FOLDER, FrozenContract, is_among_contracts, load, meaning_of};
use crate::verify::kinds::Contract;
use crate::verify::task::{CheckReport, diff_of};
use crate::work::baseline::{Baseline, CheckedFolder};

/// Reports changed contracts as a check of its own. Returns `None` if each contract means what it did at `revision`.
pub fn review_of_contracts(tree: &WorkTree, revision: &str, contract: &FrozenContract) -> Result<Option<CheckReport>> {
    let root = &tree.root;
    let scratch = TemporaryFolder::new()?;
    let place = &CheckedFolder { root: root.into(), scratch: scratch.path.clone() };
    let (changes, mut findings) = (Baseline::of_revision(place, Some(revision))?.changes(place)?, Vec::new());
    let is_of_a_contract = |path: &Path| {
        is_among_contracts(path) || contract.files.keys().any(|name| path == Path::new(name.trim_start_matches("./")))
    };
    for (path, change) in changes.files.iter().filter(|(path, _)| is_of_a_contract(path)) {
        let sides = [
            change.before.as_ref().map(|file| file.read(&place.kept())).transpose()?,
            std::fs::read(root.join(path)).ok(),
        ];
        let is_toml = path.extension().is_some_and(|ending| ending == "toml");
        let [old, new] = sides.map(|bytes| {
            bytes.map(|bytes| if is_toml { meaning_of(&decode(&bytes)) } else { sha256_hex(bytes).into() })
        });
        if old != new {
            let (name, text) = (path.display().to_string(), diff_of(&changes, place, |other| other == &**path));
            let file = relative(top_of(root), &resolve(root, path)).display().to_string();
            let finding =
                Finding::new("contract_changed", Severity::Review, name.clone(), &json!([old, new]).to_string());
            findings.push(Finding {
                excerpt: Some(Excerpt { file, line: 1, text }),
                ..finding.saying(&format!("the work changes {name}"))
            });
        }
    }
    let expected = format!("no contract has changed since {revision}");
    // An invalid contract fails here. Once merged, it would fail every later pull request, even its own repair.
    let folders = ContractFolders::of(tree);
    let is_changed = |task: &String| findings.iter().any(|finding| finding.subject == format!("{FOLDER}/{task}.toml"));
    let loads = |task: String| load(&folders, &task).map(|_: Option<Contract>| ());
    if let Err(error) = folders.tasks().into_iter().filter(is_changed).try_for_each(loads) {
        let (result, found) = (
            CheckResult::new("the contracts", CheckOutcome::Failed),
            format!("a changed contract is not valid: {error:#}"),
        );
        return Ok(Some(CheckReport { kind: "contract".into(), expected, found, ..result.into() }));
    }
    let result =
        CheckResult { doubt: Some(Doubt::NeedsReview), ..CheckResult::new("the contracts", CheckOutcome::Error) };
    Ok(listed_if_any(findings.iter().map(|finding| &finding.subject)).map(|files| CheckReport {
        kind: "contract".into(),
        expected,
        found: format!("the work changes {files}"),
        diff: Some(findings.iter().flat_map(|finding| &finding.excerpt).map(|excerpt| &*excerpt.text).collect()),
        findings,
        ..result.into()
    }))
}
