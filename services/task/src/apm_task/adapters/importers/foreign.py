"""What the readers of other tools' files have in common."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from apm_task.adapters.plan_format.values import free_key
from apm_task.domain.imports.source import Remark
from apm_task.domain.plan.task import Task, nodes_of, without_key
from apm_text import shorten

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
        title = shorten(" ".join(task.description.split()), 80) or f"Task {task.id}"
        extra = without_key(extra, "title")
    return replace(task, title=title, extra=extra, key_order=(), subtasks=tuple(map(in_our_words, task.subtasks)))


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
