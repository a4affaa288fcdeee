"""A plan that a planner proposes, before any of it is written. Every planner gives this shape."""

from dataclasses import dataclass

from apm_brief.domain.brief import Priority, Requirement
from apm_errors import Notice


@dataclass(frozen=True, slots=True)
class DraftTask:
    # Names it within the draft: unique among tasks and subtasks alike.
    ref: str
    title: str
    description: str = ""
    details: str = ""
    test_strategy: str = ""
    priority: Priority = "medium"
    # Refs in this draft.
    dependencies: tuple[str, ...] = ()
    # The origins of the requirements that it serves.
    requirements: tuple[str, ...] = ()
    # A subtask has none.
    subtasks: tuple["DraftTask", ...] = ()
    # The same for the same work on every run, so that it is not created twice.
    origin: str = ""
    # The document ticks it off already.
    done: bool = False
    # Origins of requirements that were planned earlier: it waits for the existing tasks that cite them.
    after_requirements: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Draft:
    tasks: tuple[DraftTask, ...] = ()
    # All of the brief's, also those that had tasks already.
    requirements: tuple[Requirement, ...] = ()
    # What the user should know about how the plan was made, such as a dependency that was left out.
    notices: tuple[Notice, ...] = ()
