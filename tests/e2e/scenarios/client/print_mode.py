"""Unattended sessions: `claude -p`."""

from __future__ import annotations

from rig.driver import Session
from rig.mock_api import bash, fail, say
from rig.registry import scenario
from rig.steps import (
    ENDED_MID_TURN,
    JOBS,
    TASKS,
    TURN_OVER,
    subagent,
    working_at,
)


@scenario(smoke=True)
def print_success(s: Session) -> None:
    """A tool call and an answer."""
    s.allow(JOBS)
    s.model(bash("./job build"), say("Built.").held("answer"))
    s.start_headless("Build the shop")
    working_at(s, "build")
    working_at(s, "answer")
    s.gone()
    s.expect(TURN_OVER, "Built.")


@scenario
def print_permission(s: Session) -> None:
    """PermissionRequest fires, but nobody is asked and the turn goes on."""
    s.model(bash("./job deploy"), say("I may not deploy.").held("answer"))
    s.start_headless("Deploy the shop")
    working_at(s, "answer")
    s.gone()
    s.expect(TURN_OVER, "I may not deploy.")


@scenario
def print_max_turns(s: Session) -> None:
    """--max-turns closes the session without a Stop."""
    s.allow(JOBS)
    s.model(bash("./job build").forever())
    s.start_headless("Build the shop", "--max-turns", "1")
    working_at(s, "build")
    s.gone()
    s.expect(ENDED_MID_TURN, "max turns")


@scenario
def print_error(s: Session) -> None:
    """An API error, with the process gone right after it."""
    s.model(fail(429, "rate_limit_error", "Too many requests").held("error").forever())
    s.start_headless("Explain the shop")
    working_at(s, "error")
    s.gone()
    s.expect("failed/rate_limit", "API Error")


@scenario
def print_subagent(s: Session) -> None:
    """The process stays for a background subagent after the first Stop."""
    s.allow(JOBS)
    s.model(
        subagent("Audit the cart"), say("An audit is under way."), say("It is clean.").held("wake")
    )
    s.model(bash("./job scan"), say("No findings."), lane="Audit the cart")
    s.start_headless("Get an audit")
    s.hook("Stop")
    s.reached("scan")
    s.expect(TASKS)
    s.release("scan")
    working_at(s, "wake")
    s.gone()
    s.expect(TURN_OVER, "It is clean.")
