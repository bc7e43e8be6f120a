//! Follows the sessions, and sends those that have changed. Each line of a journal is read once,
//! and a session at rest costs one `stat` a round.

use std::sync::mpsc::Sender;
use std::time::Duration;
use std::{fs, io, thread};

use indexmap::IndexMap;

use super::News;
use crate::journal::Follower;
use crate::process::now;
use crate::record::{Millis, SessionId};
use crate::survey::{Sighting, Survey};
use crate::view::{Dossier, Timeline};

const ROUND: Duration = Duration::from_millis(250);

/// How soon what no journal tells is noticed: a status file, a death, an edited contract.
const WHILE_OPEN: Millis = 1_000;
const ONCE_ENDED: Millis = 30_000;

struct Followed {
    follower: Follower,
    timeline: Timeline,
    last: Option<Sighting>,
}

struct Feed {
    survey: Survey,
    news: Sender<News>,
    followed: IndexMap<SessionId, Followed>,
    /// As it was last sent.
    listed: Option<Vec<SessionId>>,
}

/// The thread ends with the process.
pub fn start(survey: Survey, news: Sender<News>) {
    let mut feed = Feed { survey, news, followed: IndexMap::new(), listed: None };
    thread::spawn(move || {
        loop {
            feed.round().unwrap_or_else(|error| complain(&feed.news, error));
            thread::sleep(ROUND);
        }
    });
}

fn complain(news: &Sender<News>, error: io::Error) {
    let _ = news.send(News::Remark(format!("warning: {error}")));
}

impl Feed {
    fn round(&mut self) -> io::Result<()> {
        let Self { survey, news, followed, .. } = self;
        let listed: Vec<_> = survey.store.open_sessions()?.into_iter().chain(survey.store.recently_ended()?).collect();
        followed.retain(|id, _| listed.contains(id));
        let (mut changed, mut has_newcomer) = (Vec::new(), false);
        for &id in &listed {
            let begin = || Followed { follower: Follower::new(id), timeline: Timeline::new(survey.leases), last: None };
            followed.entry(id).or_insert_with(begin);
        }
        for it in followed.values_mut() {
            // One journal that cannot be read must not hide the others.
            let sighting = it.look(survey).map_err(|error| complain(news, error)).ok().flatten();
            has_newcomer |= it.last.is_none() && sighting.as_ref().is_some_and(|it| it.label.is_none());
            changed.extend(sighting);
        }
        // The search reads the client's whole history, so each session is worth only one.
        if has_newcomer {
            survey.add_labels(&mut changed).unwrap_or_else(|error| complain(news, error));
        }
        let dossier = |sighting: Sighting| {
            let it = followed.get_mut(&sighting.id)?;
            it.last = Some(sighting.clone());
            sighting.session.is_known().then(|| Dossier::new(sighting, it.timeline.clone(), &survey.store))
        };
        let changed: Vec<_> = changed.into_iter().filter_map(dossier).collect();
        if !changed.is_empty() || self.listed.as_ref() != Some(&listed) {
            let _ = news.send(News::Sessions(self.listed.insert(listed).clone(), changed));
        }
        Ok(())
    }
}

impl Followed {
    fn is_due(&self, survey: &Survey) -> bool {
        let Some(last) = &self.last else { return true };
        let length = fs::metadata(survey.store.journal(last.id)).map_or(0, |journal| journal.len());
        let patience = if last.session.is_live() || last.status.is_still_going() { WHILE_OPEN } else { ONCE_ENDED };
        length != self.follower.length() || now().awake_since(last.at) >= patience
    }

    /// None where nothing has changed.
    fn look(&mut self, survey: &Survey) -> io::Result<Option<Sighting>> {
        if !self.is_due(survey) {
            return Ok(None);
        }
        let mut sighting = survey.look_with(&mut self.follower, |line, session| self.timeline.follow(line, session))?;
        survey.retire_if_over(&sighting, &self.follower);
        let Some(last) = &mut self.last else { return Ok(Some(sighting)) };
        // The client removes its status file, and the label with it, when it exits.
        sighting.label = sighting.label.or_else(|| last.label.clone());
        last.at = sighting.at;
        let shown = |it: &Sighting| (it.session.lines(), it.session.presence().map(|it| it.activity), it.label.clone());
        Ok((shown(last) != shown(&sighting) || last.status != sighting.status).then_some(sighting))
    }
}
