"""Ids and order for a merged plan. Our tasks keep their ids, since agents here may be working by them."""

from collections.abc import Iterable, Mapping
from itertools import groupby

from msgspec.structs import replace

from apm_task.domain.merge.outcome import Outcome
from apm_task.domain.merge.sides import DANGLING, Place, Side, assembled
from apm_task.domain.merge.three_way import merge_members
from apm_task.domain.plan.task import Task, number_in


class Numbering:
    """Numbers all outcomes of one merge alike, so that they differ only where the sides conflict."""

    def __init__(self, base: Side, ours: Side, theirs: Side, outcomes: Iterable[Outcome]) -> None:
        self._base, self._ours, self._theirs = base, ours, theirs
        self._highest: dict[str, int] = {}  # by the parent's uid
        self._new_places: dict[tuple[str, Place], Place] = {}
        self._dangling = {
            name[1:]
            for side in (ours, theirs)
            for node in side.nodes.values()
            for name in node.dependencies
            if name.startswith(DANGLING)
        }
        wanted = dict.fromkeys(each for outcome in outcomes for each in outcome.places.items())
        held = {place for uid, place in wanted if ours.places.get(uid) == place}
        for uid, place in wanted:
            if ours.places.get(uid) != place and (not place.name or place in held or self._was_used_by_us(place)):
                self._new_places[uid, place] = self._next(place.parent)

    def highest(self, parent: str = "") -> int:
        return max(self._highest.get(parent, 0), _highest(self._ours, parent), _highest(self._theirs, parent))

    def ids(self, outcome: Outcome) -> dict[str, str]:
        places = self._places(outcome)
        return {
            uid: (places[parent].name if parent and name.startswith(".") else "") + name
            for uid, (parent, name) in places.items()
        }

    def tasks(self, outcome: Outcome) -> list[Task]:
        places = self._places(outcome)
        nodes = outcome.nodes | {
            uid: replace(outcome.nodes[uid], last_subtask=self.highest(uid))
            for uid, place in places.items()
            if not place.parent and uid in self._highest
        }
        return assembled(nodes, {uid: places[uid] for uid in self._order(places)}, self.ids(outcome))

    def _places(self, outcome: Outcome) -> dict[str, Place]:
        return {uid: self._new_places.get((uid, place), place) for uid, place in outcome.places.items()}

    def _was_used_by_us(self, place: Place) -> bool:
        return _highest(self._base, place.parent) < _number(place) <= _highest(self._ours, place.parent)

    def _next(self, parent: str) -> Place:
        number = self.highest(parent) + 1
        prefix = f"{self._ours.ids.get(parent)}." if parent else ""
        while f"{prefix}{number}" in self._dangling:
            number += 1
        self._highest[parent] = number
        return Place(parent, f".{number}" if parent else str(number))

    def _order(self, places: Mapping[str, Place]) -> list[str]:
        """Keep the order of the side that changed it. What both added at one spot goes by number."""
        siblings: dict[str, tuple[list[str], list[str], list[str]]] = {}
        for position, side in enumerate((self._base, self._ours, self._theirs)):
            for uid, (parent, _) in side.places.items():
                if uid in places and places[uid].parent == parent:
                    siblings.setdefault(parent, ([], [], []))[position].append(uid)
        order: list[str] = []
        for was, mine, other in siblings.values():
            old, own = set(was), set(mine)
            first, second = (other, mine) if [uid for uid in mine if uid in old] == was else (mine, other)
            for is_old, run in groupby(merge_members([], first, second), old.__contains__):
                uids = list(run)
                is_mixed = not is_old and not own.isdisjoint(uids) and not own.issuperset(uids)
                order += sorted(uids, key=lambda uid: _number(places[uid]) or float("inf")) if is_mixed else uids
        return list(dict.fromkeys([*order, *places]))  # last, those that the merge itself had to move


def _number(place: Place) -> int:
    return number_in(place.name.removeprefix("."))


def _highest(side: Side, parent: str) -> int:
    if not parent:
        return side.highest_task
    return side.nodes[parent].last_subtask if parent in side.nodes else 0
