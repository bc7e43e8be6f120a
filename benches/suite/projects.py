"""What a verdict costs in a repository of many packages, and in a slow suite."""

from __future__ import annotations

from collections.abc import Iterator

from rig.driver import Session
from suite.events import StandIn, stop_fields
from suite.measure import Figure, ratio, seconds

PACKAGES = 20
CONTRACT = 'on_missing = "block"\nmax_blocks = 0\n[[check]]\nname = "tests"\nkind = "tests"\n'
CODE = "def rate():\n    return {}\n"
TEST = """import time

import {0}


def test_rate():
    time.sleep({1})
    assert {0}.rate() == 2
"""
FEE_TEST = """import time

from fee{0} import fee{0}


def test_fee():
    time.sleep(1)
    assert fee{0}() > 0
"""
PYTEST = "/usr/bin/python3 -m pytest"


def verdict(s: Session, name: str, path: str, code: str, state: str) -> float:
    """The first verdict of a new session."""
    session = StandIn(s, name, "idle")
    session.fire("UserPromptSubmit", prompt="done:gate")
    session.write(path, code)
    took = seconds(lambda: session.fire("Stop", **stop_fields()))
    assert s.status(name)["checks"][0]["result"] == state, s.status(name)
    session.fire("SessionEnd")
    s.run("git checkout -q .")
    return took


def measure(s: Session) -> Iterator[Figure]:
    for number in range(PACKAGES):
        folder = f"packages/part{number}"
        s.box.write(f"{folder}/pyproject.toml", f'[project]\nname = "part{number}"\n')
        s.box.write(f"{folder}/rates.py", CODE.format(2))
        s.box.write(f"{folder}/test_rates.py", TEST.format("rates", 2))
    s.box.write(".gitignore", "__pycache__\n.venv\n")
    s.box.write(".donewatch/gate.toml", CONTRACT)
    s.run("/usr/bin/python3 -m venv --system-site-packages --without-pip .venv")
    s.run("donewatch init && donewatch allow && git add -A && git commit -qm Parts", timeout=600)
    own = seconds(lambda: s.run(f"cd packages/part7 && {PYTEST}"))
    ours = verdict(s, "one", "packages/part7/rates.py", CODE.format("1 + 1"), "passed")
    yield ratio("a verdict on one of 20 packages", ours, own, "that package's tests", 1.3)

    s.box.write("slow/pyproject.toml", '[project]\nname = "slow"\n')
    for number in range(40):
        s.box.write(f"slow/rates{number}.py", CODE.format(2))
        s.box.write(f"slow/test_rates{number}.py", TEST.format(f"rates{number}", 3))
    s.run("git add -A && git commit -qm Slow")
    whole = seconds(lambda: s.run(f"cd slow && {PYTEST}", timeout=600))
    ours = verdict(s, "broken", "slow/rates30.py", CODE.format(3), "failed")
    yield ratio("a broken test beside the change", ours, whole, "a two-minute suite", 0.1)

    s.box.write("each/pyproject.toml", '[project]\nname = "each"\n')
    for number in range(60):
        s.box.write(f"each/fee{number}.py", f"def fee{number}():\n    return 1\n")
        s.box.write(f"each/test_fee{number}.py", FEE_TEST.format(number))
    s.box.write(".donewatch/each.toml", CONTRACT + 'prove = "each"\n')
    s.run("git add -A && git commit -qm Each")
    plain = seconds(lambda: s.run(f"cd each && {PYTEST}", timeout=600))
    for number in range(10):
        s.box.write(f"each/fee{number}.py", f"def fee{number}():\n    return 2\n")
        more = f"\n\ndef test_more():\n    time.sleep(1)\n    assert fee{number}() > 1\n"
        s.box.write(f"each/test_fee{number}.py", FEE_TEST.format(number) + more)
    ours = seconds(lambda: s.run("donewatch verify each", timeout=900))
    yield ratio('`prove = "each"` on ten functions', ours, plain, "a one-minute suite", 3)
