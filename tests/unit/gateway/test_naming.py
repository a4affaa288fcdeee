from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apm_errors import ApmError
from apm_gateway.toolkit.clones import name_of_remote
from apm_gateway.toolkit.naming import chosen_name
from apm_rpc.projects import project_name

TEAM, FORK = "github.com/acme/shop", "github.com/ana/shop"


def choose(name, projects, commits=(), **remotes):
    clone = SimpleNamespace(spelt_name=name, remotes={"origin": name, **remotes}, root_commits=lambda: commits)
    return chosen_name(clone, projects, name)


@pytest.mark.parametrize(
    ("name", "projects", "commits", "remotes"),
    [
        (FORK, {TEAM: []}, ["a"], {}),
        (FORK, {TEAM: ["a"]}, [], {}),
        (FORK, {}, ["a"], {"upstream": TEAM}),
        ("github.com/ana/store", {TEAM: ["b", "a"]}, ["a"], {}),
        ("github.com/ana/store", {TEAM: []}, [], {"acme": TEAM}),
        ("work/acme/shop", {TEAM: ["b"]}, ["a"], {}),
    ],
    ids=["plan of unknown commits", "shallow clone", "fork goes first", "renamed fork", "another remote", "alias"],
)
def test_no_plan_is_started_where_another_may_be_the_teams(name, projects, commits, remotes):
    with pytest.raises(ApmError, match=f"git config agentpm.project {TEAM}"):
        choose(name, projects, commits, **remotes)


def test_a_plan_that_exists_is_kept_to():
    assert choose(FORK, {TEAM: ["a"], FORK: []}, ["a"], upstream=TEAM) == FORK


def test_an_unrelated_repository_starts_its_own():
    assert choose(FORK, {TEAM: ["b"], "github.com/ana/blog": []}, ["a"], backup="example.com/ana/shop") == FORK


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
