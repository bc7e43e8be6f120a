//! Runs a command on another version of the files. All such runs go through this module.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::builds::build_folder;
use super::cargo::CargoTarget;
use super::copy::ScratchCopy;
use super::go;
use super::version::Version;
use crate::core::record::Millis;
use crate::platform::files::{create_folder, remove_all};
use crate::platform::{
    Policy, Refusal, Refusals, Service, SparedDaemons, Stream, TemporaryFolder, confined, read_refusals,
};
use crate::storage::config::variable;
use crate::verify::check::{CheckContext, CommandResult, CommandSpec, Leftovers};

/// Environment variables that keep common tools away from the user's daemons, caches and installed packages.
const VARIABLES: [(&str, &str); 8] = [
    ("CCACHE_DISABLE", "1"),
    ("GOCACHEPROG", ""),
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("RUSTC_WRAPPER", ""),
    ("UV_NO_CACHE", "1"),
    ("UV_NO_SYNC", "1"),
    ("npm_config_logs_max", "0"),
    ("npm_config_update_notifier", "false"),
];

/// The folders in which tools try to keep their own records. They work without them, so a refusal there is ignored.
const TOOLS_FOLDERS: [&str; 5] = [".cargo", ".m2", ".npm", ".rustup", "go/telemetry"];

#[derive(Clone, Copy)]
pub enum Confinement<'a> {
    On { reach: &'a [Service] },
    Off,
}

/// Checks out versions of the files in a scratch copy, which it makes when the first version is requested.
pub struct Executor<'a> {
    context: &'a CheckContext<'a>,
    confinement: Confinement<'a>,
    /// When the project's own script began in the work tree. Packages written since then are copied, not linked.
    pub generated_since: Option<Millis>,
    workplace: RefCell<Option<Workplace>>,
}

struct Workplace {
    cargo: Option<CargoTarget>,
    temporary: TemporaryFolder,
    writable: Vec<PathBuf>,
    variables: Vec<(String, String)>,
    copy: ScratchCopy,
}

/// One version of the files, in which commands can run until the next is checked out.
pub struct Checkout<'a> {
    executor: &'a Executor<'a>,
    /// The copy of the top of the work tree.
    pub top: PathBuf,
    /// An empty folder, for a report.
    pub out: PathBuf,
}

impl<'a> Executor<'a> {
    pub fn new(context: &'a CheckContext<'a>, confinement: Confinement<'a>) -> Self {
        Self { context, confinement, generated_since: None, workplace: RefCell::new(None) }
    }

    pub fn check_out(&self, version: &Version) -> Result<Checkout<'_>> {
        let mut slot = self.workplace.borrow_mut();
        let (workplace, is_new) = match &mut *slot {
            Some(workplace) => (workplace, false),
            none => (none.insert(self.prepare().context("cannot make a scratch copy of the tree")?), true),
        };
        let Workplace { cargo, temporary, copy, .. } = workplace;
        let swapped = copy.switch_to(version, &self.context.place.kept())?;
        if let Some(target) = cargo {
            let manifests = copy.layout.entries.keys().filter(|place| is_new && place.ends_with("Cargo.toml"));
            target.remove_all_but_builds()?;
            target.forget_builds_of(swapped.iter().chain(manifests))?;
        }
        let out = copy.around.with_file_name("out");
        for folder in [&out, &temporary.path] {
            remove_all(folder)?;
            create_folder(folder)?;
        }
        Ok(Checkout { executor: self, top: copy.layout.top.clone(), out })
    }

    fn prepare(&self) -> Result<Workplace> {
        let (mut copy, temporary) = (ScratchCopy::plan(self.context, self.generated_since)?, TemporaryFolder::new()?);
        let (store, top) = (self.context.runner.store(), copy.layout.original.clone());
        let mut writable = vec![copy.around.clone(), copy.around.with_file_name("out"), temporary.path.clone()];
        let mut variables = Vec::from(VARIABLES.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let mut set = |name: &str, folder: &Path| variables.push((name.into(), folder.display().to_string()));
        set("TMPDIR", &temporary.path);
        let [has_cargo, has_go] =
            ["Cargo.toml", "go.mod"].map(|name| copy.layout.entries.keys().any(|place| place.ends_with(name)));
        if has_go {
            let cache = build_folder(store, &top, "go")?;
            go::borrow_builds(&cache)?;
            set("GOCACHE", &cache);
            writable.push(cache);
        }
        let cargo =
            has_cargo.then(|| build_folder(store, &top, "cargo")).transpose()?.map(|folder| CargoTarget { folder });
        if let Some(target) = &cargo {
            let mut around_root = self.context.root().ancestors().take_while(|folder| folder.starts_with(&top));
            let mut seen_at = target.folder.clone();
            if let Some(workspace) = around_root.find(|folder| folder.join("Cargo.lock").exists()) {
                target.borrow_dependencies(workspace)?;
                // Some tests look for a program in `target/debug`.
                let usual = copy.layout.place_of(&workspace.join("target"));
                if copy.layout.replace_with_link(&usual, &target.folder) {
                    seen_at = usual;
                }
            }
            set("CARGO_TARGET_DIR", &seen_at);
            set("CARGO_BUILD_BUILD_DIR", &seen_at);
            writable.push(target.folder.clone());
        }
        Ok(Workplace { cargo, temporary, writable, variables, copy })
    }
}

