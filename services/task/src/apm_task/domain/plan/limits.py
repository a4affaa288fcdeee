"""How large a plan may be."""

from typing import Any

from apm_errors import ApmError, Code
from apm_task.domain.plan.field import Field, Kind
from apm_task.domain.plan.task import SHOWN_FIELDS, Requirement, Task
from apm_text import shorten

MOST_TASKS = 100_000
MOST_PLAN_BYTES = 256 << 20
MOST_TEXT_BYTES = 1 << 20
MOST_NESTING = 64


def check_task_count(count: int) -> None:
    if count > MOST_TASKS:
        raise too_many_tasks()


def too_many_tasks() -> ApmError:
    message = f"A plan holds at most {MOST_TASKS:,} tasks and subtasks. Split it into several files."
    return ApmError(Code.LIMIT_EXCEEDED, message, limit=MOST_TASKS)


def check_plan_size(size: int) -> None:
    if size > MOST_PLAN_BYTES:
        message = f"A plan is at most {MOST_PLAN_BYTES >> 20} MB, not {size:,} bytes. Split it into several files."
        raise ApmError(Code.LIMIT_EXCEEDED, message, limit=MOST_PLAN_BYTES)


def check_text(name: str, text: str, limit: int = MOST_TEXT_BYTES) -> None:
    if len(text) > limit // 4 and len(text.encode()) > limit:
        most = "1 MB" if limit == MOST_TEXT_BYTES else f"{limit:,} bytes"
        message = f"{name} is over the limit of {most}. Put the text in a file of the project, and name that file."
        raise ApmError(Code.LIMIT_EXCEEDED, message, limit=limit)


def check_field(field: Field, value: Any, name: str) -> None:
    if field.kind in (Kind.LINE, Kind.TEXT, Kind.LIST):
        check_text(name, "\n".join(value) if field.kind is Kind.LIST else value, field.limit or MOST_TEXT_BYTES)
    elif field.kind is Kind.NUMBER and not 0 <= value <= field.limit:
        raise ApmError(Code.INVALID_ARGUMENT, f"{name} must be from 1 to {field.limit}, not {value}.")


def check_task_texts(task: Task) -> None:
    """Hold a task that comes whole, as in an import, to what an edit could have set."""
    whose = f"of task {shorten(task.id, 80)}"
    for field in SHOWN_FIELDS:
        if value := getattr(task, field.name):
            check_field(field, value, f"The {field.label.lower()} {whose}")
    for text in (text for note in task.notes for text in (note.text, note.commit, note.evidence)):
        check_text(f"The note {whose}", text)


def check_requirement_texts(requirement: Requirement) -> None:
    for name, text in (("title", requirement.title), ("text", requirement.text)):
        check_text(f"The {name} of requirement {shorten(requirement.id, 80)}", text)


def too_deep() -> ApmError:
    message = f"The JSON is nested more than {MOST_NESTING} deep. Flatten the field that is."
    return ApmError(Code.LIMIT_EXCEEDED, message, limit=MOST_NESTING)
