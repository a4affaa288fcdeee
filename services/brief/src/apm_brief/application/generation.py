"""Making tasks from a brief. Only requirements that the plan lacks are planned, so a repeat adds nothing."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from apm_brief.application.consultation import Consultation, Job
from apm_brief.application.interviewing import Interviewer, Move
from apm_brief.application.ports import Account, Advisers, Plans, Writing
from apm_brief.application.work_orders import WorkOrder, order_to_refine
from apm_brief.application.writing import Writer
from apm_brief.domain.batch import Difference
from apm_brief.domain.brief import Brief, Feature
from apm_brief.domain.drafting import Drafting
from apm_brief.domain.drift import Drift, compare
from apm_brief.domain.interview import Interview
from apm_brief.domain.outline import NOTHING_TO_PLAN, draft_outline
from apm_brief.domain.plan import Plan, PlanKey, Task
from apm_brief.domain.proposal import Entry, Proposal
from apm_errors import ApmError, listing
from apm_operations import Run
from apm_text import counted


@dataclass(frozen=True, slots=True)
class Generation:
    interview: Interview
    difference: Difference
    tasks: Sequence[Task]  # all that serve the brief
    work_order: WorkOrder | None
    account: Account


class Generator:
    def __init__(self, plans: Plans, interviewer: Interviewer, advisers: Advisers) -> None:
        self._plans = plans
        self._interviewer = interviewer
        self._advisers = advisers

    async def prepare(self, key: PlanKey, interview: Interview, move: Move) -> Job[Generation]:
        key = key._replace(plan=interview.plan)
        plan = await self._plans.read(key, missing_ok=True)
        if not (move.generate and move.response):
            plannable(interview.brief, by_model=self._advisers.model is not None)

        async def job(run: Run) -> Generation:
            account = Account("claude" if self._advisers.model else "outline")
            consultation = Consultation(self._advisers, run, account)
            concluded = await self._interviewer.conclude(key, interview, move, consultation)
            brief = plannable(concluded.brief, by_model=self._advisers.model is not None)
            drift = await asyncio.to_thread(compare, brief, account.saw(plan), revising=False)
            difference = Difference()
            if drift.fresh:
                entries = await self._draft(drift, plan, concluded.max_tasks, move.repository, consultation, run)
                await run.report(95, "Saving the tasks")
                difference = await self._save(key, drift, plan, entries, account)
            after = await self._plans.read(key, missing_ok=True) if drift.fresh else plan
            tasks = _serving(drift, after)
            _warn_of_gaps(drift, after, account)
            refine = account.planner == "outline" and difference.added
            order = order_to_refine(after, difference.added, account) if refine else None
            return Generation(concluded, difference, tasks, order, account)

        return job

    async def _draft(
        self, drift: Drift, plan: Plan, max_tasks: int, repository: str, consultation: Consultation, run: Run
    ) -> Sequence[Entry]:
        if self._advisers.model:
            from apm_brief.application.model_drafting import ModelDrafting

            return await ModelDrafting(drift, plan, repository, consultation, run).entries(max_tasks)
        draft = await asyncio.to_thread(draft_outline, drift.brief, max_tasks, drift.planned)
        consultation.account.notices += draft.notices
        return Drafting(drift, plan).entries(draft)

    async def _save(
        self, key: PlanKey, drift: Drift, plan: Plan, entries: Sequence[Entry], account: Account
    ) -> Difference:
        if self._advisers.model:  # minutes may have passed
            plan = await self._plans.read(key, missing_ok=True)
            if compare(drift.brief, plan, revising=False).fresh != drift.fresh:
                account.warn("ALREADY_PLANNED", "Another call planned this brief meanwhile, so nothing was added.")
                return Difference()
        proposal = Proposal(tuple(entries), drift.fresh, project_name=drift.brief.title)
        return await Writer(self._plans, key, Writing("generate"), account).mended(proposal, plan)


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


def _warn_of_gaps(drift: Drift, plan: Plan, account: Account) -> None:
    if stale := len(drift.changed) + len(drift.gone):
        message = f"Since it was planned, this brief has changed or dropped {counted(stale, 'requirement')}."
        account.warn("BRIEF_CHANGED", f"{message} Generation only adds: apm_plan revise updates their tasks.")
    wanted = {new.origin for new in drift.fresh} - drift.already_built - plan.serving().keys()
    if uncovered := [f"{known.id} ({known.title})" for known in plan.requirements.values() if known.origin in wanted]:
        message = f"No task serves {listing(uncovered)}. Add tasks for them with apm_plan submit."
        account.warn("REQUIREMENTS_UNCOVERED", message)
