"""Applies a batch of changes to a plan, and holds it to the plan's rules."""

import re
from collections.abc import Sequence
from functools import cached_property, singledispatchmethod

from msgspec.structs import replace

from apm_errors import ApmError, Code, Notice, listing
from apm_graph.waits import cycle_through
from apm_task.domain.edit import changes, refusals, relaying, restructuring
from apm_task.domain.edit.changes import Change, ChangeResult, Fields
from apm_task.domain.edit.follow_ups import follow_up
from apm_task.domain.edit.setting import with_fields
from apm_task.domain.edit.twins import twin_notices
from apm_task.domain.plan.guidance import orphaning_notices, with_stated
from apm_task.domain.plan.limits import check_text
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.requirements import RequirementEditor
from apm_task.domain.plan.task import FIELDS, OPEN, REFERENCES, Status, Task, id_order, new_uid, nodes_of
from apm_task.domain.work import claims
from apm_task.domain.work.progress import placement_notices, status_notices
from apm_task.domain.work.readiness import unmet
from apm_task.domain.work.subtasks import check_can_end, keep_in_step, reopen_parents
from apm_text import shorten


def apply_batch(plan: Plan, batch: Sequence[Change]) -> tuple[list[ChangeResult], list[Notice]]:
    """Give a result for each change. If this raises, the caller must roll the plan back."""
    run = _Batch(plan)
    results: dict[int, ChangeResult] = {}
    trimmed = _with_related_in_brief if len(batch) > 1 else lambda result: result
    apply = run.apply  # binding it takes longer than most changes do
    # Requirements go first, so that any task may cite them.
    for position, change in sorted(enumerate(batch), key=lambda each: not isinstance(each[1], changes.PutRequirement)):
        results[position] = trimmed(apply(change))
    notices = run.finish()
    return [trimmed(_as_left(plan, results[position])) for position in range(len(batch))], notices


def _as_left(plan: Plan, result: ChangeResult) -> ChangeResult:
    related = result.related and (plan.by_uid(result.related.uid) or result.related)
    return replace(result, tasks=tuple(plan.by_uid(task.uid) or task for task in result.tasks), related=related)


def _with_related_in_brief(result: ChangeResult) -> ChangeResult:
    """Or adding n subtasks would keep n versions of their parent, and answer with it n times."""
    task = result.related
    if task is None:
        return result
    return replace(result, related=Task(task.id, task.uid, shorten(task.title, 200), status=task.status))


