"""A merge's conflicts, in words."""

from collections.abc import Iterable
from typing import NamedTuple

from apm_errors import listing
from apm_task.domain.merge.outcome import Trouble
from apm_task.domain.merge.sides import Side
from apm_task.domain.merge.three_way import Clash
from apm_task.domain.plan.task import PlaneLink
from apm_text import shorten, shorten_line


class Conflict(NamedTuple):
    kind: str  # field, removed, needed, parent, levels or cycle
    message: str


def clash_in_words(clash: Clash) -> Conflict:
    subject = clash.subject[:1].upper() + clash.subject[1:]
    if clash.field == "existence":
        sides = "ours removed it and theirs" if clash.ours is None else "theirs removed it and ours"
        return Conflict("removed", f"{subject}: {sides} changed or cited it.")
    values = f"ours has {_shown(clash.ours)}, theirs has {_shown(clash.theirs)}"
    return Conflict("field", f"{subject}: both changed {shorten(clash.field, 60)}; {values}.")


def _shown(value: object) -> str:
    if value is None or isinstance(value, PlaneLink):
        return shorten(in_full(value), 70)
    return '"' + shorten_line(in_full(value), 60).strip('"') + '"'


def in_full(value: object) -> str:
    if isinstance(value, PlaneLink):
        return f"a link to {value.key or value.item_id}"
    value = value[1] if isinstance(value, tuple) else value  # an unknown field's key and JSON
    return "none" if value is None else str(value)


class Words:
    def __init__(self, ours: Side, theirs: Side, merged_ids: dict[str, str]) -> None:
        self._ours, self._theirs = ours, theirs
        self._ids = theirs.ids | ours.ids | merged_ids

    def clash(self, clash: Clash) -> Conflict:
        return clash_in_words(clash._replace(subject=self._task(clash.subject)))

    def _task(self, uid: str) -> str:
        title = (self._ours.nodes.get(uid) or self._theirs.nodes[uid]).title
        return f"task {shorten(self._ids[uid], 60)} ({shorten_line(title, 40)})"

    def _some(self, uids: Iterable[str]) -> str:
        return listing((shorten(self._ids[uid], 60) for uid in uids), 10)

    def trouble(self, trouble: Trouble) -> Conflict:
        first, last = self._task(trouble.uids[0]), self._task(trouble.uids[-1])
        remover, keeper = ("Ours", "theirs") if trouble.remover is self._ours else ("Theirs", "ours")
        messages = {
            "removed": f"{remover} removed {first}, and {keeper} changed it or gave it a subtask.",
            "needed": f"{remover} removed {first}, and {keeper} made {last} depend on it.",
            "parent": f"Both moved {first}, to different places.",
            "levels": f"One side put {first} under {last}, which the other made a subtask.",
            "cycle": f"Together, the two sides make a cycle among tasks {self._some(trouble.uids)}.",
        }
        return Conflict(trouble.kind, messages[trouble.kind])
