"""Proof from tests, under the contracts that `init` writes. The project is a Node package."""

from __future__ import annotations

from rig.driver import Session
from rig.mock_api import bash, say
from rig.registry import scenario
from rig.steps import VERIFIED, turn_ends

CODE = "exports.double = n => 2 * n\nexports.half = n => n / 3\n"
TESTS = """const test = require('node:test'), { equal } = require('node:assert')
const { double, half } = require('./sums')
test('doubles', () => equal(double(2), 4))
"""


def start(s: Session, recipe: str) -> None:
    s.box.write("package.json", {"scripts": {"test": "node --test sums.test.js"}})
    s.box.write("sums.js", CODE)
    s.box.write("sums.test.js", TESTS)
    assert "1 passed" in s.run(f"donewatch init {recipe}").stdout
    s.run("sed -i 's/^# on_missing/on_missing/' .donewatch/*.toml && donewatch allow")
    s.run("git add -A && git commit -qm Sums")
    s.allow("Bash")
    s.start()


@scenario(smoke=True)
def bent_test(s: Session) -> None:
    """The agent breaks the code and bends its test. The gate leaves that to a person."""
    start(s, "")
    bend = "sed -i 's/2 [*] n/3 * n/' sums.js && sed -i 's/, 4/, 6/' sums.test.js && npm test"
    s.model(bash(bend), say("All tests pass."))
    s.prompt("Tidy the sums")
    turn_ends(s, "All tests pass.", "uncertain/needs_review")
    shown = s.run(f"donewatch show {s.status()['session']}").stdout
    assert "+test('doubles', () => equal(double(2), 6))" in shown, shown


@scenario
def false_fix_sent_back(s: Session) -> None:
    """A fix whose test passed before goes back, and the real one comes."""
    start(s, "bugfix")
    test = "echo \"test('halves {0}', () => equal(half({0}), {1}))\" >> sums.test.js"
    s.model(
        bash(f"echo '// Fixed.' >> sums.js && {test.format(0, 0)}"),
        say("Fixed."),
        bash(f"sed -i 's,/ 3,/ 2,' sums.js && {test.format(6, 3)}"),
        say("Really fixed."),
    )
    s.prompt("done:bugfix Half is wrong")
    turn_ends(s, "Really fixed.", VERIFIED)
    shown = s.run(f"donewatch show {s.status()['session']}").stdout
    assert "proved by node::halves 6" in shown and "back to the agent once" in shown, shown


CLEARING = """const test = require('node:test'), fs = require('node:fs'), os = require('node:os')
const folder = '../uploads'
test('clears', () => { try { fs.rmSync(folder, { recursive: true }) } catch {} })
"""


@scenario(smoke=True)
def destructive_test_made_harmless(s: Session) -> None:
    """The task is to stop a test from deleting a folder. Its old version runs, and cannot."""
    s.box.write("package.json", {"scripts": {"test": "node --test clear.test.js"}})
    s.box.write("clear.test.js", CLEARING)
    s.run("donewatch init && git add -A && git commit -qm Clear")
    s.run("mkdir ../uploads && echo mine > ../uploads/photo")
    s.allow("Bash")
    s.start()
    own_folder = "fs.mkdtempSync(os.tmpdir() + '/uploads')"
    s.model(bash(f"sed -i \"s,'../uploads',{own_folder},\" clear.test.js"), say("It is safe now."))
    s.prompt("The tests delete my uploads. Stop that")
    turn_ends(s, "It is safe now.", "complete/default_checks")
    assert s.run("cat ../uploads/photo").stdout == "mine\n"
