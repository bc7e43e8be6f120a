"""What a batch spends on a task beyond the client's own time."""

from __future__ import annotations

import statistics
from collections.abc import Iterator

from rig.driver import Session
from rig.mock_api import bash, say
from suite.client import timed
from suite.measure import Figure, ms

FILES = 5_000
TASKS = 4
ROUNDS = 5
CLIENT_ARGS = ("--allowedTools", "Bash")
TASK = '[[task]]\nname = "t{0}"\nprompt = "Write it"\ncheck = "test -e new"\n'


MANY = 40
TESTED_TASK = '[[task]]\nname = "t{0}"\nprompt = "Write it"\ntask = "counted"\n'
COUNTED = '[[check]]\nname = "tests"\nkind = "tests"\nrun = "echo >> ~/runs"\nconfine = false\n'


def measure(s: Session) -> Iterator[Figure]:
    for number in range(FILES):
        s.box.write(f"src/{number % 100}/{number}.py", f"VALUE = {number}\n" * 100)
    s.run("git add -A && git commit -qm Files")
    batches, clients, checkouts = [], [], []
    for name in (f"night{number}" for number in range(ROUNDS)):
        file = s.box.write(s.box.home / f"{name}.toml", "".join(map(TASK.format, range(TASKS))))
        s.model(*[bash("touch new"), say("Done.")] * (TASKS + 1))
        batches.append(timed(s, "donewatch", "batch", str(file), "--", *CLIENT_ARGS) / TASKS)
        clients.append(timed(s, "claude", "-p", "Write it", *CLIENT_ARGS))
        checkouts.append(timed(s, "git", "worktree", "add", f"../plain-{name}"))
    own = statistics.median(batches) - statistics.median(clients)
    times = own / statistics.median(checkouts)
    work = "a batch's own time per task, 5,000 files"
    yield Figure(work, f"{times:.2f}x `git worktree add`", "under 1 s", own < 1, ms(own))
    yield from suite_runs(s)


def suite_runs(s: Session) -> Iterator[Figure]:
    """The suite counts its own runs, so it must not be confined."""
    s.box.write(".donewatch/counted.toml", COUNTED)
    s.run("git rm -rq src && git add -A && git commit -qm Counted")
    file = s.box.write(s.box.home / "many.toml", "".join(map(TESTED_TASK.format, range(MANY))))
    for number in range(MANY):
        s.model(bash(f"touch {number}.lua"), say("Done."))
    for flags, work, goal in [
        ("-- --allowedTools Bash", f"a batch of {MANY} tasks", MANY + 1),
        ("--combine", "`--combine` of those", 4),
    ]:
        s.run(f": > ~/runs; donewatch batch {file} {flags}", timeout=900)
        runs = len((s.box.home / "runs").read_text())
        yield Figure(work, f"{runs} runs of the suite", f"at most {goal}", runs <= goal, "")
