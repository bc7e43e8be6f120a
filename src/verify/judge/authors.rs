//! Lists who was writing when in a work tree, and says which files are a session's own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::core::record::{Event, Millis, SessionId, Tag};
use crate::platform::{modified_at, relative, resolve, top_of};
use crate::storage::journal::{Key, Store};
use crate::verify::task::{BoundTask, TaskFolder, ToolCall, ToolCalls, window_of};
use crate::work::author::{Author, Clues, Suspect, Window, Writer, suspect_of};
use crate::work::baseline::{CheckedFolder, Observation};
use crate::work::tree::{CLOCK_TICK, is_litter, is_lock_file, last_change};

pub struct Authors<'a> {
    store: &'a Store,
    id: SessionId,
    task: &'a BoundTask,
    key: Key,
    own: ToolCalls,
    others: BTreeMap<SessionId, ToolCalls>,
}

impl<'a> Authors<'a> {
    pub fn read(store: &'a Store, id: SessionId, task: &'a BoundTask) -> Result<Self> {
        let key = store.key()?.context("the state folder's key is lost")?;
        let own = ToolCalls::new(store, id, task.began.unwrap_or(Millis::MAX));
        let mut authors = Self { store, id, task, key, own, others: BTreeMap::new() };
        authors.refresh()?;
        Ok(authors)
    }

    pub fn began(&self) -> Millis {
        self.task.began.unwrap_or(Millis::MAX)
    }

    fn tree(&self) -> Tag {
        self.key.tag_of_path(top_of(&self.task.root))
    }

    pub fn refresh(&mut self) -> Result<()> {
        let (store, began) = (self.store, self.began());
        self.own.refresh(store)?;
        for other in store.writers().of_tree(self.tree())?.into_iter().filter(|other| *other != self.id) {
            let was_heard = store.journal(other).metadata().is_ok_and(|it| modified_at(&it) + CLOCK_TICK >= began);
            if was_heard || store.index().is_listed_open(other) {
                self.others.entry(other).or_insert_with(|| ToolCalls::new(store, other, began)).refresh(store)?;
            }
        }
        Ok(())
    }

    /// Whether an editing tool of this session was given the file.
    pub fn has_named(&self, file: &Path) -> bool {
        let tag = Some(self.key.tag_of_path(file));
        self.own_calls().any(|call| call.target.file == tag)
    }

    pub fn has_named_others_than(&self, files: impl Iterator<Item = PathBuf>) -> bool {
        let known = BTreeSet::from_iter(files.map(|file| self.key.tag_of_path(&file)));
        self.own_calls()
            .filter(|call| call.target.tree == self.tree())
            .filter_map(|call| call.target.file)
            .any(|file| !known.contains(&file))
    }

    pub fn was_in_a_call_at(&self, moment: Millis) -> bool {
        self.own_calls().any(|call| call.as_writer(true).overlaps((moment, moment + CLOCK_TICK)))
    }

    /// Like `was_in_a_call_at`, for a moment that may lie before this task.
    pub fn was_ever_in_a_call_at(&self, moment: Millis) -> bool {
        let mut calls = ToolCalls::new(self.store, self.id, moment);
        self.was_in_a_call_at(moment)
            || (calls.refresh(self.store).is_ok()
                && calls.all().any(|call| call.as_writer(true).overlaps((moment, moment + CLOCK_TICK))))
    }

    pub fn has_called_a_writing_tool(&self) -> bool {
        self.own_calls().next().is_some()
    }

    fn own_calls(&self) -> impl Iterator<Item = &ToolCall> {
        let of = |id| self.others.get(id).into_iter().flat_map(ToolCalls::all);
        let earlier =
            self.task.earlier_sessions.iter().flat_map(move |(id, until)| of(id).filter(|it| it.start < *until));
        self.own.all().chain(earlier)
    }

    /// Whether the conversation was still in the earlier session `other` at that time.
    fn was_in(&self, other: SessionId, at: Millis) -> bool {
        self.task.earlier_sessions.iter().any(|(id, until)| *id == other && at < *until)
    }

    /// Returns the time until which a pass that began at `start` was the only writer.
    /// `ended` is `None` if the pass's verifier was killed.
    pub fn end_of_pass(&self, start: Millis, ended: Option<Millis>) -> Millis {
        let first =
            |wanted: Event| self.own.turns.iter().find(|(event, at)| *event == wanted && *at > start).map(|it| it.1);
        // With no prompt hook, the next turn may have begun at once.
        let unheard = first(Event::Stop).filter(|_| !self.own.session().hears_prompts()).map(|_| start);
        let calls = self.own.all().map(|call| call.start).filter(|at| *at > start);
        let resumed = calls.chain(first(Event::UserPromptSubmit).filter(|_| ended.is_none())).chain(unheard).min();
        resumed.map(|at| at - CLOCK_TICK).into_iter().chain(ended).min().unwrap_or(Millis::MAX)
    }

    /// Lists the calls in this tree. A client that one session's shell started counts as working for that session.
    fn writers(&self) -> Vec<Writer> {
        let is_above = |upper: &ToolCalls, lower: SessionId| {
            let ancestors = self.store.writers().ancestors_of_writer(self.tree(), lower);
            upper.session().process().is_some_and(|(process, _)| ancestors.contains(&process.pid))
        };
        let ours = || self.task.earlier_sessions.iter().filter_map(|(id, _)| self.others.get(id)).chain([&self.own]);
        let mut calls: Vec<_> = self.own.all().map(|call| (call, true)).collect();
        for (&id, other) in &self.others {
            let is_child = ours().any(|it| is_above(it, id));
            let is_parent = is_above(other, self.id);
            let is_inside_ours = |call: &ToolCall| self.own_calls().any(|it| (it.start..=it.end).contains(&call.start));
            let later = other.all().filter(|call| !is_parent || call.start > self.began());
            calls.extend(later.map(|call| (call, self.was_in(id, call.start) || (is_child && is_inside_ours(call)))));
        }
        let tree = self.tree();
        // This session's calls count wherever they began, since a shell may write outside the tree that it starts in.
        calls
            .iter()
            .filter(|(call, is_ours)| call.target.tree == tree || *is_ours)
            .map(|(call, is_ours)| call.as_writer(*is_ours))
            .collect()
    }

