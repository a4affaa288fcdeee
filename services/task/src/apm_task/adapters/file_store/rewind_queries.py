"""What it takes from the history to notice a rewind."""

from collections.abc import Container, Iterable, Iterator
from typing import TypeVar

import msgspec

from apm_task.adapters import records
from apm_task.adapters.file_store.local_state import Head, LocalState
from apm_task.adapters.plan_format.tasks import encode_task
from apm_task.domain.delta import Delta
from apm_task.domain.history import MOST_ENTRIES, REWIND, UNDO, Entry, undone_by
from apm_task.domain.past import Past
from apm_task.domain.rewind import Acknowledged
from apm_task.domain.task import Task

T = TypeVar("T")


def open_rewinds(state: LocalState, within_changes: int = MOST_ENTRIES) -> list[Entry]:
    """Give those that stand, newest first."""
    head = state.head()
    query = "SELECT entry FROM changes WHERE id > ? AND id <= ? AND action IN (?, ?) ORDER BY id DESC"
    since = max(head.forgotten_up_to, head.change_id - within_changes)
    rows = state.rows(query, since, head.change_id, REWIND, UNDO)
    entries = [msgspec.json.decode(entry, type=Entry) for (entry,) in rows]
    undone = undone_by(entries)
    return [entry for entry in entries if entry.action == REWIND and entry.id not in undone]


def parts_of(state: LocalState, change_id: int) -> Iterator[Delta]:
    """Give a change one task at a time, for a caller that can tell from the first few."""
    for (rowid,) in state.rows("SELECT rowid FROM edits WHERE change_id = ?", change_id):
        for row in state.rows("SELECT before, after, position FROM edits WHERE rowid = ?", rowid):
            yield Delta((records.edit_of(*row),))
    for headers in state.rows("SELECT header_before, header_after FROM changes WHERE id = ?", change_id):
        yield Delta(header=records.headers_of(*headers))


def acknowledged(state: LocalState, head: Head, present: Iterable[Task]) -> Acknowledged:
    """Leave out the tasks that are as AgentPM last wrote them, which is nearly all."""
    known, undone = Acknowledged(), undone_by(state.entries())

    def note(past: Past[T], change_id: int, action: str, before: T, after: T) -> None:
        is_forgotten = change_id <= head.forgotten_up_to
        if is_forgotten and past.steps and before:
            past.add(past.steps[-1][1], before)  # in place of those forgotten in between
        if action != REWIND:
            past.add(before, after)
        elif is_forgotten:  # it can no longer be undone, so it was meant
            past.steps.clear()
        else:
            past.add_rewind(before, after, is_undone=change_id in undone)

    query = "SELECT change_id, action, before, after FROM edits WHERE uid = ? AND change_id <= ? ORDER BY change_id"
    for uid in _not_as_last_written(state, head, present, undone):
        for change_id, action, before, after in state.rows(query, uid, head.change_id):
            edit = records.edit_of(before, after, None)
            note(known.tasks[uid], change_id, action, edit.before, edit.after)
    query = """SELECT id, action, header_before, header_after FROM changes
               WHERE header_after NOT NULL AND id <= ? ORDER BY id"""
    for change_id, action, before, after in state.rows(query, head.change_id):
        if headers := records.headers_of(before, after):
            note(known.header, change_id, action, *headers)
    return known


def _not_as_last_written(state: LocalState, head: Head, present: Iterable[Task], undone: Container[int]) -> list[str]:
    by_uid = {task.uid: task for task in present}
    query = """SELECT uid, change_id, after FROM edits
               JOIN (SELECT rowid AS last, max(change_id) FROM edits WHERE change_id <= ? GROUP BY uid)
               ON edits.rowid = last"""
    return [
        uid
        for uid, change_id, after in state.rows(query, head.change_id)
        if change_id in undone or after != (encode_task(by_uid[uid]) if uid in by_uid else None)
    ]
