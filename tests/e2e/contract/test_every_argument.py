"""Each optional argument makes the difference that it should, and none is advertised without a test."""

import ast
from datetime import UTC, datetime
from pathlib import Path

import pytest

from apm_gateway.toolkit.catalog import all_tools
from tests.e2e.contract.calls import BY_ACTION, CALLS, HELD, start_plan
from tests.support.paths import ROOT


def ids(key):
    return lambda data: "".join(row["id"] for row in data[key])


def field(*path):
    def look(value):
        for key in path:
            value = value[key] if isinstance(key, int) else value.get(key)
        return value

    return look


def minutes_left(data):
    claim = data.get("claim") or data["task"]["claim"]
    return round((datetime.fromisoformat(claim["expiresAt"]) - datetime.now(UTC)).total_seconds() / 600) * 10


def nested(data):
    return [each["id"] for each in data["tasks"][0].get("subtasks", ())]


TEXTS = ("description", "details", "testStrategy")
NOTE = ("stored", "notes", -1)  # replies to a holder don't repeat the task, so it is read afterwards
# Action, the argument and any that it goes with, where to look, and what is there without it and with it.
# A code in capitals is that of a failure.
EFFECTS = [
    ("get_all", {"status": "done"}, ids("tasks"), "123456", "4"),
    ("get_all", {"priority": "low"}, ids("tasks"), "123456", "3"),
    ("get_all", {"containsText": "INVOICE"}, ids("tasks"), "123456", "3"),
    ("get_all", {"ready": True}, ids("tasks"), "123456", "13"),
    ("get_all", {"agent": "ana"}, ids("tasks"), "123456", "5"),
    *(
        row
        for given in ({"labels": ["UI"]}, {"document": "bills"})
        for row in (
            ("get_all", given, ids("tasks"), "123456", "3"),
            ("get_next", given, field("nextTask", "id"), "1", "3"),
            ("claim", given, field("task", "id"), "1", "3"),
        )
    ),
    *(
        (action, {name: value}, field(key, name), None, value)
        for action, key in (("create", "task"), ("add_subtask", "subtask"), ("update", "task"))
        for name, value in {"files": ["a.{js,ts}"], "type": "bug", "discoveredFrom": "4"}.items()
    ),
    ("create", {"labels": ["api"]}, field("task", "labels"), None, ["api"]),
    ("add_subtask", {"labels": ["api"]}, field("subtask", "labels"), None, ["api"]),
    ("update", {"labels": ["api"]}, field("task", "labels"), ["ui"], ["api"]),
    ("get_all", {"limit": 1}, ids("tasks"), "123456", "1"),
    ("filter_by_status", {"limit": 1}, ids("tasks"), "1236", "1"),
    ("filter_by_priority", {"limit": 1}, ids("tasks"), "12", "1"),
    *(
        (action, {"withSubtasks": True}, nested, [], ["1.1", "1.2"])
        for action in ("get_all", "filter_by_status", "filter_by_priority")
    ),
    ("get_next", {"priority": "low"}, field("nextTask", "id"), "1", "3"),
    ("get_next", {"containsText": "INVOICE"}, field("nextTask", "id"), "1", "3"),
    *(("create", {name: "Text"}, field("task", name), "", "Text") for name in TEXTS),
    ("create", {"priority": "low"}, field("task", "priority"), "medium", "low"),
    ("create", {"status": "deferred"}, field("task", "status"), "pending", "deferred"),
    ("create", {"dependencies": "1,2,3"}, field("task", "dependencies"), [], ["1", "2", "3"]),
    ("update", {"title": "Other"}, field("task", "title"), "INVALID_ARGUMENT", "Other"),
    *(("update", {name: "Text", "id": "2"}, field("task", name), "", "Text") for name in TEXTS),
    ("update", {"priority": "high"}, field("task", "priority"), "low", "high"),
    *((action, {"claimId": HELD, "id": "5"}, field("updates"), None, []) for action in ("update", "add_subtask")),
    ("update_status", {"claimId": HELD, "id": "5"}, ids("updatedTasks"), "TASK_CLAIMED", "5"),
    ("update_status", {"force": True, "id": "5"}, ids("updatedTasks"), "TASK_CLAIMED", "5"),
    ("delete", {"confirm": True, "id": "1"}, field("removedTask", "id"), "CONFIRMATION_REQUIRED", "1"),
    ("add_subtask", {"title": "Part"}, field("task", "subtasks", -1, "title"), "INVALID_ARGUMENT", "Part"),
    ("add_subtask", {"taskId": "3", "title": None}, field("subtask", "title"), "INVALID_ARGUMENT", "Task 3"),
    *(("add_subtask", {name: "Text"}, field("subtask", name), "", "Text") for name in TEXTS),
    ("add_subtask", {"dependencies": "1.1,1.2"}, field("subtask", "dependencies"), [], ["1.1", "1.2"]),
    ("add_subtask", {"status": "done"}, field("subtask", "status"), "pending", "done"),
    ("add_subtask", {"priority": "low"}, field("subtask", "priority"), None, "low"),
    ("remove_subtask", {"convert": True}, lambda data: data.get("convertedTask", {}).get("id"), None, "7"),
    ("remove_subtask", {"confirm": True}, field("removedSubtask", "id"), "CONFIRMATION_REQUIRED", "1.2"),
    ("clear_subtasks", {"confirm": True}, ids("updatedTasks"), "CONFIRMATION_REQUIRED", "1"),
    ("clear_subtasks", {"id": "1,3"}, ids("updatedTasks"), "INVALID_ARGUMENT", "13"),
    ("clear_subtasks", {"all": True, "id": None}, ids("updatedTasks"), "INVALID_ARGUMENT", "1"),
    (None, {"output": "docs/tasks"}, lambda data: Path(data["artifactsDir"]).name, "project", "tasks"),
    ("fix", {"dryRun": True}, field("fixResults", "fixesApplied"), True, False),
    ("schedule", {"agents": 1}, lambda data: max(map(len, data["waves"])), 3, 1),
    ("graph", {"id": "3"}, lambda data: "Task 1" in data["mermaid"], True, False),
    ("claim", {"id": "3"}, field("task", "id"), "1", "3"),
    ("claim", {"priority": "low"}, field("task", "id"), "1", "3"),
    ("claim", {"containsText": "INVOICE"}, field("task", "id"), "1", "3"),
    ("claim", {"claimId": HELD}, field("task", "id"), "1", "5"),
    ("claim", {"leaseSeconds": 1200}, minutes_left, 60, 20),
    ("note", {"claimId": HELD}, lambda data: field(*NOTE, "author")(data) == "ana", False, True),
    *(
        (action, given, field("task", "status"), "TASK_CLAIMED", status)
        for action, status in (("release", "pending"), ("complete", "done"))
        for given in ({"claimId": HELD}, {"force": True, "claimId": None})
    ),
    ("release", {"text": "No key"}, lambda data: [n["text"] for n in data["stored"].get("notes", ())], [], ["No key"]),
    ("complete", {"commit": "abc1234"}, field(*NOTE, "commit"), None, "abc1234"),
    ("complete", {"evidence": "3 passed"}, field(*NOTE, "evidence"), None, "3 passed"),
    ("complete", {"review": True}, field("task", "status"), "done", "review"),
    ("complete", {"next": True}, lambda data: data.get("next", {}).get("task", {}).get("id"), None, "1"),
    ("claim", {"resume": True, "agent": "ana"}, field("task", "id"), "1", "5"),
    ("note", {"scope": "project", "id": None}, lambda data: "rule" in data, "INVALID_ARGUMENT", True),
    ("claim", {"role": "review"}, lambda data: data["task"] and data["task"]["id"], "1", None),
    ("ask", {"claimId": HELD}, field("task", "status"), "TASK_CLAIMED", "deferred"),
    ("ask", {"force": True, "claimId": None}, field("task", "status"), "TASK_CLAIMED", "deferred"),
    ("reopen", {"claimId": HELD}, field("task", "status"), "pending", "CLAIM_LOST"),
    ("coverage", {"id": "R1"}, ids("uncovered"), "R2", ""),
    ("history", {"id": "3"}, lambda data: len(data["changes"]), 1, 0),
    ("undo", {"changeId": 77}, field("undone", "action"), "claim", "CHANGE_NOT_FOUND"),
    ("accept", {"changeId": 1}, field("accepted"), [], "CONFLICT"),
]
WITH_A_MODEL = {"prompt", "research", "researchOnly"}
IN_EVERY_ACTIONS_TESTS = {"cursor", "skipGenerate"}


