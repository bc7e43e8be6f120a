//! What a person knows a session by. It is looked up when shown: from the client, else from the task folder.

use super::SessionReader;
use super::view::{Names, SessionView};
use crate::platform::{WorkTree, branch_at, top_of};
use crate::verify::task::{TaskFolder, stored_names};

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
