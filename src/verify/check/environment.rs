//! Builds the environment that a project's commands expect, to match what its user and its agent have.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::platform::files::replace;
use crate::platform::{Variables, WorkTree, git_folder, os_text, top_of};
use crate::storage::journal::Store;

const MODULES: [(&str, &str); 2] = [
    ("sitecustomize.py", include_str!("python/sitecustomize.py")),
    ("donewatch_unittest.py", include_str!("python/donewatch_unittest.py")),
];

/// Runs a command that reports on the environment, and returns its standard output, or None if it fails.
pub type Ask<'a> = &'a dyn Fn(Command) -> Option<Vec<u8>>;

fn up_to_the_top(folder: &Path) -> impl Iterator<Item = &Path> {
    folder.ancestors().take_while(|it| it.starts_with(top_of(folder)))
}

fn venv_around(folder: &Path) -> Option<PathBuf> {
    let mut candidates = up_to_the_top(folder).flat_map(|it| [".venv", "venv"].map(|name| it.join(name)));
    candidates.find(|venv| venv.join("pyvenv.cfg").exists())
}

fn main_checkout(folder: &Path) -> Option<PathBuf> {
    WorkTree::around(folder).map(|tree| tree.repository).filter(|main| main != top_of(folder))
}

fn linked_worktrees(main: &Path) -> Vec<PathBuf> {
    let folders = main.join(".git/worktrees").read_dir().into_iter().flatten().flatten();
    let links = folders.flat_map(|folder| std::fs::read_to_string(folder.path().join("gitdir")));
    links
        .filter(|link| !link.contains(':'))
        .filter_map(|link| Some(Path::new(link.trim_end()).parent()?.into()))
        .collect()
}

fn shares_its_builds(folder: &Path) -> bool {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or(env::home_dir().map(|home| home.join(".cargo")));
    let mut settings = folder
        .ancestors()
        .filter(|above| !above.starts_with(top_of(folder)))
        .map(|above| above.join(".cargo"))
        .chain(home)
        .map(|cargo| cargo.join("config.toml"));
    let is_stated = |name| env::var_os(name).is_some_and(|target| Path::new(&target).is_absolute());
    ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].into_iter().any(is_stated)
        || up_to_the_top(folder).any(|above| above.join("target").is_symlink())
        || settings.any(|file| {
            std::fs::read_to_string(file).is_ok_and(|text| text.contains("target-dir") || text.contains("build-dir"))
        })
}

fn package_programs(folder: &Path) -> impl Iterator<Item = PathBuf> {
    folder.ancestors().map(|it| it.join("node_modules/.bin")).filter(|it| it.is_dir())
}

/// Returns whether the project's packages or virtual environment have the program.
/// A check in `folder` then finds it, though it may not be on the PATH.
pub fn project_has(folder: &Path, program: &str) -> bool {
    package_programs(folder).chain(venv_around(folder).map(|it| it.join("bin"))).any(|it| it.join(program).exists())
}

pub fn has_a_virtual_environment(folder: &Path) -> bool {
    venv_around(folder).is_some()
}

/// Returns the variables that `files` set. The session's SessionStart hooks wrote those scripts for its shell.
pub fn of_session(files: &[PathBuf], ask: Ask) -> Result<Variables> {
    if files.is_empty() {
        return Ok(Variables::default());
    }
    let mut shell = Command::new("bash");
    shell.args(["-c", "for file; do . \"$file\" >&2; done; exec env -0", "bash"]).args(files);
    let printed = ask(shell).unwrap_or_default();
    ensure!(!printed.is_empty(), "bash cannot read what a SessionStart hook wrote to {}", files[0].display());
    let is_the_shells = |name: &OsStr| ["_", "PWD", "OLDPWD", "SHLVL"].iter().any(|it| name == *it);
    let mut variables = Variables::parse(&printed).without(is_the_shells);
    variables.0.retain(|name, value| env::var_os(name).as_ref() != Some(value));
    Ok(variables)
}

/// Adds the project's virtual environment and the programs of its packages to the session's variables.
pub fn of_project(folder: &Path, mut variables: Variables, ask: Ask) -> Result<Variables> {
    let of_manager = |lock: &str, words: &[&str]| {
        let mut manager = Command::new(words[0]);
        manager.args(&words[1..]).current_dir(up_to_the_top(folder).find(|it| it.join(lock).exists())?);
        Some(PathBuf::from(os_text(ask(manager)?.trim_ascii()))).filter(|it| it.is_dir())
    };
    let elsewhere = || {
        of_manager("poetry.lock", &["poetry", "env", "info", "--path"])
            .or_else(|| venv_around(&main_checkout(folder)?.join(folder.strip_prefix(top_of(folder)).ok()?)))
            .or_else(|| {
                of_manager("uv.lock", &["uv", "run", "--frozen", "python", "-c", "import sys; print(sys.prefix)"])
            })
    };
    let venv = match ["VIRTUAL_ENV", "CONDA_PREFIX"].iter().any(|name| variables.get(name).is_some()) {
        true => None,
        false => venv_around(folder).or_else(|| env::var_os("VIRTUAL_ENV").is_none().then(elsewhere)?),
    };
    let own: Vec<_> = venv.iter().map(|it| it.join("bin")).chain(package_programs(folder)).collect();
    put_in_front(&mut variables, "PATH", own)?;
    // Cargo goes by the times of files, so in a shared target folder it would take one worktree's build for another's.
    if let Some(own) = main_checkout(folder).filter(|_| shares_its_builds(folder)).and(git_folder(top_of(folder))) {
        ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"]
            .into_iter()
            .for_each(|name| variables.set(name, own.join("target")));
    }
    variables.0.extend(venv.map(|venv| ("VIRTUAL_ENV".into(), venv.into())));
    Ok(variables)
}

/// Makes Python import from `sources`, which is the top of the work tree or of a copy of it.
/// If `sources` is None, only a linked worktree is redirected, to its own files.
pub fn redirect_python(variables: &mut Variables, store: &Store, root: &Path, sources: Option<&Path>) -> Result<()> {
    let (top, main) = (top_of(root), main_checkout(root));
    let Some(sources) = sources.or(main.as_ref().map(|_| top)) else { return Ok(()) };
    for (name, source) in MODULES {
        let module = store.root().join("python").join(name);
        if std::fs::read_to_string(&module).ok().as_deref() != Some(source) {
            replace(&module, source.as_bytes())?;
        }
    }
    let others = main.as_deref().map(linked_worktrees).unwrap_or_default();
    variables.set(
        "DONEWATCH_SOURCES",
        env::join_paths([sources, top].into_iter().chain(main.as_deref()).chain(others.iter().map(PathBuf::as_path)))?,
    );
    variables.set("DONEWATCH_PROJECT", sources.join(root.strip_prefix(top)?));
    put_in_front(variables, "PYTHONPATH", vec![store.root().join("python")])
}

fn put_in_front(variables: &mut Variables, name: &str, folders: Vec<PathBuf>) -> Result<()> {
    if !folders.is_empty() {
        let rest = variables.get(name).map(OsStr::to_owned).or_else(|| env::var_os(name));
        let all = folders.into_iter().chain(rest.iter().flat_map(env::split_paths));
        variables.set(name, env::join_paths(all)?);
    }
    Ok(())
}
