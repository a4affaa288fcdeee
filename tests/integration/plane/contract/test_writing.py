"""Creating, changing and commenting, against a Plane that drops things in silence."""

import asyncio
from threading import Event

import pytest

from apm_plane.adapters.rate_limiter import RateLimiter
from apm_plane.application import writing
from tests.support.mcp_client import warning_codes
from tests.support.plane.fake_plane import GUEST
from tests.support.plane.in_process import tools_with
from tests.support.plane.team import settings_for
from tests.support.plane.wire import drop_request, html_page, lose_response, rate_limited


def is_write(request):
    return request.is_write


@pytest.fixture
def leaver(team, board):
    """Someone who has left the project. Plane still lists them, and drops them from assignees."""
    user = team.mates(2)[1]
    board.remove_member(board.add_member(user))
    return user


def test_create_takes_everything_by_name(plane, team, board):
    [mate] = team.mates(1)
    board.add_member(mate)
    label = board.add_label("bug")
    description = "First <b>line</b> & more\n\n    indented ✓\n[image 1]"
    made = plane.call(
        "plane_create_issue",
        project=board.name,
        title="  Fix <it> ",
        description=description,
        state="in progress",
        priority="Urgent",
        assignees=["me", mate["display_name"], team.me["email"]],
        labels=["BUG"],
        start_date="2027-01-01",
        target_date="2027-01-31",
    )
    [stored] = board.items()
    assert (stored["name"], stored["state"], stored["labels"]) == ("Fix <it>", board.states["In Progress"], [label])
    assert (stored["priority"], stored["start_date"], stored["target_date"]) == ("urgent", "2027-01-01", "2027-01-31")
    assert set(stored["assignees"]) == {team.me["id"], mate["id"]}
    assert "<p>First &lt;b&gt;line&lt;/b&gt; &amp; more</p>" in stored["description_html"]
    assert made["description"] == description
    times = {"created_at": "", "updated_at": ""}
    assert made | times == plane.call("plane_get_issue", key=made["key"]) | times


def test_create_assigns_me_unless_told_nobody(plane, team, board):
    [mate] = team.mates(1)
    board.add_member(mate)
    board.ok("PATCH", "", {"default_assignee": mate["id"]})
    mine = plane.call("plane_create_issue", project=board.identifier, title="Mine")
    nobodys = plane.call("plane_create_issue", project=board.identifier, title="Nobody's", assignees=[])
    assert (mine["assignees"], nobodys["assignees"]) == ([team.me["display_name"]], [])
    assert [item["assignees"] for item in board.items()] == [[team.me["id"]], []]


def test_update_sends_only_what_was_given(plane, team, wire, board):
    dates = {"start_date": "2027-01-01", "target_date": "2027-01-31"}
    lists = {"assignees": [team.me["id"]], "labels": [board.add_label("bug")]}
    item = board.add_item(description_html="<p>Keep</p>", **dates, **lists)
    reply = plane.call("plane_update_issue", key=item["key"], state="Done", start_date=None, assignees="", labels=None)
    assert [request.body for request in wire.writes] == [{"state": board.states["Done"], "start_date": None}]
    assert (reply["state_group"], reply["start_date"], reply["description"]) == ("completed", None, "Keep")
    assert (reply["assignees"], reply["labels"]) == ([team.me["display_name"]], ["bug"])
    reply = plane.call("plane_update_issue", key=item["key"], assignees=[], labels=[], description="", target_date="")
    assert (reply["assignees"], reply["labels"], reply["description"], reply["target_date"]) == ([], [], "", None)
    assert "warnings" not in reply


def test_bad_input_changes_nothing(plane, wire, board):
    item = board.add_item(target_date="2027-01-31")
    for arguments, said in [
        ({}, "at least one field"),
        ({"title": "x" * 256}, "255"),
        ({"priority": "top"}, "urgent"),
        ({"assignees": [""]}, "[] for none"),
        ({"labels": " , "}, "[] for none"),
        ({"start_date": "2027-02-30"}, "YYYY-MM-DD"),
        ({"start_date": "20270101"}, "YYYY-MM-DD"),
        ({"start_date": "2027-02-01"}, "after target_date"),
    ]:
        error = plane.error("plane_update_issue", key=item["key"], **arguments)
        assert error["code"] == "INVALID_ARGUMENT"
        assert said in error["message"]
    assert plane.error("plane_add_comment", key=item["key"], text="x" * 1_100_000)["code"] == "LIMIT_EXCEEDED"
    assert not wire.writes


