//! What a person does about a session: acknowledges it, goes to it, or accepts its work.

use anyhow::{Context, Result, bail, ensure};

use super::SessionReader;
use super::view::{Group, SessionView};
use crate::clients::enclosing_client;
use crate::core::record::{Activity, Body, SessionId};
use crate::core::state::Reason;
use crate::core::words::plain;
use crate::platform::{is_alive, tmux};
use crate::storage::config::variable;
use crate::storage::journal::JournalReader;
use crate::verify::judge::{Verification, forget_untracked_files_if_finished};
use crate::verify::task::{Acceptances, TaskFolder};

const MAX_REASON: usize = 2_000;

impl SessionReader {
    pub fn acknowledge(&self, id: SessionId) -> Result<SessionView> {
        if let Some(client) = enclosing_client() {
            bail!("only a person can silence an alert: run `donewatch ack` outside {client}");
        }
        self.mark_as_settled(id)
    }

    /// Records that the session's current state needs no more attention.
    pub fn mark_as_settled(&self, id: SessionId) -> Result<SessionView> {
        let view = self.read_and_record(&mut JournalReader::new(id))?;
        self.store.append(id, Body::Ack(view.status.episode_token()))?;
        Ok(view)
    }

    /// Accepts the work as it stands, and remembers each finding that waited for a review.
    /// The caller must have made sure that a person is asking.
    pub fn accept(&self, id: SessionId, why: &str) -> Result<SessionView> {
        let why = plain(why.trim());
        ensure!(
            why.chars().count() <= MAX_REASON,
            "the reason is over the limit of {MAX_REASON} characters: shorten it"
        );
        let mut journal_reader = JournalReader::new(id);
        let SessionView { session, status, .. } = self.read_and_record(&mut journal_reader)?;
        ensure!(
            session.binding().is_some(),
            "this session has no contract, so there is nothing to accept: use `donewatch ack` to mark it as seen"
        );
        ensure!(
            session.can_be_accepted(),
            "the session is {}, so it cannot be accepted. Next: {}",
            status.name(),
            status.next_action
        );
        Verification::accept(&self.store, id, &why).context("the work cannot be accepted")?;
        let folder = TaskFolder::of(&self.store, id);
        if let Some((task, report)) = folder.latest_task().zip(folder.latest_report()) {
            let remembered = Acceptances::of(&self.store, &task.tree());
            report.reviews().try_for_each(|finding| remembered.remember(finding, &why))?;
        }
        forget_untracked_files_if_finished(&self.store, id)?;
        let view = self.read(&mut journal_reader)?;
        ensure!(view.has_passed(), "the session has moved on in the meantime, and is now {}", view.status.name());
        Ok(view)
    }

    /// Applies the accepted findings to each listed session that needs a review. Returns the sessions that then pass.
    pub fn apply_acceptances(&self) -> Result<Vec<SessionView>> {
        let mut settled = Vec::new();
        for SessionView { id, .. } in
            self.current_states()?.into_iter().filter(|view| view.status.reason == Some(Reason::NeedsReview))
        {
            // A session whose files are gone must not hold up the others.
            let _ = Verification::apply_acceptances(&self.store, id);
            settled.extend(Some(self.read(&mut JournalReader::new(id))?).filter(SessionView::has_passed));
        }
        Ok(settled)
    }

    /// Types a prompt into an open session in tmux, and returns whether it did.
    /// The turn must be over and no dialog may be showing, since Enter would approve it.
    pub fn type_into(&self, id: SessionId, line: &str) -> bool {
        let idle_process = || {
            let session = self.read(&mut JournalReader::new(id)).ok()?.session;
            let is_idle = session
                .presence()
                .and_then(|presence| presence.activity)
                .is_none_or(|activity| activity == Activity::Idle);
            let is_free = is_idle
                && session.is_open()
                && session.can_be_accepted()
                && !session.is_unattended()
                && !session.is_detached();
            // Only the default client qualifies, since another may share its process with other terminals.
            session.process().filter(|_| is_free && session.client().is_none())
        };
        idle_process()
            .is_some_and(|(process, _)| tmux::type_into_pane(process.pid, &plain(line), || idle_process().is_some()))
    }

    /// Picks the next session to go to: open before ended, unseen before seen, then by need and by the longest wait.
    pub fn next_in_line(&self) -> Result<Option<SessionId>> {
        let waits = |it: &SessionView| it.group() == Group::NeedsYou || (it.session.is_open() && !it.is_seen());
        let order = |it: &SessionView| {
            (!it.session.is_open(), it.is_seen(), it.group() != Group::NeedsYou, it.status.since.wall)
        };
        Ok(self.current_states()?.into_iter().filter(waits).min_by_key(order).map(|it| it.id))
    }

    /// Records that a person has seen the state. It records nothing if an agent ran the command.
    fn mark_as_seen(&self, view: &SessionView) -> Result<()> {
        if enclosing_client().is_none() {
            self.store.append(view.id, Body::Seen(view.status.episode_token()))?;
        }
        Ok(())
    }

    /// Switches to the session's tmux pane. If it cannot, it returns a text that says how to get there.
    pub fn go_to(&self, id: SessionId) -> Result<(SessionView, Option<String>)> {
        let mut view = self.read_and_record(&mut JournalReader::new(id))?;
        if let Some(next) = view.session.continued_in().filter(|_| !view.session.is_open()) {
            let went = self.go_to(next)?;
            went.1.is_none().then(|| self.mark_as_seen(&view)).transpose()?;
            return Ok((view, went.1));
        }
        self.add_labels([&mut view])?;
        let alive =
            view.session.process().filter(|&(it, boot)| view.session.is_open() && is_alive(it, boot) == Some(true));
        let pid = alive
            .map(|(process, _)| process.pid)
            .filter(|_| view.attach_command().is_none() && !view.session.is_detached());
        let way = match (pid, pid.and_then(|pid| tmux::pane_of(pid).ok()?)) {
            // Outside tmux, a switch would move whichever terminal was used last.
            (_, Some(pane)) if variable("TMUX").is_none() => format!("tmux attach -t {pane}"),
            (_, Some(pane)) => {
                tmux::switch_to(&pane)?;
                self.mark_as_seen(&view)?;
                return Ok((view, None));
            }
            (Some(pid), None) => {
                let folder = view.names.top.as_ref().map(|top| format!(", in {}", top.display())).unwrap_or_default();
                format!("the session is not in tmux. It is running as process {pid}{folder}")
            }
            (None, None) => view.resume_command().unwrap_or_else(|| format!("donewatch show {}", id.short())),
        };
        Ok((view, Some(way)))
    }
}
