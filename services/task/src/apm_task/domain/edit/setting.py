"""Setting and comparing a task's fields."""

from msgspec.structs import replace

from apm_errors import ApmError, Code
from apm_task.domain.edit.changes import Fields, Precondition
from apm_task.domain.plan.field import Stored
from apm_task.domain.plan.limits import check_field
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import FIELDS, PlaneLink, Task, without_key


def with_fields(task: Task, fields: Fields) -> Task:
    values, extra = dict(fields), task.extra
    for name, value in fields.items():
        field = FIELDS[name]
        check_field(field, value, field.key)
        if field.stored is not Stored.IN_APM:  # a stored value that we couldn't read gives way
            extra = without_key(extra, field.key)
    if "title" in values:
        values["title"] = values["title"].strip()
        if not values["title"]:
            raise ApmError(Code.INVALID_ARGUMENT, "A task needs a title. Give one that is not blank.")
    if task.plane and values.get("plane"):
        values["plane"] = _keeping_unknown_keys(task.plane, values["plane"])
    return replace(task, extra=extra, **values)


def _keeping_unknown_keys(old: PlaneLink, new: PlaneLink) -> PlaneLink:
    known = dict(old.baselines)
    baselines = tuple((name, replace(each, extra=known.get(name, each).extra)) for name, each in new.baselines)
    return replace(new, extra=old.extra, baselines=baselines)


def check_precondition(plan: Plan, expected: Precondition) -> None:
    task = plan.by_id(expected.task) or plan.by_uid(expected.task)
    if task is None:
        raise ApmError(Code.CONFLICT, "A task was removed meanwhile. Read the plan again, and retry.", id=expected.task)
    wanted = dict(expected.fields)
    if task.plane and wanted.get("plane"):
        wanted["plane"] = _keeping_unknown_keys(task.plane, wanted["plane"])
    differing = [FIELDS[name].key for name, value in wanted.items() if getattr(task, name) != value]
    if expected.subtask_uids not in (None, tuple(subtask.uid for subtask in task.subtasks)):
        differing.append("subtasks")
    if expected.unclaimed and any(map(plan.claim_on, (plan.top(task), *task.with_subtasks()))):
        differing.append("claim")
    if expected.without_notes and task.notes:
        differing.append("notes")
    if differing:
        message = f"Task {task.id} changed meanwhile ({', '.join(differing)}), so nothing was written. Try again."
        raise ApmError(Code.CONFLICT, message, id=task.id, fields=differing)
