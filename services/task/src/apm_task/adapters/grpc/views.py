"""Less than the whole of each task, for lists and for the graph."""

from collections.abc import Mapping

from apm_contracts.task.v1 import task_pb2
from apm_contracts.task.v1 import task_service_pb2 as pb
from apm_task.adapters.grpc.messages import NUMBERS, ROW_FIELDS, row_message, task_message
from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.field import Kind
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import SHOWN_FIELDS, Claim, Task
from apm_task.domain.work.holds import hold_on
from apm_task.domain.work.landing import deciding, usable_commit

_ROW_CHARACTERS = 80  # about what the keys and short fields of a task take in JSON


class View:
    def __init__(self, view: pb.TaskView.ValueType, *, with_subtasks: bool) -> None:
        self._is_full = view not in (pb.TASK_VIEW_ROW, pb.TASK_VIEW_SUMMARY)
        self._names = [*ROW_FIELDS, "description"] if view == pb.TASK_VIEW_SUMMARY else ROW_FIELDS
        shown = [field for field in SHOWN_FIELDS if self._is_full or field.name in self._names]
        self._texts = [field.name for field in shown if field.kind in (Kind.LINE, Kind.TEXT)]
        self._lists = [field.name for field in shown if field.kind is Kind.LIST]
        self._has_subtasks = with_subtasks or self._is_full

    def size(self, task: Task) -> int:
        size = _ROW_CHARACTERS
        for name in self._texts:
            size += len(getattr(task, name))
        for name in self._lists:
            size += sum(map(len, getattr(task, name)))
        if self._is_full:
            size += sum(len(text) for _, text in task.extra)
            size += sum(len(note.text) + len(note.evidence) for note in task.notes)
        return size + sum(map(self.size, task.subtasks)) if self._has_subtasks else size

    def message(self, task: Task, claims: Mapping[str, Claim]) -> task_pb2.Task:
        claim = claims.get(task.uid)
        if self._is_full:
            return task_message(task, claim, claims)
        message = row_message(task, claim, self._names)
        if task.plane:
            message.plane.key = task.plane.key
        if self._has_subtasks:
            message.subtasks.extend(self.message(each, claims) for each in task.subtasks)
        return message


class GraphParts:
    """The graph's nodes as they were last sent. A write leaves most parts as they were."""

    def __init__(self, _plan: Plan) -> None:
        self._sent: dict[int, tuple[list[Task], Mapping[str, int], bytes]] = {}

    def changed(self, edit: Edit) -> None:
        if edit.after is None:  # the later parts shift, and the last may go
            self._sent = {}

    def known(self, number: int, tasks: list[Task], held: Mapping[str, int]) -> bytes | None:
        """Parts are made outside the plan's lock, so only its own tasks can tell whether one still holds."""
        sent = self._sent.get(number)
        return sent[2] if sent and sent[:2] == (tasks, held) else None

    def make(self, number: int, tasks: list[Task], held: Mapping[str, int]) -> bytes:
        encoded = _nodes(tasks, held).SerializeToString()
        self._sent[number] = tasks, held, encoded
        return encoded


def _nodes(tasks: list[Task], held: Mapping[str, int]) -> pb.StreamGraphResponse:
    response = pb.StreamGraphResponse()
    add = response.nodes.add
    for task in tasks:
        for node in task.with_subtasks():
            decider = deciding(task, node)
            add(
                id=node.id,
                uid=node.uid,
                parent_id="" if node is task else task.id,
                dependencies=node.dependencies,
                status=NUMBERS["status"][decider.status],
                priority=NUMBERS["priority"].get(node.priority),
                complexity=node.complexity,
                title=node.title[:80],
                held_by_change=held.get(task.uid),
                usable_commit=usable_commit(decider) or None,
                plane_hold=hold_on(task, node) or None,
            )
    return response
