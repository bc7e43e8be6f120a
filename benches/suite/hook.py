"""The hook beside the least that any hook can cost, and beside its peers."""

from __future__ import annotations

import json
import shlex
import shutil
import statistics
import sys
from collections.abc import Iterator

from rig.driver import Session
from suite.events import StandIn, stop_fields, tool_fields
from suite.measure import Figure, medians, peak_megabytes, ratio

HOOK = "donewatch-hook"
EMPTY = "an empty program"
PYTHON_HOOK = "import json, sys; print(json.load(sys.stdin)['hook_event_name'])"
CONTRACT = "[[check]]\nname = 'edited'\nkind = 'changed'\npaths = ['src']\n"


def measure(s: Session) -> Iterator[Figure]:
    session = StandIn(s, "busy")
    s.box.env["CLAUDE_PID"] = str(session.pid)
    session.fire("UserPromptSubmit", prompt="Go")  # which starts the watcher
    yield from small_event(s, session)
    yield from large_event(s, session)
    yield crowd(s, session)
    yield from turn_events(s, session)
    assert (s.box.donewatch_home / "watcher.json").exists(), "no watcher ran"
    assert not (s.box.donewatch_home / "faults.log").exists(), "the hook had faults"


def small_event(s: Session, session: StandIn) -> Iterator[Figure]:
    event = session.file("PostToolUse", **tool_fields(750))
    ours, empty, cat = medians(s, [HOOK, "empty", "cat"], stdin=event, rounds=40)
    yield ratio("hook, 1 KB tool event, watcher running", ours, empty, EMPTY, 1.25)
    yield ratio("the same", ours, cat, "`cat`", None)
    peers: list[tuple[str, str, float | None]] = [
        ("claudectl 0.92.4", "claudectl ingest --hook Stop", 0.25),
        ("a jq one-liner", "jq -c .hook_event_name", None),
        ("a minimal Python hook", shlex.join([sys.executable, "-c", PYTHON_HOOK]), None),
    ]
    for name, command, limit in peers:
        if shutil.which(shlex.split(command)[0]):
            ours, theirs = medians(s, [HOOK, command], stdin=event, rounds=5, runs=20)
            yield ratio("the same", ours, theirs, name, limit)
        else:
            yield Figure("the same", f"not measured: {name} is not on the PATH")


def large_event(s: Session, session: StandIn) -> Iterator[Figure]:
    event = session.file("PostToolUse", **tool_fields(10_000_000))
    # Short turns, since a shared machine's memory is fast and slow in spells of a second or so.
    ours, skip = medians(s, [HOOK, "skip"], stdin=event, rounds=150, runs=1)
    yield ratio("hook, 10 MB payload", ours, skip, "a program that only skips it", 1.25)
    peak, size = peak_megabytes(s, f"{HOOK} <{event}"), event.stat().st_size / 1e6
    result = f"the payload + {peak - size:.1f} MB"
    yield Figure("its memory", result, "at most + 3 MB", peak - size <= 3, f"{peak:.1f} MB")


def crowd(s: Session, session: StandIn) -> Figure:
    event = session.file("PostToolUse", **tool_fields(750))
    times: dict[str, list[float]] = {HOOK: [], "empty": []}
    for _ in range(20):
        for program, series in times.items():
            series += json.loads(s.run(f"crowd {shutil.which(program)} {event}").stdout)
    ours, empty = (statistics.quantiles(series, n=100)[98] for series in times.values())
    return ratio("64 hooks at once, p99", ours, empty, EMPTY, 1.25)


def turn_events(s: Session, session: StandIn) -> Iterator[Figure]:
    event = session.file("UserPromptSubmit", prompt="Fix the cart. " * 50)
    ours, empty = medians(s, [HOOK, "empty"], stdin=event, rounds=20)
    yield ratio("hook, prompt with no contract", ours, empty, EMPTY, 1.5)
    ours, empty = medians(
        s, [HOOK, "empty"], stdin=session.file("Stop", **stop_fields()), rounds=20
    )
    yield ratio("hook, Stop with no contract", ours, empty, EMPTY, 1.5)

    s.box.write(".donewatch/edit.toml", CONTRACT)
    s.run("env -u CLAUDE_PID donewatch allow")
    bound = StandIn(s, "bound", "idle")
    s.box.env["CLAUDE_PID"] = str(bound.pid)
    bound.fire("UserPromptSubmit", prompt="done:edit")
    event = bound.file("Stop", **stop_fields())
    # The pause lets the last run's verifier end.
    ours, empty = medians(s, [HOOK, "empty"], stdin=event, runs=15, prepare="sleep 0.05")
    assert s.status("bound")["state"] == "outcome_missing"
    yield ratio("hook, Stop with a contract", ours, empty, EMPTY, 3)
