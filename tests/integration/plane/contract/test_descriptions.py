"""Descriptions that people wrote in Plane's editor, when agents edit them."""

import pytest

from apm_plane.domain.html_reading import read_html
from tests.support.mcp_client import task, warning_codes
from tests.support.plane import editor
from tests.support.plane.syncing import codes, done, is_quiet
from tests.support.plane.wire import drop_request


@pytest.fixture
def rich(synced, team):
    """Task 1 is in step with an item whose description has one of everything. This is what Plane stored."""
    synced.start(task(1))
    synced.edit_item(1, description_html=editor.description(team.me["id"]))
    synced.sync()
    return html_of(synced)


def html_of(synced):
    return synced.item(1)["description_html"]


def edit_text(synced, old, new):
    text = synced.get(1)["description"]
    assert old in text
    synced.edit(1, description=text.replace(old, new))


def test_an_update_keeps_the_blocks_whose_text_is_unchanged(plane, team, board):
    item = board.add_item(description_html=editor.description(team.me["id"]))
    text = plane.call("plane_get_issue", key=item["key"])["description"]
    reply = plane.call("plane_update_issue", key=item["key"], description="## New\n" + text.replace("soon", "later"))
    kept = item["description_html"].replace("soon", "later")
    assert board.read(item)["description_html"] == kept.replace("<div>", "<div><p>## New</p>", 1)
    assert warning_codes(reply) == []

    reply = plane.call("plane_update_issue", key=item["key"], description="All\nnew")
    assert board.read(item)["description_html"].startswith("<div><p>All</p><p>new</p><p class")
    assert warning_codes(reply) == ["IMAGES_REMOVED", "FORMATTING_LOST"]


def test_an_edit_that_would_lose_something_is_offered_once_as_a_comment(synced, rich, wire):
    edit_text(synced, "[image 1]\n", "")
    wire.reset()
    assert (codes(synced.sync("preview")), wire.writes) == (["DESCRIPTION_KEPT"], [])
    data = synced.sync()
    assert (codes(data), done(data["toPlane"])) == (["DESCRIPTION_KEPT"], [("1", "comment")])
    assert is_quiet(synced.sync())
    assert html_of(synced) == rich
    [comment] = synced.board.comments(synced.item(1))
    assert "would lose an image" in comment
    assert read_html(comment).text.endswith("Remove\n> [image 1]")

    synced.edit_item(1, description_html=rich.replace("May", "June"))
    assert synced.sync()["conflicts"] == []
    assert ("June" in (text := synced.get(1)["description"]), "[image 1]" in text) == (True, False)
    assert len(synced.board.comments(synced.item(1))) == 1


def test_a_person_who_rewrites_an_offered_paragraph_has_the_last_word(synced, rich):
    edit_text(synced, "billing ", "")
    synced.sync()
    synced.edit_item(1, description_html=rich.replace("billing", "account"))
    data = synced.sync()
    assert (data["conflicts"], data["toPlane"]) == ([], [])
    assert "Open the account page" in synced.get(1)["description"]


def test_undo_brings_back_headings_and_leaves_images_alone(synced, rich):
    text = synced.get(1)["description"]
    for description in ("All new", text.replace("## Goal\n", "")):
        synced.edit(1, description=description)
        synced.sync()
        synced.call("apm_plan", "undo")
        assert synced.sync()["conflicts"] == []
    assert html_of(synced) == "<div><h2>Goal</h2>" + rich.partition("</h2>")[2]


def test_edits_of_different_paragraphs_merge(synced, rich):
    edit_text(synced, "VAT", "tax")
    synced.edit_item(1, description_html=rich.replace("May", "June"))
    preview, data = synced.sync("preview"), synced.sync()
    for reply in (preview, data):
        assert done(reply["toPlane"]) == done(reply["fromPlane"]) == [("1", "update", "description")]
    assert html_of(synced) == rich.replace("May", "June").replace("VAT", "tax")
    assert "Mind the tax rules\nThey change in June" in synced.get(1)["description"]
    assert is_quiet(synced.sync())

    edit_text(synced, "June", "July")
    synced.edit_item(1, description_html=html_of(synced).replace("June", "April"))
    assert [conflict["field"] for conflict in synced.sync()["conflicts"]] == ["description"]


def test_a_merge_that_fails_halfway_loses_neither_edit(synced, rich, wire):
    edit_text(synced, "VAT", "tax")
    synced.edit_item(1, description_html=rich.replace("May", "June"))
    wire.inject(drop_request, lambda request: request.is_write)
    synced.error("plane_sync", "apply")
    assert synced.sync()["conflicts"] == []
    assert html_of(synced) == rich.replace("May", "June").replace("VAT", "tax")
