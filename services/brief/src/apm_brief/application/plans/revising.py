"""Bringing a plan in line with changed requirements, or with a request in words."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from apm_brief.application.planning import Job, Planning, prompt
from apm_brief.application.plans.generation import adding_requirements, plannable, planned_meanwhile, warn_uncovered
from apm_brief.application.proposals.work_orders import WorkOrder, order_to_revise
from apm_brief.application.proposals.writing import PLAN_REPAIRED, write_mended
from apm_brief.domain.briefs.brief import Brief
from apm_brief.domain.briefs.drift import Drift, compare
from apm_brief.domain.briefs.guidance import news_for
from apm_brief.domain.outline.revision import OutlineRevision, retirements
from apm_brief.domain.plans import briefing
from apm_brief.domain.plans.fields import BODY, stored_name
from apm_brief.domain.plans.plan import Plan, Task, digest
from apm_brief.domain.proposals.batch import Difference
from apm_brief.domain.proposals.proposal import Entry, Proposal
from apm_brief.domain.proposals.rewording import with_rewordings
from apm_errors import ApmError, Code

_ROOM_FOR_TASKS = 250_000


async def revise_by_document(work: Planning, brief: Brief) -> Job[Difference]:
    plan = await work.read()
    brief = plannable(work, brief)

    async def job() -> Difference:
        drift = await asyncio.to_thread(compare, brief, plan, revising=True)
        if not drift.is_known and plan.tasks:
            message = "No task in the plan came from this document, so all of it counts as new work."
            work.usage.warn("NEW_DOCUMENT", message)
        if not (drift.fresh or drift.changed):
            entries = tuple((await asyncio.to_thread(retirements, drift, plan)).values())
        elif work.advisers.model:
            entries = tuple(await _following(work, drift, plan))
        else:
            revision = await asyncio.to_thread(OutlineRevision, drift, plan)
            entries = await asyncio.to_thread(revision.entries)
            work.usage.heed(revision.additions.notices)
        async with adding_requirements(work):
            if drift.fresh and not work.writing.dry_run:
                now = await asyncio.to_thread(compare, brief, await work.read(), revising=True)
                if now.fresh != drift.fresh:
                    raise planned_meanwhile()
            guidance = news_for(plan, drift.brief)
            proposal = Proposal(entries, drift.updates, spares_started=True, guidance=guidance, follows_up=True)
            difference = await _write(work, proposal, plan)
        spared = await asyncio.to_thread(_spared, drift, plan, difference.left_alone)
        told = {task.uid for task, fields in difference.changed if "details" in fields}  # it is its own follow-up
        difference.left_alone = [task for task in spared if task.uid not in told]
        return difference

    return job


async def take_guidance(work: Planning, brief: Brief) -> Job[Difference]:
    """For a plan that was made before plans kept what their brief states for every task."""
    plan = await work.read()

    async def job() -> Difference:
        drift = await asyncio.to_thread(compare, brief, plan, revising=True)
        return await _write(work, Proposal(guidance=news_for(plan, drift.brief) if drift.is_known else None), plan)

    return job


async def revise_by_prompt(work: Planning, request: str) -> Job[Difference | WorkOrder]:
    plan = await work.read()

    async def job() -> Difference | WorkOrder:
        if not work.advisers.model:
            return await asyncio.to_thread(order_to_revise, plan, request)
        active = briefing.state(known for known in plan.requirements.values() if not known.retired)
        open_tasks = [task for task in plan.tasks if not task.is_closed]
        entries = await _ask(work, plan, open_tasks, request, {"requirements": active, "request": request})
        return await _write(work, with_rewordings(Proposal(tuple(entries), spares_started=True), plan), plan)

    return job


async def _write(work: Planning, proposal: Proposal, plan: Plan) -> Difference:
    message = "A task was edited or started while the revision was made, so nothing changed. Repeat the call."
    return await write_mended(work, proposal, plan, ApmError(Code.CONFLICT, message))


def _spared(drift: Drift, plan: Plan, refused: Sequence[Task]) -> list[Task]:
    """Give the tasks under way that a change bears on, whether or not an edit was proposed for them."""
    serving = plan.serving()
    started = (task for old, _ in drift.changed for task in serving.get(old.origin, ()) if task.is_started)
    spared = {task.id: task for task in (*refused, *started)}
    return [task for task in spared.values() if not (parent := plan.parent(task)) or parent.id not in spared]


async def _following(work: Planning, drift: Drift, plan: Plan) -> list[Entry]:
    from apm_brief.application.plans.model_drafting import Labels, background

    labels, serving = Labels(drift), plan.serving()
    touched = {task.id: task for old, _ in drift.changed for task in serving.get(old.origin, ())}
    touched = {name: task for name, task in touched.items() if not task.is_follow_up}
    told = {
        "brief": background(drift),
        "new_requirements": briefing.state(labels.fresh, 100_000),
        "changed_requirements_before": briefing.state((old for old, _ in drift.changed), 60_000),
        "changed_requirements_now": briefing.state((new for _, new in drift.changed), 60_000),
        "dropped_requirements": briefing.state(drift.gone, 10_000),
        "request": prompt("revise_document"),
    }
    entries = retirements(drift, plan)
    added = []
    for entry in await _ask(work, plan, list(touched.values()), digest(*drift.updates), told):
        if entry.id in plan.requirements and entry.id not in plan.by_id:
            continue  # the document says what it is
        if not entry.id:
            added.append(labels.resolved(entry))
        elif entry.id not in entries:
            entries[entry.id] = entry
        elif entries[entry.id].status != "cancelled":
            ours = entries[entry.id]
            entries[entry.id] = replace(entry, requirements=ours.requirements, fields={**ours.fields, **entry.fields})
    cited = {name for entry in added for name in entry.requirements or ()}
    cited |= drift.already_built
    warn_uncovered([new.title for new in drift.fresh if new.origin not in cited], work.usage)
    return [*entries.values(), *added]


async def _ask(work: Planning, plan: Plan, shown: Sequence[Task], cause: str, told: dict[str, str]) -> list[Entry]:
    from apm_brief.application.answers import Revision

    await work.run.report(10, "Asking the model what to change")
    topic = await asyncio.to_thread(lambda: digest(plan.fingerprint, cause))
    described = briefing.describe_all(shown, _ROOM_FOR_TASKS)
    material = work.material(None, plan=briefing.overview(plan), tasks=described, **told)
    instructions = "\n\n".join(map(prompt, ("revise", "revise_answer", "details")))
    answer = await work.ask(f"revision-{topic}", instructions, material, Revision)
    entries = [Entry(task_id, status="cancelled") for task_id in dict.fromkeys(answer.obsolete) if task_id]
    for edit in (edit for edit in answer.change if edit.id not in answer.obsolete):
        entry, task = edit.entry(), plan.by_id.get(edit.id)
        # A model that saw only a part of a field would drop the rest.
        for name in BODY:
            if task and name in entry.fields and task.text(name).strip() not in described:
                entry = entry.setting({name: f"{task.text(name)}\n\n{entry.text(name)}"})
                message = f"The model did not see all the {stored_name(name)} of task {edit.id}, so its text was added."
                work.usage.warn(PLAN_REPAIRED, message)
        entries.append(entry)
    added, origin = enumerate(answer.add, 1), f"{work.usage.planner}:{topic}"
    return [*entries, *(replace(task.entry(), origin=f"{origin}/{number}") for number, task in added)]
