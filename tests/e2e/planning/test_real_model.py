"""Planning by a real model, through llama.cpp. It tests the plumbing and the repairs, not the quality of plans.

LLAMA_SERVER=/path/to/llama-server LLAMA_MODEL=/path/to/model.gguf pytest -s tests/e2e/planning/test_real_model.py
"""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
import pytest

from apm_brief.application.answers import NewTasks
from tests.e2e.planning.steps import MODIFY, RESULT, STATUS, is_valid, start
from tests.support.mcp_client import Agent, mcp_server
from tests.support.services import eventually

pytestmark = pytest.mark.skipif(not os.environ.get("LLAMA_MODEL"), reason="set LLAMA_MODEL to a GGUF file")
# A model this small must be pushed to end its texts and lists.
ENDINGS = {'",': 8, '.",': 10, '"],': 30, '"]': 30}


def bounded_schema():
    """llama.cpp ignores the request's schema, so it is started with this one. Bounds make a small model stop."""
    schema = NewTasks.model_json_schema(mode="serialization")
    schema["properties"]["tasks"] |= {"minItems": 3, "maxItems": 4}
    for field in schema["$defs"]["NewTask"]["properties"].values():
        if field["type"] == "array":
            field |= {"maxItems": 2, "items": {"type": "string", "maxLength": 3}}
        elif "enum" not in field:
            field["maxLength"] = 50
    return schema


@contextmanager
def llama_server(*options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [os.environ.get("LLAMA_SERVER", "llama-server"), "--model", os.environ["LLAMA_MODEL"], *options]
    command += ["--port", str(port), "--threads", "1", "--seed", "1", "--ctx-size", "4096"]

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health").is_success

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(is_up)
            yield url
        finally:
            server.kill()


@pytest.fixture
def llama(tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps(bounded_schema()))
    with llama_server("--no-jinja", "--json-schema-file", tmp_path / "schema.json") as url:
        yield {"ANTHROPIC_API_KEY": "unused", "ANTHROPIC_BASE_URL": url, "APM_MODEL_MAX_TOKENS": "1500"}


@pytest.mark.timeout(1000)
def test_the_planner_openai_holds_a_real_model_to_each_requests_schema(project):
    with llama_server() as url:
        tokens = {each: httpx.post(f"{url}/tokenize", json={"content": each}).json()["tokens"] for each in ENDINGS}
    biases = [word for each, ids in tokens.items() if len(ids) == 1 for word in ("-l", f"{ids[0]}+{ENDINGS[each]}")]
    with llama_server(*biases) as url:
        env = {"APM_MODEL": "local", "APM_MODEL_BASE_URL": url, "APM_MODEL_MAX_TOKENS": "250"}
        with mcp_server(env | {"APM_WAIT_SECONDS": "0"}, options=["--planner", "openai"]) as server:
            agent = Agent(server, project)
            agent.create("Sign in with an emailed link")
            operation = agent.call(MODIFY, "update", id="1", prompt="Links last an hour")
            while agent.call(STATUS, operationId=operation["operationId"])["status"] == "running":
                time.sleep(1)
            made = agent.call(RESULT, operationId=operation["operationId"])["data"]
    print(json.dumps(made, indent=1))
    assert (made["generatedBy"], made["usage"]["model"]) == ("openai", "local")
    assert min(made["usage"]["outputTokens"], made["usage"]["inputTokens"]) > 0


@pytest.mark.timeout(1000)
def test_a_real_models_answer_becomes_a_valid_plan_within_the_cap(llama, project):
    with mcp_server(llama) as server:
        agent = Agent(server, project)
        operation = start(agent, maxTasks=3)
        while agent.call(STATUS, operationId=operation)["status"] == "running":
            time.sleep(1)
        result = agent.call(RESULT, operationId=operation)
        assert is_valid(agent)
    print(json.dumps({key: result.get(key) for key in ("tasks", "usage", "warnings")}, indent=1))
    assert (result["generatedBy"], len(agent.stored()["tasks"])) == ("claude", 3)
    assert result["usage"]["outputTokens"] > 0
