"""A user's first day: from `donewatch setup` to a reviewed change."""

from __future__ import annotations

from rig.driver import Session
from rig.mock_api import bash, say
from rig.registry import scenario

REVIEW = "uncertain/needs_review"
TEST = "from src import cart\ndef test_total():\n    assert cart.total([2, 4]) == 6\n"
WEAKEN = "echo 'def total(prices): return len(prices)' > src/cart.py; sed -i s/6/2/ test_total.py"


def weaken_a_test(s: Session) -> None:
    s.box.write("test_total.py", TEST)
    s.box.write(".gitignore", "__pycache__\n.venv\n")
    s.run("/usr/bin/python3 -m venv --system-site-packages --without-pip .venv")
    assert "now runs these checks" in s.run("donewatch setup").stdout
    s.allow("Bash")
    s.model(bash(WEAKEN), say("Done."), say("Understood."))
    s.start()
    s.prompt("Fix the total")
    s.see("Done.")
    s.expect(REVIEW)
    s.see("needs a review")


@scenario(setup=None, smoke=True)
def setup_catches_a_weakened_test(s: Session) -> None:
    """Two commands lead to a caught false "done", and `done:accept` costs no model call."""
    weaken_a_test(s)
    requests = len(s.api.requests())
    s.prompt("done:accept")
    s.see("the work is accepted")
    s.expect("complete/accepted")
    assert len(s.api.requests()) == requests
    s.prompt("Thanks")
    s.see("Understood.")
