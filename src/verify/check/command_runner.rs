//! Runs the commands of a contract. They queue behind other sessions' checks, and do not get the client's login.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use super::environment;
use super::leftovers::Leftovers;
use super::secrets::KnownSecrets;
use crate::clients::{is_private_variable, without_client_login};
use crate::core::record::sha256_hex;
use crate::platform::{
    Ending, Job, Policy, SparedDaemons, Stream, Tail, TemporaryFolder, Variables, confined, relative, resolve, top_of,
    without_terminal,
};
use crate::storage::config::{CommandLine, TimeSpan, variable};
use crate::storage::journal::{Lock, Store};
use crate::verify::contract::Arguments;

/// The time limit of a command that finds the project's environment. uv may have to install that environment first.
const SETUP_LIMIT: Duration = Duration::from_secs(300);

/// The settings and callbacks that a caller gives to one run of the checks.
#[derive(Clone, Copy)]
pub struct RunOptions<'a> {
    pub store: &'a Store,
    pub arguments: &'a Arguments,
    /// Shell scripts that set the session's variables.
    pub variable_files: &'a [PathBuf],
    /// Where the tasks of a batch keep the results of their tests.
    pub shared_results: Option<&'a Path>,
    /// Whether to look for tests that prove the work even if the contract asks for none.
    pub seeks_proofs: bool,
    /// Whether the caller reviews changes to contracts, in which case such changes count as work by themselves.
    pub reviews_contracts: bool,
    /// Whether the findings that a person has accepted in this repository count as notes.
    pub recalls_acceptances: bool,
    /// How many runs of checks the machine allows at once. None skips the queue, for a person who awaits the answer.
    pub slots: Option<u32>,
    pub is_cancelled: &'a dyn Fn() -> bool,
    /// Called with the name of each check as it begins.
    pub on_check: &'a dyn Fn(&str),
}

impl<'a> RunOptions<'a> {
    /// Returns the options for checks that a person has started and is waiting for.
    pub fn by_hand(store: &'a Store, arguments: &'a Arguments) -> Self {
        Self {
            store,
            arguments,
            variable_files: &[],
            shared_results: None,
            seeks_proofs: false,
            reviews_contracts: false,
            recalls_acceptances: true,
            slots: None,
            is_cancelled: &|| false,
            on_check: &|_| (),
        }
    }
}

pub struct CommandSpec<'a> {
    pub line: &'a CommandLine,
    pub limit: Duration,
    /// The command is ended once its standard output exceeds this many bytes.
    pub max_output: usize,
    /// The folder in which the command runs, relative to the root.
    pub cwd: Option<&'a Path>,
    /// The command is ended once it has printed nothing for this long.
    pub silence: Duration,
    pub env: Vec<(&'a String, &'a String)>,
    pub lock: Option<&'a str>,
    /// The top folder of the code that the command must run: the work tree, or a copy of it.
    pub sources: Option<&'a Path>,
    /// The sandbox's policy, and the file in which the sandbox logs what it refuses.
    pub confinement: Option<(&'a Policy, &'a Path)>,
    /// The owner of the processes that the command leaves running. With None, they live until the last check ends.
    pub leftovers: Option<&'a Leftovers>,
}

impl<'a> CommandSpec<'a> {
    pub fn new(line: &'a CommandLine, limit: Duration) -> Self {
        let (cwd, env, lock, sources, confinement, leftovers) = Default::default();
        Self {
            line,
            limit,
            max_output: usize::MAX,
            silence: Duration::MAX,
            cwd,
            env,
            lock,
            sources,
            confinement,
            leftovers,
        }
    }
}

pub struct CommandResult {
    /// The exit code, or why there is none, as in "timed out after 10m".
    pub exit: Result<i32, String>,
    pub tail: String,
    pub digest: String,
}

/// Returns the shell's reason for not starting a program.
/// Only the shell's own message is quoted, since anything else that was printed may be a secret.
fn shells_complaint(tail: &str) -> &str {
    let endings = [": not found", ": command not found", ": Permission denied", ": No such file or directory"];
    let is_the_shells = |line: &&str| endings.iter().any(|ending| line.ends_with(ending));
    tail.lines().last().filter(is_the_shells).unwrap_or("a program was not found, or cannot be run")
}

