"""The vocabulary of truths, and the steps that many scenarios share."""

from __future__ import annotations

import sys
from datetime import UTC, datetime, timedelta

from rig.driver import Session
from rig.mock_api import Reply, bash, say, tool
from rig.sandbox import RIG

NO_PROMPT = "uncertain/no_prompt"
WORKING = "working"
PERMISSION = "waiting_human/permission"
QUESTION = "waiting_human/question"
INTERRUPTED = "waiting_human/interrupted"
TASKS = "waiting_background/tasks"
WAKEUP = "waiting_background/wakeup"
CRASHED = "failed/crashed"
TURN_OVER = "uncertain/outcome_unknown"
ENDED_MID_TURN = "uncertain/ended_mid_turn"
NO_CHANGES = "uncertain/no_changes"
BAD_CONTRACT = "uncertain/bad_contract"
CHECK_FAILED = "outcome_missing/check_failed"
VERIFIED = "complete/verified"
DEFAULT_CHECKS = "complete/default_checks"

APPROVED = "donewatch install && donewatch allow"
JOBS = "Bash(./job *)"
DIALOG = "Do you want to"
STOPPED = "Interrupted"


def background(command: str) -> Reply:
    return bash(command, run_in_background=True)


def subagent(prompt: str) -> Reply:
    """Start a subagent; script its answers with `s.model(..., lane=prompt)`."""
    return tool("Agent", description=prompt, prompt=prompt, subagent_type="general-purpose")


def load(name: str) -> Reply:
    """Fetch a deferred tool, as the model must before it calls one."""
    return tool("ToolSearch", query=f"select:{name}")


def ask(question: str) -> Reply:
    options = [{"label": label, "description": label} for label in ("Euro", "Dollar")]
    entry = {"question": question, "header": "Currency", "options": options, "multiSelect": False}
    return tool("AskUserQuestion", questions=[entry])


def cron_once(prompt: str, seconds: int) -> Reply:
    """Schedule `prompt` for a full minute that is at least `seconds` away."""
    due = datetime.now(UTC) + timedelta(seconds=seconds + 60)
    # The client starts a prompt early that is due on the hour or the half hour.
    due += timedelta(minutes=due.minute % 30 == 0)
    return tool("CronCreate", cron=f"{due.minute} {due.hour} * * *", prompt=prompt, recurring=False)


def write(s: Session, path: str, content: str) -> Reply:
    return tool("Write", file_path=str(s.box.project / path), content=content)


def read(s: Session, path: str) -> Reply:
    return tool("Read", file_path=str(s.box.project / path))


def edit(s: Session, path: str, old: str, new: str) -> Reply:
    return tool("Edit", file_path=str(s.box.project / path), old_string=old, new_string=new)


def with_mcp_server(s: Session, *arguments: str) -> list[str]:
    """Return the client arguments that add the tool mcp__ops__deploy, already allowed."""
    script = [str(RIG / "mcp_server.py"), *arguments]
    server = {"command": sys.executable, "args": script, "alwaysLoad": True}
    config = s.box.write(s.box.root / "mcp.json", {"mcpServers": {"ops": server}})
    s.allow("mcp__ops__deploy")
    return ["--mcp-config", str(config)]


def working_at(s: Session, gate: str) -> None:
    """Checkpoint while `gate` holds up the turn, then release it."""
    s.reached(gate)
    s.expect(WORKING)
    s.release(gate)


def permission_dialog(s: Session, screen: str = DIALOG) -> None:
    s.hook("PermissionRequest")
    s.expect(PERMISSION, screen)


def turn_ends(s: Session, text: str, truth: str = TURN_OVER) -> None:
    s.hook("Stop", last_assistant_message=text)
    s.expect(truth, text)


def plain_turn(s: Session, prompt: str, answer: str, truth: str = TURN_OVER) -> None:
    """A turn without tools, with a checkpoint while the model thinks and one after it."""
    gate = answer.replace(" ", "-")
    s.model(say(answer).held(gate))
    s.prompt(prompt)
    working_at(s, gate)
    turn_ends(s, answer, truth)


def with_contract(s: Session, settings: str = "") -> None:
    """The task `export`, which wants a change of both EXPORT.md and CHANGES.md."""
    check = '[[check]]\nname = "written"\nkind = "changed"\npaths = ["EXPORT.md", "CHANGES.md"]\n'
    s.box.write(".donewatch/export.toml", f"{settings}\n{check}")
    s.allow("Edit(*.md)", JOBS)


def writing_turn(s: Session, prompt: str, path: str, truth: str) -> None:
    s.model(write(s, path, "Orders.\n"), say(f"Wrote {path}."))
    s.prompt(prompt)
    turn_ends(s, f"Wrote {path}.", truth)
