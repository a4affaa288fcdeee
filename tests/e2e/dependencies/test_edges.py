import pytest

from tests.support.mcp_client import task
from tests.support.shapes import assert_shape

TOOL = "apm_dependencies"
TASK = {"id": "", "title": "", "description": "", "status": "", "priority": "", "dependencies": []}
EDITED = {
    "success": True,
    "data": {"task": TASK, "dependencyTask": TASK, "tasksPath": ""},
    "message": "",
    "memory": {"sessionId": "", "context": {"taskId": "", "dependsOn": "", "timestamp": ""}},
}


def test_an_edge_is_added_and_removed(agent):
    agent.write_plan(task("1"), task("2"))
    added = agent.call(TOOL, "add", id=1, dependsOn=2)
    assert_shape(added, EDITED)
    assert added["message"] == "Added dependency: Task 1 now depends on task 2"
    assert (added["data"]["task"]["dependencies"], added["data"]["dependencyTask"]["id"]) == (["2"], "2")
    assert added["data"]["tasksPath"] == str(agent.plan_file)
    assert agent.stored()["tasks"][0]["dependencies"] == ["2"]

    removed = agent.call(TOOL, "remove", id="1", dependsOn="2")
    assert_shape(removed, EDITED)
    assert removed["data"]["changed"]
    assert agent.stored()["tasks"][0]["dependencies"] == []


@pytest.mark.parametrize(
    ("action", "prerequisite", "says"),
    [("add", "1", "already depends"), ("remove", "3", "does not depend"), ("remove", "99", "does not depend")],
)
def test_asking_for_what_is_already_so_succeeds_and_writes_nothing(agent, action, prerequisite, says):
    agent.write_plan(task("1"), task("2", "1"), task("3"))
    before = agent.plan_file.read_bytes()
    reply = agent.call(TOOL, action, id="2", dependsOn=prerequisite)
    assert says in reply["message"]
    assert reply["data"]["changed"] is False
    assert agent.plan_file.read_bytes() == before


@pytest.mark.parametrize("action", ["validate", "fix", "schedule", "graph"])
def test_a_plan_that_is_absent_or_unreadable_is_an_error(agent, action):
    assert agent.error(TOOL, action)["code"] == "PLAN_NOT_FOUND"
    agent.write_plan(task("1"))
    agent.call(TOOL, action)
    agent.plan_file.write_text('{"tasks": [')
    assert agent.error(TOOL, action)["code"] == "PLAN_UNREADABLE"
    assert agent.plan_file.read_text() == '{"tasks": ['


def test_the_schema_is_small(server):
    [tool] = [tool for tool in server.request("list_tools").tools if tool.name == TOOL]
    assert len(tool.model_dump_json(by_alias=True, exclude_none=True)) < 1_150
