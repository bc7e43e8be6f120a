//! Reads the commands that a project's scripts run, from package.json, a Makefile, a justfile or tox.ini.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::core::words::pattern;

/// The deepest level to which calls from one script to another are followed.
const MAX_DEPTH: usize = 5;
pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
pub const JUSTFILES: [&str; 3] = ["justfile", "Justfile", ".justfile"];

/// Reads a file in the folder as text. Returns an empty string if the file cannot be read.
pub fn text_of(folder: &Path, name: &str) -> String {
    let bytes = std::fs::read(folder.join(name)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

pub fn package_json(folder: &Path) -> Value {
    serde_json::from_str(&text_of(folder, "package.json")).unwrap_or_default()
}

pub fn steps_of(line: &str) -> Vec<String> {
    static STEP: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:"[^"]*"|'[^']*'|>&|[^&|;])+"#));
    STEP.find_iter(line).map(|step| step.as_str().trim().to_owned()).filter(|step| !step.is_empty()).collect()
}

/// Splits a step into words. Each word keeps its quotes, so that the shell still reads it the same way.
pub fn words_of(step: &str) -> Vec<&str> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|\S)+"#));
    WORD.find_iter(step).map(|word| word.as_str()).collect()
}

/// Lists the commands of a package.json script, including its `pre` and `post` scripts and the scripts that it calls.
pub fn package_steps(folder: &Path, script: &str) -> Vec<String> {
    expanded(&package_json(folder), script, 0)
}

fn expanded(package: &Value, script: &str, depth: usize) -> Vec<String> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:npm|pnpm|yarn|bun)(?: -s| --silent)?( run(?:-script)?)?(?: -s| --silent)? (\S+)(?: --)?(.*)$")
    });
    let lines = ["pre", "", "post"].map(|stage| package["scripts"][format!("{stage}{script}")].as_str());
    let expand = |step: String| match CALL.captures(&step) {
        Some(call)
            if depth < MAX_DEPTH
                && &call[2] != script
                && !step.starts_with("bun test")
                && package["scripts"][&call[2]].is_string() =>
        {
            let mut inner = expanded(package, &call[2], depth + 1);
            inner.last_mut().into_iter().for_each(|last| last.push_str(&call[3]));
            inner
        }
        _ => vec![step],
    };
    lines.into_iter().flatten().flat_map(steps_of).flat_map(expand).collect()
}

/// One way in which a project runs a target: through make, just, tox or a script.
pub struct Recipe {
    /// The command that runs the whole recipe.
    pub line: String,
    /// The variables that the recipe sets for all its steps, as shell text that can go before a command.
    variables: String,
    /// Each step, with whether it is plain: it runs exactly as written, in the project's folder.
    steps: Vec<(String, bool)>,
}

impl Recipe {
    fn of(folder: &Path, line: &str, exported: Vec<(String, String)>, lines: Vec<String>) -> Self {
        static EXPORT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^export +(\w+=[^`(]*)$"));
        static HERE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\{tox_?(inidir|root)\}|\$[({](CURDIR|PWD|shell pwd)[)}]"));
        let known =
            exported.iter().filter(|(_, value)| !HERE.replace_all(value, "").contains(['$', '{', '`', '"', '\\']));
        let mut variables =
            String::from_iter(known.map(|(name, value)| format!("{name}=\"{}\" ", HERE.replace_all(value, "$$PWD"))));
        let mut steps = Vec::new();
        for line in &lines {
            let mut is_in_place = true;
            for step in steps_of(line).into_iter().flat_map(|step| script_steps(folder, &step).unwrap_or(vec![step])) {
                is_in_place &= !step.starts_with("cd ") || step.contains("dirname");
                variables.extend(EXPORT.captures(&step).map(|set| format!("{} ", &set[1])));
                let is_plain = is_in_place && !step.contains(['$', '{', '`']);
                steps.push((step, is_plain));
            }
        }
        Self { line: line.into(), variables, steps }
    }

    fn plain_steps(&self) -> impl Iterator<Item = &String> {
        self.steps.iter().filter(|(_, is_plain)| *is_plain).map(|(step, _)| step)
    }

    /// Lists the steps that only call the program that the regular expression `call` matches.
    /// A prefix such as `uv run` is removed, since the project's environment is already active.
    pub fn calls(&self, call: &str) -> Vec<String> {
        static LAUNCHER: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\b(?:uv|poetry|pdm|pipenv|hatch) run |\S*venv/bin/"));
        let plain = pattern(&format!(r"^(?:\w+=\S* +)*(?:{call})(?:\s|$)"));
        let calls = self.plain_steps().map(|step| LAUNCHER.replace(step, "")).filter(|step| plain.is_match(step));
        // The existing `PYTHONPATH` is kept, since Python finds donewatch's own module through it.
        let whole =
            calls.map(|step| format!("{}{step}", self.variables).replace("PYTHONPATH=", "PYTHONPATH=\"$PYTHONPATH\":"));
        Vec::from_iter(indexmap::IndexSet::<_>::from_iter(whole))
    }

    /// Lists the steps that may test something and that no project's test runner already covers.
    pub fn other_steps(&self) -> Vec<String> {
        static TESTS_NOTHING: LazyLock<Regex> = LazyLock::new(|| {
            let shell = r"cd|echo|printf|set|export|source|\.|rm|mkdir|touch|true|exit|if|then|else|fi|\[\[?|command|which|trap|find|\w+=\S*$";
            let tools = r"pip3?|ruff|flake8|black|isort|mypy|pylint|pyright|pre-commit|gofmt|golangci-lint|(uv|poetry|pdm|bundle|composer) (sync|install|pip|lock)|cargo (fmt|clippy|build|check|doc)|go (vet|fmt|build|mod|tool)|coverage (erase|combine|html|xml)|venv";
            pattern(&format!(r"^(?:\w+ run |\S*bin/)?(?:python[\d.]* -m )?(?:{shell}|{tools})(?:\s|$)"))
        });
        static RUNS_A_PROJECT: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"\b(pytest|unittest|nextest|jest|vitest|mocha|rspec|phpunit)\b|\s--test\b|\b(manage\.py|cargo|go|dotnet|rails|mvnw?|npm|pnpm|yarn|bun|make -C)\b.* test\b",
            )
        });
        let may_test =
            |step: &&String| !TESTS_NOTHING.is_match(step) && (step.contains('$') || !RUNS_A_PROJECT.is_match(step));
        self.steps.iter().map(|(step, _)| step).filter(may_test).cloned().collect()
    }
}

