"""The changes that a reviewer is shown, in real repositories."""

import pytest

from apm_workspace.diffs import FileDiff, diff_of
from apm_workspace.git import find_checkout
from tests.support.commands import git


@pytest.fixture
def repo(tmp_path):
    git(tmp_path, "init")
    return tmp_path


def commit(repo, files):
    for name, content in files.items():
        (repo / name).write_bytes(content)
    git(repo, "add", "-A")
    git(repo, "commit", "--message=Work")
    return git(repo, "rev-parse", "HEAD").stdout.strip()


def shown(repo, name, target="main"):
    return diff_of(find_checkout(repo), name, target)


def paths(repo, name, target="main"):
    return [each.path for each in shown(repo, name, target)]


@pytest.mark.parametrize("target", ["main", "", "gone"])
def test_a_root_commit_shows_its_files(repo, target):
    assert shown(repo, commit(repo, {"a": b"one\n"}), target) == [FileDiff("a", 1, 0, "@@ -0,0 +1 @@\n+one\n")]


def test_a_branch_shows_all_that_the_target_lacks_and_a_merge_what_it_brought(repo):
    commit(repo, {"base": b"0\n"})
    git(repo, "switch", "--create", "side")
    commit(repo, {"a": b"1\n"})
    tip = commit(repo, {"b": b"2\n"})
    git(repo, "switch", "main")
    commit(repo, {"others": b"3\n"})
    assert paths(repo, tip) == paths(repo, tip[:8].upper()) == ["a", "b"]

    git(repo, "merge", "--no-edit", "side")
    assert paths(repo, git(repo, "rev-parse", "HEAD").stdout.strip()) == ["a", "b"]
    assert paths(repo, tip) == ["b"]


def test_a_binary_or_huge_file_is_listed_without_lines(repo):
    made = commit(repo, {"a.png": b"\0\1\2", "b.txt": b"line\n" * 100_000, "c.txt": b"caf\xe9\n"})
    assert shown(repo, made) == [
        FileDiff("a.png", 0, 0, ""),
        FileDiff("b.txt", 100_000, 0, ""),
        FileDiff("c.txt", 1, 0, "@@ -0,0 +1 @@\n+caf\ufffd\n"),
    ]


def test_odd_names_and_a_patch_as_content_keep_their_own_lines(repo):
    names = ["--stat", "a b", 'a"b', "a\tb", "a\nb", "é 日本"]
    made = commit(repo, {name: f"diff --git {number}\n".encode() for number, name in enumerate(names)})
    assert {each.path: each.hunks for each in shown(repo, made)} == {
        name: f"@@ -0,0 +1 @@\n+diff --git {number}\n" for number, name in enumerate(names)
    }


def test_a_file_that_became_a_link_is_one_file(repo):
    commit(repo, {"a": b"text\n"})
    (repo / "a").unlink()
    (repo / "a").symlink_to("b")
    link, other = shown(repo, commit(repo, {"b": b"new\n"}))
    assert link[:3] == ("a", 1, 1)
    assert "\n-text\n" in link.hunks
    assert "\n+b\n" in link.hunks
    assert other == FileDiff("b", 1, 0, "@@ -0,0 +1 @@\n+new\n")


def test_what_is_no_commit_of_this_clone_has_no_diff(repo):
    commit(repo, {"a": b"one\n"})
    tree = git(repo, "rev-parse", "HEAD^{tree}").stdout.strip()
    for name in ("0123456789" * 4, "abcdef1", "", "HEAD", "--output=written", tree):
        assert shown(repo, name) is None, name
