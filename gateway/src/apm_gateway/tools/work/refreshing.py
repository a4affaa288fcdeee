"""The work loop syncs the item of the task at hand, so that nobody has to remember to."""

import asyncio
import time

from apm_contracts.task.v1.task_pb2 import Task
from apm_errors import ApmError
from apm_gateway.toolkit.call import Call
from apm_gateway.tools.common.operations import seconds_from
from apm_gateway.tools.plane.bridge import is_configured
from apm_text import shorten

_DEFAULT_SECONDS = 2
_FOR_PLANE = 0.9  # the share of those seconds: the rest is for the call's own work


class Refresh:
    """The time that one call may spend on Plane. Whatever goes wrong, the call goes on."""

    def __init__(self, call: Call) -> None:
        self._seconds = seconds_from("APM_REFRESH_SECONDS", _DEFAULT_SECONDS) if is_configured() else 0
        self.is_on = self._seconds > 0
        self._call = call
        self._left = self._seconds * _FOR_PLANE

    def applies_to(self, task: Task) -> bool:
        return self.is_on and bool(task.plane.item_id)

    async def read(self, task: Task, *, just_claimed: bool = False) -> bool:
        """Say whether the plan now has what Plane does."""
        if not self.applies_to(task):
            return False
        if cause := await self._run(task, just_claimed=just_claimed):
            self.is_on = False
            message = f"{shorten(task.plane.key, 40)} was not read, so this may miss what people changed there. {cause}"
            self._call.warn("PLANE_NOT_READ", message)
        return not cause

    async def send(self, task: Task) -> None:
        if self.applies_to(task) and (cause := await self._run(task, send=True)):
            message = f"{shorten(task.plane.key, 40)} may not show this until the next sync. {cause}"
            self._call.warn("PLANE_NOT_UPDATED", message)

    async def _run(self, task: Task, **how: bool) -> str:
        """Give the cause of a failure."""
        from apm_contracts.plane.v1 import sync_service_pb2 as pb  # most plans never need it

        request = pb.RefreshTaskRequest(plan=self._call.plan, slug=task.plane.workspace, id=task.uid, **how)
        began = time.monotonic()
        try:
            async with asyncio.timeout(self._left):
                await self._call.rpc(pb.RefreshTaskResponse)(request)
        except TimeoutError:
            return f"Plane, its rate limit or another sync took over {self._seconds:g} s."
        except ApmError as error:
            return shorten(error.message, 200)
        finally:
            self._left -= time.monotonic() - began
        return ""
