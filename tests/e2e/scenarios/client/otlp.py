"""The client's OpenTelemetry export."""

from __future__ import annotations

import json
import os

from rig.driver import Session
from rig.mock_api import USAGE, bash, say
from rig.registry import scenario
from rig.steps import (
    JOBS,
    TURN_OVER,
    working_at,
)


def telemetry(encoding: str, suffix: str) -> None:
    def play(s: Session) -> None:
        exporter = {
            "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
            "OTEL_METRICS_EXPORTER": "otlp",
            "OTEL_LOGS_EXPORTER": "otlp",
            "OTEL_EXPORTER_OTLP_PROTOCOL": f"http/{encoding}",
            "OTEL_EXPORTER_OTLP_ENDPOINT": s.box.env["ANTHROPIC_BASE_URL"],
            "OTEL_METRIC_EXPORT_INTERVAL": "1000",
            "OTEL_LOGS_EXPORT_INTERVAL": "1000",
        }
        s.box.write(s.box.config / "settings.json", {"env": exporter})
        s.box.record(
            ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"]
        )  # each hook is logged
        s.allow(JOBS)
        s.model(bash("./job build"), say("Built."))
        s.start_headless("Build the shop", "--output-format", "json")
        s.reached("build")
        # One request is exported before the other is made, so that a reader has to add deltas.
        s.until("a token export", lambda: any(b"token.usage" in body for *_, body in s.api.exports))
        working_at(s, "build")
        s.gone()
        s.expect(TURN_OVER, "Built.")

        requests = len(s.api.exchanges)
        truth = {
            "session_id": s.id,
            **{name: count * requests for name, count in USAGE.items()},
            "cost_usd": json.loads(s.screen())["total_cost_usd"],
            "api_requests": requests,
            "tool_results": 1,
        }
        s.attachments[f"otlp/{encoding}/truth.json"] = json.dumps(truth, indent=2).encode() + b"\n"
        kernel = os.uname().release.encode()  # masked at equal length, which keeps protobuf valid
        for number, (kind, _, body) in enumerate(s.api.exports, 1):
            s.attachments[f"otlp/{encoding}/{number}-{kind}.{suffix}"] = body.replace(
                kernel, b"0" * len(kernel)
            )

    play.__doc__ = f"Two API requests and one tool, exported as OTLP http/{encoding}."
    scenario(name=f"otlp-{encoding}")(play)


telemetry("json", "json")
telemetry("protobuf", "pb")
