"""The port that operations are kept behind."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Protocol

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.operations.v1.operation_pb2 import Operation

KEPT_FOR = timedelta(days=30)
WELL_FORMED_ID = re.compile(r"[a-z0-9-]{1,80}")  # a caller's id must not become a path, or hold a NUL


class Lease(Protocol):
    """The right to run one operation. It ends by itself if its holder dies."""

    @property
    def checkpoints(self) -> Mapping[str, bytes]:
        """What earlier runs with the same key left."""

    async def save(self, operation: Operation) -> None: ...

    async def save_checkpoint(self, name: str, content: bytes) -> None: ...

    async def release(self, *, keep_checkpoints: bool) -> None: ...


class OperationStore(Protocol):
    async def begin(self, plan: PlanRef, key: str, operation: Operation) -> Lease | Operation:
        """Store a new operation and lease it, in one step. If one with this key is running, give that instead."""

    async def get(self, plan: PlanRef, operation_id: str) -> Operation | None:
        """Give an operation. One that is stored as running, but that nobody leases, has `interrupted` set."""
