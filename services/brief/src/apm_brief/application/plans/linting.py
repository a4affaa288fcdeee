"""Criticising a plan, and the work order that asks for it to be mended."""

import asyncio
from typing import NamedTuple

from apm_brief.application.planning import Planning
from apm_brief.application.proposals.work_orders import WorkOrder, order_to_refine
from apm_brief.domain.briefs.records import record_named
from apm_brief.domain.plans.lint import Finding, lint


class Critique(NamedTuple):
    findings: list[Finding]
    work_order: WorkOrder | None


async def criticise(work: Planning, document_name: str, order_room: int) -> Critique:
    """An `order_room` of 0 asks for no work order."""
    plan = await work.read()

    def critique() -> Critique:
        document = record_named(plan, document_name) if document_name else None
        found = lint(plan, has_code=work.surroundings.has_code, document=document)
        return Critique(found, order_to_refine(plan, document, found, room=order_room) if order_room else None)

    return await asyncio.to_thread(critique)
