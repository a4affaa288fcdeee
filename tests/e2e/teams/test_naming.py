"""How a local gateway names its project to the services."""

import shutil

import pytest

from tests.support.commands import agentpm, git
from tests.support.mcp_client import Agent, mcp_server
from tests.support.postgres import shared_postgres
from tests.support.services import running


def test_two_clones_and_the_http_gateway_reach_one_plan(deployment, tmp_path, name):
    remotes = {"laptop": f"git@example.com:Acme/{name}.git", "desktop": f"https://example.com/acme/{name}"}
    for folder, url in remotes.items():
        git(tmp_path, "init", folder)
        git(tmp_path / folder, "remote", "add", "fork", f"https://example.com/{folder}/{name}")
        git(tmp_path / folder, "remote", "add", "origin", url)
    git(tmp_path, "init", "unnamed")
    with mcp_server(deployment.addresses | {"APM_TOKEN": deployment.tokens.admin}) as server:
        laptop, desktop, unnamed = (Agent(server, tmp_path / folder) for folder in (*remotes, "unnamed"))
        assert (laptop.create("Cart"), desktop.create("Blog")) == ("1", "2")
        assert "APM_PROJECT" in unnamed.error("apm_task", "get_all")["message"]
        assert not (tmp_path / "laptop/apm-artifacts").exists()
        desktop.call("apm_task_generate")
    assert "Cart" in (tmp_path / "desktop/apm-artifacts/task_001.md").read_text()
    with deployment.agent(f"example.com/acme/{name}") as remote:
        assert remote.get("2")["title"] == "Blog"


@pytest.fixture(params=["files", "postgres"])
def team(request, tmp_path):
    """Makes clones that share a task service. The first, `team.first`, has a plan under example.com/acme/shop."""
    store = {"APM_DATA_DIR": tmp_path / "data"}
    if request.param == "postgres":
        store = {"APM_DATABASE_URL": shared_postgres().new_database()}
    (tmp_path / "ssh_config").write_text("Host work\n  HostName example.com\n")

    def clone(folder, url, *, of="first"):
        git(tmp_path, *(["clone", of] if of else ["init"]), folder)
        git(tmp_path / folder, "config", "remote.origin.url", url)
        git(tmp_path / folder, "config", "core.sshCommand", f"ssh -F {tmp_path / 'ssh_config'}")
        git(tmp_path / folder, "commit", "--allow-empty", "--message", folder)
        return Agent(server, tmp_path / folder)

    with running("task", store) as task, mcp_server({"APM_TASK_ADDR": task.address}) as server:
        clone.settings = {"APM_TASK_ADDR": task.address}
        clone.first = clone("first", "https://example.com/acme/shop.git", of=None)
        clone.first.create("Cart")
        yield clone


def test_a_fork_must_choose_and_another_repository_need_not(team):
    fork = team("fork", "https://example.com/ana/renamed.git")
    error = fork.error("apm_task_modify", "create", title="Blog")
    assert (error["code"], error["details"]["candidates"]) == ("PROJECT_AMBIGUOUS", ["example.com/acme/shop"])
    assert "git config agentpm.project example.com/acme/shop" in error["message"]
    git(fork.root, "config", "agentpm.project", "example.com/acme/shop")
    assert fork.create("Blog") == "2"
    assert team("namesake", "https://example.com/other/shop.git", of=None).create("Own") == "1"


@pytest.mark.skipif(not shutil.which("ssh"), reason="needs ssh")
def test_an_alias_reaches_the_teams_plan_unless_it_has_its_own(team):
    alias = team("alias", "git@work:acme/shop.git")
    assert "Cart" in agentpm("export", cwd=alias.root, env=team.settings).stdout
    assert alias.create("Blog") == "2"
    agentpm("add", "Started apart", cwd=alias.root, env=team.settings | {"APM_PROJECT": "work/acme/shop"})
    assert team("older", "git@work:acme/shop.git").get("1")["title"] == "Started apart"


def test_a_shortened_address_reaches_the_teams_plan(team):
    short = team("short", "ex:shop")
    git(short.root, "config", "url.https://example.com/acme/.insteadOf", "ex:")
    assert short.create("Blog") == "2"