fn recipes(folder: &Path, target: &str) -> Vec<Recipe> {
    static EXPORTED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?m)^(?:test: *)?export +(\w+) *[:?]?= *["']?(.*?)["']? *$"#));
    static SETENV: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\s*(\w+) *= *(.*?) *$"));
    let text = |name: &str| text_of(folder, name).replace("\\\n", " ");
    let pairs = |form: &Regex, text: &str| {
        Vec::from_iter(form.captures_iter(text).map(|set| (set[1].to_owned(), set[2].to_owned())))
    };
    let mut recipes = Vec::new();
    // Make does nothing, and succeeds, if the target is also a folder and is not marked phony.
    let make = if folder.join(target).exists() { "make -B" } else { "make" };
    for (program, text) in
        MAKEFILES.map(|name| (make, text(name))).into_iter().chain(JUSTFILES.map(|name| ("just", text(name))))
    {
        if text.contains(target) {
            recipes.push(Recipe::of(
                folder,
                &format!("{program} {target}"),
                pairs(&EXPORTED, &text),
                recipe(&text, target, 0),
            ));
        }
    }
    if target == "test" {
        let tox = text("tox.ini");
        if !tox.is_empty() {
            let mut of_tox = Recipe::of(folder, "", pairs(&SETENV, &tox_key(&tox, "set_?env")), tox_commands(&tox));
            // Only the project's own test scripts are run, since tox would build an environment for each Python.
            let own = Vec::from_iter(of_tox.other_steps().into_iter().filter(|step| {
                !step.contains('{') && step.split(' ').any(|word| word.ends_with(".py") && word != "setup.py")
            }));
            of_tox.steps.retain(|(step, _)| own.contains(step) || step.contains("test"));
            of_tox.line = Vec::from_iter(own.iter().map(|step| format!("{}{step}", of_tox.variables))).join(" && ");
            recipes.push(of_tox);
        }
        let scripts = ["scripts/test.sh", "scripts/test", "script/test", "run-tests.sh", "run_tests.sh", "test.sh"];
        let lines = scripts.into_iter().filter(|name| folder.join(name).is_file()).map(|name| format!("./{name}"));
        recipes.extend(lines.map(|line| Recipe::of(folder, &line, Vec::new(), vec![line.clone()])));
    }
    recipes
}

/// Lists the commands of a target. Leaves out those after a `cd`, and those that still hold a variable.
pub fn recipe_steps(folder: &Path, target: &str) -> Vec<String> {
    recipes(folder, target).iter().flat_map(Recipe::plain_steps).cloned().collect()
}

