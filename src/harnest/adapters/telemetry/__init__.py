"""JSON logs, and OpenTelemetry export."""
