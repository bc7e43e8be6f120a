"""Timing side by side, peak memory, and the figures that come of them."""

from __future__ import annotations

import json
import shlex
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rig.driver import Session


@dataclass(frozen=True)
class Figure:
    work: str
    result: str
    target: str = ""
    met: bool | None = None
    detail: str = ""

    def row(self) -> str:
        met = {True: "yes", False: "**no**", None: ""}[self.met]
        return f"| {self.work} | {self.result} | {self.target} | {met} | {self.detail} |"


def ms(seconds: float) -> str:
    return f"{seconds * 1000:.2f} ms" if seconds < 0.1 else f"{seconds * 1000:,.0f} ms"


def ratio(work: str, ours: float, theirs: float, peer: str, limit: float | None) -> Figure:
    times = ours / theirs
    shown = f"{times:.2f}" if times >= 0.1 else f"{times:.2g}"
    target = f"at most {limit:g}x" if limit else ""
    met = times <= limit if limit else None
    return Figure(work, f"{shown}x {peer}", target, met, f"{ms(ours)} against {ms(theirs)}")


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def medians(
    s: Session,
    commands: list[str],
    *,
    rounds: int = 10,
    runs: int = 50,
    stdin: Path | None = None,
    prepare: str | None = None,
) -> list[float]:
    """Seconds for each command. They take turns, so that a drift of the machine hits all alike."""
    report = s.box.root / "hyperfine.json"
    options = ["-N", "--style=none", "--warmup=1", f"--runs={runs}", f"--export-json={report}"]
    options += [f"--input={stdin}"] if stdin else []
    options += [f"--prepare={prepare}"] if prepare else []
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(rounds):
        s.run(shlex.join(["hyperfine", *options, *commands]), timeout=600)
        for series, result in zip(times, json.loads(report.read_text())["results"], strict=True):
            series += result["times"]
    return [statistics.median(series) for series in times]


def peak_megabytes(s: Session, command: str) -> float:
    report = s.box.root / "memory"
    s.run(f"env time --format=%M --output={report} {command} >/dev/null", timeout=600)
    return int(report.read_text()) * 1024 / 1e6
