"""Keeping a claim alive while an agent works, and noticing when it is lost."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from apm_errors import ApmError, Code
from apm_runner.application.context import Halt
from apm_runner.application.ports import Plan
from apm_runner.domain.tasks import Claim, is_signed_by

LEASE_SECONDS = 600
LOST = "The claim has ended."
GONE = (Code.CLAIM_LOST, Code.TASK_NOT_FOUND)
_LOOK_SECONDS = 1
_LAST_WORDS_SECONDS = 15  # for an agent that ended the claim itself, and has yet to say what it cost


class Holding:
    def __init__(self, plan: Plan, claim: Claim, halt: Halt) -> None:
        self._plan, self.claim, self._halt = plan, claim, halt
        self.unheard: list[str] = []  # updates that reached the runner, and so will not reach the agent

    async def renew(self) -> None:
        self.claim = await self._plan.renew(self.claim)
        self.unheard += self.claim.updates

    @contextmanager
    def kept(self) -> Iterator[None]:
        keeping = asyncio.create_task(self._keep())
        try:
            yield
        finally:
            keeping.cancel()

    async def _keep(self) -> None:
        """It looks often and renews seldom, since a renewal takes the updates that the agent's own calls would get."""
        renewed = time.time()
        while not self._halt.reason:
            await asyncio.sleep(_LOOK_SECONDS)
            task = None
            try:
                task = await self._plan.task(self.claim.task.uid)
                if not task or task.holder != self.claim.agent or time.time() - renewed > LEASE_SECONDS / 3:
                    await self.renew()
                    renewed = time.time()
            except ApmError as error:  # any other may pass, and the agent need not stop for it
                if error.code in GONE:
                    if task and (task.question or (task.is_finished and is_signed_by(task.reporter, self.claim.agent))):
                        await asyncio.sleep(_LAST_WORDS_SECONDS)
                    self._halt(LOST)
