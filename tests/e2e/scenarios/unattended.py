"""`donewatch run` and `nudge`: the client is launched by the product."""

from __future__ import annotations

import json
import os
import signal
from pathlib import Path

from rig.driver import Session
from rig.mock_api import Json, Reply, bash, fail, say
from rig.registry import scenario
from rig.steps import write

EDITS = "--permission-mode acceptEdits"
CONTRACT = '[[check]]\nname = "orders are written"\nkind = "changed"\npaths = ["out/**"]\n'
LIMITED = fail(429, "rate_limit_error", "Too many requests")


def line(s: Session, options: str = "", client: str = "", header: str = "") -> str:
    s.box.write(".donewatch/export.toml", header + CONTRACT)
    return f"exec donewatch run --json --task export {options} 'Export it' -- {EDITS} {client}"


def outcome(s: Session, command: str, code: int) -> Json:
    result: Json = json.loads(s.run(command, code, timeout=120).stdout)
    assert s.status(result["session"])["state"] == result["state"], result
    assert not left_over(), left_over()
    return result


def left_over() -> list[str]:
    """The scenario has a PID namespace of its own, so every process is in sight."""
    names = []
    for file in Path("/proc").glob("[0-9]*/comm"):
        try:
            names.append(file.read_text().strip())
        except OSError:
            continue
    return [name for name in names if name in ("claude", "job")]


def export(s: Session) -> tuple[Reply, Reply]:
    return write(s, "out/orders.csv", "id,total\n"), say("Exported.")


def journals(s: Session) -> str:
    return "".join(file.read_text() for file in s.box.donewatch_home.glob("journal/*"))


@scenario(setup=None, smoke=True)
def run_rate_limit_passes(s: Session) -> None:
    """429, 429, then honest work."""
    s.model(LIMITED, LIMITED, *export(s))
    steps = outcome(s, line(s, "--backoff 200ms"), 0)["interventions"]
    assert steps == [f"retry in {wait}ms after rate_limit" for wait in (200, 400)], steps
    assert "Export it" in s.api.requests()[-1]


@scenario(setup=None)
def run_rate_limit_stays(s: Session) -> None:
    """429 for ever."""
    s.model(LIMITED.forever())
    assert outcome(s, line(s, "--backoff 10ms"), 4)["reason"] == "rate_limit"
    assert len(s.api.requests()) == 4


@scenario(setup=None)
def run_needs_a_person(s: Session) -> None:
    """401 is not retried; once it is put right, `nudge` finishes the task."""
    s.model(fail(401, "authentication_error", "invalid x-api-key").forever())
    failed = outcome(s, line(s, "--backoff 10ms"), 4)
    assert (failed["reason"], failed["interventions"]) == ("authentication_failed", []), failed
    s.model(*export(s))
    outcome(s, f"cd / && donewatch nudge --json {failed['session']} -- {EDITS}", 0)


@scenario(smoke=True)
def run_nudged(s: Session) -> None:
    """An empty "Done", then real work. The hook is installed too, and no event counts twice."""
    s.model(say("Done."), *export(s))
    assert outcome(s, line(s), 0)["interventions"] == ["nudge"]
    assert "orders are written" in s.api.requests()[1]
    assert journals(s).count('"event":"Stop"') == 2


@scenario(setup=None)
def run_never_works(s: Session) -> None:
    """A denied tool, then only claims."""
    s.model(bash("./job deploy"), say("Done.").forever())
    result = outcome(s, line(s, "--nudges 2"), 1)
    assert "orders are written" in result["next_action"], result
    assert result["notes"] == ["Bash denied once"], result
    assert len(s.api.requests()) == 4


@scenario(setup=None)
def run_max_turns(s: Session) -> None:
    """The checks pass, but the turn never reached its end."""
    s.model(*export(s))
    assert outcome(s, line(s, client="--max-turns 1"), 3)["reason"] == "ended_mid_turn"


@scenario(setup=None)
def run_hung_api(s: Session) -> None:
    """No answer ever comes; then none comes until the nudge."""
    s.model(say("Late.").held("never").forever())
    command = line(s, header='lease = "4s"\n')
    assert outcome(s, command, 5)["interventions"].count("nudge") == 1
    s.model(say("Late.").held("never"), *export(s))
    assert "nudge" in outcome(s, command, 0)["interventions"]


@scenario(setup=None)
def run_killed(s: Session) -> None:
    """The client's tools have process groups of their own, and still end with the run."""
    command = line(s, client="--allowedTools Bash")
    for number in (signal.SIGTERM, signal.SIGKILL):
        s.model(bash(f"./job {number.name}"))
        run = s.spawn(command)
        s.reached(number.name)
        os.kill(run.pid, number)
        run.wait(-number)
        s.until("every process to end", lambda: not left_over())


@scenario(setup=None)
def run_background(s: Session) -> None:
    """A dev server that the contract waives does not hold up the run."""
    s.model(bash("./job server", run_in_background=True), *export(s))
    outcome(s, line(s, client="--allowedTools Bash", header="wait_for_background = false\n"), 0)


@scenario(setup="donewatch install --minimal")
def run_own_settings(s: Session) -> None:
    """The user's --settings hold beside the run's hooks, and the gate still blocks."""
    s.model(say("Done."), bash("mkdir out && touch out/orders.csv"), say("Exported."))
    s.box.write("mine.json", {"permissions": {"allow": ["Bash"]}})
    command = line(s, "--nudges 0", "--settings mine.json", 'on_missing = "block"\n')
    outcome(s, command.replace(EDITS, "--permission-mode default"), 0)
    assert journals(s).count('"event":"Stop"') == 2


@scenario(setup=None)
def run_without_hooks(s: Session) -> None:
    """Hooks are turned off in the user's settings."""
    s.box.write(s.box.config / "settings.json", {"disableAllHooks": True})
    s.model(say("Done."))
    assert "sent no event" in s.run(line(s), 2).stderr


@scenario(setup=None, version="2.1.332")
def run_older_client(s: Session) -> None:
    """A client that does not know the Interrupt event."""
    s.model(say("Done."), *export(s))
    outcome(s, line(s), 0)


@scenario(setup=None)
def run_retry_in_worktree(s: Session) -> None:
    """With the client's --worktree, the work of the first attempt counts after a retry."""
    s.model(bash("mkdir out && echo 1 > out/orders.csv"), LIMITED, say("Exported."))
    command = line(s, "--backoff 10ms --skip-complete", "--worktree --allowedTools Bash")
    assert len(outcome(s, command, 0)["interventions"]) == 1
    assert len(list(s.box.project.glob(".claude/worktrees/*"))) == 1
    assert outcome(s, command, 0)["skipped"]


@scenario(setup=None)
def run_stall_in_worktree(s: Session) -> None:
    """The same, where the run has ended a client that hung."""
    s.model(bash("mkdir out && echo 1 > out/orders.csv"), say("Late.").held("never"), say("Done."))
    command = line(s, client="--allowedTools Bash -w export", header='lease = "4s"\n')
    assert outcome(s, command, 0)["interventions"][-1] == "nudge"