/// A service that is ready. Its processes are ended together with those that the checks have left running.
pub(super) struct RunningService {
    pub name: String,
    pub address: String,
    pub _folder: TemporaryFolder,
    /// A lock that keeps other sessions from using the service's port.
    pub _port: Lock,
}

pub struct CommandRunner<'a> {
    pub root: &'a Path,
    base: Option<&'a str>,
    pub options: RunOptions<'a>,
    /// The processes that the checks have left running, so that a server that one check starts lives for later checks.
    leftovers: Leftovers,
    pub(super) services: RefCell<Vec<RunningService>>,
    has_run: Cell<bool>,
    slot: RefCell<Option<Lock>>,
    /// The cached variables for each folder of the work tree that a command has run in.
    environments: RefCell<BTreeMap<PathBuf, Variables>>,
}

impl<'a> CommandRunner<'a> {
    pub fn new(root: &'a Path, base: Option<&'a str>, options: RunOptions<'a>) -> Self {
        let (services, has_run, slot, environments) = Default::default();
        let leftovers = Leftovers::new(SparedDaemons { outside: Some(top_of(root).into()), ends_project_code: false });
        Self { root, base, options, leftovers, services, has_run, slot, environments }
    }

    pub fn store(&self) -> &Store {
        self.options.store
    }

    /// Returns an argument of the task. `key` is in upper case.
    pub fn argument(&self, key: &str) -> Option<&str> {
        self.options.arguments.get(key).map(String::as_str)
    }

    /// Returns the address of a running service, such as `http://127.0.0.1:4711`.
    pub fn address_of(&self, service: &str) -> Option<String> {
        self.services.borrow().iter().find(|running| running.name == service).map(|running| running.address.clone())
    }

    /// Returns the value that a command at the root would see for this variable.
    pub fn variable(&self, name: &str) -> Result<Option<String>> {
        let inherited = || variable(name).map(|value| value.to_string_lossy().into_owned());
        Ok(self.environment(self.root)?.text(name).or_else(inherited).filter(|_| !is_private_variable(name.as_ref())))
    }

    pub fn has_run(&self) -> bool {
        self.has_run.get()
    }

