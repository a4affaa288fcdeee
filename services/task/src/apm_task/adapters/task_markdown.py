"""The Markdown file of a task."""

import hashlib
import re
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from apm_task.domain.plan.field import Field, Kind
from apm_task.domain.plan.task import FIELDS, SHOWN_FIELDS, Note, Task, number_in
from apm_task.domain.work.bylines import byline
from apm_text import quote_block, quote_id, quote_inline
from apm_workspace.layout import ARTIFACTS, PLAN_NAME
from apm_workspace.task_files import MARKER

_FACTS = [field for field in SHOWN_FIELDS if field.kind is not Kind.TEXT and field.name != "title"]
_TEXTS = [field for field in SHOWN_FIELDS if field.kind is Kind.TEXT]
_DEPENDENCIES = FIELDS["dependencies"]  # shown even if there are none


def task_file_name(task: Task, plan: str) -> str:
    """`plan` is that of the PlanRef."""
    is_number = task.id == str(number_in(task.id))
    return f"task_{task.id.zfill(3) if is_number else _safe(task.id)}{_suffix(plan)}.md"


@lru_cache(maxsize=64)
def _suffix(plan: str) -> str:
    """Plans that share apm-artifacts/ with the default one add their name."""
    path = PurePosixPath(plan)
    return f"_{_safe(path.stem)}" if path.parent.name == ARTIFACTS and path.name != PLAN_NAME else ""


def _safe(name: str) -> str:
    safe = re.sub(r"[^a-z0-9-]+", "-", name.lower())[:60]
    # Names that come out alike, or like a number, must not share a file.
    return safe if safe == name and not safe.isdigit() else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def task_markdown(task: Task, plan: str) -> bytes:
    parts = [f"# Task {quote_id(task.id)}: {quote_inline(task.title)}", *_body(task, "##")]
    if task.subtasks:
        parts.append("## Subtasks")
    for subtask in task.subtasks:
        parts += [f"### {quote_id(subtask.id)}: {quote_inline(subtask.title)}", *_body(subtask, "####")]
    parts.append(marker_for(plan))
    return ("\n\n".join(parts) + "\n").encode()


@lru_cache(maxsize=64)
def marker_for(plan: str) -> str:
    return MARKER.format(plan=re.sub(r"[^\w.]+", "-", PurePosixPath(plan).name or PLAN_NAME))


def _body(task: Task, level: str) -> list[str]:
    lines = [
        f"- **{field.label}:** {_fact(field, value)}"
        for field in _FACTS
        if (value := getattr(task, field.name)) or field is _DEPENDENCIES
    ]
    if task.plane:
        lines.append(f"- **Plane:** {quote_inline(f'{task.plane.key} {task.plane.url}')}")
    lines += [f"- {quote_inline(key)}: {quote_inline(value)}" for key, value in task.extra]
    parts = ["\n".join(lines)]
    for field in _TEXTS:
        if (text := getattr(task, field.name)).strip():
            parts += [f"{level} {field.label}", quote_block(text)]
    return parts + [_note_section(note, level) for note in task.notes]


def _fact(field: Field, value: Any) -> str:
    if not value or field.choices:
        return value or "none"
    if field.kind is Kind.NUMBER:
        return f"{value}/{field.limit}"
    quote = quote_id if field.kind in (Kind.IDS, Kind.TASK_ID) else quote_inline
    return ", ".join(map(quote, value if isinstance(value, tuple) else [value]))


@lru_cache(maxsize=20_000)  # each new note has the whole file written again
def _note_section(note: Note, level: str) -> str:
    evidence = ["Evidence:", quote_block(note.evidence)] if note.evidence else []
    return "\n\n".join([f"{level} A {byline(note)}", quote_block(note.text), *evidence])
