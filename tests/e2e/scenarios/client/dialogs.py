"""Permission dialogs."""

from __future__ import annotations

from rig.driver import Session
from rig.mock_api import bash, say, tool
from rig.registry import scenario
from rig.steps import (
    DIALOG,
    INTERRUPTED,
    NO_PROMPT,
    PERMISSION,
    STOPPED,
    TURN_OVER,
    load,
    permission_dialog,
    plain_turn,
    read,
    turn_ends,
    working_at,
    write,
)


@scenario(smoke=True)
def permission_approved(s: Session) -> None:
    """Approved; the tool then runs for a while with no hook to say so."""
    s.model(bash("./job build"), say("Built.").held("answer"))
    s.start()
    s.expect(NO_PROMPT)
    s.prompt("Build the shop")
    permission_dialog(s)
    s.keys("Enter")
    working_at(s, "build")
    working_at(s, "answer")
    turn_ends(s, "Built.")
    s.exit()
    s.expect(TURN_OVER)


@scenario
def permission_notified(s: Session) -> None:
    """A Write dialog stays open until the permission_prompt notification."""
    s.model(write(s, "NOTES.md", "Ship on Monday.\n"), say("Noted.").held("answer"))
    s.start()
    s.prompt("Take a note")
    permission_dialog(s)
    s.hook("Notification", notification_type="permission_prompt")
    s.expect(PERMISSION, DIALOG)
    s.keys("Enter")
    working_at(s, "answer")
    turn_ends(s, "Noted.")


@scenario(smoke=True)
def permission_denied(s: Session) -> None:
    """No ends the turn; a new prompt starts another."""
    s.model(bash("./job deploy"))
    s.start()
    s.prompt("Deploy the shop")
    permission_dialog(s)
    s.choose("No")
    s.expect(INTERRUPTED, STOPPED)
    plain_turn(s, "Only describe it", "It would upload the build.")


@scenario
def permission_escaped(s: Session) -> None:
    """Esc at the dialog ends the turn."""
    s.model(bash("./job deploy"))
    s.start()
    s.prompt("Deploy the shop")
    permission_dialog(s)
    s.keys("Escape")
    s.expect(INTERRUPTED, STOPPED)


@scenario
def permission_denied_with_note(s: Session) -> None:
    """No with a note for the model: the turn goes on."""
    s.model(bash("./job deploy"), say("I will wait until Monday.").held("answer"))
    s.start()
    s.prompt("Deploy the shop")
    permission_dialog(s)
    s.select("No")
    s.keys("Tab")
    s.type("Not on a Friday")
    working_at(s, "answer")
    turn_ends(s, "I will wait until Monday.")


@scenario
def permission_two_dialogs(s: Session) -> None:
    """One message asks for two commands; each gets its dialog."""
    s.model(bash("./job lint") + bash("./job build"), say("Both ran."))
    s.start()
    s.prompt("Lint and build")
    permission_dialog(s)
    s.keys("Enter")
    working_at(s, "lint")
    permission_dialog(s)
    s.keys("Enter")
    working_at(s, "build")
    turn_ends(s, "Both ran.")


@scenario
def permission_beside_other_tool(s: Session) -> None:
    """A parallel tool finishes while the dialog is open."""
    s.box.write(s.box.home / "notes.txt", "Ship on Monday.\n")
    s.add_hook("PreToolUse", "grep -q README || exit 0; ./job slow")
    s.model(read(s, "../notes.txt") + read(s, "README.md"), say("Read both.").held("answer"))
    s.start()
    s.prompt("Read the notes and the readme")
    permission_dialog(s)
    s.release("slow")
    s.hook("PostToolUse")
    s.expect(PERMISSION, DIALOG)
    s.keys("Enter")
    working_at(s, "answer")
    turn_ends(s, "Read both.")


@scenario
def permission_decided_by_hook(s: Session) -> None:
    """The user's own hook refuses the request, so no person is asked."""
    answer = {
        "hookEventName": "PermissionRequest",
        "decision": {"behavior": "deny", "message": "No"},
    }
    s.box.write("deny.json", {"hookSpecificOutput": answer})
    s.add_hook("PermissionRequest", "cat deny.json")
    s.model(bash("./job deploy"), say("Policy forbids it.").held("answer"))
    s.start()
    s.prompt("Deploy the shop")
    working_at(s, "answer")
    turn_ends(s, "Policy forbids it.")


@scenario
def plan_approved(s: Session) -> None:
    """The plan-approval dialog."""
    s.model(load("ExitPlanMode"), tool("ExitPlanMode"), say("Following the plan.").held("answer"))
    s.start("--permission-mode", "plan")
    s.prompt("Plan the checkout")
    permission_dialog(s, "plan mode?")
    s.keys("Enter")
    working_at(s, "answer")
    turn_ends(s, "Following the plan.")
