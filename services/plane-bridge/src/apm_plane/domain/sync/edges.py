"""The merge of a task's dependencies with its item's blockers, edge by edge. Both are given as item ids."""

from collections.abc import Container, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from apm_plane.domain.sync.tasks import Baseline, Task

FIELD = "dependencies"
# A git merge takes a baseline whole from one side. So each dropped edge also has its own, which either side can add.
_DROPPED = f"{FIELD}.dropped."
ECHO = timedelta(seconds=10)  # how long after our write a move of `updated_at` is put down to that write

Ids = frozenset[str]


@dataclass(frozen=True, slots=True)
class Edges:
    """The baseline of a task's dependencies."""

    agreed: Ids = frozenset()
    dropped: Ids = frozenset()  # removed from the plan, but still in Plane, whose API removes no relation
    refused: Ids = frozenset()  # in the plan, but Plane has another kind of relation between the two
    # Blockers cost a request an item, so they are kept, and read again only when the item's `updated_at` moves.
    blockers: Ids = frozenset()
    as_of: datetime | None = None
    awaits_echo: bool = False  # `as_of` is the time of a write of ours, after which Plane moves `updated_at` again

    @classmethod
    def of(cls, task: Task) -> "Edges":
        local, remote = task.baselines.get(FIELD, Baseline("", ""))
        mark, *blockers = remote.split() or [""]
        as_of = None
        with suppress(ValueError, OverflowError):
            as_of = datetime.fromisoformat(mark.removeprefix("~")).astimezone(UTC)
        ids = local.split()
        dropped, refused = (frozenset(each[1:] for each in ids if each[0] == sign) for sign in "-!")
        dropped |= {name.removeprefix(_DROPPED) for name in task.baselines if name.startswith(_DROPPED)}
        agreed = frozenset(each for each in ids if each[0] not in "-!")
        return cls(agreed, dropped, refused, frozenset(blockers), as_of, mark.startswith("~"))

    def kept_in(self, task: Task) -> Task:
        signed = (("", self.agreed), ("-", self.dropped), ("!", self.refused))
        local = " ".join(sign + each for sign, ids in signed for each in sorted(ids))
        mark = "~" * self.awaits_echo + (self.as_of.isoformat() if self.as_of else "unread")
        baselines = {name: Baseline("", "") for name in task.baselines if name.startswith(_DROPPED)}
        baselines |= {_DROPPED + each: Baseline("", each) for each in self.dropped}
        return task.having(baselines | {FIELD: Baseline(local, " ".join([mark, *sorted(self.blockers)]))})

    def is_current(self, updated_at: datetime) -> bool:
        return self.as_of == updated_at and not self.awaits_echo

    def is_echo(self, updated_at: datetime) -> bool:
        return self.awaits_echo and self.as_of is not None and updated_at <= self.as_of + ECHO

    def read_at(self, updated_at: datetime) -> "Edges":
        return replace(self, as_of=updated_at, awaits_echo=False)

    def written_at(self, moment: datetime) -> "Edges":
        return replace(self, as_of=moment, awaits_echo=True)

    def to_send(self, local: Set[str], present: Container[str]) -> Ids:
        """`present` has the items that Plane still shows."""
        return frozenset(each for each in local - self.blockers - self.agreed - self.refused if each in present)

    def to_add(self, local: Set[str]) -> Ids:
        return self.blockers - local - self.agreed - self.dropped

    def to_remove(self, local: Set[str], present: Container[str]) -> Ids:
        """Deleting an item deletes its relations, which is not a decision about the plan's dependencies."""
        return frozenset(each for each in (self.agreed & local) - self.blockers if each in present)

    def sent(self, asked: Set[str], stored: Set[str]) -> "Edges":
        edges = replace(self, blockers=self.blockers | (asked & stored), refused=self.refused | (asked - stored))
        return replace(edges, agreed=self.agreed | (asked & stored), dropped=self.dropped - asked)

    def settled(self, local: Set[str]) -> "Edges":
        """Give the baseline for a task that now has these dependencies."""
        return replace(
            self,
            agreed=(self.blockers | self.agreed) & local,
            dropped=((self.agreed | self.dropped) & self.blockers) - local,
            refused=(self.refused & local) - self.blockers,
        )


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
