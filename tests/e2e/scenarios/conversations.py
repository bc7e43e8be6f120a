"""One conversation, two ids. Half of the work is done under each."""

from __future__ import annotations

import json
import re

from rig.driver import Session
from rig.mock_api import bash, say, tool
from rig.registry import scenario
from rig.steps import (
    APPROVED,
    CHECK_FAILED,
    TURN_OVER,
    VERIFIED,
    load,
    permission_dialog,
    turn_ends,
    with_contract,
    working_at,
    write,
    writing_turn,
)

PROMPT = "Export the orders done:export"


def first_half(s: Session) -> None:
    with_contract(s)
    s.box.hide_daemon_sockets()
    s.start()
    writing_turn(s, PROMPT, "EXPORT.md", CHECK_FAILED)


def second_half(s: Session, first: str) -> None:
    writing_turn(s, "Add the change log", "CHANGES.md", VERIFIED)
    are_linked(s, first)


def are_linked(s: Session, first: str) -> None:
    old, new = s.status(first), s.status()
    assert (old["continued_in"], new["continued_from"]) == (new["session"], old["session"])


@scenario(setup=APPROVED)
def bg_keeps_contract(s: Session) -> None:
    """/bg moves the conversation to a new process."""
    first_half(s)
    s.type("/bg")
    first = s.follow("fork")
    s.attach()
    second_half(s, first)


@scenario(setup=APPROVED)
def bg_mid_turn_keeps_contract(s: Session) -> None:
    """After /bg in a turn, the new session goes on with no prompt."""
    with_contract(s)
    s.box.hide_daemon_sockets()
    s.model(write(s, "EXPORT.md", "Orders.\n"), bash("./job build"))
    s.model(write(s, "CHANGES.md", "Orders.\n"), say("Exported."))
    s.start()
    s.prompt(PROMPT)
    s.reached("build")
    s.type("/bg")
    first = s.follow("fork")
    s.hook("Stop")
    s.expect(VERIFIED)
    assert "continues as session" in s.status(first)["next_action"]


@scenario(setup=APPROVED, smoke=True)
def branch_keeps_contract(s: Session) -> None:
    """/branch goes on in the same process."""
    first_half(s)
    s.type("/branch")
    first = s.follow("fork")
    s.see("Branched")
    s.expect(CHECK_FAILED, session=first)
    second_half(s, first)


@scenario(setup=APPROVED)
def fork_keeps_contract(s: Session) -> None:
    """/fork makes a copy in the background, and the first session stays open."""
    s.allow("Bash(cp *)", "Edit(CHANGES.md)")
    first_half(s)
    s.type("/fork")
    first = s.follow("fork")
    s.attach()
    # The client keeps a fork's Write out of the first session's checkout.
    s.model(bash("cp EXPORT.md CHANGES.md"), say("Copied."))
    s.prompt("Add the change log")
    turn_ends(s, "Copied.", VERIFIED)
    are_linked(s, first)
    s.expect(CHECK_FAILED, session=first)


def fork_session(name: str, arguments: str) -> None:
    def play(s: Session) -> None:
        first_half(s)
        first = s.id
        s.exit()
        s.start(*arguments.format(first).split(), "--fork-session")
        second_half(s, first)

    play.__doc__ = f"A new client forks the session with --{name}."
    scenario(name=f"fork-session-{name}", setup=APPROVED)(play)


fork_session("resume", "--resume {}")
fork_session("continue", "--continue")


@scenario(setup=APPROVED)
def clear_drops_contract(s: Session) -> None:
    """A typed /clear starts afresh."""
    first_half(s)
    s.type("/clear")
    s.follow("clear")
    writing_turn(s, "Add the change log", "CHANGES.md", TURN_OVER)


@scenario(setup=APPROVED)
def plan_clear_keeps_contract(s: Session) -> None:
    """A plan approved with "clear context" is carried out by a new session, with no prompt."""
    with_contract(s)
    s.settings["showClearContextOnPlanAccept"] = True
    s.settings["permissions"]["disableAutoMode"] = "disable"
    s.model(load("ExitPlanMode").held("plan"))
    s.start("--permission-mode", "plan")
    s.prompt(PROMPT)
    s.reached("plan")
    sent = json.dumps([exchange.request for exchange in s.api.exchanges])
    plan_file = re.findall(r"/[\w/.-]+/plans/[\w-]+\.md", sent)[0]
    s.model(write(s, plan_file, "Export the orders.\n"), tool("ExitPlanMode"))
    s.release("plan")
    permission_dialog(s, "clear context")
    s.model(write(s, "EXPORT.md", "Orders.\n").held("begin"), say("Exported."))
    s.choose("Yes, clear context")
    first = s.follow("clear")
    working_at(s, "begin")
    turn_ends(s, "Exported.", CHECK_FAILED)
    second_half(s, first)
    assert not s.status(first)["checks"]
