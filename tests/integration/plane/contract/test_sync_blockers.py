import pytest

from tests.support.mcp_client import task
from tests.support.plane.syncing import codes, done, is_quiet
from tests.support.plane.wire import Response, answer


def test_a_blocker_comes_back_from_whichever_end_it_was_added_at(synced):
    synced.start(task(1), task(2), task(3))
    synced.relate(2, "blocked_by", 1)
    synced.relate(1, "blocking", 3)
    assert done(synced.sync(id=2)["fromPlane"]) == [("2", "depend")]
    assert done(synced.sync()["fromPlane"]) == [("3", "depend")]
    assert synced.get(2)["dependencies"] == synced.get(3)["dependencies"] == ["1"]
    assert is_quiet(synced.sync())


def test_a_blocker_added_right_after_our_own_write_is_noticed(synced):
    synced.start(task(1), task(2))
    synced.edit(2, title="Renamed")
    synced.sync()
    synced.relate(2, "blocked_by", 1)
    assert done(synced.sync()["fromPlane"]) == [("2", "depend")]


def push_while_a_person_relates_the_last_two(synced, wire, count):
    def after_relating(request, serve):
        *_, blocker, blocked = synced.board.items()
        synced.relate(blocked, "blocked_by", blocker)
        return serve(request)

    wire.inject(after_relating, lambda request: request.query.get("order_by") == "-updated_at")
    synced.start(*map(task, range(1, count + 1)))


def test_a_blocker_added_in_the_midst_of_our_writes_is_noticed(synced, wire):
    push_while_a_person_relates_the_last_two(synced, wire, 4)
    assert done(synced.sync()["fromPlane"]) == [("4", "depend")]


@pytest.mark.parametrize("full", [False, True])
def test_after_many_writes_later_syncs_look_behind_the_rest(synced, wire, full):
    push_while_a_person_relates_the_last_two(synced, wire, 23)
    before = synced.plan_file.read_bytes()
    if not full:
        wire.reset()
        assert is_quiet(synced.sync())
        assert (len(wire.requests), synced.plan_file.read_bytes()) == (2, before)
    assert done(synced.sync(full=full)["fromPlane"]) == [("23", "depend")]
    for _ in range(1 if full else 1 + 23):  # the last blockers, and each item's comments
        synced.sync()
    wire.reset()
    assert (is_quiet(synced.sync()), len(wire.requests)) == (True, 1)


def test_a_dependency_removed_locally_is_reported_and_does_not_come_back(synced):
    synced.start(task(1), task(2, 1))
    synced.depend(2, 1, "remove")
    for _ in range(2):
        data = synced.sync(full=True)
        assert (codes(data), synced.get(2)["dependencies"]) == (["RELATION_REMAINS"], [])
    assert f"Remove it from {synced.item(2)['key']} in Plane's web app" in data["warnings"][0]["message"]
    synced.depend(2, 1)
    assert is_quiet(synced.sync())


def test_a_dependency_removed_locally_is_removed_where_plane_has_a_route_for_it(synced, wire):
    def as_another_edition(request, _serve):
        synced.board.unrelate({"id": request.path.split("/")[-4]}, {"id": request.body["related_issue"]})
        return Response(204)

    synced.board.team.browser()  # a skip can't come from the wire's thread
    synced.start(task(1), task(2), task(3, 1, 2))
    synced.depend(3, 1, "remove")
    wire.inject(as_another_edition, lambda request: request.path.endswith("/relations/remove/"))
    synced.sync("import", key=synced.item(3)["key"])  # which sends nothing, and must not forget to
    data = synced.sync()
    assert (done(data["toPlane"]), codes(data), synced.blockers(3)) == ([("3", "unrelate")], [], ["2"])
    assert is_quiet(synced.sync(full=True))
    synced.depend(3, 1)
    assert done(synced.sync()["toPlane"]) == [("3", "relate")]


def test_a_relation_removed_in_plane_leaves_the_plan(synced):
    synced.start(task(1), task(2, 1), task(3, 1))
    synced.unrelate(2, 1)
    synced.relate(1, "blocked_by", 2)  # turned round, which is no cycle
    synced.unrelate(1, 3)
    assert sorted(done(synced.sync()["fromPlane"])) == [("1", "depend"), ("2", "undepend"), ("3", "undepend")]
    assert is_quiet(synced.sync())


def test_an_unlinked_blocker_that_is_removed_at_its_own_end_frees_the_task_with_no_request_to_spare(synced):
    board = synced.board
    synced.start(task(1))
    board.add_group("module", "Spring")
    synced.relate(1, "blocked_by", licence := board.add_item("Get the licence"))
    assert (codes(synced.sync()), synced.offered()) == (["BLOCKER_NOT_LINKED"], [])
    synced.sync("follow", project=board.identifier, module="Spring", confirm=True)
    board.unrelate(licence, synced.item(1))
    synced.sync()
    assert synced.offered() == ["Task 1"]


def test_a_cycle_made_in_plane_is_reported_and_the_rest_is_synced(synced):
    synced.start(task(1), task(2, 1), task(3, subtasks=[task("3.1")]), task(4))
    synced.relate(1, "blocked_by", 2, 4)
    synced.relate(4, "blocked_by", 4)
    synced.relate("3.1", "blocked_by", 3)
    data = synced.sync()
    assert (codes(data), done(data["fromPlane"])) == (["CYCLE_IN_PLANE"] * 3, [("1", "depend")])
    assert any("(1 → 2 → 1)" in warning["message"] for warning in data["warnings"])
    synced.depend(2, 1, "remove")
    synced.sync()
    assert synced.get(1)["dependencies"] == ["4", "2"]


