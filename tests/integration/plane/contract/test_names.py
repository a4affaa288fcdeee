"""Projects, states, labels and members by name."""

import pytest

from tests.support.plane.fake_plane import GUEST
from tests.support.plane.in_process import tools_with
from tests.support.plane.team import settings_for


def test_whoami(plane, team, wire):
    reply = plane.call("plane_whoami")
    assert reply.pop("api") in ("v1", "v2")
    person = {"display_name": team.me["display_name"], "email": team.me["email"]}
    assert reply == {**person, "workspace": team.slug, "base_url": wire.url}


def test_projects_are_listed_with_those_not_joined_marked(team, wire, board):
    foreign = team.new_project(key=team.other_key)
    with tools_with(settings_for(team, wire)) as tools:
        projects = tools.call("plane_list_projects")["items"]
    assert {"identifier": board.identifier, "name": board.name} in projects
    assert {"identifier": foreign.identifier, "name": foreign.name, "joined": False} in projects


def test_a_project_goes_by_identifier_name_or_id_in_any_case(plane, board):
    board.add_state("In Review", "started")
    for name in (board.identifier, board.identifier.lower(), board.name.upper(), board.id):
        states = plane.call("plane_list_states", project=name)
        assert states["next_cursor"] is None
        assert states["items"][0] == {"name": "Backlog", "group": "backlog", "default": True}
        names = [state["name"] for state in states["items"]]
        assert names == ["Backlog", "Todo", "In Progress", "In Review", "Done", "Cancelled"]


def test_members_are_those_who_can_be_assigned(plane, team, board):
    [mate] = team.mates(1)
    board.add_member(mate)
    board.add_member(team.guest, GUEST)
    members = plane.call("plane_list_members", project=board.identifier)["items"]
    expected = [{"display_name": user["display_name"], "email": user["email"]} for user in (team.me, mate)]
    assert sorted(members, key=str) == sorted(expected, key=str)


def test_a_name_that_matches_nothing_lists_the_valid_ones(plane, team, wire, board):
    board.add_label("bug")
    for arguments, code, valid in [
        ({"project": "nope"}, "PROJECT_NOT_FOUND", board.identifier),
        ({"state": "Doing"}, "STATE_NOT_FOUND", "In Progress"),
        ({"labels": ["bug", "bugs"]}, "LABEL_NOT_FOUND", "bug"),
        ({"assignees": ["nobody"]}, "MEMBER_NOT_FOUND", team.me["email"]),
    ]:
        error = plane.error("plane_create_issue", **{"project": board.identifier, "title": "x", **arguments})
        assert error["code"] == code
        assert valid in error["message"].partition("Use one of")[2]
    assert not wire.writes


def test_names_that_differ_only_in_case_need_an_exact_match(plane, board):
    for name in ("bug", "Bug", "needs, review"):
        board.add_label(name)
    assert plane.call("plane_list_labels", project=board.identifier)["items"] == ["Bug", "bug", "needs, review"]
    made = plane.call("plane_create_issue", project=board.identifier, title="x", labels=["Bug", "NEEDS, REVIEW"])
    assert made["labels"] == ["Bug", "needs, review"]
    error = plane.error("plane_update_issue", key=made["key"], labels=["BUG"])
    assert (error["code"], error["details"]["candidates"]) == ("AMBIGUOUS_NAME", ["Bug", "bug"])


def test_namesakes_are_never_guessed_and_are_shown_so_as_to_be_told_apart(plane, team, board):
    first, second = team.mates(2, namesakes=True)
    board.add_member(first)
    board.add_member(second)
    item = board.add_item()
    error = plane.error("plane_update_issue", key=item["key"], assignees=[first["display_name"]])
    assert error["code"] == "AMBIGUOUS_NAME"
    assert first["email"] in error["message"]
    assert second["email"] in error["message"]
    shown = f"{second['display_name']} ({second['email']})"
    for name in (second["email"].upper(), f"{second['first_name']} {second['last_name']}", second["id"], shown):
        assert plane.call("plane_update_issue", key=item["key"], assignees=[name])["assignees"] == [shown]
        assert board.read(item)["assignees"] == [second["id"]]
    assert plane.call("plane_get_issue", key=item["key"])["assignees"] == [shown]


def test_a_miss_refreshes_the_cache_once(plane, wire, board):
    item = board.add_item()
    plane.call("plane_list_labels", project=board.identifier)
    board.add_label("new")
    board.add_label("newer")
    wire.reset()
    assert plane.call("plane_update_issue", key=item["key"], labels=["new", "newer"])["labels"] == ["new", "newer"]
    plane.error("plane_update_issue", key=item["key"], labels=["newest"])
    assert sum(request.path.endswith("/labels/") for request in wire.requests) == 2


def test_a_label_made_anew_since_it_was_cached_is_found(plane, board):
    old = board.add_label("bug")
    plane.call("plane_list_labels", project=board.identifier)
    board.ok("DELETE", f"labels/{old}/")
    new = board.add_label("bug")
    assert plane.call("plane_create_issue", project=board.identifier, title="x", labels=["bug"])["labels"] == ["bug"]
    assert [item["labels"] for item in board.items()] == [[new]]


def test_keys_and_urls(plane, team, wire, board):
    item = board.add_item()
    url = f"{wire.url}/{team.slug}/browse/{item['key']}/"
    by_ids = f"{wire.url}/{team.slug}/projects/{board.id}/issues/{item['id']}"
    for key in (item["key"], f" {item['key'].lower()} ", url, f"{url.lower()}?tab=1#comment", by_ids):
        found = plane.call("plane_get_issue", key=key)
        assert (found["key"], found["url"]) == (item["key"], url)


@pytest.mark.parametrize("key", ["130", "ACME-x", "ACME-99999999999", "../users/me-1", "http://["])
def test_what_is_not_a_key_costs_no_request(plane, wire, key):
    assert plane.error("plane_get_issue", key=key)["code"] == "INVALID_ARGUMENT"
    assert not wire.requests


def test_a_name_with_a_comma_is_listed_as_one(plane, board):
    board.add_label("ready, blocked")
    error = plane.error("plane_create_issue", project=board.identifier, title="x", labels=["ready"])
    assert 'Use one of: "ready, blocked".' in error["message"]
