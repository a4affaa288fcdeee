"""Planning with no key: the calling agent answers work orders with `apm_plan` submit."""

import jsonschema
import pytest

from tests.e2e.planning.steps import MODIFY, generate, is_valid, titles, warned
from tests.support.mcp_client import task


def order(agent, tool, action, **arguments):
    before = agent.plan_file.read_bytes()
    reply = agent.call(tool, action, **arguments)
    assert (reply["success"], reply["code"], reply["data"]["generatedBy"]) == (False, "AGENT_INPUT_REQUIRED", "agent")
    assert agent.plan_file.read_bytes() == before
    assert not warned(reply, "REPLY_TRUNCATED")
    return reply["data"]["workOrder"]


def submit(agent, *tasks, **arguments):
    return agent.data("apm_plan", "submit", tasks=tasks, **arguments)


def refused(agent, *tasks, **arguments):
    before = agent.plan_file.read_bytes()
    error = agent.error("apm_plan", "submit", tasks=tasks, **arguments)
    assert agent.plan_file.read_bytes() == before
    return error


def test_expand_is_answered_once(agent):
    agent.write_plan(task("1", details="Use the queue"))
    asked = order(agent, MODIFY, "expand", id="1", num=2, prompt="Mind the retries")
    assert all(said in asked["context"] for said in ("Use the queue", "Mind the retries", "Subtasks wanted: 2"))
    answer = [{"ref": "a", "title": "First"}, {"title": "Second", "dependencies": ["a"]}]
    jsonschema.validate({"tasks": answer}, asked["schema"])
    added = submit(agent, *answer, parentId=asked["parentId"], token=asked["token"])["added"]
    assert [(part["id"], part["dependencies"]) for part in added] == [("1.1", []), ("1.2", ["1.1"])]
    for parent in ("1", None):
        assert refused(agent, *answer, parentId=parent, token=asked["token"])["code"] == "CONFLICT"


def test_a_forced_order_replaces_only_unstarted_subtasks(agent):
    agent.write_plan(task("1", subtasks=[task("1.1", status="done"), task("1.2")]))
    token = order(agent, MODIFY, "expand", id="1", force=True)["token"]
    assert titles(submit(agent, {"title": "New", "dependencies": ["1.1"]}, token=token)["replaced"]) == ["Task 1.2"]
    assert titles(agent.get("1")["subtasks"]) == ["Task 1.1", "New"]


def test_expand_all_is_answered_in_parts_and_in_rounds(agent):
    agent.write_plan(*(task(str(n), details="Long. " * 2000) for n in range(1, 24)))
    asked = order(agent, MODIFY, "expand_all")
    assert "other 3 tasks" in asked["instructions"]
    parts = [{"ref": "s1", "title": "First"}, {"ref": "s2", "title": "Second", "dependencies": ["s1"]}]
    submit(agent, *({"id": n, "subtasks": parts} for n in range(1, 20)), token=asked["token"])
    submit(agent, *parts, parentId="20", token=asked["token"])
    assert agent.get("7.2")["dependencies"] == ["7.1"]
    assert refused(agent, *parts, parentId="21", token=asked["token"])["code"] == "CONFLICT"
    assert "no task's subtask" in refused(agent, *parts, token=asked["token"])["message"]
    assert "Task 21:" in order(agent, MODIFY, "expand_all")["context"]


def test_an_answer_to_a_task_that_has_changed_is_refused(agent):
    agent.write_plan(task("1"), task("2"))
    token = order(agent, MODIFY, "update", id="1", prompt="Use queues")["token"]
    agent.call(MODIFY, "update", id="1", details="Mine")
    assert refused(agent, {"id": "1", "details": "Queues"}, token=token)["code"] == "CONFLICT"
    token = order(agent, MODIFY, "update", id="1", prompt="Use queues")["token"]
    agent.call(MODIFY, "update", id="2", details="Unrelated")
    [changed] = submit(agent, {"id": "1", "details": "Mine, with queues"}, token=token)["changed"]
    assert (changed["details"], changed["changedFields"]) == ("Mine, with queues", ["details"])


def test_the_outlines_draft_can_be_refined(agent):
    asked = generate(agent)["workOrder"]
    assert "R3 Recipes" in asked["context"]
    extra = {"ref": "db", "title": "Database", "requirements": ["r2"]}
    edit = {"id": "2", "testStrategy": "Add and remove a jar", "dependencies": ["db"]}
    preview = submit(agent, edit, extra, token=asked["token"], dryRun=True)
    assert len(agent.stored()["tasks"]) == 4
    made = submit(agent, edit, extra, token=asked["token"])
    assert (made["added"], made["changed"]) == (preview["added"], preview["changed"])
    assert (agent.get("2")["dependencies"], agent.get("5")["requirements"]) == (["5"], ["R2"])
    assert refused(agent, edit, extra, token=asked["token"])["code"] == "CONFLICT"


