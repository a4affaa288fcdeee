"""Whether two pieces of work are likely to touch the same files. Only the globs are known here, not the disk."""

from bisect import bisect_left, insort
from collections.abc import Iterator

from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import OPEN, Task, nodes_of
from apm_text import glob_stems, globs_overlap

_MOST_GLOBS = 50  # of one task

_Entry = tuple[str, str, str]  # a stem, its glob, and the uid of the task


class FilesInUse:
    """What the live claims will touch."""

    def __init__(self, plan: Plan, now: float) -> None:
        self._plan, self._now = plan, now
        self._claimed = plan.index(_ClaimedGlobs).entries()

    def clashes(self, task: Task) -> Iterator[Task]:
        """Give the claimed tasks whose files overlap this one's, in no order."""
        plan, seen = self._plan, {task.uid}
        for stem, glob, _ in _entries_of(plan, task) if self._claimed else ():
            for _, other, uid in self._near(stem):
                if uid not in seen and globs_overlap(glob, other):
                    seen.add(uid)
                    if plan.live_claim_on(held := plan.get(uid), self._now):
                        yield held

    def _near(self, stem: str) -> Iterator[_Entry]:
        """Give those whose stem begins this one, and those whose stem this one begins."""
        claimed, place = self._claimed, 0
        for start in (stem[:length] for length in range(len(stem) + 1)):
            place = bisect_left(claimed, (start,), place)
            if place == len(claimed) or not claimed[place][0].startswith(start):
                return
            while place < len(claimed) and claimed[place][0][: len(stem)] == start:
                yield claimed[place]
                place += 1


class _ClaimedGlobs:
    """In order, so that a task is compared with a few of them and not with those of every agent."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._entries: list[_Entry] = []
        self._by_uid: dict[str, set[_Entry]] = {}

    def changed(self, edit: Edit) -> None:
        for node in nodes_of(edit[:2]):
            self._forget(node.uid)

    def entries(self) -> list[_Entry]:
        plan = self._plan
        for uid in self._by_uid.keys() - plan.claims.keys():
            self._forget(uid)
        for uid in plan.claims.keys() - self._by_uid.keys():
            self._by_uid[uid] = _entries_of(plan, task) if (task := plan.by_uid(uid)) else set()
            for entry in self._by_uid[uid]:
                insort(self._entries, entry)
        return self._entries

    def _forget(self, uid: str) -> None:
        for entry in self._by_uid.pop(uid, ()):
            del self._entries[bisect_left(self._entries, entry)]


def _entries_of(plan: Plan, task: Task) -> set[_Entry]:
    own = task.files or plan.top(task).files
    globs = [*own, *(glob for each in task.subtasks if each.status in OPEN for glob in each.files)][:_MOST_GLOBS]
    return {(stem, glob, task.uid) for glob in globs for stem in glob_stems(glob)}
