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
