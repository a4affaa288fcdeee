"""Runs operations in the background, and answers questions about them."""

import asyncio
import hashlib
import logging
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from copy import deepcopy
from typing import Any

from google.protobuf.message import Message

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.operations.v1.operation_pb2 import (
    STATE_COMPLETED,
    STATE_FAILED,
    STATE_RUNNING,
    Operation,
    OperationQuery,
)
from apm_errors import ApmError, Code
from apm_operations import Run
from apm_operations.failures import from_failure, to_failure
from apm_operations.sharing import short_turns
from apm_operations.store import Lease, OperationStore
from apm_text import shorten

log = logging.getLogger(__name__)

Work = Callable[[Run], Awaitable[Message]]

_POLL_SECONDS = 0.2  # for an operation that another process runs
_LONGEST_WAIT_SECONDS = 30
_GRACE_SECONDS = 1
_LONGEST_TURN_SECONDS = 300
_PREVIEW = "-preview"
_INTERRUPTED = "The server stopped before this was finished. Repeat the call: it goes on from what was finished."


class Operations:
    def __init__(self, store: OperationStore, id_prefix: str) -> None:
        self._store = store
        self._id_prefix = id_prefix
        self._runs: dict[str, _Run] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(
        self, plan: PlanRef, kind: str, request: Message, work: Work, *, preview: bool = False
    ) -> Operation:
        """Start the work, unless an equal request is running, in any process: then give that one's operation.

        Leave out of `request` whatever may differ between repeats of one call. A preview keeps its checkpoints, for the
        real run of the same request to use.
        """
        operation = _new_operation(self._id_prefix, kind, preview)
        # A caller that gives up half-way must not leave a lease with no runner.
        return await asyncio.shield(self._begin(plan, _key(kind, request), operation, work))

    async def start_checked(
        self,
        plan: PlanRef,
        kind: str,
        request: Message,
        checks: Awaitable[Work | Message],
        seconds: float,
        *,
        preview: bool = False,
    ) -> Operation:
        """Start the work that the checks give. If they fail within `seconds`, raise their error and store nothing.

        Nor is anything stored if by then they give the result itself. Slower checks go on within the operation.
        """
        operation = _new_operation(self._id_prefix, kind, preview)
        checking = asyncio.ensure_future(checks)
        checking.add_done_callback(lambda _: checking.cancelled() or checking.exception())  # nobody may be left to ask

        async def work(run: Run) -> Message:
            if not checking.done():
                await run.report(0, "Reading the request and the plan")
            checked = await checking
            return checked if isinstance(checked, Message) else await checked(run)

        async def begin() -> Operation:
            try:
                return await self._begin(plan, _key(kind, request), operation, work)
            finally:
                if operation.id not in self._runs:
                    checking.cancel()

        try:
            with short_turns():
                await asyncio.wait([checking], timeout=seconds)
        except asyncio.CancelledError:
            checking.cancel()
            raise
        if checking.done() and isinstance(result := checking.result(), Message):
            _complete(operation, result)
            return operation
        return await asyncio.shield(begin())

    async def get(self, query: OperationQuery) -> Operation:
        deadline = time.monotonic() + min(query.wait.ToNanoseconds() / 1e9, _LONGEST_WAIT_SECONDS)
        while True:
            run = self._runs.get(query.id)
            here = run if run and run.is_in_project(query.plan) else None
            operation = deepcopy(here.operation) if here else await self._stored(query)
            left = deadline - time.monotonic()
            if operation.state != STATE_RUNNING or operation.update_time != query.seen_update_time or left <= 0:
                return operation
            with suppress(TimeoutError):
                async with asyncio.timeout(left):
                    await (here.changed.wait() if here else asyncio.sleep(_POLL_SECONDS))

    async def result_of(self, plan: PlanRef, operation: Operation) -> bytes:
        """Wait for an operation to end, and give its encoded result or raise its error."""
        while operation.state == STATE_RUNNING:
            query = OperationQuery(plan=plan, id=operation.id, seen_update_time=operation.update_time)
            query.wait.FromSeconds(_LONGEST_WAIT_SECONDS)
            operation = await self.get(query)
        if operation.state != STATE_COMPLETED:
            raise from_failure(operation.failure)
        return operation.result.value

    async def close(self) -> None:
        """Let short work finish, and record the rest as interrupted."""
        if self._tasks:
            _, unfinished = await asyncio.wait(self._tasks, timeout=_GRACE_SECONDS)
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)

    async def _begin(self, plan: PlanRef, key: str, operation: Operation, work: Work) -> Operation:
        lease = await self._store.begin(plan, key, operation)
        if isinstance(lease, Operation):
            if lease.kind != operation.kind:
                message = f"{lease.id} is running this request as a {lease.kind}. Try again when it has ended."
                raise ApmError(Code.OPERATION_RUNNING, message, operationId=lease.id)
            return lease
        run = self._runs[operation.id] = _Run(plan, deepcopy(operation), lease, self._store)
        task = asyncio.create_task(self._carry_out(run, work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return operation

    async def _carry_out(self, run: "_Run", work: Work) -> None:
        ending = Operation()
        try:
            with short_turns():
                _complete(ending, await work(run))
        except ApmError as error:
            _fail(ending, error)
        except asyncio.CancelledError:
            _interrupt(ending)
        except Exception as error:
            log.exception("%s failed", run.operation.id)
            message = f"The operation met an unexpected {type(error).__name__}. Please report it, with the log."
            _fail(ending, ApmError(Code.INTERNAL, message))
        if await run.end(ending):  # otherwise this process, at least, still knows how it ended
            del self._runs[run.operation.id]

    async def _stored(self, query: OperationQuery) -> Operation:
        operation = await self._store.get(query.plan, query.id)
        if operation is None:
            message = f"This project has no operation {shorten(query.id, 100)!r}. Check operationId and projectRoot."
            raise ApmError(Code.OPERATION_NOT_FOUND, message)
        if operation.interrupted and operation.state == STATE_RUNNING:
            _interrupt(operation)
            operation.complete_time.CopyFrom(operation.update_time)
        return operation


class _Run:
    def __init__(self, plan: PlanRef, operation: Operation, lease: Lease, store: OperationStore) -> None:
        self.operation = operation
        self.changed = asyncio.Event()
        self._plan = plan
        self._lease = lease
        self._store = store
        self._checkpoints = dict(lease.checkpoints)
        self._saving = asyncio.Lock()

    def is_in_project(self, plan: PlanRef) -> bool:
        return (plan.root, plan.project) == (self._plan.root, self._plan.project)

    async def report(self, percent: float, message: str) -> None:
        progress = max(self.operation.progress, min(int(percent), 99))
        if (progress, message) != (self.operation.progress, self.operation.message):
            self.operation.progress, self.operation.message = progress, message
            self.operation.update_time.GetCurrentTime()
            self._announce()
            async with self._saving:
                await self._lease.save(deepcopy(self.operation))

    def recall(self, name: str) -> bytes | None:
        return self._checkpoints.get(name)

    async def remember(self, name: str, content: bytes) -> None:
        await self._lease.save_checkpoint(name, content)
        self._checkpoints[name] = content

    @asynccontextmanager
    async def alone(self, name: str) -> AsyncIterator[None]:
        # A store leases each key to one holder at a time, and frees it if that one dies.
        key = hashlib.sha256(f"alone {name}".encode()).hexdigest()[:32]
        turn = Operation(id=f"turn-{secrets.token_hex(6)}", kind="turn", state=STATE_RUNNING)
        deadline = time.monotonic() + _LONGEST_TURN_SECONDS
        while isinstance(lease := await self._store.begin(self._plan, key, turn), Operation):
            if time.monotonic() > deadline:
                raise ApmError(Code.BUSY, "Another operation is changing this plan and seems stuck. Try again.")
            await asyncio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            await lease.release(keep_checkpoints=False)

    async def end(self, final: Operation) -> bool:
        """Give whether the ending was stored. Nobody hears of it until a repeat of the call would start afresh."""
        rest: Any = deepcopy(self.operation)
        for field, _ in final.ListFields():
            rest.ClearField(field.name)
        final.MergeFrom(rest)  # the other way round would copy a large result three times
        final.update_time.GetCurrentTime()
        final.complete_time.CopyFrom(final.update_time)
        try:
            async with self._saving:
                await self._lease.save(final)
        except ApmError as error:
            log.warning("The end of %s was not stored: %s", final.id, error.message)
            return False
        finally:
            await self._lease.release(keep_checkpoints=final.state != STATE_COMPLETED or final.kind.endswith(_PREVIEW))
            self.operation = final
            self._announce()
        return True

    def _announce(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()


def _key(kind: str, request: Message) -> str:
    return hashlib.sha256(kind.encode() + request.SerializeToString(deterministic=True)).hexdigest()[:32]


def _new_operation(id_prefix: str, kind: str, preview: bool) -> Operation:
    operation = Operation(id=id_prefix + secrets.token_hex(6), state=STATE_RUNNING, message="Starting")
    operation.kind = kind + _PREVIEW if preview else kind
    operation.create_time.GetCurrentTime()
    operation.update_time.CopyFrom(operation.create_time)
    return operation


def _complete(operation: Operation, result: Message) -> None:
    operation.state, operation.progress, operation.message = STATE_COMPLETED, 100, "Completed"
    operation.result.Pack(result)


def _fail(operation: Operation, error: ApmError) -> None:
    operation.state, operation.message = STATE_FAILED, error.message
    operation.failure.CopyFrom(to_failure(error))


def _interrupt(operation: Operation) -> None:
    _fail(operation, ApmError(Code.OPERATION_FAILED, _INTERRUPTED, interrupted=True))
    operation.interrupted = True
