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
from apm_brief.domain.briefs.brief import Brief, Feature, Note
from apm_brief.domain.briefs.drift import Drift, compare
from apm_brief.domain.briefs.guidance import news_for
from apm_brief.domain.briefs.interview import Interview
from apm_brief.domain.briefs.records import Record, brief_name, mark_of, records_of
from apm_brief.domain.outline import background_of, draft_outline, nothing_to_plan, shortcomings
from apm_brief.domain.outline.drafting import Drafting
from apm_brief.domain.plans.lint import Kind, lint
from apm_brief.domain.plans.plan import Plan, Task
from apm_brief.domain.proposals.batch import Difference
from apm_brief.domain.proposals.parting import maybe_of_others, parted
from apm_brief.domain.proposals.placing import setting_aside, with_passages
from apm_brief.domain.proposals.proposal import Entry, Proposal
from apm_errors import YOURS, ApmError, Code, listing, remedy
from apm_text import counted


class Generation(NamedTuple):
    interview: Interview
    difference: Difference
    tasks: Sequence[Task]  # all that serve the brief
    work_order: WorkOrder | None
    brief_name: str
    background: Sequence[str]


async def generate(work: Planning, interview: Interview, move: Move) -> Job[Generation]:
    work.key = work.key._replace(plan=interview.plan)
    plan = await work.read(missing_ok=True)
    if not move.response:
        plannable(work, interview.brief)

    async def job() -> Generation:
        concluded = await conclude(work, interview, move)
        brief = plannable(work, concluded.brief)
        drift = await asyncio.to_thread(compare, brief, plan, revising=False)
        warn_of_shortcomings(work, drift)
        if drift.fresh or (work.advisers.model and drift.open_passages and not drift.is_known):
            drift, difference = await _add(work, brief, drift, plan, concluded.max_tasks)
        else:
            difference = await write_mended(work, _recording(drift, plan), plan)
            if work.advisers.model is not None and await asyncio.to_thread(_is_unfinished_draft, work, drift, plan):
                from apm_brief.application.plans.repairing import refine_by_model

                difference = await refine_by_model(work, await work.read(), drift.brief.key)
        after = await work.read(missing_ok=True)
        return await asyncio.to_thread(_generation, work, concluded, drift, difference, after)

    return job


def _is_unfinished_draft(work: Planning, drift: Drift, plan: Plan) -> bool:
    """Tell whether the outline's draft has findings, and nobody has added to its tasks or begun one since."""
    record = records_of(plan).get(drift.brief.key)
    tasks = record.tasks_in(plan) if record else []
    if not all(task.is_outline_of(drift.brief.key) and task.status in ("pending", "done") for task in tasks):
        return False
    return bool(drift.open_passages or (record and lint(plan, has_code=work.surroundings.has_code, document=record)))


async def _draft(work: Planning, drift: Drift, plan: Plan, max_tasks: int) -> Sequence[Entry]:
    if work.advisers.model:
        from apm_brief.application.plans.model_drafting import ModelDrafting

        return await ModelDrafting(work, drift, plan).entries(max_tasks)
    draft = await asyncio.to_thread(draft_outline, drift.brief, max_tasks or None, drift.planned)
    work.usage.heed(draft.notices)
    return await asyncio.to_thread(lambda: Drafting(drift, plan).entries(draft.tasks))


async def _add(work: Planning, brief: Brief, drift: Drift, plan: Plan, max_tasks: int) -> tuple[Drift, Difference]:
    entries = await _draft(work, drift, plan, max_tasks)
    await work.run.report(95, "Saving the tasks")
    async with adding_requirements(work):
        plan = await work.read(missing_ok=True)
        now = await asyncio.to_thread(compare, brief, plan, revising=False)
        if now.is_known and not now.fresh:
            work.usage.warn("ALREADY_PLANNED", "Another call planned this brief meanwhile, so nothing was added.")
            return now, Difference()
        if now.fresh != drift.fresh or now.brief.key != drift.brief.key:
            if work.advisers.model:
                raise planned_meanwhile()
            entries = await _draft(work, now, plan, max_tasks)
        built = now.already_built | {entry.id for entry in entries}
        origins = {new.origin for new in now.fresh}
        proposal = _recording(now, plan)
        entries = (*proposal.entries, *(entry for entry in entries if entry.id not in origins))
        proposal = replace(proposal, entries=entries, requirements=(*proposal.requirements, *now.fresh))
        if work.advisers.model:  # which makes no task of what is built already
            proposal = setting_aside(proposal, (new for new in now.fresh if new.origin in built))
        return now, await write_mended(work, with_passages(proposal, now.passages, plan), plan)


