import pytest

from tests.support.mcp_client import task, warning_codes


def claim(agent, name="ana", **arguments):
    data = agent.data("apm_work", "claim", agent=name, **arguments)
    return (data["task"]["id"], data["claim"]["claimId"]) if data["task"] else (None, data["waitingOn"]["reason"])


def test_among_equal_priorities_the_longest_remaining_chain_goes_first(agent):
    agent.write_plan(
        *(task(str(n)) for n in (1, 2, 3)),
        task("4", priority="high"),
        *(task(str(n), "1") for n in (5, 6, 7)),  # wide, but short
        task("8", "2", status="cancelled"),
        task("9", "8"),
        task("10", subtasks=[task("10.1", "3")]),
        task("11", "10"),
    )
    assert [claim(agent)[0] for _ in range(4)] == ["4", "3", "1", "2"]


def test_agents_of_the_same_name_never_share_a_task(agent):
    agent.write_plan(task("1"), task("2"))
    assert [claim(agent)[0], claim(agent)[0], claim(agent)] == ["1", "2", (None, "CLAIMED")]
    assert agent.data("apm_task", "get_next")["nextTask"] is None
    assert agent.error("apm_work", "claim", agent="ana", id="1")["code"] == "TASK_CLAIMED"
    assert set(agent.get("1")["claim"]) == {"agent", "expiresAt"}


def test_a_claim_outlives_its_lease_until_someone_else_claims(agent, clock):
    agent.write_plan(task("1"), task("2"))
    (_, slow), (_, renewed) = claim(agent, leaseSeconds=1), claim(agent, leaseSeconds=1)
    clock.advance(2)
    assert claim(agent, claimId=renewed, leaseSeconds=600) == ("2", renewed)
    assert agent.data("apm_work", "complete", id="1", claimId=slow, text="Late")["task"]["status"] == "done"
    assert claim(agent) == (None, "CLAIMED")


def test_filters_narrow_the_pick(agent):
    agent.write_plan(task("1"), task("2", priority="low"), task("3", title="Write docs"))
    assert [claim(agent, containsText="DOCS")[0], claim(agent, priority="low")[0]] == ["3", "2"]
    assert claim(agent, priority="high") == (None, "NO_MATCH")


def test_work_that_a_person_started_is_taken_only_by_id(agent):
    agent.write_plan(task("1", status="in-progress"))
    assert claim(agent) == (None, "IN_PROGRESS")
    assert claim(agent, id="1")[0] == "1"


def test_a_dead_agents_task_is_offered_again_and_its_late_report_refused(agent, clock):
    agent.write_plan(task("1"), task("2", priority="low"))
    _, dead = claim(agent, leaseSeconds=1)
    agent.call("apm_work", "note", id="1", text="The schema is half done", claimId=dead)
    clock.advance(2)
    taken = agent.data("apm_work", "claim", agent="ana")
    assert taken["task"]["id"] == "1"
    assert "The schema is half done" in taken["context"]
    for action, arguments in (("complete", {"text": "x"}), ("release", {}), ("claim", {"agent": "ana"})):
        assert agent.error("apm_work", action, id="1", claimId=dead, **arguments)["code"] == "CLAIM_LOST"
    assert agent.get("1")["status"] == "in-progress"


def test_a_note_with_the_claim_renews_the_lease(agent, clock):
    agent.create()
    _, held = claim(agent)
    before = agent.get("1")["claim"]["expiresAt"]
    clock.advance(1)
    agent.call("apm_work", "note", id="1", text="Anyone may")
    assert agent.get("1")["claim"]["expiresAt"] == before
    agent.call("apm_work", "note", id="1", text="Mine", claimId=held)
    assert agent.get("1")["claim"]["expiresAt"] > before


def test_complete_records_the_report_and_names_what_it_unblocked(agent):
    agent.write_plan(task("1", subtasks=[task(1)]), task("2", "1"), task("3", "1.1"), task("4", "1", "2"))
    _, held = claim(agent)
    reply = agent.call("apm_work", "complete", id="1", claimId=held, text="Built", commit="abc1", evidence="12 passed")
    assert [each["id"] for each in reply["data"]["unblocked"]] == ["2", "3"]
    assert (warning_codes(reply), agent.get("1.1")["status"]) == ([], "done")
    [note] = agent.stored()["tasks"][0]["apm"]["notes"]
    assert note.items() >= {"author": "ana", "text": "Built", "commit": "abc1", "evidence": "12 passed"}.items()
    assert agent.error("apm_work", "complete", id="1", claimId=held, text="Again")["code"] == "CLAIM_LOST"


def test_review_unblocks_nothing_until_it_is_done(agent):
    agent.write_plan(task("1"), task("2", "1"))
    data = agent.data("apm_work", "complete", id="1", claimId=claim(agent)[1], text="In a branch", review=True)
    assert (data["task"]["status"], data["unblocked"]) == ("review", [])
    assert claim(agent) == (None, "REVIEW")
    agent.set_status("1", "done")
    assert claim(agent)[0] == "2"


def test_release_gives_the_task_back_with_a_note(agent):
    agent.create()
    _, held = claim(agent)
    assert agent.error("apm_work", "release", id="1")["code"] == "TASK_CLAIMED"
    assert agent.data("apm_work", "release", id="1", claimId=held, text="No key")["task"]["status"] == "pending"
    assert "No key" in agent.data("apm_work", "claim", agent="bo")["context"]
    assert "claim" not in agent.data("apm_work", "release", id="1", force=True)["task"]


def test_a_claimed_tasks_status_needs_the_claim_or_force(agent):
    agent.write_plan(task("1", subtasks=[task(1)]), task("2"))
    (_, held), _ = claim(agent), claim(agent)
    assert agent.error("apm_task_modify", "update_status", id="1", status="done")["code"] == "TASK_CLAIMED"
    assert agent.error("apm_task_modify", "update_status", id="2", status="done", claimId=held)["code"] == "CLAIM_LOST"
    assert agent.error("apm_task_modify", "delete", id="2")["code"] == "CONFIRMATION_REQUIRED"
    assert agent.error("apm_task_modify", "add_subtask", id="1", taskId="2")["code"] == "TASK_CLAIMED"
    agent.set_status("1.1", "done")
    agent.set_status("1", "done", claimId=held)
    agent.set_status("2", "pending", force=True)
    assert claim(agent)[0] == "2"


@pytest.mark.parametrize("task_id", ["2", "2.1", "3", "3.1"])
def test_only_a_ready_task_can_be_claimed(agent, task_id):
    agent.write_plan(task("1"), task("2", "1", subtasks=[task(1)]), task("3", status="done", subtasks=[task(1)]))
    assert agent.error("apm_work", "claim", agent="ana", id=task_id)["code"] == "TASK_NOT_READY"


def test_completing_finishes_open_subtasks_but_not_over_another_agent(agent):
    agent.write_plan(task("1", subtasks=[task("1.1"), task("1.2"), task("1.3", status="cancelled")]))
    whole = agent.data("apm_work", "claim", agent="ana", id="1")["claim"]["claimId"]
    part = agent.data("apm_work", "claim", agent="bo", id="1.1")["claim"]["claimId"]
    report = {"id": "1", "claimId": whole, "text": "Built"}
    assert agent.error("apm_work", "complete", **report)["details"]["agent"] == "bo"
    agent.call("apm_work", "release", id="1.1", claimId=part)
    agent.call("apm_work", "complete", **report)
    assert [each["status"] for each in agent.get("1")["subtasks"]] == ["done", "done", "cancelled"]
