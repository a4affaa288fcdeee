"""What a rewind reopens is not handed out until someone settles it."""

import json

import pytest

from apm_task.adapters.file_store import local_state
from apm_task.adapters.file_store.store import FileStore
from apm_task.application.history import accept_rewinds
from apm_task.application.ports import PlanRef
from apm_task.domain.history.entries import ACCEPT, REWIND, Entry
from apm_task.domain.plan.task import Status
from tests.support.commands import agentpm, git
from tests.support.mcp_client import task, warning_codes
from tests.support.use_cases import UseCases


def claim(agent, **arguments):
    return agent.call("apm_work", "claim", agent="bo", **arguments)


@pytest.fixture
def stale_save(agent):
    """Gives what puts the plan back as it was at first."""
    agent.write_plan(task("1", subtasks=[task(1)]), task("2", "1"))
    first = agent.plan_file.read_bytes()
    return lambda: agent.plan_file.write_bytes(first)


@pytest.mark.parametrize(
    ("task_id", "status"), [*(("1", each) for each in ("review", "done", "cancelled")), ("1.1", "done")]
)
def test_reopened_work_is_held_and_every_answer_says_why(agent, stale_save, task_id, status):
    agent.set_status(task_id, status)
    stale_save()
    reply = claim(agent)
    waiting = reply["data"]["waitingOn"]
    assert (reply["data"]["task"], waiting["reason"], waiting["taskIds"]) == (None, "REWOUND", ["1"])
    assert "apm_plan undo with changeId 2" in waiting["remedy"]
    assert "apm_plan accept" in waiting["remedy"]
    assert warning_codes(reply) == ["PLAN_REWOUND"]
    assert agent.data("apm_task", "get_next")["waitingOn"] == waiting
    assert "held back" in agent.call("apm_dependencies", "why", id="1")["message"]
    assert agent.data("apm_dependencies", "why", id="2")["blockers"][0]["reason"] == "REWOUND"


def test_a_claimed_task_is_held_after_its_claim_has_ended(agent, stale_save):
    held = claim(agent)["data"]["claim"]["claimId"]
    stale_save()
    agent.call("apm_work", "release", id="1", claimId=held)
    assert claim(agent)["data"]["waitingOn"]["reason"] == "REWOUND"


def test_a_deleted_task_that_comes_back_is_held(agent, stale_save):
    agent.call("apm_task_modify", "delete", id="1", confirm=True)
    stale_save()
    assert claim(agent)["data"]["task"] is None


def test_other_work_goes_on(agent, stale_save):
    agent.call("apm_task_modify", "update", id="1", details="Only words")
    stale_save()
    reply = claim(agent)
    assert (reply["data"]["task"]["id"], warning_codes(reply)) == ("1", ["PLAN_REWOUND"])


def test_the_warning_outlives_a_write_to_the_dropped_field(agent, stale_save):
    agent.set_status("1", "cancelled")
    stale_save()
    reply = claim(agent, id="1")
    assert (reply["data"]["task"]["id"], warning_codes(reply)) == ("1", ["PLAN_REWOUND"])


def test_a_finished_task_is_held_though_the_history_never_saw_it_pending(agent, stale_save):
    agent.write_plan(task("1", status="in-progress"))
    agent.set_status("1", "done")
    stale_save()
    assert claim(agent)["data"]["waitingOn"]["reason"] == "REWOUND"


def test_accepting_frees_the_task_and_can_be_undone(agent, stale_save):
    agent.set_status("1", "done")
    stale_save()
    assert agent.error("apm_plan", "accept", changeId=1)["code"] == "CONFLICT"
    assert "held back" in agent.call("apm_dependencies", "why", id="1")["message"]
    reply = agent.call("apm_plan", "accept")
    assert "held back" not in agent.call("apm_dependencies", "why", id="1")["message"]
    assert [(each["changeId"], each["acceptedBy"]) for each in reply["data"]["accepted"]] == [(2, 3)]
    assert warning_codes(reply) == []
    assert agent.data("apm_plan", "accept")["accepted"] == []
    assert warning_codes(agent.call("apm_plan", "undo")) == ["PLAN_REWOUND"]
    agent.call("apm_plan", "accept", changeId=2)
    assert claim(agent)["data"]["task"]["id"] == "1"


def test_after_accepting_the_same_loss_is_new_and_getting_it_back_is_none(agent, stale_save):
    agent.set_status("1", "cancelled")
    cancelled = agent.plan_file.read_bytes()
    stale_save()
    agent.call("apm_plan", "accept")
    agent.plan_file.write_bytes(cancelled)
    assert warning_codes(agent.call("apm_task", "get_all")) == []
    agent.set_status("1", "done")
    stale_save()
    assert claim(agent)["data"]["waitingOn"]["reason"] == "REWOUND"


@pytest.mark.parametrize("settle", ["undo", "accept"])
@pytest.mark.parametrize(("limit", "value"), [("MOST_ENTRIES", 5), ("MOST_BYTES", 9_000)])
def test_a_rewind_outlasts_the_historys_bounds(project, monkeypatch, limit, value, settle):
    def write_on():
        for number in range(60):
            replica.update(str(1 + number % 2), details=f"{number:5}" * 100)

    monkeypatch.setattr(local_state, limit, value)
    replica, file = UseCases(FileStore(), PlanRef(root=str(project))), project / "apm-artifacts/artifacts.json"
    replica.create("One", "Two")
    first = file.read_bytes()
    replica.update("1", status=Status.DONE)
    replica.update("2", status=Status.DEFERRED)
    file.write_bytes(first)
    replica.update("2", status=Status.DEFERRED)
    write_on()
    file.write_text(json.dumps(json.loads(file.read_bytes())))
    replica = UseCases(FileStore(), replica.ref)
    *recent, rewind = replica.entries()
    assert (rewind.id, rewind.action, len(recent) < 10) == (4, REWIND, True)
    assert replica.claim().waiting_on.reason == "REWOUND"
    if settle == "undo":
        replica.undo(4)
    else:
        replica.write(lambda unit: accept_rewinds(unit, 0), list[Entry], ACCEPT)
    write_on()
    assert REWIND not in [entry.action for entry in replica.entries()]
    assert replica.read(lambda unit: (unit.plan.held, unit.stored.notices())) == ({}, [])
    assert replica.read(lambda unit: unit.plan.get("1").status) == ("done" if settle == "undo" else "pending")


def test_a_stash_in_a_terminal(repository):
    def run(*arguments, expect=0):
        done = agentpm(*arguments, cwd=repository, expect=expect)
        return " ".join((done.stdout + done.stderr).split())

    run("add", "One")
    git(repository, "add", "--force", "apm-artifacts/artifacts.json")
    git(repository, "commit", "-m", "The plan")
    run("status", "1", "cancelled")
    git(repository, "stash")
    refusal = run("claim")
    assert "Held back" in refusal
    assert "agentpm undo 3" in refusal
    assert "agentpm accept" in refusal
    assert "3 by outside AgentPM" in run("undo", expect=3)
    assert "Accepted 1 rewind" in run("accept")
    assert "Yours until" in run("claim")
