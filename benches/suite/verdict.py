"""What a `tests` check costs in a steady session, beside one plain run of the same tests."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from itertools import count

from rig.driver import Session
from suite.events import StandIn, stop_fields
from suite.measure import Figure, ratio, seconds

MODULES = 20
TURNS = 7
CONTRACT = 'on_missing = "block"\n[[check]]\nname = "tests"\nkind = "tests"\nprove = {}\n'
CODE = "VERSION = {}\n\n\ndef squares(n):\n    return sum(i * i for i in range(n))\n"
TESTS = """import pytest
import shop.part{0} as part


@pytest.mark.parametrize("n", range(100_000, 100_020))
def test_squares(n):
    assert part.squares(n) == (n - 1) * n * (2 * n - 1) // 6
"""
PROOF = "\n\ndef test_version_{0}():\n    assert part.VERSION >= {0}\n"


def measure(s: Session) -> Iterator[Figure]:
    for number in range(MODULES):
        s.box.write(f"shop/part{number}.py", CODE.format(0))
        s.box.write(f"tests/test_part{number}.py", TESTS.format(number))
    s.box.write(".gitignore", "__pycache__\n.venv\n")
    s.box.write(".donewatch/code.toml", CONTRACT.format("false"))
    s.box.write(".donewatch/bugfix.toml", CONTRACT.format("true"))
    s.run("/usr/bin/python3 -m venv --system-site-packages --without-pip .venv")
    s.run("donewatch allow && git add -A && git commit -qm Tests")
    session, versions = StandIn(s, "steady", "idle"), count(1)
    tests = s.box.project / "tests/test_part0.py"

    def turn(task: str, adds_a_test: bool) -> tuple[float, float]:
        version = next(versions)
        session.fire("UserPromptSubmit", prompt=f"done:{task}")
        session.write("shop/part0.py", CODE.format(version))
        if adds_a_test:
            session.write("tests/test_part0.py", tests.read_text() + PROOF.format(version))
        plain = seconds(lambda: s.run(".venv/bin/python -m pytest"))
        verdict = seconds(lambda: session.fire("Stop", **stop_fields()))
        assert s.status(session.name)["state"] == "complete"
        return verdict, plain

    turn("code", False)
    for work, task, adds_a_test, limit in [
        ("a `tests` verdict, no test file changed", "code", False, 1.2),
        ("the same, with a new test", "code", True, 2.5),
        ("the same, with `prove`", "bugfix", True, 2.5),
    ]:
        times = zip(*[turn(task, adds_a_test) for _ in range(TURNS)], strict=True)
        verdict, plain = map(statistics.median, times)
        yield ratio(work, verdict, plain, "one run of pytest", limit)
