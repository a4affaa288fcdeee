"""Questions, parking, and the inbox."""

import pytest

from tests.support.mcp_client import task, warning_codes
from tests.support.working import claim, held, inbox


def give_up(agent, times, **arguments):
    for _ in range(times):
        reply = agent.call("apm_work", "release", **held(agent), **arguments)
    return reply


def test_a_question_frees_the_agent_and_its_answer_reaches_the_next_holder(agent):
    agent.write_plan(task("1"), task("2", "1"), task("3"))
    agent.call("apm_work", "ask", **held(agent, id="1"), text="Euros or cents?")

    agent.call("apm_work", "complete", **held(agent), text="Did 3")
    waiting = claim(agent)["waitingOn"]
    assert (waiting["reason"], waiting["taskIds"]) == ("QUESTION", ["1"])
    assert waiting["inbox"] == [{"kind": "question", "id": "1", "text": "Euros or cents?"}]
    assert inbox(agent) == [("question", "1")]
    assert agent.get("1")["waitsFor"] == "answer"
    assert agent.error("apm_work", "claim", agent="bo", id="1")["code"] == "TASK_NOT_READY"

    agent.call("apm_work", "answer", id="1", text="Cents")
    assert inbox(agent) == []
    context = claim(agent, "bo")["context"]
    assert context.count("Euros or cents?") == context.count("Cents") == 1


def test_repeats_change_nothing(agent):
    agent.write_plan(task("1"))
    mine = held(agent)
    for action, arguments in (("ask", mine), ("answer", {"id": "1"}), ("ask", mine)):
        agent.call("apm_work", action, **arguments, text=action)
        assert warning_codes(agent.call("apm_work", action, **arguments, text=action)) == ["ALREADY_SAVED"]
    assert [note["kind"] for note in agent.get("1")["notes"]] == ["question", "answer"]
    assert agent.get("1")["status"] == "pending"


def test_what_cannot_be_asked_or_answered(agent):
    agent.write_plan(task("1"), task("2", status="done"), task("3", status="deferred"))
    held(agent)
    before = agent.document()
    assert agent.error("apm_work", "ask", id="1", text="?")["code"] == "TASK_CLAIMED"
    assert agent.error("apm_work", "ask", id="1", text="?", claimId="claim-other")["code"] == "CLAIM_LOST"
    assert agent.error("apm_work", "ask", id="2", text="?")["code"] == "INVALID_ARGUMENT"
    assert "waits for no answer" in agent.error("apm_work", "answer", id="3", text="Yes")["message"]
    assert agent.document() == before


def test_two_questions_on_a_task_are_one_item(agent):
    agent.write_plan(task("1"))
    for text in ("Which port?", "Which host?"):
        agent.call("apm_work", "ask", id="1", text=text)
    assert [item["text"] for item in agent.data("apm_work", "inbox")["items"]] == ["Which port?\n\nWhich host?"]


def test_a_question_about_a_subtask_parks_the_claimed_task(agent):
    agent.write_plan(task("1", subtasks=[task("1.1"), task("1.2")]))
    agent.call("apm_work", "ask", **held(agent) | {"id": "1.2"}, text="Which port?")
    [item] = agent.data("apm_work", "inbox")["items"]
    assert (item["id"], item["text"]) == ("1", "About subtask 1.2: Which port?")


def test_a_parked_subtask_keeps_its_task_from_being_finished_over_it(agent):
    agent.write_plan(task("1", subtasks=[task("1.1"), task("1.2")]))
    agent.call("apm_work", "ask", id="1.2", text="Which port?")
    waiting = claim(agent)["waitingOn"]
    assert (waiting["reason"], waiting["taskIds"]) == ("QUESTION", ["1.2"])
    assert "Which port?" in agent.call("apm_dependencies", "why", id="1")["message"]
    agent.call("apm_work", "answer", id="1.2", text="8080")
    assert "8080" in claim(agent)["context"]


def test_three_releases_park_a_task_and_an_answer_gives_three_more(agent):
    agent.write_plan(task("1"))
    for _ in range(2):
        give_up(agent, 2, text="need a human")
        assert inbox(agent) == []
        assert "parked" in give_up(agent, 1, text="need a key")["message"]
        assert claim(agent)["waitingOn"]["reason"] == "PARKED"
        [item] = agent.data("apm_work", "inbox")["items"]
        assert item["kind"] == "parked"
        assert "ana said: need a key" in item["text"]
        agent.call("apm_work", "answer", id="1", text="It is in the vault")
    assert "It is in the vault" in claim(agent)["context"]


