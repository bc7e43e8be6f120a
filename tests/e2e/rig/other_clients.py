"""The other clients: their settings for the mock, and a terminal with one of them."""

from __future__ import annotations

import json
import time

from rig.driver import Session
from rig.mock_api import Json, Reply, tool
from rig.processes import Command, ScenarioError, Terminal

NAMES = ("codex", "qwen", "gemini", "copilot", "opencode")
START_SECONDS = 90
ALLOW_ALL = {
    "codex": ["--sandbox", "danger-full-access"],
    "qwen": ["--yolo"],
    "copilot": ["--allow-all-tools"],
    "opencode": ["--auto"],
    "gemini": ["--yolo", "--skip-trust"],
}
READY = {"codex": "mock default", "copilot": "? help", "opencode": "Ask anything"}
DIALOG = {"codex": "Would you like to run", "copilot": "enter to select", "opencode": "Allow once"}
CODEX = """model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
projects."{project}".trust_level = "trusted"
features.default_mode_request_user_input = true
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


OPENCODE_ONLINE_PARTS = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")


def configure(s: Session) -> None:
    url, box = s.box.env["ANTHROPIC_BASE_URL"], s.box
    box.env |= {"OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_MODEL": "mock"}
    box.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}
    box.env |= {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_MODEL": "mock"}
    box.env |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
    box.env |= {f"OPENCODE_DISABLE_{part}": "1" for part in OPENCODE_ONLINE_PARTS}
    box.env |= {"npm_config_offline": "true"}
    provider = {"npm": "@ai-sdk/openai-compatible", "models": {"mock": {}}}
    options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
    opencode = {"model": "m/mock", "provider": {"m": provider | {"options": options}}}
    box.write(
        box.home / ".config/opencode/opencode.json", opencode | {"permission": {"bash": "ask"}}
    )
    box.write(box.home / ".copilot/config.json", {"trustedFolders": [str(box.home)]})
    box.write(box.home / ".codex/config.toml", CODEX.format(url=url, project=box.project))
    box.write(box.home / ".qwen/settings.json", QUIET | QWEN)
    box.write(box.home / ".gemini/settings.json", QUIET | GEMINI)
    box.write(box.home / ".gemini/trustedFolders.json", {str(box.project): "TRUST_FOLDER"})


def shell(client: str, command: str, asks: bool = False, background: bool = False) -> Reply:
    if client == "copilot":
        return tool(
            "bash", command=command, description="Run", mode="async" if background else "sync"
        )
    if client == "opencode":
        return tool("bash", command=f"({command}) > /dev/null 2>&1 &" if background else command)
    if client != "codex":
        return tool("run_shell_command", command=command, is_background=background)
    leave = {"sandbox_permissions": "require_escalated", "justification": "May I?"} if asks else {}
    return tool("exec_command", cmd=command, yield_time_ms=250 if background else 30_000, **leave)


def question(client: str) -> Reply:
    options = [{"label": label, "description": label} for label in ("Red", "Blue")]
    asked = {"question": "Which colour?", "header": "Colour", "options": options}
    if client == "copilot":
        schema = {"properties": {"colour": {"type": "string", "default": "Red"}}}
        return tool("ask_user", message="Which colour?", requestedSchema=schema)
    more: dict[str, Json] = {
        "codex": {"id": "colour"},
        "gemini": {"type": "choice"},
        "qwen": {"multiSelect": False},
    }
    names = {"codex": "request_user_input", "qwen": "ask_user_question", "gemini": "ask_user"}
    return tool(names.get(client, "question"), questions=[asked | more.get(client, {})])


def subagent(client: str, prompt: str) -> Reply:
    """In the background, where the client can do that."""
    task = {"prompt": prompt, "description": "Help"}
    return {
        "codex": tool("multi_agent_v1.spawn_agent", message=prompt),
        "qwen": tool("agent", **task, subagent_type="general-purpose", run_in_background=True),
        "gemini": tool("invoke_agent", agent_name="generalist", prompt=prompt),
        "copilot": tool(
            "task", **task, agent_type="general-purpose", name="help", mode="background"
        ),
        "opencode": tool("task", **task, subagent_type="general"),
    }[client]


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
        self.see(READY.get(client, "Type your message"))
        time.sleep(2)  # it drops what is typed while it starts

    def see(self, text: str) -> None:
        try:
            self.s.until(repr(text), lambda: text in self.window.screen(), START_SECONDS)
        except ScenarioError as error:
            raise ScenarioError(f"{error}\n{self.window.screen()}") from None

    def dialog(self) -> None:
        self.see(DIALOG.get(self.client, "Allow execution"))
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

    def is_unfinished(self) -> bool:
        assert self.status().get("state") != "complete", self.window.screen()
        return True

    def interrupt(self) -> None:
        """Two clients want the key twice, and would take two at once for another key."""
        self.window.keys("Escape")
        if self.client in ("copilot", "opencode"):
            self.see("again")
            self.window.keys("Escape")
