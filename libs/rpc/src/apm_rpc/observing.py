"""Records each call that a server answers. Outside `observing`, as in the embedded mode, it records nothing."""

import logging
import os
import sys
import time
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from apm_errors import ApmError, Code
from apm_rpc.caller import current_caller

if TYPE_CHECKING:
    from apm_rpc.telemetry import Telemetry

log = logging.getLogger(__name__)

_LEVELS = ("debug", "info", "warning", "error")


class _Observer:
    def __init__(self, telemetry: "Telemetry | None") -> None:
        self.telemetry = telemetry

    @contextmanager
    def observed(self, kind: str, name: str, headers: Mapping[str, Any]) -> Iterator[None]:
        started, code = time.perf_counter(), "OK"
        with self.telemetry.span(kind, name, headers) if self.telemetry else nullcontext():
            try:
                yield
            except ApmError as error:
                code = error.code
                raise
            except BaseException as error:
                code = Code.INTERNAL if isinstance(error, Exception) else "CANCELLED"
                raise
            finally:
                seconds = time.perf_counter() - started
                if self.telemetry:
                    self.telemetry.record(kind, name, code, seconds)
                facts = {"call": name, "code": code, "ms": round(seconds * 1000, 1)}
                log.log(logging.ERROR if code == Code.INTERNAL else logging.INFO, kind, extra=facts)


_observer: _Observer | None = None


def observed(kind: str, name: str, headers: Mapping[str, Any] | None = None) -> AbstractContextManager[None]:
    """Wrap a call of some `kind`, "rpc" or "tool". Its headers may name a trace to continue."""
    return _observer.observed(kind, name, headers or {}) if _observer else nullcontext()


def trace_headers() -> list[tuple[str, str]]:
    return _observer.telemetry.headers() if _observer and _observer.telemetry else []


@contextmanager
def observing(service: str) -> Iterator[None]:
    """Log as JSON on stderr and, if an OpenTelemetry endpoint is set, send traces and metrics to it."""
    global _observer
    _log_as_json(service)
    with ExitStack() as stack:
        telemetry = _telemetry(service)
        if telemetry:
            stack.callback(telemetry.close)
        _observer = _Observer(telemetry)
        try:
            yield
        finally:
            _observer = None


def _telemetry(service: str) -> "Telemetry | None":
    if not any(os.environ.get(f"OTEL_EXPORTER_OTLP_{signal}ENDPOINT") for signal in ("", "TRACES_", "METRICS_")):
        return None
    try:
        from apm_rpc.telemetry import Telemetry
    except ImportError:
        log.warning("An OpenTelemetry endpoint is set, but nothing will be sent. Install the extra `telemetry`.")
        return None
    return Telemetry(service)


def _log_as_json(service: str) -> None:
    import structlog

    level = os.environ.get("APM_LOG_LEVEL", "").strip().lower() or "info"
    if level not in _LEVELS:
        raise ApmError(Code.INVALID_ARGUMENT, f"APM_LOG_LEVEL is {level!r}. Set it to one of {', '.join(_LEVELS)}.")

    def add_context(_logger: object, _method: str, line: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
        caller = current_caller.get()
        trace_id = _observer.telemetry.trace_id() if _observer and _observer.telemetry else ""
        context = {"service": service, "request_id": caller.request_id, "actor": caller.actor, "trace_id": trace_id}
        line.update({name: value for name, value in context.items() if value})
        return line

    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.processors.TimeStamper(fmt="iso", key="time"),
                structlog.stdlib.add_log_level,
                structlog.stdlib.ExtraAdder(),
                add_context,
                structlog.processors.format_exc_info,
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.JSONRenderer(),
            ]
        )
    )
    # Libraries stay at warning: below it, HTTP clients log whole URLs, and signed ones are secrets.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for package in ("apm_rpc", "apm_launcher", "apm_gateway"):
        logging.getLogger(package).setLevel(level.upper())
