"""Work in review, as a program that has the code reports on it."""

import pytest

from apm_contracts.dependency.v1.dependency_service_pb2 import ExplainTaskResponse
from apm_contracts.task.v1.landing_service_pb2 import Landing, ListUnlandedResponse, RecordLandingsResponse
from apm_contracts.task.v1.task_service_pb2 import GetNextTaskResponse
from apm_contracts.task.v1.work_service_pb2 import CompleteTaskResponse
from apm_errors import ApmError
from apm_gateway.toolkit.call import Call
from tests.support.mcp_client import task

FIRST, SECOND, SQUASH = "a" * 40, "b" * 40, "c" * 40


@pytest.fixture
def ask(agent, server):
    async def send(response, **fields):
        return await Call(server._gateway, "", {"projectRoot": str(agent.root)}, []).ask(response, **fields)

    return lambda response, **fields: server._runner.run(send(response, **fields))


def complete(ask, commit=FIRST, **more):
    ask(CompleteTaskResponse, id="1", force=True, text=commit, commit=commit, unlanded=True, target="main", **more)


def land(ask, commit=FIRST, landed_commit=SQUASH):
    landing = Landing(id="1", commit=commit, target="main", landed_commit=landed_commit)
    return [each.id for each in ask(RecordLandingsResponse, landings=[landing]).tasks]


def status(agent):
    return agent.data("apm_task", "get_single", id="1")["task"]["status"]


def ready(ask, *at_hand):
    """Give what `next` and `why` say of task 2, which must agree."""
    is_next = ask(GetNextTaskResponse, at_hand=at_hand).task.id == "2"
    assert is_next == (not ask(ExplainTaskResponse, id="2", at_hand=at_hand).blockers)
    return is_next


@pytest.mark.parametrize("needed", ["1", "1.1"])
def test_unlanded_work_meets_a_dependency_only_for_the_caller_that_has_it(agent, ask, needed):
    agent.write_plan(task("1", subtasks=[task("1.1", status="done")]), task("2", needed))
    complete(ask)
    assert [ready(ask), ready(ask, FIRST), ready(ask, SECOND), ready(ask)] == [False, True, False, False]
    assert "to be merged into main" in ask(GetNextTaskResponse).waiting_on.remedy
    assert [(each.id, each.needed) for each in ask(ListUnlandedResponse).work] == [("1", True)]
    assert [land(ask), land(ask)] == [["1"], []]
    assert (status(agent), ready(ask), list(ask(ListUnlandedResponse).work)) == ("done", True, [])


def test_landed_work_still_waits_for_its_approval(agent, ask):
    agent.write_plan(task("1"), task("2", "1"))
    complete(ask, review=True)
    assert not ready(ask, FIRST)
    land(ask)
    assert (status(agent), ready(ask, FIRST)) == ("review", False)
    agent.call("apm_work", "approve", id="1")
    assert status(agent) == "done"


def test_approved_work_still_waits_to_land(agent, ask):
    agent.write_plan(task("1"), task("2", "1"))
    complete(ask, review=True)
    agent.call("apm_work", "approve", id="1")
    assert (status(agent), ready(ask), ready(ask, FIRST)) == ("review", False, True)
    land(ask)
    assert status(agent) == "done"


def test_the_landing_of_work_that_was_sent_back_is_passed_over(agent, ask):
    agent.write_plan(task("1"))
    complete(ask)
    agent.call("apm_work", "reopen", id="1", text="Not this way")
    assert land(ask) == []
    complete(ask, SECOND)
    assert (land(ask), status(agent)) == ([], "review")
    with pytest.raises(ApmError, match="landed_commit"):
        land(ask, SECOND, "")
    assert land(ask, SECOND) == ["1"]


@pytest.mark.parametrize("needed", ["1", "1.1"])
def test_a_packet_names_the_commit_that_reported_work_landed_as(agent, ask, needed):
    agent.write_plan(task("1", subtasks=[task("1.1", status="done")]), task("2", needed))
    complete(ask)
    land(ask)
    assert f"It landed as commit `{SQUASH}`" in agent.data("apm_work", "claim", agent="ana", id="2")["context"]


def test_work_that_is_sent_back_says_which_of_its_reports_landed(agent, ask):
    def reports():
        agent.data("apm_work", "reopen", id="1", text="Wrong port")
        context = agent.data("apm_work", "claim", agent="ana", id="1")["context"]
        return [(FIRST in line, SQUASH in line) for line in context.splitlines() if "completion by" in line]

    agent.write_plan(task("1"))
    complete(ask)
    land(ask)
    assert reports() == [(True, True)]
    complete(ask, SECOND)
    assert reports() == [(False, False), (True, True)]
