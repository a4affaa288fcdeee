"""link, unlink and import."""

import pytest

from tests.support.mcp_client import task
from tests.support.plane.syncing import codes, done, is_linked, is_quiet
from tests.support.plane.wire import drop_request


def test_an_item_with_the_same_title_is_never_touched(synced):
    twin = synced.board.after_echo(synced.board.add_item("Task 1"))
    synced.start(task(1))
    assert synced.item(1)["id"] != twin["id"]
    assert synced.board.read(twin) == twin


def test_link_fills_empty_fields_and_leaves_differences_as_conflicts(synced):
    item = synced.board.add_item("Their title", description_html="<p>Their words</p>")
    synced.write_plan(task(1, priority="high"))
    linked = synced.sync("link", id=1, key=item["key"])
    assert (linked["task"]["plane"]["key"], linked["applied"]) == (item["key"], False)
    synced.assert_one_item_each()
    applied = synced.sync()
    for data in (linked, applied):
        assert done(data["toPlane"]) == [("1", "update", "priority")]
        assert done(data["fromPlane"]) == [("1", "update", "description")]
        assert [conflict["field"] for conflict in data["conflicts"]] == ["title"]
    assert (synced.get(1)["status"], synced.state(1)) == ("pending", "Backlog")


def test_link_with_keep_settles_at_once_and_spares_another_tools_external_id(synced):
    item = synced.board.add_item("Their title", external_source="jira", external_id="J-1")
    synced.write_plan(task(1))
    assert synced.sync("link", id=1, key=item["key"], keep="plane")["task"]["title"] == "Their title"
    assert is_quiet(synced.sync())
    synced.sync("unlink", id=1)
    assert synced.board.read(item)["external_id"] == "J-1"


def test_an_unlinked_item_is_left_alone_and_its_task_gets_a_new_one_only_by_name(synced):
    synced.start(task(1), task(2))
    old, archived = synced.item(1), synced.item(2)
    synced.board.archive(archived)
    assert "plane" not in synced.sync("unlink", key=old["key"])["task"]
    synced.sync("unlink", id=2)
    synced.board.edit(old, name="Now something else")
    assert is_quiet(synced.sync())
    assert done(synced.sync(id="1,2")["toPlane"]) == [("1", "create"), ("2", "create")]
    assert (synced.get(1)["title"], synced.board.read(old)["name"]) == ("Task 1", "Now something else")


def test_bad_calls_say_what_to_do_and_change_nothing(synced, wire):
    synced.write_plan(task(1), task(2))
    assert synced.board.identifier in synced.error("plane_sync", "apply")["message"]
    synced.sync(id=1)
    taken, free = synced.item(1)["key"], synced.board.add_item()["key"]
    before = synced.plan_file.read_bytes()
    wire.reset()
    for code, action, arguments in [
        ("CONFLICT", "link", {"id": 1, "key": free}),
        ("CONFLICT", "link", {"id": 2, "key": taken}),
        ("TASK_NOT_FOUND", "link", {"id": 9, "key": free}),
        ("ISSUE_NOT_FOUND", "import", {"key": f"{synced.board.identifier}-99"}),
        ("INVALID_ARGUMENT", "import", {"key": "nonsense"}),
        ("INVALID_ARGUMENT", "unlink", {}),
        ("NOT_LINKED", "unlink", {"id": 1, "key": free}),
        ("NOT_LINKED", "resolve", {"id": 2, "keep": "local"}),
        ("INVALID_ARGUMENT", "resolve", {"id": 1, "keep": "local", "field": "colour"}),
        ("PROJECT_NOT_FOUND", "apply", {"project": "NOWHERE"}),
        ("TASK_NOT_FOUND", "preview", {"id": "1,9"}),
    ]:
        assert synced.error("plane_sync", action, **arguments)["code"] == code, (action, arguments)
    assert (wire.writes, synced.plan_file.read_bytes()) == ([], before)