class _Batch:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._uids_by_ref: dict[str, str] = {}
        self._edges_to_later_tasks: list[tuple[str, str]] = []
        self._new_edges: list[tuple[str, str]] = []  # by uid, since a later change may move either end
        self._references: list[tuple[str, str, str]] = []  # a uid, a field and the task, which may come later
        self._moved_uids: list[str] = []
        self._restatused_uids: list[str] = []
        self._freed_ids: list[str] = []
        self._waiting_on_parts: list[tuple[str, str]] = []  # who waited for a deleted subtask, and its parent, by uid
        self._placed_uids: list[str] = []
        self._unkeyed_uids: list[str] = []
        self._notices: list[Notice] = []
        self._requirement_editor: RequirementEditor | None = None

    @singledispatchmethod
    def apply(self, change: Change) -> ChangeResult:
        raise TypeError(change)

    @apply.register
    def _create(self, change: changes.CreateTask) -> ChangeResult:
        if change.ref in self._uids_by_ref:
            raise ApmError(Code.INVALID_ARGUMENT, f"The ref {change.ref!r} is given twice. Give each task its own.")
        origin = change.fields.get("origin")
        existing = self._plan.by_uid(self._uids_by_origin.get(origin, "")) if origin else None
        task = existing
        if task is None:
            parent = self._parent(change.parent)
            task = restructuring.add(self._plan, Task("", self._free_uid(change.uid), ""), parent)
            if task.id in change.fields.get("dependencies", ()) and task.id not in self._uids_by_ref:
                raise ApmError(Code.TASK_NOT_FOUND, f"There is no task {task.id} to depend on. Leave it out.")
            self._set(task, {"title": "", **change.fields})
            self._placed_uids.append(task.uid)
            if origin:
                self._uids_by_origin[origin] = task.uid
            elif not change.uid:  # nothing else would show that this create is a repeat
                self._unkeyed_uids.append(task.uid)
        if change.ref:
            self._uids_by_ref[change.ref] = task.uid
        return ChangeResult(existing is None, (task,), self._plan.parent(task))

    @apply.register
    def _update(self, change: changes.UpdateTask) -> ChangeResult:
        name = self._uids_by_ref.get(change.task, change.task)
        task = claims.task_meant(self._plan, name, change.claim_id, self._notices)
        if (status := change.fields.get("status")) is not None:
            holder = self._plan.claim_on(task)
            task = claims.before_status(self._plan, task, status, change.claim_id, force=change.force)
            if status is not task.status:
                self._restatused_uids.append(task.uid)
                if status not in OPEN and not change.force:
                    check_can_end(self._plan, task, holder.agent if holder else "", 0, finishing=status is Status.DONE)
        changed = self._set(task, change.fields)
        if "plane" in change.fields:
            relaying.hand_over(self._plan, task.uid)
        return ChangeResult(changed, (task,))

    @apply.register
    def _relay(self, change: changes.RelayNote) -> ChangeResult:
        task = self._task(change.task)
        self._notices += relaying.relay(self._plan, task, change.note)
        return ChangeResult(self._plan.get(task.uid) != task)

    @apply.register
    def _change_sync_rules(self, change: changes.ChangeSyncRules) -> ChangeResult:
        return ChangeResult(relaying.change_rules(self._plan, change.add, change.remove))

    @apply.register
    def _delete(self, change: changes.DeleteTask) -> ChangeResult:
        task = self._task(change.task)
        parent = self._plan.parent(task)
        if not change.confirm and not (parent and change.drop_edges):
            refusals.check_nothing_hangs_on(self._plan, task)
        if not change.confirm and parent:
            refusals.check_no_work_in(self._plan, [task])
        if parent:
            self._waiting_on_parts += [(each.uid, parent.uid) for each in self._plan.dependents(task.id)]
        self._freed_ids += restructuring.remove(self._plan, [task])
        return ChangeResult(True, (task,), parent)

    @apply.register
    def _move(self, change: changes.MoveTask) -> ChangeResult:
        task, parent = self._task(change.task), self._parent(change.parent)
        old_parent = self._plan.parent(task)
        if parent is old_parent:
            return ChangeResult(False, (task,), parent, (task.id,))
        if parent:
            refusals.check_can_become_subtask(self._plan, task, parent)
            # The hierarchy says it from now on, and the edge would contradict that.
            self._plan.put(restructuring.with_edges_rewritten(parent, {task.id: None}))
        left = unmet(self._plan, old_parent) if old_parent else []
        if left and parent:
            message = f"What was {task.id} no longer waits for its parent's prerequisites: {listing(left)}."
            self._notices.append(Notice("DEPENDENCIES_REMOVED", message))
        elif left:  # a task of its own still needs what it needed as a subtask
            needs = dict.fromkeys((*task.dependencies, *(each for each in left if each != task.id)))
            self._plan.put(task := replace(task, dependencies=tuple(needs)))
        self._moved_uids.append(task.uid)
        self._placed_uids.append(task.uid)
        return ChangeResult(True, (restructuring.move(self._plan, task, parent),), parent or old_parent, (task.id,))

    @apply.register
    def _clear(self, change: changes.ClearSubtasks) -> ChangeResult:
        parents = [self._task(change.task)] if change.task else [task for task in self._plan.tasks if task.subtasks]
        subtasks = [subtask for parent in parents for subtask in parent.subtasks]
        if not change.confirm:
            refusals.check_no_work_in(self._plan, subtasks)
        self._freed_ids += restructuring.remove(self._plan, subtasks)
        return ChangeResult(bool(subtasks), tuple(parents))

    @apply.register
    def _add_dependency(self, change: changes.AddDependency) -> ChangeResult:
        task, prerequisite = self._task(change.task), self._task(change.depends_on)
        return ChangeResult(self._add_edge(task, prerequisite), (task,), prerequisite)

    @apply.register
    def _remove_dependency(self, change: changes.RemoveDependency) -> ChangeResult:
        task, prerequisite = self._task(change.task), self._find(change.depends_on)
        edge = prerequisite.id if prerequisite else change.depends_on
        if edge in task.dependencies:
            self._plan.put(restructuring.with_edges_rewritten(task, {edge: None}))
        return ChangeResult(edge in task.dependencies, (task,), prerequisite)

    @apply.register
    def _renumber(self, _change: changes.RenumberRepeatedIds) -> ChangeResult:
        plan = self._plan
        renumbered = []
        # Parents first: a new id for one also settles most of its subtasks.
        for top_level in (True, False):
            for task in [node for each in plan.tasks for node in ((each,) if top_level else each.subtasks)]:
                if plan.get(task.id).uid != task.uid:
                    restructuring.renumber_repeat(plan, plan.get(task.uid))
                    renumbered.append(task)
        return ChangeResult(bool(renumbered), tuple(renumbered), previous_ids=tuple(task.id for task in renumbered))

    @apply.register
    def _put_requirement(self, change: changes.PutRequirement) -> ChangeResult:
        requirement, changed = self._requirements.put(change.requirement, change.ref)
        return ChangeResult(changed, requirement=requirement)

    @apply.register
    def _name_project(self, change: changes.NameProject) -> ChangeResult:
        header = self._plan.header
        self._plan.header = replace(header, project_name=header.project_name or shorten(change.name, 500))
        return ChangeResult(self._plan.header != header)

    @apply.register
    def _put_guidance(self, change: changes.PutGuidance) -> ChangeResult:
        for each in change.stated:
            check_text(f"A {each.kind} of the brief", each.text)
        header = self._plan.header
        guidance = with_stated(header.guidance, change.origin, change.stated, only_adds=change.only_adds)
        self._plan.header = replace(header, guidance=guidance)
        self._notices += orphaning_notices(header.guidance, guidance)
        return ChangeResult(guidance != header.guidance)

    @apply.register
    def _follow_up(self, _change: changes.FollowUpRequirements) -> ChangeResult:
        self._requirements.save()
        tasks = follow_up(self._plan, self._requirements.as_found)
        return ChangeResult(bool(tasks), tuple(tasks))

    def finish(self) -> list[Notice]:
        plan = self._plan
        for uid, name in self._edges_to_later_tasks:
            if task := plan.by_uid(uid):
                self._add_edge(task, self._task(name))
        if self._requirement_editor:
            self._requirement_editor.save()
        for uid, name, target in self._references:
            if task := plan.by_uid(uid):
                plan.put(with_fields(task, {name: self._reference(task, name, target)}))
        self._refuse_new_cycle()
        self._notices += reopen_parents(plan, [*self._placed_uids, *self._restatused_uids])
        self._wait_for_replacements()
        keep_in_step(plan)
        notices = self._notices + status_notices(plan, list(filter(None, map(plan.by_uid, self._restatused_uids))))
        notices += placement_notices(plan, list(filter(None, map(plan.by_uid, self._placed_uids))))
        notices += twin_notices(plan, list(filter(None, map(plan.by_uid, self._unkeyed_uids))))
        if freed := sorted({task_id for task_id in self._freed_ids if plan.by_id(task_id)}, key=id_order):
            notices.append(
                Notice("DEPENDENCIES_REMOVED", f"These no longer wait for what was removed: {listing(freed)}.")
            )
        return notices

    def _set(self, task: Task, fields: Fields) -> bool:
        values = dict(fields)
        waiting = len(self._edges_to_later_tasks)
        if "requirements" in values:
            values["requirements"] = self._requirements.ids_of(values["requirements"], task.requirements)
        if "dependencies" in values:
            ids = (self._dependency_id(task, name) for name in values["dependencies"])
            values["dependencies"] = tuple(dict.fromkeys(filter(None, ids)))
        for name in values.keys() & REFERENCES:
            if values[name] and values[name] != getattr(task, name):
                self._references.append((task.uid, name, values[name]))
        updated = with_fields(task, values)
        if updated != task:
            self._plan.put(updated)
        return updated != task or len(self._edges_to_later_tasks) > waiting

    def _free_uid(self, wanted: str) -> str:
        if wanted and not re.fullmatch("[0-9a-f]{32}", wanted):
            raise ApmError(Code.INVALID_ARGUMENT, "A uid is 32 hexadecimal digits. Leave it out to get a new one.")
        if wanted and (holder := self._plan.by_uid(wanted)):
            raise ApmError(Code.CONFLICT, f"Task {holder.id} has that uid already.", id=holder.id)
        return wanted or new_uid()

    def _reference(self, task: Task, field: str, name: str) -> str:
        if (target := self._task(name)).uid == task.uid:
            message = f"{FIELDS[field].key} must name another task than {task.id} itself."
            raise ApmError(Code.INVALID_ARGUMENT, message)
        return target.id

    def _dependency_id(self, task: Task, name: str) -> str | None:
        if name in task.dependencies:
            return name  # it may dangle, which is no reason to refuse an edit
        if self._find(name) is None:
            self._edges_to_later_tasks.append((task.uid, name))
            return None
        prerequisite = self._task(name)
        if prerequisite.id not in task.dependencies:
            self._new_edges.append((task.uid, prerequisite.uid))
        return prerequisite.id

    def _add_edge(self, task: Task, prerequisite: Task) -> bool:
        if prerequisite.id in task.dependencies:
            return False
        self._plan.put(replace(task, dependencies=(*task.dependencies, prerequisite.id)))
        self._new_edges.append((task.uid, prerequisite.uid))
        return True

    def _refuse_new_cycle(self) -> None:
        plan = self._plan
        ends = ((plan.by_uid(uid), plan.by_uid(other)) for uid, other in self._new_edges)
        edges = [(task.id, other.id) for task, other in ends if task and other and other.id in task.dependencies]
        for task in filter(None, map(plan.by_uid, self._moved_uids)):
            edges += [(task.id, each) for each in task.dependencies]
            edges += [(each.id, task.id) for each in plan.dependents(task.id)]
        # Nothing waits for most new tasks, and following their edges could cross the whole plan.
        edges = [
            edge for edge in edges if plan.is_named(edge[0]) or plan.parent_of(edge[0]) or plan.subtasks_of(edge[0])
        ]
        if path := cycle_through(plan, edges):
            raise refusals.cycle_error(path)

    def _wait_for_replacements(self) -> None:
        """Where subtasks gave way to new ones their work is still to do, so what waited for it must not start."""
        plan, placed = self._plan, set(self._placed_uids)
        for uid, parent_uid in dict.fromkeys(self._waiting_on_parts):
            task, parent = plan.by_uid(uid), plan.by_uid(parent_uid)
            new = [each.id for each in parent.subtasks if each.uid in placed] if parent else []
            if not (task and parent and new) or task.status in (Status.DONE, Status.CANCELLED):
                continue
            wanted = new if plan.top(task).uid == parent.uid else [parent.id]
            plan.put(replace(task, dependencies=tuple(dict.fromkeys((*task.dependencies, *wanted)))))
            if cycle_through(plan, [(task.id, each) for each in wanted]):
                plan.put(task)
            else:
                self._freed_ids = [each for each in self._freed_ids if each != task.id]

    def _find(self, name: str) -> Task | None:
        return self._plan.by_uid(self._uids_by_ref.get(name, "")) or self._plan.by_id(name) or self._plan.by_uid(name)

    def _task(self, name: str) -> Task:
        return self._plan.get_one(self._uids_by_ref.get(name, name))

    def _parent(self, name: str) -> Task | None:
        parent = self._task(name) if name else None
        if parent and (top := self._plan.parent(parent)):
            message = f"{parent.id} is a subtask, and subtasks can't have their own. Add it to task {top.id} instead."
            raise ApmError(Code.INVALID_ARGUMENT, message)
        return parent

    @cached_property
    def _uids_by_origin(self) -> dict[str, str]:
        return {node.origin: node.uid for node in nodes_of(self._plan.tasks) if node.origin}

    @property
    def _requirements(self) -> RequirementEditor:
        self._requirement_editor = self._requirement_editor or RequirementEditor(self._plan)
        return self._requirement_editor
