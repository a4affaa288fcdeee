"""Each argument of the planning tools: its default, what it changes, and how a bad value is refused."""

import json
from pathlib import Path

import pytest

from apm_contracts.operations.v1.operation_pb2 import StoredOperation
from tests.e2e.planning.steps import COMPLEXITY, CREATE, MODIFY, PRD, RESULT, STATUS, ended, result_of, start, titles
from tests.support.mcp_client import task
from tests.support.model_server import Status

REPORTS = "apm-artifacts/resources/reports"
ON_A_PLAN = [
    (MODIFY, {"action": "expand", "id": "1"}),
    (MODIFY, {"action": "expand_all"}),
    (MODIFY, {"action": "update", "id": "1", "prompt": "More"}),
    (COMPLEXITY, {}),
]
EVERY_CALL = [*ON_A_PLAN, (CREATE, {}), *((tool, {"operationId": "project-brief-1"}) for tool in (STATUS, RESULT))]


@pytest.mark.parametrize(("tool", "arguments"), EVERY_CALL)
def test_project_root_is_required_and_absolute(server, tool, arguments):
    for root in ({}, {"projectRoot": "relative/path"}):
        error = server.error(tool, **root, **arguments)
        assert (error["code"], "projectRoot" in error["message"]) == ("INVALID_ARGUMENT", True)


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        (CREATE, {"stage": "budget"}, "project_overview"),
        (CREATE, {"exportFormat": "pdf"}, "markdown"),
        (CREATE, {"maxTasks": "many"}, "maxTasks"),
        (CREATE, {"response": {"text": "yes"}}, "response"),
        (CREATE, {"input": ["prd.md"]}, "input"),
        (CREATE, {"sessionId": {}}, "sessionId"),
        *((tool, given, "operationId") for tool in (STATUS, RESULT) for given in ({}, {"operationId": ""})),
        *((COMPLEXITY, {"threshold": given}, "threshold") for given in (0, 11, "high")),
        (COMPLEXITY, {"research": "perhaps"}, "research"),
        (COMPLEXITY, {"file": "../other.json"}, "outside"),
        (MODIFY, {"action": "expand"}, "id"),
        (MODIFY, {"action": "update", "prompt": "More"}, "id"),
        (MODIFY, {"action": "update", "id": "1"}, "prompt"),
        *((MODIFY, {"action": "expand_all", "num": given}, "num") for given in (0, 51, 2.5)),
        (MODIFY, {"action": "expand", "id": "1", "force": "perhaps"}, "force"),
    ],
)
def test_a_bad_value_is_named_and_changes_nothing(agent, tool, arguments, named):
    error = agent.error(tool, **arguments)
    assert (error["code"], named in error["message"]) == ("INVALID_ARGUMENT", True), error
    assert list(agent.root.iterdir()) == []


@pytest.mark.parametrize(("tool", "arguments"), ON_A_PLAN)
def test_file_names_the_plan_which_must_exist(claude, tool, arguments):
    assert claude.error(tool, file="other.json", **arguments)["code"] == "PLAN_NOT_FOUND"
    claude.write_plan(task("1"))
    before = claude.plan_file.read_bytes()
    (claude.root / "other.json").write_bytes(before)
    claude.call(tool, file="other.json", **arguments)
    [changed] = json.loads((claude.root / "other.json").read_bytes())["tasks"]
    assert changed.get("subtasks") or changed.get("details") or changed["apm"]["complexity"]
    assert claude.plan_file.read_bytes() == before


@pytest.mark.parametrize(("tool", "arguments"), ON_A_PLAN)
def test_a_model_that_fails_changes_nothing(claude, model, tool, arguments):
    claude.write_plan(task("1"))
    before = claude.plan_file.read_bytes()
    model.usual = Status(400, "invalid_request_error")
    assert claude.error(tool, **arguments)["code"] == "MODEL_FAILED"
    assert (claude.plan_file.read_bytes(), (claude.root / REPORTS).exists()) == (before, False)


@pytest.mark.parametrize("skip", [None, False, True])
@pytest.mark.parametrize(("tool", "arguments"), ON_A_PLAN[:3])
def test_task_files_are_written_unless_skipped_and_research_is_off(claude, model, tool, arguments, skip):
    claude.write_plan(task("1"))
    claude.call(tool, **arguments, **({} if skip is None else {"skipGenerate": skip}))
    assert claude.get("1")["details" if arguments["action"] == "update" else "subtasks"]
    assert (claude.root / "apm-artifacts/task_001.md").exists() == (not skip)
    assert "Research" not in model.shapes()


def test_update_needs_a_task_that_exists(claude, model):
    claude.write_plan(task("1"))
    assert claude.error(MODIFY, "update", id="9", prompt="More")["code"] == "TASK_NOT_FOUND"
    assert model.asked == []


