"""The other clients, each at the desk and unattended, and all in one batch."""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path

from rig.driver import Session
from rig.mock_api import bash, fail, say, tool
from rig.other_apis import OUTPUT_TOKENS
from rig.other_clients import (
    ALLOW_ALL,
    NAMES,
    Desk,
    approve_codex_hooks,
    configure,
    question,
    shell,
    subagent,
)
from rig.registry import scenario

CONTRACT = """on_missing = "block"
[[check]]
name = "orders are written"
kind = "changed"
paths = ["orders*"]
[[check]]
name = "the project's key reaches a check"
kind = "command"
run = 'test -n "${}"'
"""
UNAUTHORIZED = fail(401, "authentication_error", "Invalid API key")
DENY_KEY = {"codex": "3", "qwen": "4", "gemini": "3", "copilot": "Escape", "opencode": "Escape"}
TASK = '[[task]]\nname = "{0}"\nagent = "{0}"\nprompt = "Job of {0}."\ncheck = "test -e {0}"\n'


def set_up(s: Session, *clients: str) -> None:
    configure(s)
    # Copilot keeps OPENAI_API_KEY from its hooks, as from its shells.
    key = "GEMINI_API_KEY" if clients[0] in ("gemini", "copilot") else "OPENAI_API_KEY"
    s.box.write(".donewatch/export.toml", CONTRACT.format(key))
    s.run(" && ".join(["donewatch allow", *(f"donewatch install --client {it}" for it in clients)]))
    if "codex" in clients:
        assert "not approved" in s.run("donewatch doctor", 1).stdout
        assert "not approved" in s.run("donewatch run --agent codex --check true Go", 2).stderr
        approve_codex_hooks(s)
    s.run("donewatch doctor")


def left_over() -> list[str]:
    """The scenario has a PID namespace of its own, so every process is in sight."""
    marked = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        try:
            marked += [str(file.parent)] * (b"DONEWATCH_RUN=" in file.read_bytes())
        except OSError:
            continue
    return marked


def at_the_desk(client: str, s: Session) -> None:
    set_up(s, client)
    desk = Desk(s, client)

    s.model(
        say("Done."), shell(client, "./job export && touch orders", asks=True), say("Exported.")
    )
    desk.window.type("Export the orders done:export")
    desk.dialog()
    assert "orders are written" in s.api.requests()[1]
    desk.window.keys("Enter")
    s.reached("export")
    desk.expect("working")
    s.release("export")
    desk.expect("complete/verified")
    assert desk.status()["notes"] == ["donewatch sent a failed check back to the agent once"], (
        desk.status()
    )
    assert desk.status()["project"] == "shop", desk.status()

    s.model(shell(client, "./job denied", asks=True))
    desk.window.type("Deploy it")
    desk.dialog()
    desk.window.keys(DENY_KEY[client])
    desk.expect("waiting_human/interrupted")

    s.model(shell(client, "./job slow", asks=True))
    desk.window.type("Build it")
    desk.dialog()
    desk.window.keys("Enter")
    s.reached("slow")
    desk.expect("working")
    desk.interrupt()
    desk.expect("waiting_human/interrupted")
    s.release("slow")

    late = shell(client, "touch orders-2; ./job late", asks=True, background=True)
    s.model(late, say("Started."), say("It is over.").forever())
    desk.window.type("Export more done:export")
    desk.dialog()
    desk.window.keys("Enter")
    desk.expect("waiting_background/tasks")
    s.release("late")
    desk.expect("complete/verified")

    if client == "qwen":
        short = shell(client, "./job short", background=True)
        s.model(short, say("Started."), say("It is over.").held("thought"))
        desk.window.type("Start it")
        desk.dialog()
        desk.window.keys("Enter")
        desk.expect("waiting_background/tasks")
        s.release("short")
        s.reached("thought")
        desk.window.keys("Escape")
        desk.expect("waiting_human/interrupted")

    # The checks would pass, and the agent has spoken, but the turn never reached its end.
    s.model(say("Done."), shell(client, "touch orders-3", asks=True), UNAUTHORIZED.forever())
    desk.window.type("And the rest done:export")
    desk.dialog()
    desk.window.keys("Enter")
    desk.expect("failed/unknown" if client == "gemini" else "failed/authentication_failed")
    stored = "$DONEWATCH_HOME/journal $DONEWATCH_HOME/*.log"
    assert not s.run(f"grep -rsE 'the orders|Deploy|touch|shop|Invalid' {stored}", None).stdout


def unattended(client: str, s: Session) -> None:
    set_up(s, client)
    tail = "--json -- " + " ".join(ALLOW_ALL[client])
    s.model(say("Done."), shell(client, "touch made"), UNAUTHORIZED.forever())
    line = f"donewatch run --client {client} --check 'test -e made' 'Make it' {tail}"
    failed = json.loads(s.run(line, 4, timeout=200).stdout)
    assert (failed["client"], failed["reason"]) == (client, "authentication_failed"), failed
    assert failed["interventions"] == ["nudge"], failed

    s.model(say("It is made."))
    line = f"cd / && donewatch nudge {failed['client_id']} {tail}"
    done = json.loads(s.run(line, timeout=100).stdout)
    assert (done["session"], done["result"]) == (failed["session"], "It is made."), done
    assert client == "copilot" or done["usage"]["output_tokens"] == 3 * OUTPUT_TOKENS, done
    assert "Make it" in s.api.requests()[-1]
    assert len(json.loads(s.run("donewatch status --all --json").stdout)) == 1
    assert not left_over(), left_over()


