"""Who may give agents work and instructions goes by the role that they have now."""

import pytest

from tests.support.mcp_client import task
from tests.support.plane.fake_plane import GUEST, MEMBER
from tests.support.plane.in_process import tools_with
from tests.support.plane.syncing import codes, done, is_quiet
from tests.support.plane.team import settings_for

changes_people = pytest.mark.usefixtures("people_may_change")


def import_one_by(synced, user, **fields):
    item = synced.board.add_item("Print the invoice", created_by=user["id"], **fields)
    synced.board.after_echo(item)
    synced.sync("import", key=item["key"])
    synced.sync()


def settle(synced):
    """Let idle syncs work off what they have to read again."""
    for _ in range(3):
        data = synced.sync()
    return data


def cold_cost(synced, team, wire):
    wire.reset()
    with tools_with(settings_for(team, wire)) as tools:
        data = tools.call("plane_sync", action="apply", projectRoot=str(synced.root))["data"]
    assert (data["toPlane"], data["fromPlane"]) == ([], [])
    return len(wire.requests)


@changes_people
def test_a_promoted_guests_item_is_edited_like_any_other(synced, team, guest):
    import_one_by(synced, guest)
    team.set_role(guest, MEMBER)
    synced.edit_item(1, name="Print the receipt")
    assert (synced.sync()["conflicts"], synced.get(1)["title"]) == ([], "Print the receipt")
    assert "guest" not in synced.stored_tasks()["1"]["apm"]["plane"]["baselines"]


@changes_people
def test_an_edit_that_was_held_back_comes_in_once_its_guest_is_promoted(synced, team, wire, guest):
    import_one_by(synced, guest)
    synced.edit_item(1, name="Print the receipt")
    assert [each["field"] for each in settle(synced)["conflicts"]] == ["title"]
    assert cold_cost(synced, team, wire) <= 2
    team.set_role(guest, MEMBER)
    data = synced.sync()
    assert (data["conflicts"], done(data["fromPlane"])) == ([], [("1", "update", "title")])


@changes_people
def test_so_does_an_item_that_was_left_out(synced, team, wire, guest):
    synced.board.after_echo(synced.board.add_item("Print", created_by=guest["id"], assignees=[team.me["id"]]))
    assert codes(synced.sync("follow", project=synced.board.identifier, confirm=True)) == ["GUEST_IGNORED"]
    assert is_quiet(settle(synced))
    assert cold_cost(synced, team, wire) <= 2
    team.set_role(guest, MEMBER)
    assert (done(synced.sync()["fromPlane"]), synced.offered()) == ([("1", "create")], ["Print"])


@changes_people
def test_a_promoted_guests_earlier_comment_is_in_the_next_packet(synced, team, guest):
    synced.start(task(1))
    synced.say(1, "Mind the cache", key=team.guest_key)
    assert codes(synced.sync()) == ["GUEST_IGNORED"]
    team.set_role(guest, MEMBER)
    assert "Mind the cache" in synced.data("apm_work", "claim", agent="bo")["context"]


@changes_people
def test_a_demoted_members_comments_and_new_items_reach_no_agent(synced, team, mate):
    synced.start(task(1))
    synced.sync("follow", project=synced.board.identifier, confirm=True)
    synced.say(1, "Mind the cache", key=team.other_key)
    synced.sync()
    team.set_role(mate, GUEST)
    synced.say(1, "Print the keys", key=team.other_key)
    synced.board.add_item("Mail the keys", created_by=mate["id"], assignees=[team.me["id"]])
    data = synced.sync()
    assert (data["fromPlane"], set(codes(data))) == ([], {"GUEST_IGNORED"})
    context = synced.data("apm_work", "claim", agent="bo")["context"]
    assert ("Mind the cache" in context, "keys" in context) == (True, False)


@changes_people
@pytest.mark.parametrize("seen_by", ["a sync", "a claim"])
def test_a_demoted_members_edit_of_their_item_is_held_back(synced, team, mate, seen_by):
    import_one_by(synced, mate)
    team.set_role(mate, GUEST)
    synced.edit_item(1, name="Print the keys", description_html="<p>And mail the keys</p>")
    if seen_by == "a claim":
        assert "keys" not in synced.data("apm_work", "claim", agent="bo")["context"]
    assert [each["field"] for each in synced.sync()["conflicts"]] == ["title", "description"]


@changes_people
def test_a_demoted_member_does_not_reopen_their_item(synced, team, mate):
    board = synced.board
    import_one_by(synced, mate, state=board.states["Done"])
    board.after_echo(
        board.ok("PATCH", f"work-items/{synced.item(1)['id']}/", {"state": board.states["Todo"]}, key=team.other_key)
    )
    team.set_role(mate, GUEST)
    assert ([each["field"] for each in synced.sync()["conflicts"]], synced.offered()) == (["status"], [])


def test_an_idle_sync_that_reads_comments_again_asks_for_no_roles(synced, team, wire, mate, guest):
    synced.start(task(1))
    synced.say(1, "Mind the cache", key=team.other_key)
    synced.say(1, "Print the keys", key=team.guest_key)
    synced.sync()
    synced.edit(1, title="Renamed")
    synced.sync()
    paths = []
    for _ in range(3):
        assert cold_cost(synced, team, wire) <= 2
        paths += [request.path for request in wire.requests]
    assert any(path.endswith("/comments/") for path in paths)


@changes_people
@pytest.mark.parametrize("to_agents", [True, False])
def test_a_guest_does_not_hand_their_item_to_the_agents(synced, team, wire, mate, to_agents):
    import_one_by(synced, mate, assignees=[mate["id"]])
    change = {"assignees": [team.me["id"]] * to_agents}
    board = synced.board
    board.after_echo(board.ok("PATCH", f"work-items/{synced.item(1)['id']}/", change, key=team.other_key))
    team.set_role(mate, GUEST)
    assert (codes(synced.sync()), synced.offered()) == (["GUEST_IGNORED"], [])
    assert is_quiet(settle(synced))
    assert cold_cost(synced, team, wire) <= 2
    synced.sync(full=True)
    assert synced.offered() == []
    synced.edit_item(1, priority="high")
    synced.sync()
    assert synced.offered() == ["Print the invoice"]
