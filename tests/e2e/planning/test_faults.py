"""Each fault ends in a valid result, with any repair reported, or in a clear error with nothing written."""

import json
import time
from email.utils import formatdate

import pytest

from tests.e2e.planning.steps import MODIFY, RESULT, ended, generate, is_valid, start, titles, warned
from tests.support.mcp_client import task
from tests.support.model_server import KEY, Status, Stream, new_task

GOOD = {"tasks": [new_task("t1", requirements=["N1", "N2"]), new_task("t2", "t1", requirements=["N3", "N4"])]}
AT_ONCE = {"retry-after": "0"}


def failure(claude):
    operation = start(claude)
    status = ended(claude, operation)
    error = claude.error(RESULT, operationId=operation)
    assert (status["status"], error["code"], error["message"]) == ("failed", "OPERATION_FAILED", status["message"])
    assert [path.name for path in claude.plan_file.parent.iterdir()] == [".state"]
    return status["error"]


@pytest.mark.parametrize("wrapping", ["```json\n%s\n```", 'Here is {"what": "you asked for"}:\n%s\nAnything {else}?'])
def test_fenced_or_prefaced_json(claude, model, wrapping):
    model.script = [wrapping % json.dumps(GOOD, indent=1)]
    result = generate(claude)
    assert titles(result["tasks"]) == ["Build t1", "Build t2"]
    assert warned(result, "ANSWER_UNWRAPPED")


@pytest.mark.parametrize(
    "fault",
    [
        Stream(GOOD, "cut"),
        Stream(GOOD, "reset"),
        Stream(GOOD, "overloaded"),
        Stream(GOOD, "schema_enforcement_failed"),
        Status(529, "overloaded_error", headers=AT_ONCE),
        "I would rather chat.",
    ],
    ids=["truncated", "reset", "529 in mid-stream", "schema not enforced", "529", "no JSON"],
)
def test_a_passing_fault_is_retried(claude, model, fault):
    model.script = [fault, GOOD]
    assert titles(generate(claude)["tasks"]) == titles(claude.stored()["tasks"]) == ["Build t1", "Build t2"]
    assert len(model.asked) == 2


@pytest.mark.parametrize(
    ("fault", "code", "said", "requests"),
    [
        (Stream("", "refusal"), "MODEL_FAILED", "declined", 1),
        (Stream('{"tasks": [', "max_tokens"), "MODEL_FAILED", "APM_MODEL_MAX_TOKENS", 1),
        (Status(401, "authentication_error", f"invalid key {KEY}"), "MODEL_FAILED", "ANTHROPIC_API_KEY", 1),
        (Status(404, "not_found_error", "model: gone"), "MODEL_FAILED", "APM_MODEL", 1),
        (Status(429, "rate_limit_error", headers=AT_ONCE), "RATE_LIMITED", "4 attempts", 4),
        (Status(429, "rate_limit_error", headers={"retry-after": "3600"}), "RATE_LIMITED", "in 3,600 s", 1),
        (Stream(GOOD, "cut"), "MODEL_FAILED", "broke off", 4),
        ({"tasks": []}, "MODEL_FAILED", "not in the shape", 2),
        ({"tasks": [new_task("t1", title=" ")]}, "MODEL_FAILED", "tasks.0.title", 2),
    ],
    ids=["refusal", "too long", "bad key", "retired model", "429", "429 for an hour", "truncated", "empty", "untitled"],
)
def test_a_lasting_fault_is_a_clear_error_and_a_repeat_recovers(claude, model, fault, code, said, requests):
    model.usual = fault
    error = failure(claude)
    assert (error["code"], len(model.asked)) == (code, requests)
    assert said in error["message"]
    assert KEY not in json.dumps(error)
    model.reset()
    assert generate(claude)["addedCount"] == 4


def test_a_redirect_is_reported_and_the_key_does_not_follow_it(claude, model):
    model.usual = Status(307, headers={"location": model.env["ANTHROPIC_BASE_URL"] + "/elsewhere"})
    error = failure(claude)
    assert [asked.path for asked in model.asked] == ["/v1/messages"]
    assert (error["code"], "307" in error["message"]) == ("MODEL_FAILED", True)


