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
    alerts = route_to_file(s)
    for number in range(49):
        session = StandIn(s, f"idle-{number}", "idle")
        session.fire("UserPromptSubmit", prompt="Go")
        session.fire("Stop", **stop_fields())
    yield latency(s, alerts)
    yield from idle(s)
    yield board(s)


def route_to_file(s: Session) -> Path:
    """The file gets the time of each alert."""
    run = "date +%s.%N >> ~/alerts"
    s.configure(f"[[route]]\nsink = 'command'\nafter = '{AFTER * 1000:.0f}ms'\nrun = '{run}'\n")
    return s.box.write(s.box.home / "alerts", "")


def alert_delay(s: Session, session: StandIn, alerts: Path) -> float:
    session.fire("UserPromptSubmit", prompt="Go")
    earlier, fired = alerts.read_text(), time.time()
    session.fire("PermissionRequest", tool_name="Bash")
    s.until("the alert", lambda: alerts.read_text() != earlier)
    return float(alerts.read_text().split()[-1]) - fired - AFTER


def watcher_process(s: Session) -> Path:
    heartbeat = json.loads((s.box.donewatch_home / "watcher.json").read_text())
    return Path(f"/proc/{heartbeat['process']['pid']}")


def megabytes(process: Path, field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", (process / "status").read_text())[0]) * 1024 / 1e6


def latency(s: Session, alerts: Path) -> Figure:
    session = StandIn(s, "asking", "starting")
    delays = [alert_delay(s, session, alerts) for _ in range(40)]
    worst, detail = max(delays), f"median {ms(statistics.median(delays))}"
    work = "event to alert beyond `after`, worst of 40"
    return Figure(work, ms(worst), "at most 250 ms", worst <= 0.25, detail)


def idle(s: Session) -> Iterator[Figure]:
    process = watcher_process(s)

    def busy_seconds() -> float:
        files = process.glob("task/*/schedstat")
        return sum(int(file.read_text().split()[0]) for file in files) / 1e9

    time.sleep(3)
    before = busy_seconds()
    time.sleep(IDLE_SECONDS)
    share = (busy_seconds() - before) / IDLE_SECONDS
    work = "an idle watcher, 50 sessions"
    yield Figure(work, f"{share:.3%} of a core", "under 0.2%", share < 0.002)
    peak = megabytes(process, "VmHWM")
    yield Figure("its memory", f"{peak:.1f} MB", "under 15 MB", peak < 15)


def board(s: Session) -> Figure:
    if not (qwen := os.environ["QWEN_CLI"]):
        return Figure("`board show`", "not measured: QWEN_CLI is not set")
    s.run(f"mkdir -p ~/.qwen/boards && cp -r {REPOSITORY}/fixtures/board/sample ~/.qwen/boards")
    commands = [f"{program} board show --board sample" for program in ("donewatch", f"node {qwen}")]
    assert s.run(commands[0]).stdout == s.run(commands[1]).stdout
    ours, theirs = medians(s, commands, rounds=3, runs=5)
    return ratio("`board show`", ours, theirs, "`qwen board show`", 0.01)
