"""The other end of OTLP, as OpenTelemetry's own Python SDK speaks it.

`peer.py logs|delta|cumulative URL` exports three requests, for a session that is called the same.
`peer.py decode` prints the logs export on its standard input as JSON.
"""

import sys

from google.protobuf.json_format import MessageToJson
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import Counter, MeterProvider
from opentelemetry.sdk.metrics.export import AggregationTemporality, PeriodicExportingMetricReader

REQUESTS = 3
TOKENS = 100
COST_USD = 0.25


def export_logs(url: str) -> None:
    provider = LoggerProvider()
    exporter = OTLPLogExporter(f"{url}/v1/logs", compression=Compression.Gzip)
    provider.add_log_record_processor(BatchLogRecordProcessor(exporter))
    for _ in range(REQUESTS):
        provider.get_logger("peer").emit(
            event_name="claude_code.api_request",
            attributes={"session.id": "logs", "input_tokens": TOKENS, "cost_usd": COST_USD},
        )
    provider.shutdown()


def export_metrics(url: str, temporality: str) -> None:
    kind = AggregationTemporality[temporality.upper()]
    exporter = OTLPMetricExporter(f"{url}/v1/metrics", preferred_temporality={Counter: kind})
    provider = MeterProvider([PeriodicExportingMetricReader(exporter)])
    meter = provider.get_meter("peer")
    tokens = meter.create_counter("claude_code.token.usage")
    cost = meter.create_counter("claude_code.cost.usage")
    for _ in range(REQUESTS):
        tokens.add(TOKENS, {"session.id": temporality, "type": "input"})
        cost.add(COST_USD, {"session.id": temporality})
        provider.force_flush()
    provider.shutdown()


match sys.argv[1:]:
    case ["decode"]:
        print(MessageToJson(ExportLogsServiceRequest.FromString(sys.stdin.buffer.read())))
    case ["logs", url]:
        export_logs(url)
    case [temporality, url]:
        export_metrics(url, temporality)
    case _:
        sys.exit(__doc__)
