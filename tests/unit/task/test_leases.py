"""A lease to the second."""

from apm_task.application.watching import Watcher
from tests.support.mcp_client import task


def test_a_task_is_offered_again_only_when_its_lease_has_ended(use_cases, clock):
    use_cases.create("A")
    first = use_cases.claim("ana")
    clock.advance(3_599)
    assert use_cases.claim("bo").task is None
    clock.advance(2)
    second = use_cases.claim("bo")
    assert (second.task.uid, second.claim.agent) == (first.task.uid, "bo")


def test_a_renewal_counts_from_now(use_cases, clock):
    use_cases.create("A")
    held = use_cases.claim().claim
    clock.advance(600)
    assert use_cases.claim(claim_id=held.id).claim.expires_at == held.expires_at + 600


def test_the_tools_see_the_plan_and_the_time_of_the_use_cases(use_cases, clock, agent):
    use_cases.create("A")
    use_cases.claim("ana")
    assert agent.data("apm_work", "claim", agent="bo")["task"] is None
    clock.advance(3_601)
    assert agent.data("apm_work", "claim", agent="bo")["task"]["title"] == "A"


def test_a_watcher_hears_when_a_lease_ends_though_nothing_was_written(use_cases, clock):
    use_cases.create("A")
    uid, watcher = use_cases.claim().task.uid, Watcher()
    assert use_cases.read(watcher.news).ready_uids == []
    assert use_cases.read(watcher.news) is None
    clock.advance(3_601)
    assert use_cases.read(watcher.news).ready_uids == [uid]


def test_a_watcher_calls_ready_only_what_a_list_does(use_cases, agent):
    agent.write_plan(task("1", subtasks=[task("1.1"), task("1.2")]), task("2"))
    agent.call("apm_work", "claim", agent="ana", id="1.1")
    [listed] = agent.data("apm_task", "get_all", ready=True)["tasks"]
    ready = use_cases.read(lambda unit: [unit.plan.get(uid).id for uid in Watcher().news(unit).ready_uids])
    assert ready == [listed["id"]] == ["2"]
