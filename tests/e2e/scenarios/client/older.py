"""Clients from before the Interrupt event, where only the status file tells of Esc and No."""

from __future__ import annotations

import signal

from rig.driver import Session
from rig.mock_api import bash
from rig.registry import scenario
from rig.sandbox import EVENTS
from rig.steps import CRASHED, WORKING, permission_dialog
from scenarios.client.dialogs import permission_approved, permission_denied
from scenarios.client.interrupts import escape_during_tool

OLDER = "2.1.332"


@scenario(version=OLDER)
def older_permission_approved(s: Session) -> None:
    """permission-approved, on the older client."""
    permission_approved(s)


@scenario(version=OLDER)
def older_permission_denied(s: Session) -> None:
    """permission-denied, on the older client."""
    permission_denied(s)


@scenario(version=OLDER)
def older_escape_during_tool(s: Session) -> None:
    """escape-during-tool, on the older client."""
    escape_during_tool(s)


@scenario(version="2.1.213")
def older_without_pid(s: Session) -> None:
    """This client gives its hooks no CLAUDE_PID, and is killed during a tool."""
    s.box.record([event for event in EVENTS if event != "Interrupt"])
    s.model(bash("./job build"))
    s.start()
    s.prompt("Build the shop")
    permission_dialog(s)
    s.keys("Enter")
    s.reached("build")
    s.expect(WORKING)
    s.kill(signal.SIGKILL)
    s.expect(CRASHED)
