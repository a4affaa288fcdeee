"""Whatever goes wrong, and wherever, another apply ends with one item for each task."""

import itertools
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.mcp_client import AGENTPM, mcp_server, task
from tests.support.plane.fake_plane import FakePlane
from tests.support.plane.syncing import Synced, codes, done, is_quiet
from tests.support.plane.team import settings_for
from tests.support.plane.wire import answer, drop_request, lose_response, rate_limited

REPORT = {"notes": [{"kind": "completion", "at": "2026-01-01T00:00:00Z", "author": "builder", "text": "Finished"}]}


def is_create(request):
    return request.is_write and request.path.endswith("/work-items/")


def every_request(plane, team, wire, tmp_path, disturb):
    """Disturb the first request of a sync that makes every kind of request, then the second of another, and so on."""
    disturbed = set()
    for number in itertools.count(1):
        (root := tmp_path / str(number)).mkdir()
        synced = Synced(plane, root, team.new_project())
        synced.start(task(1))
        [first] = synced.stored()["tasks"]
        synced.write_plan(first | {"title": "Renamed"}, task(2, 1, status="done", apm=REPORT, subtasks=[task("2.1")]))
        wire.reset()
        disturb(synced, number)
        if len(wire.requests) < number:
            break
        request = wire.requests[number - 1]
        disturbed.add((request.method, request.path.split("/")[-2] if request.method == "POST" else ""))
        wire.reset()

        data = synced.sync()
        assert (data["conflicts"], data["warnings"]) == ([], []), request
        synced.assert_one_item_each()
        assert (synced.item(1)["name"], synced.item("2.1")["parent"]) == ("Renamed", synced.item(2)["id"])
        assert (synced.blockers(2), len(synced.board.comments(synced.item(2)))) == (["1"], 1)
        wire.reset()
        assert is_quiet(synced.sync())
        assert wire.writes == []
    posts = {("POST", name) for name in ("work-items", "relations", "comments")}
    assert disturbed == {("GET", ""), ("PATCH", ""), *posts}


@pytest.mark.usefixtures("board")
@pytest.mark.parametrize(("fault", "times"), [(lose_response, 2), (rate_limited(0), 2)], ids=["lost", "429"])
def test_a_failure_at_any_request(plane, team, wire, tmp_path, fault, times):
    def disturb(synced, number):
        wire.inject(fault, at=number, times=times)  # twice, since the client tries some requests again
        failed, reply = plane.reply("plane_sync", action="apply", projectRoot=str(synced.root))
        assert failed == (len(wire.requests) >= number)
        assert not failed or "Syncing again is safe" in reply["error"]["message"]

    every_request(plane, team, wire, tmp_path, disturb)


@pytest.mark.usefixtures("board")
def test_kill_9_at_any_request(plane, team, wire, tmp_path, monkeypatch):
    for name, value in settings_for(team, wire).items():
        monkeypatch.setenv(name, value)

    def disturb(synced, number):
        def kill(request, serve):
            serve(request)
            process.kill()

        wire.inject(kill, at=number)
        with subprocess.Popen([*AGENTPM, "sync"], cwd=synced.root, stdout=subprocess.DEVNULL) as process:
            assert (process.wait(120) != 0) == (len(wire.requests) >= number)

    every_request(plane, team, wire, tmp_path, disturb)


def test_one_429_is_waited_out(synced, wire):
    wire.inject(rate_limited(0), is_create, at=2)
    synced.start(task(1), task(2), task(3))
    synced.assert_one_item_each()


def test_a_create_that_never_arrived_is_sent_again(synced, wire):
    synced.write_plan(task(1))
    wire.inject(drop_request, is_create)
    assert synced.error("plane_sync", "apply", project=synced.board.identifier)["code"] == "OUTCOME_UNKNOWN"
    assert done(synced.sync()["toPlane"]) == [("1", "create")]