/// Returns the steps of the shell script that `step` starts, if starting one of the project's scripts is all it does.
fn script_steps(folder: &Path, step: &str) -> Option<Vec<String>> {
    static SCRIPT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:(?:ba)?sh +|\./)([\w./-]+)$"));
    let text = Some(text_of(folder, &SCRIPT.captures(step)?[1]))
        .filter(|text| text.lines().next().is_some_and(|first| !first.starts_with("#!") || first.contains("sh")))?
        .replace("\\\n", " ")
        .replace("\"$@\"", "")
        .replace("exec ", "");
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    Some(lines.flat_map(steps_of).collect())
}

fn recipe(text: &str, target: &str, depth: usize) -> Vec<String> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}"));
    if !text.contains(target) || depth > MAX_DEPTH {
        return Vec::new();
    }
    let rule = pattern(&format!(r"(?m)^@?{}(?: [^:\n]*)?:([^=\n].*)?\n((?:[ \t].*\n?|\n)*)", regex::escape(target)));
    let Some(rule) = rule.captures(text) else { return Vec::new() };
    let value = |used: &Captures| {
        let set = pattern(&format!(r#"(?m)^(?:export )?{} *[:?]?= *"?(.*?)"? *$"#, used.extract::<1>().1[0]));
        set.captures(text)
            .map(|set| set[1].to_owned())
            .unwrap_or_else(|| if used[0].contains("(MAKE)") { "make" } else { "" }.into())
    };
    let needed =
        rule.get(1).map_or("", |needed| needed.as_str()).split_whitespace().take_while(|word| !word.starts_with('#'));
    let own = rule[2]
        .lines()
        .map(|line| VARIABLE.replace_all(line.trim_start_matches([' ', '\t', '@', '-']), value).into_owned())
        .filter(|line| !line.starts_with('#'));
    needed.flat_map(|other| recipe(text, other, depth + 1)).chain(own).collect()
}

fn tox_key(text: &str, key: &str) -> String {
    let value = pattern(&format!(r"(?m)^\[testenv\]\n(?:[^\[\n].*\n|\n)*?{key} *=(.*(?:\n[ \t].*)*)"));
    value.captures(text).map(|found| found[1].to_owned()).unwrap_or_default()
}

fn tox_commands(text: &str) -> Vec<String> {
    static ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{posargs:?([^{}]*)\}"));
    let commands = ARGUMENTS.replace_all(&tox_key(text, "commands"), "$1").replace("{envpython}", "python3");
    commands.lines().map(|line| line.trim().to_owned()).collect()
}

/// The first of the project's test scripts that has a plain call of the program.
pub fn recipe_with(folder: &Path, call: &str) -> Option<Recipe> {
    let of_package = Some(package_steps(folder, "test").join(" && ")).filter(|line| !line.is_empty());
    let of_package = of_package.map(|line| Recipe::of(folder, "npm test", Vec::new(), vec![line]));
    of_package
        .into_iter()
        .chain(recipes(folder, "test"))
        .find(|recipe| !call.is_empty() && !recipe.calls(call).is_empty())
}

pub fn plain_calls(folder: &Path, call: &str) -> Vec<String> {
    recipe_with(folder, call).map(|recipe| recipe.calls(call)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runners_call_is_found_behind_make_just_tox_and_a_script() {
        for (file, text, found) in [
            (
                "Makefile",
                "PY ?= python3\r\ntest: unit ## all\r\n\r\nunit:\r\n\t@$(PY) -m pytest \\\r\n tests.py $(ARGS)\r\n",
                Some("python3 -m pytest   tests.py"),
            ),
            ("Makefile", "test:\n\tcd api && pytest\n\tdocker run app pytest\n", None),
            ("justfile", "test *args:\n    uv run pytest -x {{args}}\n", Some("pytest -x")),
            (
                "tox.ini",
                "[testenv]\ndeps = pytest\ncommands =\n    pytest {posargs:tests}\n[flake8]\n",
                Some("pytest tests"),
            ),
            ("test.sh", "#!/bin/sh\nset -e\nMODE=ci pytest \"$@\"\n", Some("MODE=ci pytest")),
        ] {
            let folder = tempfile::tempdir().unwrap();
            std::fs::write(folder.path().join(file), text).unwrap();
            assert_eq!(
                plain_calls(folder.path(), "(?:python3 -m )?pytest").first().map(String::as_str),
                found,
                "{text}"
            );
        }
    }

    #[test]
    fn a_script_is_followed_to_the_commands_that_it_comes_to() {
        let package = serde_json::json!({"scripts": {
            "pretest": "tsc", "test": "npm run unit -- --bail && yarn lint || true", "unit": "mocha -g 'a|b' 2>&1", "lint": "eslint ."
        }});
        assert_eq!(expanded(&package, "test", 0), ["tsc", "mocha -g 'a|b' 2>&1 --bail", "eslint .", "true"]);
    }
}
