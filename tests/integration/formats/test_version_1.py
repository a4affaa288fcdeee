"""What version 1 of each format stored must open in every later release. Never make the samples again."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from apm_rpc.caller import Caller
from apm_rpc.tokens import Tokens
from tests.support.commands import agentpm
from tests.support.mcp_client import Agent
from tests.support.paths import FORMATS

SAMPLES = FORMATS / "v1"
SAMPLE_TOKEN = "apm_443-lDyqEIxTKc-Q6-dkKRn6neQDZyuwT_Du5wmLdvM"  # it opens nothing but the sample


@pytest.fixture
def released(agent):
    shutil.copytree(SAMPLES / "state", agent.plan_file.parent / ".state/default")
    for name in ("artifacts.json", "project-brief.md"):
        shutil.copy(SAMPLES / name, agent.plan_file.parent)
    return agent


def test_the_plan_with_its_claims_and_history(released):
    assert released.get("1")["notes"][0]["evidence"] == "3 passed"
    assert [each["id"] for each in released.data("apm_plan", "coverage")["covered"]] == ["R1", "R2"]
    assert released.undo_latest()["data"]["undone"]["summary"] == 'removed 3 "Doomed"'
    released.call("apm_work", "complete", id="2", claimId="claim-3c79eac0c11b4541b98c", text="Built")
    assert [each["status"] for each in released.stored()["tasks"]] == ["done", "done", "pending"]


def test_a_claim_that_version_1_granted_is_not_stranded_by_an_export(released, server, tmp_path):
    (tmp_path / "moved/apm-artifacts").mkdir(parents=True)
    moved = Agent(server, tmp_path / "moved")
    agentpm("export", moved.plan_file, cwd=released.root)
    moved.call("apm_work", "complete", id="2", claimId="claim-3c79eac0c11b4541b98c", text="Built")
    assert moved.get("2")["status"] == "done"


def test_the_local_state_is_read_as_it_is_and_migrated_by_a_write(released):
    def version():
        with closing(sqlite3.connect(released.plan_file.parent / ".state/default/state.db")) as state:
            return state.execute("PRAGMA user_version").fetchone()[0]

    def history():
        return released.data("apm_plan", "history")["changes"]

    before = history()
    assert (version(), released.error("apm_plan", "history", id="77")["code"]) == (1, "TASK_NOT_FOUND")
    assert released.error("apm_plan", "undo")["details"]["changes"][0]["summary"] == 'removed 3 "Doomed"'
    released.create()
    assert (version(), history()[1:], "claim" in released.get("2")) == (2, before, True)


def test_a_rewind_of_what_version_1_recorded(released):
    stored = released.stored()
    stored["tasks"][0]["status"] = "pending"
    released.write_plan(*stored["tasks"], metadata=stored["metadata"])
    assert "1" in released.data("apm_task", "get_next")["waitingOn"]["taskIds"]
    released.undo_latest()
    assert released.get("1")["status"] == "done"


def test_operations_and_interviews(released):
    result = released.call("apm_project_brief_result", operationId="project-brief-581ec6640ea5")
    assert [each["title"] for each in result["tasks"]] == ["Cart", "Checkout"]
    reply = released.call("apm_project_brief_create", sessionId="session-67f68613c09d", response="Fewer lost orders.")
    assert reply["stage"] == "constraints"


@pytest.mark.parametrize("name", ["project-brief.md", "project-brief.json"])
def test_saved_briefs(agent, name):
    agent.create("Ours")
    added = agent.data("apm_plan", "revise", input=str(SAMPLES / name), dryRun=True)["added"]
    assert [each["title"] for each in added if "." not in each["id"]] == ["Cart", "Checkout"]


def test_tokens():
    assert Tokens(SAMPLES / "tokens.json").authenticate(Caller(token=SAMPLE_TOKEN)).grant.name == "sample"


def test_a_receipt_in_an_unknown_form_does_not_stop_a_report_being_saved(released):
    released.call("apm_complexity_node", output="report.json")
    for receipt in (released.plan_file.parent / ".state/default/saved").iterdir():
        receipt.write_text("version 2 of something")
    released.create("Added later")
    released.call("apm_complexity_node", output="report.json")
    assert "Added later" in (released.root / "report.json").read_text()
