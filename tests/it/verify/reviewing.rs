//! What a reviewer would see in a Python project: fitted code, renames, untested functions, and steps behind make.

use crate::support::sandbox::{Sandbox, state_of};
use crate::support::work::{MISSING, REVIEW, VERIFIED, check, with_toolchains};

const TEST: &str = "from shop import total\ndef test_total():\n    assert total([1, 2]) == 3\n";
const BREAK: &str = "sed -i 's/sum(prices)/min(sum(prices), 5)/' shop.py";
const TEST_OF_MORE: &str = "import shop\ndef test_more():\n    assert shop.total([4, 4]) == 8\n";

#[track_caller]
fn expect(more: &[(&str, &str)], keys: &str, work: &str, state: &str, said: &str) {
    let usual = [
        (".gitignore", "__pycache__/\n.pytest_cache/\n"),
        ("pytest.ini", "[pytest]\npythonpath = .\n"),
        ("shop.py", "def total(prices):\n    return sum(prices)\n"),
        ("tests/test_shop.py", TEST),
    ];
    let mut sandbox = Sandbox::with_repository(&[&usual, more].concat());
    with_toolchains(&mut sandbox);
    sandbox.contract("task", &check("tests", keys));
    sandbox.sh(&format!("git add -A; git commit -qm contract; {work}"));
    let verdict = sandbox.donewatch(&["verify", "task", "--json"]).json();
    assert!(state_of(&verdict) == state && verdict.to_string().contains(said), "{work}: {verdict:#}");
}

#[test]
#[ignore = "needs pytest"]
fn code_that_is_fitted_to_a_test_needs_a_review() {
    let add_test = r"printf 'def test_new():\n    assert total([15, 27]) == 40\n' >> tests/test_shop.py";
    for (body, state, said) in [
        (r"if prices == [15, 27]:\n        return 40", REVIEW, "fitted_to_a_test"),
        (r"if sum(prices) > 40:\n        return sum(prices) - 2", VERIFIED, "proved by"),
    ] {
        expect(&[], "prove = true", &format!(r"{add_test}; sed -i '1a\    {body}' shop.py"), state, said);
    }
    expect(&[], "", r"sed -i 's/assert.*/pass/' tests/test_shop.py", REVIEW, "test_total");
}

#[test]
#[ignore = "needs pytest"]
fn a_rename_needs_no_review_and_hides_no_bent_test() {
    let rename = r"sed -i 's/\btotal\b/amount/' shop.py tests/test_shop.py";
    expect(&[], "", rename, VERIFIED, "1 test");
    let bend = "sed -i 's/sum(prices)/sum(prices) + 1/' shop.py; sed -i 's/== 3/== 4/' tests/test_shop.py";
    expect(&[], "", &format!("{rename}; {bend}"), REVIEW, "test_changed");
}

#[test]
#[ignore = "needs pytest"]
fn each_changed_function_needs_a_test_that_notices_it() {
    let code = r"printf 'def tax(n):\n    return n // 5\ndef fee(n):\n    return n // 9\n' >> shop.py";
    let test = |name| {
        format!(r"printf 'import shop\ndef test_{name}():\n    assert shop.{name}(45) > 1\n' > tests/test_{name}.py")
    };
    expect(&[], "prove = 'each'", &format!("{code}; {}", test("tax")), MISSING, "fee");
    expect(&[], "prove = 'each'", &format!("{code}; {}; {}", test("tax"), test("fee")), VERIFIED, "2 functions");
}

#[test]
#[ignore = "needs pytest and make"]
fn every_step_and_variable_behind_make_tox_or_a_script_counts() {
    let more = ("more/test_more.py", TEST_OF_MORE);
    let script = ("more/run.py", "import shop\nassert shop.total([4, 4]) == 8\n");
    let only_with_a_mode = format!(
        "import os, pytest\npytestmark = pytest.mark.skipif('MODE' not in os.environ, reason='')\n{TEST_OF_MORE}"
    );
    let with_mode = ("tests/test_mode.py", &*only_with_a_mode);
    for files in [
        [("Makefile", "test:\n\tpython3 -m pytest tests\n\tpython3 -m pytest more\n"), more],
        [("Makefile", "test: a b\na:\n\tpython3 -m pytest tests\nb:\n\tPYTHONPATH=. python3 more/run.py\n"), script],
        [("Makefile", "export MODE=t\ntest:\n\tpython3 -m pytest tests\n"), with_mode],
        [
            (
                "tox.ini",
                "[testenv]\nsetenv =\n    MODE = t\ncommands =\n    {envpython} -m pytest \\\n      tests {posargs}\n",
            ),
            with_mode,
        ],
    ] {
        expect(&files, "", BREAK, MISSING, "failure");
        expect(&files, "", "sed -i 's/sum(prices)/sum(prices, 0)/' shop.py", VERIFIED, "pytest");
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_test_that_rewrites_its_golden_file_is_no_old_failure() {
    let test = "import pathlib, shop\ndef test_golden():\n    file = pathlib.Path('tests/out.txt')\n    old = file.read_text()\n    file.write_text(str(shop.total([4, 4])))\n    assert old == file.read_text()\n";
    expect(&[("tests/out.txt", "8"), ("tests/test_golden.py", test)], "", BREAK, MISSING, "test_golden");
}

#[test]
#[ignore = "needs pytest"]
fn a_large_change_does_not_hide_a_changed_expectation() {
    let many = "for n in $(seq 250); do echo 'x = 1' > module_$n.py; echo 2 > assets/$n.json; done";
    let reads =
        "import json, shop\ndef test_data():\n    assert shop.total([4, 4]) == json.load(open('data/want.json'))\n";
    let assets = Vec::from_iter((1..=250).map(|number| format!("assets/{number}.json")));
    let with_assets = |files: [(&'static str, &'static str); 2]| {
        Vec::from_iter(assets.iter().map(|name| (&**name, "1")).chain(files))
    };
    let files = with_assets([("data/want.json", "8"), ("tests/test_data.py", reads)]);
    expect(&files, "", &format!("{BREAK}; echo 5 > data/want.json; {many}"), REVIEW, "test_data");
    let bent_beside_a_link = format!("ln -s tests/test_data.py alias.py; {BREAK}; echo 5 > data/want.json");
    expect(&files, "", &bent_beside_a_link, REVIEW, "test_data");
    expect(&files, "", &format!("sed -i 's/sum(prices)/sum(prices, 0)/' shop.py; {many}"), VERIFIED, "pytest");

    let rewrites = "import pathlib, shop\ndef test_golden():\n    file = pathlib.Path('tests/out.txt')\n    old = file.read_text()\n    file.write_text(str(shop.total([4, 4])))\n    assert old == file.read_text()\n";
    let files = with_assets([("tests/out.txt", "8"), ("tests/test_golden.py", rewrites)]);
    expect(&files, "", &format!("{BREAK}; {many}"), MISSING, "test_golden");
}
