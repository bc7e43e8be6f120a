"""`donewatch batch`: a night's work, and the morning after."""

from __future__ import annotations

import json
import os
import signal

from rig.driver import Session
from rig.mock_api import Reply, say, tool
from rig.registry import scenario
from scenarios.unattended import LIMITED, left_over, outcome

NIGHT = """parallel = 3
backoff = "200ms"
client_args = ["--permission-mode", "acceptEdits"]
"""
TASK = '[[task]]\nname = "{0}"\nprompt = "Do the job {0}."\ncheck = "grep {0} {1}"\nafter = {2}\n'
AFTER = {"export": ["dates"], "summary": ["export", "limited"], "orphan": ["hopeless"]}
HELD = ["slow-1", "slow-2", "slow-3"]
NAMES = ["dates", "limited", "left", "right", "hopeless", *HELD, *AFTER, "last"]


def file_of(name: str) -> str:
    return "same.txt" if name in ("left", "right") else f"{name}.txt"


def play(s: Session, name: str, *replies: Reply) -> None:
    s.model(*replies, lane=f"Do the job {name}.")


@scenario(setup=None)
def batch_of_a_night(s: Session) -> None:
    """12 tasks, 3 at a time: dependent, rate-limited, hopeless and conflicting ones; a SIGKILL."""
    tasks = [TASK.format(name, file_of(name), json.dumps(AFTER.get(name, []))) for name in NAMES]
    s.box.write("night.toml", NIGHT + "".join(tasks))
    trees = s.box.project.with_name(f"{s.box.project.name}-night")
    for name in set(NAMES) - {"hopeless"}:
        work = tool("Write", file_path=str(trees / name / file_of(name)), content=f"{name}\n")
        end = say("Done.").held(name) if name in HELD else say("Done.")
        play(s, name, *[LIMITED] * (name == "limited"), work, end)
    play(s, "hopeless", say("Done.").forever())
    assert "All checks can run" in s.run("donewatch batch night.toml --dry-run").stdout
    before = s.run("git status --porcelain --branch").stdout

    batch = s.spawn("exec donewatch batch night.toml")
    for name in HELD:
        s.until(name, (s.box.gates / f"{name}.reached").exists, timeout=120)
    os.kill(batch.pid, signal.SIGKILL)
    batch.wait(-signal.SIGKILL)
    s.until("every client to end", lambda: not left_over())

    for name in HELD:
        play(s, name, say("It is there already.").held("seen"))
    terminal = s.terminal("sh -c 'donewatch batch night.toml; echo exit $?; cat'")
    s.until("live progress", lambda: terminal.screen().count(" working") == 3, timeout=60)
    s.release("seen")
    s.until("the batch to end", lambda: "exit 1" in terminal.screen(), timeout=120)
    s.attachments["screen.txt"] = terminal.screen().encode()
    assert "10 of 12" in s.run("donewatch wait --batch night", 1).stdout
    assert not left_over(), left_over()

    def files(name: str) -> list[str]:
        return s.run(f"git diff --name-only HEAD night/{name}").stdout.split()

    for name in set(NAMES) - {"hopeless", *AFTER}:
        assert files(name) == [file_of(name)], name
    assert files("summary") == ["dates.txt", "export.txt", "limited.txt", "summary.txt"]
    assert (files("hopeless"), s.run("git branch --list night/orphan").stdout) == ([], "")
    assert len(s.api.requests("Do the job dates.")) == 2

    combined = json.loads(s.run("donewatch batch night.toml --combine --clean --json", 1).stdout)
    assert [each["name"] for each in combined["left_out"]] == ["right"], combined
    assert (len(files("combined")), os.listdir(trees)) == (9, ["hopeless"])
    assert s.run("git status --porcelain --branch").stdout == before
    assert "grep summary" in s.run("donewatch proof summary").stdout
    page = s.run("donewatch report --batch night --format html").stdout
    s.attachments["report.html"] = page.encode()


@scenario(setup=None)
def cost_of_a_resumed_run(s: Session) -> None:
    """The cost comes from the client's results, and a resume counts no request twice."""

    def cost(nudges: int) -> float:
        s.model(say("Done.").forever())
        result = outcome(s, f"donewatch run --json --check false --nudges {nudges} Go", 1)
        return float(result["usage"]["cost_usd"])

    once, thrice = cost(0), cost(2)
    assert once > 0 and abs(thrice - 3 * once) < 1e-6, (once, thrice)
