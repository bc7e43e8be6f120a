//! Generates an example batch file for the user to edit.

use std::path::Path;

use anyhow::{Context, Result};

use crate::core::record::DEFAULT_TASK;
use crate::core::words::quoted;
use crate::platform::{Git, WorkTree};
use crate::verify::contract::ContractFolders;
use crate::verify::suite::is_a_test_file;

/// For each language, the files that identify a package manager, each with its install command.
/// The first match in a folder is used.
const INSTALLERS: [&[(&str, &str)]; 4] = [
    &[
        ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
        ("yarn.lock", "yarn install --frozen-lockfile"),
        ("bun.lock", "bun install --frozen-lockfile"),
        ("package-lock.json", "npm ci"),
        ("package.json", "npm install --no-package-lock"),
    ],
    &[("uv.lock", "uv sync --frozen"), ("poetry.lock", "poetry install")],
    &[("Gemfile", "bundle install")],
    &[("composer.json", "composer install")],
];

const TEXT: &str = r#"parallel = 2
{setup}{copy}
# Nobody is there to answer a permission dialog, so give the agent its permissions here.
client_args = ["--permission-mode", "acceptEdits"]  # to let the agent run commands, add "--allowedTools", "Bash"
# deadline = "8h"
# budget_usd = 20

[[task]]
name = "first"
prompt = "Say here what to do. The first line is also the commit's message."
{check}
# [[task]]
# name = "second"
# prompt = "This one starts from the branch of the first."
# after = ["first"]
"#;

pub fn batch_file(tree: &WorkTree) -> Result<String> {
    let git = Git::at(&tree.root);
    let listed = git.text(&["ls-files", "-z"]).context("a batch needs a git repository: run this in one")?;
    let mut tracked = Vec::from_iter(listed.split('\0').map(Path::new));
    tracked.retain(|file| {
        file.iter().count() <= 3
            && !is_a_test_file(file)
            && !file.iter().any(|part| ["examples", "docs", "vendor", "fixtures"].iter().any(|name| part == *name))
    });
    tracked.sort_by_key(|file| file.iter().count());
    let mut steps = Vec::new();
    for installers in INSTALLERS {
        let mut folders = Vec::<&Path>::new();
        for (name, line) in installers {
            for folder in tracked.iter().filter(|file| file.ends_with(name)).filter_map(|file| file.parent()) {
                // A workspace's install command also covers the folders below it.
                if !folders.iter().any(|outer| folder.starts_with(outer)) {
                    steps.push(if folder.file_name().is_none() {
                        line.to_string()
                    } else {
                        format!("(cd {} && {line})", quoted(folder))
                    });
                    folders.push(folder);
                }
            }
        }
    }
    if !steps.iter().any(|step| step.starts_with("uv ") || step.starts_with("poetry ")) {
        steps.extend(virtual_environment(&tree.root, &tracked));
    }
    let setup = match steps.is_empty() {
        true => "# setup = \"make deps\"  # runs once in each task's worktree\n".into(),
        false => format!("setup = {}  # runs once in each task's worktree\n", toml::Value::from(steps.join(" && "))),
    };
    let has_secrets = tree.root.join(".env").is_file() && !tracked.contains(&Path::new(".env"));
    let check = if ContractFolders::of(tree).has(DEFAULT_TASK) {
        "# To use a contract other than the default, put done:NAME in the prompt.\n"
    } else {
        "check = \"make test\"  # or run `donewatch init`, and take this line out\n"
    };
    let copy = if has_secrets { "copy = [\".env\"]  # copied into each worktree, and never committed\n" } else { "" };
    Ok(TEXT.replace("{copy}", copy).replace("{check}", check).replace("{setup}", &setup))
}

/// Returns the command that creates a Python virtual environment, if the checkout has one.
/// Each worktree needs its own, since the checkout's environment would import the checkout's code.
fn virtual_environment(root: &Path, tracked: &[&Path]) -> Option<String> {
    let folder = [".venv", "venv"].into_iter().find(|folder| root.join(folder).join("pyvenv.cfg").exists())?;
    let names = tracked
        .iter()
        .filter_map(|file| file.to_str())
        .filter(|name| name.starts_with("requirements") && name.ends_with(".txt"));
    let is_a_package = ["pyproject.toml", "setup.py"].iter().any(|name| tracked.contains(&Path::new(name)));
    let has_pytest = root.join(folder).join("bin/pytest").exists();
    let wanted = names
        .map(|name| format!("-r {}", quoted(name.as_ref())))
        .chain(is_a_package.then(|| "-e .".into()))
        .chain(has_pytest.then(|| "pytest".into()));
    wanted
        .reduce(|all, next| format!("{all} {next}"))
        .map(|wanted| format!("python3 -m venv {folder} && {folder}/bin/pip install -q {wanted}"))
}
