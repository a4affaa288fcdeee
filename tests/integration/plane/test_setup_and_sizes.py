"""Settings, the tools' schemas, and the size of replies."""

import json
from contextlib import contextmanager
from dataclasses import replace

import pytest

from apm_gateway.toolkit.replies import size_of
from apm_gateway.tools.plane.bridge import is_configured
from tests.support.plane.crowd import crowded_project
from tests.support.plane.in_process import tools_with
from tests.support.plane.team import fake_team, settings_for
from tests.support.plane.wire import Wire, answer

TOOLS = {"whoami", "list_projects", "list_my_issues", "search_issues", "get_issue", "get_issue_images"}
TOOLS |= {"list_comments", "add_comment", "create_issue", "update_issue", "list_states", "list_labels", "list_members"}


@contextmanager
def on_a_fake(**settings):
    with fake_team() as team, Wire(team.backend) as wire, tools_with(settings_for(team, wire, **settings)) as tools:
        yield team, wire, tools


def test_the_13_schemas_stay_under_8_kb(plane):
    tools = [tool for tool in plane.request("list_tools").tools if tool.name[len("plane_") :] in TOOLS]
    assert len(tools) == 13
    assert all("slug" in tool.input_schema["properties"] for tool in tools)
    listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
    assert len(json.dumps(listed, separators=(",", ":"))) < 8000


def test_without_a_key_the_tools_are_unlisted_and_say_what_to_set(server, monkeypatch):
    assert not [tool for tool in server.request("list_tools").tools if tool.name.startswith("plane_")]
    error = server.error("plane_whoami")
    assert (error["code"], "PLANE_API_KEY" in error["message"]) == ("NOT_CONFIGURED", True)
    monkeypatch.setenv("APM_PLANE_ADDR", "127.0.0.1:1")
    assert is_configured()


def test_a_mangled_key_is_not_shown():
    with on_a_fake(PLANE_API_KEY="secret\nsecret") as (_, _, tools):
        error = tools.error("plane_whoami")
    assert (error["code"], "secret" in str(error)) == ("NOT_CONFIGURED", False)


def test_with_no_default_workspace_a_slug_or_a_url_names_it():
    with on_a_fake(PLANE_WORKSPACE="", PLANE_WEB_URL="https://plane.example.com") as (team, _, tools):
        key = team.new_project().add_item()["key"]
        url = f"https://plane.example.com/acme/browse/{key}/"
        assert tools.call("plane_whoami")["workspace"] is None
        assert "PLANE_WORKSPACE" in tools.error("plane_get_issue", key=key)["message"]
        assert tools.call("plane_get_issue", key=key, slug="acme")["url"] == url
        assert tools.call("plane_get_issue", key=url)["key"] == key
        assert "workspace 'acme'" in tools.error("plane_get_issue", key=url, slug="other")["message"]
        assert "other.example" in tools.error("plane_get_issue", key=url.replace("plane.", "other."))["message"]


@pytest.mark.parametrize(("status", "api"), [(200, "v2"), (500, "unknown")])
def test_whoami_probes_for_v2(status, api):
    with on_a_fake() as (_, wire, tools):
        wire.inject(answer(status, {}), lambda request: "/v2/" in request.path)
        assert tools.call("plane_whoami")["api"] == api


def test_my_open_issues_among_250_items_are_under_8_kb():
    with on_a_fake() as (team, _, tools):
        crowded_project(team, 250, mine_one_in=7)
        reply = tools.call("plane_list_my_issues")
    assert reply["total"] == reply["shown"] == 22
    assert size_of(reply) < 8000


def test_limits_and_a_result_too_large_for_one_reply():
    with on_a_fake() as (team, wire, tools):
        board = crowded_project(team, 2100, mine_one_in=1)
        assert tools.call("plane_search_issues", project=board.name)["shown"] == 30
        wire.reset()
        assert tools.call("plane_list_my_issues")["shown"] == 50
        assert len(wire.requests) == 3 + 1  # a request a page, and the user
        reply = tools.call("plane_search_issues", project=board.name, limit=200)
        assert reply["total"] == 2100
        assert 100 < reply["shown"] == len(reply["issues"]) == int(reply["next_cursor"])
        assert size_of(reply) < 48_000
        assert tools.error("plane_list_my_issues", limit=201)["code"] == "INVALID_ARGUMENT"


def test_a_server_with_smaller_pages():
    with on_a_fake() as (team, _, tools):
        board = crowded_project(team, 250, mine_one_in=1)
        team.backend.largest_page = 100
        assert tools.call("plane_search_issues", project=board.name, query="case249x")["total"] == 1


def test_a_bots_token_goes_as_a_bearer_token_which_community_edition_refuses():
    def as_an_edition_with_bots(request, serve):
        assert (request.headers["authorization"], "x-api-key" in request.headers) == ("Bearer dummy_bot", False)
        return serve(replace(request, headers={"x-api-key": team.key}))

    with on_a_fake(PLANE_API_KEY="Bearer dummy_bot") as (team, wire, tools):
        error = tools.error("plane_whoami")
        assert (error["code"], "takes no Bearer token" in error["message"]) == ("UNAUTHENTICATED", True)
        wire.inject(as_an_edition_with_bots, times=10)
        assert tools.call("plane_whoami")["display_name"] == "ana"


def test_children_that_do_not_fit_in_a_reply_are_counted():
    with on_a_fake() as (team, _, tools):
        board = team.new_project()
        epic = board.add_item(description_html=f"<p>{'word ' * 20_000}</p>")
        for _ in range(200):
            team.backend.insert_item(team.backend.projects[board.id], name="x" * 255, parent=epic["id"])
        reply = tools.call("plane_get_issue", key=epic["key"])
        assert (len(reply["children"]) + reply["more_children"], size_of(reply) < 48_000) == (200, True)
        assert "children" not in tools.call("plane_get_issue", key=epic["key"], cursor=reply["next_cursor"])
