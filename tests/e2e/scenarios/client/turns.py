"""Ordinary turns."""

from __future__ import annotations

from rig.driver import Session
from rig.mock_api import bash, say
from rig.registry import scenario
from rig.steps import (
    JOBS,
    NO_PROMPT,
    TURN_OVER,
    edit,
    plain_turn,
    read,
    turn_ends,
    working_at,
    write,
)


@scenario
def no_prompt(s: Session) -> None:
    """Opened and closed without a prompt."""
    s.start()
    s.expect(NO_PROMPT)
    s.exit()


@scenario
def two_turns(s: Session) -> None:
    """Two text-only turns, then /exit."""
    s.start()
    s.expect(NO_PROMPT)
    plain_turn(s, "What does the cart do", "It adds up prices.")
    plain_turn(s, "Is it tested", "Not yet. Shall I add tests?")
    s.exit()
    s.expect(TURN_OVER)


@scenario
def edit_and_test(s: Session) -> None:
    """Read, Edit, Write and Bash, all allowed."""
    s.allow(JOBS)
    s.model(
        read(s, "src/cart.py"),
        edit(s, "src/cart.py", "sum(prices)", "round(sum(prices), 2)"),
        write(s, "CHANGES.md", "Totals are rounded.\n"),
        bash("./job test"),
        say("Totals are rounded now.").held("answer"),
    )
    s.start("--permission-mode", "acceptEdits")
    s.prompt("Round the totals")
    working_at(s, "test")
    working_at(s, "answer")
    turn_ends(s, "Totals are rounded now.")
    s.run("grep -q round src/cart.py && test -f CHANGES.md")


@scenario
def tool_failure(s: Session) -> None:
    """A failing command and a missing file do not fail the session."""
    s.allow(JOBS)
    s.model(bash("./job test 1"), read(s, "missing.txt").held("retry"), say("The tests fail."))
    s.start()
    s.prompt("Run the tests")
    working_at(s, "test")
    s.hook("PostToolUseFailure")
    working_at(s, "retry")
    turn_ends(s, "The tests fail.")


@scenario
def queued_prompt(s: Session) -> None:
    """A second prompt is typed while a tool runs."""
    s.allow(JOBS)
    s.model(bash("./job build"), say("Built, and the docs are fine.").held("answer"))
    s.start()
    s.prompt("Build the shop")
    s.reached("build")
    s.type("Check the docs too")
    working_at(s, "build")
    working_at(s, "answer")
    turn_ends(s, "Built, and the docs are fine.")


@scenario
def idle_notification(s: Session) -> None:
    """The idle_prompt notification, a minute after Stop, changes nothing."""
    s.start()
    plain_turn(s, "What does the cart do", "It adds up prices.")
    s.hook("Notification", timeout=90, notification_type="idle_prompt")
    s.expect(TURN_OVER)


@scenario
def menu_open(s: Session) -> None:
    """A menu that the user opened shows as waiting in the status file, but asks nothing."""
    s.start()
    plain_turn(s, "What does the cart do", "It adds up prices.")
    s.type("/model")
    s.expect(TURN_OVER, "Select model")
    s.keys("Escape")
    s.expect(TURN_OVER, "Kept model")


@scenario
def turn_without_prompt(s: Session) -> None:
    """A `!` command starts a turn that no UserPromptSubmit announces."""
    s.allow(JOBS)
    s.start()
    plain_turn(s, "What does the cart do", "It adds up prices.")
    s.model(bash("./job test"), say("The tree is clean and the tests pass."))
    s.keys("!")
    s.type("git status")
    working_at(s, "test")
    turn_ends(s, "The tree is clean and the tests pass.")
