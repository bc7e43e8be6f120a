"""Checks on large inputs."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

from rig.driver import Session
from suite.events import StandIn, stop_fields
from suite.measure import Figure, medians, peak_megabytes, ratio, seconds

ANY_CHANGE = """
on_missing = "block"

[[check]]
name = "work"
kind = "changed"
paths = ["work/**"]
"""
ROWS = 1_000_000
TABLE = f"""
[[check]]
name = "export"
kind = "table"
path = "../orders.csv"
columns = ["id", "total"]
rows = {ROWS}
"""
SAME_VALUES = """
[[check]]
name = "export"
kind = "table"
path = "../export.csv"
unique = ["id"]
rows = { same_as = "../orders.csv" }
"""
DUCKDB = """SELECT count(*) FROM '../export.csv' a FULL JOIN '../orders.csv' b USING (id)
WHERE a.total IS DISTINCT FROM b.total"""


def same_values(s: Session) -> Iterator[Figure]:
    """The export has the source's rows in the opposite order, and spells its totals otherwise."""
    rows = (f'{number},"Name, {number}",{number % 997}.5\n' for number in reversed(range(ROWS)))
    s.box.write("../export.csv", "id,name,total\n" + "".join(rows))
    s.box.write(".donewatch/values.toml", SAME_VALUES + 'same_values = ["total"]\n')
    s.box.write(".donewatch/counts.toml", SAME_VALUES.replace('unique = ["id"]', ""))
    s.box.write("../compare.sql", DUCKDB)
    commands = ["donewatch verify values", "donewatch verify counts", "duckdb -f ../compare.sql"]
    ours, reading, duckdb = medians(s, commands, rounds=2, runs=3)
    work = "`same_values`, 1,000,000 rows against as many"
    yield ratio(work, ours, reading, "reading both", 2)
    yield ratio("the same", ours, duckdb, "DuckDB", None)
    peak = peak_megabytes(s, commands[0])
    yield Figure("the same, memory", f"{peak:.1f} MB", "under 100 MB", peak < 100)


def passed_sessions(s: Session) -> Iterator[Figure]:
    """Each has a file of its own in one tree, which every list must compare with its verdict."""
    s.box.write(".donewatch/any.toml", ANY_CHANGE)
    s.run("donewatch allow any")
    sessions = [StandIn(s, f"passed-{number}", "idle") for number in range(200)]
    for session in sessions:
        session.fire("UserPromptSubmit", prompt="Go")
        session.fire("Stop", **stop_fields())
    (unbound,) = medians(s, ["donewatch status"], rounds=3, runs=5)
    for session in sessions:
        session.fire("UserPromptSubmit", prompt="done:any")
        session.write(f"work/{session.name}", "work")
        session.fire("Stop", **stop_fields())
    assert "200 done" in s.run("donewatch status --line").stdout
    (passed,) = medians(s, ["donewatch status"], rounds=3, runs=5)
    yield ratio("`status`, 200 open sessions that passed", passed, unbound, "with no contract", 5)
    for session in sessions:
        session.fire("SessionEnd")


def long_journal(s: Session) -> Iterator[Figure]:
    sessions = [StandIn(s, name, "idle") for name in ("long", "short")]
    for session, events in zip(sessions, (1_000_000, 1_000), strict=True):
        session.fire("UserPromptSubmit", prompt="done:any")
        for event in ("PreToolUse", "PostToolUse"):
            session.fire(event, tool_name="Read")
        lines = session.journal().read_text().splitlines(keepends=True)
        with session.journal().open("a") as journal:
            journal.write("".join(line for line in lines if "Read" in line) * (events // 2))
    actions: dict[str, Callable[[StandIn], object]] = {
        "a prompt": lambda it: it.fire("UserPromptSubmit", prompt="done:any"),
        "a Stop with a gate": lambda it: it.fire("Stop", **stop_fields()),
        "`status` of the session": lambda it: s.box.shell(f"donewatch status {it.name}"),
    }
    times = defaultdict(list)
    for turn, session, (work, action) in product(range(15), sessions, actions.items()):
        session.write(f"work/{session.name}", f"{turn} {session.name} {work}")
        times[work, session.name].append(seconds(partial(action, session)))
        if work == "a Stop with a gate":
            assert s.status(session.name)["state"] == "complete", "no gate ran"
    for work in actions:
        long, short = (statistics.median(times[work, it.name]) for it in sessions)
        yield ratio(f"{work}, 1,000,000 events", long, short, "its time on 1,000", 2)
    for session in sessions:
        session.fire("SessionEnd")


def measure(s: Session) -> Iterator[Figure]:
    rows = (f'{number},"Name, {number}",{number % 997}.50\n' for number in range(ROWS))
    s.box.write("../orders.csv", "id,name,total\n" + "".join(rows))
    s.box.write(".donewatch/export.toml", TABLE)
    peak = peak_megabytes(s, "donewatch verify export")
    yield Figure("`table`, 1,000,000 rows", f"{peak:.1f} MB", "under 30 MB", peak < 30)

    yield from same_values(s)
    yield from passed_sessions(s)
    yield from long_journal(s)

    for number in range(50_000):
        s.box.write(f"src/{number % 500}/{number}.txt", f"{number}\n")
    # Git reads again each file that is as new as the index, until a later second refreshes it.
    s.box.write("tests/test_one.py", "def test_one():\n    pass\n")
    s.run("donewatch init && git add -A && git -c gc.auto=0 commit -qm Grow", timeout=600)
    s.run("sleep 2 && git status && echo edited >> src/0/0.txt && echo new > src/new.txt")
    session = StandIn(s, "large")
    s.box.env["CLAUDE_PID"] = str(session.pid)
    event = session.file("UserPromptSubmit", prompt="Go")

    def baseline(work: str, status: str = "git status --porcelain") -> Figure:
        # A session that has no journal takes a new baseline.
        forget = f"find {s.box.donewatch_home} -name *.jsonl -delete"
        commands = ["donewatch-hook", status]
        ours, git = medians(s, commands, stdin=event, prepare=forget, rounds=6, runs=5)
        assert list(s.box.donewatch_home.glob("tasks/*/baseline-*")), "no baseline was taken"
        return ratio(work, ours, git, f"`{status}`", 1.5)

    yield baseline("a prompt's baseline, 50,000 files")
    s.run("mkdir data && for n in $(seq 40); do truncate -s 30M data/$n; done; sleep 1")
    s.run(f"find {s.box.donewatch_home} -name '*.jsonl' -delete; donewatch-hook < {event}")
    s.until("the hashes", lambda: list(s.box.donewatch_home.glob("tasks/*/hashes.json")), 120)
    yield baseline("the same, beside 1.2 GB that is untracked")
    for number in range(20_000):
        s.box.write(f"data/small/{number % 100}/{number}", f"{number}\n")
    # Without -uall, git does not look into an untracked folder.
    yield baseline("the same, beside 20,000 small ones too", "git status --porcelain -uall")
