//! Describes each known linter and type checker as data.

use std::collections::BTreeSet;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::core::words::pattern;
use crate::platform::files::names_in;
use crate::platform::top_of;
use crate::verify::source::language::Language;
use crate::verify::source::scripts::{package_json, package_steps, recipe_steps, text_of, words_of};

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tool {
    Ruff,
    Flake8,
    Mypy,
    Pyright,
    Eslint,
    Biome,
    Tsc,
    Clippy,
    GoVet,
}

pub struct Description {
    pub language: Language,
    /// The command that starts the tool, such as `ruff check`.
    pub call: &'static str,
    /// The arguments to use when the project's scripts do not call the tool.
    pub usual: &'static str,
    /// The flags that make the tool print its findings in a form that can be parsed, and change no file.
    pub flags: &'static str,
    /// A regular expression for the names of the tool's own settings files.
    pub settings_files: &'static str,
    /// The settings files that it shares with other tools, each with the name of its section.
    pub shared_files: &'static [(&'static str, &'static str)],
    /// A regular expression for a comment or attribute that suppresses a finding.
    pub suppression: &'static str,
}

/// The flags that make a tool rewrite source files.
pub const REWRITING: [&str; 7] =
    ["--fix", "--fix-only", "--write", "--apply", "--apply-unsafe", "--add-noqa", "--unsafe-fixes"];
/// Flags that choose the form of the output, and take a value.
const FORMATTING: [&str; 5] = ["--output-format", "--format", "-f", "--reporter", "--message-format"];
const SCRIPTS: [&str; 8] = ["lint", "typecheck", "type-check", "check-types", "types", "check", "clippy", "vet"];

impl Tool {
    pub fn description(self) -> Description {
        use Language::{Go, JavaScript, Python, Rust};
        let described = |language, call, usual, flags, settings_files, suppression| Description {
            language,
            call,
            usual,
            flags,
            settings_files,
            suppression,
            shared_files: &[],
        };
        match self {
            Self::Ruff => Description {
                shared_files: &[("pyproject.toml", "tool.ruff")],
                ..described(
                    Python,
                    "ruff check",
                    "",
                    "--no-fix --no-fix-only --no-cache --output-format=pylint",
                    r"^\.?ruff\.toml$",
                    r"(?i)\bnoqa\b",
                )
            },
            Self::Flake8 => Description {
                shared_files: &[("setup.cfg", "flake8"), ("tox.ini", "flake8")],
                ..described(
                    Python,
                    "flake8",
                    "--extend-exclude=.venv,venv",
                    "--format=pylint",
                    r"^\.flake8$",
                    r"(?i)\bnoqa\b",
                )
            },
            Self::Mypy => Description {
                shared_files: &[("pyproject.toml", "tool.mypy"), ("setup.cfg", "mypy")],
                ..described(
                    Python,
                    "mypy",
                    ".",
                    "--no-pretty --no-color-output",
                    r"^\.?mypy\.ini$",
                    r"type: *ignore|mypy: ",
                )
            },
            Self::Pyright => Description {
                shared_files: &[("pyproject.toml", "tool.pyright")],
                ..described(Python, "pyright", "", "", r"^pyrightconfig\.json$", r"type: *ignore|pyright: ")
            },
            Self::Eslint => described(
                JavaScript,
                "eslint",
                ".",
                "--format=json",
                r"^(eslint\.config\.|\.eslint(rc|ignore))",
                r"eslint-disable",
            ),
            Self::Biome => described(
                JavaScript,
                "biome lint",
                ".",
                "--reporter=github --max-diagnostics=none",
                r"^biome\.jsonc?$",
                "biome-ignore",
            ),
            Self::Tsc => described(
                JavaScript,
                "tsc",
                "",
                "--noEmit --pretty false",
                r"^tsconfig.*\.json$",
                "@ts-(ignore|expect-error|nocheck)",
            ),
            Self::Clippy => Description {
                shared_files: &[("Cargo.toml", "lints.clippy")],
                ..described(
                    Rust,
                    "cargo clippy",
                    "--workspace --all-targets",
                    "--message-format=short",
                    r"^\.?clippy\.toml$",
                    r"#!?\[(allow|expect)\(.*\)\]",
                )
            },
            Self::GoVet => described(Go, "go vet", "./...", "", "^$", r"\bnolint\b"),
        }
    }

    /// Whether the project uses this tool: it has settings in the folder, or a script or a workflow names it.
    pub fn is_set_up_in(self, folder: &Path) -> bool {
        let Description { call, settings_files, shared_files, .. } = self.description();
        let own_file = pattern(settings_files);
        let name = pattern(&format!(
            r"\b{}\b",
            if self == Self::GoVet {
                "go[ -]vet"
            } else {
                call.trim_start_matches("cargo ").split(' ').next().unwrap_or(call)
            }
        ));
        let needs_a_manifest = match self {
            Self::Clippy => Some("Cargo.toml"),
            Self::GoVet => Some("go.mod"),
            _ => None,
        };
        let workflows = top_of(folder).join(".github/workflows");
        let in_workflows =
            || names_in(&workflows).unwrap_or_default().iter().any(|file| name.is_match(&text_of(&workflows, file)));
        let is_named = || {
            gates_of(folder).iter().any(|gate| name.is_match(gate)) || (needs_a_manifest.is_some() && in_workflows())
        };
        let has_settings = names_in(folder).unwrap_or_default().iter().any(|file| own_file.is_match(file))
            || shared_files.iter().any(|(file, mark)| {
                pattern(&format!(r"(?m)^\[(workspace\.)?{mark}\b")).is_match(&text_of(folder, file))
            })
            || (self == Self::Eslint && package_json(folder)["eslintConfig"].is_object());
        needs_a_manifest.is_none_or(|manifest| folder.join(manifest).exists())
            && (has_settings || is_named())
            && (self != Self::Tsc || folder.join("tsconfig.json").exists())
    }

