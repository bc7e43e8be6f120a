"""A scripted stand-in for the Messages API and its likes, plus an OTLP/HTTP sink, on loopback."""

from __future__ import annotations

import itertools
import json
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from rig.other_apis import APIS

Json = dict[str, Any]

USAGE = {
    "input_tokens": 1000,
    "output_tokens": 200,
    "cache_read_input_tokens": 5000,
    "cache_creation_input_tokens": 300,
}


@dataclass(frozen=True)
class Reply:
    """One answer of the model. `a + b` puts the content of both into one message."""

    blocks: tuple[Json, ...] = ()
    stop_reason: str | None = None
    status: int = 200
    error: Json | None = None
    headers: dict[str, str] = field(default_factory=dict)
    gate: str | None = None
    sticky: bool = False

    def __add__(self, other: Reply) -> Reply:
        return replace(self, blocks=self.blocks + other.blocks)

    def held(self, gate: str) -> Reply:
        """Withhold the answer until the scenario releases `gate`."""
        return replace(self, gate=gate)

    def forever(self) -> Reply:
        """Answer every request this way until the scenario scripts something else."""
        return replace(self, sticky=True)


def say(text: str, stop_reason: str | None = None) -> Reply:
    return Reply(({"type": "text", "text": text},), stop_reason)


def tool(name: str, /, **arguments: Any) -> Reply:
    return Reply(({"type": "tool_use", "name": name, "input": arguments},))


def bash(command: str, **arguments: Any) -> Reply:
    return tool("Bash", command=command, **arguments)


def fail(status: int, kind: str, message: str, headers: dict[str, str] | None = None) -> Reply:
    return Reply(status=status, error={"type": kind, "message": message}, headers=headers or {})


@dataclass
class Exchange:
    """A request to /v1/messages and the lane that answered it (None: a side request)."""

    lane: str | None
    request: Json
    reply: Reply


@dataclass
class MockApi:
    """Answers each conversation from its own queue ("lane") of replies.

    The lane "" is the main conversation. Any other lane serves the conversation whose
    first message contains the lane's name, which is how a subagent is scripted.
    """

    pass_gate: Callable[[str], None]
    lanes: dict[str, deque[Reply]] = field(default_factory=lambda: {"": deque()})
    exchanges: list[Exchange] = field(default_factory=list)
    exports: list[tuple[str, str, bytes]] = field(default_factory=list)
    unscripted: int = 0
    _ids: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def serve(self) -> str:
        """Start answering in the background and return the base URL."""
        server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"api": self}))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    def script(self, lane: str, replies: tuple[Reply, ...]) -> None:
        with self._lock:
            kept = [reply for reply in self.lanes.get(lane, ()) if not reply.sticky]
            self.lanes[lane] = deque([*kept, *replies])

    def requests(self, lane: str = "") -> list[str]:
        """What the model has been sent so far: the messages of each request, as JSON text."""
        with self._lock:
            sent = [each.request["messages"] for each in self.exchanges if each.lane == lane]
        return [json.dumps(messages, ensure_ascii=False) for messages in sent]

    def answer(self, request: Json) -> Reply:
        with self._lock:
            lane = self._lane_of(request)
            if lane is None:
                reply = say("Shop work")
            elif queue := self.lanes[lane]:
                reply = queue[0] if queue[0].sticky else queue.popleft()
            else:
                self.unscripted += 1
                reply = say("Nothing is scripted here.")
            self.exchanges.append(Exchange(lane, request, reply))
        if reply.gate:
            self.pass_gate(reply.gate)
        return reply

    def message(self, reply: Reply, model: str) -> Json:
        blocks = [
            {**block, "id": f"toolu_{next(self._ids):04}"} if "input" in block else block
            for block in reply.blocks
        ]
        calls_tool = any("input" in block for block in blocks)
        return {
            "id": f"msg_{next(self._ids):04}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": blocks,
            "stop_reason": reply.stop_reason or ("tool_use" if calls_tool else "end_turn"),
            "stop_sequence": None,
            "usage": USAGE,
        }

    def _lane_of(self, request: Json) -> str | None:
        if not request.get("tools"):  # titles, key checks and the like
            return None
        opening = json.dumps(request.get("opening") or request["messages"][0])
        return next((lane for lane in self.lanes if lane and lane in opening), "")


def _is_before_any_reply(message: Json) -> bool:
    return message.get("role") in ("system", "developer", "user")


def _stream(message: Json) -> Iterator[Json]:
    opening: Json = {"content": [], "stop_reason": None, "usage": {**USAGE, "output_tokens": 1}}
    yield {"type": "message_start", "message": {**message, **opening}}
    for index, block in enumerate(message["content"]):
        if "input" in block:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            empty = {**block, "text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": USAGE["output_tokens"]},
    }
    yield {"type": "message_stop"}


class _Handler(BaseHTTPRequestHandler):
    api: MockApi
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        body = self._body()
        path = self.path.partition("?")[0]
        if path == "/v1/messages":
            self._messages(json.loads(body))
        elif ending := next((ending for ending in APIS if path.endswith(ending)), None):
            self._other_api(ending, json.loads(body))
        elif path == "/v1/messages/count_tokens":
            self._json(200, {"input_tokens": USAGE["input_tokens"]})
        elif path in ("/v1/metrics", "/v1/logs"):
            content_type = self.headers["Content-Type"]
            self.api.exports.append((path.removeprefix("/v1/"), content_type, body))
            self._send(200, content_type, b"{}" if "json" in content_type else b"")
        else:
            self.do_GET()

    def do_GET(self) -> None:
        self._send(404, "text/plain", b"")

    do_HEAD = do_GET

    def handle(self) -> None:
        with suppress(ConnectionError):  # the client hangs up on Esc and when it is killed
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def _messages(self, request: Json) -> None:
        reply = self.api.answer(request)
        if reply.error:
            self._json(reply.status, {"type": "error", "error": reply.error}, reply.headers)
            return
        message = self.api.message(reply, request["model"])
        if request.get("stream"):
            events = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _stream(message))
            self._send(200, "text/event-stream", "".join(events).encode())
        else:
            self._json(200, message)

    def _other_api(self, ending: str, request: Json) -> None:
        conversation, render = APIS[ending]
        messages = request[conversation]
        opening = list(itertools.takewhile(_is_before_any_reply, messages))
        reply = self.api.answer({**request, "messages": [messages], "opening": opening})
        if reply.error:
            self._json(reply.status, {"error": {"code": reply.status, **reply.error}})
            return
        streams = bool(request.get("stream")) or "stream" in ending
        events = render(reply.blocks[0], self.api.message(reply, "mock")["id"], streams)
        if streams:
            lines = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
            self._send(200, "text/event-stream", lines.encode())
        else:
            self._json(200, events[0])

    def _json(self, status: int, value: Json, headers: dict[str, str] | None = None) -> None:
        self._send(status, "application/json", json.dumps(value).encode(), headers)

    def _send(
        self, status: int, content_type: str, body: bytes, headers: dict[str, str] | None = None
    ) -> None:
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
