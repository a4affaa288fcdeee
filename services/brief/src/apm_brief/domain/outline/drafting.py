"""The outline planner's draft as entries for a plan that may have tasks already."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from apm_brief.domain.briefs.drift import Drift
from apm_brief.domain.plans.plan import Plan
from apm_brief.domain.proposals.proposal import Entry


class Drafting:
    def __init__(self, drift: Drift, plan: Plan) -> None:
        self._drift = drift
        self._plan = plan
        self._serving = plan.serving()
        self._origins = {task.origin for task in plan.everything()}

    def entry(self, drafted: Entry) -> Entry:
        return replace(
            drafted,
            ref=ref_of(drafted.ref),
            dependencies=(*map(ref_of, drafted.dependencies or ()), *self.tasks_serving(drafted.after_requirements)),
            subtasks=self.entries(drafted.subtasks),
            origin=self.unused(drafted.origin),
        )

    def entries(self, drafted: Iterable[Entry]) -> tuple[Entry, ...]:
        return tuple(map(self.entry, drafted))

    def tasks_serving(self, origins: Iterable[str]) -> list[str]:
        """Give the ids of the existing top-level tasks that serve these requirements."""
        tasks = (task for origin in origins for task in self._serving.get(self._drift.earlier_origin(origin), ()))
        return list(dict.fromkeys((self._plan.parent(task) or task).id for task in tasks))

    def unused(self, origin: str) -> str:
        """Work that was cancelled and is wanted again needs an origin of its own, or it would not be added."""
        numbered = (f"{origin} #{number}" if number > 1 else origin for number in count(1))
        return origin and next(name for name in numbered if name not in self._origins)


def ref_of(draft_ref: str) -> str:
    return f"draft:{draft_ref}"  # so that it can't be mistaken for a task's id
