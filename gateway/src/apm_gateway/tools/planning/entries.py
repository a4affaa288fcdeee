"""The entries of `apm_plan` submit: their schema, and reading them without stopping at the first fault."""

from typing import Any

from apm_contracts.brief.v1.planning_pb2 import ProposedTask
from apm_gateway.toolkit import params
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.tool import suggestion
from apm_text import shorten

_STRING = {"type": "string"}
_FIELDS: Reply = {
    "id": _STRING | {"description": "Only to edit this existing task"},
    "ref": _STRING | {"description": "A name for a new task, for others to depend on"},
    **dict.fromkeys(("title", "description", "details", "testStrategy"), _STRING),
    "priority": _STRING | {"enum": ["high", "medium", "low"]},
    "dependencies": {"type": "array", "items": _STRING, "description": "Refs and task ids: the whole list"},
    "requirements": {"type": "array", "items": _STRING, "description": "Ids such as R1"},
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
    "Each {ref, title, description, details, testStrategy, priority, dependencies (refs or ids), requirements, "
    "subtasks}; or {id, ...} to edit that task",
    {"type": "object"},
)

_READERS: dict[str, params.Param[Any]] = {
    **{name: params.text(name) for name in _FIELDS},
    **{name: params.identifier(name) for name in ("id", "ref")},
    **{name: params.id_list(name, keeps_empty=True) for name in ("dependencies", "requirements")},
    "subtasks": params.object_list("subtasks", "", {}),
}
# Replies show these, so an agent that sends a task back may include them.
_READ_ONLY = ("complexity", "notes", "claim", "plane", "subtaskCount")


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
    elif isinstance(value, list):
        getattr(task, name).SetInParent()
        getattr(task, name).ids.extend(value)
    else:
        setattr(task, "test_strategy" if name == "testStrategy" else name, value)
