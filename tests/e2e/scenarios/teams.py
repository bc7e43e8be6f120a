"""A teammate is listed as running at every Stop, even when it has nothing to do."""

from __future__ import annotations

from rig.driver import Session
from rig.mock_api import bash, say, tool
from rig.registry import scenario
from rig.steps import APPROVED, TASKS, VERIFIED, load, with_contract, write

AUDIT = "Audit the cart"


def stops_as(s: Session, text: str, truth: str) -> None:
    """The screen of a team shows a turn for as long as any member has one."""
    s.hook("Stop", last_assistant_message=text)
    s.expect(truth, session=s.id)


def teammate_idle(mode: str) -> None:
    def play(s: Session) -> None:
        with_contract(s)
        s.box.env["CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS"] = "1"
        s.settings["teammateMode"] = mode
        kind = {"subagent_type": "general-purpose"}
        s.model(tool("Agent", name="auditor", description=AUDIT, prompt=AUDIT, **kind))
        s.model(write(s, "EXPORT.md", "Orders.\n"), say("Under way."), say("Audited."))
        s.model(bash("./job scan"), write(s, "CHANGES.md", "Orders.\n"), say("Done."), lane=AUDIT)
        s.start()
        s.window().resize(300, 50)
        s.prompt("Export the orders done:export")
        stops_as(s, "Under way.", TASKS)
        s.model(
            load("SendMessage"), tool("SendMessage", to="auditor", summary="Again", message="Go")
        )
        s.model(say("Asked again."), say("Audited again."))
        s.model(say("Still done.").held("think"), lane=AUDIT)
        s.release("scan")
        stops_as(s, "Audited.", VERIFIED)
        s.prompt("Have it look again")
        stops_as(s, "Asked again.", TASKS)
        s.release("think")
        stops_as(s, "Audited again.", "uncertain/outcome_unknown")

    play.__doc__ = f"A teammate ({mode}) does half of the work, rests, and is given more."
    scenario(name=f"teammate-idle-{mode}", setup=APPROVED)(play)


teammate_idle("in-process")
teammate_idle("tmux")
