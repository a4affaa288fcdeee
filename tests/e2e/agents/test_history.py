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
from tests.support.mcp_client import task

MODIFY = "apm_task_modify"


def test_undoing_a_delete_restores_the_file_byte_for_byte(agent):
    agent.write_plan(task("3"), task("1", subtasks=[task(1)], owner="ana"), task("2", "1.1", "3", "1"))
    agent.set_status("3", "done")
    before = agent.plan_file.read_bytes()
    agent.call(MODIFY, "delete", id="1", confirm=True)
    assert agent.undo()["action"] == "delete"
    assert agent.plan_file.read_bytes() == before
    assert agent.plan_file.with_name("task_001.md").exists()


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


def test_undo_never_removes_a_link_to_plane(agent):
    agent.create()
    stored = agent.stored()
    stored["tasks"][0]["apm"]["plane"] = {"itemId": "i", "key": "ACME-1"}
    agent.write_plan(*stored["tasks"], metadata=stored["metadata"])
    error = agent.error("apm_plan", "undo")
    assert (error["code"], "linked to ACME-1" in error["message"]) == ("CONFLICT", True)
    assert "Delete the task" in error["message"]


@pytest.mark.parametrize(("limit", "value"), [("MOST_ENTRIES", 5), ("MOST_BYTES", 20_000)])
def test_history_is_bounded_yet_a_lost_plan_comes_back_whole(agent, monkeypatch, limit, value):
    monkeypatch.setattr(local_state, limit, value)
    plans, request = Plans(FileStore()), Write(PlanRef(root=str(agent.root)), "edit", create_plan=True)
    edits = [CreateTask({"title": "Old"}), CreateTask({"title": "Busy"})]
    for change in edits + [UpdateTask("2", {"details": str(n) * 500}) for n in range(60)]:
        plans.write(request, lambda unit, change=change: apply_changes(unit, [change], []), list[ChangeResult])
    assert 3 <= len(agent.history()) <= 10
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
