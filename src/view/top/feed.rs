//! Follows the sessions, and sends those that have changed. Each line of a journal is read once,
//! and a session at rest costs one `stat` a round.

use std::sync::mpsc::{Sender, SyncSender, sync_channel};
use std::time::Duration;
use std::{fs, io, thread};

use indexmap::IndexMap;

use super::update::Update;
use crate::core::record::{Millis, SessionId};
use crate::observe::sessions::{SessionReader, SessionView, ask_host};
use crate::platform::{now, tmux};
use crate::storage::journal::JournalReader;
use crate::view::detail::SessionDetail;
use crate::view::row::{SessionRow, rows_of};
use crate::view::timeline::Timeline;

const ROUND: Duration = Duration::from_millis(250);

/// How often a live session is read again, to notice what no journal records: a change of its status file,
/// the death of its process, or an edit of its contract.
const WHILE_OPEN: Millis = 1_000;
const ONCE_ENDED: Millis = 30_000;

const HOST_SECONDS: u32 = 2;
const RECONNECT: Duration = Duration::from_secs(5);

struct Followed {
    journal_reader: JournalReader,
    timeline: Timeline,
    last: Option<SessionView>,
}

struct Feed {
    reader: SessionReader,
    news: Sender<Update>,
    followed: IndexMap<SessionId, Followed>,
    /// The list of sessions that was last sent.
    listed: Option<Vec<SessionId>>,
}

/// Starts the thread that follows this machine's sessions. It runs until the process ends.
pub fn start(reader: SessionReader, news: Sender<Update>) {
    let mut feed = Feed { reader, news, followed: IndexMap::new(), listed: None };
    thread::spawn(move || {
        loop {
            feed.round().unwrap_or_else(|error| complain(&feed.news, error));
            thread::sleep(ROUND);
        }
    });
}

/// Starts a thread that follows another machine's sessions over one connection, and reconnects when that ends.
pub fn start_for_host(host: String, news: Sender<Update>) {
    thread::spawn(move || {
        loop {
            ask_host(
                &host,
                &["status".into(), "--json".into()],
                Some(HOST_SECONDS),
                SessionRow::can_be_read_from,
                &mut |list| drop(news.send(Update::Host(host.clone(), rows_of(&list)))),
            );
            thread::sleep(RECONNECT);
        }
    });
}

/// Starts a thread that reads the last lines of each requested tmux pane, and sends them if they have changed.
pub fn start_for_panes(news: Sender<Update>) -> SyncSender<(SessionId, u32)> {
    let (requests, wanted) = sync_channel(1);
    thread::spawn(move || {
        let mut last = None;
        for (id, pid) in wanted {
            let screen = tmux::end_of_pane(pid, usize::MAX).unwrap_or_default();
            let is_a_frame = |letter: char| letter.is_whitespace() || ('\u{2500}'..='\u{259f}').contains(&letter);
            let lines = screen
                .iter()
                .map(|line| line.trim_matches(is_a_frame))
                .filter(|line| line.contains(char::is_alphanumeric));
            let pane = Some((id, Vec::from_iter(lines.map(String::from))));
            if let Some((id, lines)) = pane.clone().filter(|_| pane != last) {
                let _ = news.send(Update::Pane(id, lines));
            }
            last = pane;
            thread::sleep(ROUND);
        }
    });
    requests
}

fn complain(news: &Sender<Update>, error: io::Error) {
    let _ = news.send(Update::Remark(format!("warning: {error}")));
}

impl Feed {
    fn round(&mut self) -> io::Result<()> {
        let Self { reader, news, followed, .. } = self;
        let listed: Vec<_> = reader.listed()?.into_iter().map(|(id, _)| id).collect();
        followed.retain(|id, _| listed.contains(id));
        let (mut changed, mut has_newcomer) = (Vec::new(), false);
        for &id in &listed {
            let begin = || Followed {
                journal_reader: JournalReader::new(id),
                timeline: Timeline::new(reader.leases),
                last: None,
            };
            followed.entry(id).or_insert_with(begin);
        }
        for it in followed.values_mut() {
            // One journal that cannot be read must not hide the others.
            let view = it.read(reader).map_err(|error| complain(news, error)).ok().flatten();
            has_newcomer |= it.last.is_none() && view.as_ref().is_some_and(|it| it.label.is_none());
            changed.extend(view);
        }
        // Looking for a label reads the client's whole history, so it is done only when a session first appears.
        if has_newcomer {
            reader.add_labels(&mut changed).unwrap_or_else(|error| complain(news, error));
        }
        let detail = |view: SessionView| {
            let it = followed.get_mut(&view.id)?;
            it.last = Some(view.clone());
            view.session.is_known().then(|| SessionDetail::new(view, it.timeline.clone(), &reader.store))
        };
        let changed: Vec<_> = changed.into_iter().filter_map(detail).collect();
        if !changed.is_empty() || self.listed.as_ref() != Some(&listed) {
            let _ = news.send(Update::Sessions(self.listed.insert(listed).clone(), changed));
        }
        Ok(())
    }
}

impl Followed {
    fn is_due(&self, reader: &SessionReader) -> bool {
        let Some(last) = &self.last else { return true };
        let length = fs::metadata(reader.store.journal(last.id)).map_or(0, |journal| journal.len());
        let patience = if last.session.is_live() || last.status.is_still_going() { WHILE_OPEN } else { ONCE_ENDED };
        length != self.journal_reader.length() || now().awake_since(last.at) >= patience
    }

    /// Returns the session's new view, or `None` if nothing has changed.
    fn read(&mut self, reader: &SessionReader) -> io::Result<Option<SessionView>> {
        if !self.is_due(reader) {
            return Ok(None);
        }
        let mut view =
            reader.read_with(&mut self.journal_reader, |line, session| self.timeline.follow(line, session))?;
        reader.update_index(&view, &self.journal_reader);
        // The client removes its status file, and the label with it, when it exits.
        view.label = view.label.or_else(|| self.last.as_ref()?.label.clone());
        reader.add_names(&mut view);
        let Some(last) = &mut self.last else { return Ok(Some(view)) };
        last.at = view.at;
        let shown = |it: &SessionView| {
            (
                it.session.lines(),
                it.session.presence().map(|it| it.activity),
                it.label.clone(),
                it.names.clone(),
                it.last_pass().is_some(),
            )
        };
        Ok((shown(last) != shown(&view) || last.status != view.status).then_some(view))
    }
}
