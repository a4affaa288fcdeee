"""Gives the domain what it takes to notice a rewind of the plan's file, and keeps its findings for the next write."""

import time

from msgspec.structs import replace

from apm_errors import Notice
from apm_task.adapters import records
from apm_task.adapters.file_store.local_state import Head, LocalState
from apm_task.adapters.file_store.plan_file import PlanFile
from apm_task.adapters.plan_format.tasks import encode_task
from apm_task.application.ports import Commit
from apm_task.domain.history.entries import Entry
from apm_task.domain.history.rewind import Acknowledged, changes_from_outside, keep_subtask_ids_used
from apm_task.domain.history.settling import held_tasks, rewind_notices, taken_back, unsettled
from apm_task.domain.plan.delta import Delta

_EDITS_OF = "SELECT change_id, action, before, after FROM edits WHERE uid = ? AND change_id <= ? ORDER BY change_id"
_HEADERS = (
    "SELECT id, action, header_before, header_after FROM changes WHERE header_after NOT NULL AND id <= ? ORDER BY id"
)


class Rewinds:
    def __init__(self, file: PlanFile, state: LocalState) -> None:
        self.unrecorded: dict[int, Commit] = {}  # by id. Reads write nothing, so these wait for the next write.
        self._file = file
        self._state = state
        self._taken_back: dict[Entry, list[str]] = {}

    def look(self, head: Head) -> None:
        """Compare the plan with the history, unless the file is as AgentPM last wrote it."""
        self.unrecorded = {}
        signature = self._file.stamp.signature
        if head.wrote(signature) if head.change_id else signature:  # one that was only read can be lost too
            return
        plan, entries = self._file.plan, self._state.entries()
        recorded = self._acknowledged(head, entries)
        keep_subtask_ids_used(plan, recorded)
        plan.accept()
        standing = ((entry, self._state.delta_of(entry.id)) for entry in unsettled(entries))
        found = changes_from_outside(plan, recorded, self._file.loss_of_whole_file(), standing, time.time())
        for change_id, (delta, entry) in enumerate(found, head.change_id + 1):
            self.unrecorded[change_id] = Commit(delta, replace(entry, id=change_id), "", b"")

    def unrecorded_entries(self) -> list[Entry]:
        """Newest first."""
        return [commit.entry for commit in reversed(self.unrecorded.values()) if commit.entry]

    def delta_of(self, change_id: int) -> Delta:
        unrecorded = self.unrecorded.get(change_id)
        return unrecorded.delta if unrecorded else self._state.delta_of(change_id)

    def hold(self) -> list[Notice]:
        """Tell the plan which tasks the unsettled rewinds hold, and give the warning."""
        plan, known = self._file.plan, self._taken_back
        standing = unsettled([*self.unrecorded_entries(), *self._state.entries_on_rewinds()])
        self._taken_back = {
            entry: known[entry] if entry in known else list(taken_back(self.delta_of(entry.id))) for entry in standing
        }
        plan.held = held_tasks(plan, self._taken_back)
        return rewind_notices(plan, standing)

    def _acknowledged(self, head: Head, entries: list[Entry]) -> Acknowledged:
        recorded = Acknowledged(entries, head.forgotten_up_to)
        present = {task.uid: task for task in self._file.plan.tasks}
        for uid, last_change, latest in self._state.latest_versions(head):
            if last_change not in recorded.undone and latest == (encode_task(present[uid]) if uid in present else None):
                continue  # as nearly all are
            for change_id, action, before, after in self._state.rows(_EDITS_OF, uid, head.change_id):
                edit = records.edit_of(before, latest if change_id == last_change else after, None)
                recorded.recall(recorded.tasks[uid], change_id, action, edit.before, edit.after)
        for change_id, action, *sides in self._state.rows(_HEADERS, head.change_id):
            if headers := records.headers_of(*sides):
                recorded.recall(recorded.header, change_id, action, *headers)
        return recorded
