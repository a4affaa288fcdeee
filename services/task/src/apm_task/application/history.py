"""Listing and undoing changes."""

from dataclasses import dataclass

from apm_errors import ApmError, Code
from apm_task.application.plans import Unit
from apm_task.domain.history import MOST_ENTRIES, Entry, undone_by
from apm_task.domain.task import number_in
from apm_task.domain.undo import undo

CHANGE_NOT_FOUND = "CHANGE_NOT_FOUND"
_SYNC_BOOKKEEPING = "sync links"  # changes only Plane links, which undo leaves alone


@dataclass(frozen=True)
class HistoryPage:
    entries: list[Entry]
    undone_by: dict[int, int]
    next_token: str


def list_changes(unit: Unit, name: str, token: str, most: int) -> HistoryPage:
    everything = unit.stored.entries()
    entries = list(everything)
    if name:
        task = unit.plan.by_id(name)
        touching = unit.stored.changes_to(unit.plan.top(task).uid if task else name.partition(".")[0])
        if task is None and not touching:
            unit.plan.get(name)  # raises, listing the ids that there are
        entries = [entry for entry in entries if entry.id in touching or name in entry.task_ids]
    if token:
        if not number_in(token):
            raise ApmError(Code.INVALID_ARGUMENT, "That cursor is not one of the history's. Start again without it.")
        entries = [entry for entry in entries if entry.id <= int(token)]
    return HistoryPage(entries[:most], undone_by(everything), str(entries[most].id) if len(entries) > most else "")


def undo_change(unit: Unit, change_id: int) -> Entry:
    entries = unit.stored.entries()
    undone = undone_by(entries)
    standing = (entry for entry in entries if not entry.undoes and entry.id not in undone)
    latest = next((entry for entry in standing if entry.action != _SYNC_BOOKKEEPING), None)
    entry = next((entry for entry in entries if entry.id == change_id), None) if change_id else latest
    if entry is None:
        missing = f"The history has no change {change_id}." if change_id else "There is nothing to undo."
        raise ApmError(CHANGE_NOT_FOUND, f"{missing} apm_plan history lists the last {MOST_ENTRIES:,} made here.")
    if entry.id in undone:
        message = f"Change {entry.id} was undone already. To bring it back, undo change {undone[entry.id]}."
        raise ApmError(Code.CONFLICT, message, changeId=entry.id)
    unit.notices = undo(
        unit.plan, entry, unit.stored.delta_of(entry.id), is_latest=entry is latest or entry is entries[0]
    )
    unit.undoes = entry.id
    return entry