def test_a_guest_is_refused_as_an_assignee_beforehand(plane, team, wire, board):
    board.add_member(team.guest, GUEST)
    error = plane.error("plane_update_issue", key=board.add_item()["key"], assignees=[team.guest["email"]])
    assert error["code"] == "NOT_ASSIGNABLE"
    assert not wire.writes


def test_assignees_that_an_update_wiped_are_put_back(plane, team, board, leaver):
    item = board.add_item(assignees=[team.me["id"]])
    error = plane.error("plane_update_issue", key=item["key"], assignees=[leaver["email"]], priority="low")
    assert error["code"] == "VALUES_DROPPED"
    assert leaver["email"] in error["message"]
    assert (error["details"]["saved"], error["details"]["lost"]) == (["priority"], [])
    assert (board.read(item)["assignees"], board.read(item)["priority"]) == ([team.me["id"]], "low")


def test_when_putting_back_fails_the_caller_learns_what_was_lost(plane, team, wire, board, leaver):
    item = board.add_item(assignees=[team.me["id"]])
    wire.inject(html_page(503, "Maintenance"), is_write, at=2)
    error = plane.error("plane_update_issue", key=item["key"], assignees=[leaver["email"]])
    assert error["code"] == "VALUES_DROPPED"
    assert error["details"]["lost"] == [f"{team.me['display_name']} ({team.me['email']})"]


@pytest.fixture
def given_up(monkeypatch):
    """Set once a caller's cancellation has reached the bridge, and the bridge has dealt with it."""
    event, shielded = Event(), writing._shielded

    async def watched(*arguments):
        try:
            return await shielded(*arguments)
        except asyncio.CancelledError:
            event.set()
            raise

    monkeypatch.setattr(writing, "_shielded", watched)
    return event


@pytest.fixture
def held_back(monkeypatch):
    """Set once a 429 has reached the bridge."""
    event, hold = Event(), RateLimiter.hold

    def watched(limiter, seconds):
        hold(limiter, seconds)
        event.set()

    monkeypatch.setattr(RateLimiter, "hold", watched)
    return event


def give_up_during(wire, given_up, start):
    """Cancel a call once Plane has its first write, and wait for the write that mends it."""
    arrived, mended = Event(), Event()
    given_up.clear()

    def slowly(request, serve):
        arrived.set()
        given_up.wait(60)
        return serve(request)

    def noted(request, serve):
        response = serve(request)
        mended.set()
        return response

    wire.reset()
    wire.inject(slowly, is_write)
    wire.inject(noted, is_write, at=2)
    call = start()
    assert arrived.wait(60)
    call.cancel()
    assert given_up.wait(30)
    assert mended.wait(30)


def test_a_write_is_mended_even_if_the_caller_gives_up(team, wire, board, leaver, given_up):
    board.ok("PATCH", "", {"default_assignee": team.me["id"]})
    key = board.add_item(assignees=[team.me["id"]])["key"]
    with tools_with(settings_for(team, wire)) as tools:
        give_up_during(wire, given_up, lambda: tools.start("plane_update_issue", key=key, assignees=[leaver["email"]]))
        give_up_during(
            wire, given_up, lambda: tools.start("plane_create_issue", project=board.id, title="x", assignees=[])
        )
    assert [item["assignees"] for item in board.items()] == [[team.me["id"]], []]


def test_a_write_that_is_given_up_while_it_waits_is_never_sent(team, wire, board, held_back, given_up):
    item = board.add_item("Before")
    wire.inject(rate_limited(3), is_write)
    with tools_with(settings_for(team, wire)) as tools:
        call = tools.start("plane_update_issue", key=item["key"], title="After")
        assert held_back.wait(60)
        call.cancel()
        assert given_up.wait(30)
        tools.call("plane_get_issue", key=item["key"])  # which waits as long
    assert (len(wire.writes), board.read(item)["name"]) == (1, "Before")


def test_labels_that_an_update_wiped_are_put_back(plane, team, wire, board):
    foreign = team.new_project().add_label("foreign")

    def swap_labels(request, serve):
        request.body["labels"] = [foreign]
        return serve(request)

    item = board.add_item(labels=[board.add_label("old")])
    board.add_label("new")
    wire.inject(swap_labels, is_write)
    assert "dropped new from labels" in plane.error("plane_update_issue", key=item["key"], labels=["new"])["message"]
    assert board.read(item)["labels"] == item["labels"]


