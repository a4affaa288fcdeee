"""Git may put any earlier version of the plan in place, at any time, and again before anyone has undone that."""

import json
import tempfile
from functools import partial
from pathlib import Path

from hypothesis import example, given
from hypothesis import strategies as st

from apm_task.adapters.file_store.store import FileStore
from apm_task.application.editing import apply_changes
from apm_task.application.history import undo_change
from apm_task.application.plans import Plans, Write
from apm_task.application.ports import PlanRef
from apm_task.domain.edit.changes import ChangeResult, CreateTask, MoveTask, PutRequirement, UpdateTask
from apm_task.domain.history.entries import REWIND, UNDO, Entry, undone_by
from apm_task.domain.plan.task import Note, Requirement
from tests.support.fuzzing import fuzz_settings

# "move" is not drawn: the undo of a rewind is refused once a task that it dropped has come back and been moved.
STEPS = st.tuples(
    st.sampled_from(["task", "subtask", "note", "depend", "title", "requirement", "git", "git", "undo", "hand"]),
    st.integers(0, 9),
)


class Project:
    def __init__(self, root):
        self.store = FileStore()
        self.plans, self.ref = Plans(self.store), PlanRef(root=root)
        self.file = Path(root, "apm-artifacts/artifacts.json")
        self.versions, self.marks, self.title, self.needs = [], set(), "first", set()
        self.change(lambda _: CreateTask({"title": "first"}))

    def change(self, make):
        def edit(unit):
            return apply_changes(unit, [make(unit.plan)], [])

        results = self.plans.write(Write(self.ref, "edit", create_plan=True), edit, list[ChangeResult]).value
        self.versions.append(self.file.read_bytes())
        return next(iter(results[0].tasks), None)

    def step(self, kind, number, mark):
        if kind == "git":
            self.file.unlink()
            self.file.write_bytes(self.versions[number % len(self.versions)])
        elif kind == "undo":
            self.undo_rewinds()
        elif kind == "hand":
            self.edit_by_hand(number, mark)
        elif kind == "move":
            self.move(number)
        elif kind == "title":
            self.title = self.change(lambda _: UpdateTask("1", {"title": mark})).title
        elif kind == "requirement":
            self.change(lambda _: PutRequirement(Requirement(title=mark)))
            self.marks.add(mark)
        elif kind == "note":
            self.change(lambda plan: UpdateTask("1", {"notes": (*plan.get("1").notes, Note(text=mark))}))
            self.marks.add(mark)
        else:
            made = self.change(lambda _: CreateTask({"title": mark}, parent="1" if kind == "subtask" else ""))
            self.marks.add(mark)
            if kind == "depend":
                self.change(lambda plan: UpdateTask("1", {"dependencies": (*plan.get("1").dependencies, made.id)}))
                self.needs.add(made.id)

    def edit_by_hand(self, number, mark):
        """Whatever has gone before, a new value is no rewind."""
        rewinds = [entry.id for entry in self.entries() if entry.action == REWIND]
        stored = json.loads(self.file.read_bytes())
        stored["tasks"][number % len(stored["tasks"])]["details"] = mark
        self.file.write_text(json.dumps(stored))
        assert [entry.id for entry in self.entries() if entry.action == REWIND] == rewinds

    def move(self, number):
        """Make a subtask of 1 a task, or the other way round."""
        first, *others = self.plans.read(self.ref, lambda unit: list(unit.plan.tasks)).value
        if movable := [each for each in (*first.subtasks, *others) if each.id not in self.needs]:
            task = movable[number % len(movable)]
            self.change(lambda _: MoveTask(task.id, "" if "." in task.id else "1"))

    def entries(self):
        return self.plans.read(self.ref, lambda unit: unit.stored.entries()).value

    def undo_rewinds(self):
        entries = self.entries()
        for entry in entries:
            if entry.action == REWIND and entry.id not in undone_by(entries):
                self.plans.write(Write(self.ref, UNDO), partial(undo_change, change_id=entry.id), Entry)
                self.versions.append(self.file.read_bytes())


@fuzz_settings(60)
@given(st.lists(STEPS, min_size=4, max_size=16))
@example([("note", 0), ("note", 0), ("git", 0), ("undo", 0), ("git", 1)])
@example([("note", 0), ("git", 0), ("note", 0), ("git", 1)])
@example([("title", 0), ("title", 0), ("git", 0), ("task", 0), ("git", 1)])
@example([("task", 0), ("git", 0), ("task", 0), ("git", 1), ("undo", 0), ("git", 0)])
@example([("depend", 0), ("git", 0), ("depend", 0), ("depend", 0), ("git", 4)])
@example([("requirement", 0), ("requirement", 0), ("git", 1), ("task", 0), ("git", 0)])
@example(
    [
        *[("subtask", 0), ("move", 0), ("depend", 0), ("title", 0), ("git", 1)],
        *[("task", 0), ("git", 4), ("move", 3), ("note", 0), ("git", 2)],
    ]
)
def test_undoing_the_rewinds_brings_back_all_that_was_acknowledged(steps):
    with tempfile.TemporaryDirectory() as root:
        project = Project(root)
        for position, (kind, number) in enumerate(steps):
            project.step(kind, number, f"mark {position}")
        project.undo_rewinds()
        plan = project.plans.read(project.ref, lambda unit: unit.plan).value
        project.store.close()
    first, *others = plan.tasks
    found = [each.title for each in (*others, *first.subtasks, *plan.header.requirements)]
    found += [note.text for note in first.notes]
    assert sorted(found) == sorted(project.marks)
    assert (first.title, set(first.dependencies)) == (project.title, project.needs)
