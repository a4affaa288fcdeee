"""Plans, as the task service gives them."""

from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from cachetools import LRUCache

from apm_contracts.common.v1.common_pb2 import PlanInfo, PlanRef
from apm_contracts.task.v1 import task_pb2
from apm_contracts.task.v1.change_pb2 import (
    Change,
    IdList,
    Precondition,
    RenumberRepeatedIds,
    TaskFields,
    UpdateTask,
)
from apm_contracts.task.v1.inbox_service_pb2 import GetInboxRequest
from apm_contracts.task.v1.task_service_pb2 import (
    ApplyChangesRequest,
    ApplyChangesResponse,
    GraphNode,
    StreamGraphRequest,
)
from apm_dependency.application.fixing import Receipt, Renumbering
from apm_dependency.domain.damage import Repair
from apm_dependency.domain.graph import Node, PlanGraph, Status
from apm_dependency.domain.waits import Wait, wait_of
from apm_rpc.remedies import from_remedies

if TYPE_CHECKING:
    from apm_contracts.task.v1.inbox_service_pb2_grpc import InboxServiceAsyncStub
    from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceAsyncStub

STATUS_NUMBERS = {status: task_pb2.Status.Value(f"STATUS_{status.name}") for status in Status}
_STATUSES = {number: status for status, number in STATUS_NUMBERS.items()}

_MOST_CACHED_TASKS = 120_000
_LEAST_CACHE_COST = 1_000  # so that small plans can't pile up


class _Fetched(NamedTuple):
    revision: str
    graph: PlanGraph
    parts: dict[bytes, list[Node]]  # by the digest of the response that they came in


class GraphCache(LRUCache[tuple[str, str, str], _Fetched]):
    """Each plan's latest graph. One larger than the cache pushes out all others."""

    def __init__(self) -> None:
        super().__init__(
            _MOST_CACHED_TASKS, lambda entry: min(len(entry.graph.nodes) + _LEAST_CACHE_COST, _MOST_CACHED_TASKS)
        )


class RemotePlan:
    """One plan, for the length of one request."""

    def __init__(
        self, tasks: "TaskServiceAsyncStub", inbox: "InboxServiceAsyncStub", cache: GraphCache, ref: PlanRef
    ) -> None:
        self._tasks = tasks
        self._inbox = inbox
        self._cache = cache
        self._ref = ref
        self.info = PlanInfo()  # from the latest response

    async def graph(self) -> PlanGraph:
        # The task service is asked every time: it alone knows the revision, and who may read the plan.
        key = self._ref.project, self._ref.root, self._ref.plan
        known = self._cache.get(key) or _Fetched("", PlanGraph(()), {})
        request = StreamGraphRequest(plan=self._ref, known_revision=known.revision)
        parts: dict[bytes, list[Node]] = {}
        nodes: list[Node] = []
        unchanged = False
        async for response in self._tasks.StreamGraph(request):
            if response.HasField("info"):
                self.info.CopyFrom(response.info)
                response.ClearField("info")
            unchanged |= response.unchanged
            # A write leaves most parts as they were, and hashing one is far quicker than reading it.
            digest = sha256(response.SerializeToString()).digest()
            parts[digest] = known.parts.get(digest) or [_node(node) for node in response.nodes]
            nodes += parts[digest]
        if unchanged:
            return known.graph
        graph = PlanGraph(nodes)
        self._cache[key] = _Fetched(self.info.revision, graph, parts)
        return graph

    async def waits(self) -> dict[str, Wait]:
        items = (await self._inbox.GetInbox(GetInboxRequest(plan=self._ref))).items
        found = ((item.id, wait_of(item.kind, item.id, item.text, from_remedies(item.remedies))) for item in items)
        return {task_id: wait for task_id, wait in found if wait}

    async def change(self, request: ApplyChangesRequest) -> ApplyChangesResponse:
        request.plan.CopyFrom(self._ref)
        response = await self._tasks.ApplyChanges(request)
        self.info.CopyFrom(response.info)
        return response

    async def apply(self, repair: Repair, *, request_id: str, dry_run: bool) -> Receipt:
        changes = [
            Change(update_task=UpdateTask(id=task.uid, fields=TaskFields(dependencies=IdList(ids=names))))
            for task, names in repair.kept_edges()
        ]
        if repair.renumbers:  # last, so that a new id can't bring a dangling edge to life
            changes.append(Change(renumber_repeated_ids=RenumberRepeatedIds()))
        as_read = [
            Precondition(id=task.uid, fields=TaskFields(dependencies=IdList(ids=task.dependencies)))
            for task in repair.rests_on
        ]
        response = await self.change(
            ApplyChangesRequest(
                request_id=request_id, changes=changes, preconditions=as_read, dry_run=dry_run, action="fix"
            )
        )
        last = response.results[-1]
        moves = zip(last.previous_ids, last.tasks, strict=True) if repair.renumbers else ()
        return Receipt([Renumbering(was, task.id, task.title[:80]) for was, task in moves], response.change_id)


def _node(node: GraphNode) -> Node:
    return Node(
        node.id,
        node.uid,
        bool(node.parent_id),
        node.dependencies[:],
        _STATUSES.get(node.status, Status.PENDING),
        node.priority or task_pb2.PRIORITY_MEDIUM,
        node.complexity,
        node.title,
        node.held_by_change,
        node.usable_commit,
        node.plane_hold,
    )
