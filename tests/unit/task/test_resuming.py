"""Getting a claim back, and going from one task to the next."""

import json

import pytest

from apm_errors import ApmError, Code
from apm_task.application import resuming
from tests.support.mcp_client import task, warning_codes
from tests.support.working import own


@pytest.fixture(autouse=True)
def plan(agent):
    agent.write_plan(task("1"), task("2"), task("3", "1", priority="low"), task("4", priority="low"))


def claim(agent, name="ana", **more):
    return agent.call("apm_work", "claim", agent=name, **more)


def test_resume_gives_the_claim_back_with_its_context_and_news(agent, clock):
    first = claim(agent)["data"]
    claim(agent, "bo")
    agent.call("apm_work", "note", id="1", text="Mind UTC")
    clock.advance(4000)
    reply = claim(agent, resume=True)
    again = reply["data"]
    assert (own(again), again["resumed"], warning_codes(reply)) == (own(first), True, [])
    assert again["claim"]["expiresAt"] > first["claim"]["expiresAt"]
    assert "Mind UTC" in again["context"]
    assert [each["kind"] for each in again["updates"]] == ["note"]
    agent.call("apm_work", "complete", text="Did it", **own(first))


def test_resume_with_no_claim_of_that_name_takes_a_task(agent):
    claim(agent)
    other = claim(agent, "bo", resume=True)["data"]
    assert (other["task"]["id"], "resumed" in other) == ("2", False)


def test_resume_never_gives_a_claim_that_was_taken(agent, clock):
    claim(agent)
    clock.advance(4000)
    claim(agent, "bo", id="1")
    assert claim(agent, resume=True)["data"]["task"]["id"] == "2"


def test_a_second_claim_says_that_the_first_stands(agent, clock):
    claim(agent)
    clock.advance(1)
    second = claim(agent)
    assert (second["data"]["task"]["id"], warning_codes(second)) == ("2", ["ALREADY_HOLDING"])
    assert "resume" in agent.error("apm_work", "claim", agent="ana", id="1")["message"]
    assert "resume" not in agent.error("apm_work", "claim", agent="bo", id="1")["message"]
    assert claim(agent, resume=True)["data"]["task"]["id"] == "2"
    assert claim(agent, resume=True, id="1")["data"]["task"]["id"] == "1"
    assert warning_codes(claim(agent, containsText="No such task")) == ["ALREADY_HOLDING"]


def test_with_next_each_task_costs_one_call(agent):
    held, order = claim(agent)["data"], []
    while held["task"]:
        order.append(held["task"]["id"])
        assert held["claim"]["agent"] == "ana"
        reply = agent.call("apm_work", "complete", text="Did it", next=True, **own(held))
        assert (reply["data"]["task"]["status"], warning_codes(reply)) == ("done", [])
        held = reply["data"]["next"]
    assert (order, held["waitingOn"]["reason"]) == (["1", "2", "3", "4"], "ALL_DONE")


def test_next_asks_as_the_first_claim_did_and_its_repeat_takes_no_more(agent):
    held = own(claim(agent, priority="low", leaseSeconds=60)["data"])
    agent.create("Later", priority="low")
    first, again = (agent.data("apm_work", "complete", text="Did it", next=True, **held)["next"] for _ in range(2))
    assert own(first) == own(again)
    assert (first["task"]["id"], first["claim"]["expiresAt"]) == ("5", "2027-01-15T08:01:00.000Z")
    assert agent.data("apm_work", "complete", text="Did it", next=True, **own(first))["next"]["task"] is None


def test_next_needs_a_claim_and_follows_only_a_completion(agent):
    assert agent.error("apm_work", "complete", id="1", text="x", force=True, next=True)["code"] == "INVALID_ARGUMENT"
    held = own(claim(agent)["data"])
    agent.call("apm_work", "note", id="1", text="Mind UTC")
    assert agent.error("apm_work", "complete", text="x", next=True, **held)["code"] == "TASK_CHANGED"
    assert [agent.get(name)["status"] for name in "12"] == ["in-progress", "pending"]


def test_replies_stay_small_whatever_the_task_holds(agent):
    long = "語" * 150
    big = task("1", title=long, details=long * 50, subtasks=[task(number, title=long) for number in range(1, 60)])
    agent.write_plan(big, *(task(str(number), "1", title=long) for number in range(2, 200)))
    claimed = claim(agent)
    assert json.dumps(claimed["data"] | {"context": ""}, ensure_ascii=False).count(long) == 1
    replies = [agent.call("apm_work", "note", text=long * 5, **own(claimed["data"])) for _ in range(50)]
    replies.append(agent.call("apm_work", "complete", text=long * 5, **own(claimed["data"])))
    assert max(len(json.dumps(each, ensure_ascii=False).encode()) for each in replies) < 800
    assert "and 195 more" in replies[-1]["message"]


def test_a_next_claim_that_fails_leaves_the_completion_a_success(agent, monkeypatch):
    def busy(*_, **__):
        raise ApmError(Code.BUSY, "The plan is busy.")

    held = own(claim(agent)["data"])
    monkeypatch.setattr(resuming, "claim", busy)
    reply = agent.call("apm_work", "complete", text="Did it", next=True, **held)
    assert (reply["data"]["task"]["status"], reply["data"]["next"]) == ("done", None)
    assert warning_codes(reply) == ["NEXT_NOT_CLAIMED"]


def test_a_holder_without_its_claim_id_is_told_to_resume_before_forcing(agent):
    claim(agent)
    message = agent.error("apm_work", "complete", id="1", text="Done")["message"]
    assert 0 < message.find("resume") < message.find("force")
