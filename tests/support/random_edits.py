"""Any series of edits to a plan, and what must hold after them."""

import graphlib

from hypothesis import strategies as st

from apm_errors import ApmError
from apm_task.domain.edit import changes
from apm_task.domain.edit.batch import apply_batch
from apm_task.domain.merge.three_way import same_content
from apm_task.domain.plan.damage import damage_notices
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Priority, Status
from apm_task.domain.work.filters import TaskFilter
from apm_task.domain.work.readiness import next_task, task_to_claim

# A change is drawn with numbers in place of ids, and bound to whatever tasks exist when its turn comes.
picks = st.integers(0, 30)
KINDS = {
    "create": lambda a, b, n: changes.CreateTask({"title": f"t{n}", "dependencies": (a, b)[: n % 3]}),
    "subtask": lambda a, b, n: changes.CreateTask({"title": f"s{n}", "dependencies": (b,)[: n % 2]}, parent=a),
    "status": lambda a, b, n: changes.UpdateTask(a, {"status": list(Status)[n % 6]}),
    "fields": lambda a, b, n: changes.UpdateTask(a, {"priority": list(Priority)[n % 3], "complexity": n % 11}),
    "delete": lambda a, b, n: changes.DeleteTask(a, confirm=True),
    "down": lambda a, b, n: changes.MoveTask(a, b),
    "up": lambda a, b, n: changes.MoveTask(a),
    "clear": lambda a, b, n: changes.ClearSubtasks(a, confirm=True),
    "depend": lambda a, b, n: changes.AddDependency(a, b),
    "undepend": lambda a, b, n: changes.RemoveDependency(a, b),
}
steps = st.tuples(st.sampled_from([*KINDS, "create", "subtask", "depend", "depend"]), picks, picks, picks)
batches = st.lists(st.lists(steps, min_size=1, max_size=3), min_size=8, max_size=40)


def nodes(plan):
    return [node for task in plan.tasks for node in task.with_subtasks()]


def seeded_plan():
    plan = Plan()
    apply_batch(plan, [changes.CreateTask({"title": f"first {n}"}) for n in range(4)])
    plan.accept()
    return plan


def attempt(plan, batch):
    """Give the batch's delta, or None if it was refused."""
    ids = [node.id for node in nodes(plan)] or ["1"]
    before = list(plan.tasks)
    try:
        apply_batch(plan, [KINDS[kind](ids[a % len(ids)], ids[b % len(ids)], n) for kind, a, b, n in batch])
    except ApmError:
        plan.rollback()
        assert list(plan.tasks) == before
        return None
    delta = plan.delta()
    plan.accept()
    return delta


def assert_sound(plan):
    ids = [node.id for node in nodes(plan)]
    assert len(set(ids)) == len(ids) == len({node.uid for node in nodes(plan)})
    order = graphlib.TopologicalSorter()
    for task in plan.tasks:
        for node in task.with_subtasks():
            assert set(node.dependencies) <= set(ids)
            order.add(("start", node.id), *(("end", each) for each in node.dependencies))
            order.add(("end", node.id), ("start", node.id))
        for subtask in task.subtasks:
            order.add(("start", subtask.id), ("start", task.id))
            order.add(("end", task.id), ("end", subtask.id))
    order.prepare()  # raises on a cycle


def answers(plan):
    return next_task(plan, TaskFilter(), 0), task_to_claim(plan, TaskFilter(), 0), damage_notices(plan)


def copy_of(tasks):
    plan = Plan()
    plan.replace_tasks(list(tasks))
    plan.accept()
    return plan


def assert_same(tasks, others):
    assert [task.uid for task in tasks] == [task.uid for task in others]
    assert all(map(same_content, tasks, others))
