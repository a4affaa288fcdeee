"""A task's whole life, between agents in worktrees over MCP and a person in a terminal, on both stores."""

import json

import pytest

from tests.support.commands import agentpm, commit_file, git
from tests.support.mcp_client import Agent, mcp_server
from tests.support.postgres import shared_postgres
from tests.support.working import own

WORK = "apm_work"


@pytest.mark.parametrize("store", ["files", "postgres"])
def test_work_is_asked_about_checked_reviewed_and_landed(repository, store):
    env = {"APM_PROJECT": "shop", "APM_DATABASE_URL": shared_postgres().new_database()} if store == "postgres" else {}

    def person(*words):
        return json.loads(agentpm(*words, "--json", cwd=repository, env=env).stdout)["data"]

    def inbox():
        return [(each["kind"], each["id"]) for each in person("inbox")["items"]]

    git(repository, "config", "agentpm.check", "test -f cart")
    for name in ("ana", "bo"):
        git(repository, "worktree", "add", repository.parent / name)
    with mcp_server(env) as server:
        ana, bo = (Agent(server, repository.parent / name) for name in ("ana", "bo"))
        ana.create("Cart")
        ana.create("Pay", dependencies="1")
        ana.set_status(ana.create("Fax"), "cancelled")
        for _ in range(3):
            bo.call(WORK, "release", text="No key", **own(bo.data(WORK, "claim", agent="bo")))
        assert inbox() == [("parked", "1")]
        person("answer", "1", "It needs none")
        ana.call(WORK, "ask", text="Euros?", **own(ana.data(WORK, "claim", agent="ana")))
        person("answer", "1", "In cents")
        claimed = ana.data(WORK, "claim", agent="ana", resume=True)
        assert "In cents" in claimed["context"]

        report = {**own(claimed), "text": "Built", "next": True}
        person("note", "1", "Mind the tax")
        (ana.root / "cart").touch()
        refusals = [ana.error(WORK, "complete", **report)["code"] for _ in range(2)]
        (ana.root / "cart").unlink()
        refusals.append(ana.error(WORK, "complete", **report)["code"])
        assert refusals == ["TASK_CHANGED", "UNCOMMITTED_WORK", "CHECK_FAILED"]
        commit_file(ana.root, "cart")
        reply = ana.call(WORK, "complete", **report)
        assert (reply["data"]["task"]["status"], reply["data"]["check"]) == ("review", "passed")
        assert "merged into main" in reply["message"]

        commit_file(ana.root, "pay")
        ana.call(WORK, "complete", text="Paid", review=True, **own(reply["data"]["next"]))
        git(repository, "merge", "--squash", "ana")
        git(repository, "commit", "-m", "Add the shop")
        assert inbox() == [("review", "2")]
        assert ana.data(WORK, "claim", agent="ana", role="review")["task"] is None
        bo.call(WORK, "reopen", text="It rounds", **own(bo.data(WORK, "claim", agent="bo", role="review")))
        claimed = ana.data(WORK, "claim", agent="ana")
        assert claimed["context"].index("It rounds") < claimed["context"].index("Paid")
        commit_file(ana.root, "exact")
        ana.call(WORK, "complete", text="Exact", review=True, **own(claimed))
        person("approve", "2")
        assert inbox() == [("landing", "2")]
        git(repository, "cherry-pick", "ana")
    assert "100%  2 of 2 tasks done" in agentpm("status", cwd=repository, env=env).stdout
