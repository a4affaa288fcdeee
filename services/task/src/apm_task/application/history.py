"""Listing, undoing and accepting changes."""

from collections.abc import Sequence

from msgspec import Struct

from apm_errors import ApmError, Code, again, invalid, remedy
from apm_task.application.plans import UnitOfWork
from apm_task.domain.history.entries import MOST_ENTRIES, Entry, undone_by
from apm_task.domain.history.settling import accepted_by, unsettled
from apm_task.domain.history.undo import undo
from apm_task.domain.history.undo_choice import CHANGE_NOT_FOUND, LIST_CHANGES, is_latest, own_latest
from apm_task.domain.plan.task import number_in


class HistoryPage(Struct, frozen=True):
    entries: list[Entry]
    undone_by: dict[int, int]
    accepted_by: dict[int, int]
    next_token: str


def list_changes(unit: UnitOfWork, name: str, token: str, most: int) -> HistoryPage:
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
            raise invalid("cursor", "is not one of the history's.", again("start again", cursor=None))
        entries = [entry for entry in entries if entry.id <= int(token)]
    next_token = str(entries[most].id) if len(entries) > most else ""
    return HistoryPage(entries[:most], undone_by(everything), accepted_by(everything), next_token)


def undo_change(unit: UnitOfWork, change_id: int) -> Entry:
    """Without an id, take back the caller's own latest change."""
    entries = unit.stored.entries()
    entry = _numbered(entries, change_id) if change_id else own_latest(unit.plan, entries, unit.owner)
    if undoing := undone_by(entries).get(entry.id):
        message = f"Change {entry.id} was undone already."
        raise ApmError(Code.CONFLICT, message, remedy("undo", "bring it back", changeId=undoing), changeId=entry.id)
    unit.notices = undo(unit.plan, entry, unit.stored.delta_of(entry.id), is_latest=is_latest(entry, entries))
    unit.undoes = entry.id
    return entry


def accept_rewinds(unit: UnitOfWork, change_id: int) -> list[Entry]:
    """Without an id, accept all that stand."""
    entries = unit.stored.entries()
    rewinds = unsettled(entries)
    if change_id:
        if (entry := _numbered(entries, change_id)) not in rewinds:
            message = f"Change {change_id} ({entry.summary}) is not a rewind that waits to be settled."
            raise ApmError(Code.CONFLICT, message, LIST_CHANGES, changeId=change_id)
        rewinds = [entry]
    unit.accepts = tuple(entry.id for entry in rewinds)
    return rewinds


def _numbered(entries: Sequence[Entry], change_id: int) -> Entry:
    if entry := next((entry for entry in entries if entry.id == change_id), None):
        return entry
    message = f"The history has no change {change_id}. It holds the last {MOST_ENTRIES:,} made here."
    raise ApmError(CHANGE_NOT_FOUND, message, LIST_CHANGES)


def last_revision(unit: UnitOfWork) -> dict[str, str]:
    """Give "new" or "changed" for each requirement that the latest revision of a document made so."""
    entries = unit.stored.entries()
    undone = undone_by(entries)
    revisions = (entry for entry in entries if entry.action in ("revise", "submit") and entry.id not in undone)
    for before, after in filter(None, (unit.stored.delta_of(entry.id).header for entry in revisions)):
        if before.requirements and before.requirements != after.requirements:
            was = {each.id: each.wording for each in before.requirements if not each.retired}
            revised = (each for each in after.requirements if not each.retired and was.get(each.id) != each.wording)
            return {each.id: "changed" if each.id in was else "new" for each in revised}
    return {}
