"""Builds, runs each group of benchmarks in namespaces of its own, and writes the table."""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

from rig import programs
from rig.driver import Session
from rig.sandbox import Sandbox, bring_up_loopback, isolated
from suite import (
    batch,
    checks,
    client,
    hook,
    housekeeping,
    projects,
    reading,
    receiver,
    verdict,
    watcher,
)
from suite.measure import Figure

GROUPS: dict[str, Callable[[Session], Iterator[Figure]]] = {
    "hook": hook.measure,
    "client": client.measure,
    "batch": batch.measure,
    "reading": reading.measure,
    "checks": checks.measure,
    "verdict": verdict.measure,
    "projects": projects.measure,
    "watcher": watcher.measure,
    "housekeeping": housekeeping.measure,
    "receiver": receiver.measure,
}
PAGE = programs.REPOSITORY / "docs/performance.md"


def main() -> int:
    if sys.argv[1:2] == ["play"]:  # how `launch` re-enters this program
        play(*sys.argv[2:])
        return 0
    parser = argparse.ArgumentParser(description="With no GROUP, rewrites docs/performance.md.")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--bin-dir", type=Path, help="measure this build, and build nothing")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    programs.require("git", "hyperfine", "ip", "jq", "time", "unshare")
    if not options.bin_dir:
        build = ["cargo", "build", "--profile=dist", "--bins", "--examples"]
        subprocess.run(build, cwd=programs.REPOSITORY, check=True)
    bin_dir = programs.donewatch(options.bin_dir or programs.REPOSITORY / "target/dist")
    figures = [each for group in options.groups or GROUPS for each in launch(group, bin_dir)]
    if not options.groups:
        table = f"<!-- figures -->\n{machine()}\n\n{markdown(figures)}\n<!-- end -->"
        page = re.sub(
            r"<!-- figures -->.*<!-- end -->", lambda _: table, PAGE.read_text(), flags=re.S
        )
        PAGE.write_text(page)
    return 0


def launch(group: str, bin_dir: Path) -> list[Figure]:
    path = os.pathsep.join([str(bin_dir), str(bin_dir / "examples"), *os.get_exec_path()])
    env = {"PATH": path, "QWEN_CLI": os.environ.get("QWEN_CLI", "")}
    with tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True) as root:
        arguments = ["play", group, root, str(programs.client(programs.PINNED))]
        subprocess.run(isolated([sys.executable, sys.argv[0], *arguments]), env=env, check=True)
        return [Figure(**each) for each in json.loads(Path(root, "figures.json").read_text())]


def play(group: str, root: str, client_program: str) -> None:
    bring_up_loopback()
    session = Session(Sandbox(Path(root)), Path(client_program), None, probing=False)
    session.capture.stop()  # its polling would disturb the timing
    session.prepare()
    figures = []
    for figure in GROUPS[group](session):
        print(figure.row(), flush=True)
        figures.append(asdict(figure))
    Path(root, "figures.json").write_text(json.dumps(figures))


def machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = models[0] if models else platform.machine()
    return f"Measured on {os.cpu_count()} cores of {processor}, Linux, client {programs.PINNED}."


def markdown(figures: list[Figure]) -> str:
    head = ["| Work | Result | Target | Met | Measured |", "| --- | --- | --- | --- | --- |"]
    return "\n".join(head + [figure.row() for figure in figures])
