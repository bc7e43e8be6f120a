"""Questions from the model or an MCP server."""

from __future__ import annotations

from rig.driver import Session
from rig.mock_api import say, tool
from rig.registry import scenario
from rig.steps import (
    INTERRUPTED,
    QUESTION,
    ask,
    turn_ends,
    with_mcp_server,
    working_at,
)


@scenario
def question_answered(s: Session) -> None:
    """AskUserQuestion, left open until its notification, then answered."""
    s.model(ask("Which currency?"), say("Euro it is.").held("answer"))
    s.start()
    s.prompt("Add prices")
    s.hook("PermissionRequest")
    s.expect(QUESTION, "Which currency?")
    s.hook("Notification")
    s.expect(QUESTION, "Which currency?")
    s.keys("Enter")
    working_at(s, "answer")
    turn_ends(s, "Euro it is.")


@scenario(smoke=True)
def question_escaped(s: Session) -> None:
    """Esc at AskUserQuestion ends the turn."""
    s.model(ask("Which currency?"))
    s.start()
    s.prompt("Add prices")
    s.hook("PermissionRequest")
    s.expect(QUESTION, "Which currency?")
    s.keys("Escape")
    s.expect(INTERRUPTED, "Declined")


@scenario
def elicitation(s: Session) -> None:
    """An MCP server asks the user something in the middle of a tool call."""
    s.model(tool("mcp__ops__deploy"), say("Deployed."))
    s.start(*with_mcp_server(s))
    s.prompt("Deploy the shop")
    s.hook("Elicitation")
    s.expect(QUESTION, "Which region")
    s.hook("Notification")
    s.expect(QUESTION, "Which region")
    s.type("eu-west")
    s.keys("Enter")
    working_at(s, "deploy")
    turn_ends(s, "Deployed.")