def test_our_own_unanswered_writes_are_not_taken_for_a_persons(synced, wire):
    def apply_losing(when):
        wire.inject(lose_response, when)
        assert synced.error("plane_sync", "apply", project=synced.board.identifier)["code"] == "OUTCOME_UNKNOWN"

    synced.write_plan(task(1), task(2))
    apply_losing(is_create)
    synced.edit(1, title="Edited since")
    assert done(synced.sync()["toPlane"]) == [("1", "update", "title"), ("2", "create")]

    synced.edit(1, status="in-progress")
    apply_losing(lambda request: request.is_write)
    synced.edit(1, status="pending")
    synced.sync()
    assert (synced.get(1)["status"], synced.state(1)) == ("pending", "Todo")

    synced.depend(2, 1)
    apply_losing(lambda request: request.is_write)
    synced.depend(2, 1, "remove")
    assert (codes(synced.sync()), synced.get(2)["dependencies"]) == (["RELATION_REMAINS"], [])


def test_an_item_is_read_again_if_the_rate_limit_holds_its_write_back(synced, wire):
    synced.start(task(1))
    item = synced.item(1)
    synced.edit(1, title="Ours")

    def edit_and_refuse(request, serve):
        synced.board.edit(item, name="Theirs")
        return rate_limited(2)(request, serve)

    wire.inject(edit_and_refuse, lambda request: request.is_write)
    assert [conflict["plane"] for conflict in synced.sync()["conflicts"]] == ["Theirs"]
    assert synced.item(1)["name"] == "Theirs"


def test_a_task_that_plane_refuses_does_not_stop_the_others(synced, wire):
    wire.inject(answer(400, {"name": ["Not allowed."]}), is_create)
    data = synced.start(task(1), task(2))
    assert (codes(data), done(data["toPlane"])) == (["TASK_SKIPPED"], [("2", "create")])


def test_applies_at_once_in_two_processes_make_each_item_once(synced, team, wire):
    synced.write_plan(*map(task, range(1, 7)))
    in_flight, overlaps = threading.Semaphore(), []

    def slowly(request, serve):
        overlaps.append(not in_flight.acquire(blocking=False))
        threading.Event().wait(0.1)
        response = serve(request)
        in_flight.release()
        return response

    wire.inject(slowly, is_create, times=99)
    with mcp_server(settings_for(team, wire)) as second, ThreadPoolExecutor() as pool:
        other = Synced(second, synced.root, synced.board)
        other.sync("preview")  # so that both are warm
        calls = [pool.submit(synced.sync), pool.submit(other.sync, id="1,2,3"), pool.submit(other.sync)]
        assert all(call.result()["applied"] for call in calls)
    assert overlaps == [False] * 6
    synced.assert_one_item_each()


def make_duplicate(team, board, request):
    """Do what a second clone's create does when it passes Plane's check at the same moment."""
    if isinstance(team.backend, FakePlane):
        return team.backend.insert_item(team.backend.projects[board.id], **request.body)
    twin = board.add_item(**request.body | {"external_source": "other"})
    board.edit(twin, external_source=request.body["external_source"])  # this is not checked at all
    return twin


def test_duplicates_from_separate_clones_are_reported_and_can_be_mended(synced, team, wire, tmp_path):
    synced.write_plan(task(1))
    shutil.copytree(synced.root, tmp_path / "clone")
    synced.sync()
    first = synced.item(1)
    [create] = wire.writes
    twin = make_duplicate(team, synced.board, create)
    clone = Synced(synced.server, tmp_path / "clone", synced.board)
    for each in (synced, clone):
        [warning] = each.sync()["warnings"]
        assert warning["code"] == "DUPLICATE_ITEMS"
        assert f"linked to {first['key']}, but also has {synced.board.identifier}-2" in warning["message"]

    synced.board.delete(first)
    for each in (synced, clone):
        assert done(each.sync()["fromPlane"]) == [("1", "link")]
        assert each.item(1)["id"] == twin["id"]
        each.assert_one_item_each()
