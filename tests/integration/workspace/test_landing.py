"""What counts as landed, in real repositories."""

import os
import subprocess

import pytest

from apm_workspace.git import find_checkout
from apm_workspace.landing import repository as repositories
from apm_workspace.landing.repository import Work, repository_of
from tests.support.commands import git

LINES = [f"line {number}" for number in range(20)]


def text(**changed):
    return "".join(f"{line}\n" for at, old in enumerate(LINES) if (line := changed.get(f"l{at}", old)) is not None)


def commit(folder, message="Work", *options, **files):
    for name, content in files.items():
        (folder / name).unlink() if content is None else (folder / name).write_text(content)
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", message, *options)
    return Work(git(folder, "rev-parse", "HEAD").stdout.strip(), "side", "main")


def squash(main, **resolved):
    git(main, "merge", "--squash", "side", check=False)
    return commit(main, "Squashed", **resolved).commit


def landed(main, *works):
    with repository_of(find_checkout(main)) as repository:
        found = repository.landed(works)
    return [work in found for work in works]


def remove(main, side):
    git(main, "worktree", "remove", side)
    git(main, "branch", "-D", "side")


@pytest.fixture
def main(project):
    git(project, "init")
    commit(project, "Start", a=text(), b=text())
    return project


@pytest.fixture
def side(main, tmp_path):
    git(main, "worktree", "add", tmp_path / "side")
    return tmp_path / "side"


WAYS = {
    "merge": lambda main, side: git(main, "merge", "--no-edit", "side"),
    "rebase": lambda main, side: (git(side, "rebase", "main"), git(main, "merge", "--ff-only", "side")),
    "cherry-pick": lambda main, side: git(main, "cherry-pick", "main..side"),
    "squash": lambda main, side: squash(main),
}


@pytest.mark.parametrize("way", WAYS)
def test_stacked_work_lands_though_its_lines_are_edited_and_its_branch_is_gone(main, side, way):
    first = commit(side, "First", a=text(l2="one"), b=None, new="new\n", picture="\0one")
    second = commit(side, "Second", a=text(l2="two"), picture="\0two")
    commit(main, "Meanwhile", a=text(l10="theirs"))
    assert landed(main, first, second) == [False, False]
    WAYS[way](main, side)
    commit(main, "Later", a=text(l2="three"), new=None)
    remove(main, side)
    assert landed(main, first, second) == [True, True]


def test_a_squash_names_itself_and_lands_nothing_that_came_after(main, side):
    first = commit(side, a=text(l2="one"))
    squashed = squash(main)
    second = commit(side, a=text(l2="one", l9="two"))
    commit(main, "Later", b="other\n")
    with repository_of(find_checkout(main)) as repository:
        assert repository.landed([first, second]) == {first: ("main", squashed)}
    git(main, "cherry-pick", "side")
    assert landed(main, second) == [True]


def test_work_lands_with_the_fixes_that_followed_it_on_its_branch(main, side):
    work = commit(side, a=text(l2="one"))
    commit(side, "After review", a=text(l2="better"))
    squash(main)
    commit(side, "The next task", b="more\n")
    assert landed(main, work) == [True]


def test_a_rebase_that_resolved_a_conflict(main, side):
    work = commit(side, "Ours", a=text(l2="ours", l15="ours too"))
    commit(main, "Theirs", a=text(l2="theirs"))
    git(side, "rebase", "main", check=False)
    (side / "a").write_text(text(l2="both", l15="ours too"))
    git(side, "add", "a")
    git(side, "-c", "core.editor=true", "rebase", "--continue")
    assert landed(main, work) == [False]
    with repository_of(find_checkout(side)) as repository:
        assert repository.has(work.commit)
    git(main, "merge", "--ff-only", "side")
    remove(main, side)
    assert landed(main, work) == [True]


def test_a_squash_that_kept_both_sides_of_a_conflict(main, side):
    work = commit(side, a=text() + "ours\n")
    commit(main, a=text() + "theirs\n")
    assert landed(main, work) == [False]
    squash(main, a=text() + "theirs\nours\n")
    assert landed(main, work) == [True]


