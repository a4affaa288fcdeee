"""Approving and reopening work, and claims to review it."""

import pytest

from tests.support.mcp_client import task, warning_codes
from tests.support.working import claim, held, inbox


@pytest.fixture
def author(agent):
    """The ended claim by which ana put task 1 in review."""
    agent.write_plan(task("1", description="Build the form"), task("2", "1"))
    mine = held(agent)
    agent.call("apm_work", "complete", **mine, text="Added the form", review=True)
    return mine


def test_approval_finishes_the_task_and_frees_those_after_it(agent, author):
    [item] = agent.data("apm_work", "inbox")["items"]
    assert (item["kind"], item["id"], item["text"]) == ("review", "1", "Added the form")
    data = agent.data("apm_work", "approve", id="1")
    assert (data["task"]["status"], [each["id"] for each in data["unblocked"]]) == ("done", ["2"])
    assert inbox(agent) == []
    assert warning_codes(agent.call("apm_work", "approve", id="1")) == ["ALREADY_SAVED"]


def test_approved_work_stays_in_review_until_it_lands(agent):
    report = {"kind": "completion", "text": "Did it", "branch": "form", "commit": "9d2e41b"}
    agent.write_plan(task("1", status="review", apm={"notes": [report | {"awaits": ["landing", "approval"]}]}))
    assert agent.data("apm_work", "approve", id="1")["task"]["status"] == "review"
    assert inbox(agent) == [("landing", "1")]
    assert claim(agent, "bo", role="review")["task"] is None


@pytest.mark.parametrize("status", ["review", "done"])
def test_the_next_holder_reads_the_reason_first(agent, status):
    report = {"kind": "completion", "text": "Added the form", "branch": "form", "commit": "9d2e41b"}
    agent.write_plan(task("1", status=status, description="Build the form", apm={"notes": [report]}))
    agent.call("apm_work", "reopen", id="1", text="It takes an empty password")
    assert warning_codes(agent.call("apm_work", "reopen", id="1", text="It takes an empty password")) == [
        "ALREADY_SAVED"
    ]
    context = claim(agent, "bo")["context"]
    wanted = ("It takes an empty password", "`9d2e41b`", "Added the form", "Build the form")
    assert sorted(wanted, key=context.index) == list(wanted)
    assert context.count("Added the form") == 1
    assert "branch `form`" in context


def test_the_reason_and_the_answers_outlast_a_flood_of_notes(agent, author):
    agent.call("apm_work", "reopen", id="1", text="It takes an empty password")
    agent.call("apm_work", "ask", id="1", text="How long at least?")
    agent.call("apm_work", "answer", id="1", text="Twelve characters")
    for number in range(100):
        agent.call("apm_work", "note", id="1", text=f"Step {number} " * 30)
    context = claim(agent, "bo")["context"]
    assert len(context) <= 8000
    assert all(text in context for text in ("empty password", "How long at least?", "Twelve characters"))


def test_only_finished_work_is_judged(agent, author):
    assert "only work in review" in agent.error("apm_work", "approve", id="2")["message"]
    assert "in review or done" in agent.error("apm_work", "reopen", id="2", text="No")["message"]


def test_reopening_names_the_work_that_was_built_on_it(agent, author):
    agent.call("apm_work", "approve", id="1")
    held(agent)
    assert warning_codes(agent.call("apm_work", "reopen", id="1", text="No")) == ["DEPENDENTS_STARTED"]


def test_reopening_names_only_the_subtasks_that_needed_the_work(agent):
    steps = [task("1.1", status="done"), task("1.2", status="done"), task("1.3", "1.2", status="done")]
    agent.write_plan(task("1", type="epic", status="done", subtasks=steps))
    [warning] = agent.call("apm_work", "reopen", id="1.2", text="No")["warnings"]
    assert warning["message"].endswith("stay as they are: 1.3.")


def test_reopening_a_subtask_reopens_its_task(agent):
    agent.write_plan(task("1", status="done", subtasks=[task("1.1", status="done"), task("1.2", status="done")]))
    agent.call("apm_work", "reopen", id="1.2", text="Wrong port")
    got = claim(agent)
    assert [each["status"] for each in agent.get("1")["subtasks"]] == ["done", "pending"]
    assert "Wrong port" in got["context"]


def test_nobody_reviews_their_own_work(agent, author):
    assert claim(agent, "Ana", role="review")["waitingOn"]["reason"] == "NOTHING_TO_REVIEW"
    assert "own work" in agent.error("apm_work", "claim", agent="ana", role="review", id="1")["message"]
    assert "can't review it" in agent.error("apm_work", "approve", **author)["message"]


def test_a_review_is_held_by_one_agent_and_waits_for_no_person_meanwhile(agent, author, clock):
    got = claim(agent, "bo", role="review", leaseSeconds=60)
    assert (got["task"]["id"], got["task"]["status"]) == ("1", "review")
    assert got["context"].index("Added the form") < got["context"].index("Build the form")
    assert claim(agent, "cy", role="review")["task"] is None
    assert claim(agent, "cy")["task"] is None
    assert inbox(agent) == []

    clock.advance(61)
    assert inbox(agent) == [("review", "1")]
    second = held(agent, "cy", role="review")
    assert agent.error("apm_work", "approve", id="1", claimId=got["claim"]["claimId"])["code"] == "CLAIM_LOST"
    agent.call("apm_work", "approve", **second)
    assert agent.get("1")["notes"][-1]["author"] == "cy"


def test_a_reviewer_may_note_release_and_ask_but_not_complete(agent, author):
    mine = held(agent, "bo", role="review")
    agent.call("apm_work", "note", **mine, text="Reading")
    assert "apm_work approve" in agent.error("apm_work", "complete", **mine, text="Fine")["message"]
    agent.call("apm_work", "release", **mine)
    agent.call("apm_work", "ask", **held(agent, "bo", role="review"), text="Is blue right?")
    assert (agent.get("1")["status"], inbox(agent)) == ("review", [("question", "1")])
    assert claim(agent, "cy", role="review")["task"] is None
    agent.call("apm_work", "answer", id="1", text="Blue it is")
    assert "Blue it is" in claim(agent, "cy", role="review")["context"]


def test_a_reviewer_who_sent_work_back_may_review_it_again(agent, author):
    agent.call("apm_work", "reopen", **held(agent, "bo", role="review"), text="No")
    agent.call("apm_work", "complete", **held(agent), text="Mended", review=True)
    assert held(agent, "bo", role="review")["id"] == "1"


def test_undo_gives_a_reviewer_its_claim_back_and_then_ends_it(agent, author):
    agent.call("apm_work", "approve", **held(agent, "bo", role="review"))
    agent.call("apm_plan", "undo")
    assert (agent.get("1")["status"], agent.get("1")["claim"]["agent"]) == ("review", "bo")
    assert agent.data("apm_plan", "undo")["undone"]["summary"] == "1: its review changed hands"
    assert inbox(agent) == [("review", "1")]


def test_a_task_is_not_handed_out_over_a_subtask_that_is_being_reviewed(agent):
    agent.write_plan(task("1", subtasks=[task("1.1")]))
    agent.call("apm_work", "complete", **held(agent, id="1.1"), text="Did it", review=True)
    assert held(agent, "bo", role="review")["id"] == "1.1"
    assert claim(agent, "cy")["task"] is None
