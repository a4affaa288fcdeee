"""One plan, as the task service keeps it."""

import asyncio
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from apm_contracts.common.v1.common_pb2 import PlanInfo, PlanRef
from apm_contracts.task.v1 import change_pb2, task_pb2, task_service_pb2
from apm_contracts.task.v1.change_pb2 import Change, TaskFields
from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_errors import ApmError, Code
from apm_plane.domain.sync.tasks import Baseline, Completion, Link, Task
from apm_rpc.client import Connections

_STATUSES = {number: name[7:].lower().replace("_", "-") for name, number in task_pb2.Status.items()}
_PRIORITIES = {number: name[9:].lower() if number else "" for name, number in task_pb2.Priority.items()}
_NUMBERS: dict[str, dict[str, int]] = {
    "status": {name: n for n, name in _STATUSES.items()},
    "priority": {name: n for n, name in _PRIORITIES.items()},
}
_CONTENT = ("title", "description", "status", "priority")
_PAGE_CHARACTERS = 150_000  # small enough that other calls get a turn between pages
_MOST_READINGS = 5


class GrpcPlan:
    def __init__(self, connections: Connections, ref: PlanRef) -> None:
        self.info = PlanInfo()  # as last seen
        self._tasks = TaskServiceStub(connections.channel("task"))
        self._ref = ref
        self._without_item: set[str] = set()  # the uids of tasks with a link that names no item, and so is none

    async def read(self, *, missing_ok: bool = False) -> list[Task]:
        try:
            messages = await self._list()
        except ApmError as error:
            if missing_ok and error.code == Code.PLAN_NOT_FOUND:
                return []
            raise
        nodes = (node for top in messages for node in (top, *top.subtasks))
        self._without_item = {node.uid for node in nodes if node.HasField("plane") and not node.plane.item_id}
        return await asyncio.to_thread(_flattened, messages)

    async def update(self, edits: Sequence[tuple[Task, Task]]) -> None:
        request = self._request(_action(edits))
        for was, now in edits:
            names = [name for name in _CONTENT if getattr(was, name) != getattr(now, name)]
            precondition = request.preconditions.add(id=was.uid, fields=_fields(was, names))
            if not was.link and was.uid in self._without_item:
                precondition.fields.ClearField("plane")
            # People steer from Plane, so their change of state outranks an agent's claim.
            request.changes.add(update_task=change_pb2.UpdateTask(id=was.uid, fields=_fields(now, names), force=True))
            for uid in set(was.dependencies) - set(now.dependencies):
                request.changes.add(remove_dependency=change_pb2.RemoveDependency(id=was.uid, depends_on=uid))
            for uid in (uid for uid in now.dependencies if uid not in was.dependencies):
                request.changes.add(add_dependency=change_pb2.AddDependency(id=was.uid, depends_on=uid))
        await self._tasks.ApplyChanges(request)

    async def add(self, tasks: Sequence[Task]) -> list[str]:
        request = self._request("sync import")
        request.create_plan = True
        request.changes.extend(
            Change(create_task=change_pb2.CreateTask(ref=it.uid, parent_id=it.parent, fields=_fields(it, _CONTENT)))
            for it in tasks
        )
        return [result.tasks[0].uid for result in (await self._tasks.ApplyChanges(request)).results]

    async def task(self, uid: str) -> task_pb2.Task:
        return (await self._tasks.GetTask(task_service_pb2.GetTaskRequest(plan=self._ref, id=uid))).task

    def _request(self, action: str) -> task_service_pb2.ApplyChangesRequest:
        return task_service_pb2.ApplyChangesRequest(plan=self._ref, request_id=uuid.uuid4().hex, action=action)

    async def _list(self) -> list[task_pb2.Task]:
        """Pages of two revisions could name a moved task by two ids, so such a reading is made again."""
        view = task_service_pb2.TASK_VIEW_FULL
        for attempt in range(_MOST_READINGS):
            size = 0 if attempt else _PAGE_CHARACTERS
            request = task_service_pb2.ListTasksRequest(plan=self._ref, view=view, max_characters=size)
            pages = [await self._tasks.ListTasks(request)]
            while pages[-1].next_page_token:
                request.page_token = pages[-1].next_page_token
                pages.append(await self._tasks.ListTasks(request))
            if pages[0].info.revision == pages[-1].info.revision:
                break
        self.info = pages[0].info
        return [task for page in pages for task in page.tasks]


def _action(edits: Sequence[tuple[Task, Task]]) -> str:
    """Name a write for the history. Undo passes over "sync links", since it never removes a link or a baseline."""
    if any(replace(was, link=now.link) != now for was, now in edits):
        return "sync"
    return "sync links" if all(now.link for _, now in edits) else "sync unlink"


def _flattened(messages: Sequence[task_pb2.Task]) -> list[Task]:
    nodes = [(node, top.uid if node is not top else "") for top in messages for node in (top, *top.subtasks)]
    uids = {node.id: node.uid for node, _ in reversed(nodes)}  # edges name the first holder of a repeated id
    return [_task(node, parent, uids) for node, parent in nodes]


def _task(task: task_pb2.Task, parent: str, uids: Mapping[str, str]) -> Task:
    reports = (note for note in task.notes if note.kind == task_pb2.NOTE_KIND_COMPLETION)
    return Task(
        task.id,
        task.uid,
        task.title,
        task.description,
        _STATUSES[task.status],
        _PRIORITIES[task.priority],
        parent,
        tuple(uids[each] for each in task.dependencies if each in uids),
        tuple(Completion(note.at, note.author, note.text, note.commit, note.evidence) for note in reports),
        task.claim.agent,
        _link(task.plane),
    )


def _link(link: task_pb2.PlaneLink) -> Link | None:
    baselines = {name: Baseline(each.local, each.remote) for name, each in link.baselines.items()}
    return Link(link.workspace, link.project_id, link.item_id, link.key, link.url, baselines) if link.item_id else None


def _fields(task: Task, names: Sequence[str]) -> TaskFields:
    values: dict[str, Any] = {name: getattr(task, name) for name in names}
    values |= {name: numbers[values[name]] for name, numbers in _NUMBERS.items() if name in values}
    return TaskFields(plane=_link_message(task.link), **values)


def _link_message(link: Link | None) -> task_pb2.PlaneLink:
    if link is None:
        return task_pb2.PlaneLink()
    baselines = {
        name: task_pb2.Baseline(local=local, remote=remote) for name, (local, remote) in link.baselines.items()
    }
    return task_pb2.PlaneLink(
        workspace=link.workspace,
        project_id=link.project_id,
        item_id=link.item_id,
        key=link.key,
        url=link.url,
        baselines=baselines,
    )
