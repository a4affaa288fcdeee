"""Reading and finding items and comments."""

import re
from datetime import UTC, datetime

from tests.support.plane.in_process import tools_with
from tests.support.plane.team import settings_for

UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-")


def titles(reply):
    return sorted(row["title"] for row in reply["issues"])


def mention(user):
    return f'<mention-component entity_identifier="{user["id"]}" entity_name="user_mention"></mention-component>'


def test_an_item_reads_with_names_and_text_and_no_ids(plane, team, wire, board):
    mate, outsider = team.mates(2)
    board.add_member(mate)
    html = (
        f"<h2>Steps</h2><p>Ask {mention(mate)} &amp; {mention(outsider)}, see "
        '<a href="https://example.com/a?b=1&amp;c=2">the spec</a></p>'
        '<image-component src="92b32ed1-e382-451b-83dc-ef92be0378cb"></image-component>'
        "<ol><li><p>Open</p><ul><li><p>it</p></li></ul></li></ol>"
        '<pre><code class="language-py">if a &lt; b:\n    go()</code></pre>'
        "<table><tbody><tr><th><p>A</p></th></tr><tr><td><p>1</p></td></tr></tbody></table>"
        '<img src="https://example.com/mock.png">'
    )
    item = board.add_item(
        "Fix the export",
        description_html=html,
        state=board.states["In Progress"],
        priority="high",
        assignees=[mate["id"]],
        labels=[board.add_label("bug")],
        target_date="2027-01-31",
    )
    board.after_echo(item)  # until then, Plane has it updated just before it was created
    reply = plane.call("plane_get_issue", key=item["key"])
    assert not UUID.search(str(reply))
    assert reply.pop("created_at") <= reply.pop("updated_at")
    assert reply.pop("description").split("\n") == [
        "## Steps",
        f"Ask @{mate['display_name']} & @{outsider['display_name']}, see [the spec](https://example.com/a?b=1&c=2)",
        "[image 1]",
        *("1. Open", "   - it"),
        *("```py", "if a < b:", "    go()", "```"),
        *("| A |", "| --- |", "| 1 |"),
        "[image 2]",
    ]
    assert reply == {
        "key": item["key"],
        "title": "Fix the export",
        "project": board.name,
        "state": "In Progress",
        "state_group": "started",
        "priority": "high",
        "assignees": [mate["display_name"]],
        "labels": ["bug"],
        "start_date": None,
        "target_date": "2027-01-31",
        "url": f"{wire.url}/{team.slug}/browse/{item['key']}/",
        "images": [{"n": 1}, {"n": 2, "src": "https://example.com/mock.png"}],
    }


def test_times_are_in_utc_whatever_the_keys_owner_chose(team, wire, board):
    board.add_member(team.owner_of(team.other_key))
    item = board.add_item()
    with tools_with(settings_for(team, wire, PLANE_API_KEY=team.other_key)) as tools:
        shown = tools.call("plane_get_issue", key=item["key"])["created_at"]
    created = datetime.fromisoformat(board.read(item)["created_at"]).astimezone(UTC)
    assert shown == f"{created:%Y-%m-%dT%H:%M:%S}Z"


def test_my_issues_are_the_open_ones_in_the_projects_i_have_joined(team, wire, board):
    second, foreign = team.new_project(), team.new_project(key=team.other_key)
    me = [team.me["id"]]
    for state in board.states:
        board.add_item(state, state=board.states[state], assignees=me)
    board.add_item("Nobody's")
    board.archive(board.add_item("Archived", assignees=me))
    second.after_echo(second.add_item("Elsewhere", assignees=me))
    with tools_with(settings_for(team, wire)) as tools:
        everywhere = tools.call("plane_list_my_issues")
        closed = tools.call("plane_list_my_issues", project=board.name, state_groups=["completed", "cancelled"])
    ours = [row["title"] for row in everywhere["issues"] if row["project"] in (board.name, second.name)]
    assert ours == ["Elsewhere", "In Progress", "Todo", "Backlog"]
    assert "warnings" not in everywhere
    assert not any(foreign.id in request.path for request in wire.requests)
    assert titles(closed) == ["Cancelled", "Done"]


