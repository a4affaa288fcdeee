"""Making tasks from a brief. Only requirements that the plan lacks are planned, so a repeat adds nothing."""

import asyncio
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import NamedTuple

from apm_brief.application.briefs.interviewing import Move, conclude
from apm_brief.application.planning import Job, Planning
from apm_brief.application.ports import Usage
from apm_brief.application.proposals.work_orders import WorkOrder, order_to_refine
from apm_brief.application.proposals.writing import write_mended
from apm_brief.domain.briefs.brief import Brief, Feature
from apm_brief.domain.briefs.drift import Drift, compare
from apm_brief.domain.briefs.guidance import news_for
from apm_brief.domain.briefs.interview import Interview
from apm_brief.domain.outline import NOTHING_TO_PLAN, draft_outline
from apm_brief.domain.outline.drafting import Drafting
from apm_brief.domain.plans.plan import Guidance, Plan, Task
from apm_brief.domain.proposals.batch import Difference
from apm_brief.domain.proposals.proposal import Entry, Proposal
from apm_errors import YOURS, ApmError, Code, listing, remedy
from apm_text import counted


class Generation(NamedTuple):
    interview: Interview
    difference: Difference
    tasks: Sequence[Task]  # all that serve the brief
    work_order: WorkOrder | None


async def generate(work: Planning, interview: Interview, move: Move) -> Job[Generation]:
    work.key = work.key._replace(plan=interview.plan)
    plan = await work.read(missing_ok=True)
    if not move.response:
        plannable(work, interview.brief)

    async def job() -> Generation:
        concluded = await conclude(work, interview, move)
        drift = await asyncio.to_thread(compare, plannable(work, concluded.brief), plan, revising=False)
        difference, after = Difference(), plan
        if drift.fresh:
            difference = await _add(work, drift, plan, concluded.max_tasks)
            after = await work.read(missing_ok=True)
        elif guidance := _guidance(drift, plan):
            difference = await write_mended(work, Proposal(guidance=guidance), plan)
        return await asyncio.to_thread(_generation, work, concluded, drift, difference, after)

    return job


async def _draft(work: Planning, drift: Drift, plan: Plan, max_tasks: int) -> Sequence[Entry]:
    if work.advisers.model:
        from apm_brief.application.plans.model_drafting import ModelDrafting

        return await ModelDrafting(work, drift, plan).entries(max_tasks)
    draft = await asyncio.to_thread(draft_outline, drift.brief, max_tasks or None, drift.planned)
    work.usage.heed(draft.notices)
    return await asyncio.to_thread(lambda: Drafting(drift, plan).entries(draft.tasks))


async def _add(work: Planning, drift: Drift, plan: Plan, max_tasks: int) -> Difference:
    entries = await _draft(work, drift, plan, max_tasks)
    await work.run.report(95, "Saving the tasks")
    async with adding_requirements(work):
        plan = await work.read(missing_ok=True)
        now = await asyncio.to_thread(compare, drift.brief, plan, revising=False)
        if not now.fresh:
            work.usage.warn("ALREADY_PLANNED", "Another call planned this brief meanwhile, so nothing was added.")
            return Difference()
        if now.fresh != drift.fresh:
            if work.advisers.model:
                raise planned_meanwhile()
            entries = await _draft(work, now, plan, max_tasks)
        proposal = Proposal(tuple(entries), now.fresh, project_name=drift.brief.title, guidance=_guidance(now, plan))
        return await write_mended(work, proposal, plan)


def _guidance(drift: Drift, plan: Plan) -> Guidance | None:
    """A document that lacks some of the brief's features may be a supplement, so its silence takes nothing away."""
    return news_for(plan, drift.brief, only_adds=bool(drift.gone))


def adding_requirements(work: Planning) -> AbstractAsyncContextManager[None]:
    """Take turns from the last look at a plan's requirements to the write, so that none is planned twice."""
    return work.run.alone(f"requirements of {work.key.plan}")


def planned_meanwhile() -> ApmError:
    message = "Another call planned some of these requirements meanwhile, so nothing was written. Repeat the call."
    return ApmError(Code.CONFLICT, message)


def _generation(work: Planning, interview: Interview, drift: Drift, difference: Difference, plan: Plan) -> Generation:
    _warn_of_gaps(drift, plan, work.usage)
    order = order_to_refine(plan, difference.added) if difference.added and not work.advisers.model else None
    return Generation(interview, difference, _serving(drift, plan), order)


def plannable(work: Planning, brief: Brief) -> Brief:
    """Give the brief with at least one feature. A model can work from a description alone."""
    if brief.features:
        return brief
    if work.advisers.model and brief.description:
        return replace(brief, features=(Feature(brief.title or "The project", brief.description),))
    message = "The brief names nothing to build. List its features in the document, or answer the features stage."
    raise ApmError(NOTHING_TO_PLAN, message)


def _serving(drift: Drift, plan: Plan) -> list[Task]:
    origins = {known.origin for known in drift.current} | {old.origin for old, _ in drift.changed}
    cited = {known.id for known in plan.requirements.values() if known.origin in origins}
    return [task for task in plan.tasks if cited.intersection(task.requirements) or task.came_of(drift.brief.key)]


def _warn_of_gaps(drift: Drift, plan: Plan, usage: Usage) -> None:
    if stale := len(drift.changed) + len(drift.gone):
        message = f"Since it was planned, this brief has changed or dropped {counted(stale, 'requirement')}."
        revise = remedy("revise", "update their tasks from the document or project-brief.md", input=YOURS)
        usage.warn("BRIEF_CHANGED", f"{message} Generation only adds.", revise)
    wanted = {new.origin for new in drift.fresh} - drift.already_built - plan.serving().keys()
    left = [f"{known.id} ({known.title})" for known in plan.requirements.values() if known.origin in wanted]
    warn_uncovered(left, usage)


def warn_uncovered(requirements: Sequence[str], usage: Usage) -> None:
    if requirements:
        usage.warn("REQUIREMENTS_UNCOVERED", f"No task serves {listing(requirements)}.", remedy("submit", "add tasks"))
