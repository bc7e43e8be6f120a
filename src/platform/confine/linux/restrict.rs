//! The restrictions that the kernel enforces by itself: Landlock, and the loss of root's capabilities.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};

use super::files::{DEVICES, SHARED_MEMORY};

/// What root keeps, so that its tests read and own files as they do in the work tree.
const KEPT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::NET_BIND_SERVICE)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID);

/// An older kernel enforces the rights that it knows, and the supervisor covers the rest.
pub fn this_thread(writable: &[PathBuf]) -> Result<()> {
    let writes = AccessFs::from_write(ABI::V3);
    let of_contents = AccessFs::WriteFile | AccessFs::Truncate;
    let status = Ruleset::default()
        .handle_access(writes)?
        .scope(Scope::Signal | Scope::AbstractUnixSocket)?
        .create()?
        .add_rules(path_beneath_rules(writable, writes))?
        .add_rules(path_beneath_rules(DEVICES, of_contents))?
        .add_rules(path_beneath_rules([SHARED_MEMORY], of_contents | AccessFs::MakeReg | AccessFs::RemoveFile))?
        .restrict_self()?;
    ensure!(
        status.ruleset != RulesetStatus::NotEnforced,
        "the kernel offers no Landlock: it needs Linux 5.13 or later, with `landlock` among its security modules"
    );
    let CapabilitySets { effective, permitted, .. } = capabilities(None)?;
    let inheritable = CapabilitySet::empty();
    Ok(set_capabilities(
        None,
        CapabilitySets { effective: effective & KEPT, permitted: permitted & KEPT, inheritable },
    )?)
}
