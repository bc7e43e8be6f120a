//! Resumes a session once, at a person's request.

use std::env;

use anyhow::{Context, Result, bail, ensure};

use super::attempt::LostConversation;
use super::outcome::RunOutcome;
use super::recovery::{RecoveryLimits, line_for};
use super::supervisor::{RunContext, Supervisor, prompt_after};
use crate::clients::{ClientCommand, Launch};
use crate::core::record::{Intervention, Run, SessionId};
use crate::core::state::{Reason, State};
use crate::observe::sessions::SessionView;
use crate::verify::judge::Trigger;
use crate::verify::task::TaskFolder;

/// Resumes a session that has ended with work left. With an `answer`, it resumes any session that has ended.
pub fn nudge(id: SessionId, answer: Option<&str>, command: ClientCommand, context: RunContext) -> Result<RunOutcome> {
    let (reader, store) = (context.reader, &context.reader.store);
    let mut view = reader.standing(id)?;
    if !view.session.is_supervised() && reader.check_again_if_outdated(id, &|| context.cutoff.reached().is_some())? {
        view = reader.standing(id)?;
    }
    if let Some(advice) = instead_of_resuming(&view, answer) {
        return Ok(RunOutcome::left_alone(store, view, advice));
    }
    ensure!(
        view.can_be_resumed(),
        "a session that was started with --agent-command cannot be resumed. Run its batch again, or repeat its `donewatch run` with --skip-complete"
    );
    reader.add_labels([&mut view])?;
    let label = view.label.clone().ok_or(LostConversation)?;
    let agent = label.client;
    ensure!(
        agent == context.client.facts().name,
        "this session belongs to {agent}: leave out --agent, or pass --agent {agent}"
    );
    if let Some(home) = &label.other_home {
        bail!("the session is kept in {}: set {} to that", home.display(), context.client.facts().folder_variable);
    }
    let root = view.session.binding().and_then(|binding| TaskFolder::of(store, id).task(binding)).map(|it| it.root.0);
    // In another folder the agent would work on other files, under other permissions.
    let folder = [root, label.folder, Some(env::current_dir()?)]
        .into_iter()
        .flatten()
        .find(|folder| folder.is_dir() && context.client.sessions().can_resume(&label.client_id, folder))
        .with_context(|| {
            format!("change to the folder that the session began in ({}), and try again", label.project)
        })?;
    let launch = Launch { command, client_id: label.client_id, own_id: None, folder, resumes: true };
    let Some(mut run) = Supervisor::take_charge(context, id, launch, Run::default())? else {
        return Ok(RunOutcome::left_alone(
            store,
            view,
            "the session is open in a client again: continue it there".into(),
        ));
    };
    if view.standing.is_outdated {
        run.check(Trigger::Outdated)?;
    }
    let view = run.read()?;
    if view.status.state == State::Complete && answer.is_none() {
        return run.conclude();
    }
    run.intervene(Intervention::Nudge)?;
    let prompt = match answer {
        Some(answer) if view.status.state == State::OutcomeMissing => {
            format!("{answer}\n\n{}", prompt_after(store, &view))
        }
        Some(answer) => answer.into(),
        None => prompt_after(store, &view),
    };
    run.drive(prompt, RecoveryLimits::default())
}

/// Returns advice for the user if the session must not be resumed.
/// Returns None if it can be: it has no client, and may have work left.
fn instead_of_resuming(view: &SessionView, answer: Option<&str>) -> Option<String> {
    let SessionView { session, status, .. } = view;
    let is_stuck = matches!(status.state, State::Failed | State::OutcomeMissing | State::Stalled);
    let is_unfinished = is_stuck || status.is_unchecked_turn() || status.reason == Some(Reason::EndedMidTurn);
    Some(match (session.is_open(), status.reason) {
        _ if session.is_supervised() => "`donewatch run` is still working on this session, so wait".into(),
        (false, _) if (is_unfinished || answer.is_some()) && session.moved_to().is_none() => return None,
        (true, Some(Reason::Background)) => status.next_action.clone(),
        (true, _) if is_stuck && session.is_headless() => {
            let pid = session.process().map(|(process, _)| format!(" (pid {})", process.pid)).unwrap_or_default();
            format!("the session's client is still running{pid}: end it, and run `donewatch nudge` again")
        }
        (true, _) if is_stuck || answer.is_some() => {
            let escape = if status.state == State::Stalled { "press Esc and " } else { "" };
            let place = view.attach_command().map_or("go to the session's terminal".into(), |it| format!("run `{it}`"));
            format!("{place}; there, {escape}type: {}", answer.map_or_else(|| line_for(view), String::from))
        }
        _ => status.next_action.clone(),
    })
}
