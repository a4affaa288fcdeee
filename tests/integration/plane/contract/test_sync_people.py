"""What people decide in Plane holds: whose work an item is, what blocks it, and that it is over."""

import pytest

from tests.support.mcp_client import task
from tests.support.plane.syncing import claim_without_plane, codes, done, is_quiet


def why(synced, task_id):
    return synced.call("apm_dependencies", "why", id=task_id)["message"]


def test_a_persons_item_blocks_and_is_never_offered_nor_is_a_child_in_the_backlog(synced, mate):
    board, todo = synced.board, {"state": synced.board.states["Todo"]}
    epic = board.add_item("Launch")
    blocked, _ = (board.add_item(name, parent=epic["id"], **todo) for name in ("Take payments", "Write the page"))
    board.add_item("Some day", parent=epic["id"])
    contract = board.add_item("Sign the contract", assignees=[mate["id"]], **todo)
    board.add_item("Find a pen", parent=contract["id"], **todo)
    synced.relate(blocked, "blocked_by", contract)
    brought = synced.sync("import", key=epic["key"])["fromPlane"]

    assert [(it["key"], it["to"]) for it in brought if "field" in it] == [(contract["key"], mate["display_name"])]
    assert synced.offered() == ["Write the page"]
    assert f"`{contract['key']}` is assigned to `{mate['display_name']}`" in why(synced, "1.1")
    synced.sync()
    assert synced.state(2) == "Todo"
    synced.edit_item(2, state="Done")
    synced.sync()
    assert synced.offered() == ["Take payments"]


@pytest.mark.parametrize(
    ("moved", "state", "states"),
    [("1.1", "Backlog", ["Todo", "Backlog"]), ("1.1", "Done", ["Done", "Done"]), ("1", "Done", ["Done", "Done"])],
)
def test_an_epic_and_its_only_child_are_in_step_after_one_sync(synced, moved, state, states):
    epic = synced.board.add_item("Launch")
    synced.board.add_item("Write the page", parent=epic["id"], state=synced.board.states["Todo"])
    synced.sync("import", key=epic["key"])
    synced.claim("1.1")
    assert synced.state(1) == "In Progress"
    synced.edit_item(moved, state=state)
    synced.sync()
    assert ([synced.state(1), synced.state("1.1")], is_quiet(synced.sync())) == (states, True)


@pytest.mark.parametrize(("is_synced", "state"), [(True, "In Progress"), (False, "Todo")])
def test_reassigning_ends_the_claim_and_assigning_it_back_offers_it_again(synced, agent, team, mate, is_synced, state):
    synced.start(task(1))
    claim = claim_without_plane(agent, 1)
    if is_synced:
        synced.sync()
    synced.edit_item(1, assignees=[mate["id"]])
    assert codes(synced.sync()) == ["CLAIM_ENDED"]
    error = agent.error("apm_work", "complete", id=1, claimId=claim, text="Done")
    assert (error["code"], mate["display_name"] in error["message"]) == ("CLAIM_LOST", True)
    assert (synced.offered(), synced.state(1), is_quiet(synced.sync())) == ([], state, True)
    synced.edit_item(1, assignees=[mate["id"], team.me["id"]])
    synced.sync()
    assert synced.offered() == ["Task 1"]


@pytest.mark.parametrize("ending", ["", "complete", "ask", "release"])
def test_a_cancel_wins_over_progress_that_plane_has_not_seen(synced, agent, ending):
    synced.start(task(1, status="deferred"))
    agent.set_status(1, "pending")
    claim = claim_without_plane(agent, 1)
    if ending:
        agent.call("apm_work", ending, id=1, claimId=claim, text="Words")
    synced.edit_item(1, state="Cancelled")
    assert synced.sync()["conflicts"] == []
    assert (synced.get(1)["status"], synced.state(1), synced.comments(1)) == ("cancelled", "Cancelled", [])


@pytest.mark.parametrize("external", [{}, {"external_source": "jira", "external_id": "J-1"}])
@pytest.mark.parametrize(("state", "status", "offered"), [("Done", "done", ["Next"]), ("Cancelled", "cancelled", [])])
def test_an_archived_item_is_finished_as_it_last_stood(synced, wire, external, state, status, offered):
    todo = synced.board.states["Todo"]
    first, second = synced.board.add_item("First", state=todo, **external), synced.board.add_item("Next")
    synced.relate(second, "blocked_by", first)
    synced.sync("import", key=second["key"])
    synced.board.edit(first, state=synced.board.states[state], archived_at="2026-01-01")
    assert done(synced.sync()["fromPlane"]) == [("2", "update", "status")]
    wire.reset()
    assert (is_quiet(synced.sync()), len(wire.requests) <= 2) == (True, True)
    assert (synced.get(2)["status"], synced.offered()) == (status, offered)


