//! One bounded step for a session, by hand.

use std::env;

use anyhow::{Context, Result};

use super::recovery::line_for;
use super::supervisor::Supervisor;
use super::{Bounds, Outcome, Surroundings};
use crate::claude::launch::{Client, Launch, began_in};
use crate::journal::Follower;
use crate::record::{Intervention, Run, SessionId};
use crate::state::{Reason, State};
use crate::survey::Sighting;
use crate::verify::{Occasion, TaskFolder, check_again_if_outdated, is_outdated};

pub fn nudge(id: SessionId, client: Client, around: Surroundings) -> Result<Outcome> {
    let (survey, store) = (around.survey, &around.survey.store);
    let mut sighting = survey.look(&mut Follower::new(id))?;
    if !sighting.session.is_supervised()
        && check_again_if_outdated(store, id, &sighting.session, &|| around.cutoff.reached().is_some())?
    {
        sighting = survey.look(&mut Follower::new(id))?;
    }
    if let Some(advice) = instead_of_resuming(&sighting) {
        return Ok(Outcome::left_alone(store, sighting, advice));
    }
    survey.add_labels([&mut sighting])?;
    let label = sighting.label.clone().context("the client no longer keeps this conversation: start the work again")?;
    let root =
        sighting.session.binding().and_then(|binding| TaskFolder::of(store, id).task(binding)).map(|it| it.root.0);
    // In another folder the agent would work on other files, under other permissions.
    let folder = [Some(env::current_dir()?), root, label.folder]
        .into_iter()
        .flatten()
        .find(|folder| folder.is_dir() && began_in(&survey.client_folder, &label.client_id, folder))
        .with_context(|| {
            format!("change to the folder that the session began in ({}), and try again", label.project)
        })?;
    let launch = Launch { client, client_id: label.client_id, folder, resumes: true };
    let Some(mut run) = Supervisor::take_charge(around, id, launch, Run::default())? else {
        return Ok(Outcome::left_alone(store, sighting, "a client has it open again: go on there".into()));
    };
    if is_outdated(store, id, &sighting.session) {
        run.check(Occasion::Outdated)?;
    }
    let sighting = run.look()?;
    if sighting.status.state == State::Complete {
        return run.conclude();
    }
    run.intervene(Intervention::Nudge)?;
    let prompt = run.prompt_for(&sighting);
    run.drive(prompt, Bounds::default())
}

/// None for a session that has no client and may have work left.
fn instead_of_resuming(sighting: &Sighting) -> Option<String> {
    let Sighting { session, status, .. } = sighting;
    let is_stuck = matches!(status.state, State::Failed | State::OutcomeMissing | State::Stalled);
    let is_unfinished = is_stuck || status.is_unchecked_turn() || status.reason == Some(Reason::EndedMidTurn);
    Some(match (session.is_open(), status.reason) {
        _ if session.is_supervised() => "nothing: its run is still in charge".into(),
        (false, _) if is_unfinished => return None,
        (true, Some(Reason::Background)) => status.next_action.clone(),
        (true, _) if is_stuck && session.is_unattended() => {
            let pid = session.process().map(|(process, _)| format!(" (pid {})", process.pid)).unwrap_or_default();
            format!("its client still runs{pid}: end it, then nudge again")
        }
        (true, _) if is_stuck => {
            let escape = if status.state == State::Stalled { "press Esc and " } else { "" };
            format!("it is open in a terminal; there, {escape}type: {}", line_for(sighting))
        }
        _ => status.next_action.clone(),
    })
}
