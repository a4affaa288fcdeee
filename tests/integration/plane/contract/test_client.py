"""The client below the tools: links, hierarchy, relations and changes, with the quirks that a caller must expect."""

import os
import time
from unittest.mock import patch

import pytest
from anyio.from_thread import start_blocking_portal

from apm_errors import ApmError
from apm_plane.adapters.workspaces import Workspaces
from apm_plane.domain.model import ItemRef
from tests.support.plane.team import settings_for

LINK = {"external_source": "agentpm", "external_id": "uid-1"}


@pytest.fixture
def run(team, wire):
    """Call a method of the client by name. Pages come as a list."""

    async def call(method, *arguments, **options):
        result = getattr(workspaces.open().plane, method)(*arguments, **options)
        return [page async for page in result] if method == "item_pages" else await result

    workspaces = Workspaces()
    with patch.dict(os.environ, settings_for(team, wire)), start_blocking_portal() as portal:
        yield lambda *arguments, **options: portal.call(lambda: call(*arguments, **options))
        portal.call(workspaces.aclose)


def ref(row):
    return ItemRef(row["project"], row["id"])


def failure(run, *arguments):
    with pytest.raises(ApmError) as caught:
        run(*arguments)
    return caught.value


def test_an_external_id_is_held_by_one_item(run, board):
    assert run("item_by_external_id", board.id, *LINK.values()) is None
    made = run("create_item", board.id, {"name": "Linked", **LINK})
    assert run("item_by_external_id", board.id, *LINK.values()).id == made.id
    again = failure(run, "create_item", board.id, {"name": "Again", **LINK})
    assert (again.code, again.details["id"]) == ("EXTERNAL_ID_TAKEN", made.id)
    other = board.add_item()
    patched = failure(run, "update_item", ref(other), LINK)
    assert (patched.code, patched.details["id"]) == ("EXTERNAL_ID_TAKEN", other["id"])  # not the holder


def test_duplicates_break_the_lookup_and_show_in_the_list(run, board):
    board.add_item(**LINK)
    twin = board.add_item(external_source="other", external_id="uid-1")
    board.edit(twin, external_source="agentpm")  # Plane checks only when the id changes
    assert failure(run, "item_by_external_id", board.id, *LINK.values()).details == {"status": 500}
    [page] = run("item_pages", board.id, list(LINK))
    assert [(item.external_source, item.external_id) for item in page] == [("agentpm", "uid-1")] * 2


def test_only_the_external_id_tells_an_archived_item_from_a_deleted_one(run, board):
    item = board.add_item(**LINK)
    board.archive(item)
    assert failure(run, "item", ref(item)).code == "ISSUE_NOT_FOUND"
    assert run("item_pages", board.id, []) == [[]]
    assert run("item_by_external_id", board.id, *LINK.values()).archived
    assert run("update_item", ref(item), {"name": "Still writable"}).title == "Still writable"
    board.delete(item)
    assert run("item_by_external_id", board.id, *LINK.values()) is None


def test_a_comments_external_id_is_held_across_the_project(run, board):
    first, second = board.add_item(), board.add_item()
    run("add_comment", ref(first), "<p>Once</p>", LINK["external_id"])
    assert failure(run, "add_comment", ref(second), "<p>Once</p>", LINK["external_id"]).code == "EXTERNAL_ID_TAKEN"
    assert [comment.html for comment in run("comments", ref(first))] == ["<p>Once</p>"]


def test_parents(run, team, board):
    parent = board.add_item()
    child = run("create_item", board.id, {"name": "Child", "parent": parent["id"]})
    assert child.parent_id == parent["id"]
    assert run("update_item", ref(parent), {"parent": child.id}).parent_id == child.id  # a cycle is accepted
    assert run("update_item", ref(parent), {"parent": None}).parent_id == ""
    foreign = team.new_project().add_item()
    assert failure(run, "update_item", ref(parent), {"parent": foreign["id"]}).code == "PLANE_REJECTED"


def test_blockers(run, board):
    blocked, blocker, related = (board.add_item() for _ in range(3))
    board.relate(blocked, "relates_to", related)
    for _ in range(2):
        assert run("add_blockers", ref(blocked), [blocker["id"], related["id"]]) == {blocker["id"]}
    assert run("relations", ref(blocked)).blocked_by == [ref(blocker)]
    assert run("relations", ref(blocker)).blocking == [ref(blocked)]
    assert run("add_blockers", ref(blocker), [blocked["id"]]) == {blocked["id"]}  # a cycle is accepted
    assert failure(run, "add_blockers", ref(blocked), [board.id]).code == "PLANE_REJECTED"
    assert board.send("DELETE", f"work-items/{blocked['id']}/relations/").status == 405


def test_updated_at_moves_after_a_write_and_orders_the_list(run, board):
    first, second, third = (board.after_echo(board.add_item()) for _ in range(3))
    board.after_echo(board.edit(second, name="Edited"))
    time.sleep(0.01)
    run("add_blockers", ref(first), [third["id"]])
    board.after_echo(first)
    pages = run("item_pages", board.id, ["updated_at"], "-updated_at", per_page=2)
    assert [[item.id for item in page] for page in pages] == [[first["id"], second["id"]], [third["id"]]]
    assert pages[0][0].title == ""
    assert board.read(third)["updated_at"] == third["updated_at"]  # the other end of a relation does not move


def test_descriptions_are_rewritten(run, board):
    html = '<p onclick="x()" data-task="7">Hi <a href="https://example.com">b</a></p><!-- mark --><p></p>'
    stored = run("create_item", board.id, {"name": "x", "description_html": html}).description_html
    assert stored == '<div><p>Hi <a href="https://example.com" rel="noopener noreferrer">b</a></p><p></p></div>'
    assert run("create_item", board.id, {"name": "x", "description_html": stored}).description_html == stored
    assert failure(run, "create_item", board.id, {"name": "x", "description_html": ""}).code == "PLANE_REJECTED"


def test_lists_ignore_filters_and_a_cursors_size(board):
    for _ in range(3):
        board.add_item(priority="low")
    assert board.ok("GET", "work-items/", priority="high", state_group="completed")["count"] == 3
    cursor = board.ok("GET", "work-items/", per_page=2)["next_cursor"]
    assert board.ok("GET", "work-items/", cursor=cursor)["results"] == []
