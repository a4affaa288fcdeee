"""Requests are counted with nothing cached, as a run of `agentpm sync` starts."""

from apm_plane.domain.sync.edges import ECHO
from tests.support.mcp_client import task
from tests.support.plane.in_process import tools_with
from tests.support.plane.syncing import Synced, claim_without_plane, done, is_quiet
from tests.support.plane.team import settings_for
from tests.support.plane.wire import rate_limited


def test_what_500_linked_tasks_cost(plane, agent, project, board, team, wire):
    synced = Synced(plane, project, board)
    synced.write_plan(*(task(n, *[n - 1] * (n % 10 == 0), description=f"About {n}") for n in range(1, 501)))

    def cold(action="apply"):
        wire.reset()
        with tools_with(settings_for(team, wire, APM_WAIT_SECONDS="1800")) as tools:
            return tools.call("plane_sync", action=action, project=board.identifier, projectRoot=str(project))

    preview = cold("preview")
    assert preview["data"]["estimate"] == {"requests": 572, "waitSeconds": 540}
    assert "about 9 minutes" in preview["message"]
    assert cold()["data"]["totals"]["toPlane"] == len(wire.writes) == 550

    def assert_idle():
        assert is_quiet(cold()["data"])
        assert len(wire.requests) <= 2

    def assert_changes(side, *expected):
        assert done(cold()["data"][side]) == list(expected)
        assert len(wire.requests) <= 5

    assert_idle()
    synced.edit(7, title="Renamed")
    assert_changes("toPlane", ("7", "update", "title"))
    claim = claim_without_plane(agent, 1)
    assert_changes("toPlane", ("1", "update", "status"), ("1", "comment"))
    assert_idle()
    agent.call("apm_work", "complete", id=1, claimId=claim, text="Finished")
    assert_changes("toPlane", ("1", "update", "status"), ("1", "comment"))
    assert_idle()
    synced.edit_item(250, state="Done")
    assert_changes("fromPlane", ("250", "update", "status"))
    synced.relate(3, "blocking", 499)
    assert_changes("fromPlane", ("499", "depend"))
    synced.depend(5, 4)
    assert_changes("toPlane", ("5", "relate"))
    synced.create("One more", dependencies="5")
    assert_changes("toPlane", ("501", "create"), ("501", "relate"))
    assert_idle()

    synced.sync("follow", project=board.identifier, confirm=True)
    cold()
    assert_idle()
    board.after_echo(board.add_item("Someone else's"))
    assert_idle()


def test_a_write_that_the_rate_limit_held_back_is_not_taken_for_a_persons(synced, wire):
    wire.inject(rate_limited(ECHO.seconds + 2), lambda it: it.is_write and it.path.endswith("/relations/"))
    synced.start(task(1), task(2, 1), task(3, 2))
    wire.reset()
    assert is_quiet(synced.sync())
    assert len(wire.requests) <= 2
