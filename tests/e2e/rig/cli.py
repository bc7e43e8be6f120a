"""The command line: check, list or record scenarios."""

from __future__ import annotations

import argparse
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig import programs
from rig.registry import Scenario, discover, matching
from rig.runner import Job, Outcome, launch, play

COMMANDS = ("check", "list", "record")
CAPTURES = programs.REPOSITORY / "fixtures/captures"


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="run",
        usage="run [check | list | record] [options] [SCENARIO...]",
        description="Check donewatch against the real client and a mock API.",
    )
    top.add_argument(
        "words", nargs="*", metavar="SCENARIO", help="a name, topic, prefix or glob (default: all)"
    )
    top.add_argument("--smoke", action="store_true", help="only the quick handful")
    top.add_argument(
        "--client",
        default=programs.PINNED,
        metavar="VERSION",
        help="a version or npm tag (default: %(default)s)",
    )
    top.add_argument(
        "--bin-dir", type=Path, metavar="DIR", help="test these binaries and build nothing"
    )
    top.add_argument(
        "--jobs",
        type=int,
        default=min(os.cpu_count() or 1, 4),
        metavar="N",
        help="scenarios at once (default: %(default)s)",
    )
    top.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="write captures here (for record: fixtures/captures)",
    )
    return top


def choose(words: list[str], smoke: bool, recording: bool) -> list[Scenario]:
    pool = [
        each
        for each in discover().values()
        if (each.smoke or not smoke) and (each.recordable or not recording)
    ]
    chosen: dict[str, Scenario] = {}
    for word in words or ["*"]:
        if not (found := matching(word, pool)):
            kind = "smoke " * smoke + "recordable " * recording
            parser().error(f"no {kind}scenario matches {word!r}; see `run list`")
        chosen |= {each.name: each for each in found}
    return list(chosen.values())


def run_all(jobs: list[Job], at_once: int) -> int:
    def run_one(job: Job) -> Outcome:
        outcome = launch(job)
        lines = [f"MISS {job.name}: {miss}" for miss in outcome.misses] or [
            f"ok   {job.name} ({outcome.passed})"
        ]
        print(
            "\n".join(lines) + "\n", end="", flush=True
        )  # one write, so that jobs do not interleave
        return outcome

    with ThreadPoolExecutor(at_once) as pool:
        failed = sum(bool(outcome.misses) for outcome in pool.map(run_one, jobs))
    print(f"{len(jobs) - failed} passed, {failed} failed")
    return 1 if failed else 0


def main() -> int:
    if sys.argv[1:2] == ["play"]:  # how `launch` re-enters this program
        play(Path(sys.argv[2]), Job(**json.loads(sys.argv[3])))
        return 0
    options = parser().parse_intermixed_args()
    words: list[str] = options.words
    command = words.pop(0) if words and words[0] in COMMANDS else "check"
    recording = command == "record"
    chosen = choose(words, options.smoke, recording)
    if command == "list":
        for each in chosen:
            print(f"{each.topic:12}{each.name:32}{'smoke' * each.smoke:7}{each.play.__doc__ or ''}")
        return 0

    programs.require("git", "ip", "tmux", "unshare")
    bin_dir = None if recording else str(programs.donewatch(options.bin_dir))
    folder: Path | None = options.out or (CAPTURES if recording else None)
    out = str(folder.resolve()) if folder else None
    clients = {
        version: programs.client(version or options.client)
        for version in {each.version for each in chosen}
    }
    others = {each: str(programs.other_clients()) for each in chosen if each.needs_other_clients}
    jobs = [Job(it.name, str(clients[it.version]), bin_dir, out, others.get(it)) for it in chosen]
    return run_all(jobs, options.jobs)
