"""Links and journals that a hand, a merge or a crash has damaged."""

import copy
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from apm_errors import ApmError
from apm_plane.application.sync.ledger import Ledger, refuse_newer_journal
from apm_plane.domain.sync.edges import Edges
from apm_plane.domain.sync.report import Report
from apm_plane.domain.sync.tasks import Baseline, Link, Task
from tests.plane.harness.in_process import tools_with
from tests.plane.harness.syncing import Synced, is_quiet
from tests.plane.harness.team import fake_team, settings_for
from tests.plane.harness.wire import Wire
from tests.support.fuzzing import fuzz_settings
from tests.support.mcp_client import task

JOURNAL = (Path(__file__).parents[1] / "formats/v1-sync/journal.json").read_bytes()
ID = "92b32ed1-e382-451b-83dc-ef92be0378cb"
MOMENTS = ["~9999-12-31T23:59:59+00:00", "0001-01-01T00:00:00+23:00", "~2026-01-01", "~", "unknown", "unread"]
words = st.sampled_from(["", " ", "..", "a/b", ID, "agreed", "dropped", "disputed", "blocked_by", *MOMENTS])
words |= st.text(max_size=5)
values = words | st.sampled_from([None, 0, -1, 1e300, True, [], {}, [""], {"local": 1}])
REMOVED = object()


def places(value, path=()):
    """The path of everything inside a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from places(value[key], (*path, key))


def damaged(original, position, value):
    paths = list(places(holder := copy.deepcopy(original)))
    *parents, last = position if isinstance(position, tuple) else paths[position % len(paths)]
    inner = holder
    for key in parents:
        inner = inner[key]
    if value is REMOVED:
        del inner[last]
    else:
        inner[last] = value
    return holder


@fuzz_settings(100)
@given(
    st.dictionaries(st.just("dependencies") | words.map("dependencies.{}".format), st.builds(Baseline, words, words))
)
def test_any_baselines_read_as_edges_that_are_stored_without_loss(baselines):
    linked = Task("1", "uid", "A", link=Link("acme", ID, ID, "ACME-1", "", baselines))
    edges = Edges.of(linked)
    assert not (edges.is_echo(now := datetime.now(UTC)) and edges.is_current(now))
    assert Edges.of(edges.kept_in(linked)) == edges


class Journal:
    def __init__(self, content):
        self.read = lambda: content


@fuzz_settings(150)
@given(
    st.builds(lambda *how: json.dumps(damaged(json.loads(JOURNAL), *how)).encode(), st.integers(0, 99), values)
    | st.builds(
        lambda at, put: JOURNAL[:at] + put + JOURNAL[at + 1 :], st.integers(0, len(JOURNAL)), st.binary(max_size=2)
    )
)
@example(b'{"version":1,"more":' + b"[" * 100_000)
@example(JOURNAL.replace(b"title", b"\xff"))
def test_a_damaged_journal_is_read_or_passed_over_and_only_a_newer_one_is_refused(content):
    try:
        refuse_newer_journal(content)
        ledger = Ledger(None, [], Journal(content), Report())
    except ApmError:
        assert json.loads(content.decode(errors="replace"))["version"] > 1
    else:
        assert len(ledger.earlier_intents) <= 1
        assert all(isinstance(each.at, float) for each in ledger.earlier_intents)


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
