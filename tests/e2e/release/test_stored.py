"""What the last release stores opens whole."""

import json
import shutil

import pytest

from tests.support.commands import agentpm
from tests.support.mcp_client import Agent, mcp_server, task
from tests.support.paths import ROOT
from tests.support.plane.syncing import Synced, done, is_quiet
from tests.support.plane.team import settings_for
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


@pytest.fixture(params=["files", "postgres"])
def env(request):
    if request.param == "files":
        return {}
    return {"APM_DATABASE_URL": shared_postgres().new_database(), "APM_PROJECT": "shop"}


def test_a_project_in_mid_work_goes_on(released, project, env):
    shutil.copy(ROOT / "examples/prd.md", project)
    agentpm("plan", "prd.md", cwd=project, env=env | released, fresh=True)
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
        drafted = agent.call("apm_project_brief_create", input="prd.md")
        brief = server.request("read_resource", drafted["projectBriefUri"]).contents[0].text

    with mcp_server(env) as server:
        agent = Agent(server, project)
        assert within(before, everything(agent)) == before
        assert agent.error("apm_work", "claim", agent="cy", id=task_id)["code"] == "TASK_CLAIMED"
        agent.call("apm_work", "complete", id=task_id, claimId=claim_id, text="Built")
        agent.call("apm_plan", "undo", changeId=before["history"][0]["changeId"])
        assert (agent.get(task_id)["status"], agent.get("5")["title"]) == ("done", title)
        answered = agent.call("apm_project_brief_create", sessionId=interview["sessionId"], response="A shop")
        assert answered["question"] != interview["question"]
        now = server.request("read_resource", drafted["projectBriefUri"]).contents[0].text
        assert within(json.loads(brief), json.loads(now)) == json.loads(brief)
        for document in ("prd.md", "apm-artifacts/project-brief.md"):
            revised = agent.data("apm_plan", "revise", input=document, dryRun=True)
            assert (revised["added"], revised["changed"], revised["obsolete"]) == ([], [], []), document


def test_a_synced_project_goes_on(released, project, env, plane):
    env, board = env | settings_for(plane, plane.wire), plane.new_project()
    tasks = [task("1", description="Words", subtasks=[task("1.1")]), task("2", "1", priority="high"), task("3")]
    with mcp_server(env | released) as server:
        synced = Synced(server, project, board)
        synced.call("apm_plan", "import", content=json.dumps({"tasks": tasks}))
        synced.sync()
        synced.call("apm_work", "complete", id="3", claimId=synced.claim("3"), text="Built")
        synced.sync()
        links = [synced.get(name)["plane"] for name in ("1", "1.1", "2", "3")]

    items = board.items()
    with mcp_server(env) as server:
        synced = Synced(server, project, board)
        assert within(links, [synced.get(name)["plane"] for name in ("1", "1.1", "2", "3")]) == links
        # Only the baselines can tell which side made each of these.
        synced.edit("1", description="Other words")
        board.after_echo(board.edit(next(item for item in items if item["name"] == "Task 2"), name="Pay"))
        data = synced.sync()
        assert done(data["toPlane"]) == [("1", "update", "description")]
        assert (done(data["fromPlane"]), data["conflicts"]) == ([("2", "update", "title")], [])
        assert is_quiet(synced.sync())
    assert [len(board.comments(item)) for item in board.items()] == [item["name"] == "Task 3" for item in items]
