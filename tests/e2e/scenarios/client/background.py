"""Work that outlives a turn: commands, subagents and wake-ups."""

from __future__ import annotations

from rig.driver import Session
from rig.mock_api import bash, fail, say, tool
from rig.registry import scenario
from rig.steps import (
    JOBS,
    TASKS,
    TURN_OVER,
    WAKEUP,
    background,
    cron_once,
    load,
    permission_dialog,
    plain_turn,
    subagent,
    turn_ends,
    working_at,
)


@scenario(smoke=True)
def background_shell(s: Session) -> None:
    """A background command outlives the turn and wakes the model when it ends."""
    s.allow(JOBS)
    s.model(background("./job test"), say("The tests are running."), say("They pass.").held("wake"))
    s.start()
    s.prompt("Test in the background")
    turn_ends(s, "The tests are running.", TASKS)
    s.release("test")
    working_at(s, "wake")
    turn_ends(s, "They pass.")


@scenario
def background_server(s: Session) -> None:
    """A server that never ends: through a second turn and until the terminal closes."""
    s.allow(JOBS)
    s.model(background("./job serve"), say("The server is up."))
    s.start()
    s.prompt("Start the dev server")
    turn_ends(s, "The server is up.", TASKS)
    plain_turn(s, "Which port", "Port 3000.", TASKS)
    s.close_terminal()
    s.expect(TURN_OVER)


@scenario
def background_stopped(s: Session) -> None:
    """The user stops a background command, which only the status file tells."""
    s.allow(JOBS)
    s.model(background("./job serve"), say("The server is up."))
    s.start()
    s.prompt("Start the dev server")
    turn_ends(s, "The server is up.", TASKS)
    s.type("/tasks")
    s.expect(TASKS, "x to stop")
    s.keys("x")
    s.expect(TURN_OVER, "? for shortcuts")


@scenario
def background_subagent(s: Session) -> None:
    """A subagent keeps firing tool events after the main turn has ended."""
    s.allow(JOBS)
    s.model(
        subagent("Audit the cart"), say("An audit is under way."), say("It is clean.").held("wake")
    )
    s.model(bash("./job scan"), bash("./job report"), say("No findings."), lane="Audit the cart")
    s.start()
    s.prompt("Get an audit")
    turn_ends(s, "An audit is under way.", TASKS)
    s.release("scan")
    s.reached("report")
    s.expect(TASKS)
    s.release("report")
    working_at(s, "wake")
    turn_ends(s, "It is clean.")


@scenario(smoke=True)
def subagent_permission(s: Session) -> None:
    """A background subagent opens a dialog after the main turn has ended."""
    s.model(
        subagent("Audit the cart"), say("An audit is under way."), say("It is clean.").held("wake")
    )
    s.model(bash("./job scan").held("begin"), say("No findings."), lane="Audit the cart")
    s.start()
    s.prompt("Get an audit")
    turn_ends(s, "An audit is under way.", TASKS)
    s.release("begin")
    permission_dialog(s)
    s.keys("Enter")
    s.reached("scan")
    s.expect(TASKS)
    s.release("scan")
    working_at(s, "wake")
    turn_ends(s, "It is clean.")


@scenario
def subagent_api_error(s: Session) -> None:
    """A subagent's API error is not the session's."""
    s.allow(JOBS)
    s.model(subagent("Audit the cart"), bash("./job build"), say("Built; the audit failed."))
    error = fail(429, "rate_limit_error", "Too many requests").held("error").forever()
    s.model(error, lane="Audit the cart")
    s.start()
    s.prompt("Audit and build")
    s.reached("build")
    working_at(s, "error")
    s.hook("StopFailure")
    working_at(s, "build")
    turn_ends(s, "Built; the audit failed.")


@scenario
def wakeup_recurring(s: Session) -> None:
    """A recurring scheduled prompt is all that is left."""
    nightly = tool("CronCreate", cron="7 3 1 7 *", prompt="Check the build", recurring=True)
    s.model(load("CronCreate"), nightly, say("Scheduled."))
    s.start()
    s.prompt("Check the build regularly")
    turn_ends(s, "Scheduled.", WAKEUP)
    s.type("/exit")
    s.choose("Exit and stop tasks")
    s.gone()
    s.expect(TURN_OVER)


@scenario
def wakeup_fires(s: Session) -> None:
    """A one-off scheduled prompt starts a turn by itself."""
    s.start()
    once = cron_once("Check the deploy", seconds=15)
    s.model(load("CronCreate"), once, say("I will look shortly."), say("It is live.").held("wake"))
    s.prompt("Check the deploy in a minute")
    turn_ends(s, "I will look shortly.", WAKEUP)
    s.hook("UserPromptSubmit", timeout=180)
    working_at(s, "wake")
    turn_ends(s, "It is live.")