def test_expand_all_takes_prompt_research_and_force_and_makes_three_by_default(claude, model):
    claude.write_plan(task("1", subtasks=[task("1.1")]))
    assert claude.data(MODIFY, "expand_all")["expandedTasks"] == []
    [split] = claude.data(MODIFY, "expand_all", prompt="Mind the retries", research=True, force=True)["expandedTasks"]
    assert titles(split["subtasks"]) == ["Build s1", "Build s2", "Build s3"]
    assert (model.shapes(), model.asked[1].section("request")) == (["Research", "Subtasks"], "Mind the retries")
    assert "https://docs.example.org/guide" in split["details"]


def test_complexity_by_default(claude, model):
    claude.write_plan(task("1", title="Easy"), task("2", title="Hard"), task("3", title="Just"))
    model.script = [{"scores": [{"taskId": name, "complexity": n} for name, n in zip("123", (4, 9, 5), strict=True)]}]
    reply = claude.call(COMPLEXITY)
    data, metadata = reply["data"], reply["data"]["report"]["metadata"]
    assert (model.shapes(), model.asked[0].body["model"]) == (["Scores"], "claude-sonnet-5-6")
    assert (metadata["threshold"], metadata["totalTasks"], metadata["averageComplexity"]) == (5, 3, 6)
    assert reply["message"] == "Analyzed 3 tasks and identified 2 complex tasks that should be broken down."
    paths = [claude.root / REPORTS / f"task-complexity-report.{suffix}" for suffix in ("json", "md")]
    assert [Path(data["jsonOutputPath"]), Path(data["markdownOutputPath"])] == paths
    assert data["formattedReport"] in reply["userCommunication"]["message"]
    assert data["formattedReport"].partition("## Recommendations")[2].splitlines()[-2:] == [
        "- Task 2: Hard (Complexity: 9/10)",
        "- Task 3: Just (Complexity: 5/10)",
    ]


def test_reports_go_where_they_are_asked_to_in_folders_that_are_made(agent):
    agent.write_plan(task("1"))
    data = agent.data(COMPLEXITY, output="a/b/scores.json", markdownOutput="c/d/scores.md")
    assert json.loads((agent.root / "a/b/scores.json").read_bytes())["tasks"] == data["report"]["tasks"]
    assert (agent.root / "c/d/scores.md").read_text("utf-8") == data["formattedReport"]
    assert not (agent.root / REPORTS).exists()


@pytest.mark.parametrize("name", ["output", "markdownOutput"])
@pytest.mark.parametrize("path", ["taken/report", "x" * 300], ids=["folder", "file"])
def test_a_report_that_cannot_be_written(agent, name, path):
    agent.write_plan(task("1"))
    (agent.root / "taken").write_text("Mine")
    assert agent.error(COMPLEXITY, **{name: path})["code"] == "WRITE_FAILED"
    assert (agent.root / "taken").read_text() == "Mine"


def test_an_interview_says_what_to_do_at_each_step(agent):
    (agent.root / "brief.json").write_text(json.dumps({"title": "Shop", "description": "Sells", "features": ["Cart"]}))
    first = agent.call(CREATE, input="brief.json")
    assert (first["message"], first["stage"]) == ("Project brief interview started", "goals_and_stakeholders")
    assert agent.call(CREATE, input="brief.json")["sessionId"] != first["sessionId"]
    turn = agent.call(CREATE, sessionId=first["sessionId"], response="Sell more")
    assert (turn["nextAction"], turn["sessionId"] in turn["suggestedCommand"]) == ("respond_to_question", True)
    assert turn["metadata"]["userCommunication"]["suggestedResponse"] == turn["question"]
    started = agent.call(CREATE, sessionId=first["sessionId"], stage="review", response="yes")
    assert (started["status"], started["isComplete"]) == ("completed", True)
    status = ended(agent, started["operationId"])
    assert status["suggestedCommand"] == f"{RESULT} --operationId={started['operationId']}"
    assert status["createdAt"] <= status["updatedAt"] == status["completedAt"]
    result = result_of(agent, started["operationId"])
    assert (result["message"], result["nextAction"]) == ("Task generation completed successfully", "view_tasks")
    assert (result["suggestedCommand"], titles(result["tasks"])) == ("apm_task --action=get_all", ["Cart"])


def test_a_failed_operation_says_what_went_wrong_and_how_to_go_on(claude, model):
    model.usual = Status(401, "authentication_error")
    status = ended(claude, start(claude))
    assert (status["status"], status["nextAction"], status["interrupted"]) == ("failed", "repeat_the_call", False)
    assert "ANTHROPIC_API_KEY" in status["metadata"]["userCommunication"]["suggestedResponse"]
    assert claude.error(RESULT, operationId=status["operationId"])["details"]["cause"] == "MODEL_FAILED"


def test_an_operation_that_cannot_be_read_is_an_error(agent):
    operation = ended(agent, start(agent, PRD))["operationId"]
    next(agent.root.rglob(f"{operation}.pb")).write_bytes(StoredOperation(version=2).SerializeToString())
    assert [agent.error(tool, operationId=operation)["code"] for tool in (STATUS, RESULT)] == ["FORMAT_TOO_NEW"] * 2