    pub fn run(&self, launch: CommandSpec, observer: &mut dyn FnMut(Stream, &[u8])) -> Result<CommandResult> {
        if let (Some(slots), slot @ None) = (self.options.slots, &mut *self.slot.borrow_mut()) {
            *slot = Some(self.queue((0..slots).map(|slot| format!("slot-{slot}")).collect())?);
        }
        let _lock =
            launch.lock.map(|name| self.queue(vec![format!("check-{}", &sha256_hex(name)[..16])])).transpose()?;

        let folder = launch.cwd.map_or_else(|| self.root.to_owned(), |cwd| resolve(self.root, cwd));
        ensure!(folder.is_dir(), "the folder {} does not exist", folder.display());
        let mut variables = self.environment(&folder)?;
        environment::redirect_python(
            &mut variables,
            self.store(),
            if launch.sources.is_some() { &folder } else { self.root },
            launch.sources,
        )?;
        let folder = launch.sources.map_or(folder.clone(), |top| resolve(top, &relative(top_of(self.root), &folder)));
        let mut command = launch.line.command();
        let program = command.get_program().to_string_lossy().into_owned();
        if let Some((policy, log)) = launch.confinement {
            command = confined(&command, policy, log)?;
        }
        without_client_login(&mut command)
            .envs(variables.0)
            .current_dir(&folder)
            .env("PWD", &folder)
            .env_remove("DONEWATCH_BASE");
        command.envs(self.base.map(|base| ("DONEWATCH_BASE", base)));
        command.envs(self.options.arguments.iter().map(|(key, value)| (format!("DONEWATCH_ARG_{key}"), value)));
        for RunningService { name, address, .. } in self.services.borrow().iter() {
            command.env(format!("DONEWATCH_SERVICE_{}", name.to_uppercase().replace('-', "_")), address);
        }
        command.envs(launch.env);
        let leftovers = launch.leftovers.unwrap_or(&self.leftovers);
        leftovers.mark(without_terminal(&mut command))?;

        let (mut tail, mut digest) = (Tail::default(), Sha256::new());
        let (printed, last_output) = (Cell::new(0), Cell::new(Instant::now()));
        let is_silent = || last_output.get().elapsed() > launch.silence;
        let is_cancelled = &|| printed.get() > launch.max_output || is_silent() || (self.options.is_cancelled)();
        let ran = Job { is_cancelled, ..Job::new(command, launch.limit) }.run(&mut |stream, chunk| {
            printed.set(printed.get() + if stream == Stream::Out { chunk.len() } else { 0 });
            last_output.set(Instant::now());
            tail.push(chunk);
            digest.update(chunk);
            observer(stream, chunk);
        });
        let (ending, group) = ran.with_context(|| format!("cannot start `{program}`; is it on the PATH?"))?;
        leftovers.keep(group);
        self.has_run.set(true);
        let tail = tail.text();
        let exit = match ending {
            Ending::Exited(126 | 127) => Err(format!("could not start: {}", shells_complaint(&tail))),
            // A shell reports the death of its child as 128 plus the signal: here SIGKILL or SIGTERM.
            Ending::Exited(code @ (137 | 143)) => Err(format!("was killed by signal {}", code - 128)),
            Ending::Exited(code) => Ok(code),
            Ending::Signalled(signal) => Err(format!("was killed by signal {signal}")),
            Ending::TimedOut => Err(format!("timed out after {}", TimeSpan(launch.limit))),
            Ending::Cancelled if is_silent() => {
                Err(format!("timed out after {} of silence", TimeSpan(Duration::from_secs(launch.silence.as_secs()))))
            }
            Ending::Cancelled => Err("was cancelled".into()),
        };
        Ok(CommandResult { exit, tail, digest: const_hex::encode(digest.finalize()) })
    }

    fn environment(&self, folder: &Path) -> Result<Variables> {
        if let Some(known) = self.environments.borrow().get(folder) {
            return Ok(known.clone());
        }
        let ask = |mut command: Command| {
            let place = command.get_current_dir().unwrap_or(self.root).to_owned();
            without_client_login(&mut command).current_dir(place);
            let (job, mut answer) = (Job::new(command, SETUP_LIMIT), Vec::new());
            let ran = Job { is_cancelled: self.options.is_cancelled, ..job }
                .run(&mut |stream, chunk| answer.extend(chunk.iter().filter(|_| stream == Stream::Out)));
            matches!(ran, Ok((Ending::Exited(0), _))).then_some(answer)
        };
        let variables =
            environment::of_project(folder, environment::of_session(self.options.variable_files, &ask)?, &ask)?;
        self.environments.borrow_mut().insert(folder.to_owned(), variables.clone());
        Ok(variables)
    }

    /// Lists the folders in which the project's Python and Node packages are installed.
    pub fn package_folders(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let variables = self.environment(folder)?;
        let named = |name| variables.get(name).map(PathBuf::from).or_else(|| variable(name).map(PathBuf::from));
        let libraries = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(named).map(|prefix| prefix.join("lib"));
        let of_python =
            libraries.flat_map(std::fs::read_dir).flatten().flatten().map(|python| python.path().join("site-packages"));
        let of_node = folder.ancestors().map(|folder| folder.join("node_modules"));
        Ok(of_python.chain(of_node).filter(|folder| folder.is_dir()).collect())
    }

    /// Returns the secrets that this runner's commands could have printed.
    pub fn secrets(&self) -> KnownSecrets {
        KnownSecrets::around(self.root, self.environments.borrow().values().flat_map(|added| &added.0))
    }

    pub fn queue(&self, locks: Vec<String>) -> Result<Lock> {
        self.options
            .store
            .locks()
            .lock_any(&locks, self.options.is_cancelled)?
            .context("it was cancelled while it queued")
    }
}
