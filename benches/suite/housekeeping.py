"""What very many ended sessions cost: when they end at once, and when they are removed."""

from __future__ import annotations

import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from rig.driver import Session
from suite.events import StandIn, payload
from suite.measure import Figure, medians, ms, ratio, seconds
from suite.watcher import alert_delay, megabytes, route_to_file, watcher_process

BURST = 5_000
OLD = 20_000


def measure(s: Session) -> Iterator[Figure]:
    alerts = route_to_file(s)
    ended = StandIn(s, "ended")
    s.box.env["DONEWATCH_WATCH"] = "off"
    for event in ("UserPromptSubmit", "Stop", "SessionEnd"):
        ended.fire(event)
    del s.box.env["DONEWATCH_WATCH"]
    journal = ended.journal().read_text()
    yield removal(s, journal)
    yield alerts_during_retention(s, journal, alerts)
    yield from burst(s)


def add_old_sessions(s: Session, home: Path, journal: str, count: int) -> None:
    for number in range(count):
        os.utime(s.box.write(home / f"journal/{number:016x}.jsonl", journal), (1, 1))
        s.box.write(home / f"ended/{number:015}-{number:016x}", "")


def removal(s: Session, journal: str) -> Figure:
    def gc(count: int) -> float:
        add_old_sessions(s, s.box.root / "old", journal, count)
        taken = seconds(lambda: s.run(f"DONEWATCH_HOME={s.box.root}/old donewatch gc", timeout=600))
        assert not list(s.box.root.glob("old/journal/*"))
        return taken

    many, few = map(
        statistics.median, zip(*[(gc(OLD), gc(OLD // 10)) for _ in range(3)], strict=True)
    )
    return ratio(f"`gc`, {OLD:,} sessions", many, few, "its time on 2,000", 15)


def alerts_during_retention(s: Session, journal: str, alerts: Path) -> Figure:
    add_old_sessions(s, s.box.donewatch_home, journal, OLD)
    session = StandIn(s, "asking", "starting")
    session.fire("UserPromptSubmit", prompt="Go")
    s.until("retention begins", (s.box.donewatch_home / "swept").exists)
    delays = []
    while any(s.box.donewatch_home.glob("journal/00000000*")):
        delays.append(alert_delay(s, session, alerts))
    work = f"event to alert while retention removes {OLD:,} sessions, worst of {len(delays)}"
    return Figure(work, ms(max(delays)), "at most 250 ms", max(delays) <= 0.25)


def burst(s: Session) -> Iterator[Figure]:
    def fire(number: int, event: str) -> None:
        text = payload(s, f"burst-{number}", event, prompt="Go")
        subprocess.run(["donewatch-hook"], input=text, text=True, env=s.box.env, check=True)

    def end(numbers: range) -> None:
        for number in numbers:
            for event in ("UserPromptSubmit", "Stop", "SessionEnd"):
                fire(number, event)

    end(range(20))
    s.run(f"cp -a {s.box.donewatch_home} {s.box.root}/before")
    before = megabytes(watcher_process(s), "VmRSS")
    end(range(20, BURST))
    time.sleep(5)
    after = megabytes(watcher_process(s), "VmRSS")
    homes = [s.box.donewatch_home, s.box.root / "before"]
    ours, base = medians(s, [f"env DONEWATCH_HOME={it} donewatch status" for it in homes], runs=8)
    yield ratio(f"`status`, after {BURST:,} sessions end in a burst", ours, base, "before", 1.5)
    detail = f"{after:.1f} MB against {before:.1f} MB"
    result = f"{after / before:.2f}x before"
    yield Figure("the watcher's memory then", result, "at most 1.5x", after <= 1.5 * before, detail)
