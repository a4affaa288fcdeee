"""Plan files: opening them, editing them at random, and holding them to what a write must keep."""

import re
from contextlib import suppress

from msgspec.structs import replace

from apm_errors import ApmError
from apm_task.adapters.plan_format.document import read_plan, write_plan
from apm_task.adapters.plan_format.header import decode_header, encode_header
from apm_task.adapters.plan_format.tasks import decode_task, encode_task
from apm_task.domain.edit import changes
from apm_task.domain.edit.batch import apply_batch
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Requirement, Status
from tests.support.paths import FORMATS

MARKED = re.compile(rb"<<<<<<< ours\n(.*?)=======\n(.*?)>>>>>>> theirs\n", re.DOTALL)  # a conflict
SAMPLE = (FORMATS / "v1/artifacts.json").read_text("utf-8")


def content(task):
    """Leave aside the order of its keys."""
    return replace(task, key_order=(), extra=sorted(task.extra), subtasks=list(map(content, task.subtasks)))


def rewritten(data):
    """Give the file as a write would leave it, or nothing if it is refused."""
    try:
        found = read_plan(data, "plan.json")
    except ApmError as error:
        if error.code in ("PLAN_UNREADABLE", "FORMAT_TOO_NEW"):
            return None
        raise
    written = write_plan(found.tasks, found.header, found.counters)
    again = read_plan(written, "plan.json")
    assert list(map(content, again.tasks)) == list(map(content, found.tasks))
    assert write_plan(again.tasks, again.header, again.counters) == written
    # The history and the database keep the same things in a compact form.
    assert [decode_task(encode_task(task)) for task in again.tasks] == again.tasks
    assert decode_header(encode_header(again.header)) == again.header
    uids = [node.uid for task in found.tasks for node in task.with_subtasks()]
    assert len(set(uids)) == len(uids)
    return written


def loaded(content):
    plan = Plan()
    if content:
        document = read_plan(content, "plan")
        plan.header, plan.counters = document.header, document.counters
        plan.replace_tasks(document.tasks)
        plan.accept()
    return plan


def edited(content, chance, count, *, only_adding=False):
    plan = loaded(content)
    for _ in range(count):
        ids = [node.id for task in plan.tasks for node in task.with_subtasks()] or [""]
        one, other, word = chance.choice(ids), chance.choice(ids), f"w{chance.getrandbits(40)}"
        cited = tuple(each.id for each in plan.header.requirements if chance.random() < 0.4)
        would_reopen = one and plan.get(one).status in (Status.DONE, Status.REVIEW)
        adding = [
            changes.CreateTask({"title": word, "requirements": cited}),
            changes.CreateTask({"title": word, "dependencies": (other,)}),
            changes.CreateTask({"title": word}, parent="" if only_adding and would_reopen else one),
            changes.PutRequirement(Requirement(title=word)),
        ]
        changing = [
            changes.UpdateTask(one, {chance.choice(["title", "details"]): word}),
            changes.UpdateTask(one, {"status": chance.choice(list(Status))}),
            changes.UpdateTask(one, {"requirements": cited}),
            *[changes.AddDependency(one, other)] * 3,
            changes.RemoveDependency(one, next(iter(plan.dependencies_of(one)), other)),
            changes.DeleteTask(one, confirm=True),
            changes.MoveTask(one, other),
            changes.MoveTask(one),
        ]
        with suppress(ApmError):
            apply_batch(plan, [chance.choice(adding if only_adding else adding + changing)])
            plan.accept()
        plan.rollback()
    return write_plan(plan.tasks, plan.header, plan.counters)
