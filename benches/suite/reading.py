"""The commands that read journals, as history and sessions grow."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from rig.driver import Session
from suite.events import StandIn, payload, tool_fields
from suite.measure import Figure, medians, peak_megabytes, ratio

SIZES = (10_000, 100_000)


def measure(s: Session) -> Iterator[Figure]:
    s.box.env["DONEWATCH_WATCH"] = "off"
    sessions = [StandIn(s, f"live-{number}") for number in range(20)]
    for session in sessions:
        session.fire("UserPromptSubmit", prompt="Go")
        for event in ("PreToolUse", "PostToolUse") * 25:
            session.fire(event, **tool_fields(100))
    yield from history(s)
    yield from growth(s, sessions[0])


def copy_of_state(s: Session, name: str) -> str:
    """Returns how to run donewatch on the copy."""
    shutil.copytree(s.box.donewatch_home, s.box.root / name)
    return f"env DONEWATCH_HOME={s.box.root / name} donewatch"


def history(s: Session) -> Iterator[Figure]:
    few, many = copy_of_state(s, "few"), copy_of_state(s, "many")
    ended = StandIn(s, "ended")
    for event in ("UserPromptSubmit", *("PreToolUse", "PostToolUse") * 25, "Stop", "SessionEnd"):
        ended.fire(event, **tool_fields(100))
    journal = ended.journal().read_text()
    for number in range(9_980):
        s.box.write(s.box.root / f"many/journal/{number:016x}.jsonl", journal)
        s.box.write(s.box.root / f"many/ended/{number:015}-{number:016x}", "")
    assert len(json.loads(s.run(f"{many} status --json").stdout)) == 30
    commands = [f"{many} status", f"{few} status", "claude agents --json"]
    with_many, with_few, client = medians(s, commands, rounds=5, runs=8)
    work = "`status`, 20 live sessions among 10,000"
    yield ratio(work, with_many, client, "`claude agents --json`", 0.1)
    yield ratio("the same", with_many, with_few, "its time with 20 stored", 2)
    yield from status_line(s, many.removeprefix("env "))


def status_line(s: Session, program: str) -> Iterator[Figure]:
    given = s.box.write(s.box.root / "status-line.json", {"session_id": "live-0"})
    commands = [f"sh -c '{each} < {given}'" for each in (f"{program} statusline", "cat")]
    ours, base = medians(s, commands, rounds=5, runs=8)
    figure = ratio("`statusline`, with the same sessions", ours, base, "`cat`", None)
    yield replace(figure, target="under 10 ms", met=ours < 0.010)


def growth(s: Session, session: StandIn) -> Iterator[Figure]:
    journal = session.journal()
    calls = "".join(f"\n{line}\n" for line in journal.read_text().split()[-2:])
    programs, replays = [], []
    for size in SIZES:
        programs.append(copy_of_state(s, f"events-{size}"))
        with (s.box.root / f"events-{size}/journal/{journal.name}").open("a") as file:
            file.write(calls * (size // 2))
        replays.append(s.box.write(s.box.root / f"replay-{size}", replay_file(s, size)))
    for name, (small, large) in {
        "`status`": [f"{program} status {session.name}" for program in programs],
        "`report`": [f"{program} report --format html" for program in programs],
        "`replay`": [f"donewatch replay {file}" for file in replays],
    }.items():
        ours, base = medians(s, [large, small], rounds=5, runs=3)
        yield ratio(f"{name}, 100,000 events", ours, base, "its time on 10,000", 10)
        ours, base = peak_megabytes(s, large), peak_megabytes(s, small)
        detail = f"{ours:.1f} MB against {base:.1f} MB"
        yield Figure("its memory", f"{ours / base:.2f}x", "at most 10x", ours <= 10 * base, detail)


def replay_file(s: Session, size: int) -> str:
    start = datetime(2026, 12, 1, tzinfo=UTC)
    hooks = [payload(s, "one", event, tool_name="Bash") for event in ("PreToolUse", "PostToolUse")]
    times = ((start + timedelta(seconds=number)).isoformat() for number in range(size))
    return "".join(f'{{"at":"{at}","hook":{hooks[index % 2]}}}\n' for index, at in enumerate(times))
