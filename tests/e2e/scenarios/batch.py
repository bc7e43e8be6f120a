"""`donewatch batch`: a night's work, and the morning after."""

from __future__ import annotations

import json
import os
import signal

from rig.driver import Session
from rig.mock_api import Reply, bash, say, tool
from rig.registry import scenario
from scenarios.unattended import LIMITED, left_over, outcome

NIGHT = """parallel = 3
backoff = "200ms"
client_args = ["--permission-mode", "acceptEdits"]
"""
# The client tells the model of recent commits, so a message must not hold another task's prompt.
TASK = """[[task]]
name = "{0}"
prompt = "Do the job {0}."
message = "Add {1}"
check = "grep {0} {1}"
after = {2}
"""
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
    summary = s.run("donewatch wait --batch night", 1).stdout
    assert "10 of 12" in summary, summary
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


HOOK = """#!/bin/sh
if git diff --cached | grep -q breakpoint; then echo "Take the breakpoint out"; exit 1; fi
if grep -qs ' $' tidy.txt; then sed -i 's/ *$//' tidy.txt; exit 1; fi
"""
EXPORT = '[[check]]\nname = "export"\nkind = "table"\npath = "out/orders.csv"\ncolumns = ["id"]\n'
# For each task: its check, and the agent's turns.
DELIVERIES = {
    "refused": (
        "grep -q work refused.txt",
        ["echo work breakpoint > refused.txt", "echo work > refused.txt"],
    ),
    "tidy": ("grep -q work tidy.txt", ["echo 'work ' > tidy.txt"]),
    "hidden": (
        "sh uses.sh",
        ["mkdir out; touch out/lib; echo 'cat out/lib' > uses.sh", "git add -f out/lib"],
    ),
    "killed": ("cmp part/rate rate", ["cp part/rate rate"]),
}


@scenario(setup=None)
def branches_work_in_a_fresh_clone(s: Session) -> None:
    """Five tasks beside a pre-commit hook, ignored outputs and a submodule; a SIGKILL."""
    s.box.write(".donewatch/export.toml", EXPORT)
    s.run("git init -q ../part && echo 2 > ../part/rate && git -C ../part add -A")
    s.run("git -C ../part commit -qm Rate && git config --global protocol.file.allow always")
    s.run("git submodule add ../part part && echo out >> .gitignore && git add -A")
    s.run("git commit -qm Parts")
    s.box.write(".git/hooks/pre-commit", HOOK)
    text = 'parallel = 2\nclient_args = ["--allowedTools", "Bash"]\n'
    text += '[[task]]\nname = "export"\nprompt = "Do the job export."\ntask = "export"\n'
    play(s, "export", bash("mkdir out; (echo id; echo 1) > out/orders.csv"), say("Done."))
    for name, (check, turns) in DELIVERIES.items():
        text += f'[[task]]\nname = "{name}"\nprompt = "Do the job {name}."\ncheck = "{check}"\n'
        end = say("Done.").held(name) if name == "killed" else say("Done.")
        play(s, name, *[reply for line in turns for reply in (bash(line), end)])
    s.box.write("../night.toml", text)

    batch = s.spawn("exec donewatch batch ../night.toml")
    s.until("the last task", (s.box.gates / "killed.reached").exists, timeout=120)
    s.until("the others", lambda: batch.stderr.count("complete/verified") == 4, timeout=120)
    os.kill(batch.pid, signal.SIGKILL)
    batch.wait(-signal.SIGKILL)
    play(s, "killed", say("It is there already."))
    report = s.run("donewatch batch ../night.toml", timeout=120).stdout
    s.attachments["report.txt"] = report.encode()
    assert "export/out/orders.csv" in report, report
    assert "Take the breakpoint out" in s.api.requests("Do the job refused.")[-1]
    for name, (check, _) in DELIVERIES.items():
        s.run(f"git clone -q --recursive -b night/{name} . ../{name} && cd ../{name} && {check}")
    assert s.run("git show night/tidy:tidy.txt").stdout == "work\n"
