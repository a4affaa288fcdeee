"""SyncService over gRPC."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.operations.v1.operation_pb2 import Operation
from apm_contracts.plane.v1 import sync_service_pb2 as pb
from apm_errors import ApmError, invalid
from apm_operations import Run
from apm_operations.failures import to_failure
from apm_operations.runner import Operations
from apm_plane.adapters.grpc_plan import GrpcPlan
from apm_plane.adapters.sync_lease import SyncLeases
from apm_plane.adapters.sync_messages import result_message, rule_message
from apm_plane.adapters.workspaces import Workspaces
from apm_plane.application.directory import Directory
from apm_plane.application.sync import following, linking
from apm_plane.application.sync.context import Ports, Scope
from apm_plane.application.sync.importing import import_item
from apm_plane.application.sync.ports import Progress
from apm_plane.application.sync.syncing import Outcome, refresh
from apm_plane.application.sync.watching import Watch, workspaces_of
from apm_plane.domain.keys import parse_address
from apm_plane.domain.sync import edges, states
from apm_plane.domain.sync.fields import FIELDS, Side
from apm_plane.domain.sync.rules import FOLLOW, Rule
from apm_rpc.client import Connections

Work = Callable[[Ports], Awaitable[Outcome]]

_SIDES: dict[int, Side] = {pb.SIDE_LOCAL: "local", pb.SIDE_PLANE: "plane"}
_CONFLICTING = (*FIELDS, edges.FIELD)
_PREVIEW = "plane-preview"
_WATCH_RESERVE = 20  # of Plane's usual 60 requests a minute
_REPORT_SECONDS = 0.3
_SEND_SECONDS = 15
_NAMING_SECONDS = 5


@dataclass
class SyncServicer:
    _workspaces: Workspaces
    _connections: Connections
    _operations: Operations
    _leases: SyncLeases
    _sending: set[asyncio.Task[pb.SyncResult]] = field(default_factory=set)
    _woken: asyncio.Event = field(default_factory=asyncio.Event)

    async def PreviewSync(self, request: pb.PreviewSyncRequest, _context: object) -> pb.PreviewSyncResponse:
        work = partial(following.sync_and_follow, scope=_scope(request.scope))
        return pb.PreviewSyncResponse(operation=await self._start(_PREVIEW, request, work))

    async def ApplySync(self, request: pb.ApplySyncRequest, _context: object) -> pb.ApplySyncResponse:
        work = partial(following.sync_and_follow, scope=_scope(request.scope))
        return pb.ApplySyncResponse(operation=await self._start("plane-sync", request, work))

    async def WatchSync(self, request: pb.WatchSyncRequest, _context: object) -> AsyncIterator[pb.WatchSyncResponse]:
        watch = Watch(_scope(request.scope), request.pause_seconds)
        slug = await self._workspace_once_used(request, watch) if request.only_if_used else request.slug
        while True:
            woken = self._woken
            directory = self._workspaces.open(slug, reserve=_WATCH_RESERVE)
            try:
                result = await self._execute(request.plan, directory, watch.sync, lambda _percent, _message: None)
                response = pb.WatchSyncResponse(result=result)
            except ApmError as error:
                if not watch.should_retry(error):
                    raise
                response = pb.WatchSyncResponse(failure=to_failure(error))
            yield response
            await asyncio.sleep(watch.least_pause_seconds)
            with suppress(TimeoutError):
                await asyncio.wait_for(woken.wait(), watch.pause_seconds - watch.least_pause_seconds)

    async def WakeWatches(self, _request: pb.WakeWatchesRequest, _context: object) -> pb.WakeWatchesResponse:
        self._woken.set()
        self._woken = asyncio.Event()
        return pb.WakeWatchesResponse()

    async def _workspace_once_used(self, request: pb.WatchSyncRequest, watch: Watch) -> str:
        plan = GrpcPlan(self._connections, request.plan)
        while True:
            if used := await workspaces_of(plan):
                return request.slug or ("" if self._workspaces.settings.workspace in used else min(used))
            await asyncio.sleep(watch.pause_seconds)

    async def LinkTask(self, request: pb.LinkTaskRequest, _context: object) -> pb.LinkTaskResponse:
        keep = _keep(request.keep, "") if request.keep else {}
        work = partial(linking.link, task_id=request.id, target=parse_address(request.key).target, keep=keep)
        return pb.LinkTaskResponse(operation=await self._start("plane-link", request, work))

    async def UnlinkTask(self, request: pb.UnlinkTaskRequest, _context: object) -> pb.UnlinkTaskResponse:
        work = partial(linking.unlink, task_id=request.id, key=request.key)
        return pb.UnlinkTaskResponse(operation=await self._start("plane-unlink", request, work))

    async def ImportItem(self, request: pb.ImportItemRequest, _context: object) -> pb.ImportItemResponse:
        work = partial(import_item, target=parse_address(request.key).target)
        return pb.ImportItemResponse(operation=await self._start("plane-import", request, work))

    async def ResolveConflicts(
        self, request: pb.ResolveConflictsRequest, _context: object
    ) -> pb.ResolveConflictsResponse:
        work = partial(linking.resolve, task_id=request.id, key=request.key, keep=_keep(request.keep, request.field))
        return pb.ResolveConflictsResponse(operation=await self._start("plane-resolution", request, work))

    async def FollowItems(self, request: pb.FollowItemsRequest, _context: object) -> pb.FollowItemsResponse:
        terms = following.Terms(*(getattr(request, name).strip() for name in following.Terms._fields))
        work, kind = partial(following.follow, terms=terms), "plane-follow" if request.confirm else _PREVIEW
        return pb.FollowItemsResponse(operation=await self._start(kind, request, work))

    async def UnfollowItems(self, request: pb.UnfollowItemsRequest, _context: object) -> pb.UnfollowItemsResponse:
        gone = await following.unfollow(GrpcPlan(self._connections, request.plan), request.id.strip())
        return pb.UnfollowItemsResponse(rule=await self._shown(gone))

    async def ListFollowRules(self, request: pb.ListFollowRulesRequest, _context: object) -> pb.ListFollowRulesResponse:
        rules = [rule for rule in await GrpcPlan(self._connections, request.plan).rules() if rule.kind == FOLLOW]
        return pb.ListFollowRulesResponse(rules=await asyncio.gather(*map(self._shown, rules)))

    async def _shown(self, rule: Rule) -> pb.FollowRule:
        with suppress(ApmError, TimeoutError):  # the stored names will do
            async with asyncio.timeout(_NAMING_SECONDS):
                rule = await following.as_named_now(self._workspaces.open(rule.workspace), rule)
        return rule_message(rule)

    async def RefreshTask(self, request: pb.RefreshTaskRequest, _context: object) -> pb.RefreshTaskResponse:
        step: Literal["read", "send"] = "send" if request.send else "read"
        work = partial(refresh, task_id=request.id, step=step, is_just_claimed=request.just_claimed)
        working = self._execute(request.plan, self._workspaces.open(request.slug), work, lambda _at, _message: None)
        if not request.send:
            return pb.RefreshTaskResponse(result=await working)
        sending = asyncio.create_task(asyncio.wait_for(working, _SEND_SECONDS))
        self._sending.add(sending)
        sending.add_done_callback(self._sent)
        return pb.RefreshTaskResponse(result=await asyncio.shield(sending))

    def _sent(self, sending: asyncio.Task[pb.SyncResult]) -> None:
        self._sending.discard(sending)
        _ = sending.cancelled() or sending.exception()  # its caller may have stopped waiting

    async def aclose(self) -> None:
        """The journal has whatever this cuts short."""
        for sending in self._sending:
            sending.cancel()
        await asyncio.gather(*self._sending, return_exceptions=True)

    async def GetOperation(self, request: pb.GetOperationRequest, _context: object) -> pb.GetOperationResponse:
        return pb.GetOperationResponse(operation=await self._operations.get(request.query))

    async def _start(self, kind: str, request: Any, work: Work) -> Operation:
        directory = self._workspaces.open(request.slug, getattr(request, "key", ""))

        async def run(operation: Run) -> pb.SyncResult:
            latest = (0.0, "Starting")

            def note(percent: float, message: str) -> None:
                nonlocal latest
                latest = percent, message

            working = asyncio.create_task(self._execute(request.plan, directory, work, note, kind == _PREVIEW))
            try:
                while not (await asyncio.wait([working], timeout=_REPORT_SECONDS))[0]:
                    wait = math.ceil(directory.plane.seconds_to_wait() / 5) * 5
                    await operation.report(latest[0], latest[1] + f" (rate limit: {wait} s to wait)" * bool(wait))
                return working.result()
            finally:
                working.cancel()
                await asyncio.wait([working])

        return await self._operations.start(request.plan, kind, request, run)

    async def _execute(
        self, ref: PlanRef, directory: Directory, work: Work, progress: Progress, is_preview: bool = False
    ) -> pb.SyncResult:
        plan = GrpcPlan(self._connections, ref)
        state_names = states.chosen_names(self._workspaces.settings.sync_states)
        async with nullcontext() if is_preview else self._leases.holding(ref, progress) as journal:
            outcome = await work(Ports(plan, directory, journal, state_names, progress))
        result = result_message(outcome)
        result.info.CopyFrom(plan.info)
        if outcome.subject:
            result.task.CopyFrom(await plan.task(outcome.subject))
        return result


def _scope(scope: pb.SyncScope) -> Scope:
    return Scope(scope.project.strip(), list(scope.ids), full=scope.full)


def _keep(side: int, field: str) -> dict[str, Side]:
    if side not in _SIDES:
        raise invalid("keep", "must be local or plane.")
    if field and field not in _CONFLICTING:
        raise invalid("field", f"must be one of {', '.join(_CONFLICTING)}.")
    return dict.fromkeys([field] if field else _CONFLICTING, _SIDES[side])
