"""The work on a damaged plan, or on a merge with many conflicts, grows as the plan does. It is counted in lines run."""

import random
import sys

import pytest
from msgspec.structs import replace

from apm_task.domain.edit.batch import apply_batch
from apm_task.domain.edit.changes import RenumberRepeatedIds
from apm_task.domain.history.entries import entry_for
from apm_task.domain.history.undo import undo
from apm_task.domain.merge.plans import merge_plans
from apm_task.domain.merge.sides import Version
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Counters, Header, Task, nodes_of
from apm_task.domain.work.chains import ChainLengths
from apm_task.domain.work.filters import TaskFilter
from apm_task.domain.work.readiness import task_to_claim


def task(name, *needs, uid=None, parts=()):
    return Task(name, uid or f"u{name}", "Task", dependencies=needs, subtasks=tuple(parts))


def plan_of(*tasks):
    plan = Plan()
    plan.replace_tasks(tasks)
    plan.accept()
    return plan


def conflicts(*sides):
    merged = merge_plans(*(Version(tasks, Header(), Counters()) for tasks in sides), lambda _uid: False)
    return {conflict.kind for conflict in merged.conflicts}, len(merged.conflicts)


def claim_fix_and_undo_with_one_id_repeated(size):
    copies = (task("1", "0", uid=f"copy{n}", parts=[task("1.1", uid=f"part{n}")]) for n in range(size))
    plan = plan_of(task("0"), task("1"), *copies, *(task(f"w{n}", "1") for n in range(size)))
    assert task_to_claim(plan, TaskFilter(), 0).id == "0"
    apply_batch(plan, [RenumberRepeatedIds()])
    delta = plan.delta()
    plan.accept()
    assert not plan.repeated_ids
    undo(plan, entry_for(delta, at=0, actor="", action="fix"), delta, is_latest=True)
    assert set(plan.repeated_ids) == {"1", "1.1"}


def merge_with_new_and_old_cycles(size):
    old = [task(f"{one}{n}", f"{other}{n}") for n in range(size) for one, other in ("cd", "dc")]

    def side(waiting):
        pairs = ((one, other, n) for n in range(size) for one, other in ("ab", "ba"))
        return [*old, *(task(f"{one}{n}", *[f"{other}{n}"] * (one == waiting)) for one, other, n in pairs)]

    assert conflicts(side(""), side("a"), side("b")) == ({"cycle"}, size)


def merge_with_tasks_put_under_each_other(size):
    def side(parent, child):
        return [task(f"{parent}{n}", parts=[task(f"{parent}{n}.1", uid=f"u{child}{n}")]) for n in range(size)]

    base = [task(f"{name}{n}") for n in range(size) for name in "ab"]
    assert conflicts(base, side("a", "b"), side("b", "a"))[0] == {"levels"}


def lines_run(work, size):
    lines, tracing = 0, sys.gettrace()

    def count(_frame, _event, _argument):
        nonlocal lines
        lines += 1
        return count

    sys.settrace(count)
    try:
        work(size)
    finally:
        sys.settrace(tracing)
    return lines


@pytest.mark.parametrize(
    "work",
    [claim_fix_and_undo_with_one_id_repeated, merge_with_new_and_old_cycles, merge_with_tasks_put_under_each_other],
)
def test_ten_times_the_plan_is_about_ten_times_the_work(work):
    assert lines_run(work, 200) < 10.5 * lines_run(work, 20)


@pytest.mark.parametrize("seed", range(3))
def test_a_repeated_id_means_its_first_task_after_any_edits(seed):
    chance, plan = random.Random(seed), Plan()
    for _ in range(500):
        uid = str(chance.randint(1, 12))
        parts = (task(chance.choice("abc"), uid=f"{uid}-{n}") for n in chance.sample(range(3), chance.randint(0, 2)))
        tasks = list(plan.tasks)
        match chance.randint(1, 8):
            case 1:
                plan.reorder(each.uid for each in chance.sample(tasks, len(tasks)))
            case 2:
                chance.choice([plan.accept, plan.rollback])()
            case 3 | 4 if tasks:
                plan.remove(chance.choice(list(nodes_of(tasks))))
            case 5 if tasks:
                plan.put(replace(chance.choice(list(nodes_of(tasks))), id=chance.choice("abc")))
            case _:
                plan.put(task(chance.choice("abc"), uid=uid, parts=parts))
        for name in "abc":
            holders = [node for node in nodes_of(plan.tasks) if node.id == name]
            assert (plan.by_id(name), plan.holders_of(name)) == (next(iter(holders), None), holders)
            assert (name in plan.repeated_ids) == (len(holders) > 1)


def test_a_chain_goes_through_the_first_task_of_a_repeated_id():
    plan = plan_of(task("a"), task("b"), task("1", "a"), task("1", "b", uid="copy"), task("2", "1"))
    assert [plan.index(ChainLengths).of(uid) for uid in ("ua", "ub")] == [15, 10]
    plan.remove(plan.get("1"))
    assert [plan.index(ChainLengths).of(uid) for uid in ("ua", "ub")] == [5, 15]
