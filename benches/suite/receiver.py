"""Load on the OTLP receiver: the client's own log records, at ever later times."""

from __future__ import annotations

import http.client
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rig.driver import Session
from rig.programs import REPOSITORY
from suite.measure import Figure

Encoding = Literal["json", "protobuf"]

CONTENT_TYPES = {"json": "application/json", "protobuf": "application/x-protobuf"}
FIXTURES = REPOSITORY / "fixtures/otlp"
TURNS_IN_A_BATCH = 20


@dataclass(frozen=True)
class Load:
    #: By the processor time of the whole watcher, so other load on the machine does not count.
    records_per_core_second: int
    #: Memory is bounded if the two peaks are close.
    peak_mib_halfway: float
    peak_mib: float


class Exports:
    """Batches of the captured turn."""

    def __init__(self, encoding: Encoding) -> None:
        self.truth = json.loads((FIXTURES / encoding / "truth.json").read_text())
        self._is_json = encoding == "json"
        bodies = [file.read_bytes() for file in sorted((FIXTURES / encoding).glob("*-logs.*"))]
        # Each record's time is cut down to its leading digits or high bytes, which are then raised.
        if self._is_json:
            turn = b",".join(body[body.index(b"[") + 1 : body.rindex(b"]")] for body in bodies)
            self._pieces = re.split(rb'(?<="timeUnixNano":")\d{9}', turn)
        else:
            turn = b"".join(bodies)  # messages merge when they are joined
            self._pieces = re.split(rb"(?s)(?<=\x09.{4}).{3}\x18", turn)
        self.records_in_a_batch = turn.count(b"event.name") * TURNS_IN_A_BATCH

    def batch(self, number: int, session: str) -> bytes:
        times = range(number * TURNS_IN_A_BATCH, (number + 1) * TURNS_IN_A_BATCH)
        if self._is_json:
            turns = b",".join((b"%d" % (10**8 + each)).join(self._pieces) for each in times)
            body = b'{"resourceLogs":[' + turns + b"]}"
        else:
            body = b"".join(each.to_bytes(4, "little").join(self._pieces) for each in times)
        return body.replace(self.truth["session_id"].encode(), session.encode())


def measure(s: Session) -> Iterator[Figure]:
    encodings: tuple[Encoding, ...] = ("protobuf", "json")
    for encoding in encodings:
        load = apply_load(s.box.env["PATH"], encoding)
        rate = load.records_per_core_second
        memory = f"{load.peak_mib_halfway} MiB halfway, {load.peak_mib} MiB at the end"
        work = f"the receiver, 1,000,000 log records as {encoding}"
        yield Figure(work, f"{rate:,} a second of one core", "20,000", rate >= 20_000, memory)


def apply_load(path: str, encoding: Encoding, records: int = 1_000_000, sessions: int = 20) -> Load:
    """Raises unless every request that was sent has been counted exactly once."""
    exports = Exports(encoding)
    batches = records // exports.records_in_a_batch
    ids = [f"{number:036}" for number in range(sessions)]  # as long as the captured id
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "DONEWATCH_HOME": home, "DONEWATCH_CONFIG": f"{home}/config.toml"}
        env["PATH"] = path
        Path(env["DONEWATCH_CONFIG"]).write_text("route = []\ntelemetry.listen = '127.0.0.1:0'\n")
        watcher = subprocess.Popen(["donewatch", "watch"], env=env, stderr=subprocess.DEVNULL)
        try:
            connection = http.client.HTTPConnection(_address(Path(home), watcher))
            for session in ids:
                prompt = json.dumps({"session_id": session, "hook_event_name": "UserPromptSubmit"})
                subprocess.run(["donewatch-hook"], env=env, input=prompt.encode())
            halfway = 0.0
            for number in range(batches):
                body = exports.batch(number, ids[number % sessions])
                headers = {"Content-Type": CONTENT_TYPES[encoding]}
                connection.request("POST", "/v1/logs", body, headers)
                connection.getresponse().read()
                if number == batches // 2:
                    halfway = _peak_mib(watcher.pid)
            rate = batches * exports.records_in_a_batch / _processor_seconds(watcher.pid)
            figures = Load(round(rate), halfway, _peak_mib(watcher.pid))
        finally:
            watcher.kill()
            watcher.wait()
        listed = json.loads(subprocess.check_output(["donewatch", "status", "--json"], env=env))
    counted = sum(entry["usage"]["requests"] for entry in listed)
    if counted != (due := batches * TURNS_IN_A_BATCH * exports.truth["api_requests"]):
        raise RuntimeError(f"{counted} requests were counted of {due}")
    return figures


def _address(home: Path, watcher: subprocess.Popen[bytes]) -> str:
    while not (home / "watcher.json").exists():
        if watcher.poll() is not None:
            raise RuntimeError("the watcher did not start")
        time.sleep(0.01)
    return str(json.loads((home / "watcher.json").read_text())["telemetry"]["address"])


def _processor_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _peak_mib(pid: int) -> float:
    kib = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return round(int(kib) / 1024, 1)
