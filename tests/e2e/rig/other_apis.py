"""A reply in the streaming formats of the other clients' APIs."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

INPUT_TOKENS = 1000
OUTPUT_TOKENS = 200


def _responses(block: Json, name: str, _streams: bool) -> list[Json]:
    if "input" in block:
        namespace, _, tool = block["name"].rpartition(".")
        call = {"call_id": name, "name": tool, "arguments": json.dumps(block["input"])}
        item: Json = {"type": "function_call", "namespace": namespace or None, **call}
    else:
        content = [{"type": "output_text", "text": block["text"]}]
        item = {"type": "message", "role": "assistant", "content": content}
    usage = _usage("input_tokens", "output_tokens", "total_tokens")
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name, "usage": usage}},
    ]


def _chat(block: Json, name: str, streams: bool) -> list[Json]:
    said: Json = {"role": "assistant", "content": block.get("text", "")}
    if "input" in block:
        function = {"name": block["name"], "arguments": json.dumps(block["input"])}
        said["tool_calls"] = [{"index": 0, "id": name, "type": "function", "function": function}]
    end = "tool_calls" if "input" in block else "stop"
    choices = [{"index": 0, "delta" if streams else "message": said, "finish_reason": end}]
    usage = _usage("prompt_tokens", "completion_tokens", "total_tokens")
    return [{"id": name, "model": "mock", "created": 0, "choices": choices, "usage": usage}]


def _generate_content(block: Json, name: str, _streams: bool) -> list[Json]:
    part: Json = {"text": block.get("text")}
    if "input" in block:
        part = {"functionCall": {"name": block["name"], "args": block["input"]}}
    candidates = [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]
    usage = _usage("promptTokenCount", "candidatesTokenCount", "totalTokenCount")
    return [{"responseId": name, "candidates": candidates, "usageMetadata": usage}]


def _usage(*names: str) -> Json:
    counts = (INPUT_TOKENS, OUTPUT_TOKENS, INPUT_TOKENS + OUTPUT_TOKENS)
    return dict(zip(names, counts, strict=True))


# By the end of the path: the request's field for the conversation, and the events of a reply.
APIS: dict[str, tuple[str, Callable[[Json, str, bool], list[Json]]]] = {
    "/responses": ("input", _responses),
    "/chat/completions": ("messages", _chat),
    ":generateContent": ("contents", _generate_content),
    ":streamGenerateContent": ("contents", _generate_content),
}
