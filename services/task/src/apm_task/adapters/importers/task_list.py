"""Markdown task lists: spec-kit's, Kiro's and OpenSpec's tasks.md, and plain checklists."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from apm_checklists import Listed, read_task_list
from apm_checklists.comments import without_comments
from apm_checklists.fences import without_open_fences
from apm_task.adapters.importers.foreign import File, in_our_words
from apm_task.adapters.plan_format.counting import check_count
from apm_task.adapters.plan_format.json_text import json_text
from apm_task.domain.imports.source import CHECKLIST, SPEC_KIT, Source, notice_of
from apm_task.domain.plan.task import Priority, Status, Task, TaskType
from apm_text import shorten_line, without_colours

# A checkbox, or a step of spec-kit in any form: a checkbox, a heading or a row.
_STEP_LINE = re.compile(r"[\r\n](?:(?:[^\w\r\n]|[\dx])*+T\d\d|[ \t]*+[-*+\d.]++ \[.?\])", re.I)


def check_steps(texts: Iterable[str]) -> None:
    """Refuse too many before parsing the Markdown, which is slow."""
    check_count(line for text in texts for line in _STEP_LINE.finditer(text))


def read_list(file: File, text: str) -> Source:
    """The source has no tasks if the text is no task list."""
    text, unread = without_open_fences(without_colours(text))
    text, comments = without_comments(text)
    found, folder = read_task_list(text), PurePosixPath(file.name).parent.name
    if found is None:
        return Source(SPEC_KIT, file.name, [], folder or "tasks")
    unused = "These dependencies name nothing earlier in the list, and were left out: {}."
    loose = "open checkboxes with no id such as T001" if found.is_spec_kit else "entries"
    notices = [
        *notice_of("DEPENDENCIES_SKIPPED", unused, found.backwards),
        *notice_of("RECORDS_SKIPPED", f"These sections have {loose}, which did not become tasks: {{}}.", found.skipped),
        *notice_of("RECORDS_SKIPPED", "The text of these was not read: {}.", [name for name, _ in unread]),
        *notice_of(
            "COMMENTS_NOT_PLANNED", "These comments were left out: {}.", [shorten_line(c, 60) for c in comments]
        ),
    ]
    tag = folder or found.title or "tasks"
    # Every feature has a "Phase 1: Setup", and whoever takes one needs to know whose it is.
    home = f"Part of the spec-kit feature {tag}. Its spec.md and plan.md give the background."
    tasks = [in_our_words(_task(task, home if found.is_spec_kit else "")) for task in found.tasks]
    kind = SPEC_KIT if found.is_spec_kit else CHECKLIST
    return Source(kind, file.name, tasks, tag, notices=notices, tag_is_guess=not folder)


def _task(listed: Listed, home: str, *, is_step: bool = False) -> Task:
    extra = {"specKitId" if home else "listId": listed.number, "section": listed.section}
    return Task(
        id=listed.id,
        uid="",
        title=listed.title,
        description=listed.description,
        status=Status(listed.status),
        priority=Priority(listed.priority),
        type=TaskType.EPIC if listed.is_epic else None,
        dependencies=tuple(listed.needs),
        details=listed.details if is_step else listed.details or home,
        test_strategy=listed.criteria,
        labels=tuple(listed.labels),
        files=tuple(listed.files),
        subtasks=tuple(_task(step, home, is_step=True) for step in listed.subtasks),
        extra=tuple((key, json_text(value)) for key, value in extra.items() if value),
    )
