"""What holds for every action that needs no model."""

import re
from datetime import UTC, datetime

import pytest

from apm_gateway.toolkit.catalog import all_tools
from tests.e2e.contract.calls import CALLS, EDGES, GENERATE, MODIFY, PLAN, WORK, documents, start_plan
from tests.support.mcp_client import task, warning_codes
from tests.support.shapes import assert_shape

ANSWER = {"success": True, "data": {}, "message": "", "memory": {"sessionId": "", "context": {"timestamp": ""}}}
CHOICES = [("status", "pending, in-progress, review, done, deferred, cancelled"), ("priority", "high, medium, low")]
ROW = {"id": "", "title": "", "status": ""}
STANDING = {"id": "", "status": ""}
WORK_LOOP = ("claim", "note", "release", "complete")  # they leave out `memory`, to stay small
DATA = {
    "claim": {"task": ROW, "claim": {"claimId": "", "agent": "", "expiresAt": ""}, "context": ""},
    "note": {"task": STANDING},
    "release": {"task": STANDING, "updates": []},
    "complete": {"task": STANDING, "unblocked": [], "updates": []},
    "context": {"context": ""},
    "coverage": {"covered": [{"id": "", "tasks": [""]}], "uncovered": [{"id": ""}]},
    "history": {"changes": [{"changeId": 0, "at": "", "actor": "", "action": "", "summary": "", "taskIds": [""]}]},
    "undo": {"undone": {"changeId": 0, "summary": ""}},
    "accept": {"accepted": []},
    "why": {"blockers": [ROW]},
    "schedule": {"criticalPath": [""], "waves": [[""]]},
    "graph": {"mermaid": ""},
}


def optional(call):
    return [param.name for param in all_tools()[call.tool].actions[call.action or ""].optional]


def refusal(agent, call, claim_id, /, **changes):
    error = agent.error(call.tool, call.action, **call.arguments(claim_id, **changes))
    return error["code"], error["message"]


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_it_works_on_the_plan_that_file_names_and_answers_in_its_envelope(agent, call):
    claim_id = start_plan(agent, "other.json")
    reply = agent.call(call.tool, call.action, **call.arguments(claim_id, file="other.json"))
    assert reply["data"]["tasksPath"] == str(agent.root / "other.json")
    assert not agent.plan_file.exists()
    if call.action in WORK_LOOP:
        assert_shape(reply, {"success": True, "message": "", "data": DATA[call.action]})
    elif call.tool not in (MODIFY, GENERATE):
        assert_shape(reply, ANSWER | {"data": DATA.get(call.action, {})})
        stamp = reply["memory"]["context"]["timestamp"]
        assert re.fullmatch(r"[\d-]{10}T[\d:.]{8,}Z", stamp)
        assert abs((datetime.now(UTC) - datetime.fromisoformat(stamp)).total_seconds()) < 60


def test_a_call_that_lacks_or_misnames_something_is_told_so_and_changes_nothing(agent):
    claim_id = start_plan(agent)
    before = documents(agent.root)
    for call in CALLS:
        mistakes = [
            *(({name: blank}, f"needs {name}") for name in call.required for blank in (None, "")),
            ({"projectRoot": "relative"}, "absolute"),
            ({"file": "../plan.json"}, "outside the project"),
            ({"projectroot": "x"}, "Did you mean 'projectRoot'"),
            *([({"action": "nonsense"}, call.action)] if call.action else []),
            *([({"cursor": "nonsense"}, "cursor")] if "cursor" in optional(call) else []),
            *(({name: "nonsense"}, choices) for name, choices in CHOICES if name in (*call.required, *optional(call))),
        ]
        for changes, says in mistakes:
            code, message = refusal(agent, call, claim_id, **changes)
            assert (code, says in message) == ("INVALID_ARGUMENT", True), (call, changes, message)
    assert documents(agent.root) == before


def test_an_id_that_no_task_has_is_not_found(agent):
    claim_id = start_plan(agent)
    for call in CALLS:
        if "id" in (*call.required, *optional(call)) and call.tool != PLAN:  # the history has deleted tasks too
            assert refusal(agent, call, claim_id, id="77.1")[0] == "TASK_NOT_FOUND", call
    assert warning_codes(agent.call(PLAN, "coverage", id="R77"))[-1] == "NO_MATCH"


def test_a_plan_that_is_missing_or_unreadable_is_never_taken_for_an_empty_one(agent):
    for call in CALLS:
        if call.action not in ("create", "history", "undo", "accept"):  # the history outlives a plan that git removed
            assert refusal(agent, call, "claim-1")[0] == "PLAN_NOT_FOUND", call
    assert list(agent.root.iterdir()) == []
    agent.write_plan()
    agent.plan_file.write_text('{"tasks": [\n<<<<<<< HEAD\n')
    before = documents(agent.root)
    for call in CALLS:
        code, message = refusal(agent, call, "claim-1")
        assert (code, "line 2" in message) == ("PLAN_UNREADABLE", True), call
    assert documents(agent.root) == before