@pytest.mark.parametrize("claimed_meanwhile", [False, True])
def test_expiries_count_as_releases_do(agent, clock, claimed_meanwhile):
    agent.write_plan(task("1"))
    give_up(agent, 1)
    held(agent, leaseSeconds=60)
    clock.advance(61)
    assert inbox(agent) == [("expired", "1")]
    held(agent, "bo", leaseSeconds=60)
    assert inbox(agent) == []
    clock.advance(61)

    if claimed_meanwhile:
        assert claim(agent)["waitingOn"]["reason"] == "PARKED"
        assert agent.get("1")["status"] == "deferred"
    assert inbox(agent) == [("parked", "1")]
    assert agent.data("apm_task", "get_next")["waitingOn"]["reason"] == "PARKED"
    assert agent.error("apm_work", "claim", agent="cy", id="1")["code"] == "TASK_NOT_READY"
    agent.call("apm_work", "answer", id="1", text="Go on")
    give_up(agent, 2)
    assert inbox(agent) == []


def test_a_slow_third_holder_may_still_finish(agent, clock):
    agent.write_plan(task("1"))
    give_up(agent, 2)
    mine = held(agent, leaseSeconds=60)
    clock.advance(61)
    agent.call("apm_work", "complete", **mine, text="Done at last")
    assert (agent.get("1")["status"], inbox(agent)) == ("done", [])


def test_another_ending_breaks_the_row(agent):
    agent.write_plan(task("1"))
    give_up(agent, 2)
    agent.call("apm_work", "complete", **held(agent), text="Done")
    agent.call("apm_work", "reopen", id="1", text="Not yet")
    give_up(agent, 2)
    assert inbox(agent) == []


def test_releasing_what_nobody_holds_does_not_count(agent):
    agent.write_plan(task("1"))
    give_up(agent, 2)
    agent.call("apm_work", "release", id="1", force=True)
    assert inbox(agent) == []


def test_setting_a_parked_task_pending_starts_the_count_again(agent):
    agent.write_plan(task("1"))
    give_up(agent, 3)
    agent.set_status("1", "pending")
    give_up(agent, 2)
    assert inbox(agent) == []


def test_undo_takes_back_an_answer_and_then_the_question(agent):
    agent.write_plan(task("1"))
    mine = held(agent)
    agent.call("apm_work", "ask", **mine, text="Which port?")
    agent.call("apm_work", "answer", id="1", text="80")
    agent.call("apm_plan", "undo")
    assert inbox(agent) == [("question", "1")]
    agent.call("apm_plan", "undo")
    assert inbox(agent) == []
    agent.call("apm_work", "complete", **mine, text="Done")


def test_the_inbox_lists_only_the_dead_ends_that_others_need(agent):
    agent.write_plan(
        task("1", status="cancelled"),
        task("2", "1", "5", "7.1"),
        task("3", status="cancelled"),
        task("4", "3", status="done"),
        task("5", status="deferred"),
        task("6", status="deferred"),
        task("7", status="cancelled", subtasks=[task("7.1")]),
    )
    assert inbox(agent) == [("cancelled", "1"), ("deferred", "5"), ("cancelled", "7")]


def test_a_long_inbox_comes_in_pages(agent):
    agent.write_plan(*(task(str(number)) for number in range(1, 41)))
    for number in range(1, 41):
        agent.call("apm_work", "ask", id=str(number), text="Why? " * 1000)
    pages = [agent.data("apm_work", "inbox")]
    while cursor := pages[-1].get("nextCursor"):
        pages.append(agent.data("apm_work", "inbox", cursor=cursor))
    assert len(pages) > 1
    assert [item["id"] for page in pages for item in page["items"]] == list(map(str, range(1, 41)))


def test_why_gives_the_question_and_the_expired_lease(agent, clock):
    agent.write_plan(task("1"), task("2"), task("3", "1", "2"))
    agent.call("apm_work", "ask", id="1", text="Which port?")
    held(agent, leaseSeconds=60)
    clock.advance(61)

    roots = agent.data("apm_dependencies", "why", id="3")["rootBlockers"]
    assert [(each["id"], each["reason"]) for each in roots] == [("1", "QUESTION"), ("2", "EXPIRED")]
    assert "Which port?" in roots[0]["remedy"]
    assert "apm_work answer" in roots[0]["remedy"]
    assert "Which port?" in agent.call("apm_dependencies", "why", id="1")["message"]
    assert "lease of ana expired" in agent.call("apm_dependencies", "why", id="2")["message"]


def test_an_epics_other_subtasks_go_on_while_one_is_parked(agent):
    agent.write_plan(task("1", type="epic", subtasks=[task("1.1"), task("1.2")]))
    agent.call("apm_work", "ask", **held(agent), text="Which port?")
    other = held(agent, "bo")
    assert agent.error("apm_work", "ask", id="1", text="Is all this wanted?")["code"] == "TASK_CLAIMED"
    agent.call("apm_work", "complete", **other, text="Did it")
    assert (claim(agent)["waitingOn"]["reason"], inbox(agent)) == ("QUESTION", [("question", "1.1")])
    agent.call("apm_work", "answer", id="1.1", text="8080")
    assert "8080" in claim(agent)["context"]
