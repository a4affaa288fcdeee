"""Notices when something outside, such as git, takes acknowledged changes out of the plan's file."""

import time

from msgspec.structs import replace

from apm_errors import Notice
from apm_task.adapters.file_store.local_state import Head, LocalState
from apm_task.adapters.file_store.plan_file import PlanFile
from apm_task.application.ports import Commit
from apm_task.domain.history import REWIND, Entry, entry_for
from apm_task.domain.rewind import dropped_changes, is_missed, keep_subtask_ids_used

_WARNS_FOR_CHANGES = 50  # a rewind that people work on from was meant


class Rewinds:
    def __init__(self, file: PlanFile, state: LocalState) -> None:
        self.unrecorded: Commit | None = None  # reads write nothing, so it waits for the next write
        self._file = file
        self._state = state
        self._mended: set[int] = set()

    def look(self, head: Head) -> None:
        """Compare the plan with the history, unless the file is as AgentPM last wrote it."""
        self.unrecorded = None
        if not head.change_id or head.wrote(self._file.stamp.signature):
            return
        plan = self._file.plan
        past = self._state.acknowledged(head)
        keep_subtask_ids_used(plan, past)
        plan.accept()
        loss = self._file.loss_of_whole_file() or dropped_changes(plan, past)
        if loss.changes_plan:
            entry = entry_for(loss, at=time.time(), actor="outside AgentPM", action=REWIND)
            self.unrecorded = Commit(loss, replace(entry, id=head.change_id + 1), "", b"")

    def unrecorded_entries(self) -> list[Entry]:
        return [self.unrecorded.entry] if self.unrecorded and self.unrecorded.entry else []

    def notices(self) -> list[Notice]:
        """Warn of each recent rewind whose changes have not come back."""
        recorded = [entry for entry in self._state.rewinds(_WARNS_FOR_CHANGES) if entry.id not in self._mended]
        self._mended |= {each.id for each in recorded if not is_missed(self._file.plan, self._state.delta_of(each.id))}
        return [
            Notice(
                "PLAN_REWOUND",
                f"Something outside AgentPM, such as git stash or checkout, dropped acknowledged changes "
                f"({entry.summary}). If that was not meant, apm_plan undo with changeId {entry.id} brings them back.",
            )
            for entry in (*self.unrecorded_entries(), *recorded)
            if entry.id not in self._mended
        ]