def test_retry_after_is_honoured_in_seconds(claude, model):
    model.script = [Status(429, "rate_limit_error", headers={"retry-after": "1.5"})]
    generate(claude)
    assert model.asked[1].at - model.asked[0].at >= 1.5


def test_retry_after_is_read_as_a_date(claude, model):
    model.usual = Status(429, "rate_limit_error", headers={"retry-after": formatdate(time.time() + 7200, usegmt=True)})
    assert 7000 < failure(claude)["details"]["retryAfterSeconds"] <= 7200


def test_cycles_unknown_and_repeated_ids_are_repaired(claude, model):
    tasks = [
        new_task("t1", "t3", requirements=["N1", "N99"]),
        new_task("t2", "t1", "t2", "t77", priority="URGENT"),
        new_task("t3", "t2"),
        new_task("t3", "t1", title="Again"),
    ]
    model.script = [{"tasks": tasks}]
    result = generate(claude)
    assert [task["dependencies"] for task in result["tasks"]] == [[], ["1"], ["2"], ["1"]]
    repairs = warned(result, "PLAN_REPAIRED")
    assert all(
        told in repairs for told in ("t1 -> t3 -> t2 -> t1", "t2 -> t2", "'t77'", "'N99'", "repeats", "'urgent'")
    )
    assert is_valid(claude)


def test_tasks_that_cite_no_requirement_are_still_not_added_twice(claude, model):
    model.script = [{"tasks": [new_task("t1", requirements=["nonsense"])]}]
    assert warned(generate(claude), "REQUIREMENTS_UNCOVERED")
    again = generate(claude)
    assert (again["addedCount"], titles(again["tasks"]), model.shapes()) == (0, ["Build t1"], ["NewTasks", "Repair"])


@pytest.mark.parametrize("cap", [1, 3])
def test_too_many_tasks_are_grouped_under_the_cap(claude, model, cap):
    model.script = [{"tasks": [new_task(f"t{n}", *[f"t{n - 1}"][: n - 1], requirements=["N1"]) for n in range(1, 7)]}]
    result = generate(claude, maxTasks=cap)
    *kept, group = result["tasks"]
    assert len(result["tasks"]) == cap
    assert titles([*kept, *group["subtasks"]]) == [f"Build t{n}" for n in range(1, 7)]
    assert f"the cap is {cap}" in warned(result, "PLAN_REPAIRED")
    assert is_valid(claude)


@pytest.mark.parametrize(
    ("tool", "action", "arguments"),
    [
        (MODIFY, "expand", {"id": "1", "research": True}),
        (MODIFY, "expand_all", {"research": True}),
        (MODIFY, "update", {"id": "1", "prompt": "More", "researchOnly": True}),
        ("apm_complexity_node", None, {"research": True}),
    ],
)
def test_research_needs_its_key(agent, tool, action, arguments):
    agent.write_plan(task("1"))
    error = agent.error(tool, action, **arguments)
    assert (error["code"], error["details"]) == ("NOT_CONFIGURED", {"variable": "PERPLEXITY_API_KEY"})


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (Status(401), "PERPLEXITY_API_KEY"),
        (Status(429, headers=AT_ONCE), "limiting"),
        ({"status": "failed", "error": {"message": "No index today"}}, "No index today"),
        ({"status": "completed", "output": 5}, "unusable"),
    ],
)
def test_failed_research_is_an_error_and_not_a_quiet_substitute(claude, model, fault, said):
    claude.write_plan(task("1"))
    model.usual = fault
    assert said in claude.error(MODIFY, "expand", id="1", research=True)["message"]
    assert (set(model.shapes()), claude.get("1")["subtasks"]) == ({"Research"}, [])


def test_a_gateway_that_counts_no_tokens(claude, model):
    model.script = [Stream(GOOD, has_usage=False)]
    result = generate(claude)
    assert (result["addedCount"], result["usage"]["inputTokens"], result["usage"]["outputTokens"]) == (2, 0, 0)