@pytest.mark.parametrize(
    ("action", "given", "look", "without", "with_it"), EFFECTS, ids=[f"{a} {next(iter(b))}" for a, b, *_ in EFFECTS]
)
def test_an_argument_has_its_effect(agent, action, given, look, without, with_it):
    call = BY_ACTION[action]
    for file, changes, expected in (("a.json", given | {next(iter(given)): None}, without), ("b.json", given, with_it)):
        arguments = call.arguments(start_plan(agent, file), file=file, **changes)
        if "confirm" in given:
            agent.set_status("1.2", "in-progress", file=file)
        failed, reply = agent.reply(call.tool, action, **arguments)
        if not failed and action in ("note", "release", "complete"):
            reply["data"]["stored"] = agent.data("apm_task", "get_single", id="5", file=file)["task"]
        assert (reply["error"]["code"] if failed else look(reply["data"])) == expected


@pytest.mark.parametrize("action", ["get_all", "filter_by_status", "filter_by_priority"])
def test_a_cursor_goes_on_where_the_limit_stopped(agent, action):
    start_plan(agent)
    arguments = BY_ACTION[action].required | {"limit": 1}
    cursor = agent.data("apm_task", action, **arguments)["nextCursor"]
    assert ids("tasks")(agent.data("apm_task", action, cursor=cursor, **arguments)) == "2"


