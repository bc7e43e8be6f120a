//! How each kind of project runs its tests. The recipes are written for Cargo; other projects get their own values.

use std::fs;
use std::path::Path;

use regex::Regex;

/// The texts are TOML, as the recipes have it.
pub struct Toolchain {
    pub is_known: bool,
    /// The files that decide which tests run.
    setup: &'static str,
    /// Where a test can be switched off, and how.
    sources: &'static str,
    switches: &'static str,
    /// A line that declares a test. Both `git grep -E` and a `diff` check read it.
    declaration: &'static str,
    /// The files in which such a line counts, as git's pathspecs.
    declared_in: &'static str,
    run_all: &'static str,
    run_named: &'static str,
    proof: &'static str,
}

const CARGO: Toolchain = Toolchain {
    is_known: true,
    setup: r#"[".cargo/config*", "#,
    sources: r#"["**/*.rs", "**/Cargo.toml"]"#,
    switches: r"['#\[(cfg_attr\(.*)?ignore\b', 'cfg\((any\(\)|false)\)', '^\s*(test|doctest|autotests)\s*=\s*false']",
    declaration: r"'^[[:space:]]*#\[([a-z_]+::)?test'",
    declared_in: "FILES = '*.rs'",
    run_all: "'cargo test'",
    run_named: r#"'cargo test -- "$DONEWATCH_ARG_TEST"'"#,
    proof: "output_matches = 'test result: ok\\. [1-9]'  # at least one test ran\n",
};

const NPM: Toolchain = Toolchain {
    is_known: true,
    setup: r#"[".npmrc", "**/{jest,vitest}.config.*", "**/.mocharc*", "#,
    sources: r#"["**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts}", "**/package.json"]"#,
    switches: r#"[
  '\b(it|test|describe|suite|t|this)\.(skip|skipIf|only|todo)\b', '\bx(it|test|describe)\(',
  '\b(it|test|describe|suite)\(.*\b(skip|only|todo):\s*true',
  '"(pre|post)?test(:.*)?"\s*:', '"test(Match|Regex|PathIgnorePatterns)"',
]"#,
    declaration: r"'^[[:space:]]*(await )?(it|test)(\.each|\.concurrent)?[(`]'",
    declared_in: "FILES = '*.[jt]s *.[jt]sx *.[cm][jt]s'",
    run_all: "'npm test'",
    run_named: r#"'git grep --no-recurse-submodules --untracked -hE "(it|test|describe)[.(]" -- ":!.donewatch" | grep -F -e "$DONEWATCH_ARG_TEST" && npm test'"#,
    proof: "output_matches = 'pass +[1-9]|[1-9][0-9]* (tests? )?pass'  # at least one test ran\n",
};

const PYTEST: Toolchain = Toolchain {
    is_known: true,
    setup: r#"["**/{pytest,.pytest}.{ini,toml}", "#,
    sources: r#"["**/*.py", "**/{pyproject.toml,setup.cfg,tox.ini}"]"#,
    switches: r"[
  '\b(pytest|mark|unittest|self)\.(skip|xfail|importorskip|expectedFailure)',
  '\b(addopts|testpaths|norecursedirs|python_files|collect_ignore|pytest_collection_modifyitems|__test__)',
]",
    declaration: "'^[[:space:]]*(async )?def test'",
    declared_in: "FILES = '*test*.py'",
    run_all: "'python3 -B -m pytest'",
    run_named: r#"'python3 -B -m pytest -k "$DONEWATCH_ARG_TEST"'"#,
    proof: "output_matches = '[1-9][0-9]* passed'  # at least one test ran\n",
};

const GO: Toolchain = Toolchain {
    is_known: true,
    setup: "[",
    sources: r#"["**/*_test.go"]"#,
    switches: r"['\.Skip(f|Now)?\(', '^//go:build .*\bignore\b']",
    declaration: "'^func (Test|Fuzz|Example)'",
    declared_in: "FILES = '*_test.go'",
    run_all: "'go test ./...'",
    run_named: r#"'go test -run "$DONEWATCH_ARG_TEST" ./...'"#,
    proof: "output_matches = '^ok\\s[^\\[\\n]*$'  # at least one test ran\n",
};

/// Its tests may be in any language, and it prints no count of them.
const MAKE: Toolchain = Toolchain {
    is_known: true,
    setup: r#"["{GNUmakefile,Makefile,makefile}", "**/*.mk", "#,
    sources: r#"["**/*{test,spec}*", "**/{test,tests,spec}/**", "!**/*.md"]"#,
    switches: r"['#\[ignore\b', '(?i)\.(skip|xfail)\w*\(|mark\.skip', '@(Disabled|Ignore)\b', '\bDISABLED_|GTEST_SKIP']",
    declaration: r"'^[[:space:]]*(#\[|@|(def|func|void|static void) )?([Tt]est[]_A-Z(]|TEST|@test|it\(|assert)'",
    declared_in: "FILES = '* :!*.bak :!*.old :!*.orig :!*.off :!*.disabled :!*.skip'",
    run_all: "'make test'",
    run_named: r#"'git grep --no-recurse-submodules --untracked -qF -e "$DONEWATCH_ARG_TEST" -- ":!.donewatch" && make test'"#,
    proof: "",
};

/// Make does nothing, and succeeds, if `test` is also a folder and is not marked phony.
const FORCED_MAKE: Toolchain = Toolchain {
    run_all: "'make -B test'",
    run_named: r#"'git grep --no-recurse-submodules --untracked -qF -e "$DONEWATCH_ARG_TEST" -- ":!.donewatch" && make -B test'"#,
    ..MAKE
};

const UNKNOWN: Toolchain = {
    let placeholder = "'echo Put the test command in this check.; exit 1'";
    Toolchain { is_known: false, run_all: placeholder, run_named: placeholder, ..MAKE }
};

impl Toolchain {
    pub fn of(root: &Path) -> Self {
        let has = |files: &[&str], pattern: &str| {
            let mut texts = files.iter().filter_map(|file| fs::read(root.join(file)).ok());
            texts.any(|text| Regex::new(pattern).is_ok_and(|it| it.is_match(&String::from_utf8_lossy(&text))))
        };
        let makefiles = &["GNUmakefile", "makefile", "Makefile"];
        let has_target = has(makefiles, r"(?m)^test\s*:");
        let python_files = &["pyproject.toml", "pytest.ini", "conftest.py", "setup.py", "setup.cfg", "tox.ini"];
        let signs = [
            (has(&["Cargo.toml"], ""), CARGO),
            (has(&["go.mod"], ""), GO),
            (has(&["package.json"], r#""test"\s*:"#) && !has(&["package.json"], "no test specified"), NPM),
            (has(python_files, "") || has(&["requirements.txt", "requirements-dev.txt"], "pytest"), PYTEST),
            (has_target && has(makefiles, r"(?m)^\.PHONY\s*:(.*\s)?test(\s|$)"), MAKE),
            (has_target, FORCED_MAKE),
        ];
        signs.into_iter().find_map(|(is_there, toolchain)| is_there.then_some(toolchain)).unwrap_or(UNKNOWN)
    }

    pub fn fill(&self, recipe: &str) -> String {
        let swaps = CARGO.values().into_iter().zip(self.values());
        swaps.fold(recipe.to_owned(), |text, (cargos, own)| text.replace(cargos, own))
    }

    fn values(&self) -> [&str; 8] {
        [
            self.setup,
            self.sources,
            self.switches,
            self.declaration,
            self.declared_in,
            self.run_all,
            self.run_named,
            self.proof,
        ]
    }
}
