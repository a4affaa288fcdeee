"""Undo never removes a link, and the next sync carries what it took back."""

import pytest

from tests.support.mcp_client import task
from tests.support.plane.syncing import codes, done, is_quiet


def latest_change(synced):
    return synced.data("apm_plan", "history")["changes"][0]


def refusal(synced, **arguments):
    before = synced.plan_file.read_bytes(), latest_change(synced)
    error = synced.error("apm_plan", "undo", **arguments)
    assert (error["code"], synced.plan_file.read_bytes(), latest_change(synced)) == ("CONFLICT", *before)
    return error["message"]


def test_undo_keeps_the_link_and_the_undone_value_goes_to_plane(synced):
    synced.start(task(1))
    synced.edit_item(1, name="From Plane")
    synced.sync()
    assert synced.error("apm_plan", "undo")["code"] == "CHANGE_NOT_FOUND"
    synced.undo_latest()
    assert done(synced.sync()["toPlane"]) == [("1", "update", "title")]
    assert synced.item(1)["name"] == "Task 1"


def test_undo_takes_back_the_callers_typo_and_not_what_their_sync_pulled(synced):
    synced.start(task(1), task(2))
    synced.edit(2, title="Typo")
    synced.edit_item(1, name="From Plane")
    synced.sync()
    synced.call("apm_plan", "undo")
    synced.sync()
    assert [synced.item(number)["name"] for number in (1, 2)] == ["From Plane", "Task 2"]


def test_undo_passes_over_a_syncs_bookkeeping(synced):
    synced.start(task(1))
    synced.edit(1, title="A mistake")
    synced.sync()
    synced.call("apm_plan", "undo")
    assert synced.get(1)["title"] == "Task 1"
    assert done(synced.sync()["toPlane"]) == [("1", "update", "title")]
    assert synced.error("apm_plan", "undo")["code"] == "CHANGE_NOT_FOUND"


def test_undo_takes_back_an_unlink_and_not_the_edit_before_it(synced):
    synced.start(task(1))
    synced.edit(1, title="Edited")
    key = synced.item(1)["key"]
    synced.sync("unlink", id=1)
    synced.call("apm_plan", "undo")
    assert done(synced.sync()["toPlane"]) == [("1", "update", "title")]
    assert (synced.item(1)["key"], synced.item(1)["name"]) == (key, "Edited")
    assert is_quiet(synced.sync("link", id=1, key=key))
    synced.assert_one_item_each()


def test_undoing_a_change_of_links_alone_says_that_there_is_nothing_to_take_back(synced):
    synced.start(task(1))
    change = latest_change(synced)
    assert change["action"] == "sync links"
    assert "changed only links to Plane" in refusal(synced, changeId=change["changeId"])
    synced.sync("unlink", id=1)
    synced.call("apm_plan", "undo")
    assert "plane_sync unlink" in refusal(synced, changeId=latest_change(synced)["changeId"])


def test_an_unlink_is_not_undone_over_a_newer_link(synced):
    synced.start(task(1))
    synced.sync("unlink", id=1)
    synced.sync(id=1)
    assert f"task 1 is linked to {synced.item(1)['key']}" in refusal(synced)


def test_a_deleted_task_comes_back_with_its_item_and_what_happened_there(synced, wire):
    synced.start(task(1), task(2, 1, subtasks=[task("2.1")]), task(3, 2))
    item = synced.item(2)
    synced.call("apm_task_modify", "delete", id=2, confirm=True)
    assert codes(synced.sync()) == ["RELATION_REMAINS"]
    synced.board.after_echo(synced.board.edit(item, name="Renamed meanwhile"))
    synced.call("apm_plan", "undo")
    wire.reset()
    data = synced.sync()
    assert (done(data["fromPlane"]), data["warnings"], wire.writes) == ([("2", "update", "title")], [], [])
    assert [synced.get(each)["dependencies"] for each in (2, 3)] == [["1"], ["2"]]
    synced.assert_one_item_each()


def test_undoing_a_synced_add_is_refused_with_two_ways_that_work(synced):
    synced.start(task(1))
    synced.create("A mistake")
    change = latest_change(synced)["changeId"]
    synced.sync()
    message = refusal(synced)
    assert "Delete the task instead" in message
    assert "unlink it first" in message
    assert f"apm_plan undo with changeId {change}" in message
    synced.sync("unlink", id=2)
    synced.call("apm_plan", "undo", changeId=change)
    assert list(synced.stored_tasks()) == ["1"]

    key = synced.board.add_item("From the team")["key"]
    imported = synced.sync("import", key=key)["task"]["id"]
    [change] = (each for each in synced.data("apm_plan", "history")["changes"] if each["action"] == "sync import")
    assert f"task {imported} is linked to {key}" in refusal(synced, changeId=change["changeId"])
    synced.call("apm_task_modify", "delete", id=imported)
    assert is_quiet(synced.sync())


@pytest.mark.parametrize("linked_first", [True, False])
@pytest.mark.parametrize(
    ("action", "arguments", "moved"),
    [("add_subtask", {"id": 1, "taskId": 2}, "2"), ("remove_subtask", {"id": "1.1", "convert": True}, "1.1")],
)
def test_a_synced_move_is_undone_and_the_item_moves_back(synced, action, arguments, moved, linked_first):
    synced.write_plan(task(1, subtasks=[task("1.1", priority="low")]), task(2), task(3, 2))
    if linked_first:
        synced.sync()
    synced.call("apm_task_modify", action, **arguments)
    synced.sync()
    synced.call("apm_plan", "undo")
    data = synced.sync()
    assert (done(data["toPlane"]), data["fromPlane"], data["warnings"]) == ([(moved, "update", "parent")], [], [])
    assert (synced.item("1.1")["parent"], synced.item(2)["parent"]) == (synced.item(1)["id"], None)
    assert synced.get(3)["dependencies"] == synced.blockers(3) == ["2"]
    synced.assert_one_item_each()
