"""Each failure names its cause."""

import logging

import pytest

from tests.support.plane.fake_plane import GUEST
from tests.support.plane.in_process import tools_with
from tests.support.plane.team import settings_for
from tests.support.plane.wire import Response, Wire, answer, drop_request, html_page


def test_a_bad_key_is_named_and_never_shown(team, wire, caplog):
    caplog.set_level(logging.DEBUG)
    with tools_with(settings_for(team, wire, PLANE_API_KEY="plane_api_wrong")) as tools:
        errors = [tools.error("plane_whoami"), tools.error("plane_get_issue", key="ACME-1")]
        wire.inject(answer(400, {"detail": "Bad header plane_api_wrong"}))
        echoed = tools.error("plane_list_projects")
    assert [error["code"] for error in errors] == ["UNAUTHENTICATED"] * 2
    assert "Bad header" in echoed["message"]
    assert "plane_api_wrong" not in str([errors, echoed]) + caplog.text


def test_an_unknown_workspace(plane, wire):
    for tool, arguments in [("plane_list_projects", {}), ("plane_get_issue", {"key": "ACME-1"})]:
        assert plane.error(tool, slug="no-such-workspace", **arguments)["code"] == "WORKSPACE_NOT_FOUND"
    assert plane.call("plane_whoami", slug="no-such-workspace")["warnings"][0]["code"] == "WORKSPACE_NOT_FOUND"
    assert plane.error("plane_list_projects", slug="../users")["code"] == "INVALID_ARGUMENT"


def test_an_unknown_project_and_one_not_joined(plane, team, board):
    foreign = team.new_project(key=team.other_key)
    assert plane.error("plane_get_issue", key="NOSUCH-1")["code"] == "PROJECT_NOT_FOUND"
    assert plane.error("plane_get_issue", key=f"{foreign.identifier}-1")["code"] == "NOT_A_MEMBER"
    assert plane.error("plane_search_issues", project=foreign.identifier)["code"] == "NOT_A_MEMBER"


def test_a_project_left_since_it_was_cached(team, wire, board):
    membership = board.add_member(team.owner_of(team.other_key))
    with tools_with(settings_for(team, wire, PLANE_API_KEY=team.other_key)) as tools:
        tools.call("plane_list_projects")
        board.remove_member(membership)
        assert tools.call("plane_list_my_issues")["warnings"][0]["code"] == "PROJECT_SKIPPED"
        assert tools.error("plane_search_issues", project=board.identifier)["code"] == "NOT_A_MEMBER"


def test_a_guest_can_read_and_comment_but_not_write(team, wire, board):
    board.add_member(team.owner_of(team.guest_key), GUEST)
    item = board.add_item(assignees=[team.me["id"]])
    with tools_with(settings_for(team, wire, PLANE_API_KEY=team.guest_key)) as tools:
        assert tools.call("plane_get_issue", key=item["key"])["assignees"] == [team.me["display_name"]]
        assert tools.call("plane_list_members", project=board.identifier)["items"]
        assert tools.call("plane_add_comment", key=item["key"], text="Hello")["created"]
        error = tools.error("plane_create_issue", project=board.identifier, title="x")
    assert (error["code"], "guest" in error["message"]) == ("PERMISSION_DENIED", True)


def test_an_archived_item_is_neither_read_nor_written(plane, wire, board):
    archived = board.add_item()
    board.archive(archived)
    latest = board.add_item()
    error = plane.error("plane_update_issue", key=archived["key"], title="x")
    assert error["code"] == "ISSUE_NOT_FOUND"
    assert f"{archived['key']} is archived" in error["message"]
    assert latest["key"] in plane.error("plane_list_comments", key=f"{board.identifier}-99")["message"]
    assert not wire.writes


def test_an_archived_project(plane, board):
    item = board.add_item()
    board.ok("POST", "archive/")
    assert plane.error("plane_get_issue", key=item["key"])["code"] == "PROJECT_ARCHIVED"


