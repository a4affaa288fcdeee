"""Each tool's arguments, defaults and limits, through a real MCP client. These need a fake, which can be crowded."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.mcp_client import mcp_server, task, warning_codes
from tests.support.plane.crowd import crowded_project
from tests.support.plane.syncing import Synced, codes
from tests.support.plane.team import settings_for
from tests.support.plane.wire import answer, rate_limited

DETAILS = "description state priority assignees labels start_date target_date"
# Required, and optional besides slug.
ARGUMENTS = {
    "plane_whoami": ("", ""),
    "plane_list_projects": ("", "cursor"),
    "plane_list_my_issues": ("", "project state_groups limit cursor"),
    "plane_search_issues": ("project", "query assignee state_groups limit cursor"),
    "plane_get_issue": ("key", "cursor"),
    "plane_get_issue_images": ("key", "dir"),
    "plane_list_comments": ("key", "cursor"),
    "plane_add_comment": ("key text", "format"),
    "plane_create_issue": ("project title", DETAILS),
    "plane_update_issue": ("key", f"title {DETAILS}"),
    "plane_list_states": ("project", "cursor"),
    "plane_list_labels": ("project", "cursor"),
    "plane_list_members": ("project", "cursor"),
}
GROUPS = ["backlog", "unstarted", "started", "completed", "cancelled"]
MB = 1 << 20


@pytest.fixture
def crowd(team, plane):
    """Two projects, with 40 items of mine in each state group."""
    boards = [crowded_project(team, 100, mine_one_in=1) for _ in range(2)]
    for board in boards:
        plane.call("plane_list_states", project=board.identifier)  # which refreshes the cached projects
    yield boards
    team.delete_projects()


def least_arguments(tool, board):
    values = {"project": board.identifier, "key": board.add_item()["key"], "text": "Hello", "title": "A title"}
    return {name: values[name] for name in ARGUMENTS[tool][0].split() + ["title"] * (tool == "plane_update_issue")}


def test_the_schemas_and_the_size_of_the_whole_list(plane):
    tools = {tool.name: tool for tool in plane.request("list_tools").tools}
    for name, (required, optional) in ARGUMENTS.items():
        schema = tools[name].input_schema
        assert set(schema.get("required", ())) == set(required.split())
        assert set(schema["properties"]) == {"slug", *required.split(), *optional.split()}
    listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools.values()]
    assert len(json.dumps(listed, separators=(",", ":"))) < 21_000


def test_my_issues_default_to_fifty_open_ones_of_all_projects(plane, crowd):
    reply = plane.call("plane_list_my_issues")
    assert (reply["total"], reply["shown"], len(reply["issues"])) == (120, 50, 50)
    assert {row["state_group"] for row in reply["issues"]} == set(GROUPS[:3])
    assert plane.call("plane_list_my_issues", project=crowd[0].name)["total"] == 60
    assert {"identifier": crowd[0].identifier, "name": crowd[0].name} in plane.call("plane_list_projects")["items"]


def test_a_search_defaults_to_thirty_of_any_state(plane, team, crowd):
    reply = plane.call("plane_search_issues", project=crowd[0].identifier)
    assert (reply["total"], reply["shown"]) == (100, 30)
    assert plane.call("plane_search_issues", project=crowd[0].id, assignee=team.me["display_name"])["total"] == 100


@pytest.mark.parametrize("tool", ["plane_list_my_issues", "plane_search_issues"])
def test_limit_and_state_groups(plane, crowd, tool):
    where = {"project": crowd[0].identifier}
    assert [plane.call(tool, **where, state_groups=GROUPS, limit=limit)["shown"] for limit in (1, 200)] == [1, 100]
    for group in GROUPS:
        rows = plane.call(tool, **where, state_groups=[group])["issues"]
        assert [row["state_group"] for row in rows] == [group] * 20
    for arguments, said in [({"limit": 0}, "200"), ({"limit": 201}, "200"), ({"state_groups": ["open"]}, "unstarted")]:
        error = plane.error(tool, **where, **arguments)
        assert (error["code"], said in error["message"]) == ("INVALID_ARGUMENT", True)


@pytest.mark.parametrize("tool", ARGUMENTS)
def test_each_tool_takes_a_slug_and_names_what_is_missing(plane, team, wire, board, tool):
    arguments = least_arguments(tool, board)
    assert not re.search("[0-9a-f]{8}-[0-9a-f]{4}-", json.dumps(plane.call(tool, slug=team.slug, **arguments)))
    _, reply = plane.reply(tool, slug="elsewhere", **arguments)
    assert [reply.get("error", {}).get("code"), *warning_codes(reply)][-1] == "WORKSPACE_NOT_FOUND"
    wire.reset()
    for name in arguments:
        error = plane.error(tool, **{other: value for other, value in arguments.items() if other != name})
        assert (error["code"], name in error["message"]) == ("INVALID_ARGUMENT", True)
    assert wire.requests == []


def test_every_priority_and_lists_that_replace(plane, team, board):
    [mate] = team.mates(1)
    board.add_member(mate)
    board.add_label("new")
    key = board.add_item(assignees=[team.me["id"]], labels=[board.add_label("old")])["key"]
    for priority in ("urgent", "high", "medium", "low", "none"):
        assert plane.call("plane_update_issue", key=key, priority=priority)["priority"] == priority
    reply = plane.call("plane_update_issue", key=key, assignees=[mate["email"]], labels=["new"], title="x" * 255)
    assert (reply["assignees"], reply["labels"], reply["title"]) == ([mate["display_name"]], ["new"], "x" * 255)
    dates = {"start_date": "2028-02-29", "target_date": "2028-02-29"}
    assert plane.call("plane_update_issue", key=key, **dates).items() >= dates.items()
    reply = plane.call("plane_update_issue", key=key, target_date=None)
    assert (reply["start_date"], reply["target_date"]) == ("2028-02-29", None)


def test_the_formats_of_a_comment(plane, board):
    item = board.add_item()
    for name in ("text", "markdown"):
        plane.call("plane_add_comment", key=item["key"], text="- **a** <i>\n- b", format=name)
    assert board.comments(item) == [
        "<ul><li><p><strong>a</strong> &lt;i&gt;</p></li><li><p>b</p></li></ul>",
        "<p>- **a** &lt;i&gt;</p><p>- b</p>",
    ]
    assert "markdown" in plane.error("plane_add_comment", key=item["key"], text="a", format="html")["message"]
    assert plane.error("plane_add_comment", key=item["key"], text=" \n")["code"] == "INVALID_ARGUMENT"
    first, _ = plane.call("plane_list_comments", key=item["key"])["items"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", first["created_at"])


@pytest.mark.parametrize(("tool", "name"), [("plane_add_comment", "text"), ("plane_update_issue", "description")])
def test_a_text_may_have_one_megabyte(plane, wire, board, tool, name):
    key = board.add_item()["key"]
    assert plane.error(tool, key=key, **{name: "é" * (MB // 2) + "x"})["code"] == "LIMIT_EXCEEDED"
    plane.call(tool, key=key, **{name: "é" * (MB // 2)})
    assert [str(request.body).count("é") for request in wire.writes] == [MB // 2]


def test_an_image_may_have_twenty_megabytes(plane, board, tmp_path):
    item = board.add_item()
    assets = [board.upload(item, b"GIF89a".ljust(size, b"\0")) for size in (20 * MB + 1, 20 * MB)]
    board.edit(item, description_html="".join(f'<image-component src="{it}"></image-component>' for it in assets))
    over, within = plane.call("plane_get_issue_images", key=item["key"], dir=str(tmp_path))["images"]
    assert ("20 MB" in over["error"], within["bytes"]) == (True, 20 * MB)
    assert [(file.name, file.stat().st_size) for file in tmp_path.iterdir()] == [("image-2.gif", 20 * MB)]


def test_an_import_may_bring_200_items(plane, team, project, board):
    synced, root = Synced(plane, project, board), board.add_item("Epic")
    children = [board.add_item(parent=root["id"], external_id="J") for _ in range(200)]
    assert synced.error("plane_sync", "import", key=root["key"])["code"] == "LIMIT_EXCEEDED"
    assert not synced.plan_file.exists()
    board.delete(children[0])
    synced.sync("import", key=root["key"])
    assert len(synced.stored_tasks()) == 200


def test_a_description_from_plane_may_have_one_megabyte(plane, project, board):
    synced = Synced(plane, project, board)
    synced.start(task(1))
    synced.edit_item(1, name="Renamed", description_html=f"<p>{'x' * (MB + 1)}</p>")
    assert (codes(synced.sync()), synced.get(1)["title"]) == (["TASK_SKIPPED"], "Renamed")
    synced.edit_item(1, description_html=f"<p>{'x' * MB}</p>")
    assert (codes(synced.sync()), len(synced.stored_tasks()["1"]["description"])) == ([], MB)


def test_with_no_default_workspace_on_v2_and_with_a_long_retry_after(team, wire, board):
    reports, reported = [], threading.Event()

    async def note(_progress, _total, message):
        reports.append(message)
        reported.set()

    wire.inject(answer(200, {}), lambda request: "/v2/" in request.path)
    with ThreadPoolExecutor() as pool, mcp_server(settings_for(team, wire, PLANE_WORKSPACE="")) as plane:
        assert plane.call("plane_whoami").items() >= {"api": "v2", "workspace": None}.items()
        for tool in ARGUMENTS.keys() - {"plane_whoami"}:
            assert "PLANE_WORKSPACE" in plane.error(tool, **least_arguments(tool, board))["message"]
        wire.inject(rate_limited(3600))
        pool.submit(plane.reply, "plane_list_projects", slug=team.slug, on_progress=note)
        assert reported.wait(30)
    assert 50 < int(re.fullmatch(r"Waiting (\d+) s for Plane's rate limit", reports[0])[1]) <= 60
