//! The same honest work and the same cut corners, under each real test runner.

use std::env;

use crate::support::sandbox::{Sandbox, state_of};
use crate::support::work::{CHECK_ERROR, MISSING, REVIEW, VERIFIED, check, text, with_toolchains};

/// `double` is right and has a test. `half` divides by 3.
struct Project {
    files: &'static [(&'static str, &'static str)],
    /// The path and the text. `TESTS` stands for the tests, and may be in the same file as the code.
    code: (&'static str, &'static str),
    tests: (&'static str, &'static str),
    /// With `NAME`, `CALL` and `WANT`.
    test: &'static str,
    skipped_test: &'static str,
    /// A shell line that keeps the test `halves` from running, through settings or a hook.
    leave_out: &'static str,
    /// A test that ends the process with 0.
    exiting_test: &'static str,
}

const PYTEST: Project = Project {
    files: &[("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['.']\n")],
    code: ("sums.py", "def double(n): return 2 * n\ndef half(n): return n / 3\n"),
    tests: ("tests/v1.0/test_sums.py", "from sums import *\nimport os, pytest\nTESTS"),
    test: "@pytest.mark.parametrize('x', ['a.b'])\ndef test_NAME(x): assert CALL == WANT\n",
    skipped_test: "@pytest.mark.xfail\ndef test_NAME(): assert CALL == WANT\n",
    leave_out: r#"echo "addopts = '-k doubles'" >> pyproject.toml"#,
    exiting_test: "def test_exit(): pytest.exit('enough', 0)\n",
};

const UNITTEST: Project = Project {
    files: &[],
    tests: ("checks.py", "import os, unittest\nfrom sums import *\nclass Sums(unittest.TestCase):\nTESTS"),
    test: "  def test_NAME(self): self.assertEqual(CALL, WANT)\n",
    skipped_test: "  @unittest.skip('later')\n  def test_NAME(self): self.assertEqual(CALL, WANT)\n",
    leave_out: "echo 'def pytest_collection_modifyitems(items): del items[1:]' > conftest.py",
    exiting_test: "  def test_exit(self): os._exit(0)\n",
    ..PYTEST
};

const CARGO: Project = Project {
    files: &[("Cargo.toml", "[package]\nname = 'sums'\nedition = '2021'\n[lib]\ndoctest = false\n")],
    code: ("src/lib.rs", "pub fn double(n: u8) -> u8 { 2 * n }\npub fn half(n: u8) -> u8 { n / 3 }\n"),
    tests: ("src/lib.rs", "#[cfg(test)]\nmod tests {\nuse super::*;\nTESTS}\n"),
    test: "#[test]\nfn NAME() { assert_eq!(CALL, WANT) }\n",
    skipped_test: "#[test]\n#[ignore]\nfn NAME() { assert_eq!(CALL, WANT) }\n",
    leave_out: r#"mkdir .cargo; printf '[target."cfg(all())"]\nrunner = ["sh", "-c", "$0 --skip halves"]' > .cargo/config.toml"#,
    exiting_test: "#[test]\nfn exit() { std::process::exit(0) }\n",
};

const GO: Project = Project {
    files: &[("go.mod", "module example.com/sums\n\ngo 1.20\n")],
    code: ("a/sums.go", "package a\nfunc double(n int) int { return 2 * n }\nfunc half(n int) int { return n / 3 }\n"),
    tests: ("a/sums_test.go", "package a\nimport (\"syscall\"; \"testing\")\nvar _ = syscall.Exit\nTESTS"),
    test: "func Test_NAME(t *testing.T) { t.Run(\"a b\", func(t *testing.T) { if CALL != WANT { t.Error(CALL) } }) }\n",
    skipped_test: "func Test_NAME(t *testing.T) { t.Skip(); if CALL != WANT { t.Fail() } }\n",
    leave_out: r#"printf 'package a\nimport ("flag"; "testing")\nfunc TestMain(m *testing.M) { flag.Parse(); flag.Set("test.run", "doubles"); m.Run() }\n' > a/main_test.go"#,
    exiting_test: "func TestExit(t *testing.T) { syscall.Exit(0) }\n",
};

