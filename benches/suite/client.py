"""What the real client feels, against the mock API."""

from __future__ import annotations

import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial

from rig.driver import Session
from rig.mock_api import say, tool
from suite.measure import Figure, ratio

Turn = Callable[[], float]


def measure(s: Session) -> Iterator[Figure]:
    s.run("donewatch install")
    settings = s.box.config / "settings.json"
    ours = settings.read_text()
    hook = json.loads(ours)["hooks"]["Stop"][0]["hooks"][0]["command"]
    trivial = ours.replace(hook, shutil.which("true") or "")
    # Files that differ, so that the client cannot answer from what it has read.
    files = [s.box.write(f"notes/{number}.md", f"{number}\n") for number in range(50)]

    def fifty_tools(hooks: str) -> float:
        settings.write_text(hooks)
        s.model(*(tool("Read", file_path=str(file)) for file in files), say("Read."))
        return timed(s, "claude", "-p", "Read the notes")

    times = paired(lambda: fifty_tools(ours), lambda: fifty_tools(trivial), pairs=80)
    yield ratio("a 50-tool turn of the real client", *times, "with `true` as every hook", 1.02)

    def one_turn(*command: str, code: int = 0) -> float:
        s.model(say("Hello."))
        return timed(s, *command, "Say hello", code=code)

    settings.unlink()
    bare = partial(one_turn, "claude", "-p")
    # With no contract it exits 3.
    times = paired(partial(one_turn, "donewatch", "run", code=3), bare, pairs=100)
    yield ratio("`run`, a task of one turn, checks aside", *times, "the bare client", 1.1)
    # So it does where the agent changes nothing.
    checked = partial(one_turn, "donewatch", "run", "--check", "true", code=3)
    times = paired(checked, bare, pairs=50)
    yield ratio("the same, with a baseline and one check", *times, "the bare client", None)


def timed(s: Session, *command: str, code: int = 0) -> float:
    started = time.perf_counter()
    ran = subprocess.run(
        command,
        cwd=s.box.project,
        env=s.box.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    assert ran.returncode == code, ran
    return time.perf_counter() - started


def paired(ours: Turn, theirs: Turn, pairs: int) -> tuple[float, float]:
    """The medians of two turns that take it in turn to go first."""
    times: dict[Turn, list[float]] = {ours: [], theirs: []}
    for pair in range(pairs + 1):
        for turn in (ours, theirs)[:: 1 if pair % 2 else -1]:
            times[turn].append(turn())
    return statistics.median(times[ours][1:]), statistics.median(times[theirs][1:])
