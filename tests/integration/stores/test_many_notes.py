"""A note costs its own size, however many the task has."""

import sqlite3
from contextlib import closing
from functools import partial

import pytest
from msgspec.structs import replace

from apm_task.application import working
from apm_task.domain.edit.changes import CreateTask, DeleteTask, UpdateTask
from apm_task.domain.plan.task import Note
from tests.support.mcp_client import task, warning_codes

NOTES = tuple(Note("note", "2026-01-01T00:00:00.000Z", "ana", f"{number:300}") for number in range(5_000))


@pytest.fixture(params=["files", "postgres", "memory"])
def kind(request):
    return request.param


@pytest.fixture
def replica(new_replica):
    replica = new_replica()
    replica.apply(CreateTask({"title": "Busy"}), CreateTask({"title": "Part"}, parent="1"))
    replica.apply(UpdateTask("1", {"notes": NOTES}), UpdateTask("1.1", {"notes": NOTES[:100]}))
    return replica


def add(replica, text, task_id="1", **options):
    return replica.write(partial(working.add_note, report=working.Report(task_id, text)), working.Outcome, **options)


def texts(replica, task_id="1"):
    return replica.read(lambda unit: [note.text for note in unit.plan.get(task_id).notes])


def test_the_history_and_the_receipts_keep_only_the_new_notes(replica, new_replica):
    answers = [add(replica, f"New {number}", request_id=f"r{number}") for number in range(12)]
    assert len(replica.entries()) == 14
    with replica.store.writing(replica.ref) as stored:
        assert len(stored.receipt("r5").outcome) < 1_500
        assert sum(len(node.notes) for node in stored.delta_of(8).edits[0].after.with_subtasks()) == 3
    assert add(new_replica(), "New 5", request_id="r5").value == answers[5].value
    assert texts(new_replica()) == [*(note.text for note in NOTES), *(f"New {number}" for number in range(12))]


def test_a_write_does_not_keep_the_long_texts_that_it_left_alone(replica, new_replica):
    long = {"details": "d" * 900_000, "extra": (("dump", f'"{"x" * 900_000}"'),)}
    replica.apply(CreateTask({"title": "Long"}))
    replica.write(lambda unit: unit.plan.put(replace(unit.plan.get("2"), **long)), type(None))
    answers = [add(replica, f"New {number}", "2", request_id=f"r{number}") for number in range(12)]
    assert len(replica.entries()) == 16
    assert add(new_replica(), "New 5", "2", request_id="r5").value == answers[5].value
    replica.undo(answers[-1].change_id)
    left = new_replica().read(lambda unit: unit.plan.get("2"))
    assert (left.details, left.extra, len(left.notes)) == (*long.values(), 11)


@pytest.mark.parametrize("task_id", ["1", "1.1"])
def test_a_note_is_undone_and_comes_back_in_its_place(replica, task_id):
    _, middle, _ = (add(replica, text, task_id).change_id for text in "abc")
    whole = texts(replica, task_id)
    undoing = replica.undo(middle).change_id
    assert texts(replica, task_id) == [*whole[:-2], "c"]
    replica.undo(undoing)
    assert texts(replica, task_id) == whole


@pytest.mark.parametrize("kind", ["files"])
def test_a_rewind_of_any_of_the_notes_is_undone(replica, project):
    file = project / "apm-artifacts/artifacts.json"
    for text in "abc":
        add(replica, text)
    whole = file.read_bytes()
    file.write_bytes(whole.replace(b'"notes"', b'"unread"'))
    replica.undo(replica.entries()[0].id)
    assert texts(replica) == [*(note.text for note in NOTES), "a", "b", "c"]
    assert len(texts(replica, "1.1")) == 100


@pytest.mark.parametrize("kind", ["files"])
def test_the_local_state_keeps_one_copy_of_the_notes(replica, project):
    def size():
        with closing(sqlite3.connect(project / "apm-artifacts/.state/default/state.db")) as state:
            return state.execute("SELECT total(length(piece)) FROM pieces").fetchone()[0]

    add(replica, "First")
    first = size()
    for number in range(12):
        add(replica, f"New {number}", "1.1" if number % 2 else "1")
    assert 0 < size() - first < 2_000
    replica.apply(DeleteTask("1", confirm=True))
    assert size() == 0


def test_the_reply_to_a_note_does_not_echo_the_others(agent):
    agent.write_plan(task("1", apm={"notes": [note.text for note in NOTES]}))
    reply = agent.call("apm_work", "note", id="1", text="New")
    assert (reply["data"]["task"]["id"], warning_codes(reply)) == ("1", [])
    assert len(str(reply)) < 800
    assert agent.plan_file.read_text().count('"New"') == 1