impl Drop for Workplace {
    fn drop(&mut self) {
        let _ = self.cargo.as_ref().map(CargoTarget::remove_all_but_builds);
    }
}

impl Checkout<'_> {
    /// Runs a command in the copy. All its processes have ended when this returns.
    /// The error is `Unconfinable` if the command could not be confined.
    pub fn run(&self, spec: CommandSpec, observer: &mut dyn FnMut(Stream, &[u8])) -> Result<(CommandResult, Refusals)> {
        let workplace = self.executor.workplace.borrow();
        let Workplace { writable, variables, copy, .. } = workplace.as_ref().context("no version is checked out")?;
        let log = copy.holder.path.join("refusals");
        remove_all(&log)?;
        let policy = match self.executor.confinement {
            Confinement::On { reach } => Some(Policy { writable: writable.clone(), reach: reach.to_vec() }),
            Confinement::Off => None,
        };
        let leftovers = Leftovers::new(SparedDaemons::default());
        let spec = CommandSpec {
            env: variables.iter().map(|(name, value)| (name, value)).chain(spec.env).collect(),
            sources: Some(&self.top),
            confinement: policy.as_ref().map(|policy| (policy, &*log)),
            leftovers: Some(&leftovers),
            ..spec
        };
        let ran = self.executor.context.runner.run(spec, observer)?;
        let refusals = if policy.is_some() { read_refusals(&log)? } else { Refusals::new() };
        Ok((ran, refusals.into_iter().filter(|refusal| !is_a_tools_own(refusal)).collect()))
    }
}

fn is_a_tools_own(refusal: &Refusal) -> bool {
    let Refusal::File(path) = refusal else { return false };
    let moved_homes: Vec<_> = ["CARGO_HOME", "RUSTUP_HOME"].into_iter().filter_map(variable).collect();
    Path::new(path).ancestors().any(|folder| {
        TOOLS_FOLDERS.iter().any(|name| folder.ends_with(name))
            || moved_homes.iter().any(|home| folder == Path::new(home))
            || folder.ends_with("__pycache__")
    })
}

/// Checks that a confined command can write in its own folder and not outside it. The error says what went wrong.
pub fn try_confinement() -> Result<()> {
    let folder = TemporaryFolder::new()?;
    let [inside, outside, log] = ["inside", "outside", "log"].map(|name| folder.path.join(name));
    create_folder(&inside)?;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "echo > \"$0/file\"; echo > \"$1\""]).args([&inside, &outside]);
    confined(&shell, &Policy { writable: vec![inside.clone()], reach: Vec::new() }, &log)?.output()?;
    read_refusals(&log)?;
    ensure!(!outside.exists(), "a confined command could write outside its folder");
    ensure!(
        inside.join("file").exists(),
        "a confined command cannot write in its own folder, as happens where `kernel.yama.ptrace_scope` is above 1"
    );
    Ok(())
}
