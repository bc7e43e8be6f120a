"""Usage, with the client exporting to the watcher that its own first hook starts."""

from __future__ import annotations

import json

from rig.driver import Session
from rig.mock_api import USAGE, Json, bash, say
from rig.registry import scenario
from rig.steps import JOBS, TURN_OVER

RECEIVER = "[telemetry]\nlisten = '127.0.0.1:24318'\n"
INSTALL = "donewatch install --telemetry"
MARKER = "quokka-7731"


def install(s: Session, config: str = "", **variables: str) -> None:
    """Run the setup, then change variables as a user would, in their settings."""
    s.configure(RECEIVER + config)
    s.prepare()
    file = s.box.config / "settings.json"
    settings = json.loads(file.read_text())
    settings["env"] |= variables
    s.box.write(file, settings)


def build(s: Session, prompt: str = "Build the shop") -> float:
    """One unattended turn with a tool. Returns its cost, as the client prints it."""
    s.allow(JOBS)
    s.release(MARKER)
    s.model(bash(f"./job {MARKER}"), say(f"Built {MARKER}."))
    s.start_headless(prompt, "--output-format", "json")
    s.gone()
    s.expect(TURN_OVER)
    return float(json.loads(s.screen())["total_cost_usd"])


def assert_usage(s: Session, cost_usd: float | None = None) -> None:
    """Tokens are what the mock API served."""
    requests = len(s.api.exchanges)
    served = {name.replace("_input", ""): count * requests for name, count in USAGE.items()}
    s.until("all requests", lambda: (s.status()["usage"] or {}).get("requests", 0) == requests)
    usage = s.status()["usage"]
    assert {name: usage[name] for name in served} == served, usage
    assert cost_usd is None or usage["cost_usd"] == round(cost_usd, 9) > 0, (usage, cost_usd)
    for arrived in ("session_starts", "prompts"):
        s.run(f"""grep -q '"{arrived}":1' "$DONEWATCH_HOME"/journal/*""")


def reception(s: Session, once: str) -> Json:
    def read() -> Json | None:
        found: Json = json.loads((s.box.donewatch_home / "watcher.json").read_text())["telemetry"]
        return found if found[once] else None

    return s.until(f"{once} in the heartbeat", read)


@scenario(setup=INSTALL, smoke=True)
def usage_protobuf(s: Session) -> None:
    """As installed: tokens and cost are those served, and the client sends no content."""
    install(s)
    assert_usage(s, build(s))
    assert reception(s, "last_arrival")["last_content"] is None


@scenario(setup=INSTALL)
def usage_json(s: Session) -> None:
    """The same in JSON, with gzip, cumulative sums and a token."""
    install(
        s,
        "token = 'c2VzYW1l+/=='\n",
        OTEL_EXPORTER_OTLP_PROTOCOL="http/json",
        OTEL_EXPORTER_OTLP_COMPRESSION="gzip",
        OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE="cumulative",
        OTEL_METRIC_EXPORT_INTERVAL="200",
    )
    assert_usage(s, build(s))
    s.run('grep -q series "$DONEWATCH_HOME"/journal/*')


@scenario(setup=f"{INSTALL} --minimal")
def usage_minimal(s: Session) -> None:
    """Under a minimal install the receiver is there for the first turn too."""
    install(s, OTEL_LOGS_EXPORT_INTERVAL="200")
    s.model(say("It sells things."))
    s.start()
    s.prompt("Explain the shop")
    s.expect(TURN_OVER, "It sells things.")
    s.exit()
    assert_usage(s)


@scenario(setup=INSTALL)
def usage_content(s: Session) -> None:
    """With every content switch on, a word of the prompt, the command and the reply is not kept."""
    install(s)
    variables = json.loads((s.box.config / "settings.json").read_text())["env"]
    install(s, **{name: "1" for name in variables if name.startswith("OTEL_LOG_")})
    assert_usage(s, build(s, f"Build {MARKER}"))
    reception(s, "last_content")
    s.run(f'grep -r -e {MARKER} -e "$RIG_SESSION_ID" "$DONEWATCH_HOME"', code=1)