def test_import_brings_children_and_blockers_and_starts_the_plan(synced, team, wire):
    board, other = synced.board, team.new_project()
    root = board.add_item("Checkout", priority="urgent", description_html="<p>Take <b>cards</b></p>")
    child = board.add_item("Form", parent=root["id"], state=board.states["In Progress"])
    grandchild = board.add_item("Validation", parent=child["id"])
    finished, history = board.add_item("Contract", state=board.states["Done"]), board.add_item("Negotiation")
    foreign = other.add_item("Keys")
    board.add_item("Unrelated")
    for item, blocker in ((root, finished), (finished, history), (grandchild, foreign)):
        synced.relate(item, "blocked_by", blocker)

    data = synced.sync("import", key=root["key"])
    tasks = synced.stored_tasks()
    assert {name: (each["title"], each["status"], each["dependencies"]) for name, each in tasks.items()} == {
        "1": ("Checkout", "pending", ["2"]),
        "1.1": ("Form", "in-progress", []),
        "1.2": ("Validation", "deferred", ["3"]),
        "2": ("Contract", "done", []),
        "3": ("Keys", "deferred", []),
    }
    assert (data["task"]["description"], data["task"]["priority"]) == ("Take cards", "high")
    assert {tuple(request.body) for request in wire.writes} == {("external_source", "external_id")}
    assert other.read(foreign)["external_id"] == tasks["3"]["apm"]["uid"]

    wire.reset()
    other.edit(foreign, name="API keys")
    assert done(synced.sync()["fromPlane"]) == [("3", "update", "title")]
    assert wire.writes == []

    board.add_item("Receipt", parent=root["id"])
    assert done(synced.sync("import", key=root["key"])["fromPlane"]) == [("1.3", "create")]


def test_import_survives_cycles_of_parents_and_of_blockers(synced):
    one, two, three = (synced.board.add_item(name) for name in ("One", "Two", "Three"))
    synced.board.edit(one, parent=two["id"])
    synced.board.edit(two, parent=one["id"])
    synced.relate(one, "blocked_by", three)
    synced.relate(three, "blocked_by", one)
    assert codes(synced.sync("import", key=one["key"])) == ["CYCLE_IN_PLANE"]
    assert {name: each["title"] for name, each in synced.stored_tasks().items()} == {
        "1": "One",
        "1.1": "Two",
        "2": "Three",
    }


def test_a_clone_without_the_links_finds_the_items_and_overwrites_nothing(synced, clone, wire):
    synced.write_plan(task(1), task(2, 1), task(3))
    behind = clone()
    synced.sync()
    synced.edit_item(1, name="Newer")
    synced.board.archive(synced.item(3))
    wire.reset()
    data = behind.sync()
    assert (data["toPlane"], [conflict["plane"] for conflict in data["conflicts"]]) == ([], ["Newer"])
    assert codes(data) == ["ITEM_GONE"]
    assert all(map(is_linked, behind.stored_tasks().values()))
    assert len(synced.board.items()) == 2


def test_a_clone_with_the_links_goes_on_from_their_baselines(synced, clone):
    synced.start(task(1), task(2, 1))
    other = clone()
    other.edit(1, title="From the clone")
    assert done(other.sync()["toPlane"]) == done(synced.sync()["fromPlane"]) == [("1", "update", "title")]


def test_two_tasks_with_one_item_are_both_left_alone(synced, wire):
    synced.start(task(1))
    [first] = synced.stored()["tasks"]
    synced.write_plan(first, first | {"id": "2", "title": "A copy", "apm": first["apm"] | {"uid": "f" * 32}})
    wire.reset()
    assert (codes(synced.sync()), wire.writes) == (["ITEM_SHARED"], [])
    synced.sync("unlink", id=2)
    synced.sync(id=2)
    synced.assert_one_item_each()


def dependency_conflicts(data):
    return [(it["id"], it["local"], it["plane"]) for it in data["conflicts"] if it["field"] == "dependencies"]


@pytest.mark.parametrize("external", [{}, {"external_source": "jira", "external_id": "J-1"}])
def test_a_removed_dependency_does_not_come_back_with_a_new_link(synced, external):
    key = synced.board.add_item("Task 2", **external)["key"]
    synced.write_plan(task(1), task(2, 1), task(3))
    synced.sync("link", id=2, key=key)
    synced.sync()
    synced.depend(2, 1, "remove")
    synced.sync("unlink", id=2)
    for data in (synced.sync("link", id=2, key=key), synced.sync(), synced.sync(full=True)):
        assert (dependency_conflicts(data), data["fromPlane"]) == ([("2", "none", "1")], [])

    synced.relate(2, "blocked_by", 3)
    data = synced.sync()
    assert (dependency_conflicts(data), done(data["fromPlane"])) == ([("2", "3", "3, 1")], [("2", "depend")])
    assert codes(synced.sync("resolve", id=2, keep="local")) == ["RELATION_REMAINS"]
    assert (synced.sync()["conflicts"], synced.get(2)["dependencies"]) == ([], ["3"])


