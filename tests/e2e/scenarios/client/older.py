"""Clients from before the Interrupt event, where only the status file tells of Esc and No."""

from __future__ import annotations

from rig.driver import Session
from rig.registry import scenario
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
