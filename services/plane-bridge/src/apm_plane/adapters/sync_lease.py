"""The right to sync a plan, which one caller has at a time. Plane's check for a repeated external id is not atomic.

It is a lease of the operations' store, so it holds across processes and ends when its holder dies.
"""

import asyncio
import hashlib
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.operations.v1.operation_pb2 import STATE_RUNNING, Operation
from apm_operations.store import Lease, OperationStore
from apm_plane.application.sync.journal import refuse_newer_journal
from apm_plane.application.sync.ports import Journal, Progress
from apm_workspace.layout import DEFAULT_PLAN

_JOURNAL = "journal"
_POLL_SECONDS = 0.1


class SyncLeases:
    def __init__(self, store: OperationStore, *, reuses_ids: bool) -> None:
        """`reuses_ids` is for a store that allows it, where a watch would otherwise leave files for every round."""
        self._store = store
        self._reuses_ids = reuses_ids

    @asynccontextmanager
    async def holding(self, plan: PlanRef, progress: Progress) -> AsyncIterator[Journal]:
        key = "sync-" + hashlib.sha256((plan.plan or DEFAULT_PLAN).encode()).hexdigest()[:24]
        record = Operation(id=key if self._reuses_ids else f"{key}-{secrets.token_hex(6)}", state=STATE_RUNNING)
        while isinstance(lease := await self._store.begin(plan, key, record), Operation):
            progress(0, "Waiting for another sync of this plan to end")
            await asyncio.sleep(_POLL_SECONDS)
        try:
            journal = _Checkpoint(lease)
            refuse_newer_journal(journal.read())
            yield journal
        finally:
            await lease.release(keep_checkpoints=True)


class _Checkpoint:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._content = lease.checkpoints.get(_JOURNAL, b"")

    def read(self) -> bytes:
        return self._content

    async def write(self, content: bytes) -> None:
        await self._lease.save_checkpoint(_JOURNAL, content)
        self._content = content
