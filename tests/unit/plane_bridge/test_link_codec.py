"""Links as the plan stores them."""

import json

import pytest

from apm_contracts.task.v1.task_pb2 import PlaneLink
from apm_plane.adapters.link_codec import decode_link, encode_link
from apm_plane.domain.sync.edges import Freshness
from tests.support.paths import FORMATS

TASKS = json.loads((FORMATS / "v1-sync/artifacts.json").read_bytes())["tasks"]
RELEASED = [each["apm"]["plane"]["baselines"] for top in TASKS for each in (top, *top.get("subtasks", ()))]


@pytest.mark.parametrize("baselines", RELEASED)
def test_a_version_1_link_is_written_as_it_was_read(baselines):
    stored = PlaneLink(item_id="item", baselines=baselines)
    link = decode_link(stored)
    assert link.edges.freshness in (Freshness.READ, Freshness.WRITTEN)
    assert link.baselines.keys() <= {"title", "description", "status", "priority", "parent"}
    assert encode_link(link) == stored


@pytest.mark.parametrize(
    "reading", [{"remote": "yesterday"}, {"local": "of other blockers", "remote": "2026-01-01T00:00:00+00:00"}]
)
def test_a_baseline_that_a_hand_or_a_merge_has_changed_only_costs_a_reading(reading):
    link = decode_link(
        PlaneLink(item_id="item", baselines={"dependencies": reading, "dependencies.a": {"local": "agreed"}})
    )
    assert (link.edges.freshness, link.edges.agreed) == (Freshness.UNREAD, {"a"})