    /// Works out who made each change. If no hook reports tool calls and no other session is at work, every change
    /// stays this session's.
    pub fn attribute(&self, seen: &mut Observation, place: &CheckedFolder) -> Result<()> {
        let writers = self.writers();
        let is_in_a_shared_tree = writers.iter().any(|writer| !writer.is_ours);
        let Some(changes) = seen.changes.as_mut().ok().filter(|_| is_in_a_shared_tree || self.hears_calls()) else {
            return Ok(());
        };
        let (root, folder) = (&self.task.root, TaskFolder::of(self.store, self.id));
        let mut write_times = folder.write_times(self.task);
        write_times.add(changes, seen.at);
        // The times are saved, since a formatter among the checks may write each file again and hide when it changed.
        folder.save_write_times(self.task.binding, &write_times)?;
        for ((path, change), writes) in changes.files.iter_mut().zip(write_times.files.values()) {
            // A removal is dated by its folder's latest change. In a shared tree that change may be another session's,
            // so the removal may have happened at any time before it.
            let is_dated_by_its_folder = change.now.is_none() && !is_in_a_shared_tree;
            let windows = Vec::from_iter(writes.windows.iter().map(|&(from, to)| {
                if is_dated_by_its_folder { (from.max(to - 2 * CLOCK_TICK), to) } else { (from, to) }
            }));
            let suspect = suspect_of(self.key.tag_of_path(&resolve(root, path)), writes.since, &windows, &writers);
            change.clues = Clues { suspect, is_in_a_shared_tree, is_beside_work: false, ..change.clues };
        }
        let outputs = seen.written_outputs.keys().map(|file| match changes.files.get(&*relative(root, file)) {
            Some(change) => change.clues,
            None => Clues { suspect: self.suspect_among(&writers, file), is_in_a_shared_tree, ..Clues::default() },
        });
        let outputs = Vec::from_iter(outputs);
        let is_beside_work = changes.files.iter().any(|(path, change)| place.is_work(path, change))
            || outputs.iter().any(|clues| clues.author() == Author::Session);
        changes.files.values_mut().for_each(|change| change.clues.is_beside_work = is_beside_work);
        for (author, clues) in seen.written_outputs.values_mut().zip(outputs) {
            *author = Clues { is_beside_work, ..clues }.author();
        }
        Ok(())
    }

    /// Finds the suspect from the time of the file's latest change alone.
    fn suspect_among(&self, writers: &[Writer], file: &Path) -> Suspect {
        suspect_of(self.key.tag_of_path(file), self.began(), &[window_of(file, self.began())], writers)
    }

    /// Returns a function that tells whether a file's latest change is this session's.
    pub fn is_own_write(&self) -> impl Fn(&Path) -> bool {
        let writers = self.writers();
        move |file| {
            last_change(file) + CLOCK_TICK >= self.began()
                && match self.suspect_among(&writers, file) {
                    Suspect::Nobody => !self.hears_calls() && last_change(file) >= self.began(),
                    suspect => suspect == Suspect::Session,
                }
        }
    }

    pub fn was_decided_on(&self, digest: &str) -> bool {
        TaskFolder::of(self.store, self.id).decided_on(self.task.binding).contains(digest)
    }

    /// Whether the journal has all the tool calls. It does not under a minimal install, or once a record has been lost.
    pub fn hears_calls(&self) -> bool {
        self.own.session().hears_prompts() && self.own.session().counts.torn_lines == 0
    }

    /// When this session's shells ran.
    pub fn shell_times(&self) -> Vec<Window> {
        self.own_calls().filter(|call| call.target.file.is_none()).map(|call| (call.start, call.end)).collect()
    }
}

/// Returns the absolute paths of the files that differ from the baseline and from HEAD, except what the checks wrote.
pub fn uncommitted_work(store: &Store, id: SessionId) -> Result<Vec<PathBuf>> {
    let folder = TaskFolder::of(store, id);
    let task = folder.latest_task().context("donewatch's files for the session are missing")?;
    let (baseline, authors) = (
        folder.baseline(&task).context("the record of the files before the work is lost")?,
        Authors::read(store, id, &task)?,
    );
    let mut files = baseline.changes(&folder.place(&task.root))?.files;
    files.retain(|path, change| {
        let file = resolve(&task.root, path);
        let is_meant = authors.has_named(&file) || (is_lock_file(path) && authors.was_in_a_call_at(last_change(&file)));
        let is_of_the_checks = change.clues.is_rewritten_by_checks || change.clues.is_from_a_pass;
        change.is_dirty && !is_of_the_checks && (is_meant || !is_litter(&task.root, path, change.is_untracked))
    });
    Ok(files.keys().map(|path| resolve(&task.root, path)).collect())
}

/// Returns those of `files` whose latest change came during one of the session's calls. They may lie outside its tree.
pub fn written_during_its_calls(
    store: &Store,
    id: SessionId,
    files: impl Iterator<Item = PathBuf>,
) -> Result<Vec<PathBuf>> {
    let task = TaskFolder::of(store, id).latest_task().context("donewatch's files for the session are missing")?;
    let authors = Authors::read(store, id, &task)?;
    let is_own = authors.is_own_write();
    Ok(files.filter(|file| is_own(file)).collect())
}
