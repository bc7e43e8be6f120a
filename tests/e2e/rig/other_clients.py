"""Codex, Qwen Code and Gemini CLI: their settings for the mock, and a terminal with one of them."""

from __future__ import annotations

import json
import time

from rig.driver import Session
from rig.mock_api import Json, Reply, tool
from rig.processes import Command, ScenarioError, Terminal

NAMES = ("codex", "qwen", "gemini")
START_SECONDS = 90
ALLOW_ALL = {
    "codex": ["--sandbox", "danger-full-access"],
    "qwen": ["--yolo"],
    "gemini": ["--yolo", "--skip-trust"],
}
CODEX = """model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
projects."{project}".trust_level = "trusted"
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
"""
QUIET: Json = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
}
QWEN: Json = {
    "security": {"auth": {"selectedType": "openai"}},
    "tools": {"approvalMode": "default"},
    # Each of these would ask the model once more.
    "memory": {"enableManagedAutoMemory": False},
    "ui": {"enableFollowupSuggestions": False},
}
GEMINI: Json = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "model": {"name": "gemini-2.5-flash"},
}


def configure(s: Session) -> None:
    url, box = s.box.env["ANTHROPIC_BASE_URL"], s.box
    box.env |= {"OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_MODEL": "mock"}
    box.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}
    box.write(box.home / ".codex/config.toml", CODEX.format(url=url, project=box.project))
    box.write(box.home / ".qwen/settings.json", QUIET | QWEN)
    box.write(box.home / ".gemini/settings.json", QUIET | GEMINI)
    box.write(box.home / ".gemini/trustedFolders.json", {str(box.project): "TRUST_FOLDER"})


def shell(client: str, command: str, asks: bool = False, background: bool = False) -> Reply:
    if client != "codex":
        return tool("run_shell_command", command=command, is_background=background)
    leave = {"sandbox_permissions": "require_escalated", "justification": "May I?"} if asks else {}
    return tool("exec_command", cmd=command, yield_time_ms=250 if background else 30_000, **leave)


def approve_codex_hooks(s: Session) -> None:
    """Stores what Codex's own review screen would."""
    s.prepare()
    server = Command(s.box, ["codex", "app-server"], True)
    hello = {"clientInfo": {"name": "rig", "version": "1"}}
    server.send(json.dumps({"id": 1, "method": "initialize", "params": hello}))
    server.send(json.dumps({"id": 2, "method": "hooks/list", "params": {}}))
    answer = s.until(
        "the hooks", lambda: [it for it in server.stdout.split("\n")[:-1] if "currentHash" in it]
    )
    with (s.box.home / ".codex/config.toml").open("a") as config:
        for hook in json.loads(answer[0])["result"]["data"][0]["hooks"]:
            config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


class Desk:
    """One interactive client, and the only session that donewatch knows."""

    def __init__(self, s: Session, client: str, *arguments: str) -> None:
        self.s, self.client = s, client
        self.window: Terminal = s.terminal(" ".join(["exec", client, *arguments]))
        self.see("mock default" if client == "codex" else "Type your message")
        time.sleep(2)  # it drops what is typed while it starts

    def see(self, text: str) -> None:
        try:
            self.s.until(repr(text), lambda: text in self.window.screen(), START_SECONDS)
        except ScenarioError as error:
            raise ScenarioError(f"{error}\n{self.window.screen()}") from None

    def dialog(self) -> None:
        self.see("Would you like to run" if self.client == "codex" else "Allow execution")
        self.expect("waiting_human/permission")

    def status(self) -> Json:
        entries: list[Json] = json.loads(self.s.run("donewatch status --json").stdout)
        return entries[0] if entries else {}

    def expect(self, truth: str) -> None:
        """A client that must be asked takes some seconds. A wrong `complete` is a miss at once."""
        deadline = time.monotonic() + 30
        while True:
            entry = self.status()
            got = "/".join(filter(None, [entry.get("state"), entry.get("reason")]))
            if got == truth and entry["client"] == self.client:
                self.s.passed += 1
                return
            if got.startswith("complete") or time.monotonic() > deadline:
                raise ScenarioError(f"expected {truth}, got {entry}\n{self.window.screen()}")
            time.sleep(0.3)
