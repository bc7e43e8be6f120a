"""Gets the programs under test: the client from npm, and donewatch from cargo."""

from __future__ import annotations

import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from rig.sandbox import RIG

PACKAGE = "@anthropic-ai/claude-code"
PINNED = "2.1.358"
OTHERS = [
    "@openai/codex@0.177.3",
    "@qwen-code/qwen-code@0.24.4",
    "@google/gemini-cli@0.72.0",
    "@github/copilot@1.0.102",
    "opencode-ai@1.19.5",
    "node@22",
]
REPOSITORY = RIG.parents[2]


def require(*tools: str) -> None:
    path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    if missing := [tool for tool in tools if not shutil.which(tool, path=path)]:
        raise SystemExit(f"not installed: {', '.join(missing)}")


def client(version: str) -> Path:
    """The client of that version or npm tag, installed into the cache if it is not there."""
    if not re.fullmatch(r"\d+\.\d+\.\d+", version):  # a tag moves, so it is no key for a cache
        version = _output("npm", "view", f"{PACKAGE}@{version}", "version").strip()
    return _installed(version, [f"{PACKAGE}@{version}"]) / "claude"


def other_clients() -> Path:
    """The folder of the other clients, and the `node` that they need."""
    return _installed("-".join(package.rpartition("@")[2] for package in OTHERS), OTHERS)


def _installed(name: str, packages: list[str]) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "donewatch-rig"
    folder = cache / name
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            print(f"installing {', '.join(packages)}", file=sys.stderr)
            partial = cache / "partial"  # an interrupted install must not pass for a whole one
            shutil.rmtree(partial, ignore_errors=True)
            options = ["--no-audit", "--no-fund", "--loglevel=error", "--prefix", str(partial)]
            _output("npm", "install", *options, *packages)
            partial.rename(folder)
    return folder / "node_modules/.bin"


def donewatch(bin_dir: Path | None) -> Path:
    """The folder with the binaries, which are built unless `bin_dir` is given."""
    folder = (bin_dir or _build()).resolve()
    # Without this, a donewatch further down the PATH would be tested in its place.
    if not shutil.which("donewatch", path=folder):
        raise SystemExit(f"there is no donewatch in {folder}")
    return folder


def _build() -> Path:
    report = _output("cargo", "build", "--bins", "--message-format=json-render-diagnostics")
    for line in report.splitlines():
        if line.startswith("{") and (executable := json.loads(line).get("executable")):
            return Path(executable).parent
    raise SystemExit("cargo built no binary")


def _output(*command: str) -> str:
    require(command[0])
    result = subprocess.run(command, cwd=REPOSITORY, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        raise SystemExit(f"`{' '.join(command)}` exited {result.returncode}")
    return result.stdout
