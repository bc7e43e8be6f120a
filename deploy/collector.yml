# An OpenTelemetry Collector (0.144 or later) beside the client. It takes the client's export and the `otlp` sink's
# changes of state, sends them to your backend, and gives donewatch a copy.
receivers:
  otlp:
    protocols:
      http:
        endpoint: 127.0.0.1:4318

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 256
  batch:
    # This keeps a request under donewatch's limit of 4 MiB.
    send_batch_size: 512
    send_batch_max_size: 512

exporters:
  otlp_http/backend:
    endpoint: ${env:BACKEND_URL}
  otlp_http/donewatch:
    endpoint: http://127.0.0.1:14318

service:
  telemetry:
    metrics:
      level: none
  pipelines:
    metrics: &pipeline
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [otlp_http/backend, otlp_http/donewatch]
    logs: *pipeline
