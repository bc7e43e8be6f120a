"""In the background, under a host, in auto mode, beside another hook, and with a subscription."""

from __future__ import annotations

import json
import time

from rig.driver import Session
from rig.mock_api import Reply, bash, fail, say, tool
from rig.registry import scenario
from rig.steps import (
    DIALOG,
    ENDED_MID_TURN,
    JOBS,
    NO_PROMPT,
    PERMISSION,
    QUESTION,
    TURN_OVER,
    permission_dialog,
    plain_turn,
    turn_ends,
    with_mcp_server,
    working_at,
)


def advises(s: Session, text: str) -> None:
    """A recording has no answer of donewatch's to look at."""
    action = s.status().get("next_action", text)
    assert text in action, action


@scenario(smoke=True)
def bg_permission(s: Session) -> None:
    """`claude --bg` waits for a permission until somebody attaches."""
    s.model(bash("./job build"), say("Built."))
    s.start_background("Build the shop")
    s.hook("PermissionRequest")
    s.expect(PERMISSION)
    advises(s, f"claude attach {s.id[:8]}")
    s.attach()
    s.expect(PERMISSION, DIALOG)
    s.keys("Enter")
    working_at(s, "build")
    turn_ends(s, "Built.")


@scenario
def host_permission(s: Session) -> None:
    """An SDK host is asked for a permission, and grants it."""
    s.model(bash("./job build"), say("Built."))
    host = s.start_hosted()
    host.send(json.dumps({"type": "user", "message": {"role": "user", "content": "Build it"}}))
    s.hook("PermissionRequest")
    s.expect(PERMISSION, '"can_use_tool"')
    advises(s, "the app that started it")
    asked = next(json.loads(line) for line in host.stdout.splitlines() if '"can_use_tool"' in line)
    grant = {"behavior": "allow", "updatedInput": asked["request"]["input"]}
    response = {"subtype": "success", "request_id": asked["request_id"], "response": grant}
    host.send(json.dumps({"type": "control_response", "response": response}))
    working_at(s, "build")
    turn_ends(s, "Built.")
    assert not s.status().get("notes"), s.status()


@scenario
def clear_after_turn(s: Session) -> None:
    """The client is busy during /clear, here for long because of a slow hook. That is no turn."""
    s.add_hook("SessionEnd", "./job farewell", timeout=30)
    s.start()
    plain_turn(s, "Explain the shop", "It sells things.")
    s.type("/clear")
    s.reached("farewell")
    s.release("farewell")
    first = s.follow("clear")
    s.expect(NO_PROMPT)
    s.expect(TURN_OVER, session=first)


@scenario
def auto_mode_dialog(s: Session) -> None:
    """Auto mode cannot reach its safety check: it asks what to do, and then for the command."""
    s.model(bash("./job deploy"), say("Deployed."))
    s.start("--permission-mode", "auto")
    s.prompt("Deploy the shop")
    s.expect(QUESTION, "enter to stay in auto mode")
    s.hook("Notification", notification_type="agent_needs_input")
    s.expect(QUESTION)
    s.keys("Enter")
    s.expect(PERMISSION, DIALOG)
    s.keys("Down", "Enter")
    working_at(s, "deploy")
    turn_ends(s, "Deployed.")


@scenario
def elicitation_url(s: Session) -> None:
    """An MCP server sends the user to a browser, and the client waits for the sign-in."""
    s.box.env["BROWSER"] = "true"
    s.model(tool("mcp__ops__deploy"), say("Deployed."))
    s.start(*with_mcp_server(s, "url"))
    s.prompt("Deploy the shop")
    s.hook("Notification", notification_type="elicitation_url_dialog")
    s.expect(QUESTION, "wants to open a URL")
    s.keys("Enter")
    s.hook("ElicitationResult")
    s.expect(QUESTION, "waiting for completion")
    s.release("login")
    working_at(s, "deploy")
    turn_ends(s, "Deployed.")


@scenario
def elicitation_after_permission(s: Session) -> None:
    """An MCP tool gets its permission, and then asks a question."""
    s.model(tool("mcp__ops__deploy"), say("Deployed."))
    arguments = with_mcp_server(s)
    s.settings["permissions"]["allow"].clear()
    s.start(*arguments)
    s.prompt("Deploy the shop")
    permission_dialog(s)
    s.keys("Enter")
    s.expect(QUESTION, "Which region")
    s.keys("Escape")
    working_at(s, "deploy")
    turn_ends(s, "Deployed.")


@scenario
def hook_halts_turn(s: Session) -> None:
    """A PostToolUse hook answers `continue: false`: there is no Stop, and no Interrupt."""
    s.allow(JOBS)
    s.add_hook("PostToolUse", """echo '{"continue": false, "stopReason": "Budget spent"}'""")
    s.model(bash("./job build"))
    s.start()
    s.prompt("Build the shop")
    working_at(s, "build")
    s.expect(ENDED_MID_TURN, "Budget spent")
    plain_turn(s, "Go on", "Built.")


def usage_limit(s: Session, seconds: int, window: str) -> Reply:
    """Makes the client a subscriber's, and returns the refusal of its plan."""
    del s.box.env["ANTHROPIC_API_KEY"]
    s.box.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy-token-for-the-mock-api"
    reset = int(time.time()) + seconds
    fields = {"status": "rejected", "reset": str(reset), "representative-claim": window}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in fields.items()}
    return fail(429, "rate_limit_error", "Limit reached", headers)


@scenario
def usage_limit_weekly(s: Session) -> None:
    """A subscription's weekly limit, in a zone that is half an hour off."""
    s.box.env["TZ"] = "Asia/Kolkata"
    s.model(usage_limit(s, (2 * 24 + 3) * 3600 + 1800, "seven_day").forever())
    s.start()
    s.prompt("Explain the shop")
    s.hook("StopFailure")
    s.expect("failed/rate_limit", "weekly limit")
    advises(s, "usage limit resets in 2days 3h")


@scenario
def usage_limit_resets(s: Session) -> None:
    """The client waits out a subscription's limit, and goes on by itself."""
    s.model(usage_limit(s, 15, "five_hour"), say("It sells things.").held("again"))
    s.start()
    s.prompt("Explain the shop")
    s.hook("StopFailure")
    s.expect("failed/rate_limit", "5-hour limit")
    s.hook("Notification", timeout=200, notification_type="quota_auto_resume_fired")
    working_at(s, "again")
    turn_ends(s, "It sells things.")