def test_revise_by_prompt_keeps_the_agent_off_started_work(agent):
    agent.write_plan(task("1", status="in-progress"), task("2", "1"), task("3", "2"))
    asked = order(agent, "apm_plan", "revise", prompt="Drop task 2")
    assert "Drop task 2" in asked["context"]
    assert "under way" in refused(agent, {"id": "1", "title": "Other"}, token=asked["token"])["message"]
    assert titles(submit(agent, {"id": "2", "status": "cancelled"}, token=asked["token"])["obsolete"]) == ["Task 2"]
    assert agent.get("3")["dependencies"] == ["1"]


def test_every_fault_is_listed_at_once(agent):
    agent.write_plan(task("1"), task("2", "1"), task("3", status="cancelled"))
    entries = {
        "has no title": {"description": "Untitled"},
        "not an object": "Just words",
        "the nearest is 'dependencies'": {"title": "A", "dependancies": ["1"]},
        "must be a string": {"title": "B", "details": ["a", "list"]},
        "'urgent'": {"ref": "c", "title": "C", "priority": "urgent"},
        "repeats the ref 'c'": {"ref": "c", "title": "D"},
        "'nowhere'": {"title": "E", "dependencies": ["nowhere"]},
        "which is cancelled": {"title": "F", "dependencies": "3"},
        "unknown requirement 'R9'": {"title": "G", "requirements": ["R9"]},
        "edits 77": {"id": "77", "title": "H"},
        "1 -> 2 -> 1": {"id": "1", "dependencies": ["2"]},
        "x -> x": {"ref": "x", "title": "I", "dependencies": ["x"]},
        "can't have subtasks": {"title": "J", "subtasks": [{"title": "K", "subtasks": [{"title": "L"}]}]},
        "step -> whole -> step": {
            "ref": "whole",
            "title": "M",
            "subtasks": [{"ref": "step", "title": "N", "dependencies": ["whole"]}],
        },
        "can be pending or cancelled": {"id": "2", "status": "done"},
    }
    error = refused(agent, *entries.values())
    assert (error["code"], error["details"]["faultCount"]) == ("INVALID_ARGUMENT", len(entries))
    assert "apm_task_modify update_status" in error["message"]
    for position, said in enumerate(entries):
        assert any(fault.startswith(f"tasks[{position}]") and said in fault for fault in error["details"]["faults"]), (
            said
        )


def test_an_id_under_a_parent_cannot_edit_another_task(agent):
    agent.write_plan(task("1"), task("2"))
    assert "leave out id" in refused(agent, {"id": "1", "title": "First step"}, parentId="2")["message"]


@pytest.mark.parametrize(
    ("arguments", "code"), [({"token": "made-up"}, "INVALID_ARGUMENT"), ({"parentId": "9"}, "TASK_NOT_FOUND")]
)
def test_bad_arguments(agent, arguments, code):
    agent.write_plan(task("1"))
    assert refused(agent, {"title": "New"}, **arguments)["code"] == code


def test_submit_starts_a_plan_and_a_repeat_adds_nothing(agent):
    tasks = [
        {"ref": "b", "title": "B", "dependencies": ["a"], "subtasks": [{"title": "B1"}]},
        {"ref": "a", "title": "A"},
    ]
    assert titles(submit(agent, *tasks)["added"]) == ["B", "A"]
    before = agent.plan_file.read_bytes()
    again = agent.call("apm_plan", "submit", tasks=tasks)
    assert (again["data"]["added"], agent.plan_file.read_bytes()) == ([], before)
    assert warned(again, "ALREADY_SUBMITTED")


def test_an_edge_can_be_turned_round(agent):
    agent.write_plan(task("1"), task("2", "1"))
    submit(agent, {"id": "1", "dependencies": ["2"]}, {"id": "2", "dependencies": []})
    assert [stored["dependencies"] for stored in agent.stored()["tasks"]] == [["2"], []]
    assert is_valid(agent)


def test_an_answer_to_an_update_must_edit_its_task(agent):
    agent.write_plan(task("1"), task("2"))
    token = order(agent, MODIFY, "update", id="1", prompt="Use decimals")["token"]
    for entry in ({"title": "Task 1, in decimals"}, {"id": "2", "details": "Decimals"}):
        assert 'Give "id": "1"' in refused(agent, entry, token=token)["message"]
    made = submit(agent, {"id": "1", "details": "Decimals"}, {"title": "Migrate"}, token=token)
    assert (titles(made["changed"]), titles(made["added"])) == (["Task 1"], ["Migrate"])


def test_an_order_to_expand_has_the_stack_and_the_count_that_the_report_recommends(agent):
    generate(
        agent, "# Shop\n## Tech stack\n- Elixir\n## Features\n- Cart (P0): " + "an API, a cache, a database; " * 40
    )
    [row] = agent.data("apm_complexity_node")["report"]["tasks"]
    context = order(agent, MODIFY, "expand", id="1")["context"]
    assert row["recommendedSubtasks"] > 3
    assert f"Subtasks wanted: {row['recommendedSubtasks']}" in context
    assert "Elixir" in context
