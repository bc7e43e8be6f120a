//! Follows the sessions, and sends those that have changed. Each line of a journal is read once,
//! and a session at rest costs one `stat` a round.

use std::collections::HashMap;
use std::sync::mpsc::Sender;
use std::time::Duration;
use std::{fs, io, thread};

use indexmap::IndexSet;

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

pub fn start(survey: Survey, news: Sender<News>) {
    thread::spawn(move || {
        let (mut followed, mut last_listed) = (HashMap::new(), None);
        loop {
            let sent = match round(&survey, &mut followed) {
                Ok((listed, changed)) if changed.is_empty() && last_listed.as_ref() == Some(&listed) => Ok(()),
                Ok((listed, changed)) => news.send(News::Sessions(last_listed.insert(listed).clone(), changed)),
                Err(error) => {
                    // What this round had read was never shown.
                    followed.values_mut().for_each(|it| it.last = None);
                    news.send(News::Remark(format!("This view is out of date: {error}")))
                }
            };
            if sent.is_err() {
                return;
            }
            thread::sleep(ROUND);
        }
    });
}

fn round(survey: &Survey, followed: &mut HashMap<SessionId, Followed>) -> io::Result<(Vec<SessionId>, Vec<Dossier>)> {
    let store = &survey.store;
    let listed: IndexSet<_> = store.open_sessions()?.into_iter().chain(store.recently_ended()?).collect();
    followed.retain(|id, _| listed.contains(id));
    let (mut changed, mut has_newcomer) = (Vec::new(), false);
    for &id in &listed {
        let begin = || Followed { follower: Follower::new(id), timeline: Timeline::new(survey.leases), last: None };
        let it = followed.entry(id).or_insert_with(begin);
        let is_new = it.last.is_none();
        if let Some(sighting) = it.look(survey)? {
            has_newcomer |= is_new && sighting.label.is_none();
            changed.push(sighting);
        }
    }
    // The search reads the client's whole history, so each session is worth only one.
    if has_newcomer {
        survey.add_labels(&mut changed)?;
    }
    let dossier = |sighting: Sighting| {
        let it = followed.get_mut(&sighting.id)?;
        it.last = Some(sighting.clone());
        sighting.session.is_known().then(|| Dossier::new(sighting, it.timeline.clone(), store))
    };
    Ok((listed.into_iter().collect(), changed.into_iter().filter_map(dossier).collect()))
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
