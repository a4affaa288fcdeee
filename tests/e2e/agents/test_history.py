import sqlite3

import pytest

from apm_task.adapters.file_store import local_state
from apm_task.adapters.file_store.store import FileStore
from apm_task.application.editing import apply_changes
from apm_task.application.history import undo_change
from apm_task.application.plans import Plans, Write
from apm_task.application.ports import PlanRef
from apm_task.domain.edit.changes import ChangeResult, CreateTask, UpdateTask
from apm_task.domain.history.entries import Entry
from apm_task.domain.plan.task import Status
from tests.support.mcp_client import task, warning_codes

MODIFY = "apm_task_modify"


def history(agent, **arguments):
    return agent.data("apm_plan", "history", **arguments)["changes"]


def undo(agent, **arguments):
    return agent.data("apm_plan", "undo", **arguments)["undone"]


def test_history_says_who_did_what_even_to_a_deleted_task(agent):
    agent.create("First")
    agent.create("Second")
    agent.call("apm_work", "claim", agent="ana")
    agent.call(MODIFY, "delete", id="2")
    changes = history(agent)
    assert [each["summary"] for each in changes] == [
        'removed 2 "Second"',
        "1: pending → in-progress",
        'added 2 "Second"',
        'added 1 "First"',
    ]
    assert (changes[1]["actor"], changes[1]["action"]) == ("ana", "claim")
    assert changes[0]["at"] >= changes[-1]["at"]
    assert [each["changeId"] for each in history(agent, id="2")] == [4, 2]
    assert agent.error("apm_plan", "history", id="9")["code"] == "TASK_NOT_FOUND"


def test_history_comes_in_pages(agent):
    for _ in range(52):
        agent.create()
    first = agent.data("apm_plan", "history")
    changes = first["changes"] + history(agent, cursor=first["nextCursor"])
    assert [each["changeId"] for each in changes] == list(range(52, 0, -1))


def test_undoing_a_delete_restores_the_file_byte_for_byte(agent):
    agent.write_plan(task("3"), task("1", subtasks=[task(1)], owner="ana"), task("2", "1.1", "3", "1"))
    agent.set_status("3", "done")
    before = agent.plan_file.read_bytes()
    agent.call(MODIFY, "delete", id="1", confirm=True)
    assert undo(agent)["action"] == "delete"
    assert agent.plan_file.read_bytes() == before
    assert agent.plan_file.with_name("task_001.md").exists()


def test_repeated_undo_walks_back_and_an_undo_can_be_undone(agent):
    agent.create("a")
    for title in "bc":
        agent.call(MODIFY, "update", id="1", title=title)
    undo(agent)
    redo = undo(agent)["undoneBy"]
    assert agent.get("1")["title"] == "a"
    assert agent.error("apm_plan", "undo", changeId=2)["code"] == "CONFLICT"
    undo(agent, changeId=redo)
    assert agent.get("1")["title"] == "b"
    assert [undo(agent)["changeId"], undo(agent)["changeId"]] == [2, 1]
    assert agent.error("apm_plan", "undo")["code"] == "CHANGE_NOT_FOUND"
    assert agent.create() == "2"


def test_undo_keeps_later_edits_of_other_fields(agent):
    agent.create("Old")
    agent.call(MODIFY, "update", id="1", title="New")
    agent.set_status("1", "done")
    undo(agent, changeId=2)
    assert (agent.get("1")["title"], agent.get("1")["status"]) == ("Old", "done")


@pytest.mark.parametrize(
    "later",
    [
        lambda agent: agent.call(MODIFY, "update", id="1", details="Hours of thought"),
        lambda agent: agent.call("apm_work", "note", id="1", text="A finding"),
        lambda agent: agent.create(dependencies="1"),
        lambda agent: agent.plan_file.write_text(agent.plan_file.read_text().replace("A task", "By hand")),
    ],
    ids=["an edit", "a note", "an edge", "an edit of the file"],
)
def test_undo_refuses_to_lose_later_work(agent, later):
    agent.create()
    later(agent)
    before = agent.plan_file.read_bytes()
    assert agent.error("apm_plan", "undo", changeId=1)["code"] == "CONFLICT"
    assert agent.plan_file.read_bytes() == before


def test_undo_takes_claims_back_with_the_plan(agent):
    agent.create()
    held = agent.data("apm_work", "claim", agent="ana")["claim"]["claimId"]
    agent.call("apm_work", "complete", id="1", claimId=held, text="Too soon")
    undo(agent)
    assert (agent.get("1")["claim"]["agent"], agent.get("1").get("notes")) == ("ana", None)
    undo(agent)
    assert (agent.get("1")["status"], agent.get("1").get("claim")) == ("pending", None)