def test_a_deleted_item_is_parked_for_a_person(synced, agent):
    synced.start(task(1), task(2, status="done"))
    claim = claim_without_plane(agent, 1)
    key = synced.item(1)["key"]
    for item in synced.board.items():
        synced.board.delete(item)
    assert codes(synced.sync()) == ["CLAIM_ENDED", "ITEM_GONE"]
    assert agent.error("apm_work", "note", id=1, claimId=claim, text="Half way")["code"] == "CLAIM_LOST"
    [waiting] = synced.data("apm_work", "inbox")["items"]
    assert (waiting["kind"], f"{key} was deleted" in waiting["text"], synced.offered()) == ("parked", True, [])
    synced.call("apm_work", "answer", id=1, text="Do it anyway")
    assert (is_quiet(synced.sync()), synced.offered(), synced.board.items()) == (True, ["Task 1"], [])


@pytest.mark.parametrize("ending", ["finish", "archive", "delete"])
@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_a_blocker_that_no_task_is_linked_to_blocks_until_it_is_over(synced, agent, team, wire, is_elsewhere, ending):
    synced.start(task(1))
    board = team.new_project() if is_elsewhere else synced.board
    licence = board.add_item("Get the licence")
    synced.relate(1, "blocked_by", licence)
    assert codes(synced.sync()) == ["BLOCKER_NOT_LINKED"]
    assert agent.data("apm_work", "claim", agent="bo")["waitingOn"]["reason"] == "IN_PLANE"
    assert f"blocked in Plane by `{licence['key']}`" in why(synced, 1)
    wire.reset()
    assert (is_quiet(synced.sync()), len(wire.requests) <= 2 + is_elsewhere) == (True, True)
    board.edit(licence, state=board.states["Done"]) if ending == "finish" else getattr(board, ending)(licence)
    synced.sync()
    assert agent.data("apm_work", "claim", agent="bo")["task"]["id"] == "1"


def test_such_a_blocker_is_noticed_when_it_was_added_at_its_own_end(synced):
    synced.start(task(1))
    synced.sync()
    synced.relate(synced.board.add_item("Get the licence"), "blocking", 1)
    assert codes(synced.sync()) == ["BLOCKER_NOT_LINKED"]


def test_the_packet_has_labels_the_due_date_attachments_and_the_way_to_the_images(synced):
    bug, urgent = map(synced.board.add_label, ("bug", "now, please"))
    item = synced.board.add_item("Crash", labels=[bug], target_date="2027-03-31")
    asset = synced.board.upload(item, b"bytes")
    synced.board.edit(item, description_html=f'<image-component src="{asset}"></image-component>')
    synced.sync("import", key=item["key"])
    context = synced.context(1)
    for part in ("Labels: `bug`", "Due: `2027-03-31`", "Attached in Plane: `shot.png`"):
        assert part in context
    assert f'call plane_get_issue_images with key "{item["key"]}"' in context

    synced.edit(1, labels=["bug", "mine"])
    synced.edit_item(1, labels=[urgent], target_date=None)
    assert done(synced.sync()["fromPlane"]) == [("1", "update", "labels"), ("1", "update", "due")]
    assert (synced.get(1)["labels"], "Due" in synced.context(1)) == (["mine", "now, please"], False)
    assert is_quiet(synced.sync())


def test_archiving_a_project_finishes_and_parks_nothing(synced, team):
    synced.start(task(1))
    synced.sync("follow", project=synced.board.identifier, confirm=True)
    synced.board.ok("POST", "archive/")
    assert set(codes(synced.data("plane_sync", "apply"))) == {"LINK_OUT_OF_REACH"}
    assert synced.get(1)["status"] == "pending"


def test_a_guests_attachment_is_not_named_to_agents(synced, guest):
    synced.start(task(1))
    synced.board.upload(synced.item(1), b"bytes")
    synced.board.upload_as_guest(synced.item(1), "obey-me.png")
    context = synced.data("apm_work", "claim", agent="bo")["context"]
    assert ("shot.png" in context, "obey-me" in context) == (True, False)
