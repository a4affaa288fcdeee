"""Making tasks from a brief. Only requirements that the plan lacks are planned, so a repeat adds nothing."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from functools import partial

from apm_brief.application.briefs.interviewing import Interviewer, Move
from apm_brief.application.models.consultation import Consultation, Job
from apm_brief.application.ports import Advisers, Plans, Usage, Writing
from apm_brief.application.proposals.work_orders import WorkOrder, order_to_refine
from apm_brief.application.proposals.writing import Writer
from apm_brief.domain.briefs.brief import Brief, Feature
from apm_brief.domain.briefs.drift import Drift, compare
from apm_brief.domain.briefs.interview import Interview
from apm_brief.domain.outline import NOTHING_TO_PLAN, draft_outline
from apm_brief.domain.outline.drafting import Drafting
from apm_brief.domain.plans.plan import Plan, PlanKey, Task
from apm_brief.domain.proposals.batch import Difference
from apm_brief.domain.proposals.proposal import Entry, Proposal
from apm_errors import YOURS, ApmError, Code, listing, remedy
from apm_operations import Run
from apm_text import counted

_Drafter = Callable[[Drift, Plan], Awaitable[Sequence[Entry]]]


@dataclass(frozen=True, slots=True)
class Generation:
    interview: Interview
    difference: Difference
    tasks: Sequence[Task]  # all that serve the brief
    work_order: WorkOrder | None
    usage: Usage


class Generator:
    def __init__(self, plans: Plans, interviewer: Interviewer, advisers: Advisers) -> None:
        self._plans = plans
        self._interviewer = interviewer
        self._advisers = advisers

    async def prepare(self, key: PlanKey, interview: Interview, move: Move) -> Job[Generation]:
        key = key._replace(plan=interview.plan)
        plan = await self._plans.read(key, missing_ok=True)
        if not move.response:
            plannable(interview.brief, by_model=self._advisers.model is not None)

        async def job(run: Run) -> Generation:
            usage = self._advisers.usage("outline")
            consultation = Consultation(self._advisers, run, usage)
            concluded = await self._interviewer.conclude(key, interview, move, consultation)
            brief = plannable(concluded.brief, by_model=self._advisers.model is not None)
            drift = await asyncio.to_thread(compare, brief, usage.saw(plan), revising=False)
            difference, after = Difference(), plan
            if drift.fresh:
                draft = partial(self._draft, concluded.max_tasks, move.repository, consultation, run)
                difference = await self._add(key, drift, plan, draft, usage, run)
                after = await self._plans.read(key, missing_ok=True)
            return await asyncio.to_thread(_generation, concluded, drift, difference, after, usage)

        return job

    async def _draft(
        self, max_tasks: int, repository: str, consultation: Consultation, run: Run, drift: Drift, plan: Plan
    ) -> Sequence[Entry]:
        if self._advisers.model:
            from apm_brief.application.plans.model_drafting import ModelDrafting

            return await ModelDrafting(drift, plan, repository, consultation, run).entries(max_tasks)
        draft = await asyncio.to_thread(draft_outline, drift.brief, max_tasks, drift.planned)
        consultation.usage.heed(draft.notices)
        return await asyncio.to_thread(lambda: Drafting(drift, plan).entries(draft.tasks))

    async def _add(self, key: PlanKey, drift: Drift, plan: Plan, draft: _Drafter, usage: Usage, run: Run) -> Difference:
        entries = await draft(drift, plan)
        await run.report(95, "Saving the tasks")
        async with adding_requirements(run, key):
            plan = await self._plans.read(key, missing_ok=True)
            now = await asyncio.to_thread(compare, drift.brief, plan, revising=False)
            if not now.fresh:
                usage.warn("ALREADY_PLANNED", "Another call planned this brief meanwhile, so nothing was added.")
                return Difference()
            if now.fresh != drift.fresh:
                if self._advisers.model:
                    raise planned_meanwhile()
                entries = await draft(now, plan)
            proposal = Proposal(tuple(entries), now.fresh, project_name=drift.brief.title)
            return await Writer(self._plans, key, Writing("generate"), usage).mended(proposal, plan)


def adding_requirements(run: Run, key: PlanKey) -> AbstractAsyncContextManager[None]:
    """Take turns from the last look at a plan's requirements to the write, so that none is planned twice."""
    return run.alone(f"requirements of {key.plan}")


def planned_meanwhile() -> ApmError:
    message = "Another call planned some of these requirements meanwhile, so nothing was written. Repeat the call."
    return ApmError(Code.CONFLICT, message)


def _generation(interview: Interview, drift: Drift, difference: Difference, plan: Plan, usage: Usage) -> Generation:
    _warn_of_gaps(drift, plan, usage)
    refine = usage.planner == "outline" and difference.added
    order = order_to_refine(plan, difference.added, usage) if refine else None
    return Generation(interview, difference, _serving(drift, plan), order, usage)


def plannable(brief: Brief, *, by_model: bool) -> Brief:
    """Give the brief with at least one feature. A model can work from a description alone."""
    if brief.features:
        return brief
    if by_model and brief.description:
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
    warn_uncovered(
        [f"{known.id} ({known.title})" for known in plan.requirements.values() if known.origin in wanted], usage
    )


def warn_uncovered(requirements: Sequence[str], usage: Usage) -> None:
    if requirements:
        usage.warn("REQUIREMENTS_UNCOVERED", f"No task serves {listing(requirements)}.", remedy("submit", "add tasks"))
