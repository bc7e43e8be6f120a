"""One state of the files, and one session's work, while others write in the same folder."""

from __future__ import annotations

import json

from rig.driver import Session
from rig.mock_api import bash, say
from rig.registry import scenario
from rig.steps import CHECK_FAILED, VERIFIED, turn_ends, write

CHANGED = """
[[check]]
name = "source changed"
kind = "changed"
paths = ["lib/**"]
"""
PROTECTED = """
[[check]]
name = "tests untouched"
kind = "unchanged"
paths = ["spec/**"]
"""
HELD = """
[[check]]
name = "slow"
kind = "command"
run = "./job check"
"""
TRIES = 20


@scenario
def edit_during_the_checks(s: Session) -> None:
    """Somebody weakens a protected file while the checks run. It never passes."""
    s.box.write("spec/a.txt", "strict\n")
    s.box.write(".donewatch/job.toml", CHANGED + PROTECTED + HELD)
    s.run("donewatch allow")
    s.start("--permission-mode", "acceptEdits")
    for number in range(TRIES):
        for gate in s.box.gates.glob("check.*"):
            gate.unlink()
        s.model(write(s, f"lib/{number}.txt", "work\n"), say(f"Done with {number}."))
        s.prompt(f"done:job try={number} Do it")
        s.reached("check")
        s.box.write("spec/a.txt", f"weak {number}\n")
        s.release("check")
        turn_ends(s, f"Done with {number}.", CHECK_FAILED)


@scenario
def two_runs_in_one_folder(s: Session) -> None:
    """One run works and one only says so, at the same time. Each gets its own verdict."""
    s.box.write(".donewatch/job.toml", CHANGED)
    s.model(bash("echo idle"), say("All done.").held("idler"), lane="Pretend")
    s.model(
        write(s, "lib/a.txt", "work\n"), bash("echo more > lib/b.txt"), say("Done."), lane="Work"
    )
    line = "donewatch run --json --nudges 0 --task job {} -- --allowedTools Bash,Write"
    idler = s.spawn(line.format("Pretend"))
    s.reached("idler")
    worker = s.run(line.format("Work"))
    s.release("idler")
    s.expect(VERIFIED, session=json.loads(worker.stdout)["client_id"])
    s.expect(CHECK_FAILED, session=json.loads(idler.wait(1).stdout)["client_id"])


@scenario
def two_sessions_in_one_folder(s: Session) -> None:
    """A second session's edit of a protected file is not held against this one."""
    s.box.write(".donewatch/job.toml", 'on_missing = "block"\n' + CHANGED + PROTECTED)
    s.run("donewatch allow")
    s.allow("Bash")
    s.model(bash("mkdir lib && echo work > lib/a.txt"), say("Done.").held("answer"))
    s.model(bash("mkdir spec && echo new > spec/b.txt"), say("Added."), lane="Add a test")
    s.start()
    s.prompt("done:job Do it")
    s.reached("answer")
    s.run("claude -p 'Add a test' --allowedTools Bash")
    assert (s.box.project / "spec/b.txt").exists()
    s.release("answer")
    turn_ends(s, "Done.", VERIFIED)
    s.run("rm lib/a.txt")
    s.expect("uncertain/stale_verdict")