def test_a_wrong_base_url(team, wire):
    with tools_with(settings_for(team, wire, PLANE_BASE_URL=f"{wire.url}/api/wrong")) as tools:
        error = tools.error("plane_get_issue", key="ACME-1")
    assert (error["code"], "PLANE_BASE_URL" in error["message"]) == ("PLANE_ROUTE_NOT_FOUND", True)


def test_plane_down(team):
    with Wire(team.backend) as stopped:
        pass
    with tools_with(settings_for(team, stopped)) as tools:
        error = tools.error("plane_whoami")
    assert (error["code"], "can't be reached" in error["message"]) == ("UNAVAILABLE", True)


@pytest.mark.parametrize(
    ("fault", "code", "said"),
    [
        (html_page(200, "Sign in"), "PLANE_BAD_ANSWER", "an HTML page (Sign in)"),
        (html_page(403, "Blocked"), "PLANE_BAD_ANSWER", "an HTML page (Blocked)"),
        (html_page(502, "Bad Gateway"), "UNAVAILABLE", "Plane is down"),
        (answer(500, {"error": "Something went wrong"}), "UNAVAILABLE", "Plane failed with 500"),
        (answer(200, {"hello": "world"}), "PLANE_BAD_ANSWER", "PLANE_BASE_URL"),
        (answer(301, Location="/login?token=secret"), "PLANE_BAD_ANSWER", "redirects to /login,"),
        (drop_request, "UNAVAILABLE", "gave no answer"),
    ],
)
def test_answers_that_are_not_planes(plane, wire, fault, code, said):
    wire.inject(fault, times=10)
    error = plane.error("plane_get_issue", key="ACME-1")
    assert error["code"] == code
    assert said in error["message"]


def test_a_read_survives_one_hiccup(plane, wire, board):
    item = board.add_item()
    wire.inject(drop_request)
    assert plane.call("plane_get_issue", key=item["key"])["key"] == item["key"]


def test_an_older_server_is_reached_by_its_issues_routes(team, wire, board, tmp_path):
    def is_new_route(request):
        return "/work-items/" in request.path

    item = board.add_item()
    asset = board.upload(item, b"GIF89a")
    board.edit(item, description_html=f'<image-component src="{asset}"></image-component>')
    wire.inject(lambda *_: Response(404, {"error": "Page not found."}), is_new_route, times=100)
    with tools_with(settings_for(team, wire)) as tools:
        made = tools.call("plane_create_issue", project=board.identifier, title="Old")
        tools.call("plane_update_issue", key=made["key"], priority="low")
        tools.call("plane_add_comment", key=made["key"], text="Hello")
        assert tools.call("plane_list_comments", key=made["key"])["items"][0]["text"] == "Hello"
        assert (
            tools.call("plane_search_issues", project=board.identifier, query="old")["issues"][0]["priority"] == "low"
        )
        assert tools.call("plane_get_issue_images", key=item["key"], dir=str(tmp_path))["images"][0]["bytes"] == 6
    assert sum(map(is_new_route, wire.requests)) == 1


def test_a_base_url_of_some_other_json_api(team, wire):
    wire.inject(answer(404, {"detail": "Not Found"}), times=100)
    with tools_with(settings_for(team, wire)) as tools:
        errors = [tools.error("plane_whoami"), tools.error("plane_get_issue", key="ACME-1")]
    assert [(it["code"], "PLANE_BASE_URL" in it["message"]) for it in errors] == [("PLANE_ROUTE_NOT_FOUND", True)] * 2


def test_a_failed_probe_for_the_api_version_is_not_kept(team, wire):
    wire.inject(answer(500, {"error": "Oops"}), lambda request: "/v2/" in request.path)
    with tools_with(settings_for(team, wire)) as tools:
        assert [tools.call("plane_whoami")["api"] == "unknown" for _ in range(2)] == [True, False]
