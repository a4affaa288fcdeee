"""Links that a hand or a merge has damaged."""

import copy

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.damage import ID, REMOVED, damaged, values
from tests.support.fuzzing import fuzz_settings
from tests.support.mcp_client import task
from tests.support.plane.in_process import tools_with
from tests.support.plane.syncing import Synced, is_quiet
from tests.support.plane.team import fake_team, settings_for
from tests.support.plane.wire import Wire


@pytest.fixture(scope="module")
def synced(tmp_path_factory):
    with fake_team() as team, Wire(team.backend) as wire, tools_with(settings_for(team, wire)) as tools:
        synced = Synced(tools, tmp_path_factory.mktemp("links"), team.new_project())
        synced.start(task(1), task(2, 1, description="Words"), task(3))
        synced.sound, synced.wire = synced.stored(), wire
        synced.edit_item(3, name="From Plane")
        synced.keys = [synced.item(each)["key"] for each in (1, 2, 3)]
        yield synced


@fuzz_settings(8)
@given(st.integers(0, 99), values | st.just(REMOVED))
@example(("workspace",), REMOVED)
@example(("projectId",), REMOVED)
@example(("projectId",), "a/b")
@example(("projectId",), ID)
@example(("itemId",), "..")
@example(("itemId",), REMOVED)
@example(("key",), REMOVED)
@example(("key",), "OTHER-2")
def test_a_damaged_link_stops_no_other_task_and_makes_no_second_item(synced, position, value):
    plan = copy.deepcopy(synced.sound)
    apm = plan["tasks"][1]["apm"]
    apm["plane"] = damaged(apm["plane"], position, value)
    synced.write_plan(*plan["tasks"], metadata=plan["metadata"])
    synced.wire.reset()
    reply = synced.server.start("plane_sync", action="apply", projectRoot=str(synced.root)).result()
    if "error" in reply:
        assert reply["error"]["code"] == "PLAN_UNREADABLE"
        return
    assert is_quiet(synced.sync())
    assert synced.wire.writes == []
    assert [(each["title"], each["dependencies"]) for each in synced.stored()["tasks"]] == [
        ("Task 1", []),
        ("Task 2", ["1"]),
        ("From Plane", []),
    ]
    assert [each["apm"]["plane"]["key"] for each in synced.stored()["tasks"]] == synced.keys
    synced.assert_one_item_each()


def test_a_link_that_leads_nowhere_is_reported_and_can_be_removed(synced):
    synced.write_plan(task(1, apm={"plane": {"itemId": "nonsense"}}))
    [warning] = synced.data("plane_sync", "apply")["warnings"]
    assert (warning["code"], "damaged" in warning["message"]) == ("LINK_OUT_OF_REACH", True)
    assert "plane" not in synced.sync("unlink", id=1)["task"]
