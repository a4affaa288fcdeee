"""The merge of a task's dependencies with its item's blockers, edge by edge. Both are given as item ids."""

import re
from collections.abc import Container, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from apm_plane.domain.keys import UUID
from apm_plane.domain.sync.tasks import Baseline, Task, digest

FIELD = "dependencies"
ECHO = timedelta(seconds=10)  # how long after our write a move of `updated_at` is put down to that write

# A git merge takes a baseline whole from one side, and dependencies one by one. So each edge has a baseline of its own.
_EDGE = f"{FIELD}."
_STANDINGS = ("agreed", "dropped", "refused", "disputed")
_IN_PLANE = "blocked_by"
_NO_PAST, _UNREAD, _AWAITS_ECHO = "unknown", "unread", "~"
_LISTED, _SIGNS, _DROPPED = re.compile(f"([-!]?)({UUID})"), {"": "agreed", "-": "dropped", "!": "refused"}, "dropped."
NO_EDGES = {FIELD: Baseline("", _UNREAD)}  # for a link whose item can have no relation that a sync made

Ids = frozenset[str]


@dataclass(frozen=True, slots=True)
class Edges:
    """The baseline of a task's dependencies."""

    agreed: Ids = frozenset()
    dropped: Ids = frozenset()  # removed from the plan, but still in Plane, whose API removes no relation
    refused: Ids = frozenset()  # in the plan, but Plane has another kind of relation between the two
    disputed: Ids = frozenset()  # only in Plane, and nothing says whether it was added there or removed from the plan
    # Blockers cost a request an item, so they are kept, and read again only when the item's `updated_at` moves.
    blockers: Ids = frozenset()
    as_of: datetime | None = None
    awaits_echo: bool = False  # `as_of` is the time of a write of ours, after which Plane moves `updated_at` again
    knows_past: bool = True  # if not, the item may have been synced under a link that is lost

    @classmethod
    def of(cls, task: Task) -> "Edges":
        seal, mark = task.baselines.get(FIELD, Baseline("", _NO_PAST))
        edges = {name.removeprefix(_EDGE): each for name, each in task.baselines.items() if name.startswith(_EDGE)}
        edges = _with_listed(edges, seal, mark)
        agreed, dropped, refused, disputed = (
            frozenset(item_id for item_id, each in edges.items() if standing in each.local) for standing in _STANDINGS
        )
        blockers = frozenset(item_id for item_id, each in edges.items() if each.remote)
        as_of = None
        if seal == _seal(blockers):  # or a merge has mixed two readings
            with suppress(ValueError, OverflowError):
                as_of = datetime.fromisoformat(mark.removeprefix(_AWAITS_ECHO)).astimezone(UTC)
        awaits_echo = as_of is not None and mark.startswith(_AWAITS_ECHO)
        return cls(agreed, dropped, refused, disputed, blockers, as_of, awaits_echo, mark != _NO_PAST)

    def kept_in(self, task: Task) -> Task:
        standings = dict(zip(_STANDINGS, (self.agreed, self.dropped, self.refused, self.disputed), strict=True))
        baselines = {name: Baseline("", "") for name in task.baselines if name.startswith(_EDGE)}
        for each in self.blockers.union(*standings.values()):
            local = " ".join(standing for standing, ids in standings.items() if each in ids)
            baselines[_EDGE + each] = Baseline(local, _IN_PLANE if each in self.blockers else "")
        mark = _AWAITS_ECHO * self.awaits_echo + self.as_of.isoformat() if self.as_of else _UNREAD
        return task.having(baselines | {FIELD: Baseline(_seal(self.blockers), mark if self.knows_past else _NO_PAST)})

    def is_current(self, updated_at: datetime) -> bool:
        return self.as_of == updated_at and not self.awaits_echo

    def is_echo(self, updated_at: datetime) -> bool:
        return self.awaits_echo and self.as_of is not None and updated_at - self.as_of <= ECHO

    def having_read(self, blockers: Ids, updated_at: datetime) -> "Edges":
        edges = self if self.knows_past else self.disputing(blockers)
        return replace(edges, blockers=blockers, knows_past=True).read_at(updated_at)

    def disputing(self, ids: Set[str]) -> "Edges":
        return replace(self, disputed=self.disputed.union(ids - self.agreed - self.dropped - self.refused))

    def read_at(self, updated_at: datetime) -> "Edges":
        return replace(self, as_of=updated_at, awaits_echo=False)

    def written_at(self, moment: datetime) -> "Edges":
        return replace(self, as_of=moment, awaits_echo=True)

    def to_send(self, local: Set[str], present: Container[str]) -> Ids:
        """`present` has the items that Plane still shows."""
        return frozenset(each for each in local - self.blockers - self.agreed - self.refused if each in present)

    def to_add(self, local: Set[str]) -> Ids:
        return self.blockers - local - self.agreed - self.dropped - self.refused - self.disputed

    def to_remove(self, local: Set[str], present: Container[str]) -> Ids:
        """Deleting an item deletes its relations, which is not a decision about the plan's dependencies."""
        return frozenset(each for each in (self.agreed & local) - self.blockers if each in present)

    def sent(self, asked: Set[str], stored: Set[str]) -> "Edges":
        edges = replace(self, blockers=self.blockers | (asked & stored), refused=self.refused | (asked - stored))
        return replace(edges, agreed=self.agreed | (asked & stored), dropped=self.dropped - asked)

    def decided(self, ids: Set[str], *, for_plane: bool) -> "Edges":
        """End the dispute over these. Those that Plane wins are then to add."""
        return replace(self, disputed=self.disputed - ids, dropped=self.dropped if for_plane else self.dropped | ids)

    def settled(self, local: Set[str]) -> "Edges":
        """Give the baseline for a task that now has these dependencies."""
        return replace(
            self,
            agreed=(self.blockers | self.agreed) & local,
            dropped=((self.agreed | self.dropped | self.refused) & self.blockers) - local,
            refused=(self.refused & local) - self.blockers,
            disputed=(self.disputed & self.blockers) - local,
        )


def _with_listed(edges: dict[str, Baseline], local: str, remote: str) -> dict[str, Baseline]:
    """A link may instead list all its edges in one baseline, and have one more for each that was dropped.

    Read as no edges, that would bring back every dependency that was removed. The next reading rewrites it.
    """
    dropped = [name.removeprefix(_DROPPED) for name in edges if name.startswith(_DROPPED)]
    standings = {each: _SIGNS[sign] for sign, each in _LISTED.findall(local)} | dict.fromkeys(dropped, "dropped")
    listed = {each: Baseline(standing, "") for each, standing in standings.items()}
    listed |= {each: Baseline(standings.get(each, ""), _IN_PLANE) for each in (*remote.split()[1:], *dropped)}
    return listed | {name: each for name, each in edges.items() if not name.startswith(_DROPPED)}


def _seal(blockers: Ids) -> str:
    return digest(*sorted(blockers)) if blockers else ""


def only_echoed(written_at: Mapping[str, datetime], updated_at: Mapping[str, datetime], waited: timedelta) -> set[str]:
    """Give the items whose `updated_at` is no later than the echo of our last write to them can explain.

    Plane's worker takes writes in order. When it is behind, it is about as far behind for one as for the next.
    For the last, that is the time that we `waited` for it.
    """
    explained, next_lag = set[str](), waited
    for item_id in sorted(updated_at, key=written_at.__getitem__, reverse=True):
        lag = updated_at[item_id] - written_at[item_id]
        if lag <= next_lag + ECHO:
            explained.add(item_id)
            next_lag = lag if lag > timedelta() else next_lag
    return explained
