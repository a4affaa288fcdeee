"""What version 1 of sync stored must be understood by every later release. Never make the samples again.

They are of a sync that lost an answer: its plan, its journal, and what Plane held at the time.
"""

import json
import shutil
from datetime import datetime

import pytest

from tests.support.paths import FORMATS
from tests.support.plane.in_process import tools_with
from tests.support.plane.syncing import Synced, codes, done
from tests.support.plane.team import TeamProject, fake_team, settings_for
from tests.support.plane.wire import Wire

SAMPLES = FORMATS / "v1-sync"
JOURNAL = ".state/default/operations/sync-f2867ee1279a8a6d2e6cabf9/journal.checkpoint"


def restore_plane(team):
    fake, held = team.backend, json.loads((SAMPLES / "plane.json").read_bytes())
    row = team.ok("POST", "projects/", {"id": held["project"], "name": "Shop", "identifier": "SHOP"})
    fake.states = {held["states"][it["name"]]: it | {"id": held["states"][it["name"]]} for it in fake.states.values()}
    for item in held["items"]:
        fake.insert_item(row, **item | {"updated_at": datetime.fromisoformat(item["updated_at"])})
    fake.items = {item["id"]: item for item in fake.items.values()}
    fake.relations = {(one, other): kind for one, other, kind in held["relations"]}
    return TeamProject(team, row)


@pytest.fixture
def released(project):
    with fake_team() as team, Wire(team.backend) as wire, tools_with(settings_for(team, wire)) as tools:
        synced = Synced(tools, project, restore_plane(team))
        synced.wire, synced.journal = wire, synced.plan_file.parent / JOURNAL
        synced.journal.parent.mkdir(parents=True)
        shutil.copy(SAMPLES / "journal.json", synced.journal)
        shutil.copy(SAMPLES / "artifacts.json", synced.plan_file)
        yield synced


def test_the_links_baselines_and_journal(released):
    released.edit(2, description="Take cards & cheques")
    released.edit_item(1, name="Basket")
    data = released.sync()
    assert done(data["toPlane"]) == [("2", "update", "description"), ("4", "update", "title")]
    assert len(released.wire.writes) == 2
    assert done(data["fromPlane"]) == [("1", "update", "title")]
    assert [(each["id"], each["field"]) for each in data["conflicts"]] == [("5", "dependencies")]
    assert codes(data) == ["RELATION_REMAINS", "RELATION_REFUSED"]
    assert released.item(2)["priority"] == "urgent"


@pytest.mark.parametrize("newer", ["plan_file", "journal"])
def test_a_newer_format_is_refused_before_either_side_changes(released, newer):
    file = getattr(released, newer)
    file.write_bytes(file.read_bytes().replace(b'"formatVersion": 1', b'"formatVersion": 2'))
    file.write_bytes(file.read_bytes().replace(b'"version":1', b'"version":2'))
    before = released.plan_file.read_bytes(), released.journal.read_bytes()
    key = released.board.add_item()["key"]
    for action, arguments in [("apply", {}), ("import", {"key": key}), ("unlink", {"id": 1})]:
        assert released.error("plane_sync", action, **arguments)["code"] == "FORMAT_TOO_NEW"
    assert (released.plan_file.read_bytes(), released.journal.read_bytes(), released.wire.writes) == (*before, [])


def test_naming_the_project_once_has_later_tasks_published_and_old_reports_are_not_posted_again(released):
    released.sync()
    released.create("Later")
    assert [action for _, action in done(released.data("plane_sync", "apply")["toPlane"])] == ["create"]
    assert not [request for request in released.wire.writes if "/comments/" in request.path]
