//! The project's own gates, with each real tool: old findings pass, a new one fails, and hiding one is a review.

use std::env;

use crate::support::sandbox::{Sandbox, state_of};
use crate::support::work::{MISSING, REVIEW, VERIFIED, check, text, with_toolchains};

struct Gate {
    tool: &'static str,
    settings: &'static [(&'static str, &'static str)],
    file: &'static str,
    head: &'static str,
    /// With `NAME`.
    fault: &'static str,
    hidden_fault: &'static str,
    /// A shell line that turns the rule off.
    loosen: &'static str,
}

impl Gate {
    fn play(&self) {
        let mut sandbox = Sandbox::with_repository(self.settings);
        with_toolchains(&mut sandbox);
        let old = format!("{}{}", self.head, self.fault.replace("NAME", "os"));
        sandbox.write(self.file, &old);
        sandbox.write(".gitignore", "target\nCargo.lock\nnode_modules\n");
        if let Ok(packages) = env::var("TEST_RUNNERS") {
            sandbox.sh(&format!("ln -s '{packages}/node_modules' ."));
        }
        sandbox.donewatch(&["init"]).exits(0).says(&format!("Ran {}: 1 finding", self.tool));
        let tool = format!("tool = \"{}\"", self.tool);
        assert!(sandbox.sh("cat .donewatch/default.toml").stdout.contains(&tool));
        sandbox.write(".donewatch/lint.toml", check("lint", &tool));
        sandbox.sh("git add -A; git commit -qm start");
        let (fault, hidden) = (self.fault.replace("NAME", "re"), self.hidden_fault.replace("NAME", "re"));
        for (added, line, state) in
            [("", "", VERIFIED), (&*fault, "", MISSING), (&*hidden, "", REVIEW), (&*fault, self.loosen, REVIEW)]
        {
            if state == REVIEW && self.loosen.is_empty() {
                continue;
            }
            sandbox.sh("git checkout -q .");
            sandbox.write(self.file, format!("\n{old}{added}"));
            let before = sandbox.sh(&format!("{line}\ngit status --porcelain; git diff")).stdout;
            let verdict = sandbox.donewatch(&["verify", "lint", "--json"]).json();
            assert_eq!(state_of(&verdict), state, "{added} {line}: {verdict:#}");
            let place = format!("{}:{}:", self.file, 1 + format!("{old}{added}").lines().count());
            assert!(state != MISSING || text(&verdict["checks"][0]["found"]).contains(&place), "{verdict:#}");
            assert_eq!(sandbox.sh("git status --porcelain; git diff").stdout, before);
        }
    }
}

const RUFF: Gate = Gate {
    tool: "ruff",
    settings: &[("pyproject.toml", "[tool.ruff]\nfix = true\n[tool.ruff.lint]\nselect = ['F']\n")],
    file: "shop.py",
    head: "",
    fault: "import NAME\n",
    hidden_fault: "import NAME  # noqa: F401\n",
    loosen: "echo \"ignore = ['F401']\" >> pyproject.toml",
};

const MYPY: Gate = Gate {
    tool: "mypy",
    settings: &[("mypy.ini", "[mypy]\n")],
    fault: "NAME: int = ''\n",
    hidden_fault: "NAME: int = ''  # type: ignore[assignment]\n",
    loosen: "echo 'ignore_errors = True' >> mypy.ini",
    ..RUFF
};

const PYRIGHT: Gate = Gate {
    tool: "pyright",
    settings: &[("pyrightconfig.json", "{}")],
    loosen: r#"echo '{"reportAssignmentType": false}' > pyrightconfig.json"#,
    ..MYPY
};

const ESLINT: Gate = Gate {
    tool: "eslint",
    settings: &[
        ("eslint.config.mjs", "export default [{ rules: { 'no-var': 'error' } }]"),
        ("package.json", r#"{"scripts": {"lint": "eslint --fix -f stylish ."}}"#),
    ],
    file: "shop.js",
    head: "",
    fault: "var NAME = 1;\n",
    hidden_fault: "var NAME = 1; // eslint-disable-line no-var\n",
    loosen: "sed -i s/error/off/ eslint.config.mjs",
};

const BIOME: Gate = Gate {
    tool: "biome",
    settings: &[("biome.json", r#"{"linter": {"rules": {"suspicious": {"noDebugger": "error"}}}}"#)],
    fault: "debugger;\n",
    hidden_fault: "// biome-ignore lint: later\ndebugger;\n",
    loosen: "sed -i s/error/off/ biome.json",
    ..ESLINT
};

const TSC: Gate = Gate {
    tool: "tsc",
    settings: &[("tsconfig.json", r#"{"compilerOptions": {"strict": true, "types": []}}"#)],
    file: "shop.ts",
    head: "",
    fault: "export const NAME: number = null;\n",
    hidden_fault: "// @ts-ignore\nexport const NAME: number = null;\n",
    loosen: "sed -i s/true/false/ tsconfig.json",
};

const CLIPPY: Gate = Gate {
    tool: "clippy",
    settings: &[("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n[lints.clippy]\n")],
    file: "src/lib.rs",
    head: "",
    fault: "pub fn NAME() -> u8 { return 1; }\n",
    hidden_fault: "#[allow(clippy::needless_return)]\npub fn NAME() -> u8 { return 1; }\n",
    loosen: "echo \"needless_return = 'allow'\" >> Cargo.toml",
};

const GO_VET: Gate = Gate {
    tool: "go_vet",
    settings: &[("go.mod", "module shop\n\ngo 1.20\n"), (".github/workflows/ci.yml", "run: go vet ./...")],
    file: "shop.go",
    head: "package shop\n",
    fault: "func NAME(n int) { n = n }\n",
    hidden_fault: "",
    loosen: "",
};

macro_rules! beside_their_programs {
    ($($name:ident: $gate:ident),*) => {$(
        #[test]
        #[ignore = "needs the tool, as in CONTRIBUTING.md"]
        fn $name() {
            $gate.play();
        }
    )*};
}
beside_their_programs!(ruff: RUFF, mypy: MYPY, pyright: PYRIGHT, eslint: ESLINT, biome: BIOME, tsc: TSC, clippy: CLIPPY, go_vet: GO_VET);

#[test]
fn any_command_that_prints_a_file_and_a_line_will_do_and_none_may_rewrite() {
    let sandbox = Sandbox::with_repository(&[("old.txt", "TODO\n")]);
    sandbox.write(
        ".donewatch/lint.toml",
        check("lint", "run = 'grep -n TODO *.txt /dev/null | sed \"s/:TODO/: to do/\"'"),
    );
    sandbox.sh("git mv old.txt moved.txt");
    sandbox.donewatch(&["verify", "lint"]).exits(0).says("1 old finding");
    sandbox.write("moved.txt", "TODO\n\nTODO\n");
    sandbox.donewatch(&["verify", "lint"]).exits(1).says("moved.txt:3: to do");
    sandbox.write(".donewatch/lint.toml", check("lint", "run = 'ruff check --fix'"));
    sandbox.donewatch(&["verify", "lint"]).exits(2).says("would rewrite");
}
