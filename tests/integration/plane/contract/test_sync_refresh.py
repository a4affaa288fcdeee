"""`claim` and `complete` look at their own item, with no sync."""

import threading

import pytest

from tests.support.mcp_client import task, warning_codes
from tests.support.plane.in_process import tools_with
from tests.support.plane.syncing import Synced, done, is_quiet
from tests.support.plane.team import settings_for
from tests.support.plane.wire import answer, lose_response


def test_a_claim_starts_from_what_plane_has_now(synced, wire):
    synced.start(task(1), task(2))
    synced.edit_item(1, name="Renamed")
    synced.say(1, "Mind the cache")
    wire.reset()
    data = synced.data("apm_work", "claim", agent="bo")
    assert (data["task"]["title"], "Mind the cache" in data["context"], "updates" in data) == ("Renamed", True, False)
    assert not [request for request in wire.requests if request.path.endswith("/work-items/")]


@pytest.mark.parametrize("change", ["Cancelled", "In Progress", "assign", "block", "depend", "archive", "delete"])
def test_a_claim_passes_over_what_is_no_longer_free(synced, mate, change):
    synced.start(task(1, priority="high"), task(2))
    item = synced.item(1)
    if change in ("archive", "delete"):
        getattr(synced.board, change)(item)
    elif change in ("block", "depend"):
        synced.relate(synced.board.add_item() if change == "block" else 2, "blocking", 1)
    else:
        synced.edit_item(1, **{"assignees": [mate["id"]]} if change == "assign" else {"state": change})
    reply = synced.call("apm_work", "claim", agent="bo")
    assert (reply["data"]["task"]["id"], warning_codes(reply)) == ("2", [])
    assert (synced.sync()["toPlane"], synced.board.comments(item)) == ([], [])


def test_a_claim_by_id_sees_that_the_item_has_been_freed(synced, mate):
    synced.start(task(1))
    synced.edit_item(1, assignees=[mate["id"]])
    assert synced.error("apm_work", "claim", id=1, agent="bo")["code"] == "TASK_NOT_READY"
    synced.edit_item(1, assignees=[])
    assert synced.claim(1)


def test_complete_hears_a_comment_first_and_then_finishes_the_item(synced):
    synced.start(task(1))
    report = {"id": 1, "claimId": synced.claim(1), "text": "Added it"}
    synced.say(1, "Also the docs")
    error = synced.error("apm_work", "complete", **report)
    assert (error["code"], "Also the docs" in error["details"]["updates"][0]["text"]) == ("TASK_CHANGED", True)
    synced.call("apm_work", "complete", **report)
    assert (synced.state(1), is_quiet(synced.sync())) == ("Done", True)


def test_complete_does_not_finish_a_cancelled_item(synced):
    synced.start(task(1))
    claim = synced.claim(1)
    synced.edit_item(1, state="Cancelled")
    assert synced.error("apm_work", "complete", id=1, claimId=claim, text="Added it")["code"] == "CLAIM_LOST"
    synced.sync()
    [comment] = synced.comments(1)
    assert ("builder stopped, since this was cancelled" in comment, synced.state(1)) == (True, "Cancelled")


@pytest.mark.parametrize("away", ["down", "silent"])
def test_they_go_on_with_a_warning_if_plane_is_away(synced, team, wire, away):
    synced.start(task(1))
    back = threading.Event()
    wire.inject(
        answer(503, {}) if away == "down" else lambda request, serve: back.wait(60) and serve(request), times=99
    )
    with tools_with(settings_for(team, wire, APM_REFRESH_SECONDS="")) as tools:
        hasty = Synced(tools, synced.root, synced.board)
        claimed = hasty.call("apm_work", "claim", agent="bo")
        finished = hasty.call("apm_work", "complete", id=1, claimId=claimed["data"]["claim"]["claimId"], text="Did it")
    back.set()
    assert warning_codes(claimed) == warning_codes(finished) == ["PLANE_NOT_READ"]
    wire.reset()
    assert done(synced.sync()["toPlane"]) == [("1", "update", "status"), ("1", "comment")]


def test_an_unlinked_task_costs_no_request(synced, wire):
    synced.write_plan(task(1))
    synced.call("apm_work", "complete", id=1, claimId=synced.claim(1), text="Added it")
    assert wire.requests == []


def test_a_refresh_leaves_the_journal_of_an_interrupted_sync_to_the_next(synced, wire):
    synced.start(task(1), task(2))
    synced.edit(2, title="Sent")
    wire.inject(lose_response, lambda request: request.is_write)
    assert synced.error("plane_sync", "apply")["code"] == "OUTCOME_UNKNOWN"
    synced.edit(2, title="Edited since")
    synced.claim(1)
    data = synced.sync()
    assert (done(data["toPlane"]), data["conflicts"]) == ([("2", "update", "title")], [])
