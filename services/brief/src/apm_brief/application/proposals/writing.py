"""The one way that a proposal reaches a plan: reviewed, then written as a whole or not at all."""

import asyncio

from apm_brief.application.planning import Planning
from apm_brief.domain.plans.plan import Plan
from apm_brief.domain.proposals.batch import Difference, batch_of, difference_of
from apm_brief.domain.proposals.proposal import Proposal
from apm_brief.domain.proposals.review import Review
from apm_errors import ApmError, Code
from apm_text import counted

PLAN_REPAIRED = "PLAN_REPAIRED"
_MOST_REPAIRS_TOLD = 20


async def write_mended(work: Planning, proposal: Proposal, plan: Plan, conflict: ApmError | None = None) -> Difference:
    """Write a model's or the outline's proposal, telling of each repair. `conflict` is what a CONFLICT becomes."""
    review = await asyncio.to_thread(Review, proposal, plan)
    repairs = [fault for fault in review.faults if fault.repair]
    for fault in repairs[:_MOST_REPAIRS_TOLD]:
        work.usage.warn(PLAN_REPAIRED, f"In the draft, {fault.place} {fault.problem}; AgentPM {fault.repair}.")
    if len(repairs) > _MOST_REPAIRS_TOLD:
        work.usage.warn(PLAN_REPAIRED, f"It made {counted(len(repairs) - _MOST_REPAIRS_TOLD, 'more repair')}.")
    try:
        return await write(work, review)
    except ApmError as error:
        if conflict is None or error.code != Code.CONFLICT:
            raise
        raise conflict.adding("", cause=error.message) from None


async def write(work: Planning, review: Review) -> Difference:
    batch = await asyncio.to_thread(batch_of, review)
    difference = Difference()
    if batch.changes:
        applied = await work.plans.apply(work.key, batch, work.writing)
        work.usage.plan_location = applied.location
        work.usage.heed(applied.notices)
        difference = await asyncio.to_thread(difference_of, batch, applied.outcomes)
        difference.change_id = applied.change_id
    difference.left_alone = review.left_alone
    difference.dry_run = work.writing.dry_run
    return difference
