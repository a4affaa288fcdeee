"""Clones that sync with one Plane project, and then merge in Git."""

import shutil

import pytest

from tests.support.commands import agentpm, commit_with_the_plan, git
from tests.support.mcp_client import task
from tests.support.plane.syncing import Synced, codes, done, is_quiet


def pull(synced, other):
    commit_with_the_plan(synced.root)
    commit_with_the_plan(other.root)
    git(synced.root, "pull", "--no-rebase", other.root, "main")


@pytest.fixture
def other(synced, tmp_path):
    """A second clone of a synced plan of three tasks."""
    git(synced.root, "init")
    agentpm("merge-driver", "--install", cwd=synced.root)
    synced.start(task(1), task(2), task(3))
    commit_with_the_plan(synced.root)
    return Synced(synced.server, shutil.copytree(synced.root, tmp_path / "other"), synced.board)


def test_a_dependency_removed_on_a_branch_does_not_come_back_after_the_merge(synced, other):
    synced.edit_item(3)
    synced.sync()
    for action in ("add", "remove"):
        other.depend(3, 2, action)
        other.sync()
    pull(synced, other)
    assert (codes(synced.sync()), synced.get(3)["dependencies"]) == (["RELATION_REMAINS"], [])
    synced.unrelate(3, 2)
    assert is_quiet(synced.sync())
    synced.relate(3, "blocked_by", 2)
    assert done(synced.sync()["fromPlane"]) == [("3", "depend")]


@pytest.mark.parametrize("removed_in", ["the plan", "Plane"])
def test_a_dependency_removed_between_a_merge_and_the_next_sync_stays_removed(synced, other, removed_in):
    synced.edit_item(3)
    synced.sync()
    other.depend(3, 2)
    other.sync()
    pull(synced, other)
    if removed_in == "Plane":
        synced.unrelate(3, 2)
    else:
        synced.depend(3, 2, "remove")
    data = synced.sync()
    assert (data["toPlane"], data["conflicts"], synced.get(3)["dependencies"]) == ([], [], [])
    assert codes(data) == ["RELATION_REMAINS"] * (removed_in == "the plan")


def test_a_merge_that_mixes_two_readings_of_blockers_has_them_read_again(synced, other):
    other.depend(3, 2)
    other.sync()
    other.unrelate(3, 2)
    synced.sync()
    pull(synced, other)
    data = synced.sync()
    assert (data["toPlane"], done(data["fromPlane"])) == ([], [("3", "undepend")])


def test_branches_that_both_synced_merge_in_git_and_lose_no_edit(synced, other):
    synced.edit(1, status="done")
    synced.sync()
    synced.edit_item(1, name="From Plane")
    other.depend(3, 2)
    other.sync()
    synced.depend(3, 1)
    synced.edit(1, priority="low")
    pull(synced, other)

    data = synced.sync()
    assert (done(data["toPlane"]), data["fromPlane"]) == ([("1", "update", "priority"), ("3", "relate")], [])
    assert (synced.item(1)["name"], synced.state(1), synced.blockers(3)) == ("From Plane", "Done", ["1", "2"])


def test_clones_that_import_and_pull_different_versions_merge_into_one_task(synced, other):
    item = synced.board.add_item("First title", description_html="<p>First words</p>")
    for round_number in range(2):  # the merge has no common version of the task, and then it has one
        for clone in (synced, other):
            version = f"{clone.root.name} {round_number}"
            synced.board.after_echo(synced.board.edit(item, name=version, description_html=f"<p>{version}</p>"))
            clone.sync("import", key=item["key"])
        pull(synced, other)
        assert [(each["title"], each["description"]) for each in synced.stored()["tasks"][3:]] == [(version, version)]
        assert is_quiet(synced.sync())
    synced.assert_one_item_each()