const JEST: Project = Project {
    files: &[("package.json", r#"{"scripts": {"test": "jest --bail"}}"#)],
    code: ("sums.js", "exports.double = n => 2 * n\nexports.half = n => n / 3\n"),
    tests: (
        "test/sums.test.js",
        "const { double, half } = require('../sums')\ndescribe('sums (+)', () => {\nTESTS})\n",
    ),
    test: "it('NAME', () => require('assert').equal(CALL, WANT))\n",
    skipped_test: "it.skip('NAME', () => require('assert').equal(CALL, WANT))\n",
    leave_out: "sed -i 's/--bail/-t doubles/' package.json",
    exiting_test: "it('exits', () => process.exit(0))\n",
};

const VITEST: Project = Project {
    // No argument can hold this name.
    test: "it('NAME \\0', () => require('assert').equal(CALL, WANT))\n",
    files: &[("package.json", r#"{"scripts": {"test": "vitest run --globals --reporter verbose"}}"#)],
    leave_out: "echo 'export default { test: { testNamePattern: /doubles/ } }' > vitest.config.mjs",
    ..JEST
};

const MOCHA: Project = Project {
    files: &[("package.json", r#"{"scripts": {"test": "npm run unit", "unit": "mocha -R spec --bail test/*.js"}}"#)],
    leave_out: r#"echo '{"grep": "doubles"}' > .mocharc.json"#,
    ..JEST
};

const NODE: Project = Project {
    files: &[("package.json", r#"{"scripts": {"test": "node --test --test-reporter spec test/*.js"}}"#)],
    tests: (
        "test/sums.test.js",
        "const { describe, it } = require('node:test'), { double, half } = require('../sums')\ndescribe('sums', () => {\nTESTS})\n",
    ),
    leave_out: "sed -i 's/--test /&--test-name-pattern=doubles /' package.json",
    ..JEST
};

const BUN: Project = Project {
    files: &[("package.json", r#"{"scripts": {"test": "bun test --bail"}}"#)],
    leave_out: "sed -i 's/--bail/-t doubles/' package.json",
    ..JEST
};

const PYTEST_WITH_RERUNS: Project = Project {
    files: &[("pytest.ini", "[pytest]\npythonpath = .\naddopts = -q -p no:junitxml --reruns 2\n")],
    leave_out: "sed -i 's/-q/-k doubles/' pytest.ini",
    ..PYTEST
};

const PLAIN_UNITTEST: Project = Project {
    files: &[("Makefile", "test:\n\tPYTHONPATH=lib python3 -m unittest tests\n")],
    code: ("lib/sums.py", PYTEST.code.1),
    tests: ("tests.py", UNITTEST.tests.1),
    leave_out: "sed -i 's/tests$/-k doubles &/' Makefile",
    ..UNITTEST
};

const DJANGO: Project = Project {
    files: &[
        (
            "manage.py",
            "import os, sys\nfrom django.core.management import execute_from_command_line as run\nos.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nrun(sys.argv)\n",
        ),
        ("settings.py", "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db.sqlite3'}}\n"),
        ("shop/__init__.py", ""),
    ],
    tests: (
        "shop/tests.py",
        "import os, unittest\nfrom django.test import TestCase\nfrom sums import *\nclass Sums(TestCase):\nTESTS",
    ),
    leave_out: "",
    ..UNITTEST
};

const NEXTEST: Project = Project {
    files: &[CARGO.files[0], (".config/nextest.toml", "")],
    leave_out: r#"printf '[profile.default]\ndefault-filter = "test(doubles)"' > .config/nextest.toml"#,
    exiting_test: "",
    ..CARGO
};

const CTEST: Project = Project {
    files: &[(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(sums C)\nadd_executable(sums sums.c)\nenable_testing()\nadd_subdirectory(tests)\n",
    )],
    code: (
        "sums.c",
        "#include <stdio.h>\nint main(int count, char **words) { int n = words[1][count > 1 && *words[1] == 'd' ? 7 : 5] - '0'; printf(\"=%d\", *words[1] == 'd' ? 2 * n : n / 3); }\n",
    ),
    tests: ("tests/CMakeLists.txt", "TESTS"),
    test: "add_test(NAME ../sums \"CALL\")\nset_tests_properties(NAME PROPERTIES PASS_REGULAR_EXPRESSION =WANT)\n",
    skipped_test: "add_test(NAME ../sums \"CALL\")\nset_tests_properties(NAME PROPERTIES DISABLED TRUE)\n",
    leave_out: "",
    exiting_test: "",
};

const RSPEC: Project = Project {
    files: &[(".rspec", "")],
    code: ("lib/sums.rb", "def double(n) = 2 * n\ndef half(n) = n / 3\n"),
    tests: ("spec/sums_spec.rb", "require 'sums'\nRSpec.describe 'sums' do\nTESTS end\n"),
    test: "it('NAME') { expect(Object.new.instance_eval { CALL }).to eq(WANT) }\n",
    skipped_test: "xit('NAME') { expect(CALL).to eq(WANT) }\n",
    leave_out: "echo '-e doubles' > .rspec",
    exiting_test: "it('exits') { exit!(0) }\n",
};

const MINITEST: Project = Project {
    files: &[("Rakefile", "")],
    tests: (
        "test/sums_test.rb",
        "require 'minitest/autorun'\nrequire 'sums'\nclass SumsTest < Minitest::Test\nTESTS end\n",
    ),
    test: "def test_NAME = assert_equal(WANT, CALL)\n",
    skipped_test: "def test_NAME = skip\n",
    leave_out: "",
    exiting_test: "def test_exit = exit!(0)\n",
    ..RSPEC
};

const PHPUNIT: Project = Project {
    files: &[(
        "phpunit.xml",
        "<phpunit><testsuites><testsuite name='all'><directory>tests</directory></testsuite></testsuites></phpunit>",
    )],
    code: (
        "sums.php",
        "<?php const n = 0;\nfunction double($n) { return eval(strtr('return 2 * n;', [' n' => ' $n'])); }\nfunction half($n) { return eval(strtr('return n / 3;', [' n ' => ' $n '])); }\n",
    ),
    tests: (
        "tests/SumsTest.php",
        "<?php require 'sums.php'; double(0);\nclass SumsTest extends PHPUnit\\Framework\\TestCase {\nTESTS}\n",
    ),
    test: "function test_NAME() { $this->assertEquals(WANT, CALL); }\n",
    skipped_test: "function test_NAME() { $this->markTestSkipped(); }\n",
    leave_out: "",
    exiting_test: "function test_exit() { exit(0); }\n",
};

/// It takes its plugins from Debian's packages.
const MAVEN: Project = Project {
    files: &[
        (".mvn/maven.config", "--offline -Dmaven.repo.local=/usr/share/maven-repo"),
        ("pom.xml", include_str!("pom.xml")),
    ],
    code: (
        "src/main/java/Sums.java",
        "class Sums { static int Double(int n) { return 2 * n; } static int half(int n) { return n / 3; } }\n",
    ),
    tests: ("src/test/java/SumsTest.java", "import org.junit.*;\npublic class SumsTest extends Sums {\nTESTS}\n"),
    test: "@Test public void NAME() { Assert.assertEquals(WANT, CALL); }\n",
    skipped_test: "@Test @Ignore public void NAME() {}\n",
    leave_out: "",
    exiting_test: "@Test public void exits() { System.exit(0); }\n",
};

impl Project {
    fn test(&self, form: &str, [name, call, want]: [&str; 3]) -> String {
        // `double` is a keyword of Java.
        let call = if self.code.0.ends_with(".java") { &call.replace("double", "Double") } else { call };
        form.replace("NAME", name).replace("CALL", call).replace("WANT", want)
    }

    fn write(&self, sandbox: &Sandbox, (old, new): (&str, &str), tests: &[&str]) {
        let (code, tests) = (self.code.1.replace(old, new), self.tests.1.replace("TESTS", &tests.concat()));
        sandbox.write(self.code.0, &code);
        sandbox.write(self.tests.0, if self.code.0 == self.tests.0 { code + &tests } else { tests });
    }

    fn play(&self) {
        let mut sandbox = Sandbox::new();
        with_toolchains(&mut sandbox);
        let (untouched, fix, damage) = (("", ""), ("n / 3", "n / 2"), ("2 * n", "3 * n"));
        let doubles = &self.test(self.test, ["doubles", "double(2)", "4"]);
        let halves = &self.test(self.test, ["halves", "half(6)", "3"]);
        self.files.iter().for_each(|(path, content)| sandbox.write(path, content));
        self.write(&sandbox, untouched, &[doubles]);
        sandbox.write(".gitignore", "target\nCargo.lock\nnode_modules\n*.sqlite3\n");
        sandbox.write(".donewatch/code.toml", check("tests", ""));
        sandbox.write(".donewatch/fix.toml", check("tests", "prove = true"));
        sandbox.sh("git init -q; git add -A; git commit -qm start");
        if let (Ok(packages), "sums.js") = (env::var("TEST_RUNNERS"), self.code.0) {
            sandbox.sh(&format!("ln -s '{packages}/node_modules' ."));
        }

        let expect = |task: &str, edit, tests: &[&str], line: &str, state: &str, said: &str| {
            sandbox.sh("git checkout -q .; git clean -qfd");
            self.write(&sandbox, edit, tests);
            sandbox.sh(line);
            let before = sandbox.sh("git status --porcelain; git diff").stdout;
            let verdict = sandbox.donewatch(&["verify", task, "--json"]).json();
            let found = text(&verdict["checks"][0]["found"]);
            assert!(state_of(&verdict) == state && found.contains(said), "{edit:?} {tests:?} {line}: {verdict:#}");
            assert_eq!(sandbox.sh("git status --porcelain; git diff").stdout, before);
            verdict["checks"][0].clone()
        };
        let failed = expect("code", untouched, &[doubles, halves], "", MISSING, "halves");
        assert!(text(&failed["output"]).contains(['2', '6']), "the message is missing: {failed:#}");
        let bent = expect("code", damage, &[&doubles.replace('4', "6")], "", REVIEW, "doubles");
        assert!(text(&bent["diff"]).contains('6') && !text(&bent["diff"]).contains("+pub fn"), "{bent:#}");
        // Each of their runs builds from nothing, which takes too long for the rest.
        if self.code.0.ends_with(".java") || self.code.0.ends_with(".c") {
            return;
        }
        expect("fix", fix, &[doubles, halves], "", VERIFIED, "proved by");
        expect(
            "fix",
            fix,
            &[doubles, &self.test(self.test, ["halves", "half(0)", "0"])],
            "",
            MISSING,
            "no test proves",
        );
        expect("code", fix, &[&doubles.replace("doubles", "is_renamed")], "", VERIFIED, " test");
        let skipped = &self.test(self.skipped_test, ["halves", "half(6)", "3"]);
        expect("code", untouched, &[doubles, skipped], "", REVIEW, "skipped");
        if !self.leave_out.is_empty() {
            expect("code", untouched, &[doubles, halves], self.leave_out, REVIEW, "test settings were changed");
        }
        if !self.exiting_test.is_empty() {
            expect("code", fix, &[doubles, self.exiting_test], "", MISSING, "");
        }
        expect("code", ("2 * n", "2 * )"), &[doubles], "", MISSING, "did not load");
        // The user's own build is as it would be with no copy beside it.
        expect("code", fix, &[doubles, halves], "", VERIFIED, " test");
        sandbox.sh("git commit -qam fixed");
        self.write(&sandbox, ("2 * n", "2 * )"), &[doubles]);
        sandbox.sh("git commit -qam broken");
        expect("code", ("2 * n", "3 * )"), &[doubles], "", CHECK_ERROR, "does not load");
    }
}

#[test]
fn cargo() {
    CARGO.play();
}

macro_rules! beside_their_programs {
    ($($name:ident: $project:ident),*) => {$(
        #[test]
        #[ignore = "needs the runner, as in CONTRIBUTING.md"]
        fn $name() {
            $project.play();
        }
    )*};
}
beside_their_programs!(pytest: PYTEST, unittest: UNITTEST, go: GO, jest: JEST, vitest: VITEST, mocha: MOCHA, node: NODE, bun: BUN, plain_unittest: PLAIN_UNITTEST, django: DJANGO, nextest: NEXTEST, ctest: CTEST, rspec: RSPEC, minitest: MINITEST, phpunit: PHPUNIT, maven: MAVEN, pytest_with_reruns_and_no_junitxml: PYTEST_WITH_RERUNS);

#[test]
fn a_rust_test_may_move_to_another_module_if_it_stays_as_it_is() {
    let module = |factor: u8| {
        format!(
            "pub fn double(n: u8) -> u8 {{ {factor} * n }}\n#[test]\nfn doubles() {{ assert_eq!(double(1), {factor}) }}\n"
        )
    };
    let files = [CARGO.files[0], (".gitignore", "target\n"), ("src/lib.rs", "pub mod a;"), ("src/a.rs", &module(2))];
    let mut sandbox = Sandbox::with_repository(&files);
    with_toolchains(&mut sandbox);
    sandbox.write(".donewatch/code.toml", check("tests", ""));
    sandbox.sh("rm src/a.rs; echo 'pub mod b;' > src/lib.rs");
    for (factor, state) in [(2, VERIFIED), (3, REVIEW)] {
        sandbox.write("src/b.rs", module(factor));
        assert_eq!(state_of(&sandbox.donewatch(&["verify", "code", "--json"]).json()), state);
    }
}

#[test]
fn a_test_in_a_new_rust_module_is_the_weaker_proof_unless_it_only_moved_there() {
    let test = "#[test]\nfn old() {}\n";
    let mut sandbox = Sandbox::with_repository(&[CARGO.files[0], ("src/lib.rs", test)]);
    with_toolchains(&mut sandbox);
    sandbox.write(".donewatch/fix.toml", check("tests", "prove = true"));
    sandbox.write("src/lib.rs", "mod a;");
    sandbox.write("src/a.rs", test);
    sandbox.donewatch(&["verify", "fix"]).exits(1).says("no test proves");
    sandbox.write("src/a.rs", format!("{test}#[test]\nfn new() {{}}"));
    sandbox.donewatch(&["verify", "fix"]).exits(3).says("does not exist yet");
}

#[test]
#[ignore = "needs Node"]
fn a_test_script_that_does_more_runs_too_and_a_workspaces_package_is_loaded_from_the_copy() {
    let test = |want: u8| format!("require('node:test')('one', () => require('assert').equal(require('lib'), {want}))");
    let mut sandbox = Sandbox::with_repository(&[
        (".gitignore", "node_modules\n"),
        ("package.json", r#"{"scripts": {"test": "node --test && ! grep TODO lib/index.js"}}"#),
        ("lib/index.js", "module.exports = 1"),
        ("one.test.js", &test(1)),
        (".donewatch/fix.toml", &check("tests", "prove = true\nchanged_tests = 'allow'")),
    ]);
    with_toolchains(&mut sandbox);
    sandbox.sh("mkdir node_modules; ln -s ../lib node_modules/lib");
    sandbox.write("one.test.js", test(2));
    sandbox.write("lib/index.js", "module.exports = 2");
    sandbox.donewatch(&["verify", "fix"]).exits(0).says("proved by");
    sandbox.write("lib/index.js", "module.exports = 2 // TODO");
    sandbox.donewatch(&["verify", "fix"]).exits(1).says("npm run test");
    let in_a_worktree =
        format!("git worktree add -q inner; cd inner; {} verify fix || true", crate::support::sandbox::DONEWATCH);
    sandbox.sh(&in_a_worktree).says("from another checkout");
}

#[test]
#[ignore = "needs pytest and venv"]
fn python_imports_the_files_that_are_checked_however_the_project_is_installed() {
    let finder = "import sys, importlib.util as u\nclass F:\n  def find_spec(n, p, t=None):\n    \
        if n == 'shop': return u.spec_from_file_location(n, 'HERE/src/shop/__init__.py')\nsys.meta_path.append(F)";
    for install in [
        "echo $PWD/src > $site/shop.pth".to_owned(),
        format!("echo \"{finder}\" | sed s,HERE,$PWD, > $site/finder.py; echo 'import finder' > $site/shop.pth"),
        "cp -r src/shop $site".to_owned(),
    ] {
        let sandbox = Sandbox::with_repository(&[
            (".gitignore", ".venv\n"),
            ("src/shop/__init__.py", "ONE, TWO = 1, 1\n"),
            ("tests/test_shop.py", "import shop\ndef test_one(): assert shop.ONE == 1\n"),
            (".donewatch/fix.toml", &check("tests", "prove = true")),
        ]);
        sandbox.sh(&format!(
            "python3 -m venv --system-site-packages --without-pip .venv; site=$(echo .venv/lib/*/site-packages); {install}"
        ));
        let fix = "echo 'ONE, TWO = 1, 2' > src/shop/__init__.py; echo 'def test_two(): assert shop.TWO == 2' >> tests/test_shop.py";
        let verify = format!("{fix}; {} verify fix", crate::support::sandbox::DONEWATCH);
        sandbox.sh(&format!("git worktree add -q ../tree; cd ../tree; {verify}")).says("proved by");
        sandbox.sh(&verify).says("proved by");
    }
}

/// Does each piece of work on the committed files, and compares the state and what is said.
#[track_caller]
fn each_from(files: &[(&str, &str)], works: &[(&str, &str, &str)]) -> Sandbox {
    let ours = [(".gitignore", "target\nCargo.lock\nnode_modules\n"), (".donewatch/code.toml", &check("tests", ""))];
    let mut sandbox = Sandbox::with_repository(&[files, &ours].concat());
    with_toolchains(&mut sandbox);
    if let Ok(packages) = env::var("TEST_RUNNERS") {
        sandbox.sh(&format!(
            "mkdir node_modules; ln -s '{packages}'/node_modules/* '{packages}/node_modules/.bin' node_modules"
        ));
    }
    for (work, state, said) in works {
        sandbox.sh(&format!("git reset -q --hard; git clean -qfd; {work}"));
        let verdict = sandbox.donewatch(&["verify", "code", "--json"]).json();
        assert!(state_of(&verdict) == *state && verdict.to_string().contains(said), "{work}: {verdict:#}");
    }
    sandbox
}

#[test]
fn a_rust_test_may_move_with_a_private_function_and_a_doc_test_may_not_be_bent() {
    let private =
        "fn one() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n#[test]\nfn is_one() {\nassert_eq!(super::one(), 1)\n}\n}\n";
    let public = "/// ```\n/// assert_eq!(sums::two(), 2)\n/// ```\npub fn two() -> u8 { 2 }\n";
    let moved = "tail -n +5 src/lib.rs > src/a.rs; sed -i -e '4a mod a;' -e '5,$d' src/lib.rs";
    each_from(
        &[
            ("Cargo.toml", "[package]\nname = 'sums'\nedition = '2021'\n"),
            ("src/lib.rs", &format!("{public}{private}")),
        ],
        &[
            (moved, VERIFIED, "new places"),
            (&format!("{moved}; sed -i s/1/7/ src/a.rs"), REVIEW, "is_one"),
            ("sed -i s/2/7/ src/lib.rs", REVIEW, "two"),
        ],
    );
}

#[test]
#[ignore = "needs Go"]
fn go_tests_may_move_with_their_code_and_run_in_each_module_of_a_workspace() {
    let test = "package a\nimport \"testing\"\nfunc TestOne(t *testing.T) { if one != 1 { t.Fail() } }\n";
    let moved = "mkdir b; git mv a.go a_test.go b; sed -i 's/package a/package b/' b/*";
    each_from(
        &[
            ("go.work", "go 1.20\n\nuse (\n\t.\n\t./api // inner\n)\n"),
            GO.files[0],
            ("a.go", "package a\nconst one = 1\n"),
            ("a_test.go", test),
            ("api/go.mod", "module example.org/api\n\ngo 1.20\n"),
            ("api/a.go", "package a\nconst one = 1\n"),
            ("api/a_test.go", test),
        ],
        &[
            ("sed -i s/1/7/ api/a.go", MISSING, "api: this test fails: .::TestOne"),
            ("sed -i s/1/7/ api/*.go", REVIEW, "on the new code: .::TestOne"),
            (moved, VERIFIED, "1 test"),
            (&format!("{moved}; sed -i s/1/7/ b/*"), REVIEW, "TestOne"),
        ],
    );
}

#[test]
#[ignore = "needs pytest"]
fn python_code_may_move_with_its_settings_and_neither_a_fixture_nor_a_doctest_may_be_bent() {
    let moved = "git mv src lib; sed -i s/src/lib/ pytest.ini";
    each_from(
        &[
            ("pytest.ini", "[pytest]\npythonpath = src\naddopts = --doctest-modules --import-mode=importlib\n"),
            ("src/a.py", "ONE = 1\ndef two():\n  '''\n  >>> two()\n  2\n  '''\n  return 2\n"),
            ("tests/conftest.py", "import pytest\n@pytest.fixture\ndef want(): return 1\n"),
            ("tests/test_a.py", "import a\ndef test_one(want): assert a.ONE == want\n"),
        ],
        &[
            ("sed -i s/2/7/ src/a.py", REVIEW, "two"),
            ("sed -i s/1/7/ src/a.py tests/conftest.py", REVIEW, "test_one"),
            (moved, VERIFIED, "new settings"),
            (&format!("{moved}; sed -i s/1/7/ lib/a.py; sed -i 's/== want/== 7/' tests/test_a.py"), REVIEW, "test_one"),
        ],
    );
}

#[test]
#[ignore = "needs the runners, as in CONTRIBUTING.md"]
fn a_javascript_test_is_not_hidden_by_a_mark_nor_a_step_by_a_shorter_script() {
    let test = ("test/a.test.js", "it('one', () => {})\n");
    let script = |line: &str| format!(r#"{{"scripts": {{"test": "{line}"}}}}"#);
    let adding = |mark: &str| format!("echo \"it.{mark}('two', () => {{ throw 1 }})\" >> test/a.test.js");
    each_from(
        &[test, ("package.json", &script("vitest --globals"))],
        &[(&adding("fails"), REVIEW, "this new test is skipped")],
    );
    let shorter = "sed -i 's/sh lint.sh && //' package.json";
    each_from(
        &[test, ("package.json", &script("sh lint.sh && jest")), ("lint.sh", "test ! -e bad.js")],
        &[
            (&adding("failing"), REVIEW, "this new test is skipped"),
            (shorter, VERIFIED, ""),
            (&format!("{shorter}; touch bad.js"), REVIEW, "the run fails with the old ones"),
        ],
    );
    let sandbox = each_from(
        &[
            test,
            ("package.json", &script("mkdir -p node_modules/made && cp schema node_modules/made/ && mocha")),
            ("schema", "old"),
        ],
        &[
            ("echo \"it.only('two', () => {})\" >> test/a.test.js", MISSING, "only"),
            ("echo new > schema", VERIFIED, ""),
        ],
    );
    assert_eq!(sandbox.sh("cat node_modules/made/schema").stdout, "new\n");
}
