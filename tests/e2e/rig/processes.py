"""A program in the sandbox, with or without a terminal, and waiting for what it does."""

from __future__ import annotations

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar

from rig.sandbox import Sandbox

T = TypeVar("T")

WAIT_SECONDS = 20.0


class ScenarioError(Exception):
    """Something did not go as the script says, so the truth is unknown from here on."""


def until(what: str, condition: Callable[[], T | None], timeout: float = WAIT_SECONDS) -> T:
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise ScenarioError(f"timed out waiting for {what}")
        time.sleep(0.1)
    return value


class Command:
    """Output goes to files: they can be read while it runs, and a daemon holds nothing up."""

    def __init__(self, box: Sandbox, argv: list[str], talks: bool = False, /, **env: str) -> None:
        self._line = shlex.join(argv)
        self._folder = Path(tempfile.mkdtemp(prefix="command-", dir=box.root))
        with (self._folder / "out").open("wb") as out, (self._folder / "err").open("wb") as err:
            self._child = subprocess.Popen(
                argv,
                cwd=box.project,
                env=box.env | env,
                stdin=subprocess.PIPE if talks else subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )
        self.pid = self._child.pid

    @property
    def code(self) -> int | None:
        """The exit code, or None while it runs."""
        return self._child.poll()

    @property
    def stdout(self) -> str:
        return (self._folder / "out").read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return (self._folder / "err").read_text(errors="replace")

    def send(self, line: str) -> None:
        assert self._child.stdin, "it was not started with `talks`"
        os.write(self._child.stdin.fileno(), f"{line}\n".encode())

    def screen(self) -> str:
        return self.stdout + self.stderr

    def wait(self, code: int | None = 0, timeout: float = WAIT_SECONDS) -> Self:
        """Wait for the end. The exit code must be `code`, unless that is None."""
        try:
            got = self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            raise ScenarioError(f"timed out waiting for {self._line}\n{self.screen()}") from None
        if code is not None and got != code:
            raise ScenarioError(f"{self._line} exited {got}, not {code}\n{self.screen()}")
        return self


class Terminal:
    """Each has a private tmux server, so it sees neither the user's nor another's."""

    def __init__(self, box: Sandbox, argv: list[str], **env: str) -> None:
        self._env = box.env | env
        self.socket = Path(tempfile.mkdtemp(prefix="tmux-", dir=box.root), "socket")
        window = ["-d", "-x", "120", "-y", "50", "-c", str(box.project)]
        self.pid = int(self._tmux("new-session", *window, "-P", "-F", "#{pane_pid}", *argv))

    def screen(self, *flags: str) -> str:
        return self._tmux("capture-pane", "-p", *flags)

    def resize(self, columns: int, rows: int) -> None:
        self._tmux("resize-window", "-x", str(columns), "-y", str(rows))

    def width(self) -> int:
        """Of the widest line."""
        return max(map(len, self.screen().splitlines()))

    def see(self, text: str) -> None:
        until(f"{text!r} on the screen", lambda: text in self.screen())

    def type(self, text: str) -> None:
        """Type a line and press Enter."""
        self._tmux("send-keys", "-l", text)
        self.see(text)
        self.keys("Enter")

    def keys(self, *keys: str) -> None:
        for key in keys:
            time.sleep(0.3)  # dialogs ignore keys that come too soon
            self._tmux("send-keys", key)

    def close(self) -> None:
        self._tmux("kill-session")

    def _tmux(self, *arguments: str) -> str:
        command = ["tmux", "-u", "-f", os.devnull, "-S", str(self.socket), *arguments]
        return subprocess.run(command, env=self._env, capture_output=True, text=True).stdout
