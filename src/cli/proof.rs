//! `donewatch proof`: the evidence for a branch's work, for a pull request.

use anyhow::{Result, ensure};

use super::exit::Exit;
use super::{output, session_argument};
use crate::core::state::{Reason, State};
use crate::observe::sessions::SessionReader;
use crate::ship::{BranchWork, proof_of};
use crate::view::plain;
use crate::view::proof::Proof;

/// Check a branch, and print the results as Markdown for a pull request
#[derive(clap::Args)]
#[command(after_help = "\
Exit codes:
  0 complete, 1 outcome_missing, 2 usage error or no results, 3 uncertain

Example:
  donewatch proof
  donewatch proof night/dates")]
pub struct Args {
    /// Use the work of this session or branch [default: the current branch]
    #[arg(add = session_argument::candidates())]
    session: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let reader = SessionReader::locate()?;
    let proof = with_progress(&reader, &BranchWork::named(&reader, args.session.as_deref())?)?;
    let has_no_work = proof.base.is_some() && proof.base == proof.commit && proof.uncommitted.is_empty();
    ensure!(
        !has_no_work || proof.state != State::OutcomeMissing || args.session.is_some(),
        "this branch has no changes yet, so there is nothing to check"
    );
    output::print(proof.markdown())?;

    if proof.reason == Some(Reason::NeedsReview) {
        output::remark("\nTo review these findings, run `donewatch review`.");
    }
    Ok(proof.state.into())
}

pub fn with_progress(reader: &SessionReader, work: &BranchWork) -> Result<Proof> {
    let spinner = output::spinner();
    let proof = proof_of(reader, work, &|name| spinner.set_message(format!("checking the branch: {}", plain(name))));
    spinner.finish_and_clear();
    proof
}
