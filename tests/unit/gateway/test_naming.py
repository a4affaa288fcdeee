from types import SimpleNamespace

import pytest

from apm_errors import ApmError
from apm_gateway.toolkit.naming import chosen_name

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
