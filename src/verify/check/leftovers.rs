//! The processes that commands have left running.

use std::cell::RefCell;
use std::process::Command;

use anyhow::Result;

use crate::platform::{Group, MarkedProcesses, SparedDaemons};

/// The processes end when this value is dropped.
pub struct Leftovers {
    groups: RefCell<Vec<Group>>,
    /// The processes that have left their process group. They are ended after the groups.
    strays: RefCell<Option<MarkedProcesses>>,
    spared: SparedDaemons,
}

impl Leftovers {
    pub fn new(spared: SparedDaemons) -> Self {
        Self { groups: RefCell::default(), strays: RefCell::default(), spared }
    }

    pub(super) fn mark(&self, command: &mut Command) -> Result<()> {
        if let strays @ None = &mut *self.strays.borrow_mut() {
            *strays = Some(MarkedProcesses::marked(format!("checks:{}", getrandom::u64()?), self.spared.clone())?);
        }
        self.strays.borrow().iter().for_each(|strays| strays.mark(command));
        Ok(())
    }

    pub(super) fn keep(&self, group: Group) {
        self.groups.borrow_mut().push(group);
    }

    pub fn end(&self) {
        self.groups.take();
        self.strays.take();
    }
}
