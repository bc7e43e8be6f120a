"""Alerts, with no command typed after `install`: the hooks start the watcher themselves."""

from __future__ import annotations

import json
import signal

from rig.driver import Session
from rig.mock_api import bash, say
from rig.registry import scenario
from rig.steps import (
    CRASHED,
    JOBS,
    PERMISSION,
    TASKS,
    background,
    permission_dialog,
    turn_ends,
    working_at,
)


def route(s: Session, settings: str = "") -> None:
    s.configure(f"{settings}\n[[route]]\nsink = 'command'\nrun = 'cat >> ~/alerts.jsonl'\n")


def assert_alerts(s: Session, *expected: str) -> None:
    """Wait for as many alerts as are expected, which must be just those."""
    file = s.box.home / "alerts.jsonl"

    def lines() -> list[str]:
        return file.read_text().splitlines() if file.exists() else []

    s.until("the alerts", lambda: len(lines()) >= len(expected))
    found = [f"{alert['state']}/{alert['reason']}" for alert in map(json.loads, lines())]
    assert found == list(expected), found


@scenario
def alert_permission(s: Session) -> None:
    """A dialog alerts once, although a hook, the status file and a notification all tell of it."""
    route(s)
    s.model(bash("./job build"), say("Built.").held("answer"))
    s.start()
    s.prompt("Build the shop")
    permission_dialog(s)
    s.hook("Notification", notification_type="permission_prompt")
    s.keys("Enter")
    working_at(s, "build")
    working_at(s, "answer")
    turn_ends(s, "Built.")
    assert_alerts(s, PERMISSION)


@scenario(smoke=True)
def alert_crash(s: Session) -> None:
    """A Stop with a background job alerts nobody; the client's death then does."""
    route(s)
    s.allow(JOBS)
    s.model(background("./job test"), say("The tests are running."))
    s.start()
    s.prompt("Test in the background")
    turn_ends(s, "The tests are running.", TASKS)
    s.kill(signal.SIGKILL)
    assert_alerts(s, CRASHED)


@scenario
def alert_stall(s: Session) -> None:
    """The API never answers."""
    route(s, "lease = '3s'")
    s.model(say("Late.").held("never"))
    s.start()
    s.prompt("Explain the shop")
    assert_alerts(s, "stalled/silent")
