"""The entries of `apm_plan` submit: their schema, and reading them without stopping at the first fault."""

from typing import Any

from apm_contracts.brief.v1.planning_pb2 import ProposedTask
from apm_gateway.toolkit import params
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.tool import suggestion
from apm_gateway.tools.common.fields import FIELDS, Kind, fields_set_by
from apm_text import shorten

_TASK_FIELDS = {field.key: field for field in (*fields_set_by("submit"), FIELDS["status"])}
_STRING = {"type": "string"}
_STRINGS = {"type": "array", "items": _STRING}
_FIELDS: Reply = {
    "id": _STRING | {"description": "Only to edit this existing task"},
    "ref": _STRING | {"description": "A name for a new task, for others to depend on"},
    **{key: {**each.param.schema, **(_STRINGS if each.kind is Kind.IDS else {})} for key, each in _TASK_FIELDS.items()},
    "dependencies": _STRINGS | {"description": "Refs and task ids: the whole list"},
    "status": _STRING | {"enum": ["cancelled"]},
    "subtasks": {"type": "array", "items": {"type": "object"}, "description": "Entries like this one"},
}
ANSWER_SCHEMA = {
    "type": "object",
    "properties": {"tasks": {"type": "array", "items": {"type": "object", "properties": _FIELDS}}},
    "required": ["tasks"],
}
TASKS = params.object_list(
    "tasks",
    f"Each {{ref, {', '.join(field.key for field in fields_set_by('submit'))}, subtasks}}".replace(
        "dependencies", "dependencies (refs or ids)"
    )
    + "; or {id, ...} to edit that task",
    {"type": "object"},
)

_READERS: dict[str, params.Param[Any]] = {
    **{key: field.param for key, field in _TASK_FIELDS.items()},
    **{key: params.id_list(key, keeps_empty=True) for key, field in _TASK_FIELDS.items() if field.kind is Kind.IDS},
    **{name: params.text(name) for name in ("priority", "status")},  # the service says which it takes
    **{name: params.identifier(name) for name in ("id", "ref")},
    "subtasks": params.object_list("subtasks", "", {}),
}
# Replies show these, so an agent that sends a task back may include them.
_READ_ONLY = (*FIELDS, "notes", "claim", "plane", "subtaskCount")


def proposed_task(given: object, depth: int = 0) -> ProposedTask:
    if not isinstance(given, dict):
        return ProposedTask(title=shorten(repr(given), 60), faults=["is not an object"])
    task = ProposedTask()
    for name, value in given.items():
        if name not in _READERS:
            if name not in _READ_ONLY:
                hint = suggestion(name, list(_FIELDS)).rstrip("?").replace(" Did you mean", "; the nearest is")
                task.faults.append(f"has the unknown key {shorten(name, 50)!r}{hint}")
        elif value is not None:
            try:
                _set(task, name, _READERS[name].parse(value), depth)
            except ValueError as expected:
                task.faults.append(f"has {name} {shorten(repr(value), 50)}, which must be {expected}")
    return task


def _set(task: ProposedTask, name: str, value: Any, depth: int) -> None:
    if name == "subtasks":
        # The service refuses a third level, and needs to see no deeper to do so.
        task.subtasks.extend(proposed_task(subtask, depth + 1) for subtask in (value if depth < 2 else ()))
    elif name in _TASK_FIELDS:
        _TASK_FIELDS[name].write(task, value)
    else:
        setattr(task, name, value)