def test_a_squash_that_rewrote_the_work_is_known_by_gits_own_message(main, side):
    work = commit(side, a=text(l2="ours"))
    commit(main, a=text(l2="theirs"))
    git(main, "merge", "--squash", "side", check=False)
    (main / "a").write_text(text(l2="both"))
    git(main, "commit", "-a", "--no-edit")
    assert landed(main, work) == [True]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"a": text(l2="x"), "b": text(l2="x")}, {"a": text(l2="x")}),
        ({"a": text(l2="x", l9="y")}, {"a": text(l2="x")}),
        ({"a": text(l2="x")}, {"a": text(l2="y")}),
        ({"a": text(l2="line 2\nx")}, {"a": text(l9="line 9\nx")}),
        ({"a": text(l2=None)}, {"a": text(l2="kept")}),
        ({"a": None}, {"a": text(l2="kept")}),
        ({"new": "\0one"}, {"new": "\0two"}),
        ({}, {"a": "other\n"}),
    ],
)
def test_a_like_change_with_the_same_author_time_and_message_is_not_the_work(main, side, ours, theirs):
    work = commit(side, "Work", "--date=2020-01-01T00:00:00Z", **ours)
    commit(main, "Work", "--date=2020-01-01T00:00:00Z", **theirs)
    assert landed(main, work) == [False]


def test_an_amendment_lands_the_earlier_version_but_not_the_other_way_round(main, side):
    draft = commit(side, a=text(l2="draft"))
    final = commit(side, "Work", "--amend", a=text(l2="final"))
    commit(main, "Meanwhile", a=text(l10="theirs"))
    git(main, "cherry-pick", draft.commit)
    assert landed(main, final) == [False]
    git(main, "reset", "--hard", "HEAD~2")
    git(main, "merge", "side")
    assert landed(main, draft) == [True]


@pytest.mark.parametrize("left", [text(), text(l2="one"), text(l2="one", l9="two")])
def test_work_that_takes_back_what_was_squashed_has_not_landed_with_it(main, side, left):
    first = commit(side, a=text(l2="one", l9="two\nthree"))
    squash(main)
    second = commit(side, a=left)
    commit(main, "Later", a=text(l2="one", l9="two\nthree", l15="theirs"))
    assert landed(main, first, second) == [True, False]
    commit(main, "Taken back", a=left)
    assert landed(main, second) == [True]


def test_work_that_its_branch_dropped_does_not_land_with_the_branch(main, side):
    work = commit(side, a=text(l2="one"))
    commit(side, "Take it back", a=text())
    commit(main, "Meanwhile", a=text(l10="theirs"))
    assert landed(main, work) == [False]
    git(side, "reset", "--hard", "main")
    commit(side, "Something else", b="other\n")
    git(main, "merge", "side")
    assert landed(main, work) == [False]
    remove(main, side)
    assert landed(main, work, Work("f" * 40), Work("--help")) == [False, False, False]


def test_trying_work_out_in_the_main_checkout_does_not_land_it(main, side):
    work = commit(side, a=text(l2="one"))
    for where in (["--detach", "side"], ["-c", "trial", "side"], ["--ignore-other-worktrees", "side"]):
        git(main, "switch", *where)
        assert landed(main, work) == [False]
    git(main, "switch", "--detach")
    git(main, "branch", "-f", "main", "side")
    assert landed(main, work) == [True]


def test_the_target_is_the_setting_and_follows_a_rename(main, side):
    work = commit(side, a=text(l2="one"))
    git(main, "branch", "develop")
    git(main, "config", "agentpm.target", "develop")
    git(main, "merge", "side")
    assert landed(main, work) == [False]
    git(main, "config", "--unset", "agentpm.target")
    git(main, "branch", "-m", "trunk")
    assert landed(main, work) == [True]


def test_git_is_not_asked_again_until_a_ref_moves(main, side, monkeypatch):
    work = commit(side, a=text(l2="one"))
    commit(main, b="other\n")
    assert landed(main, work, Work("f" * 40)) == [False, False]
    with monkeypatch.context() as patch:
        patch.setattr(repositories, "_memories", {})  # as in a new process
        patch.setattr(subprocess, "run", None)
        assert landed(main, work, Work("f" * 40)) == [False, False]
    squash(main)
    assert landed(main, work) == [True]


def test_odd_names_and_modes(main, side):
    name = os.fsdecode(b":(odd) *\xff\n")
    (side / "a").chmod(0o755)
    work = commit(side, **{name: "new\n"})
    commit(main, "All but the mode", **{name: "new\n", "a": text(l2="theirs")})
    assert landed(main, work) == [False]
    squash(main)
    assert landed(main, work) == [True]
