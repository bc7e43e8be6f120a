//! The one way to call git. It never writes or locks the user's index.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::group::{Ending, Job, Stream, Tail};

pub const USUAL_DEFAULT_BRANCHES: [&str; 4] = ["main", "master", "trunk", "develop"];

const LIMIT: Duration = Duration::from_secs(120);

/// A git hook that calls donewatch sets these, and they would point git at another repository.
const LOCATION_VARIABLES: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

#[derive(Debug, Clone)]
pub struct Git {
    pub root: PathBuf,
    /// An empty repository kept elsewhere, through which git lists a folder that has none.
    stand_in: Option<PathBuf>,
}

impl Git {
    pub fn at(root: &Path) -> Self {
        Self { root: root.to_owned(), stand_in: None }
    }

    /// Opens a folder that need not be a repository. Nothing is written inside the folder.
    pub fn at_any_folder(root: &Path, scratch: &Path) -> Result<Self> {
        if root.join(".git").exists() {
            return Ok(Self::at(root));
        }
        // Makes the smallest layout that git accepts as a repository. `git init` would not make it private.
        let stand_in = scratch.join("git");
        for folder in ["objects", "refs"] {
            crate::platform::files::create_folder(&stand_in.join(folder))?;
        }
        crate::platform::files::replace(&stand_in.join("HEAD"), b"ref: refs/heads/main\n")?;
        Ok(Self { root: root.to_owned(), stand_in: Some(stand_in) })
    }

    /// Runs a command whose exit status 0 means yes and 1 means no, and returns that answer with the output.
    pub fn ask<S: AsRef<OsStr>>(&self, arguments: &[S], input: Vec<u8>) -> Result<(bool, Vec<u8>)> {
        self.run(arguments, input).map(|(is_yes, output, _)| (is_yes, output))
    }

    /// Runs a command that walks the work tree. Fails if git could not read a path, which git only warns of and skips.
    pub fn walk<S: AsRef<OsStr>>(&self, arguments: &[S]) -> Result<Vec<u8>> {
        const OMISSIONS: [&str; 4] = ["could not open directory", "Permission denied", "name too long", "output error"];
        let (is_yes, output, warnings) = self.run(arguments, Vec::new())?;
        let is_omission =
            |line: &&str| !line.contains("unable to access") && OMISSIONS.iter().any(|it| line.contains(it));
        match warnings.lines().find(is_omission) {
            Some(line) => bail!("git cannot read all of {} ({line}): fix or ignore that path", self.root.display()),
            None if is_yes => Ok(output),
            None => bail!("git failed in {}: {warnings}", self.root.display()),
        }
    }

    /// Returns a `git` command for this repository, with no arguments yet.
    pub fn command(&self) -> Command {
        let mut command = Command::new("git");
        for name in LOCATION_VARIABLES {
            command.env_remove(name);
        }
        if let Some(stand_in) = &self.stand_in {
            command.env("GIT_DIR", stand_in).env("GIT_WORK_TREE", &self.root);
        }
        command.current_dir(&self.root);
        command
    }

    fn run<S: AsRef<OsStr>>(&self, arguments: &[S], input: Vec<u8>) -> Result<(bool, Vec<u8>, String)> {
        let mut command = self.command();
        command.env("GIT_OPTIONAL_LOCKS", "0").env("LC_ALL", "C").args(arguments);

        let (mut stdout, mut stderr) = (Vec::new(), Tail::default());
        let mut collect = |stream, chunk: &[u8]| match stream {
            Stream::Out => stdout.extend_from_slice(chunk),
            Stream::Err => stderr.push(chunk),
        };
        let job = Job { input, ..Job::new(command, LIMIT) };
        let (ending, _) =
            job.run(&mut collect).with_context(|| format!("cannot run git in {}", self.root.display()))?;
        match ending {
            Ending::Exited(code @ (0 | 1)) => Ok((code == 0, stdout, stderr.text())),
            Ending::TimedOut => bail!("git took over two minutes in {}", self.root.display()),
            _ => bail!("git failed in {}: {}", self.root.display(), stderr.text()),
        }
    }

    pub fn bytes<S: AsRef<OsStr>>(&self, arguments: &[S]) -> Result<Vec<u8>> {
        match self.ask(arguments, Vec::new())? {
            (true, output) => Ok(output),
            (false, _) => bail!("git failed in {}", self.root.display()),
        }
    }

    pub fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(arguments)?).trim_end().to_owned())
    }

    /// Returns what a command prints, or `None` if it answers no with exit status 1.
    pub fn answer(&self, arguments: &[&str]) -> Result<Option<String>> {
        let (is_yes, output) = self.ask(arguments, Vec::new())?;
        Ok(is_yes.then(|| String::from_utf8_lossy(&output).trim_end().to_owned()))
    }

    /// Returns the remote that a branch is pushed to, or `None` in a repository with no remote.
    pub fn remote_of(&self, branch: &str) -> Result<Option<String>> {
        let listed = self.text(&["remote"])?;
        let keys =
            [format!("branch.{branch}.pushRemote"), "remote.pushDefault".into(), format!("branch.{branch}.remote")];
        let wishes = keys.iter().filter_map(|key| self.answer(&["config", key]).ok()?).chain(["origin".into()]);
        Ok(wishes.chain(listed.lines().map(String::from)).find(|name| listed.lines().any(|remote| remote == name)))
    }

    /// Returns the branch that work is merged into, and its commit.
    /// The remote's branch is preferred to the local one, since a pull request compares with that.
    pub fn default_branch(&self) -> Result<Option<(String, String)>> {
        let listed = self.text(&[
            "for-each-ref",
            "--format=%(refname) %(objectname) %(symref)",
            "refs/heads",
            "refs/remotes/upstream",
            "refs/remotes/origin",
        ])?;
        let refs = Vec::from_iter(listed.lines().map(|line| Vec::from_iter(line.split(' '))));
        let places = ["refs/remotes/upstream/", "refs/remotes/origin/", "refs/heads/"];
        let find = |name: &str| {
            places.iter().find_map(|place| {
                Some((*place, refs.iter().find(|fields| fields[0].strip_prefix(place) == Some(name))?))
            })
        };
        let stated = find("HEAD").and_then(|(place, fields)| fields.get(2)?.strip_prefix(place));
        let mut names = stated.into_iter().chain(USUAL_DEFAULT_BRANCHES);
        Ok(names.find_map(|name| Some((name.to_owned(), find(name)?.1[1].to_owned()))))
    }

    pub fn commit(&self, revision: &str) -> Result<Option<String>> {
        self.answer(&["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])
    }
}
