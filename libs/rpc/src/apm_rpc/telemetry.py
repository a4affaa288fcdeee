"""Traces and metrics, sent by OTLP over HTTP. The standard OTEL_* variables configure it."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from opentelemetry import propagate, trace
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from apm_rpc.caller import current_caller

_BUCKET_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)


class Telemetry:
    def __init__(self, service: str) -> None:
        resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME") or f"agentpm-{service}"})
        self._traces = TracerProvider(resource=resource, shutdown_on_exit=False)
        if _has_endpoint("TRACES"):
            self._traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        readers = [PeriodicExportingMetricReader(OTLPMetricExporter())] if _has_endpoint("METRICS") else []
        self._metrics = MeterProvider(readers, resource, shutdown_on_exit=False)
        self._tracer = self._traces.get_tracer("agentpm")
        self._durations = self._metrics.get_meter("agentpm").create_histogram(
            "agentpm.call.duration", "s", "How long calls took", explicit_bucket_boundaries_advisory=_BUCKET_SECONDS
        )

    def span(self, kind: str, name: str, headers: Mapping[str, Any]) -> AbstractContextManager[object]:
        return self._tracer.start_as_current_span(
            name,
            propagate.extract(headers),
            trace.SpanKind.SERVER,
            {"agentpm.kind": kind, "agentpm.request_id": current_caller.get().request_id},
            record_exception=False,  # messages quote people's plans
            set_status_on_exception=False,
        )

    def record(self, kind: str, name: str, code: str, seconds: float) -> None:
        span = trace.get_current_span()
        span.set_attribute("agentpm.code", code)
        if code != "OK":
            span.set_status(trace.StatusCode.ERROR, code)
        self._durations.record(seconds, {"agentpm.kind": kind, "agentpm.call": name, "agentpm.code": code})

    def headers(self) -> list[tuple[str, str]]:
        carrier: dict[str, str] = {}
        propagate.inject(carrier)
        return list(carrier.items())

    def trace_id(self) -> str:
        span = trace.get_current_span().get_span_context()
        return trace.format_trace_id(span.trace_id) if span.is_valid else ""

    def close(self) -> None:
        self._traces.shutdown()
        self._metrics.shutdown()


def _has_endpoint(signal: str) -> bool:
    return any(os.environ.get(f"OTEL_EXPORTER_OTLP_{part}ENDPOINT") for part in ("", f"{signal}_"))
