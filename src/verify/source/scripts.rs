//! Reads the commands that a project's scripts come to: those of package.json, a Makefile, a justfile or tox.ini.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::core::words::pattern;

/// How deep one script may call others.
const MAX_DEPTH: usize = 5;
pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
pub const JUSTFILES: [&str; 3] = ["justfile", "Justfile", ".justfile"];

/// Empty where there is no such file.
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

/// The words of a step, each with its quotes, so that the shell still reads it as it did.
pub fn words_of(step: &str) -> Vec<&str> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|\S)+"#));
    WORD.find_iter(step).map(|word| word.as_str()).collect()
}

/// The commands of a script of package.json, with its `pre` and `post` scripts and those that it calls.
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

/// The commands of a target of make or just, or of tox. Those after a `cd`, or with a variable that is not known, are left out.
pub fn recipe_steps(folder: &Path, target: &str) -> Vec<String> {
    let recipes =
        MAKEFILES.iter().chain(&JUSTFILES).map(|name| recipe(&text_of(folder, name).replace("\\\n", " "), target, 0));
    let lines =
        recipes.chain([tox_commands(&text_of(folder, "tox.ini"))].into_iter().filter(|_| target == "test")).flatten();
    let own_script =
        ["scripts/test.sh", "scripts/test", "script/test", "run-tests.sh", "run_tests.sh", "test.sh"].into_iter();
    let lines = Vec::from_iter(lines.chain(own_script.filter(|_| target == "test").map(|name| format!("./{name}"))));
    let in_place = |line: &String| steps_of(line).into_iter().take_while(|step| !step.starts_with("cd "));
    let steps = lines.iter().flat_map(in_place).flat_map(|step| script_steps(folder, &step).unwrap_or(vec![step]));
    steps.filter(|step| !step.contains(['$', '{', '`'])).collect()
}

/// Of a step that only starts a shell script of the project.
fn script_steps(folder: &Path, step: &str) -> Option<Vec<String>> {
    static SCRIPT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:(?:ba)?sh +|\./)([\w./-]+)$"));
    let text =
        text_of(folder, &SCRIPT.captures(step)?[1]).replace("\\\n", " ").replace("\"$@\"", "").replace("exec ", "");
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    Some(lines.flat_map(steps_of).take_while(|step| !step.starts_with("cd ") || step.contains("dirname")).collect())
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
        set.captures(text).map(|set| set[1].to_owned()).unwrap_or_default()
    };
    let needed =
        rule.get(1).map_or("", |needed| needed.as_str()).split_whitespace().take_while(|word| !word.starts_with('#'));
    let own = rule[2]
        .lines()
        .map(|line| VARIABLE.replace_all(line.trim_start_matches([' ', '\t', '@', '-']), value).into_owned());
    needed.flat_map(|other| recipe(text, other, depth + 1)).chain(own).collect()
}

fn tox_commands(text: &str) -> Vec<String> {
    static COMMANDS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^\[testenv\]\n(?:[^\[\n].*\n|\n)*?commands *=(.*(?:\n[ \t].*)*)"));
    static ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{posargs:?([^{}]*)\}"));
    let commands =
        COMMANDS.captures(text).map(|found| ARGUMENTS.replace_all(&found[1], "$1").replace("{envpython}", "python3"));
    commands.iter().flat_map(|commands| commands.lines()).map(|line| line.trim().to_owned()).collect()
}

/// The first step of the project's test scripts that does nothing but call a program. `call` is a regular expression.
/// The project's environment is active anyway, so what only activates it is left out.
pub fn plain_call(folder: &Path, call: &str) -> Option<String> {
    static LAUNCHER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?:uv|poetry|pdm|pipenv|hatch) run |\S*venv/bin/"));
    let steps = package_steps(folder, "test")
        .into_iter()
        .take_while(|step| !step.starts_with("cd "))
        .chain(recipe_steps(folder, "test"));
    let mut steps = steps.map(|step| LAUNCHER.replace(&step, "").into_owned()).peekable();
    steps.peek().filter(|_| !call.is_empty())?;
    let plain = pattern(&format!(r"^(?:\w+=\S* +)*(?:{call})(?:\s|$)"));
    // Python finds donewatch's own module by that variable.
    steps.find(|step| plain.is_match(step)).map(|step| step.replacen("PYTHONPATH=", "PYTHONPATH=\"$PYTHONPATH\":", 1))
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
            assert_eq!(plain_call(folder.path(), "(?:python3 -m )?pytest").as_deref(), found, "{text}");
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
