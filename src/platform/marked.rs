//! Ends the processes that have left their parent's group, as the client's tools do.
//! They are known by the value of one variable that they inherit.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::process::{Pid, Signal, kill_process};

use super::detach::{KillGuard, sibling};
use super::group::GRACE;
use super::identity::{carrying, lineage};
use super::metadata::os_text;
use super::system::{arguments_of, folder_of, listening_sockets};

pub const RUN_VARIABLE: &str = "DONEWATCH_RUN";

/// Which daemons live on, with their children. A daemon is a process that listens on a Unix socket outside the work
/// tree, as tmux's and sccache's do. The user's other programs may be using it by now.
#[derive(Clone, Default, clap::Args)]
pub struct SparedDaemons {
    /// The top of the work tree. With none, no daemon is spared
    #[arg(long)]
    pub outside: Option<PathBuf>,
    /// End those that run the tree's own code, which would answer later tests with that code
    #[arg(long)]
    pub ends_project_code: bool,
}

impl SparedDaemons {
    fn include(&self, pid: u32) -> bool {
        let Some(tree) = &self.outside else { return false };
        let folder = folder_of(pid).unwrap_or_default();
        let is_outside = |socket: &PathBuf| {
            let file = folder.join(socket);
            socket.as_os_str().as_encoded_bytes().starts_with(b"@")
                || !file.canonicalize().unwrap_or(file).starts_with(tree)
        };
        listening_sockets(pid).iter().any(is_outside) && !(self.ends_project_code && runs_code_of(tree, pid, &folder))
    }
}

/// Whether the process's program or script is a file of the tree, and not part of an installed package.
fn runs_code_of(tree: &Path, pid: u32, folder: &Path) -> bool {
    let is_installed = |folder: &Path| folder.ends_with("node_modules") || folder.join("pyvenv.cfg").exists();
    let is_of_the_tree =
        |file: PathBuf| file.is_file() && file.starts_with(tree) && !file.ancestors().any(is_installed);
    let arguments = arguments_of(pid).unwrap_or_default();
    let words = arguments.split(|byte| *byte == 0).filter(|word| !word.starts_with(b"-"));
    words.take(2).any(|word| is_of_the_tree(folder.join(os_text(word))))
}

/// The processes that carry one tag. They end when this is dropped, and even when this process is killed.
pub struct MarkedProcesses {
    tag: String,
    spared: SparedDaemons,
    _guard: KillGuard,
}

impl MarkedProcesses {
    pub fn marked(tag: String, spared: SparedDaemons) -> io::Result<Self> {
        let mut reap = Command::new(sibling("donewatch")?);
        reap.arg("reap").arg(&tag).args(spared.ends_project_code.then_some("--ends-project-code"));
        reap.args(spared.outside.iter().flat_map(|tree| [Path::new("--outside"), tree]));
        Ok(Self { tag, spared, _guard: KillGuard::new(&reap, None)? })
    }

    pub fn mark(&self, command: &mut Command) {
        command.env(RUN_VARIABLE, &self.tag);
    }

    pub fn end(&self) {
        reap_marked(&self.tag, &self.spared);
    }
}

impl Drop for MarkedProcesses {
    fn drop(&mut self) {
        self.end();
    }
}

pub fn reap_marked(tag: &str, spared: &SparedDaemons) {
    end_processes(|| {
        let mut marked = carrying(&format!("{RUN_VARIABLE}={tag}"));
        let daemons: Vec<_> = marked.iter().copied().filter(|&pid| spared.include(pid)).collect();
        marked.retain(|&pid| !lineage(pid).any(|ancestor| daemons.contains(&ancestor)));
        marked
    });
}

/// Sends SIGTERM to each process that `find` returns, and SIGKILL to those that stay. It gives up on any that survive.
pub fn end_processes(find: impl Fn() -> Vec<u32>) {
    let (started, mut asked) = (Instant::now(), Vec::new());
    while let found @ [_, ..] = &find()[..]
        && started.elapsed() < 3 * GRACE
    {
        for pid in found.iter().filter_map(|&pid| Pid::from_raw(pid.cast_signed())) {
            if started.elapsed() >= GRACE {
                let _ = kill_process(pid, Signal::KILL);
            } else if !asked.contains(&pid) {
                let _ = kill_process(pid, Signal::TERM);
                asked.push(pid);
            }
        }
        thread::sleep(Duration::from_millis(5));
    }
}
