"""A plan as a planner read it."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from apm_brief.domain.plans.fields import TEXTS, WithFields
from apm_errors import ApmError, Code, Notice, listing, remedy
from apm_text import shorten

RENUMBER = remedy("fix", "renumber repeated ids")


class PlanKey(NamedTuple):
    project: str
    plan: str
    root: str


@dataclass(frozen=True, slots=True)
class Task(WithFields):
    id: str
    uid: str
    status: str = "pending"
    dependencies: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()
    subtasks: tuple["Task", ...] = ()
    origin: str = ""
    complexity: int = 0
    claimed: bool = False
    has_notes: bool = False
    # The task as the task service gave it, with the fields that planning ignores, for results to hand back whole.
    whole: object = field(default=None, compare=False, repr=False)

    @property
    def is_closed(self) -> bool:
        return self.status in ("done", "cancelled")

    @property
    def is_started(self) -> bool:
        return self.claimed or self.status in ("in-progress", "review", "done")

    @property
    def is_epic(self) -> bool:
        return self.text("type") == "epic"

    @property
    def is_follow_up(self) -> bool:
        """The task service wrote it when a requirement changed, and keeps it up to date."""
        return self.origin.startswith("follow-up:")

    def came_of(self, brief_key: str) -> bool:
        """A model's origins are its name, the brief's key, a digest and a number. The outline's start with the key."""
        by_model = re.match(r"[\w-]+:(.+)/[0-9a-f]{16}/", self.origin)
        return self.is_outline_of(brief_key) or bool(by_model and by_model[1] == brief_key)

    def is_outline_of(self, brief_key: str) -> bool:
        return self.origin.startswith(f"{brief_key}/")

    @property
    def fingerprint(self) -> str:
        """Differs once the task's text or its list of subtasks does."""
        return digest(self.uid, *map(self.text, TEXTS), *(subtask.uid for subtask in self.subtasks))[:6]


@dataclass(frozen=True, slots=True)
class Requirement:
    id: str  # empty for one that is still to be added
    origin: str  # survives reordering, saving again, and edits to anything but its feature's title
    title: str
    text: str
    retired: bool = False

    @property
    def wording(self) -> tuple[str, ...]:
        """Ignores letter case and spacing, but not punctuation: "< 5" is not "> 5"."""
        return tuple("".join(text.casefold().split()) for text in (self.origin, self.title, self.text))


@dataclass(frozen=True, slots=True)
class Guidance:
    """What one brief states for every task."""

    origin: str  # the brief's key
    stated: tuple[tuple[str, str], ...]  # kinds and texts
    only_adds: bool = False
    reaches_packets: bool = False  # whether it changes what agents are told


class Plan:
    def __init__(
        self,
        tasks: Iterable[Task] = (),
        requirements: Iterable[Requirement] = (),
        location: str = "",
        notices: Iterable[Notice] = (),
        unread: int = 0,
        guidance: Mapping[str, Sequence[tuple[str, str]]] | None = None,
        revision: str = "",
    ) -> None:
        self.revision = revision  # when the reading began
        self.guidance = guidance or {}  # as each brief stated it, by its key
        self.tasks = tuple(tasks)
        self.requirements = {requirement.id: requirement for requirement in requirements}
        self.location = location
        self.notices = tuple(notices)
        self.unread = unread  # how many top-level tasks it has besides `tasks`
        self.by_id = {task.id: task for task in reversed(list(self.everything()))}
        self.repeated_ids = {name for name, uses in Counter(task.id for task in self.everything()).items() if uses > 1}
        self._parents = {subtask.uid: task for task in self.tasks for subtask in task.subtasks}

    def everything(self) -> Iterator[Task]:
        for task in self.tasks:
            yield task
            yield from task.subtasks

    def task(self, task_id: str) -> Task:
        if task_id in self.repeated_ids:
            raise ApmError(Code.AMBIGUOUS_ID, f"Several tasks have the id {task_id}.", RENUMBER)
        if task_id not in self.by_id:
            known = listing(task.id for task in self.tasks) or "none"
            raise ApmError(Code.TASK_NOT_FOUND, f"There is no task {shorten(task_id, 100)}. The plan has: {known}.")
        return self.by_id[task_id]

    def parent(self, task: Task) -> Task | None:
        return self._parents.get(task.uid)

    def is_under_way(self, task: Task) -> bool:
        """Tell whether someone has begun or finished the task, a part of it, or the task that it is part of."""
        return self.is_taken(task) or any(subtask.is_started for subtask in task.subtasks)

    def is_taken(self, task: Task) -> bool:
        """The same, except that a task which has only finished some of its steps is still to be handed out."""
        whole = self.parent(task) or task
        is_held_whole = whole.is_started and not (whole.is_epic and whole.status == "in-progress")
        return is_held_whole or task.is_started or any(step.is_started and not step.is_closed for step in task.subtasks)

    def is_cancelled(self, task: Task) -> bool:
        return "cancelled" in (task.status, (self.parent(task) or task).status)

    def serving(self) -> dict[str, list[Task]]:
        """Give the tasks and subtasks that cite each requirement, by its origin, leaving out cancelled ones."""
        found: dict[str, list[Task]] = {}
        for task in self.everything():
            if not self.is_cancelled(task):
                for cited in filter(None, map(self.requirements.get, task.requirements)):
                    found.setdefault(cited.origin, []).append(task)
        return found

    @property
    def fingerprint(self) -> str:
        """Differs once any task's text or edges do, or a task is added or cancelled. Progress leaves it alone."""
        marks = (f"{task.fingerprint}{task.dependencies}{task.status == 'cancelled'}" for task in self.everything())
        return digest(*marks)[:10]


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:16]
