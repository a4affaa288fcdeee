"""Two gateways that share nothing but the database."""

from tests.support.mcp_client import Agent, mcp_server
from tests.support.paths import ROOT
from tests.support.services import eventually

PRD = (ROOT / "examples/prd.md").read_text("utf-8")


def test_an_interview_begun_on_one_becomes_work_on_the_other(database_url, project, tmp_path):
    settings = {"APM_DATABASE_URL": database_url, "APM_PROJECT": "two-machines"}
    (tmp_path / "clone").mkdir()
    with mcp_server(settings) as first, mcp_server(settings) as second:
        here, there = Agent(first, project), Agent(second, tmp_path / "clone")
        session = here.call("apm_project_brief_create", content=PRD)["sessionId"]
        operation = there.call("apm_project_brief_create", sessionId=session, generate=True)["operationId"]
        eventually(lambda: here.call("apm_project_brief_status", operationId=operation)["status"] != "running")
        assert len(here.call("apm_project_brief_result", operationId=operation)["tasks"]) > 3

        granted = here.data("apm_work", "claim", agent="here")
        task_id, claim_id = granted["task"]["id"], granted["claim"]["claimId"]
        assert there.error("apm_work", "claim", agent="there", id=task_id)["code"] == "TASK_CLAIMED"
        there.call("apm_work", "complete", id=task_id, claimId=claim_id, text="Done")
        assert here.get(task_id)["status"] == "done"
        there.call("apm_plan", "undo")
        assert there.get(task_id)["status"] == "in-progress"
    assert {path.name for path in tmp_path.rglob("*")}.isdisjoint({"artifacts.json", "interviews", "operations"})