@pytest.mark.parametrize("call", [call for call in CALLS if call.tool == MODIFY], ids=str)
def test_skip_generate_writes_the_plan_alone(agent, call):
    start_plan(agent)
    before = documents(agent.root)
    agent.call(MODIFY, call.action, **call.arguments("", skipGenerate=True))
    assert {name for name, _ in documents(agent.root).items() ^ before.items()} == {"apm-artifacts/artifacts.json"}


@pytest.mark.parametrize(
    "call", [call for call in CALLS if call.tool == MODIFY or call.action in ("add", "remove", "fix")], ids=str
)
def test_a_write_leaves_the_task_files_as_generating_them_would(agent, call):
    start_plan(agent)
    agent.call(GENERATE)
    before = documents(agent.root)
    agent.call(call.tool, call.action, **call.arguments(""))
    written = documents(agent.root)
    assert any(name.endswith(".md") for name, _ in written.items() ^ before.items())
    agent.call(GENERATE)
    assert documents(agent.root) == written


def test_a_task_file_has_every_property_and_its_subtasks(agent):
    texts = {"description": "What for", "details": "How to", "testStrategy": "Check so"}
    part = task("2.1", status="deferred", **{name: f"{text} in part" for name, text in texts.items()})
    agent.write_plan(task("1"), task("2", "1", priority="low", status="review", subtasks=[part], **texts))
    reply = agent.call(GENERATE)
    assert reply["message"] == f"Generated 2 task files in {agent.plan_file.parent}"
    assert reply["data"]["taskCount"] == reply["context"]["taskCount"] == 2
    own, _, nested = agent.plan_file.with_name("task_002.md").read_text().partition("### 2.1")
    wanted = ("Task 2", "low", "review", "**Dependencies:** 1", *texts.values())
    assert [word for word in wanted if word not in own] == []
    assert [word for word in ("deferred", *texts.values()) if word not in nested] == []


def test_a_folder_or_file_that_cannot_be_written_is_a_clear_error(agent):
    agent.create()
    (agent.root / "a-file").touch()
    assert agent.error(GENERATE, output="a-file/tasks")["code"] == "WRITE_FAILED"
    assert "a-file/plan.json" in agent.error(MODIFY, "create", title="New", file="a-file/plan.json")["message"]
    before = documents(agent.root)
    assert agent.error("apm_complexity_node", markdownOutput="a-file/report.md")["code"] == "WRITE_FAILED"
    assert documents(agent.root) == before


def test_the_messages_and_counts_of_reads_and_edges(agent):
    start_plan(agent)
    expected = [
        ("apm_task", "get_all", {"status": "pending"}, "Found 4 tasks with status 'pending'"),
        ("apm_task", "filter_by_priority", {"priority": "high"}, "Found 2 tasks with priority 'high'"),
        ("apm_task", "get_single", {"id": "1.2"}, "Found task: Task 1.2"),
        (EDGES, "add", {"id": "2", "dependsOn": "4"}, "Added dependency: Task 2 now depends on task 4"),
        ("apm_task", "get_next", {}, "Found next task: Task 1"),
    ]
    replies = [agent.call(tool, action, **arguments) for tool, action, arguments, _ in expected]
    assert [reply["message"] for reply in replies] == [each[-1] for each in expected]
    assert [reply["data"]["filter"] for reply in replies[:2]] == ["pending", "high"]
    assert len({reply["memory"]["sessionId"] for reply in replies}) == 1
    assert replies[0]["memory"]["context"]["projectRoot"] == str(agent.root)
    assert replies[-1]["memory"]["context"].items() >= {"taskCount": 6, "readyTaskCount": 2}.items()
    assert [row["id"] for row in replies[-1]["data"]["allTasks"]] == list("123456")


def test_a_lease_is_an_hour_by_default(agent):
    agent.create()
    until = datetime.fromisoformat(agent.data(WORK, "claim", agent="ana")["claim"]["expiresAt"])
    assert 3_540 < (until - datetime.now(UTC)).total_seconds() <= 3_600


def test_an_update_whose_prompt_fails_sets_no_field(agent):
    agent.create("Old")
    before = documents(agent.root)
    assert agent.error(MODIFY, "update", id="1", title="New", research=True)["code"] == "NOT_CONFIGURED"
    assert documents(agent.root) == before


def test_an_update_sets_its_fields_before_it_hands_the_prompt_to_the_agent(agent):
    agent.create("Old")
    reply = agent.call(MODIFY, "update", id="1", title="New", prompt="Use passkeys")
    assert (reply["code"], warning_codes(reply)) == ("AGENT_INPUT_REQUIRED", ["FIELDS_SET"])
    assert agent.get("1")["title"] == "New"
