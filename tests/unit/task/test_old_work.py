"""Work that was done to an earlier wording of a requirement."""

import pytest
from msgspec.structs import replace

from apm_brief.domain.briefs import drift
from apm_task.application.plans import Write
from apm_task.domain.edit.batch import apply_batch
from apm_task.domain.edit.changes import FollowUpRequirements, PutRequirement
from apm_task.domain.plan import wording
from apm_task.domain.plan.task import Requirement
from tests.support.mcp_client import task

CSV, JSON, XML = (f"Write the rows.\n- As {kind}" for kind in ("CSV", "JSON", "XML"))


def start(agent, *tasks):
    requirements = [{"id": "R1", "title": "Export", "text": CSV}]
    agent.write_plan(*tasks, metadata={"apm": {"requirements": requirements}})


def serving(name, **fields):
    return task(name, apm={"requirements": ["R1"]}, **fields)


@pytest.fixture
def revise(use_cases):
    def run(text, **fields):
        changes = [PutRequirement(Requirement("R1", "Export", text, **fields)), FollowUpRequirements()]
        return write(use_cases, lambda unit: apply_batch(unit.plan, changes)[0][1].tasks)

    return run


@pytest.fixture
def reword(use_cases):
    """As an edit by hand or a pull does."""

    def run(text):
        def edit(unit):
            [known] = unit.plan.header.requirements
            unit.plan.header = replace(unit.plan.header, requirements=(replace(known, text=text),))

        write(use_cases, edit)

    return run


def write(use_cases, edit):
    return use_cases.plans.write(Write(use_cases.ref, "revise", "someone"), edit, object).value


def finish(agent, name):
    claim = agent.data("apm_work", "claim", agent="ana", id=name)["claim"]["claimId"]
    agent.call("apm_work", "complete", id=name, claimId=claim, text="Done")


def state(agent):
    data = agent.data("apm_plan", "coverage")
    return data["covered"][0]["percentage"], [(each["tasks"], each["followUps"]) for each in data["changed"]]


def test_both_services_know_where_the_placement_begins():
    assert wording.PLACEMENT == drift.PLACEMENT


@pytest.mark.parametrize("status", ["done", "review"])
def test_a_change_adds_one_task_that_states_the_difference(agent, revise, status):
    start(agent, serving("1", status=status, priority="high"))
    [added] = revise(JSON)
    assert added.details == "R1 no longer says:\n- As CSV\n\nR1 now says:\n- As JSON"
    assert (added.dependencies, added.requirements, added.priority) == (("1",), ("R1",), "high")
    assert revise(JSON) == ()
    assert state(agent) == (0, [(["1"], ["2"])])


def test_only_the_follow_up_makes_it_met(agent, revise):
    start(agent, serving("1", status="done"), serving("2"))
    revise(JSON)
    finish(agent, "2")
    assert state(agent) == (33, [(["1"], ["3"])])
    finish(agent, "3")
    assert state(agent) == (100, [])
    assert [each.id for each in revise(CSV)] == ["4"]  # going back is a change too
    assert state(agent)[0] == 0
    finish(agent, "4")
    assert state(agent) == (100, [])


def test_a_waiting_follow_up_takes_the_next_change_or_goes_with_its_own(agent, revise):
    start(agent, serving("1", status="done"))
    revise(JSON)
    [edited] = revise(XML)
    assert (edited.id, edited.details.endswith("- As XML")) == ("2", True)
    assert [(each.id, each.status) for each in revise(CSV)] == [("2", "cancelled")]
    assert state(agent) == (100, [])
    assert [each.id for each in revise(XML)] == ["3"]


def test_spelling_and_placement_are_no_change(agent, revise):
    start(agent, serving("1", status="done"))
    assert revise(f"{CSV.upper()} {wording.PLACEMENT}Priority: high") == ()
    assert state(agent) == (100, [])


