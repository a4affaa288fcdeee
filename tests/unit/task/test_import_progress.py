"""An export of a plan that comes back to it, after either has been worked on."""

import pytest

from tests.support.in_memory import MemoryAgent
from tests.support.mcp_client import warning_codes
from tests.support.use_cases import UseCases


@pytest.fixture
def copy(agent, use_cases, tmp_path):
    agent.create("A")
    agent.create("B")
    root = tmp_path.resolve()
    copy = MemoryAgent(agent.server, root, UseCases(use_cases.store, use_cases.ref._replace(root=str(root))))
    bring(agent, copy)
    return copy


def bring(source, target, **options):
    return target.call("apm_plan", "import", content=source.document().decode(), **options)


def test_progress_and_edits_come_back_once(agent, copy):
    held = copy.data("apm_work", "claim", agent="ana")["claim"]["claimId"]
    copy.call("apm_work", "complete", id="1", claimId=held, text="Built")
    copy.call("apm_task_modify", "update", id="2", title="Renamed")
    for _ in range(2):
        bring(copy, agent)
        assert agent.stored()["tasks"] == copy.stored()["tasks"]


def test_an_old_export_takes_nothing_back(agent, copy):
    agent.set_status("1", "done")
    agent.call("apm_task_modify", "update", id="2", title="Renamed")
    before = agent.document()
    bring(copy, agent)
    assert agent.document() == before


def test_an_edit_made_here_outlasts_the_copys_progress(agent, copy):
    agent.call("apm_task_modify", "update", id="1", title="Renamed")
    copy.set_status("1", "done")
    bring(copy, agent)
    assert (agent.get("1")["title"], agent.get("1")["status"]) == ("Renamed", "done")


def test_a_task_that_was_reopened_here_stays_open(agent, copy):
    agent.set_status("1", "done")
    bring(agent, copy)
    agent.set_status("1", "pending")
    bring(copy, agent)
    assert agent.get("1")["status"] == "pending"


def test_replacing_takes_the_export_whole_and_names_what_it_removes(agent, copy):
    agent.create("C")
    agent.call("apm_work", "claim", agent="ana")
    assert warning_codes(bring(copy, agent, replace=True)["data"]) == ["TASKS_REMOVED"]
    assert agent.stored()["tasks"] == copy.stored()["tasks"]
    assert "claim" not in agent.get("1")
    assert agent.create() == "4"


def test_an_answer_and_a_reopening_in_the_copy_set_their_tasks_going_here(agent, copy):
    agent.call("apm_work", "ask", id="1", text="Which port?")
    agent.set_status("2", "done")
    bring(agent, copy)
    copy.call("apm_work", "answer", id="1", text="8080")
    copy.call("apm_work", "reopen", id="2", text="It fails")
    bring(copy, agent)
    assert [agent.get(each)["status"] for each in "12"] == ["pending", "pending"]
