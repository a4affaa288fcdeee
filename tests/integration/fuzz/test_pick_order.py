"""The indexes that pick a task to claim, held to a plan that was indexed afresh."""

import random

import pytest

from apm_errors import ApmError
from apm_task.domain.edit import changes
from apm_task.domain.edit.batch import apply_batch
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Priority, Status
from apm_task.domain.work import chains, lifecycle
from apm_task.domain.work.filters import TaskFilter
from apm_task.domain.work.readiness import task_to_claim


def random_change(plan, chance):
    ids = [node.id for task in plan.tasks for node in task.with_subtasks()]
    one, other = chance.choice(ids), chance.choice(ids)
    return chance.choice(
        [
            changes.CreateTask({"title": "Task", "dependencies": (one,), "priority": chance.choice(list(Priority))}),
            changes.CreateTask({"title": "Task"}, parent=chance.choice(["", one])),
            changes.UpdateTask(one, {"status": chance.choice([Status.PENDING, *Status])}, force=True),
            changes.UpdateTask(one, {"complexity": chance.randint(1, 10)}),
            changes.AddDependency(one, other),
            changes.MoveTask(one, chance.choice(["", other])),
            changes.DeleteTask(one, confirm=True),
        ]
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("lagging", [False, True])
def test_edits_and_rollbacks_leave_the_pick_right(seed, lagging, monkeypatch):
    if lagging:
        monkeypatch.setattr(chains, "_LARGEST_EXACT_PLAN", 0)
        monkeypatch.setattr(chains, "_MOST_FORGOTTEN", 0)
        monkeypatch.setattr(chains, "_MOST_MENDED", 2)
    chance, plan = random.Random(seed), Plan()
    apply_batch(plan, [changes.CreateTask({"title": "Task"})] * 40)
    for _ in range(300):
        plan.accept()
        try:
            apply_batch(plan, [random_change(plan, chance)])
        except ApmError:
            plan.rollback()
        fresh = Plan()
        fresh.replace_tasks(list(plan.tasks))
        fresh.claims = plan.claims
        # Every title matches the text, and a filter makes the pick look at each task.
        picked, best = task_to_claim(plan, TaskFilter(), 0), task_to_claim(fresh, TaskFilter(text="task"), 0)
        if lagging:
            assert (picked and picked.priority) == (best and best.priority)
        else:
            assert picked == best
        if picked and chance.random() < 0.2:
            lifecycle.take(plan, picked, "agent", 60, 0)
        if chance.random() < 0.2:
            plan.rollback()
