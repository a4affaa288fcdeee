"""One plan, as the task service keeps it."""

import asyncio
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from apm_contracts.common.v1.common_pb2 import PlanInfo, PlanRef
from apm_contracts.task.v1 import change_pb2, task_pb2, task_service_pb2
from apm_contracts.task.v1.change_pb2 import TaskFields
from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_errors import ApmError, Code
from apm_plane.adapters.link_codec import decode_link, encode_link
from apm_plane.domain.errors import ignoring
from apm_plane.domain.sync.fields import TWO_WAY
from apm_plane.domain.sync.rules import Rule
from apm_plane.domain.sync.tasks import Note, Task
from apm_rpc.client import Connections

_ENUM_NAMES: dict[str, dict[int, str]] = {
    "status": {number: name[7:].lower().replace("_", "-") for name, number in task_pb2.Status.items()},
    "priority": {number: name[9:].lower() if number else "" for name, number in task_pb2.Priority.items()},
}
_ENUM_NUMBERS = {field: {name: number for number, name in names.items()} for field, names in _ENUM_NAMES.items()}
_NOTE_KINDS = {number: name.removeprefix("NOTE_KIND_").lower() for name, number in task_pb2.NoteKind.items()}
_PAGE_CHARACTERS = 150_000  # small enough that other calls get a turn between pages
_MAX_READINGS = 5


class GrpcPlan:
    def __init__(self, connections: Connections, ref: PlanRef) -> None:
        self.info = PlanInfo()  # as last seen
        self._tasks = TaskServiceStub(connections.channel("task"))
        self._ref = ref
        # For preconditions, by uid: a damaged link would not be encoded as it was stored.
        self._stored_links: dict[str, task_pb2.PlaneLink] = {}

    async def read(self, *, missing_ok: bool = False) -> list[Task]:
        try:
            messages = await self._list()
        except ApmError as error:
            if missing_ok and error.code == Code.PLAN_NOT_FOUND:
                return []
            raise
        nodes = (node for top in messages for node in (top, *top.subtasks))
        # A precondition can't state a link that names no item.
        self._stored_links = {it.uid: it.plane for it in nodes if it.plane.item_id or not it.HasField("plane")}
        return await asyncio.to_thread(_flattened, messages)

    async def update(self, edits: Sequence[tuple[Task, Task]], rules: Sequence[Rule] = ()) -> None:
        request = self._request(_action(edits), rules)
        links = {now.uid: encode_link(now.link) for _, now in edits}
        for was, now in edits:
            names = [name for name in (*TWO_WAY, "labels") if getattr(was, name) != getattr(now, name)]
            request.preconditions.add(id=was.uid, fields=_fields(was, names, self._stored_links.get(was.uid)))
            for note in now.notes[len(was.notes) :]:  # first, since a reopening needs the status as it was
                kind = task_pb2.NoteKind.Value(f"NOTE_KIND_{note.kind.upper()}")
                said = task_pb2.Note(kind=kind, at=note.at, author=note.author, text=note.text)
                request.changes.add(relay_note=change_pb2.RelayNote(id=was.uid, note=said))
            fields = _fields(now, names, links[was.uid])
            # People steer from Plane, so their change of state outranks an agent's claim.
            request.changes.add(update_task=change_pb2.UpdateTask(id=was.uid, fields=fields, force=True))
            for uid in set(was.dependencies) - set(now.dependencies):
                request.changes.add(remove_dependency=change_pb2.RemoveDependency(id=was.uid, depends_on=uid))
            for uid in (uid for uid in now.dependencies if uid not in was.dependencies):
                request.changes.add(add_dependency=change_pb2.AddDependency(id=was.uid, depends_on=uid))
        await self._tasks.ApplyChanges(request)
        self._stored_links |= links

    async def add(self, tasks: Sequence[Task], rules: Sequence[Rule] = ()) -> None:
        request = self._request("sync import", rules)
        request.create_plan = True
        for task in tasks:
            fields = _fields(task, (*TWO_WAY, "labels"), encode_link(task.link))
            if task.is_epic:
                fields.type = task_pb2.TASK_TYPE_EPIC
            request.changes.add(create_task=change_pb2.CreateTask(uid=task.uid, parent_id=task.parent, fields=fields))
        await self._tasks.ApplyChanges(request)

    async def rules(self) -> list[Rule]:
        with ignoring(Code.PLAN_NOT_FOUND):
            stored = await self._tasks.GetPlan(task_service_pb2.GetPlanRequest(plan=self._ref))
            self.info = self.info if self.info.location else stored.info
            names = Rule.__dataclass_fields__
            return [Rule(**{name: getattr(each, name) for name in names}) for each in stored.sync_rules]
        return []

    async def change_rules(self, add: Sequence[Rule] = (), remove: Sequence[Rule] = ()) -> None:
        request = self._request("sync follow" if add else "sync unfollow", add, remove)
        request.create_plan = True
        await self._tasks.ApplyChanges(request)

    async def task(self, uid: str) -> task_pb2.Task:
        return (await self._tasks.GetTask(task_service_pb2.GetTaskRequest(plan=self._ref, id=uid))).task

    def _request(
        self, action: str, add: Sequence[Rule], remove: Sequence[Rule] = ()
    ) -> task_service_pb2.ApplyChangesRequest:
        request = task_service_pb2.ApplyChangesRequest(plan=self._ref, request_id=uuid.uuid4().hex, action=action)
        if add or remove:
            added, removed = ([task_pb2.SyncRule(**asdict(each)) for each in rules] for rules in (add, remove))
            request.changes.add(change_sync_rules=change_pb2.ChangeSyncRules(add=added, remove=removed))
        return request

    async def _list(self) -> list[task_pb2.Task]:
        """Pages of two revisions could name a moved task by two ids, so such a reading is made again."""
        view = task_service_pb2.TASK_VIEW_FULL
        for attempt in range(_MAX_READINGS):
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
    nodes = [(node, top if node is not top else None) for top in messages for node in (top, *top.subtasks)]
    uids = {node.id: node.uid for node, _ in reversed(nodes)}  # edges name the first holder of a repeated id
    return [_task(node, parent, uids) for node, parent in nodes]


