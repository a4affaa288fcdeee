"""How a local gateway names its project to the services."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apm_gateway.toolkit.naming import name_of_remote
from apm_rpc.projects import project_name
from tests.support.commands import git
from tests.support.mcp_client import Agent, mcp_server


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/acme/shop",
        "https://github.com/Acme/Shop.git/",
        "https://user:p@ss@github.com:443/acme/shop.git",
        "https://github.com/acme/shop.git?token=secret",
        "git@github.com:acme/shop.git",
        "github.com:/acme/shop",
        "ssh://git@github.com:22/acme/shop.git",
    ],
)
def test_every_spelling_of_a_remote_gives_one_name(url):
    assert name_of_remote(url) == "github.com/acme/shop"


@given(st.text("aZ0./:@~é %\\-") | st.text())
def test_any_remote_gives_a_valid_name_or_none(url):
    name = name_of_remote(url)
    assert not name or project_name(name) == name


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
