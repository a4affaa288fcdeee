"""Calls that leave projectRoot out, or name a folder that the client never opened."""

import pytest
from mcp_types import ListRootsResult, Root

from tests.support.commands import agentpm, git
from tests.support.mcp_client import mcp_server

pytestmark = pytest.mark.filterwarnings("ignore:The roots capability is deprecated")
PLAN = "apm-artifacts/artifacts.json"


def folders(parent, *names):
    for name in names:
        (parent / name).mkdir()
    return [parent.resolve() / name for name in names]


def created_in(server, **arguments):
    return server.call("apm_task_modify", action="create", title="A task", **arguments)["data"]["tasksPath"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_clients_roots_choose_the_project_and_bound_new_plans(tmp_path, mode):
    shop, blog, empty, planned, stray = folders(tmp_path, "my shop é", "blog", "empty", "planned", "stray")
    git(blog, "init")
    git(blog, "commit", "--allow-empty", "-m", "First")
    git(blog, "worktree", "add", tmp_path / "blog-fix")
    agentpm("add", "Made by a person", cwd=planned)
    declared = [shop]

    async def roots(_context):
        return ListRootsResult(roots=[Root(uri=folder.as_uri()) for folder in declared])

    with mcp_server({"CLAUDE_PROJECT_DIR": str(stray)}, mode=mode, list_roots_callback=roots) as server:
        assert created_in(server) == str(shop / PLAN)
        declared[:] = [blog, empty]
        assert f"one of {blog}, {empty}" in server.error("apm_task", action="get_all")["message"]
        assert created_in(server, projectRoot=str(tmp_path / "blog-fix")) == str(blog / PLAN)
        assert created_in(server, projectRoot="") == str(blog / PLAN)

        refusal = server.error("apm_task_modify", action="create", title="Lost", projectRoot=str(stray))
        assert (refusal["code"], str(blog) in refusal["message"]) == ("INVALID_ARGUMENT", True)
        assert created_in(server, projectRoot=str(planned)) == str(planned / PLAN)
        server.error("apm_task_modify", action="create", title="Lost", projectRoot=str(planned), file="new.json")
    assert (list(stray.iterdir()), (planned / "new.json").exists()) == ([], False)


@pytest.mark.parametrize("winner", ["PROJECT_ROOT", "CLAUDE_PROJECT_DIR", "started"])
def test_without_roots_a_setting_or_else_the_starting_folder_chooses(tmp_path, winner):
    names = ["PROJECT_ROOT", "CLAUDE_PROJECT_DIR", "started"]
    places = dict(zip(names, folders(tmp_path, *names), strict=True))
    git(places["started"], "init")
    [inside] = folders(places["started"], "src")
    with mcp_server({name: str(places[name]) for name in names[names.index(winner) : 2]}, inside) as server:
        assert created_in(server, wait_for_previous=True) == str(places[winner] / PLAN)


def test_a_server_started_in_the_home_folder_asks_for_the_project(project):
    git(project, "init")
    with mcp_server({"HOME": str(project)}, project) as server:
        assert "Give projectRoot" in server.error("apm_task_modify", action="create", title="Lost")["message"]
