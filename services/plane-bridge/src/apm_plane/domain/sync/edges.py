"""The merge of a task's dependencies with its item's blockers, edge by edge. Both are given as item ids."""

from collections.abc import Container, Mapping, Set
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum, auto

from apm_plane.domain.model import NEVER

FIELD = "dependencies"
ECHO = timedelta(seconds=10)  # how long after our write a move of `updated_at` is put down to that write

Ids = frozenset[str]


class Freshness(Enum):
    """Blockers cost a request an item, so they are kept, and read again only when the item's `updated_at` moves."""

    NO_HISTORY = auto()  # the item may have been synced under a link that is lost
    UNREAD = auto()
    READ = auto()  # `as_of` is the item's `updated_at` at the time
    WRITTEN = auto()  # `as_of` is the time of a write of ours, after which Plane moves `updated_at` again


@dataclass(frozen=True, slots=True)
class Edges:
    """The baseline of a task's dependencies."""

    agreed: Ids = frozenset()
    dropped: Ids = frozenset()  # removed from the plan, but still in Plane, which did not remove the relation
    refused: Ids = frozenset()  # in the plan, but Plane has another kind of relation between the two
    disputed: Ids = frozenset()  # only in Plane, and nothing says whether it was added there or removed from the plan
    blockers: Ids = frozenset()  # as Plane has them
    freshness: Freshness = Freshness.NO_HISTORY
    as_of: datetime = NEVER

    @property
    def has_history(self) -> bool:
        return self.freshness is not Freshness.NO_HISTORY

    def is_current(self, updated_at: datetime) -> bool:
        return self.freshness is Freshness.READ and self.as_of == updated_at

    def is_echo(self, updated_at: datetime) -> bool:
        return self.freshness is Freshness.WRITTEN and updated_at - self.as_of <= ECHO

    def with_blockers(self, blockers: Ids, updated_at: datetime) -> "Edges":
        edges = self if self.has_history else self.disputing(blockers)
        return replace(edges, blockers=blockers, freshness=Freshness.READ, as_of=updated_at)

    def marked(self, freshness: Freshness, as_of: datetime = NEVER) -> "Edges":
        """Only a reading gives a history to edges that have none."""
        return replace(self, freshness=freshness, as_of=as_of) if self.has_history else self

    def disputing(self, ids: Set[str]) -> "Edges":
        return replace(self, disputed=self.disputed.union(ids - self.agreed - self.dropped - self.refused))

    def to_send(self, local: Set[str], present: Container[str]) -> Ids:
        """`present` has the items that Plane still shows."""
        return frozenset(each for each in local - self.blockers - self.agreed - self.refused if each in present)

    def to_add(self, local: Set[str]) -> Ids:
        return self.blockers - local - self.agreed - self.dropped - self.refused - self.disputed

    def to_remove(self, local: Set[str], present: Container[str]) -> Ids:
        """Deleting an item deletes its relations, which is not a decision about the plan's dependencies."""
        return frozenset(each for each in (self.agreed & local) - self.blockers if each in present)

    def to_unrelate(self, local: Set[str], present: Container[str]) -> Ids:
        return frozenset(each for each in (self.agreed & self.blockers) - local if each in present)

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


NO_EDGES = Edges(freshness=Freshness.UNREAD)  # for a link whose item can have no relation that a sync made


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
