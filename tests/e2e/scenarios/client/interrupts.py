"""The user ends a turn with Esc."""

from __future__ import annotations

from rig.driver import Session
from rig.mock_api import bash, say
from rig.registry import scenario
from rig.steps import (
    INTERRUPTED,
    JOBS,
    STOPPED,
    WORKING,
    plain_turn,
    read,
)


@scenario
def escape_during_tool(s: Session) -> None:
    """Esc while a command runs, then another turn."""
    s.allow(JOBS)
    s.model(bash("./job build"))
    s.start()
    s.prompt("Build the shop")
    s.reached("build")
    s.expect(WORKING)
    s.keys("Escape")
    s.expect(INTERRUPTED, STOPPED)
    plain_turn(s, "Skip the build", "Skipped.")


@scenario
def escape_during_model(s: Session) -> None:
    """Esc while the model thinks about a tool result."""
    s.model(read(s, "README.md"), say("Never shown.").held("answer"))
    s.start()
    s.prompt("Explain the shop")
    s.reached("answer")
    s.expect(WORKING)
    s.keys("Escape")
    s.expect(INTERRUPTED, STOPPED)


@scenario
def escape_before_answer(s: Session) -> None:
    """Esc before the model's first word, which puts the prompt back in the input box."""
    s.model(say("Never shown.").held("answer"))
    s.start()
    s.prompt("Explain the shop")
    s.reached("answer")
    s.expect(WORKING)
    s.keys("Escape")
    s.expect(INTERRUPTED)
