"""The three-way merge of a task's fields with its item's.

Each side is compared with its own half of the baseline, never with the other side. So a difference that the mapping
can't express, such as urgent for high, is no change, and stays until someone changes that field.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, Literal, NamedTuple, cast

from apm_plane.domain.html_editing import rewritten
from apm_plane.domain.html_reading import read_html
from apm_plane.domain.html_writing import storable
from apm_plane.domain.model import MAX_TITLE_LENGTH, Item, ItemFields
from apm_plane.domain.sync import descriptions
from apm_plane.domain.sync.states import StateMap
from apm_plane.domain.sync.tasks import FINISHED, GUEST, Baseline, Task
from apm_text import shorten_line

Side = Literal["local", "plane"]


class Direction(Enum):
    AGREE = auto()  # only the baseline is behind
    PUSH = auto()
    PULL = auto()
    CONFLICT = auto()


@dataclass(frozen=True)
class Lookups:
    """What it takes to put one side's values in the other's words."""

    states: StateMap = field(default_factory=lambda: StateMap((), {}))
    people: Mapping[str, str] = field(default_factory=dict)  # those whom the description mentions


@dataclass(frozen=True)
class Pair:
    task: Task
    item: Item
    parent_id: str | None = ""  # the item of the task's parent, or None if it has none that could be this item's

    @cached_property
    def now(self) -> dict[str, Baseline]:
        """What the baselines would be, if the two sides agreed as they are."""
        return {
            name: it.baseline(self) for name, it in FIELDS.items() if name != "parent" or self.parent_id is not None
        }

    @cached_property
    def unsettled(self) -> list[str]:
        return [name for name, now in self.now.items() if now != self._baseline(name) or self._lacks_lines(name)]

    def moves(self, lookups: Lookups, keep: Mapping[str, Side]) -> dict[str, Direction]:
        """Decide each unsettled field. `keep` says, by field, which side wins if it is in conflict."""
        moves = {name: self._move(name, lookups) for name in self.unsettled}
        for name in keep.keys() & {name for name, move in moves.items() if move is Direction.CONFLICT}:
            moves[name] = Direction.PUSH if keep[name] == "local" else Direction.PULL
        return {
            name: Direction.AGREE if move is Direction.PULL and name not in TWO_WAY else move
            for name, move in moves.items()
        }

    def to_send(self, names: list[str], lookups: Lookups) -> ItemFields:
        return cast(ItemFields, {FIELDS[name].plane_name: FIELDS[name].to_plane(self, lookups) for name in names})

    def after_sending(self, fields: ItemFields) -> "Pair":
        sent = cast(Mapping[str, Any], fields)
        values: dict[str, Any] = {
            it.attribute: sent[it.plane_name] or "" for it in FIELDS.values() if it.plane_name in sent
        }
        return replace(self, item=replace(self.item, **values))

    def after_taking(self, names: list[str], lookups: Lookups) -> "Pair":
        values: dict[str, Any] = {name: FIELDS[name].to_plan(self, lookups) for name in names}
        return replace(self, task=replace(self.task, **values)) if names else self

    def baselines(self, names: list[str]) -> dict[str, Baseline]:
        return {name: self.now[name] for name in names}

    def shown(self, name: str, lookups: Lookups) -> tuple[str, str]:
        """Give the field as the plan and as Plane have it, for people to read."""
        if name == "description":
            return self.task.description, FIELDS[name].to_plan(self, lookups)
        return (self.task.status, lookups.states.name_of(self.item.state_id)) if name == "status" else self.now[name]

    def _baseline(self, name: str) -> Baseline | None:
        was = self.task.baselines.get(name, Baseline("", "") if name == "parent" else None)
        if name == "description" and was and descriptions.is_same_text(was.local, self.now[name].local):
            return was._replace(local=self.now[name].local)  # the hashes of its lines matter only to a merge
        return was

    def _lacks_lines(self, name: str) -> bool:
        """A link from version 0.1.0 has only the digest of a description, with which no edits could merge."""
        was = self.task.baselines.get(name)
        return name == "description" and was is not None and self.now[name].local.startswith(f"{was.local} ")

    def _move(self, name: str, lookups: Lookups) -> Direction:
        if self.now[name] == self._baseline(name) or FIELDS[name].agree(self, lookups):
            return Direction.AGREE
        if (was := self._baseline(name)) is None:
            return self._first_move(name, lookups)
        if self.now[name].remote == was.remote:
            return Direction.PUSH
        if self.is_a_guests_edit(name, lookups):
            return Direction.CONFLICT  # so that someone reads it before an agent does
        if self.now[name].local == was.local:
            return Direction.PULL
        return self._against_an_agent(lookups) if name == "status" else Direction.CONFLICT

    def is_a_guests_edit(self, name: str, lookups: Lookups) -> bool:
        return bool(self.task.mark(GUEST).remote) and self.may_be_the_creators_edit(name, lookups)

    def may_be_the_creators_edit(self, name: str, lookups: Lookups) -> bool:
        """Guests can edit their own items. Plane names only the last to edit one, so any new text may be theirs."""
        if self.now[name].remote == self.task.mark(name).remote:
            return False
        if name == "status":
            is_theirs = self.item.updated_by == self.item.created_by
            return is_theirs and lookups.states.status_of(self.item.state_id) == "pending"
        return name in ("title", "description")

    def _against_an_agent(self, lookups: Lookups) -> Direction:
        """A person who stops the work wins, though Plane has not heard of the agent's progress yet."""
        theirs = lookups.states.status_of(self.item.state_id)
        if theirs == "cancelled" and (self.task.agent or self.task.has_an_agents_status):  # however its claim ended
            return Direction.PULL
        if not self.task.has_an_agents_status or self.task.status in FINISHED:
            return Direction.CONFLICT
        return Direction.PUSH if theirs in ("pending", "in-progress") else Direction.PULL

    def _first_move(self, name: str, lookups: Lookups) -> Direction:
        """With no baseline, nothing says who is right. Only an empty field can be filled without a loss."""
        local, remote = self.shown(name, lookups)
        if name == "status":  # new items start in the backlog, which then says nothing
            is_new = local == "pending" and lookups.states.status_of(self.item.state_id) == "deferred"
            return Direction.AGREE if is_new else Direction.CONFLICT
        if not local.strip():
            return Direction.PULL
        return Direction.PUSH if remote == ("none" if name == "priority" else "") else Direction.CONFLICT


