"""The task service's use cases over one store, as one replica has them."""

import time
from functools import partial

from apm_task.adapters.plan_format.document import read_plan, write_plan
from apm_task.application import history, working
from apm_task.application.editing import apply_changes
from apm_task.application.plans import Plans, Write
from apm_task.domain.edit.changes import ChangeResult, CreateTask, UpdateTask
from apm_task.domain.history.entries import UNDO, Entry, Owner
from apm_task.domain.work.filters import TaskFilter


class UseCases:
    def __init__(self, store, ref, clock=time.time):
        self.store = store
        self.ref = ref
        self.plans = Plans(store, clock)

    def read(self, look):
        return self.plans.read(self.ref, look).value

    def write(self, edit, outcome=None, action="edit", **options):
        return self.plans.write(
            Write(self.ref, action, "test", **{"create_plan": True, "owner": Owner(connection="test")} | options),
            edit,
            outcome,
        )

    def apply(self, *changes, **options):
        return self.write(lambda unit: apply_changes(unit, changes, ()), list[ChangeResult], **options)

    def create(self, *titles, **options):
        return self.apply(*(CreateTask({"title": title}) for title in titles), **options)

    def update(self, task_id, **fields):
        return self.apply(UpdateTask(task_id, fields))

    def claim(self, agent="a", claim_id="", **options):
        take = partial(working.claim, agent=agent, name="", wanted=TaskFilter(), lease_seconds=0, claim_id=claim_id)
        return self.write(take, working.Outcome, "claim", **options).value

    def undo(self, change_id=0):
        return self.write(partial(history.undo_change, change_id=change_id), Entry, UNDO)

    def load(self, content):
        """Make the plan that of a file."""
        document = read_plan(content, "artifacts.json")

        def replace(unit):
            unit.plan.replace_tasks(document.tasks)
            unit.plan.header, unit.plan.counters = document.header, unit.plan.counters.at_least(document.counters)

        return self.write(replace)

    def titles(self):
        return self.read(lambda unit: [task.title for task in unit.plan.tasks])

    def document(self):
        return self.read(lambda unit: write_plan(unit.plan.tasks, unit.plan.header, unit.plan.counters))

    def claims(self):
        return self.read(lambda unit: dict(unit.plan.claims))

    def entries(self):
        return self.read(lambda unit: list(unit.stored.entries()))

    def revision(self):
        return self.read(lambda unit: unit.stored.revision)
