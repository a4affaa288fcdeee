"""A task list as it was written, in no service's own types."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

Status = Literal["pending", "in-progress", "done"]
Priority = Literal["high", "medium", "low"]
WITHIN = " > "  # between a heading and one under it


@dataclass
class Listed:
    """A task or a subtask."""

    id: str
    title: str
    status: Status = "pending"
    priority: Priority = "medium"
    number: str = ""  # the list's own id for it, if it gives one
    description: str = ""
    details: str = ""
    criteria: str = ""
    section: str = ""  # the headings above it
    is_epic: bool = False
    labels: Sequence[str] = ()
    files: Sequence[str] = ()
    needs: list[str] = field(default_factory=list)  # ids, all of them earlier in the list. A sibling's comes first
    subtasks: list["Listed"] = field(default_factory=list)


@dataclass(frozen=True)
class TaskList:
    title: str
    tasks: list[Listed]
    rest: str  # the Markdown that is part of no task
    skipped: Sequence[str]  # the sections whose entries did not become tasks
    backwards: Sequence[str]  # dependencies on later entries, which were left out
    is_spec_kit: bool = False
    only_ticks: bool = False  # its checkboxes only mark what is done, among entries that have none
