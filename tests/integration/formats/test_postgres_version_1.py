"""A database as version 1 left it must open in every later release. Never make the sample again."""

import pytest

from tests.support.mcp_client import Agent, mcp_server
from tests.support.paths import FORMATS
from tests.support.postgres import query, shared_postgres

DUMP = (FORMATS / "v1/postgres.sql").read_text("utf-8")
IMPORTED = '{"master": {"tasks": [{"id": 1, "title": "Imported", "estimate": 1.50}]}}'
OPERATION, SESSION = "project-brief-39cc2448e623", "session-92c4b32e0fea"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    url = shared_postgres().new_database()
    query(url, DUMP)
    with mcp_server({"APM_DATABASE_URL": url, "APM_PROJECT": "shop"}) as server:
        agent = Agent(server, tmp_path_factory.mktemp("shop").resolve())
        agent.url = url
        yield agent


def test_the_plan_with_its_claims_and_history(released):
    assert released.get("1")["notes"][0]["evidence"] == "3 passed"
    assert released.get("3")["estimate"] == 1.5
    assert [each["id"] for each in released.data("apm_plan", "coverage")["covered"]] == ["R1", "R2"]
    assert released.data("apm_plan", "import", content=IMPORTED)["skipped"]["tasks"] == 1
    assert released.undo_latest()["data"]["undone"]["summary"] == 'removed 4 "Doomed"'
    assert released.error("apm_work", "complete", id="2", claimId="another", text="Built")["code"] == "CLAIM_LOST"
    released.call("apm_work", "complete", id="2", claimId="claim-b62cecaed61d44cd8c19", text="Built")
    assert released.create() == "5"
    listed = released.data("apm_task", "get_all")["tasks"]
    assert [each["status"] for each in listed] == ["done", "done", "pending", "pending", "pending"]


def test_operations_and_interviews(released):
    result = released.call("apm_project_brief_result", operationId=OPERATION)
    assert [each["title"] for each in result["tasks"]] == ["Cart", "Checkout"]
    reply = released.call("apm_project_brief_create", sessionId=SESSION, response="Fewer lost orders.")
    assert reply["stage"] == "constraints"


@pytest.mark.parametrize(
    ("schema", "store", "tool", "arguments"),
    [
        ("apm_task", "plans", "apm_task", {"action": "get_all"}),
        ("apm_brief", "interviews", "apm_project_brief_create", {"sessionId": SESSION}),
        ("apm_brief", "operations", "apm_project_brief_status", {"operationId": OPERATION}),
    ],
)
def test_a_newer_version_is_refused(released, schema, store, tool, arguments):
    change = f"UPDATE {schema}.versions SET version = version + %s WHERE store = %s"
    query(released.url, change, 100, store)
    try:
        error = released.error(tool, **arguments)
    finally:
        query(released.url, change, -100, store)
    assert (error["code"], "Upgrade AgentPM" in error["message"]) == ("FORMAT_TOO_NEW", True)
