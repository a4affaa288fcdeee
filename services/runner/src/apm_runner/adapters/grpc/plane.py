"""The Plane items of the tasks in hand, through the bridge, which alone has the key."""

import math
import time

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.plane.v1.sync_service_pb2 import RefreshTaskRequest
from apm_contracts.plane.v1.sync_service_pb2_grpc import SyncServiceStub
from apm_contracts.task.v1.task_pb2 import PlaneLink, Task
from apm_errors import ApmError, Code
from apm_rpc.client import Connections
from apm_text import shorten

_SECONDS = 10
_REST_SECONDS = 30  # after a failure, so that an outage does not slow every step


class PlaneItems:
    """Whatever goes wrong, the run goes on."""

    def __init__(self, connections: Connections, ref: PlanRef) -> None:
        self.warnings: list[str] = []
        self._connections, self._ref = connections, ref
        self._links: dict[str, PlaneLink] = {}  # by uid
        self._resting_until = 0.0

    def saw(self, task: Task) -> None:
        if task.plane.item_id:
            self._links[task.uid] = PlaneLink(workspace=task.plane.workspace, key=task.plane.key)
        else:
            self._links.pop(task.uid, None)

    async def read(self, uid: str, *, just_claimed: bool = False) -> bool:
        """Say whether the plan now has what Plane does."""
        return await self._refresh(uid, "read", just_claimed=just_claimed)

    async def read_before_landing(self, uid: str) -> None:
        """A landing can't be taken back, so an earlier failure does not spare this one."""
        if self._resting_until < math.inf:
            self._resting_until = 0.0
        await self.read(uid)

    async def send(self, uid: str) -> None:
        await self._refresh(uid, "updated", send=True)

    async def _refresh(self, uid: str, what: str, **how: bool) -> bool:
        if (link := self._links.get(uid)) is None or time.monotonic() < self._resting_until:
            return False
        request = RefreshTaskRequest(plan=self._ref, slug=link.workspace, id=uid, **how)
        try:
            await SyncServiceStub(self._connections.channel("plane-bridge")).RefreshTask(request, timeout=_SECONDS)
        except ApmError as error:
            self._resting_until = math.inf if error.code == Code.NOT_CONFIGURED else time.monotonic() + _REST_SECONDS
            key = shorten(link.key, 40)
            is_slow = error.code == Code.DEADLINE_EXCEEDED
            cause = f"Plane, or a sync that was running, took over {_SECONDS} s." if is_slow else error.message
            self.warnings.append(f"{key} was not {what} in Plane, and the run goes on. {cause}")
            return False
        return True
