"""What the last release stores opens whole. Its Plane links are in tests/integration/formats."""

import pytest

from tests.support.commands import agentpm
from tests.support.mcp_client import Agent, mcp_server
from tests.support.paths import ROOT
from tests.support.postgres import shared_postgres


def within(before, now):
    """Give `now` without the keys that are new."""
    if isinstance(before, dict) and isinstance(now, dict):
        return {key: within(value, now.get(key)) for key, value in before.items()}
    if isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        return list(map(within, before, now))
    return now


def everything(agent):
    return {
        "tasks": [agent.get(str(number)) for number in range(1, 6)],
        "rows": agent.data("apm_task", "get_all")["tasks"],
        "history": agent.data("apm_plan", "history")["changes"],
        "requirements": [(each["id"], each["title"]) for each in agent.data("apm_plan", "coverage")["covered"]],
    }


@pytest.mark.parametrize("store", ["files", "postgres"])
def test_a_project_in_mid_work_goes_on(released, project, store):
    env = {"APM_DATABASE_URL": shared_postgres().new_database(), "APM_PROJECT": "shop"} if store == "postgres" else {}
    agentpm("plan", ROOT / "examples/prd.md", cwd=project, env=env | released, fresh=True)
    with mcp_server(env | released) as server:
        agent = Agent(server, project)
        first = agent.data("apm_work", "claim", agent="ana")["claim"]["claimId"]
        agent.call("apm_work", "complete", id="1", claimId=first, text="Built", evidence="3 passed")
        held = agent.data("apm_work", "claim", agent="bo")
        task_id, claim_id = held["task"]["id"], held["claim"]["claimId"]
        agent.call("apm_work", "note", id=task_id, claimId=claim_id, text="Half way")
        title = agent.get("5")["title"]
        agent.call("apm_task_modify", "update", id="5", title="A typo")
        interview = agent.call("apm_project_brief_create")
        before = everything(agent)

    with mcp_server(env) as server:
        agent = Agent(server, project)
        assert within(before, everything(agent)) == before
        assert agent.error("apm_work", "claim", agent="cy", id=task_id)["code"] == "TASK_CLAIMED"
        agent.call("apm_work", "complete", id=task_id, claimId=claim_id, text="Built")
        agent.call("apm_plan", "undo", changeId=before["history"][0]["changeId"])
        assert (agent.get(task_id)["status"], agent.get("5")["title"]) == ("done", title)
        answered = agent.call("apm_project_brief_create", sessionId=interview["sessionId"], response="A shop")
        assert answered["question"] != interview["question"]
