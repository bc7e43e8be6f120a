"""What keeps a session's id, and what changes it."""

from __future__ import annotations

from rig.driver import Session
from rig.mock_api import say
from rig.registry import scenario
from rig.steps import (
    NO_PROMPT,
    TURN_OVER,
    plain_turn,
)


@scenario
def compact(s: Session) -> None:
    """/compact keeps the session and starts no turn."""
    s.start()
    plain_turn(s, "Explain the shop", "It sells things.")
    s.model(say("<summary>The shop was explained.</summary>"))
    s.type("/compact")
    s.hook("PostCompact")
    s.expect(TURN_OVER, "Compacted")
    plain_turn(s, "And the cart", "It adds up prices.")


@scenario
def clear(s: Session) -> None:
    """/clear closes one session and opens another in the same process."""
    s.start()
    plain_turn(s, "Explain the shop", "It sells things.")
    first = s.id
    s.type("/clear")
    s.id = s.hook("SessionStart", source="clear")["session_id"]
    s.expect(NO_PROMPT)
    s.expect(TURN_OVER, session=first)
    plain_turn(s, "Explain the cart", "It adds up prices.")


@scenario
def resume(s: Session) -> None:
    """--resume reopens a closed session under the same id."""
    s.start()
    plain_turn(s, "Explain the shop", "It sells things.")
    s.exit()
    s.expect(TURN_OVER)
    s.start("--resume", s.id)
    plain_turn(s, "And the cart", "It adds up prices.")