def test_the_placement_is_shown_to_nobody(agent, revise):
    start(agent, serving("1"))
    claim = agent.data("apm_work", "claim", agent="ana")["claim"]["claimId"]
    revise(f"{JSON}{wording.PLACEMENT}Priority: high")
    told = [agent.data("apm_work", "note", id="1", claimId=claim, text="Hm"), agent.data("apm_work", "context", id="1")]
    assert [("As JSON" in str(each), "Place in" in str(each)) for each in told] == [(True, False)] * 2
    agent.call("apm_task_modify", "update_status", id="1", status="cancelled", force=True)
    assert agent.data("apm_plan", "coverage")["uncovered"][0]["text"] == JSON


def test_a_cancelled_follow_up_is_not_added_again_and_meets_nothing(agent, revise):
    start(agent, serving("1", status="done"))
    revise(JSON)
    agent.call("apm_task_modify", "update_status", id="2", status="cancelled")
    assert revise(JSON) == ()
    assert state(agent) == (0, [(["1"], [])])


def test_an_edit_from_outside_is_noticed_and_the_next_revision_follows_it(agent, revise, reword):
    start(agent, serving("1", status="done"))
    reword(JSON)
    assert state(agent) == (0, [(["1"], [])])
    assert [(each["kind"], each["id"]) for each in agent.data("apm_work", "inbox")["items"]] == [("changed", "R1")]
    [added] = revise(JSON)
    assert JSON in added.details
    assert agent.data("apm_work", "inbox")["items"] == []


def test_work_begun_before_a_change_is_old_unless_its_holder_completes_it(agent, revise):
    start(agent, serving("1"), serving("2"))
    claim = agent.data("apm_work", "claim", agent="ana", id="1")["claim"]["claimId"]
    agent.call("apm_work", "claim", agent="bo", id="2")
    assert revise(JSON) == ()
    agent.call("apm_work", "note", id="1", claimId=claim, text="This reply tells of the change")
    agent.call("apm_work", "complete", id="1", claimId=claim, text="As JSON")
    agent.call("apm_work", "complete", id="2", force=True, text="As CSV")
    assert state(agent) == (50, [(["2"], [])])


def test_a_started_task_with_old_steps_is_its_own_follow_up(agent, revise):
    start(agent, serving("1", subtasks=[serving(1, status="done"), serving(2)]))
    [edited] = revise(JSON)
    assert (edited.id, state(agent)) == ("1", (0, [(["1.1"], ["1"])]))
    finish(agent, "1")
    assert state(agent) == (100, [])


def test_an_epic_with_old_steps_gets_a_follow_up_since_nobody_holds_it(agent, revise):
    start(agent, serving("1", type="epic", subtasks=[serving(1, status="done"), serving(2)]))
    [added] = revise(JSON)
    assert (added.id, added.dependencies, state(agent)) == ("2", ("1",), (0, [(["1.1"], ["2"])]))
    finish(agent, "1.2")
    finish(agent, "2")
    assert state(agent) == (100, [])


def test_a_finished_plan_is_not_called_complete_while_a_change_is_unmet(agent, reword):
    start(agent, serving("1", status="done"))
    assert agent.data("apm_task", "get_next")["waitingOn"]["remedy"] == "There is nothing left to do."
    reword(JSON)
    waiting = agent.data("apm_work", "claim", agent="ana")["waitingOn"]
    assert waiting["reason"] == "ALL_DONE"
    assert "changed since their work was done: R1." in waiting["remedy"]


def test_undo_takes_back_the_change_with_its_follow_up(agent, revise):
    start(agent, serving("1", status="done"))
    revise(JSON)
    agent.undo_latest()
    assert state(agent) == (100, [])


def test_a_retired_requirement_stays_listed(agent, revise):
    start(agent, serving("1", status="done"))
    assert revise(CSV, retired=True) == ()
    data = agent.data("apm_plan", "coverage")
    assert (data["covered"], data["retired"]) == ([], [{"id": "R1", "title": "Export", "tasks": ["1"]}])
