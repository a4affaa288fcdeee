import pytest
from msgspec.structs import replace

from apm_errors import ApmError
from apm_task.domain.edit import restructuring
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Note, Status, Task
from apm_task.domain.work import lifecycle
from apm_task.domain.work.claims import task_meant


@pytest.fixture
def plan():
    plan = Plan()
    plan.put(Task("1", "mine", "Mine", subtasks=(Task("1.1", "part", "Part"),)))
    plan.put(Task("2", "other", "Other"))
    return plan


@pytest.fixture
def held(plan):
    return lifecycle.take(plan, plan.get("mine"), "ana", 60, 0).id


def meant(plan, name, claim_id):
    return task_meant(plan, name, claim_id, []).uid


def test_every_id_that_the_holder_was_told_stays_good(plan, held):
    restructuring.renumber(plan, plan.get("mine"))
    assert meant(plan, "1", held) == "mine"
    restructuring.renumber(plan, plan.get("mine"))
    assert [meant(plan, name, held) for name in ("1", "3", "4", "1.1", "3.1", "4.1")] == ["mine"] * 3 + ["part"] * 3


def test_a_subtask_is_followed_when_another_takes_its_number(plan, held):
    plan.put(replace(plan.get("mine"), subtasks=(Task("1.1", "new", "New"), Task("1.2", "part", "Part"))))
    assert [meant(plan, "1.1", held), meant(plan, "1.1", "")] == ["part", "new"]


def test_a_holder_whose_task_was_taken_is_pointed_at_its_new_id(plan, held):
    restructuring.renumber(plan, plan.get("mine"))
    plan.put(Task("1", "stranger", "Stranger"))
    lifecycle.take(plan, plan.get("mine"), "bo", 60, 100)
    with pytest.raises(ApmError) as caught:
        lifecycle.holder(plan, task_meant(plan, "1", held, []), held, force=False)
    assert (caught.value.code, caught.value.details["id"]) == ("CLAIM_LOST", "3")


def test_a_task_that_took_the_place_of_the_claimed_one_is_not_meant(plan, held):
    plan.put_all({"mine": None, "stranger": Task("1", "stranger", "Stranger")})
    with pytest.raises(ApmError, match="holds no task"):
        meant(plan, "1", held)


def test_a_claimed_task_that_became_a_subtask_is_completed_alone(plan):
    held = lifecycle.take(plan, plan.get("other"), "ana", 60, 0).id
    restructuring.move(plan, plan.get("other"), plan.get("mine"))
    task = task_meant(plan, "2", held, [])
    assert lifecycle.holder(plan, task, held, force=False).agent == "ana"
    lifecycle.complete(plan, task, held, Note(text="Built"), review=False)
    assert [plan.get(each).status for each in ("1", "1.2")] == [Status.PENDING, Status.DONE]
