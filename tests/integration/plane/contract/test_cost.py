"""What each job costs in requests, and what happens when the allowance runs out."""

import time

from tests.support.plane.in_process import tools_with
from tests.support.plane.team import settings_for
from tests.support.plane.wire import rate_limited


def test_requests_with_a_warm_cache(plane, team, wire, board):
    def cost(tool, **arguments):
        plane.call(tool, **arguments)
        wire.reset()
        plane.call(tool, **arguments)
        return len(wire.requests)

    [mate] = team.mates(1)
    board.add_member(mate)
    board.add_label("bug")
    names = {"state": "todo", "labels": ["bug"], "assignees": ["me", mate["email"]]}
    key = f"{board.identifier}-1"
    assert cost("plane_create_issue", project=board.name, title="x", **names) == 1
    assert cost("plane_update_issue", key=key, description="y", **names) == 2
    assert cost("plane_get_issue", key=key) == 3
    assert cost("plane_add_comment", key=key, text="x") == 2
    assert cost("plane_list_comments", key=key) == 2
    assert cost("plane_whoami") == cost("plane_list_members", project=board.name) == 0
    assert cost("plane_list_my_issues", project=board.name) == 1
    assert "description_html" not in wire.requests[0].query["fields"]
    projects = plane.call("plane_list_projects")["items"]
    assert cost("plane_list_my_issues") == sum(project.keys() == {"identifier", "name"} for project in projects)


def test_concurrent_misses_fetch_once(team, wire, board):
    def slowly(request, serve):
        time.sleep(0.2)
        return serve(request)

    wire.inject(slowly, times=100)
    with tools_with(settings_for(team, wire)) as tools:
        calls = [tools.start("plane_list_states", project=board.identifier) for _ in range(10)]
        assert [len(call.result()["items"]) for call in calls] == [5] * 10
    assert [request.path.split("/")[-2] for request in wire.requests] == ["projects", "states"]


def test_a_429_is_waited_out_once_with_progress(plane, wire, board):
    reports = []

    async def note(progress, _total, message):
        reports.append((progress, message))

    wire.inject(rate_limited(1), lambda request: request.is_write)
    began = time.monotonic()
    plane.call("plane_create_issue", project=board.identifier, title="Patient", on_progress=note)
    assert time.monotonic() - began >= 1
    assert "Waiting 1 s for Plane's rate limit" in [message for _, message in reports]
    assert len(board.items()) == 1


def test_a_second_429_is_an_error(plane, wire):
    wire.inject(rate_limited(0))
    wire.inject(rate_limited(42))
    error = plane.error("plane_get_issue", key="ACME-1")
    assert (error["code"], error["details"], len(wire.requests)) == ("RATE_LIMITED", {"retry_after": 42}, 2)


def test_a_mention_of_someone_who_is_gone_is_looked_up_once(plane, wire, board):
    gone = 'entity_identifier="0b7a3c52-6d0e-4f57-9a41-2f8f5d1c9e10" entity_name="user_mention"'
    key = board.add_item(description_html=f"<p>Ask <mention-component {gone}></mention-component></p>")["key"]
    plane.call("plane_get_issue", key=key)
    wire.reset()
    assert plane.call("plane_get_issue", key=key)["description"] == "Ask @unknown"
    assert not [request for request in wire.requests if "members" in request.path]
