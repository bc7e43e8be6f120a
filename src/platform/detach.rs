//! Finds programs, and starts children that outlive this process, such as one that cleans up after it.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

/// Returns the path of a program in this program's folder. The two binaries are installed side by side.
pub fn sibling(name: &str) -> io::Result<PathBuf> {
    Ok(env::current_exe()?.canonicalize()?.with_file_name(name))
}

/// Lists the files with this name in the folders of the PATH.
pub fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().filter(|folder| folder.is_absolute()).map(move |it| it.join(name)).filter(|file| file.is_file())
}

/// Starts a child that holds none of the caller's pipes, working folder or terminal, so that nobody waits for it.
pub fn detach(command: &mut Command, stdin: Stdio) -> io::Result<Child> {
    in_own_session(command).current_dir("/").stdin(stdin).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

/// Separates the child from the caller's terminal, so that it survives when the terminal closes.
pub fn in_own_session(command: &mut Command) -> &mut Command {
    // SAFETY: `setsid` is async-signal-safe, and the closure allocates nothing.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) }
}

/// Keeps the child from opening `/dev/tty`, where it would wait for ever for an answer.
pub fn without_terminal(command: &mut Command) -> &mut Command {
    let Ok(terminal) = File::open("/dev/tty") else { return command };
    // SAFETY: this `ioctl` takes no argument and is async-signal-safe, and the closure allocates nothing.
    unsafe {
        command.pre_exec(move || {
            libc::ioctl(terminal.as_raw_fd(), libc::TIOCNOTTY as _);
            Ok(())
        })
    }
}

/// Replaces this process with the command. Returns only if the command cannot start.
pub fn become_program(command: &mut Command) -> io::Error {
    command.exec()
}

/// Runs its arguments if its input closes without a line, which happens when this process dies.
const SCRIPT: &str = r#"read -r line || exec "$@""#;

/// A waiting shell that runs a cleanup command if this process dies before it drops the guard.
pub struct KillGuard(Child);

impl KillGuard {
    /// If a `lock` is given, it stays held until the cleanup has ended.
    pub fn new(cleanup: &Command, lock: Option<File>) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "sh"]).arg(cleanup.get_program()).args(cleanup.get_args()).env_clear();
        shell.stdin(Stdio::piped()).stdout(lock.map_or(Stdio::null(), Stdio::from)).stderr(Stdio::null());
        Ok(Self(in_own_session(&mut shell).current_dir("/").spawn()?))
    }
}

impl Drop for KillGuard {
    fn drop(&mut self) {
        let _ = self.0.stdin.take().map(|mut input| input.write_all(b"\n"));
        let _ = self.0.wait();
    }
}