class SyncedField(NamedTuple):
    plane_name: str
    attribute: str  # of an Item
    baseline: Callable[[Pair], Baseline]
    agree: Callable[[Pair, Lookups], bool]
    to_plane: Callable[[Pair, Lookups], str | None]
    to_plan: Callable[[Pair, Lookups], str]
    is_two_way: bool = True


def _plane_title(pair: Pair, _: Lookups) -> str:
    return shorten_line(storable(pair.task.title), MAX_TITLE_LENGTH) or "Untitled"


def _plan_priority(pair: Pair, _: Lookups) -> str:
    priorities = {"urgent": "high", "high": "high", "medium": "medium", "low": "low"}
    return priorities.get(pair.item.priority, "" if pair.task.parent else "medium")


# All that is synced field by field, by its name in a Task. A field that is not here stays in the plan.
FIELDS = {
    "title": SyncedField(
        "name",
        "title",
        baseline=lambda it: Baseline(it.task.title, it.item.title),
        agree=lambda it, lookups: it.item.title in (it.task.title, _plane_title(it, lookups)),
        to_plane=_plane_title,
        to_plan=lambda it, _: it.item.title.strip() or "Untitled",
    ),
    "description": SyncedField(
        "description_html",
        "description_html",
        baseline=lambda it: Baseline(
            descriptions.version(it.task.description), descriptions.fingerprint(it.item.description_html)
        ),
        agree=lambda it, lookups: descriptions.says(it.item.description_html, it.task.description, lookups.people),
        to_plane=lambda it, lookups: rewritten(it.item.description_html, it.task.description, lookups.people),
        to_plan=lambda it, lookups: read_html(it.item.description_html, lookups.people).text,
    ),
    "status": SyncedField(
        "state",
        "state_id",
        baseline=lambda it: Baseline(it.task.status, it.item.state_id),
        agree=lambda it, lookups: lookups.states.fits(it.task.status, it.item.state_id),
        to_plane=lambda it, lookups: lookups.states.state_for(it.task.status).id,
        to_plan=lambda it, lookups: lookups.states.status_of(it.item.state_id),
    ),
    "priority": SyncedField(
        "priority",
        "priority",
        baseline=lambda it: Baseline(it.task.priority, it.item.priority),
        agree=lambda it, lookups: it.task.priority == _plan_priority(it, lookups),
        to_plane=lambda it, _: it.task.priority or "none",
        to_plan=_plan_priority,
    ),
    "parent": SyncedField(
        "parent",
        "parent_id",
        baseline=lambda it: Baseline(it.parent_id or "", it.item.parent_id),
        agree=lambda it, _: it.item.parent_id == it.parent_id,
        to_plane=lambda it, _: it.parent_id or None,
        to_plan=lambda it, _: it.task.parent,
        is_two_way=False,  # people may nest items as they like; the plan has two levels
    ),
}
TWO_WAY = [name for name, each in FIELDS.items() if each.is_two_way]
