"""A plan's requirements: editing them, and how far each is served."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from apm_errors import ApmError, Code, listing
from apm_task.domain.plan.limits import check_text
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Requirement, Status


class RequirementEditor:
    """Holds a batch's edits of the requirements, until `save`."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._requirements = list(plan.header.requirements)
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
            new = self._requirements[position] = replace(given, id=old.id, extra=old.extra)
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


@dataclass(frozen=True)
class Served:
    requirement: Requirement
    task_ids: list[str]
    done_count: int


def coverage(plan: Plan) -> tuple[list[Served], list[str]]:
    """Give each live requirement with the tasks that serve it, and the top-level tasks that serve none."""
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
            serving[cited].append(node.id)
        if not any(cited in live for cited, _ in citing):
            untraced.append(task.id)
    return [Served(each, serving[name], sum(map(plan.is_done, serving[name]))) for name, each in live.items()], untraced
