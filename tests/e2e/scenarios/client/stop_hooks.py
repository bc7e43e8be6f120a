"""The user's own Stop hooks."""

from __future__ import annotations

from rig.driver import Session
from rig.mock_api import say
from rig.registry import scenario
from rig.steps import (
    plain_turn,
    turn_ends,
    working_at,
)


@scenario
def stop_blocked(s: Session) -> None:
    """Another Stop hook exits 2 once, so the first Stop does not end the turn."""
    s.add_hook("Stop", "grep -q '\"stop_hook_active\":true' || { echo Add a test >&2; exit 2; }")
    s.model(say("Done."), say("Now with a test.").held("again"))
    s.start()
    s.prompt("Fix the cart")
    s.hook("Stop")
    working_at(s, "again")
    turn_ends(s, "Now with a test.")


@scenario
def stop_rewake(s: Session) -> None:
    """An asyncRewake Stop hook fails after the turn has ended and starts another."""
    check = "grep -q Done || exit 0; ./job check; echo The tests fail >&2; exit 2"
    s.add_hook("Stop", check, asyncRewake=True)
    s.start()
    plain_turn(s, "Fix the cart", "Done.")
    s.model(say("Fixed the tests.").held("wake"))
    s.release("check")
    working_at(s, "wake")
    turn_ends(s, "Fixed the tests.")
