"""The repository as a plugin and a marketplace, and `doctor` beside the real client."""

from __future__ import annotations

import json
import os
import shutil
from collections import Counter

from rig.driver import Session
from rig.mock_api import say
from rig.programs import REPOSITORY
from rig.registry import scenario
from rig.steps import CHECK_FAILED, TURN_OVER, plain_turn, turn_ends
from scenarios.contracts import CHECKS, PROMPT, complete_export, start_with

INSTALL = "claude plugin marketplace add ~/donewatch && claude plugin install donewatch@donewatch"


def copy_plugin(s: Session) -> None:
    """The client copies a local marketplace whole, so the checkout's target/ stays behind."""
    for folder in (".claude-plugin", "hooks", "skills"):
        shutil.copytree(REPOSITORY / folder, s.box.home / "donewatch" / folder)


def records(s: Session) -> Counter[str]:
    """How often each event, and each other kind of record, is in the journals."""
    journals = (s.box.donewatch_home / "journal").iterdir()
    lines = [line for file in journals for line in file.read_text().splitlines() if line]
    bodies = [json.loads(line)["body"] for line in lines]
    return Counter(
        body["event"]["event"] if "event" in body else next(iter(body)) for body in bodies
    )


def assert_each_event_once(s: Session) -> None:
    fired = Counter(hook["hook_event_name"] for hook in s.capture.hooks)
    found = records(s)
    assert all(found[event] == count for event, count in fired.items()), (fired, found)


@scenario(setup=INSTALL, smoke=True)
def plugin_alone(s: Session) -> None:
    """With no `install`, the plugin verifies a session, offers its skill and satisfies doctor."""
    copy_plugin(s)
    for target in ("", "/.claude-plugin/plugin.json", "/skills"):
        s.run(f"claude plugin validate ~/donewatch{target}")
    complete_export(s)
    assert_each_event_once(s)
    assert "donewatch:contract" in str(s.api.requests())
    assert "18 events in the plugin" in s.run("donewatch doctor").stdout


def blocks_once(s: Session) -> None:
    copy_plugin(s)
    s.model(say("First try."), say("Second try."))
    start_with(s, "export", f'on_missing = "block"\nmax_blocks = 1\n{CHECKS}')
    s.prompt(PROMPT)
    turn_ends(s, "Second try.", CHECK_FAILED)
    assert_each_event_once(s)
    assert (records(s)["binding"], records(s)["verdict"]) == (1, 2), records(s)
    s.run("donewatch doctor")


@scenario(setup=f"{INSTALL} && donewatch install")
def plugin_beside_install(s: Session) -> None:
    """Each event is recorded once, and the gate binds and blocks once."""
    blocks_once(s)


@scenario(setup=f"{INSTALL} && donewatch install --local --minimal")
def plugin_beside_minimal(s: Session) -> None:
    """The plugin brings the events that the settings lack."""
    blocks_once(s)


@scenario(setup=f"{INSTALL} && donewatch install --minimal")
def plugin_beside_run(s: Session) -> None:
    """A run brings a third set of hooks, by settings or as a plugin of its own."""
    copy_plugin(s)
    for count, options in enumerate(("", "-- --settings {}"), start=1):
        s.model(say("Done."))
        s.run(f"donewatch run --check true Go {options}", code=3)  # it writes nothing
        assert [records(s)[event] for event in ("UserPromptSubmit", "Stop")] == [count, count]


@scenario
def plugin_with_settings_unread(s: Session) -> None:
    """The user's settings register the hook, but this client does not read them."""
    copy_plugin(s)
    s.model(say("Hello."))
    plugin = str(s.box.home / "donewatch")
    s.start_headless("Hello", "--setting-sources", "project", "--plugin-dir", plugin)
    s.gone()
    s.expect(TURN_OVER)
    assert_each_event_once(s)


@scenario(setup=INSTALL)
def plugin_without_binaries(s: Session) -> None:
    """One message says what is missing, and no event shows an error."""
    copy_plugin(s)
    folders = s.box.env["PATH"].split(os.pathsep)
    kept = [each for each in folders if not shutil.which("donewatch-hook", path=each)]
    s.box.env["PATH"] = os.pathsep.join(kept)
    s.model(say("Hello."))
    s.start()
    s.prompt("Hello")
    s.hook("Stop")
    s.see("Hello.")
    screen = s.screen()
    assert screen.count("donewatch is not watching") == 1 and "hook failed" not in screen, screen


@scenario(setup=INSTALL, version="2.1.332")
def plugin_on_older_client(s: Session) -> None:
    """The plugin lists Interrupt, which this client does not know."""
    copy_plugin(s)
    s.start()
    plain_turn(s, "Hello", "Hello.", TURN_OVER)
    s.run("donewatch doctor")


@scenario
def doctor_hooks_off(s: Session) -> None:
    """Hooks are switched off where doctor cannot see it, and it still finds the unheard client."""
    s.terminal("""claude --settings '{"disableAllHooks": true}'""").see("❯")
    s.until("a warning", lambda: "no event is stored" in s.run("donewatch doctor").stdout)
