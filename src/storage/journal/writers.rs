//! Records which sessions have written in a work tree.
//! `trees/<tag>/<id>` exists for each writer, and `trees/<tag>/last` names the latest.

use std::io;
use std::path::PathBuf;

use crate::core::record::{SessionId, Tag};
use crate::platform::files::{if_present, names_in, read_head, read_json, replace, write_json};

const LAST: &str = "last";

pub struct Writers(pub(super) PathBuf);

impl Writers {
    fn tree_folder(&self, tree: Tag) -> PathBuf {
        self.0.join(format!("{:08x}", tree.0))
    }

    pub fn last_writer(&self, tree: Tag) -> Option<SessionId> {
        str::from_utf8(&read_head::<16>(self.tree_folder(tree).join(LAST)).ok()?).ok()?.parse().ok()
    }

    /// `ancestors` are the processes above the session's client. They show whether another session's tool started it.
    pub fn note_writer(&self, tree: Tag, id: SessionId, ancestors: &[u32]) -> io::Result<()> {
        let folder = self.tree_folder(tree);
        write_json(&folder.join(id.to_string()), &ancestors)?;
        replace(&folder.join(LAST), id.to_string().as_bytes())
    }

    pub fn of_tree(&self, tree: Tag) -> io::Result<Vec<SessionId>> {
        Ok(names_in(&self.tree_folder(tree))?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    pub fn ancestors_of_writer(&self, tree: Tag, id: SessionId) -> Vec<u32> {
        read_json(&self.tree_folder(tree).join(id.to_string())).unwrap_or_default()
    }

    pub fn forget_all_but(&self, is_stored: impl Fn(SessionId) -> bool) -> io::Result<()> {
        let trees = names_in(&self.0)?;
        for tree in trees.iter().filter_map(|name| u32::from_str_radix(name, 16).ok()).map(Tag) {
            let folder = self.tree_folder(tree);
            let is_gone = |id: &SessionId| !is_stored(*id);
            let last = self.last_writer(tree).filter(is_gone).map(|_| LAST.to_owned());
            for name in self.of_tree(tree)?.into_iter().filter(is_gone).map(|id| id.to_string()).chain(last) {
                if_present(fs_err::remove_file(folder.join(name)))?;
            }
            // This fails for a folder that still lists a session.
            let _ = std::fs::remove_dir(folder);
        }
        Ok(())
    }
}
