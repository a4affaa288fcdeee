"""Each reply has every key of the contract's example, with its type."""

import json

import jsonschema

from tests.e2e.planning.steps import CREATE, MODIFY, PRD, RESULT, STATUS, Gate, ended, generate, start
from tests.support.mcp_client import task
from tests.support.model_server import INPUT_TOKENS, OUTPUT_TOKENS, sensible
from tests.support.shapes import assert_shape

TOLD = {"message": "", "expectationType": "", "suggestedResponse": ""}
STARTED = {
    "operationId": "",
    "message": "",
    "nextAction": "",
    "checkStatusCommand": "",
    "metadata": {"userCommunication": TOLD},
}
TASK = {"id": "", "title": "", "description": "", "status": "", "priority": "", "dependencies": [], "details": ""}
SUBTASK = {"id": "", "title": "", "description": "", "status": "", "details": "", "dependencies": []}
SPLIT = TASK | {"testStrategy": "", "subtasks": [SUBTASK]}
GUIDANCE = {"success": True, "message": "", "userCommunication": {"message": ""}, "agentInstructions": ""}
USAGE = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS, "model": "claude-sonnet-5-6"}


def test_create(agent):
    asked, planned = agent.call(CREATE), agent.call(CREATE, content=PRD, generate=True)
    assert (asked["nextAction"], planned["nextAction"]) == ("check_operation_status", "view_tasks")
    assert planned["tasks"] == agent.call(RESULT, operationId=planned["operationId"])["tasks"] != []
    for reply in (asked, planned):
        assert_shape(reply, STARTED)
        assert reply["checkStatusCommand"] == f"apm_project_brief_status --operationId={reply['operationId']}"


def test_status_while_running_and_after(claude, model):
    model.script = [gate := Gate()]
    operation = start(claude)
    assert gate.reached.wait(60)
    running = claude.call(STATUS, operationId=operation)
    too_soon = claude.error(RESULT, operationId=operation)
    gate.opened.set()
    example = {"operationId": "", "status": "", "progress": 0, "message": "", "createdAt": "", "updatedAt": ""}
    example["metadata"] = {"operationType": "", "userCommunication": TOLD | {"estimatedTimeSeconds": 0}}
    assert_shape(running, example)
    assert (running["status"], running["completedAt"]) == ("running", None)
    assert running["metadata"]["operationType"] == "task-generation"
    assert too_soon["code"] == "OPERATION_RUNNING"
    done = ended(claude, operation)
    assert_shape(done, example | {"completedAt": ""})
    assert (done["status"], done["progress"]) == ("completed", 100)


def test_result(agent):
    names = ("operationId", "status", "message", "tasksPath", "markdownPath", "sessionId", "nextAction")
    texts = dict.fromkeys([*names, "projectBriefUri", "interviewStateUri", "suggestedCommand"], "")
    assert_shape(generate(agent), texts | {"tasks": [TASK], "userCommunication": TOLD})


def test_expand_expand_all_and_update(claude):
    claude.write_plan(task("1"), task("2"))
    expanded = claude.call(MODIFY, "expand", id="1")
    assert_shape(expanded, GUIDANCE | {"data": {"task": SPLIT}})
    everything = claude.call(MODIFY, "expand_all")
    assert_shape(everything, GUIDANCE | {"data": {"expandedTasks": [SPLIT]}})
    updated = claude.call(MODIFY, "update", id="1", prompt="Use queues")
    assert_shape(updated, GUIDANCE | {"data": {"task": TASK | {"testStrategy": ""}}})
    for reply in (expanded, everything, updated):
        assert (reply["data"]["generatedBy"], reply["data"]["usage"]) == ("claude", USAGE)


def test_complexity(agent):
    agent.write_plan(task("1"))
    row = {"taskId": "", "title": "", "complexity": 0, "recommendedSubtasks": 0}
    report = {
        "tasks": [row | {"expansionPrompt": "", "expansionCommand": ""}],
        "metadata": {"generated": "", "threshold": 0, "totalTasks": 0, "averageComplexity": 0},
    }
    texts = dict.fromkeys(["formattedReport", "jsonOutputPath", "markdownOutputPath"], "")
    data = {"report": report, "tasksAnalyzed": 0, "complexTasks": 0, **texts}
    example = GUIDANCE | {"data": data, "userCommunication": {"message": "", "expectationType": ""}}
    for name in ("apm_complexity_node", "apm_complexity"):
        assert_shape(agent.call(name), example)


def in_full(answer, schema):
    """Add what the scripted model leaves unsaid, and a real one must say."""
    unsaid = {"type": "task", "labels": [], "files": [], "discoveredFrom": "", "isLast": False}
    if isinstance(answer, list):
        return [in_full(each, schema["items"]) for each in answer]
    if isinstance(answer, dict):
        known = schema["properties"]
        given = {name: unsaid[name] for name in known.keys() & unsaid.keys()} | answer
        return {name: in_full(value, known[name]) if "items" in known[name] else value for name, value in given.items()}
    return answer


def test_the_schemas_sent_to_the_model_are_strict_and_fit_its_answers(claude, model):
    generate(claude, maxTasks=11)
    claude.call(MODIFY, "expand", id="1")
    claude.call(MODIFY, "update", id="2", prompt="More")
    claude.call("apm_complexity_node")
    assert set(model.shapes()) == {"TaskOutline", "TaskDetails", "Subtasks", "Rewrite", "Scores"}
    for asked in model.asked:
        jsonschema.validate(in_full(sensible(asked), asked.schema), asked.schema)
        items = [each["items"] for each in asked.schema["properties"].values() if "properties" in each.get("items", ())]
        for shape in (asked.schema, *items):
            assert shape["additionalProperties"] is False
            assert shape["required"] == list(shape["properties"])


def test_the_planning_tools_are_small(server):
    ours = [tool for tool in server.request("list_tools").tools if "brief" in tool.name or "complexity" in tool.name]
    assert len(ours) == 4
    listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in ours]
    assert len(json.dumps(listed, separators=(",", ":"))) < 3000