def test_a_clone_without_the_links_asks_about_blockers_that_it_lacks(synced, clone):
    synced.write_plan(task(1), task(2, 1), task(3), task(4, 1))
    behind = clone()
    synced.sync()
    synced.relate(1, "blocking", 3)
    behind.depend(2, 1, "remove")
    data = behind.sync()
    assert dependency_conflicts(data) == [("2", "none", "1"), ("3", "none", "1")]
    assert [behind.get(each)["dependencies"] for each in (2, 3, 4)] == [[], [], ["1"]]
    assert done(behind.sync("resolve", id=3, keep="plane", field="dependencies")["fromPlane"]) == [("3", "depend")]
    behind.depend(2, 1)
    assert is_quiet(behind.sync())


def test_another_clones_item_is_not_taken_for_a_create_that_never_arrived(synced, clone, wire):
    synced.write_plan(task(1), task(2, 1))
    synced.sync(id=1)
    behind = clone()
    synced.edit(2, title="Newer")
    synced.depend(2, 1, "remove")
    wire.inject(drop_request, lambda request: request.is_write)
    assert synced.error("plane_sync", "apply", project=synced.board.identifier)["code"] == "OUTCOME_UNKNOWN"
    behind.sync()
    assert [conflict["field"] for conflict in synced.sync()["conflicts"]] == ["dependencies", "title"]
    assert (synced.get(2)["title"], synced.get(2)["dependencies"]) == ("Newer", [])


def test_a_clone_without_the_blockers_link_asks_too(synced, clone):
    synced.write_plan(task(1), task(2, 1))
    synced.sync(id=2)
    behind = clone()
    synced.sync()
    behind.depend(2, 1, "remove")
    assert (dependency_conflicts(behind.sync()), behind.get(2)["dependencies"]) == ([("2", "none", "1")], [])


def test_the_blockers_of_an_item_that_was_never_synced_come_with_its_first_link(synced):
    synced.write_plan(task(1), task(2))
    synced.sync(id=1)
    item = synced.board.add_item("Task 2")
    synced.relate(item, "blocked_by", 1)
    synced.sync("link", id=2, key=item["key"])
    assert (synced.sync()["conflicts"], synced.get(2)["dependencies"]) == ([], ["1"])


def test_import_brings_a_blocker_that_a_new_link_had_no_task_for(synced):
    item = synced.board.add_item("Task 1", external_source="jira", external_id="J-1")
    synced.relate(item, "blocked_by", synced.board.add_item("Get the licence"))
    synced.write_plan(task(1))
    assert codes(synced.sync("link", id=1, key=item["key"], keep="local")) == ["BLOCKER_NOT_LINKED"]
    assert synced.sync("import", key=item["key"])["task"]["dependencies"] == ["2"]


def test_after_an_import_a_bare_sync_publishes_nothing_until_a_project_is_named(synced, wire):
    synced.write_plan(task(1))
    synced.sync("import", key=synced.board.add_item("Theirs")["key"])
    wire.reset()
    assert (codes(synced.data("plane_sync", "apply")), wire.writes) == (["TASKS_NOT_PUBLISHED"], [])
    assert done(synced.sync()["toPlane"]) == [("1", "create")]
    synced.create("Later")
    assert done(synced.data("plane_sync", "apply")["toPlane"]) == [("3", "create")]


def test_a_new_item_does_not_go_to_the_projects_default_assignee(synced, team, mate):
    synced.board.ok("PATCH", "", {"default_assignee": mate["id"]})
    assert synced.board.add_item()["assignees"] == [mate["id"]]
    synced.start(task(1))
    assert (synced.item(1)["assignees"], is_quiet(synced.sync())) == ([team.me["id"]], True)
    assert synced.offered() == ["Task 1"]


@pytest.mark.parametrize("external", [{}, {"external_source": "jira", "external_id": "J-1"}])
def test_importing_again_does_not_revive_a_deleted_subtask(synced, external):
    root = synced.board.add_item("Checkout")
    child = synced.board.add_item("Form", parent=root["id"], **external)
    synced.sync("import", key=root["key"])
    synced.call("apm_task_modify", "remove_subtask", id="1.1")
    data = synced.sync("import", key=root["key"])
    assert (data["fromPlane"], codes(data)) == ([], ["ITEMS_LEFT_OUT"])
    assert done(synced.sync("import", key=child["key"])["fromPlane"]) == [("1.2", "create")]


def test_importing_an_unlinked_item_links_its_task_again(synced):
    key = synced.board.add_item("Checkout")["key"]
    synced.sync("import", key=key)
    synced.sync("unlink", id=1)
    assert synced.sync("import", key=key)["task"]["id"] == "1"
    synced.assert_one_item_each()
