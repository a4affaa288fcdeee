"""A plan's requirements: editing them, and how far each is served."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from apm_errors import ApmError, Code, listing
from apm_task.domain.plan.limits import check_text
from apm_task.domain.plan.old_work import FOLLOW_UP_ORIGIN, follows_up, is_current, is_finished, old_work
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Requirement, Status, Task, TaskType


class RequirementEditor:
    """Holds a batch's edits of the requirements, until `save`."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._requirements = list(plan.header.requirements)
        self.as_found = {each.id: each for each in self._requirements}
        self._by_id = {each.id: position for position, each in enumerate(self._requirements)}
        self._by_origin = {each.origin: position for position, each in enumerate(self._requirements) if each.origin}
        self._ids_by_ref: dict[str, str] = {}

    def put(self, given: Requirement, ref: str) -> tuple[Requirement, bool]:
        """Give the requirement as it now is, and whether that is a change."""
        for name in ("title", "text", "origin"):
            check_text(f"A requirement's {name}", getattr(given, name))
        position = self._by_id[self._id_of(given.id)] if given.id else self._by_origin.get(given.origin)
        if position is None:
            position, old = len(self._requirements), None
            new = replace(given, id=self._plan.next_requirement_id())
            self._requirements.append(new)
        else:
            old = self._requirements[position]
            new = self._requirements[position] = replace(
                given, id=old.id, extra=old.extra, first_wording=old.first_wording
            )
        self._by_id[new.id] = position
        if new.origin:
            self._by_origin[new.origin] = position
        if ref:
            self._ids_by_ref[ref] = new.id
        return new, new != old

    def ids_of(self, names: Iterable[str], cited_already: Iterable[str]) -> tuple[str, ...]:
        kept = set(cited_already)
        return tuple(dict.fromkeys(name if name in kept else self._id_of(name) for name in names))

    def save(self) -> None:
        self._plan.header = replace(self._plan.header, requirements=tuple(self._requirements))

    def _id_of(self, name: str) -> str:
        if name not in self._ids_by_ref and name not in self._by_id:
            message = f"There is no requirement {name}. The plan has: {listing(self._by_id) or 'none'}."
            raise ApmError(Code.INVALID_ARGUMENT, message)
        return self._ids_by_ref.get(name, name)


class Served(Struct, frozen=True):
    requirement: Requirement
    tasks: list[Task]
    done_count: int  # without old work
    old_work: list[Task]
    follow_ups: list[Task]  # that are not done yet

    @property
    def lacks_follow_up(self) -> bool:
        return bool(self.old_work) and not self.follow_ups

    @property
    def task_ids(self) -> list[str]:
        return [task.id for task in self.tasks]


class Coverage(Struct, frozen=True):
    served: list[Served]
    retired: list[Served]
    untraced: list[str]  # the top-level tasks that serve no live requirement


def coverage(plan: Plan) -> Coverage:
    live = {each.id: each for each in plan.header.requirements if not each.retired}
    serving = defaultdict(list)
    untraced = []
    for task in plan.tasks:
        if task.status is Status.CANCELLED:
            continue
        # Subtasks that cite a requirement say more exactly how far it is than their parent does.
        citing = [
            (cited, each)
            for each in task.subtasks
            if each.status is not Status.CANCELLED
            for cited in each.requirements
        ]
        through_subtasks = {cited for cited, _ in citing}
        citing += [(cited, task) for cited in task.requirements if cited not in through_subtasks]
        for cited, node in citing:
            serving[cited].append(node)
        if not any(cited in live for cited, _ in citing):
            untraced.append(task.id)
    retired = [Served(each, serving[each.id], 0, [], []) for each in plan.header.requirements if each.retired]
    return Coverage([_served(plan, each, serving[name]) for name, each in live.items()], retired, untraced)


def _served(plan: Plan, requirement: Requirement, tasks: list[Task]) -> Served:
    old = {node.uid: node for node in old_work(plan, requirement, tasks)}
    follow_ups = [
        top
        for top in {top.uid: top for top in map(plan.top, tasks)}.values()
        if top.status is not Status.DONE and follows_up(top, requirement)
        if is_current(top, requirement) or (top.origin.startswith(FOLLOW_UP_ORIGIN) and not is_finished(plan, top))
    ]
    # Whoever goes on with a task that has old steps is told of the change, and answers for them. Nobody holds an epic.
    unfinished = (plan.top(node) for node in tasks if not is_finished(plan, node))
    going_on = {top.uid for top in unfinished if top.type is not TaskType.EPIC}
    if all(plan.top(node).uid in going_on and len(plan.top(node).requirements) == 1 for node in old.values()):
        follow_ups += {top.uid: top for top in map(plan.top, old.values()) if top not in follow_ups}.values()
    done_count = sum(plan.is_done(node.id) for node in tasks if node.uid not in old)
    return Served(requirement, tasks, done_count, list(old.values()), follow_ups)
