"""What a planner wants done to a plan. A model, the calling agent and the outline all speak in this shape."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from apm_brief.domain.plans.fields import WithFields
from apm_brief.domain.plans.plan import Guidance, Requirement, Task


@dataclass(frozen=True, slots=True)
class Entry(WithFields):
    """A new task or, with `id`, an edit. What is None, or not among its fields, is not meant."""

    id: str = ""
    ref: str = ""
    status: str | None = None
    # Refs and ids. A subtask's siblings come first, so that each task's subtasks may use the same refs.
    dependencies: tuple[str, ...] | None = None
    # Ids and origins.
    requirements: tuple[str, ...] | None = None
    subtasks: tuple["Entry", ...] = ()
    # The same for the same work on every run, so that it is not created twice.
    origin: str = ""
    # In a draft, the origins of requirements that were planned earlier: it waits for the tasks that cite them.
    after_requirements: tuple[str, ...] = ()
    # What a message calls this entry, if its title won't do.
    place: str = ""
    # Faults that were found before it got this shape.
    faults: tuple[str, ...] = ()

    def edits(self, task: Task | None) -> dict[str, Any]:
        """Give the values, edges apart, that it means and that the task does not have yet."""
        meant = {**self.fields, "status": self.status, "requirements": self.requirements}
        held = {**task.fields, "status": task.status, "requirements": task.requirements} if task else {}
        return {name: value for name, value in meant.items() if value not in (None, held.get(name))}


@dataclass(frozen=True, slots=True)
class Proposal:
    entries: tuple[Entry, ...] = ()
    # To add or update.
    requirements: tuple[Requirement, ...] = ()
    # Subtasks that give way to new ones.
    replaced: tuple[Task, ...] = ()
    # Tasks that become done, since their document says that they are.
    finished: tuple[Task, ...] = ()
    # Whether tasks that are under way are off limits.
    spares_started: bool = False
    project_name: str = ""
    guidance: tuple[Guidance, ...] = ()
    # Whether a task that the outline drafted is removed when it is cancelled, as if it had never been there.
    discards_drafts: bool = False
    # Whether finished work gets a follow-up where its requirement has changed.
    follows_up: bool = False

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
