"""A stdio MCP server with one tool, `deploy`, that asks the user for a region.

Once it has the answer it runs `./job deploy`, so a scenario decides when the call returns.
With the argument `url` it asks for a sign-in instead, which lasts as long as `./job login`.
"""

from __future__ import annotations

import json
import subprocess
import sys
from typing import Any

QUESTION = {
    "message": "Which region gets the release?",
    "requestedSchema": {"type": "object", "properties": {"region": {"type": "string"}}},
}
SIGN_IN = {
    "mode": "url",
    "message": "Sign in to deploy",
    "url": "http://127.0.0.1/login",
    "elicitationId": "login",
}
TOOL = {"name": "deploy", "description": "Deploy the shop", "inputSchema": {"type": "object"}}


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def job(name: str) -> None:
    subprocess.run(["./job", name], stdin=subprocess.DEVNULL, capture_output=True)


def main() -> None:
    call_id = None
    question = SIGN_IN if sys.argv[1:] == ["url"] else QUESTION
    for line in sys.stdin:
        message = json.loads(line)
        match message:
            case {"method": "initialize", "params": {"protocolVersion": version}}:
                info = {"name": "ops", "version": "1"}
                result = {
                    "protocolVersion": version,
                    "capabilities": {"tools": {}},
                    "serverInfo": info,
                }
                send(id=message["id"], result=result)
            case {"method": "tools/list"}:
                send(id=message["id"], result={"tools": [TOOL]})
            case {"method": "tools/call"}:
                call_id = message["id"]
                send(id="region", method="elicitation/create", params=question)
            case {"id": "region", "result": {"action": action}}:
                if question is SIGN_IN:
                    job("login")
                    done = {"elicitationId": "login"}
                    send(method="notifications/elicitation/complete", params=done)
                job("deploy")
                send(id=call_id, result={"content": [{"type": "text", "text": f"User: {action}"}]})
            case {"method": _, "id": request_id}:
                send(id=request_id, error={"code": -32601, "message": "Method not found"})


if __name__ == "__main__":
    main()