def test_search_filters_by_text_assignee_and_group(plane, team, board):
    [mate] = team.mates(1)
    board.add_member(mate)
    first = board.add_item("Invoice PDF is blank", assignees=[mate["id"]])
    board.add_item(
        "Export", description_html="<p>The in<b>voice</b> total, em São Paulo</p>", state=board.states["Done"]
    )
    board.add_item("Login", description_html=f'<p class="invoice">For {mention(mate)}</p>', assignees=[team.me["id"]])

    def found(**arguments):
        return titles(plane.call("plane_search_issues", project=board.identifier, **arguments))

    assert found() == ["Export", "Invoice PDF is blank", "Login"]
    assert found(query="INVOICE") == ["Export", "Invoice PDF is blank"]
    assert found(query="sao export") == ["Export"]
    assert found(query='"total invoice"') == []
    assert found(query=f"@{mate['display_name']}") == ["Login"]
    assert found(query=first["key"].lower()) == ["Invoice PDF is blank"]
    assert found(query="invoice", state_groups=["completed"]) == ["Export"]
    assert found(query="invoice", assignee=mate["email"]) == ["Invoice PDF is blank"]
    assert found(assignee="me") == ["Login"]


def test_search_reads_every_page_and_says_what_it_left_out(plane, wire, board):
    def small_pages(request, serve):
        request.query["per_page"] = "2"
        return serve(request)

    for number in range(5):
        board.add_item(f"Item {number}")
    wire.inject(small_pages, lambda request: request.path.endswith("/work-items/"), times=100)
    first = plane.call("plane_search_issues", project=board.identifier, limit=3)
    rest = plane.call("plane_search_issues", project=board.identifier, limit=3, cursor=first["next_cursor"])
    assert (first["total"], first["shown"], rest["shown"]) == (5, 3, 2)
    assert "next_cursor" not in rest
    assert "description" not in first["issues"][0]
    assert sorted(titles(first) + titles(rest)) == [f"Item {number}" for number in range(5)]


def test_comments_read_oldest_first(plane, team, board):
    other = team.owner_of(team.other_key)
    board.add_member(other)
    item = board.add_item()
    board.comment(item, "<p>First</p><script>alert(1)</script>")
    board.comment(item, f"<p>Thanks {mention(team.me)}</p>", key=team.other_key)
    comments = plane.call("plane_list_comments", key=item["key"])["items"]
    assert [(comment["author"], comment["text"]) for comment in comments] == [
        (team.me["display_name"], "First"),
        (other["display_name"], f"Thanks @{team.me['display_name']}"),
    ]
    assert set(comments[0]) == {"author", "created_at", "text"}


def test_long_text_is_read_in_parts_with_nothing_cut(plane, board):
    text = "\n".join(f'Line "{number}" of a long log' for number in range(4000))
    made = plane.call("plane_create_issue", project=board.identifier, title="Log", description=text)
    plane.call("plane_add_comment", key=made["key"], text=text)
    description, reply = made["description"], made
    while "next_cursor" in reply:
        reply = plane.call("plane_get_issue", key=made["key"], cursor=reply["next_cursor"])
        description += reply["description"]
    rows, reply = [], {"next_cursor": "0"}
    while reply["next_cursor"]:
        reply = plane.call("plane_list_comments", key=made["key"], cursor=reply["next_cursor"])
        rows += reply["items"]
    assert description == "".join(row["text"] for row in rows) == text
    assert [row.get("continued") for row in rows] == [None, True, True]


def test_an_item_comes_with_its_parent_children_and_blockers(plane, team, board):
    def row(item, state="Backlog", group="backlog"):
        return {"key": item["key"], "title": item["name"], "state": state, "state_group": group}

    epic = board.add_item("Epic")
    story = board.add_item("Story", parent=epic["id"])
    children = [board.add_item(name, parent=story["id"]) for name in ("One", "Two")]
    signed = board.add_item("Sign", state=board.states["Done"])
    archived = board.add_item("Old", state=board.states["Done"])
    abroad, hidden = team.new_project().add_item("Abroad"), team.new_project(key=team.other_key)
    secret = hidden.ok("POST", "work-items/", {"name": "Secret"}, key=team.other_key)
    board.relate(story, "blocked_by", signed, archived, abroad, secret)
    board.relate(story, "relates_to", children[0])
    board.archive(archived)

    reply = plane.call("plane_get_issue", key=story["key"])
    assert (reply["parent"], reply["children"]) == (row(epic), [row(child) for child in children])
    assert (reply["blockers"], reply["more_blockers"]) == ([row(signed, "Done", "completed"), row(abroad)], 1)
    assert not plane.call("plane_get_issue", key=signed["key"]).keys() & {"parent", "children", "blockers"}