def test_a_create_that_dropped_its_assignee_warns_and_gets_no_default(plane, team, board, leaver):
    board.ok("PATCH", "", {"default_assignee": team.me["id"]})
    made = plane.call("plane_create_issue", project=board.identifier, title="x", assignees=[leaver["email"]])
    assert (warning_codes(made), made["assignees"]) == (["VALUES_DROPPED"], [])
    assert [item["assignees"] for item in board.items()] == [[]]


def test_a_description_keeps_the_images_whose_markers_stay(plane, wire, board):
    kept, removed = "92b32ed1-e382-451b-83dc-ef92be0378cb", "d30cc183-79a4-49c0-965b-fe71465948b3"
    images = "".join(f'<image-component src="{it}" width="320px"></image-component>' for it in (removed, kept))
    item = board.add_item(description_html=f"<p><b>Look</b></p>{images}")
    plane.call("plane_update_issue", key=item["key"], description="Look\n[image 1]\n[image 2]")
    assert not wire.writes
    reply = plane.call("plane_update_issue", key=item["key"], description="Look again [image 2]")
    assert (reply["description"], warning_codes(reply)) == (
        "Look again\n[image 1]",
        ["IMAGES_REMOVED", "FORMATTING_LOST"],
    )
    assert f'<image-component src="{kept}" width="320px">' in board.read(item)["description_html"]


def test_comments_stay_text(plane, board):
    item = board.add_item()
    reply = plane.call("plane_add_comment", key=item["key"].lower(), text="<script>x()</script>\n**two**\x00")
    assert reply == {"created": True, "key": item["key"]}
    assert board.comments(item) == ["<p>&lt;script&gt;x()&lt;/script&gt;</p><p>**two**\ufffd</p>"]


def test_markdown_comments_have_the_editors_checkboxes(plane, board):
    item = board.add_item()
    text = "## Done\n- [x] tests\n- [ ] <img src=x onerror=y>"
    plane.call("plane_add_comment", key=item["key"], text=text, format="markdown")
    [html] = board.comments(item)
    assert html.startswith('<h2>Done</h2><ul data-type="taskList"><li data-type="taskItem" data-checked="true">')
    assert "<img" not in html
    assert plane.call("plane_list_comments", key=item["key"])["items"][0]["text"] == text


@pytest.mark.parametrize("fault", [lose_response, html_page(504, "Gateway Time-out"), html_page(503, "No backend")])
def test_a_write_whose_outcome_is_unknown_is_not_repeated(plane, wire, board, fault):
    item = board.add_item()
    wire.inject(fault, is_write, times=10)
    created = plane.error("plane_create_issue", project=board.identifier, title="Once")
    commented = plane.error("plane_add_comment", key=item["key"], text="Once")
    assert created["code"] == commented["code"] == "OUTCOME_UNKNOWN"
    assert "plane_search_issues" in created["message"]
    assert "plane_list_comments" in commented["message"]
    assert len(wire.writes) == 2


def test_an_update_with_no_answer_is_settled_by_reading_the_item(plane, team, wire, board, leaver):
    item = board.add_item(assignees=[team.me["id"]])
    wire.inject(lose_response, is_write)
    assert plane.call("plane_update_issue", key=item["key"], title="Landed")["title"] == "Landed"
    wire.inject(drop_request, is_write)
    assert plane.error("plane_update_issue", key=item["key"], assignees=[])["code"] == "OUTCOME_UNKNOWN"
    assert len(wire.writes) == 2
    wire.inject(lose_response, is_write)
    assert plane.error("plane_update_issue", key=item["key"], assignees=[leaver["id"]])["code"] == "VALUES_DROPPED"
    assert board.read(item)["assignees"] == [team.me["id"]]


def test_a_create_that_succeeded_is_never_reported_as_failed(plane, wire, board):
    wire.inject(html_page(502, "Bad Gateway"), lambda request: request.path.endswith("/states/"), times=10)
    made = plane.call("plane_create_issue", project=board.identifier, title="Made")
    assert (made["key"], warning_codes(made)) == (f"{board.identifier}-1", ["NAMES_UNAVAILABLE"])


def test_awkward_text_comes_back_as_it_was_written(plane, board):
    item = board.add_item()
    for text in [
        "  indented\n\ttabbed  twice\n\n\nafter two blank lines",
        "&amp; &lt;p&gt; </p><!-- x --> <?xml version='1.0' encoding='latin-1'?> <![CDATA[a]]>",
        "日本語 👩‍👩‍👧 עברית e\u0301 \u2028 \x7f\x85 end",
        "- [ ] not a list\n# not a heading\n| not | a table |",
    ]:
        reply = plane.call("plane_update_issue", key=item["key"], description=text)
        assert (reply["description"], warning_codes(reply)) == (text, [])
