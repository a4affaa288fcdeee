"""Any names, contents, messages and settings come back from git as they went in."""

import os

from hypothesis import given
from hypothesis import strategies as st

from apm_gateway.toolkit.clones import name_of_remote
from apm_workspace.diffs import diff_of
from apm_workspace.git import find_checkout
from apm_workspace.ignoring import keep_ignored
from apm_workspace.landing.objects import Objects
from apm_workspace.layout import locate
from apm_workspace.plan_branch import PlanBranch
from apm_workspace.settings import save_setting, settings_of
from apm_workspace.worktrees import linked_worktrees, uncommitted
from tests.support.commands import git
from tests.support.fuzzing import fuzz_settings

PIECES = [*"a.-é*?[#!:\"'\\ \t\n\r\u2028", "..", "@{", ".lock", "diff --git a", " -> "]
LINES = [b"a\n", b"b\n", b"\n", b"a\r\n", b"-- a\n", b"++ b\n", b"@@ -1 +1 @@\n", b"diff --git a b\n", b"\\ No\n"]
LINES += [b"\xff\n", b"\r", b"\x0c", b"end"]

texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join)
names = texts.filter(lambda name: name not in (".", ".."))
contents = st.lists(st.sampled_from(LINES), max_size=5).map(b"".join)


def new_repository(tmp_path_factory):
    git(folder := tmp_path_factory.mktemp("git").resolve(), "init")
    return folder


def commit(folder, message="Work"):
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--cleanup=verbatim", f"--message=Subject\n\n{message}")


def lines_of(content):
    return os.fsdecode(content).removesuffix("\n").split("\n") if content else []


@fuzz_settings(8)
@given(st.dictionaries(names, st.tuples(contents, contents), max_size=5), texts.map("Why{}.".format))
def test_changes(tmp_path_factory, files, message):
    checkout = find_checkout(folder := new_repository(tmp_path_factory))
    for name, (before, _) in files.items():
        (folder / name).write_bytes(before)
    commit(folder)
    changed = sorted(name for name, (before, after) in files.items() if before != after)
    for name in changed:
        (folder / name).write_bytes(files[name][1])
    assert sorted(uncommitted(checkout)) == changed
    commit(folder, message)

    objects = Objects(checkout.git_dir)
    last, first = objects.commits("HEAD")
    assert (last.parents, last.subject, last.body.strip()) == ([first.hash], "Subject", message)
    [changes] = objects.own_changes([last])
    shown = {each.path: each for each in diff_of(checkout, last.hash, "main")}
    assert sorted(changes) == sorted(shown) == changed
    for name, versions in changes.items():
        lines, after = map(lines_of, files[name])
        for hunk in reversed(objects.hunks(*versions)):
            assert lines[hunk.start : hunk.end] == list(hunk.removed)
            lines[hunk.start : hunk.end] = hunk.added
        assert lines == after
        signs = [line[:1] for line in shown[name].hunks.split("\n")]
        assert (signs.count("+"), signs.count("-")) == (shown[name].added, shown[name].removed)


@fuzz_settings(8)
@given(names, st.binary())
def test_a_plan_in_any_folder_is_ignored_and_travels_on_its_branch(tmp_path_factory, name, content):
    commit(folder := new_repository(tmp_path_factory))
    (folder / name / "apm-artifacts").mkdir(parents=True)
    where = locate(folder / name, "")
    where.plan_file.write_bytes(content)
    keep_ignored(where)
    assert git(folder, "status", "--porcelain").stdout == ""
    branch = PlanBranch(where)
    branch.mark_merged(branch.commit({branch.plan_path: content}, [], "Plan"))
    assert branch.has(branch.local_tip(), branch.plan_path)
    assert branch.read(branch.merged(), branch.plan_path) == content


@fuzz_settings(8)
@given(names, texts)
def test_worktrees_and_settings(tmp_path_factory, name, value):
    commit(folder := new_repository(tmp_path_factory))
    git(folder, "worktree", "add", "--quiet", "--detach", top := folder / "trees" / f"{name}x")
    [linked] = linked_worktrees(find_checkout(folder))
    assert (linked.top, linked.main_top()) == (top, folder)
    save_setting(top, "agentpm.check", value)
    assert settings_of(linked)["agentpm.check"] == value


words = st.from_regex(r"[A-Za-z0-9][A-Za-z0-9_-]{0,5}", fullmatch=True)
FORMS = ["https://{}/{}", "https://ana:secret@{}:8443/{}.git/", "git@{}:{}.git", "ssh://git@{}:22/{}.git", "{}:/{}"]


@fuzz_settings(30)
@given(words, st.lists(words, min_size=1, max_size=3).map("/".join), st.text())
def test_each_address_of_a_remote_gives_one_name_with_no_password(host, path, anything):
    assert {name_of_remote(form.format(host, path)) for form in FORMS} == {f"{host}/{path}".lower()}
    assert not {".", ".."} & {*name_of_remote(anything).split("/")}
