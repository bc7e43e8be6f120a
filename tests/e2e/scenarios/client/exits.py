"""The process ends without being asked to."""

from __future__ import annotations

import signal

from rig.driver import Session
from rig.mock_api import bash
from rig.registry import scenario
from rig.steps import (
    CRASHED,
    ENDED_MID_TURN,
    JOBS,
    TURN_OVER,
    WORKING,
    permission_dialog,
    plain_turn,
)


@scenario(smoke=True)
def killed_mid_tool(s: Session) -> None:
    """SIGKILL while a command runs."""
    s.allow(JOBS)
    s.model(bash("./job build"))
    s.start()
    s.prompt("Build the shop")
    s.reached("build")
    s.expect(WORKING)
    s.kill(signal.SIGKILL)
    s.expect(CRASHED)


@scenario
def killed_after_turn(s: Session) -> None:
    """SIGKILL after a finished turn is no crash."""
    s.start()
    plain_turn(s, "Explain the shop", "It sells things.")
    s.kill(signal.SIGKILL)
    s.expect(TURN_OVER)


@scenario
def terminated_mid_tool(s: Session) -> None:
    """SIGTERM while a command runs."""
    s.allow(JOBS)
    s.model(bash("./job build"))
    s.start()
    s.prompt("Build the shop")
    s.reached("build")
    s.expect(WORKING)
    s.kill(signal.SIGTERM)
    s.expect(ENDED_MID_TURN)


@scenario
def closed_at_dialog(s: Session) -> None:
    """The terminal is closed while a dialog is open."""
    s.model(bash("./job deploy"))
    s.start()
    s.prompt("Deploy the shop")
    permission_dialog(s)
    s.close_terminal()
    s.expect(ENDED_MID_TURN)
