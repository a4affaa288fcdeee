"""Whether two pieces of work are likely to touch the same files. Only the globs are known here, not the disk."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import product

from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import OPEN, Task

_MOST_GLOBS = 50  # of one task
_LONGEST_GLOB = 300
_BRACES = re.compile(r"\{([^{}]*)\}")
_WILDCARD = re.compile(r"[*?]|\[[^\]]+\]")

_Path = tuple[str, ...]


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
            if held.uid != task.uid and any(overlap(*pair) for pair in product(own, globs)):
                yield held

    def _globs(self, task: Task) -> list[str]:
        own = task.files or self._plan.top(task).files
        return [*own, *(glob for each in task.subtasks if each.status in OPEN for glob in each.files)][:_MOST_GLOBS]


@lru_cache(maxsize=1 << 14)
def overlap(one: str, other: str) -> bool:
    """Tell whether a path could match both. A glob that names a folder covers all that is in it."""
    return any(_paths_meet(*pair) for pair in product(_paths(one), _paths(other)))


def _paths(glob: str) -> list[_Path]:
    pieces = _BRACES.split(glob[:_LONGEST_GLOB].replace("\\", "/"), maxsplit=2)
    choices = (piece.split(",")[:8] if position % 2 else [piece] for position, piece in enumerate(pieces))
    paths = (tuple(name for name in "".join(each).split("/") if name not in ("", ".")) for each in product(*choices))
    return [(*path, "**") if _may_be_folder(path, glob) else path for path in paths if glob.strip()]


def _may_be_folder(path: _Path, glob: str) -> bool:
    return not path or glob.endswith("/") or not (_WILDCARD.search(path[-1]) or "." in path[-1][1:])


def _paths_meet(one: _Path, other: _Path) -> bool:
    seen, to_visit = set(), [(0, 0)]
    while to_visit:
        if (place := to_visit.pop()) in seen:
            continue
        seen.add(place)
        here, there = place
        ours, theirs = one[here : here + 1], other[there : there + 1]
        if ("**",) in (ours, theirs):  # it ends here, or takes in the other's next name
            to_visit += [(here + len(ours), there), (here, there + len(theirs))]
        elif ours and theirs and _names_meet(ours[0], theirs[0]):
            to_visit.append((here + 1, there + 1))
    return (len(one), len(other)) in seen


def _names_meet(one: str, other: str) -> bool:
    ours, theirs = _WILDCARD.split(one), _WILDCARD.split(other)
    if len(ours) == 1 or len(theirs) == 1:
        return fnmatchcase(one, other) if len(ours) == 1 else fnmatchcase(other, one)
    starts_agree = ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])
    return starts_agree and (ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1]))
