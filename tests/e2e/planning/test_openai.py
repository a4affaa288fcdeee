"""The planner `openai`, against a server on loopback."""

import json

import pytest

from tests.e2e.planning.steps import MODIFY, RESULT, ended, generate, start, titles
from tests.support.mcp_client import Agent, mcp_server
from tests.support.model_server import INPUT_TOKENS, KEY, OUTPUT_TOKENS, Status, Stream, new_task

GOOD = {"tasks": [new_task("t1", requirements=["N1"], details="Café\u2028bar")]}


@pytest.fixture(scope="module")
def _server(_model_server):
    with mcp_server(_model_server.shared_names, options=["--planner", "openai"]) as running:
        yield running


@pytest.fixture
def openai(_server, model, project):
    return Agent(_server, project)


def test_it_does_all_that_claude_does(openai, model):
    made = generate(openai)
    asked = len(model.asked)
    assert made["usage"] == {
        "model": "tiny-1",
        "inputTokens": INPUT_TOKENS * asked,
        "outputTokens": OUTPUT_TOKENS * asked,
    }
    later = [
        openai.data(MODIFY, "expand", id="1", num=2),
        openai.data(MODIFY, "update", id="2", prompt="Use queues"),
        openai.data("apm_complexity_node", model="other"),
    ]
    assert model.asked[-1].body["model"] == "other"
    model.script = [{"add": [new_task("more", "1")], "change": [], "obsolete": []}]
    later.append(openai.data("apm_plan", "revise", prompt="Add a task"))
    assert {result["generatedBy"] for result in (made, *later)} == {"openai"}
    assert (len(openai.get("1")["subtasks"]), openai.get("2")["details"]) == (2, "Now: Use queues")
    assert titles(openai.stored()["tasks"])[-1] == "Build more"
    for each in model.asked:
        wanted = {"name": each.shape, "strict": True, "schema": each.schema}
        assert each.body["response_format"] == {"type": "json_schema", "json_schema": wanted}
        assert "max_tokens" not in each.body


@pytest.mark.parametrize(
    "fault", [Status(503), Stream(GOOD, "cut"), Stream(GOOD, "reset"), Stream(GOOD, "overloaded"), "No JSON"], ids=repr
)
def test_a_passing_fault_is_retried(openai, model, fault):
    model.script = [fault, GOOD]
    assert generate(openai)["tasks"][0]["details"].startswith("Café\u2028bar")
    assert model.asked[0].body == model.asked[1].body


@pytest.mark.parametrize(
    ("fault", "reason", "said"),
    [
        (Stream("", "refusal"), "REFUSED", "declined"),
        (Stream('{"tasks": [', "max_tokens"), "TOO_LONG", "APM_MODEL_MAX_TOKENS"),
        (Status(401, message=f"Incorrect key {KEY}"), "BAD_KEY", "Check APM_MODEL_API_KEY"),
        (Status(404, message="No such model"), "UNKNOWN_MODEL", "Set APM_MODEL"),
        (Status(429, "insufficient_quota", "You exceeded your quota"), "SPEND_LIMIT", "billing"),
        (Status(307, headers={"location": "/v1/elsewhere/chat/completions"}), "REJECTED", "307"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lasting_fault_costs_one_request(openai, model, fault, reason, said):
    model.usual = fault
    error = openai.error(RESULT, operationId=ended(openai, start(openai))["operationId"])
    assert (error["details"]["reason"], len(model.asked)) == (reason, 1)
    assert said in error["message"]
    assert KEY not in json.dumps(error)


def test_a_server_that_takes_no_schema_is_told_it_in_words(model, project):
    model.script = [Status(400, message="This response_format type is unavailable")]
    with mcp_server(model.shared_names | {"APM_MODEL_MAX_TOKENS": "500"}) as server:
        assert generate(Agent(server, project))["generatedBy"] == "openai"
    assert ["response_format" in each.body for each in model.asked[:2]] == [True, False]
    assert model.asked[1].body["max_tokens"] == 500