def _task(task: task_pb2.Task, parent: task_pb2.Task | None, uids: Mapping[str, str]) -> Task:
    values: dict[str, Any] = {name: getattr(task, name) for name in TWO_WAY}
    return Task(
        task.id,
        task.uid,
        **values | {name: names[values[name]] for name, names in _ENUM_NAMES.items()},
        parent=parent.uid if parent else "",
        dependencies=tuple(uids[each] for each in task.dependencies if each in uids),
        notes=tuple(map(_note, task.notes)),
        link=decode_link(task.plane),
        labels=tuple(task.labels),
        is_epic=task.type == task_pb2.TASK_TYPE_EPIC and not parent,
        is_shelved=parent is not None and parent.status in (task_pb2.STATUS_CANCELLED, task_pb2.STATUS_DEFERRED),
        agent=task.last_attempt.agent or task.claim.agent,
        ended=task.last_attempt.ended,
    )


def _note(note: task_pb2.Note) -> Note:
    texts = note.at, note.author, note.text, note.commit, note.evidence
    return Note(_NOTE_KINDS.get(note.kind, "note"), *texts, tuple(note.awaits), note.target)


def _fields(task: Task, names: Sequence[str], link: task_pb2.PlaneLink | None) -> TaskFields:
    values: dict[str, Any] = {name: getattr(task, name) for name in names}
    values |= {name: numbers[values[name]] for name, numbers in _ENUM_NUMBERS.items() if name in values}
    if "labels" in values:
        values["labels"] = change_pb2.TextList(texts=values["labels"])
    return TaskFields(plane=link, **values)
