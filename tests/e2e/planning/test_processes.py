"""What only a server of its own can show: kill -9, the wait limit, settings, and what gets imported."""

from pathlib import Path

import grpc
import pytest

from apm_contracts.brief.v1.brief_service_pb2 import SubmitTasksRequest
from apm_contracts.brief.v1.brief_service_pb2_grpc import BriefServiceStub
from apm_contracts.common.v1.common_pb2 import PlanRef
from benchmarks.stdio_client import StdioClient
from tests.e2e.planning.steps import (
    CREATE,
    MODIFY,
    PRD,
    RESULT,
    STATUS,
    Gate,
    ended,
    generate,
    many_features,
    result_of,
    start,
)
from tests.support.commands import agentpm
from tests.support.mcp_client import Agent, mcp_server, task
from tests.support.services import eventually, running


def test_after_kill_9_generation_reads_as_interrupted_and_goes_on_from_what_was_finished(claude, model):
    document = many_features(15)
    model.script = [model.usual] * 3 + [gate := Gate()]
    with StdioClient(env=model.env) as doomed:
        arguments = {"projectRoot": str(claude.root), "content": document, "generate": True, "maxTasks": 15}
        operation = doomed.call(CREATE, **arguments).reply["operationId"]
        eventually(lambda: claude.call(STATUS, operationId=operation)["message"] == "Detailed 10 of 15 tasks")
        assert start(claude, document, maxTasks=15) == operation
    gate.opened.set()
    status = claude.call(STATUS, operationId=operation)
    assert (status["status"], status["interrupted"], claude.plan_file.exists()) == ("failed", True, False)
    assert claude.error(RESULT, operationId=operation)["details"]["interrupted"] is True
    assert len(model.asked) == 4
    assert len(generate(claude, document, maxTasks=15)["tasks"]) == len(claude.stored()["tasks"]) == 15
    assert model.shapes()[4:] == ["TaskDetails"]


def test_after_kill_9_a_forced_expand_all_does_not_redo_what_it_had_split(claude, model):
    claude.write_plan(task("1"), task("2"), task("3"))
    model.script = [model.usual, model.usual, gate := Gate()]
    with StdioClient(env=model.env | {"APM_WAIT_SECONDS": "0"}) as doomed:
        operation = doomed.call(MODIFY, projectRoot=str(claude.root), action="expand_all", force=True).reply
        eventually(lambda: claude.call(STATUS, operationId=operation["operationId"])["message"] == "Split 2 of 3 tasks")
    gate.opened.set()
    expanded = claude.data(MODIFY, "expand_all", force=True)["expandedTasks"]
    assert [[part["id"] for part in made["subtasks"]] for made in expanded] == [
        [f"{n}.{m}" for m in "123"] for n in "123"
    ]
    assert len(model.asked) == 4


def test_past_the_wait_limit_the_result_tool_gives_the_usual_reply_and_saves_the_reports(claude, model):
    claude.write_plan(task("1"))
    with mcp_server(model.env | {"APM_WAIT_SECONDS": "0.2"}) as server:
        hasty = Agent(server, claude.root)
        model.script = [gate := Gate()]
        running = hasty.call("apm_complexity_node", markdownOutput="docs/hard.md")
        assert (running["status"], running["nextAction"]) == ("running", "check_operation_status")
        gate.opened.set()
        data = result_of(claude, running["operationId"])["data"]
        assert Path(data["markdownOutputPath"]) == claude.root / "docs/hard.md"
        assert (claude.root / "docs/hard.md").read_text("utf-8") == data["formattedReport"]
        model.script = [gate := Gate()]
        left_behind = hasty.call(MODIFY, "expand", id="1")["operationId"]
    gate.opened.set()
    assert ended(claude, left_behind)["interrupted"] is True
    assert claude.get("1")["subtasks"] == []


def test_with_only_a_research_key_the_work_order_has_the_findings(agent, model):
    agent.write_plan(task("1"))
    keys = {name: value for name, value in model.env.items() if name.startswith("PERPLEXITY")}
    with mcp_server(keys) as server:
        order = Agent(server, agent.root).data(MODIFY, "expand", id="1", research=True)["workOrder"]
    assert "Version 9 is current" in order["context"]
    assert "https://docs.example.org/guide" in order["context"]


def test_the_sdk_is_imported_only_to_ask_a_model(agent, model):
    (agent.root / "prd.md").write_text("# Shop\n\n- [ ] Cart\n- [ ] Search\n")  # which is taken as written
    done = agentpm("plan", "prd.md", cwd=agent.root, env=model.env | {"PYTHONVERBOSE": "1"})
    assert "import 'pydantic_settings'" in done.stderr
    assert "import 'anthropic'" not in done.stderr


@pytest.mark.parametrize(("name", "value"), [("APM_MODEL_CONCURRENCY", "many"), ("ANTHROPIC_API_KEY", "“quoted”")])
def test_a_bad_setting_is_named_but_not_shown(project, model, name, value):
    (project / "prd.md").write_text(PRD)
    done = agentpm("plan", "prd.md", cwd=project, env=model.env | {name: value}, expect=2)
    assert name in done.stderr
    assert value not in done.stderr
    assert list(project.iterdir()) == [project / "prd.md"]


def test_a_submission_over_grpc_that_gives_no_check_time_waits_for_the_write(agent):
    request = SubmitTasksRequest(plan=PlanRef(root=str(agent.root)), tasks=[{"title": "Cart"}])
    with (
        running("task") as tasks,
        running("brief", {"APM_TASK_ADDR": tasks.address}) as brief,
        grpc.insecure_channel(brief.address) as channel,
    ):
        response = BriefServiceStub(channel).SubmitTasks(request, timeout=60)
    assert [each.title for each in response.difference.added] == [agent.get("1")["title"]] == ["Cart"]
