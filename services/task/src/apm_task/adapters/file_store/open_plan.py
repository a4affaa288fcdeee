"""One plan of the file store: its file, its local state, and the write that changes both."""

import sqlite3
import time
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from apm_errors import ApmError, Code, Notice
from apm_task.adapters.file_store.local_state import LocalState
from apm_task.adapters.file_store.plan_file import PlanFile
from apm_task.adapters.task_markdown import marker_for, task_file_name, task_markdown
from apm_task.application.ports import Commit, OvertakenError, Receipt
from apm_task.domain.delta import Delta
from apm_task.domain.history import REWIND, Entry, entry_for
from apm_task.domain.plan import Plan
from apm_task.domain.rewind import dropped_changes, is_missed, keep_subtask_ids_used
from apm_task.domain.task import Task, number_in
from apm_workspace.files import reporting_write_failure
from apm_workspace.layout import DEFAULT_PLAN, LAST_WRITTEN, PlanLocation
from apm_workspace.task_files import TaskFolder

_WARNS_FOR_CHANGES = 50  # a rewind that people work on from was meant


class FilePlan:
    def __init__(self, where: PlanLocation, name: str, location: str = "") -> None:
        self.where = where
        self.location = location or str(where.plan_file)
        self.revision = ""
        self._name = name
        self._file = PlanFile(where.plan_file, where.state_dir / LAST_WRITTEN)
        self._state = LocalState(where.state_dir / "state.db")
        self._state_version: object = None
        self._unrecorded_rewind: Commit | None = None  # reads write nothing, so it waits for the next write
        self._mended_rewinds: set[int] = set()
        self._lasting_notices: list[Notice] = []
        self._call_notices: list[Notice] = []
        self._outdated_files: dict[str, str] = {}  # task ids by file name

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
            if self._unrecorded_rewind is None:
                return

    def require_file(self, root: str) -> None:
        if not self._file.stamp.signature:
            remedy = "Make one with apm_project_brief_create, apm_plan import or apm_task_modify create."
            if self._unrecorded_rewind:
                remedy = (
                    "It was there before (PLAN_REWOUND), and apm_plan undo brings it back. "
                    f"To forget it instead, delete {self.where.state_dir}."
                )
            elif not self._name and (Path(root) / DEFAULT_PLAN).is_file():
                remedy = f"This checkout's {DEFAULT_PLAN} is not the shared plan: apm_plan import copies it there."
            raise ApmError(
                Code.PLAN_NOT_FOUND, f"There is no plan at {self.location}. {remedy}", tasksPath=self.location
            )

    def notices(self) -> list[Notice]:
        return [*self._lasting_notices, *self._call_notices]

    def entries(self) -> Sequence[Entry]:
        return [*self._unrecorded_entries(), *self._state.entries()]

    def delta_of(self, change_id: int) -> Delta:
        if self._unrecorded_rewind and change_id == self._unrecorded_entries()[0].id:
            return self._unrecorded_rewind.delta
        return self._state.delta_of(change_id)

    def changes_to(self, name: str) -> set[int]:
        edits = self._unrecorded_rewind.delta.edits if self._unrecorded_rewind else ()
        rewound = any(name in (edit.task.uid, edit.task.id) for edit in edits)
        return self._state.changes_to(name) | {entry.id for entry in self._unrecorded_entries() if rewound}

    def receipt(self, request_id: str) -> Receipt | None:
        return self._state.receipt(request_id)

    def commit(self, commit: Commit) -> int:
        commits = [*filter(None, [self._unrecorded_rewind]), commit]
        if commit.delta.changes_plan or self._unrecorded_rewind:
            change_id = self._commit_with_file(commits)
        else:
            signature = self._state.head().signature
            change_id = self._state.record(commits, signature, self.plan.counters)
            self._confirm(signature)
        self.plan.accept()
        self._unrecorded_rewind = None
        self._moved_on()
        if not commit.skip_task_files:
            self._note_outdated(edit[:2] for edit in commit.delta.edits)
            self._refresh_task_files()
        return change_id

    def close(self) -> None:
        self._state.close()

    def _commit_with_file(self, commits: list[Commit]) -> int:
        with reporting_write_failure(self._file.path):
            self._file.keep_copy_if_in_another_form(self.where.state_dir / "backups")
            with self._file.next_version() as (temporary, signature):
                change_id = self._state.record(commits, signature, self.plan.counters)
                try:
                    if not self._file.is_current():
                        raise OvertakenError
                    self._file.replace_with(temporary, signature)
                except BaseException:
                    self._state.settle(None)
                    raise
        self._confirm(signature)
        return change_id

    def _confirm(self, signature: str) -> None:
        with suppress(sqlite3.Error):  # the write stands, and the next one confirms it
            self._state.settle(signature)

    def _load(self) -> None:
        stamp, data = self._file.read()
        head = self._state.head()
        written_by_us = head.wrote(stamp.signature)
        was_loaded = bool(self._file.stamp.signature)
        changed = self._file.load(stamp, data, written_by_us=written_by_us)
        if was_loaded and not written_by_us:
            self._note_outdated(changed)
        elif head.change_id and not written_by_us:
            # It changed before this process saw it, so any task file may be out of date, and new tasks have none.
            names = {path.name for path in self._file.path.parent.glob("task_*.md")}
            self._outdated_files |= dict.fromkeys(names, "")
            self._note_outdated(
                [task]
                for task in self.plan.tasks
                if number_in(task.id) > head.counters.task or task_file_name(task, self._name) in names
            )

    def _catch_up(self) -> None:
        head, plan = self._state.head(), self.plan
        plan.claims = self._state.claims()
        plan.counters = plan.counters.at_least(head.counters)
        plan.accept()
        self._unrecorded_rewind = None
        if head.change_id and not head.wrote(self._file.stamp.signature):
            past, headers = self._state.acknowledged(head)
            keep_subtask_ids_used(plan, past)
            plan.accept()
            loss = self._file.loss_of_whole_file() or dropped_changes(plan, past, headers)
            if loss.changes_plan:
                entry = entry_for(loss, at=time.time(), actor="outside AgentPM", action=REWIND)
                self._unrecorded_rewind = Commit(loss, replace(entry, id=head.change_id + 1), "", b"")
        self._moved_on()

    def _unrecorded_entries(self) -> list[Entry]:
        return [self._unrecorded_rewind.entry] if self._unrecorded_rewind and self._unrecorded_rewind.entry else []

    def _moved_on(self) -> None:
        self.revision = uuid.uuid4().hex
        recorded = [entry for entry in self._state.rewinds(_WARNS_FOR_CHANGES) if entry.id not in self._mended_rewinds]
        self._mended_rewinds |= {
            each.id for each in recorded if not is_missed(self.plan, self._state.delta_of(each.id))
        }
        self._lasting_notices = [
            Notice(
                "PLAN_REWOUND",
                f"Something outside AgentPM, such as git stash or checkout, dropped acknowledged changes "
                f"({entry.summary}). If that was not meant, apm_plan undo with changeId {entry.id} brings them back.",
            )
            for entry in (*self._unrecorded_entries(), *recorded)
            if entry.id not in self._mended_rewinds
        ]

    def _note_outdated(self, changed: Iterable[Sequence[Task | None]]) -> None:
        for versions in changed:
            for task in filter(None, versions):
                self._outdated_files[task_file_name(task, self._name)] = task.id

    def _refresh_task_files(self) -> None:
        files = TaskFolder(self._file.path.parent)
        try:
            files.prepare()
            for name, task_id in self._outdated_files.items():
                task = self.plan.by_id(task_id)
                if task and not self.plan.parent(task):
                    files.save(name, task_markdown(task, self._name))
                else:
                    files.remove(name, marker_for(self._name).encode())
            self._outdated_files.clear()
        except OSError as error:
            message = f"The plan was saved, but not its task files ({error.strerror}). Run apm_task_generate later."
            self._call_notices.append(Notice("TASK_FILES_OUTDATED", message))
        self._call_notices += files.notices()
