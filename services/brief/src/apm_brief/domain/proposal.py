"""What a planner wants done to a plan. Claude, the calling agent and the outline all speak in this shape."""

from collections.abc import Iterator
from dataclasses import dataclass

from apm_brief.domain.plan import PlanRequirement, Task

TEXT_FIELDS = {"title": "title", "description": "description", "details": "details", "test_strategy": "testStrategy"}
PRIORITIES = ("high", "medium", "low")


@dataclass(frozen=True, slots=True)
class Entry:
    """A new task or, with `id`, an edit. A field that is None is not meant."""

    id: str = ""
    ref: str = ""
    title: str | None = None
    description: str | None = None
    details: str | None = None
    test_strategy: str | None = None
    priority: str | None = None
    status: str | None = None
    # Refs and ids. A subtask's siblings come first, so that each task's subtasks may use the same refs.
    dependencies: tuple[str, ...] | None = None
    # Ids and origins.
    requirements: tuple[str, ...] | None = None
    subtasks: tuple["Entry", ...] = ()
    origin: str = ""
    # What a message calls this entry, if its title won't do.
    place: str = ""
    # Faults that were found before it got this shape.
    faults: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Proposal:
    entries: tuple[Entry, ...] = ()
    # To add or update.
    requirements: tuple[PlanRequirement, ...] = ()
    # Subtasks that give way to new ones.
    replaced: tuple[Task, ...] = ()
    # Whether tasks that are under way are off limits.
    spares_started: bool = False
    project_name: str = ""

    def only_task(self) -> str:
        """Give the id of the one task that it touches, or nothing if it takes the whole plan to check it."""
        if self.replaced or len(self.entries) != 1:
            return ""
        [edit] = self.entries
        refs = {subtask.ref for subtask in edit.subtasks}
        reaches_out = any(subtask.id or not refs.issuperset(subtask.dependencies or ()) for subtask in edit.subtasks)
        return "" if reaches_out or edit.status or edit.dependencies is not None else edit.id

    def everything(self) -> Iterator[Entry]:
        for entry in self.entries:
            yield entry
            yield from entry.subtasks
