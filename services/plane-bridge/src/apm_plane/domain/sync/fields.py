"""The three-way merge of a task's fields with its item's.

Each side is compared with its own half of the baseline, never with the other side. So a difference that the mapping
can't express, such as urgent for high, is no change, and stays until someone changes that field.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, Literal, cast

from apm_plane.domain.html_reading import read_html
from apm_plane.domain.html_writing import storable
from apm_plane.domain.model import LONGEST_TITLE, Item, ItemFields
from apm_plane.domain.sync import descriptions
from apm_plane.domain.sync.rewriting import rewritten
from apm_plane.domain.sync.states import StateMap
from apm_plane.domain.sync.tasks import Baseline, Task, digest
from apm_text import shorten

Side = Literal["local", "plane"]

# Plane's name for each field, and the attribute of an Item that holds it.
_IN_PLANE = {
    "title": ("name", "title"),
    "description": ("description_html", "description_html"),
    "status": ("state", "state_id"),
    "priority": ("priority", "priority"),
    "parent": ("parent", "parent_id"),
}
FIELDS = tuple(_IN_PLANE)


class Move(Enum):
    AGREE = auto()  # only the baseline is behind
    PUSH = auto()
    PULL = auto()
    CONFLICT = auto()


@dataclass(frozen=True)
class Terms:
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
        task, item = self.task, self.item
        now = {
            "title": Baseline(task.title, item.title),
            "description": Baseline(digest(task.description), descriptions.fingerprint(item.description_html)),
            "status": Baseline(task.status, item.state_id),
            "priority": Baseline(task.priority, item.priority),
        }
        return now if self.parent_id is None else now | {"parent": Baseline(self.parent_id, item.parent_id)}

    @cached_property
    def unsettled(self) -> list[str]:
        return [name for name, now in self.now.items() if now != self._baseline(name)]

    def moves(self, terms: Terms, keep: Mapping[str, Side]) -> dict[str, Move]:
        """Decide each unsettled field. `keep` says, by field, which side wins if it is in conflict."""
        moves = {name: self._move(name, terms) for name in self.unsettled}
        for name in keep.keys() & {name for name, move in moves.items() if move is Move.CONFLICT}:
            moves[name] = Move.PUSH if keep[name] == "local" else Move.PULL
        if moves.get("parent") is Move.PULL:  # people may nest items as they like; the plan has two levels
            moves["parent"] = Move.AGREE
        return moves

    def to_send(self, names: list[str], terms: Terms) -> ItemFields:
        return cast(ItemFields, {_IN_PLANE[name][0]: self._for_plane(name, terms) for name in names})

    def after_sending(self, fields: ItemFields) -> "Pair":
        sent = cast(Mapping[str, Any], fields)
        values: dict[str, Any] = {ours: sent[theirs] or "" for theirs, ours in _IN_PLANE.values() if theirs in sent}
        return replace(self, item=replace(self.item, **values))

    def after_taking(self, names: list[str], terms: Terms) -> "Pair":
        values: dict[str, Any] = {name: self._for_plan(name, terms) for name in names}
        return replace(self, task=replace(self.task, **values)) if names else self

    def baselines(self, names: list[str]) -> dict[str, Baseline]:
        return {name: self.now[name] for name in names}

    def shown(self, name: str, terms: Terms) -> tuple[str, str]:
        """Give the field as the plan and as Plane have it, for people to read."""
        if name == "description":
            return self.task.description, self._for_plan(name, terms)
        return (self.task.status, terms.states.name_of(self.item.state_id)) if name == "status" else self.now[name]

    def _baseline(self, name: str) -> Baseline | None:
        return self.task.baselines.get(name, Baseline("", "") if name == "parent" else None)

    def _move(self, name: str, terms: Terms) -> Move:
        if self._agree(name, terms):
            return Move.AGREE
        if (was := self._baseline(name)) is None:
            return self._first_move(name, terms)
        if self.now[name].remote == was.remote:
            return Move.PUSH
        return Move.PULL if self.now[name].local == was.local else Move.CONFLICT

    def _first_move(self, name: str, terms: Terms) -> Move:
        """With no baseline, nothing says who is right. Only an empty field can be filled without a loss."""
        local, remote = self.shown(name, terms)
        if name == "status":  # new items start in the backlog, which then says nothing
            is_new = local == "pending" and terms.states.status_of(self.item.state_id) == "deferred"
            return Move.AGREE if is_new else Move.CONFLICT
        if not local.strip():
            return Move.PULL
        return Move.PUSH if remote == ("none" if name == "priority" else "") else Move.CONFLICT

    def _agree(self, name: str, terms: Terms) -> bool:
        match name:
            case "description":
                return descriptions.says(self.item.description_html, self.task.description, terms.people)
            case "status":
                return terms.states.fits(self.task.status, self.item.state_id)
            case "priority":
                return self.task.priority == self._for_plan(name, terms)
            case _:
                return self.now[name].remote in (self.now[name].local, self._for_plane(name, terms))

    def _for_plane(self, name: str, terms: Terms) -> str | None:
        match name:
            case "title":
                return shorten(" ".join(storable(self.task.title).split()), LONGEST_TITLE) or "Untitled"
            case "description":
                return rewritten(self.item.description_html, self.task.description, terms.people)
            case "status":
                return terms.states.state_for(self.task.status).id
            case "priority":
                return self.task.priority or "none"
            case _:
                return self.parent_id or None

    def _for_plan(self, name: str, terms: Terms) -> str:
        match name:
            case "title":
                return self.item.title.strip() or "Untitled"
            case "description":
                return read_html(self.item.description_html, terms.people).text
            case "status":
                return terms.states.status_of(self.item.state_id)
            case _:
                unset = "" if self.task.parent else "medium"
                return {"urgent": "high", "high": "high", "medium": "medium", "low": "low"}.get(
                    self.item.priority, unset
                )
