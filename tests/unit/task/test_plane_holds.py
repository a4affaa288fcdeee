"""What a link to Plane means for the work loop and for merges. The sync that writes links is tested with Plane."""

import pytest
from msgspec.structs import replace

from apm_task.domain.merge.plans import merge_plans
from apm_task.domain.merge.sides import Version
from apm_task.domain.plan.task import Baseline, Counters, Header, PlaneLink, Priority, Task
from tests.support.mcp_client import task
from tests.support.working import claimed

HOLDS = [{"assignedTo": "Alex"}, {"blockedBy": ["ACME-9"]}]


def linked(task_id, *needs, link=None, **fields):
    plane = {"itemId": f"item-{task_id}", "key": f"ACME-{task_id}", **(link or {})}
    return task(task_id, *needs, apm={"plane": plane}, **fields)


@pytest.mark.parametrize("hold", HOLDS)
def test_a_held_task_blocks_and_is_never_offered(agent, hold):
    agent.write_plan(linked(1, link=hold), task(2, 1))
    waiting = agent.data("apm_work", "claim", agent="bo")["waitingOn"]
    assert (waiting["reason"], waiting["taskIds"]) == ("IN_PLANE", ["1"])
    refusal = agent.error("apm_work", "claim", agent="bo", id=1)
    assert (refusal["code"], "`ACME-1` is" in refusal["message"]) == ("TASK_NOT_READY", True)
    for task_id in (1, 2):
        assert "No agent gets task 1: `ACME-1` is" in agent.call("apm_dependencies", "why", id=task_id)["message"]


@pytest.mark.parametrize("hold", HOLDS)
def test_a_task_with_a_held_subtask_goes_in_parts(agent, hold):
    agent.write_plan(task(1, subtasks=[linked("1.1", link=hold), task("1.2")]))
    assert [claimed(agent), claimed(agent)] == ["1.2", None]


@pytest.mark.parametrize(("hold", "offered"), [(HOLDS[0], "1.1"), (HOLDS[1], None)])
def test_an_epics_blocker_holds_its_parts_and_its_owner_does_not(agent, hold, offered):
    agent.write_plan(linked(1, link=hold, type="epic", subtasks=[task("1.1")]))
    assert claimed(agent) == offered


def test_finishing_a_task_leaves_a_persons_subtask_open(agent):
    agent.write_plan(task(1, subtasks=[linked("1.1", link=HOLDS[0]), task("1.2")]))
    agent.call("apm_work", "complete", id=1, force=True, text="Done")
    assert [each["status"] for each in agent.get(1)["subtasks"]] == ["pending", "done"]


def test_an_agent_cannot_finish_a_subtask_that_waits_for_a_person_by_finishing_its_task(agent):
    agent.write_plan(task(1, subtasks=[task("1.1", 2), task("1.2")]), linked(2, link=HOLDS[0]))
    claim = agent.data("apm_work", "claim", agent="bo")["claim"]["claimId"]
    refusal = agent.error("apm_work", "complete", id=1, claimId=claim, text="Done")
    assert (refusal["code"], "`ACME-2` is assigned to `Alex`" in refusal["message"]) == ("TASK_NOT_READY", True)


def test_the_packet_has_the_due_date_and_the_attachments(agent):
    agent.write_plan(linked(1, link={"due": "2027-01-31", "attachments": "a.pdf, b.csv"}))
    context = agent.data("apm_work", "context", id=1)["context"]
    assert "Due: `2027-01-31` · Attached in Plane: `a.pdf, b.csv`" in context


def pulled(title, day):
    link = PlaneLink(item_id="item", baselines=(("title", Baseline(title, title)),), seen_at=f"2026-01-0{day}")
    return Task("1", "uid", title, priority=Priority.MEDIUM, plane=link)


def merged(*sides):
    return merge_plans(*(Version(tasks, Header(), Counters()) for tasks in sides), lambda uid: False)


@pytest.mark.parametrize("base", [[], [pulled("First", 1)]])
@pytest.mark.parametrize("order", [list, reversed])
def test_clones_that_pulled_different_versions_merge_to_the_later(base, order):
    result = merged(base, *order([[pulled("Second", 2)], [pulled("Third", 3)]]))
    assert (list(result.preferring_ours.tasks), result.conflicts) == ([pulled("Third", 3)], [])


def test_an_edit_still_conflicts_with_what_another_clone_pulled():
    base = pulled("First", 1)
    assert merged([base], [replace(base, title="Edited")], [pulled("Second", 2)]).conflicts


def test_an_edit_of_a_task_that_both_clones_imported_keeps_its_baseline():
    edited = replace(pulled("First", 1), title="Edited")
    result = merged([], [pulled("Second", 2)], [edited])
    [kept] = result.preferring_ours.tasks
    assert (kept.title, kept.plane.baselines, result.conflicts) == ("Edited", edited.plane.baselines, [])