def question_and_subagent(client: str, s: Session) -> None:
    set_up(s, client)
    desk = Desk(s, client)
    s.model(question(client), say("Noted."))
    desk.window.type("Paint it")
    desk.see("Which colour?")
    desk.expect("waiting_human/question")
    desk.window.keys("Enter")
    desk.expect("uncertain/outcome_unknown")

    end = tool("complete_task", result="Helped.") if client == "gemini" else say("Helped.")
    s.model(end.held("helper"), lane="Job of the helper")
    work = shell(client, "touch orders", asks=True)
    s.model(work, subagent(client, "Job of the helper"), say("Done.").forever())
    desk.window.type("Export the orders done:export")
    desk.dialog()
    desk.window.keys("Enter")
    if client == "qwen":
        desk.see("Always allow use agent")
        desk.expect("waiting_human/permission")
        desk.window.keys("Enter")
    s.reached("helper")
    desk.expect("working" if client in ("gemini", "opencode") else "waiting_background/tasks")
    s.release("helper")
    desk.expect("complete/verified")


@scenario(setup=None)
def gemini_in_github_actions(s: Session) -> None:
    """Its hooks get a short list of variables, and a run still has the job's."""
    s.box.env |= {"GITHUB_SHA": "0" * 40, "OF_THE_JOB": "1", "DONEWATCH_HOME": f"{s.box.home}/job"}
    set_up(s, "gemini")
    s.model(shell("gemini", "touch made"), say("Done."))
    flags = " ".join(ALLOW_ALL["gemini"])
    s.run(f"donewatch run --client gemini --check 'test $OF_THE_JOB' Go -- {flags}", timeout=200)


@scenario(setup=None)
def gemini_after_an_empty_answer(s: Session) -> None:
    """It ends its turn, and then prompts the model again by itself."""
    set_up(s, "gemini")
    desk = Desk(s, "gemini", "--yolo")
    s.model(say("Done."), shell("gemini", "touch orders"), say(" "), say("Exported.").held("again"))
    desk.window.type("Export the orders done:export")
    s.until(
        "its own prompt",
        lambda: desk.is_unfinished() and (s.box.gates / "again.reached").exists(),
        60,
    )
    desk.expect("working")
    s.release("again")
    desk.expect("complete/verified")


@scenario(setup=None)
def copilot_through_the_settings_of_claude_code(s: Session) -> None:
    """It is known as itself, and with its own entry too each event counts once."""
    configure(s)
    s.run("donewatch install --client claude --project")
    for more in ("true", "donewatch install --client copilot"):
        s.run(f"{more} && rm -rf $DONEWATCH_HOME")
        s.model(shell("copilot", "true"), say("Done."))
        s.run("copilot -p Go --allow-all-tools", timeout=100)
        journal = s.run(
            "cat $DONEWATCH_HOME/journal/*; test ! -e $DONEWATCH_HOME/faults.log"
        ).stdout
        assert journal.count('"PreToolUse"') == 1 and '"client":"copilot"' in journal, journal


for name in NAMES:
    for play, text in [
        (at_the_desk, "A false done, an approval, a denial, an Esc, a background job, an error."),
        (question_and_subagent, "A question, and a subagent that is still at work."),
        (unattended, "A run that is nudged and fails, and a nudge by hand that ends it."),
    ]:
        bound = partial(play, name)
        bound.__module__, bound.__doc__ = __name__, text
        title = f"{name}-{play.__name__.replace('_', '-')}"
        is_quick = title in (f"{each}-at-the-desk" for each in NAMES if each != "qwen")
        scenario(name=title, setup=None, smoke=is_quick)(bound)


@scenario(setup=None, smoke=True)
def batch_on_every_client(s: Session) -> None:
    """One task on each client, and one on a command."""
    set_up(s, *NAMES)
    allow_all = ALLOW_ALL | {"claude": ["--allowedTools", "Bash"]}
    tasks = [f"{TASK.format(it)}client_args = {json.dumps(allow_all[it])}\n" for it in allow_all]
    tasks.append(
        TASK.format("command").replace('agent = "command"', 'agent_command = "tee command"')
    )
    s.box.write("night.toml", "parallel = 2\n" + "".join(tasks))
    for it in allow_all:
        work = bash(f"touch {it}") if it == "claude" else shell(it, f"touch {it}")
        s.model(work, say("Done."), lane=f"Job of {it}.")
    s.run("donewatch batch night.toml && donewatch batch night.toml --combine", timeout=200)
    assert s.run("git diff --name-only HEAD night/combined").stdout.split() == sorted(
        [*allow_all, "command"]
    )
    entries = json.loads(s.run("donewatch status --all --json").stdout)
    assert {(it["name"], it["client"]) for it in entries} == {
        (it, it) for it in [*allow_all, "command"]
    }
    assert not left_over(), left_over()
