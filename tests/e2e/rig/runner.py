"""Plays one scenario in a process and namespaces of its own, and brings back the outcome."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import traceback
from dataclasses import asdict, dataclass
from pathlib import Path

from rig.driver import Session
from rig.registry import discover
from rig.sandbox import RIG, Sandbox, bring_up_loopback, isolated

SCENARIO_SECONDS = 300


@dataclass(frozen=True)
class Job:
    name: str
    client: str
    bin_dir: str | None  # None: donewatch takes no part
    out: str | None
    other_clients: str | None = None


@dataclass(frozen=True)
class Outcome:
    passed: int
    misses: list[str]


def launch(job: Job) -> Outcome:
    folders = filter(None, [job.bin_dir, job.other_clients])
    path = os.pathsep.join(os.path.abspath(entry) for entry in [*folders, *os.get_exec_path()])
    with tempfile.TemporaryDirectory(prefix="rig-", dir="/tmp", ignore_cleanup_errors=True) as root:
        command = isolated(
            [sys.executable, str(RIG.parent / "run"), "play", root, json.dumps(asdict(job))]
        )
        try:
            subprocess.run(
                command, env={"PATH": path}, stdin=subprocess.DEVNULL, timeout=SCENARIO_SECONDS
            )
            return Outcome(**json.loads(Path(root, "outcome.json").read_text()))
        except subprocess.TimeoutExpired:
            return Outcome(0, [f"still running after {SCENARIO_SECONDS} s"])
        except FileNotFoundError:
            return Outcome(0, ["the scenario's process failed"])


def play(root: Path, job: Job) -> None:
    """The other end of `launch`, inside the namespaces."""
    bring_up_loopback()
    scenario = discover()[job.name]
    box = Sandbox(root)
    probing = job.bin_dir is not None
    session = Session(box, Path(job.client), scenario.setup if probing else None, probing)
    try:
        scenario.play(session)
    except Exception as error:
        session.misses.append(_explain(error, session))
    else:
        if job.out:
            files = {f"{job.name}.jsonl": session.capture.jsonl().encode(), **session.attachments}
            for name, content in files.items():
                path = Path(job.out, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
    box.write(root / "outcome.json", asdict(Outcome(session.passed, session.misses)))


def _explain(error: Exception, session: Session) -> str:
    verb = (
        "assertion failed"
        if isinstance(error, AssertionError)
        else f"broke off: {type(error).__name__}"
    )
    lines = [f"{verb}: {error}".removesuffix(": ").rstrip()]
    for frame in traceback.extract_tb(error.__traceback__):
        if Path(frame.filename).is_relative_to(RIG.parent / "scenarios"):
            lines.append(f"  at {Path(frame.filename).name}:{frame.lineno}: {frame.line}")
    lines.append(f"  hooks: {' '.join(hook['hook_event_name'] for hook in session.capture.hooks)}")
    lines += [f"  | {row}" for row in session.screen().splitlines() if row.strip()]
    return "\n".join(lines)
