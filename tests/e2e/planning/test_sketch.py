"""What a model is told of the repository when git lets the server down."""

import os
import shutil

import pytest

from tests.e2e.planning.steps import MODIFY, result_of, warned
from tests.support.commands import git
from tests.support.mcp_client import Agent, mcp_server, task


@pytest.fixture(scope="module")
def server_with_odd_git(tmp_path_factory, _model_server):
    """Before it lists a repository's files, its git runs the script `.git/trouble`."""
    folder, real = tmp_path_factory.mktemp("git"), shutil.which("git")
    (folder / "git").write_text(f'#!/bin/sh\ncase "$*" in *ls-files*) . .git/trouble;; esac\nexec {real} "$@"\n')
    (folder / "git").chmod(0o755)
    env = {"APM_WAIT_SECONDS": "2", "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    with mcp_server(_model_server.env | env) as running:
        yield running


@pytest.mark.parametrize(
    ("listing", "trouble", "is_slow"),
    [
        ("--ignored", "exec sleep 60", True),
        ("--others", r"printf 'hidden.log\0untracked-hidden.log\0'; exec sleep 60", True),
        ("--ignored", "exit 128", False),
    ],
)
def test_a_git_that_times_out_or_fails_shows_no_ignored_name(
    server_with_odd_git, model, project, listing, trouble, is_slow
):
    for name in ("app.py", "hidden.log", "untracked-hidden.log"):
        (project / name).touch()
    (project / ".gitignore").write_text("*.log\n")
    git(project, "init")
    git(project, "add", "--force", "app.py", "hidden.log")
    (project / ".git/trouble").write_text(f'case "$*" in *{listing}*) {trouble};; esac\n')
    agent = Agent(server_with_odd_git, project)
    agent.write_plan(task("1"))
    reply = agent.call(MODIFY, "expand", id="1")
    if reply.get("status") == "running":
        result_of(agent, reply["operationId"])
    assert warned(reply, "REPOSITORY_NOT_SKETCHED") or not is_slow
    [asked] = model.asked
    told = "It has too many files to list." if warned(reply, "REPOSITORY_NOT_SKETCHED") else ""
    assert (asked.section("repository"), "hidden" in asked.text) == (told, False)