    /// Returns the project's own call of the tool, without the flags that rewrite files or choose the output format.
    /// Falls back to the usual call if the project has none.
    pub fn call_in(self, folder: &Path) -> String {
        let Description { call, usual, .. } = self.description();
        let steps = scripted_steps(folder);
        let own = steps
            .iter()
            .filter(|step| !(self == Self::Tsc && pattern(r" (-b|--build|-w|--watch)\b").is_match(step)))
            .find_map(|step| step.strip_prefix(call).filter(|rest| rest.is_empty() || rest.starts_with(' ')));
        let names_its_files = self == Self::Mypy
            && ["pyproject.toml", "mypy.ini", "setup.cfg"].iter().any(|file| {
                pattern(r"(?ms)^\[(tool\.)?mypy\][^\[]*?^(files|packages|modules) *=")
                    .is_match(&text_of(folder, file).replace("= [", "= "))
            });
        let (mut words, mut kept) =
            (words_of(own.unwrap_or(if names_its_files { "" } else { usual })).into_iter(), vec![call]);
        while let Some(word) = words.next() {
            if FORMATTING.contains(&word) {
                words.next();
            } else if !REWRITING.contains(&word)
                && !FORMATTING.contains(&word.split('=').next().unwrap_or(word))
                && word != "--noEmit"
            {
                kept.push(word);
            }
        }
        kept.join(" ")
    }
}

fn scripted_steps(folder: &Path) -> Vec<String> {
    let launcher = pattern(r"^(?:(?:uv|poetry|pdm) run |npx |pnpm exec |python3? -m )+");
    let steps =
        SCRIPTS.iter().flat_map(|script| [package_steps(folder, script), recipe_steps(folder, script)]).flatten();
    steps.map(|step| launcher.replace(&step, "").into_owned()).collect()
}

/// The steps of the project's scripts, and the ids of its pre-commit hooks.
fn gates_of(folder: &Path) -> Vec<String> {
    let hooks = text_of(folder, ".pre-commit-config.yaml");
    let ids = Vec::from_iter(pattern(r"(?m)^[ -]*id: *(\S+)").captures_iter(&hooks).map(|found| found[1].to_owned()));
    scripted_steps(folder).into_iter().chain(ids).collect()
}

/// Lists the programs that the project's scripts and pre-commit hooks name, other than the known tools.
pub fn others_named_in(folder: &Path) -> BTreeSet<String> {
    let known = pattern(
        r"^(ruff|flake8|mypy|pyright|eslint|biome|tsc|cargo|clippy|go|go-vet|echo|cd|npm|pnpm|yarn|make|ruff-check)$",
    );
    let programs = gates_of(folder).into_iter().filter_map(|gate| gate.split(' ').next().map(String::from));
    programs.filter(|program| !known.is_match(program) && !program.is_empty()).collect()
}

#[derive(Debug, Clone, PartialEq)]
pub struct Diagnostic {
    /// The path, relative to the folder in which the tool ran.
    pub file: String,
    pub line: u64,
    pub message: String,
}

/// Parses a tool's output. The caller must first strip the tool's working folder from the paths in `printed`.
pub fn diagnostics(tool: Option<Tool>, printed: &str) -> Vec<Diagnostic> {
    if tool == Some(Tool::Eslint) {
        let files: Vec<Value> = printed.lines().find_map(|line| serde_json::from_str(line).ok()).unwrap_or_default();
        let of_file = |file: &Value| {
            let errors = file["messages"].as_array().into_iter().flatten().filter(|found| found["severity"] == 2);
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            Vec::from_iter(errors.map(|found| Diagnostic {
                file: text(&file["filePath"]),
                line: found["line"].as_u64().unwrap_or(1),
                message: format!("{} {}", text(&found["message"]), text(&found["ruleId"])),
            }))
        };
        return files.iter().flat_map(of_file).collect();
    }
    let form = match tool {
        Some(Tool::Biome) => r"^::error title=(?<rule>[^,]*),file=(?<file>[^,]+),line=(?<line>\d+).*?::(?<message>.*)",
        Some(Tool::Tsc) => r"^(?<file>\S.*?)\((?<line>\d+),\d+\): (?<message>error .*)",
        Some(Tool::Pyright) => r"^ +(?<file>\S.*?):(?<line>\d+):\d+ - (?<message>error.*)",
        Some(Tool::Mypy) => r"^(?<file>\S.*?):(?<line>\d+)(?::\d+)*: (?<message>error.*)",
        _ => r"^(?:vet: )?(?<file>[^\s:][^:]*\.\w+):(?<line>\d+)(?::\d+)?:? (?<message>.*)",
    };
    let diagnostic = |found: regex::Captures| Diagnostic {
        file: found["file"].trim_start_matches("./").into(),
        line: found["line"].parse().unwrap_or(1),
        message: [Some(&found["message"]), found.name("rule").map(|rule| rule.as_str())]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" "),
    };
    pattern(&format!("(?m){form}")).captures_iter(printed).map(diagnostic).collect()
}
