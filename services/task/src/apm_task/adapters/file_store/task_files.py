"""Keeps the Markdown files beside a plan up to date, rewriting only those of tasks that changed."""

from collections.abc import Iterable
from pathlib import Path

from apm_errors import Notice, remedy
from apm_task.adapters.task_markdown import marker_for, task_file_name, task_markdown
from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Task, number_in
from apm_workspace.task_files import TaskFolder


class TaskFiles:
    def __init__(self, folder: Path, plan: Plan, plan_name: str) -> None:
        self._folder = folder
        self._plan = plan
        self._plan_name = plan_name
        self._outdated: dict[str, str] = {}  # task ids by file name

    def note(self, edits: Iterable[Edit]) -> None:
        self._note_tasks(task for edit in edits for task in (edit.before, edit.after) if task)

    def note_unknown_edits(self, highest_id_before: int) -> None:
        """The plan changed before this process saw it, so any file may be out of date, and new tasks have none."""
        names = {path.name for path in self._folder.glob("task_*.md")}
        self._outdated |= dict.fromkeys(names, "")
        self._note_tasks(
            task
            for task in self._plan.tasks
            if number_in(task.id) > highest_id_before or task_file_name(task, self._plan_name) in names
        )

    def refresh(self) -> list[Notice]:
        files = TaskFolder(self._folder)
        if unowned := {name for name, task_id in self._outdated.items() if not task_id}:
            # Their tasks may have arrived since the folder was listed, which was done without the lock.
            self._note_tasks(task for task in self._plan.tasks if task_file_name(task, self._plan_name) in unowned)
        try:
            files.prepare()
            for name, task_id in self._outdated.items():
                task = self._plan.by_id(task_id)
                if task and not self._plan.parent(task):
                    files.save(name, task_markdown(task, self._plan_name))
                else:
                    files.remove(name, marker_for(self._plan_name).encode())
        except OSError as error:
            message = f"The plan was saved, but not its task files ({error.strerror})."
            return [Notice("TASK_FILES_OUTDATED", message, (remedy("generate", "write them later"),)), *files.notices()]
        self._outdated.clear()
        return files.notices()

    def _note_tasks(self, tasks: Iterable[Task]) -> None:
        self._outdated |= {task_file_name(task, self._plan_name): task.id for task in tasks}
