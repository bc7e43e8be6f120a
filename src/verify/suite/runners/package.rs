//! What the runners of JavaScript share: they are called as the `test` script of package.json calls them.

use std::path::Path;

use anyhow::{Result, bail};
use serde_json::Value;

use super::names::{file_name, usual_role};
use super::runner::{Invocation, Role, Script, Splice, TestRun, TestRunner};
use crate::core::words::pattern;
use crate::platform::{WorkTree, top_of};
use crate::storage::config::CommandLine;
use crate::verify::suite::results::TestResults;

/// How deep one script may call others.
const MAX_DEPTH: usize = 5;
const LOCK_FILES: [(&str, &str); 5] = [
    ("package-lock.json", "npm"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
];

pub struct PackageRunner {
    /// Whether it can run single tests or suites.
    pub can_narrow: bool,
    /// How to call it where no script does.
    pub usual: &'static str,
    /// A regular expression for its call in a script, up to where arguments can follow.
    pub run: &'static str,
    /// A regular expression for the arguments that would get in the way of ours.
    pub clashing: &'static str,
    /// A regular expression for their names.
    pub settings_files: Option<&'static str>,
    /// For the keys that hold its settings, and `scripts`.
    pub splice_package_json: Splice,
    pub arguments: fn(&TestRun) -> Vec<String>,
    pub read: fn(&TestRun, &str) -> Result<TestResults>,
}

fn package_json(folder: &Path) -> Value {
    let text = std::fs::read_to_string(folder.join("package.json")).unwrap_or_default();
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

fn steps_of(line: &str) -> Vec<String> {
    let step = pattern(r#"(?:"[^"]*"|'[^']*'|>&|[^&|;])+"#);
    step.find_iter(line).map(|it| it.as_str().trim().to_owned()).filter(|it| !it.is_empty()).collect()
}

/// The commands that a script comes to, with its `pre` and `post` scripts and those that it calls.
fn steps(package: &Value, script: &str, depth: usize) -> Vec<String> {
    let run =
        pattern(r"^(?:npm|pnpm|yarn|bun)(?: -s| --silent)?(?: run(?:-script)?)?(?: -s| --silent)? (\S+)(?: --)?(.*)$");
    let lines = ["pre", "", "post"].map(|stage| package["scripts"][format!("{stage}{script}")].as_str());
    let expand = |step: String| match run.captures(&step) {
        Some(found) if depth < MAX_DEPTH && package["scripts"][&found[1]].is_string() => {
            let mut inner = steps(package, &found[1], depth + 1);
            inner.last_mut().into_iter().for_each(|last| last.push_str(&found[2]));
            inner
        }
        _ => vec![step],
    };
    lines.into_iter().flatten().flat_map(steps_of).flat_map(expand).collect()
}

impl PackageRunner {
    /// The one that the test script calls first comes before one that the package only depends on.
    pub fn rank_in(&self, root: &Path) -> Option<usize> {
        let package = package_json(root);
        let is_listed = ["devDependencies", "dependencies"].iter().any(|it| package[it][self.usual].is_string());
        steps(&package, "test", 0)
            .iter()
            .position(|step| self.call_in(step).is_some())
            .or(is_listed.then_some(usize::MAX))
    }

    fn call_in(&self, step: &str) -> Option<usize> {
        Some(pattern(&format!(r"(?:^|[\s/])({})(?:\s|$)", self.run)).captures(step)?.get(1)?.end())
    }
}

/// The project's test script, as its package manager runs it.
pub fn test_script(root: &Path) -> Option<CommandLine> {
    package_json(root)["scripts"]["test"].as_str().filter(|line| !line.contains("no test specified"))?;
    let mut folders = root.ancestors().take_while(|it| it.starts_with(top_of(root)));
    let locked = folders.find_map(|folder| LOCK_FILES.iter().find(|(file, _)| folder.join(file).exists()));
    Some(CommandLine::of_words([locked.map_or("npm", |it| it.1), "run", "test"].map(String::from).into()))
}

/// A stack trace, less the frames of the runner and of Node.
pub fn without_frames(message: &str) -> String {
    pattern(r"(?m)^\s+at .*(node_modules|node:|<anonymous>\)).*\n?").replace_all(message, "").into()
}

/// In a linked worktree, packages that were installed in the main checkout may lead back to its code.
fn require_own_packages(root: &Path) -> Result<()> {
    let Some(WorkTree { repository, .. }) = WorkTree::around(root).filter(|it| it.repository != top_of(root)) else {
        return Ok(());
    };
    let packages = root.ancestors().map(|it| it.join("node_modules")).find(|it| it.is_dir()).unwrap_or_default();
    let links = walkdir::WalkDir::new(packages).min_depth(1).max_depth(2).into_iter().flatten();
    for real in links.filter(|it| it.path_is_symlink()).filter_map(|it| it.path().canonicalize().ok()) {
        if real.starts_with(&repository)
            && !real.starts_with(top_of(root))
            && !real.iter().any(|it| it == "node_modules")
        {
            bail!(
                "the tests would load {} from the main checkout: install the packages in this worktree",
                real.display()
            );
        }
    }
    Ok(())
}

impl TestRunner for PackageRunner {
    fn name(&self) -> String {
        self.usual.into()
    }

    fn role(&self, path: &Path) -> Role {
        match file_name(path) {
            "package.json" => Role::Mixed { splice: self.splice_package_json, is_settings: true },
            name if self.settings_files.is_some_and(|names| pattern(names).is_match(name)) => Role::Settings,
            _ => usual_role(path),
        }
    }

    fn can_narrow(&self) -> bool {
        self.can_narrow
    }

    fn script(&self, root: &Path) -> Option<Script> {
        let mut other_steps = steps(&package_json(root), "test", 0);
        if let Some(place) = other_steps.iter().position(|step| self.call_in(step).is_some()) {
            other_steps.remove(place);
        }
        Some(Script { line: test_script(root).filter(|_| !other_steps.is_empty())?, other_steps })
    }

    fn command(&self, run: &TestRun) -> Result<Invocation> {
        require_own_packages(run.original)?;
        let mut steps =
            run.stated.map_or_else(|| steps(&package_json(run.folder), "test", 0), |it| steps_of(&it.to_string()));
        let place = steps.iter().position(|step| self.call_in(step).is_some());
        let step = place.map_or(self.usual.to_owned(), |place| steps[place].clone());
        steps.truncate(place.unwrap_or_default());
        // In the user's tree the script itself has just run. A copy must build for itself, and needs no linter.
        let (always, linter) = (pattern(r"^(cd|export) "), pattern(r"lint|prettier|noEmit|\b(standard|xo|biome)\b"));
        let must_build = run.is_in_a_copy() || run.stated.is_some();
        steps.retain(|step| always.is_match(step) || (must_build && !linter.is_match(step)));
        let (head, rest) = step.split_at(self.call_in(&step).unwrap_or(step.len()));
        let rest = pattern(&format!(r#"\s(?:{})(?:=\S+)?(?-u:\b)"#, self.clashing)).replace_all(rest, "").into_owned();
        // Vitest takes its mode as a first word, and ours is a flag.
        let rest = pattern(r"^\s+(run|watch|dev)\b(\s|$)").replace(&rest, " ");
        steps.push(format!("{head} \"$@\"{rest}"));
        let mut invocation = Invocation::of(steps.join("\n"), (self.arguments)(run));
        // So that none of them watches, or writes a snapshot that is missing.
        invocation.env.push(("CI".into(), "true".into()));
        Ok(invocation)
    }

    fn read(&self, run: &TestRun, printed: &str) -> Result<TestResults> {
        (self.read)(run, printed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_followed_to_the_commands_that_it_comes_to() {
        let package = serde_json::json!({"scripts": {
            "pretest": "tsc", "test": "npm run unit -- --bail && yarn lint || true", "unit": "mocha -g 'a|b' 2>&1", "lint": "eslint ."
        }});
        assert_eq!(steps(&package, "test", 0), ["tsc", "mocha -g 'a|b' 2>&1 --bail", "eslint .", "true"]);
    }
}
