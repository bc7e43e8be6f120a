"""Tasks that no prompt names, and turns in which the checks must hold back."""

from __future__ import annotations

from rig.driver import Session
from rig.mock_api import bash, say, tool
from rig.registry import scenario
from rig.steps import (
    APPROVED,
    CHECK_FAILED,
    TURN_OVER,
    VERIFIED,
    turn_ends,
    with_contract,
    write,
    writing_turn,
)


@scenario(setup=APPROVED)
def nested_print(s: Session) -> None:
    """A tool runs `claude -p`, which inherits DONEWATCH_TASK. Its edit is its parent's work."""
    with_contract(s)
    s.box.env["DONEWATCH_TASK"] = "export"
    s.allow("Bash(claude *)")
    nested = (
        f"claude -p 'Write the log' --plugin-dir {s.box.recorder} --permission-mode acceptEdits"
    )
    s.model(bash(nested), write(s, "EXPORT.md", "Orders.\n"), say("Exported."))
    s.model(write(s, "CHANGES.md", "Orders.\n"), say("Written."), lane="Write the log")
    s.start()
    s.prompt("Export the orders")
    child = s.hook("SessionStart")["session_id"]
    turn_ends(s, "Exported.", VERIFIED)
    s.expect(TURN_OVER, session=child)


@scenario(setup=APPROVED)
def command_names_contract(s: Session) -> None:
    """`done:export` is in the body of a custom command, which no payload shows."""
    with_contract(s)
    s.box.write(".claude/commands/ship.md", "Export the orders of $ARGUMENTS. done:export\n")
    s.start()
    writing_turn(s, "/ship May", "EXPORT.md", CHECK_FAILED)


@scenario(setup=APPROVED)
def skill_names_contract(s: Session) -> None:
    """The agent chooses a skill that has `done:export` in it."""
    with_contract(s)
    s.allow("Skill")
    s.box.write(".claude/skills/ship/SKILL.md", "---\ndescription: Ships\n---\ndone:export\n")
    s.model(tool("Skill", skill="ship"))
    s.start()
    writing_turn(s, "Ship the orders", "EXPORT.md", CHECK_FAILED)


@scenario(setup=APPROVED)
def gate_in_plan_mode(s: Session) -> None:
    """In plan mode the model may not write, so to send its work back can mend nothing."""
    with_contract(s, 'on_missing = "block"')
    s.model(say("Shall it be CSV?").forever())
    s.start("--permission-mode", "plan")
    s.prompt("Plan the export done:export")
    turn_ends(s, "Shall it be CSV?", CHECK_FAILED)
    assert len(s.api.requests()) == 1


@scenario(setup=APPROVED)
def rewind_undoes_work(s: Session) -> None:
    """/rewind takes back the files that passed the checks, and fires no hook."""
    with_contract(s)
    s.model(write(s, "CHANGES.md", "Orders.\n"))
    s.start()
    writing_turn(s, "Export the orders done:export", "EXPORT.md", VERIFIED)
    s.type("/rewind")
    s.see("(current)")
    s.keys("Up", "Enter")
    s.choose("Restore code and conversation")
    s.until("the files to go", lambda: not (s.box.project / "EXPORT.md").exists())
    s.expect("uncertain/stale_verdict")
