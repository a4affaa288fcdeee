"""Logs, traces and metrics."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.http_client import remote_agent
from tests.support.services import eventually, running


def test_one_request_id_is_in_the_log_of_every_hop(deployment, remote, name):
    remote.create("A private title")
    with deployment.agent(name, headers={"x-request-id": name}) as agent:
        agent.call("apm_dependencies", "validate")
    calls = {"gateway": "apm_dependencies", "dependency": "DependencyService/ValidateGraph"}
    for service, call in (calls | {"task": "TaskService/StreamGraph"}).items():
        [line] = eventually(lambda: deployment.servers[service].logged(request_id=name))  # noqa: B023
        assert (line["service"], line["call"], line["code"], line["level"]) == (service, call, "OK", "info")
        assert line["actor"].startswith("admin (")
        assert {"time", "ms"} <= set(line)


def test_logs_are_all_json_and_hold_no_secret_and_no_text_of_a_plan(deployment, remote, plane_team):
    remote.create("A private title")
    remote.call("plane_whoami")
    for server in deployment.servers.values():
        for line in list(server.lines):
            assert json.loads(line)["event"]
            assert not any(secret in line for secret in (deployment.tokens.admin, plane_team.key, "A private title"))


@pytest.fixture
def collector():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received[self.path].append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received = {"/v1/traces": [], "/v1/metrics": []}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def attributes(holder):
    return {pair.key: pair.value.string_value for pair in holder.attributes}


def test_a_trace_runs_through_every_hop_and_calls_are_counted(collector, tmp_path):
    endpoint = f"http://127.0.0.1:{collector.server_port}"
    settings = {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, "APM_DATA_DIR": tmp_path, "NO_PROXY": "127.0.0.1"}
    trace_id = "ab" * 16
    with (
        running("task", settings) as task,
        running("gateway", settings | {"APM_TASK_ADDR": task.address}) as gateway,
        remote_agent(f"{gateway.address}/mcp/shop", headers={"traceparent": f"00-{trace_id}-{'cd' * 8}-01"}) as agent,
    ):
        agent.create()
        agent.error("apm_task", "get_single", id="9")
    spans = {
        (attributes(group.resource)["service.name"], span.name): span
        for body in collector.received["/v1/traces"]
        for group in ExportTraceServiceRequest.FromString(body).resource_spans
        for span in group.scope_spans[0].spans
    }
    tool, rpc = spans["agentpm-gateway", "apm_task_modify"], spans["agentpm-task", "TaskService/ApplyChanges"]
    assert tool.trace_id.hex() == rpc.trace_id.hex() == trace_id
    assert rpc.parent_span_id == tool.span_id
    assert spans["agentpm-task", "TaskService/GetTask"].status.message == "TASK_NOT_FOUND"
    assert len(task.logged(trace_id=trace_id)) == 2
    counts = {
        (attributes(point)["agentpm.call"], attributes(point)["agentpm.code"]): point.count
        for body in collector.received["/v1/metrics"]
        for group in ExportMetricsServiceRequest.FromString(body).resource_metrics
        for point in group.scope_metrics[0].metrics[0].histogram.data_points
    }
    assert counts == {
        ("apm_task_modify", "OK"): 1,
        ("TaskService/ApplyChanges", "OK"): 1,
        ("apm_task", "TASK_NOT_FOUND"): 1,
        ("TaskService/GetTask", "TASK_NOT_FOUND"): 1,
    }


def test_the_embedded_mode_loads_none_of_what_servers_need(agent):
    agent.create()
    command = [sys.executable, "-X", "importtime", "-m", "apm_launcher", "list", "--project", agent.root]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "apm_rpc.client" in loaded
    unwanted = {"structlog", "opentelemetry", "tenacity", "uvicorn", "psycopg", "apm_rpc.tokens", "apm_rpc.replicas"}
    assert not loaded & {*unwanted, "grpc", "pydantic"}
