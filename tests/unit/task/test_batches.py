"""What other services ask of a batch: preconditions, and requirements."""

from functools import partial

import pytest

from apm_errors import ApmError
from apm_task.application.editing import apply_changes
from apm_task.domain.edit.changes import ChangeResult, CreateTask, Precondition, PutRequirement
from apm_task.domain.plan.task import Requirement


def create_if(use_cases, precondition):
    batch = partial(apply_changes, changes=[CreateTask({"title": "New"})], preconditions=[precondition])
    use_cases.write(batch, list[ChangeResult])


@pytest.mark.parametrize(
    ("precondition", "fields"),
    [
        (Precondition("9", {}), None),
        (Precondition("1", {"title": "Other", "details": ""}), ["title"]),
        (Precondition("1", {}, subtask_uids=()), ["subtasks"]),
        (Precondition("1.1", {}, unclaimed=True), ["claim"]),
        (Precondition("1", {}, without_notes=True), ["notes"]),
    ],
)
def test_a_precondition_that_fails_names_what_differs_and_stops_the_batch(use_cases, agent, precondition, fields):
    use_cases.apply(CreateTask({"title": "A"}), CreateTask({"title": "Part"}, parent="1"))
    use_cases.claim()
    agent.call("apm_work", "note", id="1", text="A finding")
    with pytest.raises(ApmError) as raised:
        create_if(use_cases, precondition)
    assert (raised.value.code, raised.value.details.get("fields")) == ("CONFLICT", fields)
    assert use_cases.titles() == ["A"]


def test_a_precondition_that_holds_lets_the_batch_through(use_cases):
    use_cases.create("A")
    create_if(use_cases, Precondition("1", {"title": "A"}, subtask_uids=(), unclaimed=True, without_notes=True))
    assert use_cases.titles() == ["A", "New"]


def test_a_requirement_of_the_same_origin_keeps_its_id(use_cases):
    def put(title, origin):
        [result] = use_cases.apply(PutRequirement(Requirement(title=title, origin=origin))).value
        return result.requirement.id, result.changed

    assert [put("Pay", "a"), put("Ship", "b")] == [("R1", True), ("R2", True)]
    assert [put("Pay", "a"), put("Pay by card", "a")] == [("R1", False), ("R1", True)]


def test_a_task_cites_a_requirement_of_its_batch_but_no_unknown_one(use_cases):
    citing = CreateTask({"title": "A", "requirements": ("pay",)})
    with pytest.raises(ApmError, match="no requirement pay"):
        use_cases.apply(citing)
    results = use_cases.apply(PutRequirement(Requirement(title="Pay"), ref="pay"), citing).value
    assert results[1].tasks[0].requirements == ("R1",)
