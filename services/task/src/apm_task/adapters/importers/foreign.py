"""What the readers of other tools' files have in common."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from apm_task.adapters.plan_format.json_text import json_text
from apm_task.adapters.plan_format.values import free_key
from apm_task.domain.imports.source import Remark
from apm_task.domain.plan.task import Status, Task, nodes_of, without_key
from apm_text import shorten_line

_ORIGINALS = {"status": "originalStatus", "priority": "originalPriority"}


class File(NamedTuple):
    name: str  # empty for content that came without one
    content: bytes

    @property
    def label(self) -> str:
        return self.name or "the content"


def in_our_words(task: Task) -> Task:
    """Store our own status and priority, with the source's word beside them where it said something else."""
    extra = tuple(
        (free_key(task.extra, _ORIGINALS[key]) if key in _ORIGINALS else key, text) for key, text in task.extra
    )
    title = task.title
    if not title.strip():
        title = shorten_line(task.description, 80) or f"Task {task.id}"
        extra = without_key(extra, "title")
    return replace(task, title=title, extra=extra, key_order=(), subtasks=tuple(map(in_our_words, task.subtasks)))


def with_labels(task: Task, kind: str, milestones: Iterable[str]) -> Task:
    """Add labels for a type that is none of ours and for milestones, so that lists and claims can ask for them."""
    named = [("type", "" if task.type else kind), *(("milestone", name) for name in milestones)]
    # A filter's labels are split at commas.
    labels = [f"{key}:{words}" for key, name in named if (words := " ".join(name.replace(",", " ").split()))]
    if not labels:
        return task
    unread = tuple(
        (free_key(task.extra, "originalLabels"), text) for key, text in task.extra if key == "labels" and text != "[]"
    )
    return replace(
        task, labels=tuple(dict.fromkeys((*task.labels, *labels))), extra=(*without_key(task.extra, "labels"), *unread)
    )


def with_status(task: Task, status: Status, word: str) -> Task:
    """Set the status, and keep the source's word for it."""
    if status is task.status:
        return task
    original = free_key(task.extra, "originalStatus"), json_text(word)
    return replace(task, status=status, extra=(*without_key(task.extra, "status"), original))


def status_remark(tasks: Iterable[Task]) -> Remark:
    """Name the tasks, as `read_task` gave them, whose status is none of ours."""
    return Remark(
        "STATUS_MAPPED",
        "These have a status that AgentPM lacks, so they are deferred, with the word kept in originalStatus: {}.",
        {node.uid: f" ({text})" for node in nodes_of(tasks) for key, text in node.extra if key == "status"},
    )


def flattening_remark(keys: Iterable[str]) -> Remark:
    text = "These subtasks had subtasks of their own, which are now siblings that they wait for: {}."
    return Remark("SUBTASKS_FLATTENED", text, dict.fromkeys(keys, ""))
