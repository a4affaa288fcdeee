"""Notices when something outside, such as git, takes acknowledged changes out of the plan's file."""

import time

from msgspec.structs import replace

from apm_errors import Notice
from apm_task.adapters.file_store.local_state import Head, LocalState
from apm_task.adapters.file_store.plan_file import PlanFile
from apm_task.adapters.file_store.rewind_queries import acknowledged, open_rewinds, parts_of
from apm_task.application.ports import Commit
from apm_task.domain.delta import Delta
from apm_task.domain.history import REWIND, UNDO, Entry, entry_for
from apm_task.domain.rewind import dropped_changes, is_back, is_missed, keep_subtask_ids_used

_WARNS_FOR_CHANGES = 50  # a rewind that people work on from was meant
_OUTSIDE = "outside AgentPM"


class Rewinds:
    def __init__(self, file: PlanFile, state: LocalState) -> None:
        self.unrecorded: dict[int, Commit] = {}  # by id. Reads write nothing, so these wait for the next write.
        self._file = file
        self._state = state

    def look(self, head: Head) -> None:
        """Compare the plan with the history, unless the file is as AgentPM last wrote it."""
        self.unrecorded = {}
        if not head.change_id or head.wrote(self._file.stamp.signature):
            return
        plan = self._file.plan
        past = acknowledged(self._state, head, plan.tasks)
        keep_subtask_ids_used(plan, past)
        plan.accept()
        loss = self._file.loss_of_whole_file() or dropped_changes(plan, past)
        if loss.changes_plan:
            self._note(head, loss, entry_for(loss, at=time.time(), actor=_OUTSIDE, action=REWIND))
            past.add(loss)
        # One that git has itself taken back counts as undone, so that to lose the same work again is a new rewind.
        for rewind in open_rewinds(self._state):
            if all(is_back(plan, part) for part in parts_of(self._state, rewind.id)):
                past.add(undoing := past.undoing(self._state.delta_of(rewind.id)))
                summary = "what it dropped is back"
                self._note(head, undoing, Entry(0, time.time(), _OUTSIDE, UNDO, summary, rewind.task_ids, rewind.id))

    def _note(self, head: Head, delta: Delta, entry: Entry) -> None:
        change_id = head.change_id + len(self.unrecorded) + 1
        self.unrecorded[change_id] = Commit(delta, replace(entry, id=change_id), "", b"")

    def unrecorded_entries(self) -> list[Entry]:
        """Newest first."""
        return [commit.entry for commit in reversed(self.unrecorded.values()) if commit.entry]

    def notices(self) -> list[Notice]:
        """Warn of each recent rewind whose changes have not come back."""
        missed = [entry for entry in self.unrecorded_entries() if entry.action == REWIND] + [
            entry
            for entry in open_rewinds(self._state, _WARNS_FOR_CHANGES)
            if any(is_missed(self._file.plan, part) for part in parts_of(self._state, entry.id))
        ]
        return [
            Notice(
                "PLAN_REWOUND",
                f"Something outside AgentPM, such as git stash or checkout, dropped acknowledged changes "
                f"({entry.summary}). If that was not meant, apm_plan undo with changeId {entry.id} brings them back.",
            )
            for entry in missed
        ]