def test_a_plan_with_a_cycle_is_pushed_whole(synced):
    synced.start(task(1, 2), task(2, 1, 9))
    assert (synced.blockers(1), synced.blockers(2)) == (["2"], ["1"])
    assert is_quiet(synced.sync())


@pytest.mark.parametrize("linked", [0, 1])
def test_an_edit_of_a_task_in_a_cycle_is_not_taken_back(synced, linked):
    synced.write_plan(task(1, 2), task(2, 1))
    synced.sync(id=linked + 1)
    synced.edit(linked + 1, title="Edited")
    assert synced.sync("preview")["fromPlane"] == synced.sync()["fromPlane"] == []
    assert synced.get(linked + 1)["title"] == synced.item(linked + 1)["name"] == "Edited"


def test_a_relation_to_an_unlinked_item_is_not_called_a_removed_dependency(synced):
    synced.start(task(1), task(2, 1))
    old = synced.item(1)["key"]
    synced.sync("unlink", id=1)
    [warning] = synced.sync()["warnings"]
    assert f"still blocked by {old}, which no task is linked to any more" in warning["message"]
    assert (warning["code"], synced.get(2)["dependencies"]) == ("RELATION_REMAINS", ["1"])


def test_a_relation_of_another_kind_is_reported_and_not_sent_again(synced, wire):
    synced.start(task(1), task(2))
    synced.relate(2, "relates_to", 1)
    synced.depend(2, 1)
    assert codes(synced.sync()) == ["RELATION_REFUSED"]
    wire.reset()
    assert codes(synced.sync()) == ["RELATION_REFUSED"]
    assert (wire.writes, synced.get(2)["dependencies"]) == ([], ["1"])


@pytest.mark.parametrize("ends", [(1, 2), (2, 1)])
def test_a_refused_dependency_is_sent_once_the_other_relation_is_gone(synced, ends):
    synced.start(task(1), task(2))
    synced.relate(2, "relates_to", 1)
    synced.depend(2, 1)
    synced.sync()
    assert codes(synced.sync(full=True)) == ["RELATION_REFUSED"]
    synced.unrelate(*ends)
    data = synced.sync()
    assert (done(data["toPlane"]), data["warnings"], synced.blockers(2)) == ([("2", "relate")], [], ["1"])


def test_links_that_a_merge_has_mixed_lose_no_edge(synced, wire):
    synced.start(task(1), task(2, 1), task(3, 1), task(4, 1), task(5), task(6), task(7))
    synced.relate(5, "blocked_by", 1)
    synced.relate(6, "relates_to", 1)
    tasks, first = synced.stored_tasks(), synced.item(1)["id"]
    for name, dependencies, local, remote in [
        ("2", [], "dropped", "blocked_by"),  # removed, and synced since
        ("3", [], "agreed", "blocked_by"),  # removed since the last sync
        ("4", ["1"], "agreed", "blocked_by"),
        ("5", [], "", ""),  # added in Plane since
        ("6", ["1"], "refused", ""),  # refused
        ("7", ["1"], "agreed", "blocked_by"),  # removed in Plane since
    ]:
        baselines = tasks[name]["apm"]["plane"]["baselines"]
        baselines[f"dependencies.{first}"] = {"local": local, "remote": remote}
        baselines["dependencies"] = {"local": "of other blockers", "remote": "2026-01-01T00:00:00+00:00"}
        tasks[name]["dependencies"] = dependencies
    synced.write_plan(*tasks.values())
    wire.reset()
    data = synced.sync()
    assert (done(data["fromPlane"]), data["conflicts"]) == ([("7", "undepend"), ("5", "depend")], [])
    assert codes(data) == codes(synced.sync(full=True)) == ["RELATION_REMAINS"] * 2 + ["RELATION_REFUSED"]
    assert [synced.get(each)["dependencies"] for each in range(2, 8)] == [[], [], ["1"], ["1"], ["1"], []]
    [write] = wire.writes
    assert write.path.endswith(f"{synced.item(3)['id']}/relations/remove/")


def test_an_unlinked_blocker_is_reported_until_it_is_imported(synced):
    synced.start(task(1))
    synced.relate(1, "blocked_by", synced.board.add_item("Get the licence"))
    assert codes(synced.sync()) == ["BLOCKER_NOT_LINKED"]
    synced.sync("import", key=synced.item(1)["key"])
    assert (synced.get(1)["dependencies"], synced.get(2)["title"]) == (["2"], "Get the licence")
    assert is_quiet(synced.sync())


def test_a_plane_without_relations_syncs_all_else(synced, wire):
    wire.inject(answer(404, {"error": "Page not found."}), lambda request: "/relations/" in request.path, times=99)
    assert codes(synced.start(task(1), task(2, 1), task(3, 1))) == ["RELATIONS_UNSUPPORTED"]
    synced.edit_item(2, name="Renamed")
    assert done(synced.sync()["fromPlane"]) == [("2", "update", "title")]
    assert synced.get(2)["dependencies"] == ["1"]
