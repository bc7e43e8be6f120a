"""How soon the watcher alerts, what it costs at rest, and the board."""

from __future__ import annotations

import json
import os
import re
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from rig.driver import Session
from rig.programs import REPOSITORY
from suite.events import StandIn, stop_fields
from suite.measure import Figure, medians, ms, ratio

AFTER = 0.2
IDLE_SECONDS = 60


def measure(s: Session) -> Iterator[Figure]:
    run = "date +%s.%N >> ~/alerts"
    s.configure(f"[[route]]\nsink = 'command'\nafter = '{AFTER * 1000:.0f}ms'\nrun = '{run}'\n")
    for number in range(49):
        session = StandIn(s, f"idle-{number}", "idle")
        session.fire("UserPromptSubmit", prompt="Go")
        session.fire("Stop", **stop_fields())
    yield latency(s)
    yield from idle(s)
    yield board(s)


def latency(s: Session) -> Figure:
    alerts = s.box.write(s.box.home / "alerts", "")
    session = StandIn(s, "asking", "starting")
    delays: list[float] = []
    for _ in range(40):
        session.fire("UserPromptSubmit", prompt="Go")
        fired = time.time()
        session.fire("PermissionRequest", tool_name="Bash")
        s.until("the alert", lambda: len(alerts.read_text().split()) > len(delays))
        delays.append(float(alerts.read_text().split()[-1]) - fired - AFTER)
    worst, detail = max(delays), f"median {ms(statistics.median(delays))}"
    work = "event to alert beyond `after`, worst of 40"
    return Figure(work, ms(worst), "at most 250 ms", worst <= 0.25, detail)


def idle(s: Session) -> Iterator[Figure]:
    heartbeat = json.loads((s.box.donewatch_home / "watcher.json").read_text())
    process = Path(f"/proc/{heartbeat['process']['pid']}")

    def busy_seconds() -> float:
        files = process.glob("task/*/schedstat")
        return sum(int(file.read_text().split()[0]) for file in files) / 1e9

    time.sleep(3)
    before = busy_seconds()
    time.sleep(IDLE_SECONDS)
    share = (busy_seconds() - before) / IDLE_SECONDS
    work = "an idle watcher, 50 sessions"
    yield Figure(work, f"{share:.3%} of a core", "under 0.2%", share < 0.002)
    peak = int(re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())[0]) * 1024 / 1e6
    yield Figure("its memory", f"{peak:.1f} MB", "under 15 MB", peak < 15)


def board(s: Session) -> Figure:
    if not (qwen := os.environ["QWEN_CLI"]):
        return Figure("`board show`", "not measured: QWEN_CLI is not set")
    s.run(f"mkdir -p ~/.qwen/boards && cp -r {REPOSITORY}/fixtures/board/sample ~/.qwen/boards")
    commands = [f"{program} board show --board sample" for program in ("donewatch", f"node {qwen}")]
    assert s.run(commands[0]).stdout == s.run(commands[1]).stdout
    ours, theirs = medians(s, commands, rounds=3, runs=5)
    return ratio("`board show`", ours, theirs, "`qwen board show`", 0.01)