def _recording(drift: Drift, plan: Plan) -> Proposal:
    """A document that lacks some of the brief's features may be a supplement, so its silence takes nothing away."""
    if drift.changed or drift.restated or drift.gone or drift.new_ticks:  # the plan is then still behind its document
        drift = replace(drift, brief=replace(drift.brief, digest=""))
    apart = parted(replace(drift, gone=others), plan) if (others := maybe_of_others(drift, plan)) else Proposal()
    return replace(apart, project_name=drift.brief.title, guidance=news_for(plan, drift, only_adds=bool(drift.gone)))


def adding_requirements(work: Planning) -> AbstractAsyncContextManager[None]:
    """Take turns from the last look at a plan's requirements to the write, so that none is planned twice."""
    return work.run.alone(f"requirements of {work.key.plan}")


def planned_meanwhile() -> ApmError:
    message = "Another call planned some of these requirements meanwhile, so nothing was written. Repeat the call."
    return ApmError(Code.CONFLICT, message)


def _generation(work: Planning, interview: Interview, drift: Drift, difference: Difference, plan: Plan) -> Generation:
    _warn_of_gaps(drift, plan, work.usage)
    brief, tasks, order = drift.brief, _serving(drift, plan), None
    record = records_of(plan).get(brief.key)
    if record and (difference.added or record.open_passages):
        found = lint(plan, has_code=work.surroundings.has_code, document=record)
        if not work.advisers.model:
            is_guess = brief.form in ("prose", "sections") and bool(difference.added)
            order = order_to_refine(plan, record, found, is_guess=is_guess)
            order = order if order.needed or brief.form != "task list" else None
        elif left := [each for each in found if each.kind is not Kind.UNCOVERED]:
            message = f"After the model's round of repair, the plan has {counted(len(left), 'finding')}. {left[0].text}"
            work.usage.warn("PLAN_FINDINGS", message, remedy("lint", "see them all"))
    keyed = replace(interview, brief=replace(interview.brief, key=brief.key))
    background = background_of(brief) if difference.added and not work.advisers.model else []
    return Generation(keyed, difference, tasks, order, brief_name(plan, brief.key), background)


def plannable(work: Planning, brief: Brief) -> Brief:
    """Give the brief with a feature, or with text for a model or an agent to read. A model needs only a description."""
    if brief.form == "task list":  # which is a plan already, and is taken as written
        work.advisers, work.usage.planner = replace(work.advisers, model=None), "outline"
    if brief.features or brief.unplaced:
        return brief
    if work.advisers.model and brief.description:
        return replace(brief, features=(Feature(brief.title or "The project", brief.description),))
    raise nothing_to_plan(brief)


def warn_of_shortcomings(work: Planning, drift: Drift) -> None:
    """Say what the outline can't read, but not what an agent or a model has placed since."""
    if not work.advisers.model and (drift.fresh or drift.open_passages):
        unplaced = tuple(Note(each.title, each.text) for each in drift.open_passages)
        work.usage.heed(shortcomings(replace(drift.brief, unplaced=unplaced)))


def _serving(drift: Drift, plan: Plan) -> list[Task]:
    origins = {known.origin for known in (*drift.current, *drift.passages)} | {old.origin for old, _ in drift.changed}
    cited = {known.id for known in plan.requirements.values() if known.origin in origins}
    return [task for task in plan.tasks if cited.intersection(task.requirements) or task.came_of(drift.brief.key)]


def _warn_of_gaps(drift: Drift, plan: Plan, usage: Usage) -> None:
    moved = {new.origin for _, new in (*drift.changed, *drift.restated)} | {each.origin for each in drift.new_ticks}
    if stale := len(moved) + len(drift.gone):
        message = f"Since it was planned, this brief has changed or dropped {counted(stale, 'requirement')}."
        revise = remedy("revise", "update their tasks from the document or project-brief.md", input=YOURS)
        usage.warn("BRIEF_CHANGED", f"{message} Generation only adds.", revise)
    set_aside = records_of(plan).get(drift.brief.key, Record("")).set_aside
    wanted = {new.origin for new in drift.fresh if mark_of(new) not in set_aside} - drift.already_built
    wanted -= plan.serving().keys()
    left = [f"{known.id} ({known.title})" for known in plan.requirements.values() if known.origin in wanted]
    warn_uncovered(left, usage)


def warn_uncovered(requirements: Sequence[str], usage: Usage) -> None:
    if requirements:
        usage.warn("REQUIREMENTS_UNCOVERED", f"No task serves {listing(requirements)}.", remedy("submit", "add tasks"))
