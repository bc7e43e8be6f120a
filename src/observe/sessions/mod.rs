//! Says what is true of sessions now, from their journals and from observing what no hook reports.
//! Only `observe.rs` and `attention.rs` append to a journal.

mod attention;
mod filter;
mod find;
mod hosts;
mod observe;
mod polling;
mod view;
mod wait;

use std::collections::HashMap;
use std::io;

pub use filter::Filter;
pub use find::as_one_word;
pub use hosts::{ask_host, ask_hosts, host_name};
use indexmap::IndexMap;
use view::Names;
pub use view::{Group, SessionView, project_name, sort_by_need};

use crate::clients::{Label, homes, session_named};
use crate::core::record::SessionId;
use crate::core::state::Leases;
use crate::platform::{WorkTree, branch_at, top_of};
use crate::storage::config::Settings;
use crate::storage::journal::{JournalReader, Store};
use crate::verify::task::{SeenStamps, TaskFolder, stored_names};

/// Why a session is in the list.
#[derive(Clone, Copy, PartialEq)]
pub enum Listing {
    Open,
    Recent,
    Kept,
}

#[derive(Clone)]
pub struct SessionReader {
    pub store: Store,
    pub leases: Leases,
}

impl SessionReader {
    /// Returns a reader of this user's state folder, with this user's settings.
    pub fn locate() -> anyhow::Result<Self> {
        Ok(Self { store: Store::locate()?, leases: Settings::load()?.leases() })
    }

    /// The open sessions, those that ended last, and any that ended and may still need a person.
    pub fn listed(&self) -> io::Result<Vec<(SessionId, Listing)>> {
        let (index, mut all) = (self.store.index(), IndexMap::new());
        let lists = [
            (index.open_sessions()?, Listing::Open),
            (index.recently_ended()?, Listing::Recent),
            (index.kept_sessions()?, Listing::Kept),
        ];
        for (ids, listing) in lists {
            ids.into_iter().for_each(|id| _ = all.entry(id).or_insert(listing));
        }
        Ok(all.into_iter().collect())
    }

    /// Reads the listed sessions, without their names. A session that is found dead is returned at least once.
    pub fn current_states(&self) -> io::Result<Vec<SessionView>> {
        let (mut views, stamps) = (Vec::new(), SeenStamps::default());
        for (id, listing) in self.listed()? {
            let mut journal_reader = JournalReader::new(id);
            let view = self.read_in_a_list(&mut journal_reader, &stamps)?;
            self.update_index(&view, &journal_reader);
            views
                .extend((view.session.is_known() && (listing != Listing::Kept || view.stays_listed())).then_some(view));
        }
        Ok(views)
    }

    pub fn current(&self) -> io::Result<Vec<SessionView>> {
        let mut views = self.current_states()?;
        views.iter_mut().for_each(|view| self.add_names(view));
        Ok(views)
    }

    /// Lists a session that is over as ended. Errors are ignored, since the index only saves time.
    pub fn update_index(&self, view: &SessionView, journal_reader: &JournalReader) {
        let (index, length) = (self.store.index(), journal_reader.length());
        if view.session.is_live() && length > 0 {
            return;
        }
        if index.is_listed_open(view.id) {
            let _ = self.store.retire(view.id, view.at.wall, length);
        }
        if !view.stays_listed() {
            let _ = index.release(view.id);
        }
    }

    pub fn all(&self) -> io::Result<Vec<SessionView>> {
        let mut views = self.labelled(&self.store.all_sessions()?)?;
        views.retain(|view| view.session.is_known() || view.session.meter.usage().is_none());
        Ok(views)
    }

    pub fn labelled(&self, ids: &[SessionId]) -> io::Result<Vec<SessionView>> {
        let mut views = ids.iter().map(|&id| self.read(&mut JournalReader::new(id))).collect::<io::Result<Vec<_>>>()?;
        self.add_labels(&mut views)?;
        Ok(views)
    }

    /// Searches the client's history for the labels that no live status file gives, and adds the names.
    pub fn add_labels<'a>(&self, views: impl IntoIterator<Item = &'a mut SessionView>) -> io::Result<()> {
        let mut labels = None;
        for view in views {
            if view.label.is_none() {
                let found = labels.take().map_or_else(|| self.search_labels(), Ok)?;
                view.label = labels.insert(found).remove(&view.id);
            }
            self.add_names(view);
        }
        Ok(())
    }

    fn search_labels(&self) -> io::Result<HashMap<SessionId, Label>> {
        let Some(key) = self.store.key()? else { return Ok(HashMap::new()) };
        let labels = homes(&self.store).flat_map(|home| home.labels().into_iter().map(move |it| (home.client, it)));
        Ok(labels.map(|(client, it)| (session_named(&self.store, &key, client.facts(), &it.client_id), it)).collect())
    }

    /// Returns the id by which the client resumes the session, if the client still has the session.
    pub fn client_id_of(&self, id: SessionId) -> io::Result<Option<String>> {
        Ok(self.search_labels()?.remove(&id).map(|label| label.client_id))
    }
}

impl SessionReader {
    pub fn add_names(&self, view: &mut SessionView) {
        let (label, is_live) = (view.label.as_ref(), view.session.is_live());
        let open_in = label.and_then(|it| WorkTree::around(it.folder.as_ref()?));
        let stored = if is_live && open_in.is_some() && view.session.continued_from().is_none() {
            Default::default()
        } else {
            stored_names(&self.store, view.id)
        };
        let tree = open_in.or_else(|| Some(TaskFolder::of(&self.store, view.id).latest_task()?.tree()));
        let branch_now = || branch_at(&tree.as_ref()?.root);
        view.names = Names {
            title: label.and_then(|it| it.title.clone()).or(stored.title),
            // Later work in its folder does not change the branch of a session that is over.
            branch: if is_live { branch_now().or(stored.branch) } else { stored.branch.or_else(branch_now) },
            top: tree.as_ref().map(|it| top_of(&it.root).to_owned()),
            repository: tree.map(|it| it.repository),
        };
    }
}
