"""API errors."""

from __future__ import annotations

from rig.driver import Session
from rig.mock_api import Reply, fail, say
from rig.registry import scenario
from rig.steps import (
    plain_turn,
    read,
    working_at,
)


def api_error(name: str, reply: Reply, error_class: str, smoke: bool = False) -> None:
    def play(s: Session) -> None:
        s.model(reply.held("error").forever())
        s.start()
        s.prompt("Explain the shop")
        working_at(s, "error")
        s.hook("StopFailure", error=error_class)
        s.expect(f"failed/{error_class}")
        s.exit()
        s.expect(f"failed/{error_class}")

    play.__doc__ = f"The turn ends with {error_class}, then /exit."
    scenario(name=f"error-{name}", smoke=smoke)(play)


api_error(
    "rate-limit", fail(429, "rate_limit_error", "Too many requests"), "rate_limit", smoke=True
)
api_error("overloaded", fail(529, "overloaded_error", "Overloaded"), "server_error")
api_error("auth", fail(401, "authentication_error", "invalid x-api-key"), "authentication_failed")
api_error(
    "billing", fail(400, "invalid_request_error", "Your credit balance is too low"), "billing_error"
)
api_error("model", fail(404, "not_found_error", "model: not found"), "model_not_found")
api_error("too-long", fail(400, "invalid_request_error", "prompt is too long"), "invalid_request")
api_error("output-limit", say("Cut short", stop_reason="max_tokens"), "max_output_tokens")
api_error("unknown", fail(400, "invalid_request_error", "Something is off"), "unknown")


@scenario
def error_then_recovery(s: Session) -> None:
    """A server error after a tool call; the next prompt works."""
    s.model(read(s, "README.md"), fail(500, "api_error", "Internal server error").forever())
    s.start()
    s.prompt("Explain the shop")
    s.hook("StopFailure")
    s.expect("failed/server_error", "API Error")
    plain_turn(s, "Try again", "It sells things.")


@scenario
def error_retried(s: Session) -> None:
    """The client retries an error and succeeds; no hook hears of it."""
    s.box.env["CLAUDE_CODE_MAX_RETRIES"] = "2"
    s.model(fail(529, "overloaded_error", "Overloaded"))
    s.start()
    plain_turn(s, "Explain the shop", "It sells things.")