def test_undo_never_removes_a_link_to_plane(agent):
    agent.create()
    stored = agent.stored()
    stored["tasks"][0]["apm"]["plane"] = {"itemId": "i", "key": "ACME-1"}
    agent.write_plan(*stored["tasks"], metadata=stored["metadata"])
    error = agent.error("apm_plan", "undo")
    assert (error["code"], "linked to ACME-1" in error["message"]) == ("CONFLICT", True)
    assert "Delete the task" in error["message"]


def test_undoing_a_fix_brings_the_damage_back(agent):
    agent.write_plan(task("1", "2", "9"), task("2", "1"), task("3"), task("3", title="Twin"))
    before = agent.data("apm_task", "get_all")["tasks"]
    agent.call("apm_dependencies", "fix")
    undo(agent)
    assert agent.data("apm_task", "get_all")["tasks"] == before


@pytest.mark.parametrize(("limit", "value"), [("MOST_ENTRIES", 5), ("MOST_BYTES", 20_000)])
def test_history_is_bounded_yet_a_lost_plan_comes_back_whole(agent, monkeypatch, limit, value):
    monkeypatch.setattr(local_state, limit, value)
    plans, request = Plans(FileStore()), Write(PlanRef(root=str(agent.root)), "edit", create_plan=True)
    edits = [CreateTask({"title": "Old"}), CreateTask({"title": "Busy"})]
    for change in edits + [UpdateTask("2", {"details": str(n) * 500}) for n in range(60)]:
        plans.write(request, lambda unit, change=change: apply_changes(unit, [change], []), list[ChangeResult])
    assert 3 <= len(history(agent)) <= 10
    state = sqlite3.connect(agent.plan_file.parent / ".state/default/state.db")
    assert (
        state.execute("SELECT count(*) FROM edits").fetchone()[0] <= 10 + 2 * 4
    )  # the history's, and a few of each task
    before = agent.plan_file.read_bytes()
    agent.write_plan()
    plans.write(request, lambda unit: undo_change(unit, 0), Entry)
    assert agent.plan_file.read_bytes() == before


def test_state_of_a_newer_version_is_refused(agent):
    agent.write_plan(task("1"))
    folder = agent.plan_file.parent / ".state/default"
    folder.mkdir(parents=True)
    sqlite3.connect(folder / "state.db").execute("PRAGMA user_version = 3")
    assert agent.error("apm_work", "claim", agent="ana")["code"] == "FORMAT_TOO_NEW"


def test_a_rewind_past_the_history_still_brings_a_completion_back(agent, monkeypatch):
    monkeypatch.setattr(local_state, "MOST_ENTRIES", 2)
    plans, request = Plans(FileStore()), Write(PlanRef(root=str(agent.root)), "edit")
    agent.write_plan(task("1"), task("2"))
    committed = agent.plan_file.read_bytes()
    edits = [
        {"details": "a"},
        {"status": Status.IN_PROGRESS},
        {"status": Status.DONE},
        *({"title": each} for each in "bcde"),
    ]
    for change in [UpdateTask("1", each) for each in edits] + [UpdateTask("2", {"title": each}) for each in "fghi"]:
        plans.write(request, lambda unit, change=change: apply_changes(unit, [change], []), list[ChangeResult])
    acknowledged = agent.plan_file.read_bytes()
    agent.plan_file.write_bytes(committed)
    agent.undo_latest()
    assert agent.plan_file.read_bytes() == acknowledged


def test_a_delete_names_its_change_so_that_undoing_it_spares_others_work(agent):
    agent.write_plan(task("1"), task("2"))
    change_id = agent.data(MODIFY, "delete", id="2")["changeId"]
    agent.set_status("1", "done")
    undo(agent, changeId=change_id)
    assert [each["status"] for each in agent.stored()["tasks"]] == ["done", "pending"]


def test_undo_refuses_to_make_a_cycle_with_a_later_edge(agent):
    agent.write_plan(task("1", "2"), task("2"))
    agent.call("apm_dependencies", "remove", id="1", dependsOn="2")
    agent.call("apm_dependencies", "add", id="2", dependsOn="1")
    assert agent.error("apm_plan", "undo", changeId=1)["code"] == "CONFLICT"


def test_undoing_a_completion_warns_of_work_that_began_on_it(agent):
    agent.write_plan(task("1"), task("2", "1"))
    agent.set_status("1", "done")
    agent.call("apm_work", "claim", agent="ana")
    assert warning_codes(agent.call("apm_plan", "undo", changeId=1)) == ["OPEN_PREREQUISITES"]
