"""One plan of the file store: its file, its local state, and the write that changes both."""

import sqlite3
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from apm_errors import ApmError, Code, Notice, remedy
from apm_task.adapters.file_store.local_state import LocalState
from apm_task.adapters.file_store.plan_file import PlanFile
from apm_task.adapters.file_store.rewinds import Rewinds
from apm_task.adapters.file_store.task_files import TaskFiles
from apm_task.application.ports import Commit, OvertakenError, Receipt
from apm_task.domain.history.entries import Entry
from apm_task.domain.history.settling import ways_to_settle
from apm_task.domain.plan.delta import Delta
from apm_task.domain.plan.plan import Plan
from apm_workspace import live_plan
from apm_workspace.files import reporting_write_failure
from apm_workspace.ignoring import keep_ignored
from apm_workspace.layout import DEFAULT_PLAN, LAST_WRITTEN, PlanLocation


class FilePlan:
    def __init__(self, where: PlanLocation, path: Path, name: str, location: str = "") -> None:
        """`path` is the plan's usual place, except while git has put an old copy there."""
        self.where, self.path = where, path
        self.location = location or str(where.plan_file)
        self.revision = ""
        self._name = name
        self._file = PlanFile(path, where.state_dir / LAST_WRITTEN)
        self._state = LocalState(where.state_dir / "state.db")
        self._state_version: object = None
        self._rewinds = Rewinds(self._file, self._state)
        self._task_files = TaskFiles(where.plan_file.parent, self.plan, name)
        self._lasting_notices: list[Notice] = []
        self._call_notices: list[Notice] = []
        self._is_ignored = False

    @property
    def plan(self) -> Plan:
        return self._file.plan

    def refresh(self, *, locked: bool) -> None:
        """Catch up with other processes and editors."""
        self._call_notices = []
        try:
            self._state.connect(create=locked)
        except sqlite3.Error:
            if locked:  # a read can do without, as it must in a read-only folder
                raise
        if locked and self._state.head().pending:
            self._state.settle(self._file.stamp_on_disk().signature)
            self._state_version = None  # which counts only other processes' writes
        # The two are read one after the other, so go round until both have held still.
        for _ in range(5):
            file_is_current, state_version = self._file.is_current(), self._state.version()
            if file_is_current and state_version == self._state_version:
                return
            if not file_is_current:
                self._load()
            self._catch_up()
            self._state_version = state_version
            if not self._rewinds.unrecorded:
                return

    def is_displaced(self) -> bool:
        """Tell whether git has changed branch since this file was chosen, so that what was loaded is not the plan."""
        return not self._file.is_ours and (live_plan.is_displaced(self.where, self.path) or not self._file.is_current())

    def require_file(self, root: str) -> None:
        if self._file.stamp.signature:
            return
        error = ApmError(Code.PLAN_NOT_FOUND, f"There is no plan at {self.location}.", tasksPath=self.location)
        if self._rewinds.unrecorded:
            raise error.adding("It was there before (PLAN_REWOUND).", *ways_to_settle(min(self._rewinds.unrecorded)))
        if not self._name and (Path(root) / DEFAULT_PLAN).is_file():
            copy = remedy("import", "copy it there", input=DEFAULT_PLAN)
            raise error.adding(f"This checkout's {DEFAULT_PLAN} is not the shared plan.", copy)
        purpose = "make one"
        raise error.adding("", remedy("plan", purpose), remedy("import", purpose), remedy("add", purpose))

    def notices(self) -> list[Notice]:
        return [*self._lasting_notices, *live_plan.notices(self.where, self.path), *self._call_notices]

    def entries(self) -> Sequence[Entry]:
        return [*self._rewinds.unrecorded_entries(), *self._state.entries()]

    def delta_of(self, change_id: int) -> Delta:
        return self._rewinds.delta_of(change_id)

    def changes_to(self, name: str) -> set[int]:
        return self._state.changes_to(name) | {
            change_id
            for change_id, commit in self._rewinds.unrecorded.items()
            if any(name in (edit.task.uid, edit.task.id) for edit in commit.delta.edits)
        }

    def receipt(self, request_id: str) -> Receipt | None:
        return self._state.receipt(request_id)

    def commit(self, commit: Commit) -> int:
        if commit.delta.changes_plan or self._rewinds.unrecorded:
            change_id = self._commit_with_file([*self._rewinds.unrecorded.values(), commit])
        else:
            change_id = self._state.record_alone(commit, self.plan.counters)
        self.plan.accept()
        self._rewinds.unrecorded = {}
        self._moved_on()
        if not commit.skip_task_files:
            self._task_files.note(commit.delta.edits)
            self._call_notices += self._task_files.refresh()
        return change_id

    def close(self) -> None:
        self._state.close()

    def _commit_with_file(self, commits: list[Commit]) -> int:
        was_missing = not self._file.stamp.signature
        if was_missing or not self._is_ignored:
            keep_ignored(self.where)
            self._is_ignored = True
        with reporting_write_failure(self._file.path):
            self._file.keep_copy_if_in_another_form(self.where.state_dir / "backups")
            with self._file.next_version() as draft:
                change_id = self._state.record(commits, draft.signature, self.plan.counters)
                try:
                    draft.sync()
                    live_plan.wait_for_git(self.where)
                    if not self._file.replace_with(draft):
                        raise OvertakenError
                except BaseException:
                    self._state.settle(None)
                    raise
        with suppress(sqlite3.Error):  # the write stands, and the next one confirms it
            self._state.settle(draft.signature)
        if was_missing and (entry := commits[-1].entry) and entry.undoes:
            live_plan.restore_brief(self.where)
        return change_id

    def _load(self) -> None:
        stamp, data = self._file.read()
        head = self._state.head()
        written_by_us = head.wrote(stamp.signature)
        was_loaded = bool(self._file.stamp.signature)
        edits = self._file.load(stamp, data, written_by_us=written_by_us)
        if was_loaded and not written_by_us:
            self._task_files.note(edits)
        elif head.change_id and not written_by_us:
            self._task_files.note_unknown_edits(head.counters.task)

    def _catch_up(self) -> None:
        head, plan = self._state.head(), self.plan
        plan.claims = self._state.claims()
        plan.counters = plan.counters.at_least(head.counters)
        plan.accept()
        self._rewinds.look(head)
        if not self._rewinds.unrecorded:
            self._file.keep_outside_edit(lambda: live_plan.is_live(self.where, self.path))
        self._moved_on()

    def _moved_on(self) -> None:
        self.revision = uuid.uuid4().hex
        self._lasting_notices = self._rewinds.hold()
