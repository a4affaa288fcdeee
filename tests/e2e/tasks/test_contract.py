"""Each reply has every key of the contract's example, with its type."""

import pytest

from tests.support.mcp_client import task
from tests.support.shapes import assert_shape

ROW = {"id": "1", "title": "", "description": "", "status": "", "priority": "", "dependencies": []}
WHOLE = ROW | {"details": "", "testStrategy": ""}
SUBTASK = {"id": "1.1", "title": "", "description": "", "status": "", "details": "", "dependencies": []}
STATS = dict.fromkeys(
    ["totalTasks", "completedTasks", "pendingTasks", "inProgressTasks", "taskCompletionPercentage"], 0
)
LIST = {"tasks": [ROW], "stats": STATS, "filter": ""}
WHERE = {"projectRoot": "", "timestamp": ""}


@pytest.fixture(autouse=True)
def _plan(agent):
    agent.write_plan(task("1", priority="high", subtasks=[task("1.1")]), task("2", "1"), task("3"))


@pytest.mark.parametrize(
    ("action", "arguments", "data", "query", "context"),
    [
        ("get_all", {"status": "pending"}, LIST, {"status": "", "withSubtasks": False}, WHERE),
        ("filter_by_status", {"status": "pending"}, LIST, {"status": "", "withSubtasks": False}, WHERE),
        ("filter_by_priority", {"priority": "high"}, LIST, {"priority": "", "withSubtasks": False}, WHERE),
        ("get_single", {"id": "2"}, {"task": ROW | {"dependencies": [""], "details": ""}}, {"id": ""}, WHERE),
        (
            "get_next",
            {"priority": "high"},
            {"nextTask": ROW, "allTasks": [{"id": "", "title": "", "status": ""}]},
            {"priority": "", "containsText": None},
            {"taskCount": 0, "readyTaskCount": 0, "timestamp": ""},
        ),
    ],
)
def test_apm_task(agent, action, arguments, data, query, context):
    memory = {"sessionId": "", "context": {"lastQuery": {"action": "", **query}, **context}}
    reply = agent.call("apm_task", action, **arguments)
    assert_shape(reply, {"success": True, "data": data, "message": "", "memory": memory})
    assert reply["memory"]["context"]["lastQuery"].items() >= {"action": action, **arguments}.items()


@pytest.mark.parametrize(
    ("action", "arguments", "data"),
    [
        ("create", {"title": "New", "dependencies": "1,2"}, {"task": WHOLE | {"dependencies": [""]}}),
        ("update", {"id": "1", "title": "Other"}, {"task": WHOLE}),
        ("update_status", {"id": "1", "status": "done"}, {"updatedTasks": [{"id": "", "title": "", "status": ""}]}),
        ("delete", {"id": "3"}, {"removedTask": WHOLE}),
        ("add_subtask", {"id": "1", "title": "Part"}, {"task": WHOLE | {"subtasks": [SUBTASK]}}),
        ("add_subtask", {"id": "1", "taskId": "3"}, {"task": WHOLE | {"subtasks": [SUBTASK]}}),
        ("remove_subtask", {"id": "1.1"}, {"task": WHOLE | {"subtasks": []}}),
        ("remove_subtask", {"id": "1.1", "convert": True}, {"task": WHOLE | {"subtasks": []}}),
        ("clear_subtasks", {"id": "1"}, {"updatedTasks": [WHOLE]}),
    ],
)
def test_apm_task_modify(agent, action, arguments, data):
    example = {
        "success": True,
        "data": data,
        "message": "",
        "userCommunication": {"message": ""},
        "agentInstructions": "",
    }
    assert_shape(agent.call("apm_task_modify", action, **arguments), example)


def test_apm_task_generate(agent):
    data = {"success": True, "taskCount": 0, "artifactsDir": "", "tasksPath": ""}
    example = {"success": True, "data": data, "message": "", "context": {"timestamp": "", "taskCount": 0}}
    assert_shape(agent.call("apm_task_generate"), example)
