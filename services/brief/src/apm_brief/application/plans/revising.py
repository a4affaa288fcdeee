"""Bringing a plan in line with changed requirements, or with a request in words."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from apm_brief.application.models.consultation import Consultation, Job, prompt
from apm_brief.application.plans.generation import adding_requirements, plannable, planned_meanwhile, warn_uncovered
from apm_brief.application.ports import Advisers, Plans, Usage, Writing
from apm_brief.application.proposals.work_orders import WorkOrder, order_to_revise
from apm_brief.application.proposals.writing import PLAN_REPAIRED, Writer
from apm_brief.domain.briefs.brief import Brief
from apm_brief.domain.briefs.drift import Drift, compare
from apm_brief.domain.outline.revision import OutlineRevision, retirements
from apm_brief.domain.plans import briefing
from apm_brief.domain.plans.fields import BODY, stored_name
from apm_brief.domain.plans.plan import Plan, PlanKey, Task, digest
from apm_brief.domain.proposals.batch import Difference
from apm_brief.domain.proposals.proposal import Entry, Proposal
from apm_errors import ApmError, Code
from apm_operations import Run

_ROOM_FOR_TASKS = 250_000


@dataclass(frozen=True, slots=True)
class Revising:
    difference: Difference
    usage: Usage


class Reviser:
    def __init__(self, plans: Plans, advisers: Advisers) -> None:
        self._plans = plans
        self._advisers = advisers

    async def by_document(
        self, key: PlanKey, brief: Brief, around: briefing.Surroundings, dry_run: bool
    ) -> Job[Revising]:
        plan = await self._plans.read(key)
        brief = plannable(brief, by_model=self._advisers.model is not None)

        async def job(run: Run) -> Revising:
            usage = self._advisers.usage("outline")
            drift = await asyncio.to_thread(compare, brief, usage.saw(plan), revising=True)
            entries: Sequence[Entry] = tuple((await asyncio.to_thread(retirements, drift, plan)).values())
            if not drift.is_known and plan.tasks:
                message = "No task in the plan came from this document, so all of it counts as new work."
                usage.warn("NEW_DOCUMENT", message)
            if (drift.fresh or drift.changed) and self._advisers.model:
                await run.report(10, "Asking the model what to change")
                entries = await _following(drift, plan, around, Consultation(self._advisers, run, usage))
            elif drift.fresh or drift.changed:
                revision = await asyncio.to_thread(OutlineRevision, drift, plan)
                entries = await asyncio.to_thread(revision.entries)
                usage.heed(revision.additions.notices)
            proposal = Proposal(tuple(entries), drift.updates, spares_started=True)
            async with adding_requirements(run, key):
                if drift.fresh and not dry_run:
                    now = await asyncio.to_thread(compare, brief, await self._plans.read(key), revising=True)
                    if now.fresh != drift.fresh:
                        raise planned_meanwhile()
                difference = await self._write(key, proposal, plan, dry_run, usage)
            difference.left_alone = await asyncio.to_thread(_spared, drift, plan, difference.left_alone)
            return Revising(difference, usage)

        return job

    async def by_prompt(
        self, key: PlanKey, request: str, around: briefing.Surroundings, dry_run: bool
    ) -> Job[Revising | WorkOrder]:
        plan = await self._plans.read(key)

        async def job(run: Run) -> Revising | WorkOrder:
            usage = self._advisers.usage("agent")
            usage.saw(plan)
            if not self._advisers.model:
                return await asyncio.to_thread(order_to_revise, plan, request, usage)
            await run.report(10, "Asking the model what to change")
            active = briefing.state(known for known in plan.requirements.values() if not known.retired)
            told = {"brief": around.brief, "repository": around.repository, "requirements": active, "request": request}
            open_tasks = [task for task in plan.tasks if not task.is_closed]
            entries = await _ask(plan, open_tasks, request, told, Consultation(self._advisers, run, usage))
            proposal = Proposal(tuple(entries), spares_started=True)
            return Revising(await self._write(key, proposal, plan, dry_run, usage), usage)

        return job

    async def _write(self, key: PlanKey, proposal: Proposal, plan: Plan, dry_run: bool, usage: Usage) -> Difference:
        message = "A task was edited or started while the revision was made, so nothing changed. Repeat the call."
        writer = Writer(self._plans, key, Writing("revise", dry_run), usage)
        return await writer.mended(proposal, plan, ApmError(Code.CONFLICT, message))


def _spared(drift: Drift, plan: Plan, refused: Sequence[Task]) -> list[Task]:
    """Give the tasks under way that a change bears on, whether or not an edit was proposed for them."""
    serving = plan.serving()
    started = (task for old, _ in drift.changed for task in serving.get(old.origin, ()) if task.is_started)
    spared = {task.id: task for task in (*refused, *started)}
    return [task for task in spared.values() if not (parent := plan.parent(task)) or parent.id not in spared]


async def _following(drift: Drift, plan: Plan, around: briefing.Surroundings, talk: Consultation) -> list[Entry]:
    from apm_brief.application.plans.model_drafting import Labels, background

    labels, serving = Labels(drift), plan.serving()
    touched = {task.id: task for old, _ in drift.changed for task in serving.get(old.origin, ())}
    told = {
        "brief": background(drift),
        "repository": around.repository,
        "new_requirements": briefing.state(labels.fresh, 100_000),
        "changed_requirements_before": briefing.state((old for old, _ in drift.changed), 60_000),
        "changed_requirements_now": briefing.state((new for _, new in drift.changed), 60_000),
        "dropped_requirements": briefing.state(drift.gone, 10_000),
        "request": prompt("revise_document"),
    }
    entries = retirements(drift, plan)
    added = []
    for entry in await _ask(plan, list(touched.values()), digest(*drift.updates), told, talk):
        if not entry.id:
            added.append(labels.resolved(entry))
        elif entry.id not in entries:
            entries[entry.id] = entry
        elif entries[entry.id].status != "cancelled":
            ours = entries[entry.id]
            entries[entry.id] = replace(entry, requirements=ours.requirements, fields={**ours.fields, **entry.fields})
    cited = {name for entry in added for name in entry.requirements or ()}
    cited |= drift.already_built
    warn_uncovered([new.title for new in drift.fresh if new.origin not in cited], talk.usage)
    return [*entries.values(), *added]


async def _ask(plan: Plan, shown: Sequence[Task], cause: str, told: dict[str, str], talk: Consultation) -> list[Entry]:
    from apm_brief.application.models.answers import Revision

    topic = await asyncio.to_thread(lambda: digest(plan.fingerprint, cause))
    described = briefing.describe_all(shown, _ROOM_FOR_TASKS)
    material = briefing.sections(plan=briefing.overview(plan), tasks=described, **told)
    instructions = "\n\n".join(map(prompt, ("revise", "revise_answer", "details")))
    answer = await talk.ask(f"revision-{topic}", instructions, material, Revision)
    entries = [Entry(task_id, status="cancelled") for task_id in dict.fromkeys(answer.obsolete) if task_id]
    for edit in (edit for edit in answer.change if edit.id not in answer.obsolete):
        entry, task = edit.entry(), plan.by_id.get(edit.id)
        # A model that saw only a part of a field would drop the rest.
        for name in BODY:
            if task and name in entry.fields and task.text(name).strip() not in described:
                entry = entry.setting({name: f"{task.text(name)}\n\n{entry.text(name)}"})
                message = f"The model did not see all the {stored_name(name)} of task {edit.id}, so its text was added."
                talk.usage.warn(PLAN_REPAIRED, message)
        entries.append(entry)
    added, origin = enumerate(answer.add, 1), f"{talk.usage.planner}:{topic}"
    return [*entries, *(replace(task.entry(), origin=f"{origin}/{number}") for number, task in added)]
