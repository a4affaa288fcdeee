"""The Markdown file of a task."""

import hashlib
import re
from functools import lru_cache
from pathlib import PurePosixPath

from apm_task.domain.plan.task import Note, Task, number_in
from apm_task.domain.work.context import byline
from apm_text import quote_block, quote_id, quote_inline
from apm_workspace.layout import ARTIFACTS, PLAN_NAME
from apm_workspace.task_files import MARKER


def task_file_name(task: Task, plan: str) -> str:
    """`plan` is that of the PlanRef. Plans that share apm-artifacts/ with the default one add their name."""
    path = PurePosixPath(plan)
    suffix = f"_{_safe(path.stem)}" if path.parent.name == ARTIFACTS and path.name != PLAN_NAME else ""
    is_number = task.id == str(number_in(task.id))
    return f"task_{task.id.zfill(3) if is_number else _safe(task.id)}{suffix}.md"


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


def marker_for(plan: str) -> str:
    return MARKER.format(plan=re.sub(r"[^\w.]+", "-", PurePosixPath(plan).name or PLAN_NAME))


def _body(task: Task, level: str) -> list[str]:
    facts = {
        "Status": task.status,
        "Priority": task.priority,
        "Dependencies": ", ".join(map(quote_id, task.dependencies)) or "none",
        "Requirements": ", ".join(map(quote_id, task.requirements)),
        "Complexity": task.complexity and f"{task.complexity}/10",
        "Plane": task.plane and quote_inline(f"{task.plane.key} {task.plane.url}"),
    }
    lines = [f"- **{name}:** {value}" for name, value in facts.items() if value]
    lines += [f"- {quote_inline(key)}: {quote_inline(value)}" for key, value in task.extra]
    parts = ["\n".join(lines)]
    for name, text in (
        ("Description", task.description),
        ("Details", task.details),
        ("Test strategy", task.test_strategy),
    ):
        if text.strip():
            parts += [f"{level} {name}", quote_block(text)]
    return parts + [_note_section(note, level) for note in task.notes]


@lru_cache(maxsize=20_000)  # each new note has the whole file written again
def _note_section(note: Note, level: str) -> str:
    evidence = ["Evidence:", quote_block(note.evidence)] if note.evidence else []
    return "\n\n".join([f"{level} A {byline(note)}", quote_block(note.text), *evidence])