def test_the_tables_hold_every_argument_of_their_actions():
    for call in CALLS:
        action = all_tools()[call.tool].actions[call.action or ""]
        by_scope = ["id", "text"] if call.action == "note" else []  # a rule has no id, so the action itself asks
        assert [param.name for param in action.required] + by_scope == list(call.required), call
        with_effects = {next(iter(given)) for name, given, *_ in EFFECTS if name == call.action} | set(by_scope)
        assert {param.name for param in action.optional} - WITH_A_MODEL - IN_EVERY_ACTIONS_TESTS == with_effects, call


def words_in(path):
    """The strings, and the names of keyword arguments and methods."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    strings = {node.value for node in nodes if isinstance(node, ast.Constant)}
    methods = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return strings | methods | {node.arg for node in nodes if isinstance(node, ast.keyword)}


def test_every_other_action_and_argument_is_named_by_one_folder_of_tests():
    """A looser guard, for those that need a model or Plane. It can't tell what the tests assert."""
    folders = [
        set().union(*map(words_in, folder.rglob("*.py")))
        for folder in (*ROOT.glob("tests/e2e/*"), *ROOT.glob("tests/integration/*"))
        if folder.is_dir() and folder.name not in ("fuzz", "contract")
    ]
    in_the_tables = {(call.tool, call.action or "") for call in CALLS}
    unnamed = [
        f"{tool.name} {action.name} {name}"
        for tool in all_tools().values()
        for action in tool.actions.values()
        if (tool.name, action.name) not in in_the_tables
        for subject in [action.name or tool.name.removeprefix("plane_").removeprefix("apm_project_brief_")]
        for name in (subject, *(param.name for param in (*action.required, *action.optional)))
        if not any({subject, action.name or tool.name} & words and name in words | {subject} for words in folders)
    ]
    assert not unnamed, "\n".join(unnamed)
