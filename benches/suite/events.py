"""Payloads like the client's, and processes that stand in for it."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

from rig.driver import Session


def payload(s: Session, session: str, event: str, **fields: Any) -> str:
    transcript = str(s.box.config / f"projects/shop/{session}.jsonl")
    common = {"session_id": session, "transcript_path": transcript, "cwd": str(s.box.project)}
    return json.dumps({**common, "hook_event_name": event, **fields})


def tool_fields(size: int) -> dict[str, Any]:
    """Those of a tool's result, with about that many bytes of source code."""
    line = '    total += price("item") * 2  # sum\n'
    response = {"stdout": line * (size // len(json.dumps(line)[1:-1])), "stderr": ""}
    return {"tool_name": "Bash", "tool_input": {"command": "cat a"}, "tool_response": response}


def stop_fields() -> dict[str, Any]:
    return {"last_assistant_message": "Done. " * 100, "background_tasks": [], "session_crons": []}


class StandIn:
    """A session with a live process and a status file. The end of the namespace ends it."""

    def __init__(self, s: Session, name: str, status: str = "busy") -> None:
        self.s = s
        self.name = name
        self.pid = subprocess.Popen(["sleep", "infinity"]).pid
        file = {"pid": self.pid, "sessionId": name, "cwd": str(s.box.project), "status": status}
        s.box.write(s.box.config / f"sessions/{self.pid}.json", file)

    def fire(self, event: str, **fields: Any) -> None:
        env = self.s.box.env | {"CLAUDE_PID": str(self.pid)}
        text = payload(self.s, self.name, event, **fields)
        subprocess.run(["donewatch-hook"], input=text, text=True, env=env, check=True)

    def write(self, path: str, text: str) -> None:
        """With the Write tool, so that the change is the agent's."""
        call = {"tool_name": "Write", "tool_input": {"file_path": str(self.s.box.project / path)}}
        self.fire("PreToolUse", **call)
        self.s.box.write(path, text)
        self.fire("PostToolUse", **call)

    def file(self, event: str, **fields: Any) -> Path:
        return self.s.box.write(
            self.s.box.root / "payload", payload(self.s, self.name, event, **fields)
        )

    def journal(self) -> Path:
        return self.s.box.donewatch_home / f"journal/{self.s.status(self.name)['session']}.jsonl"
