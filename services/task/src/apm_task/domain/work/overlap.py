"""Whether two pieces of work are likely to touch the same files. Only the globs are known here, not the disk."""

from collections.abc import Iterator
from itertools import product

from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import OPEN, Task
from apm_text import globs_overlap

_MOST_GLOBS = 50  # of one task


class FilesInUse:
    """What the live claims will touch."""

    def __init__(self, plan: Plan, now: float) -> None:
        self._plan = plan
        live = (plan.by_uid(uid) for uid, claim in plan.claims.items() if claim.expires_at > now)
        self._held = [(task, globs) for task in live if task and plan.claim_on(task) and (globs := self._globs(task))]

    def clashes(self, task: Task) -> Iterator[Task]:
        """Give the claimed tasks whose files overlap this one's."""
        own = self._globs(task) if self._held else ()
        for held, globs in self._held:
            if held.uid != task.uid and any(globs_overlap(*pair) for pair in product(own, globs)):
                yield held

    def _globs(self, task: Task) -> list[str]:
        own = task.files or self._plan.top(task).files
        return [*own, *(glob for each in task.subtasks if each.status in OPEN for glob in each.files)][:_MOST_GLOBS]
