"""Repairing a plan that others may be editing."""

import asyncio
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from apm_dependency.domain.damage import Repair, plan_repair
from apm_dependency.domain.graph import PlanGraph
from apm_errors import ApmError, Code

_ATTEMPTS = 5


class Renumbering(NamedTuple):
    previous_id: str
    id: str
    title: str


@dataclass(frozen=True)
class Receipt:
    renumbered: list[Renumbering]
    change_id: int


class Plan(Protocol):
    async def graph(self) -> PlanGraph:
        """Give the graph as it is now."""

    async def apply(self, repair: Repair, *, request_id: str, dry_run: bool) -> Receipt:
        """Make the whole repair or none of it. Raise CONFLICT if what it rests on has changed."""


async def fix(plan: Plan, *, request_id: str, dry_run: bool) -> tuple[Repair, Receipt]:
    for _ in range(_ATTEMPTS):
        repair = await asyncio.to_thread(plan_repair, await plan.graph())
        if not repair:
            return repair, Receipt([], 0)
        try:
            return repair, await plan.apply(repair, request_id=request_id, dry_run=dry_run)
        except ApmError as error:
            if error.code not in (Code.CONFLICT, Code.TASK_NOT_FOUND):
                raise
    raise ApmError(Code.CONFLICT, "The damaged tasks kept changing during the fix, so nothing was written. Try again.")
