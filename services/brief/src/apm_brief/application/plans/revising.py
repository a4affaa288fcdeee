"""Bringing a plan in line with changed requirements, or with a request in words."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from apm_brief.application.planning import Job, Planning, prompt
from apm_brief.application.plans.generation import (
    adding_requirements,
    plannable,
    planned_meanwhile,
    warn_of_shortcomings,
    warn_uncovered,
)
from apm_brief.application.proposals.work_orders import WorkOrder, order_to_revise
from apm_brief.application.proposals.writing import PLAN_REPAIRED, write_mended
from apm_brief.domain.briefs.brief import Brief
from apm_brief.domain.briefs.drift import Drift, compare
from apm_brief.domain.briefs.guidance import news_for
from apm_brief.domain.briefs.records import brief_name, is_passage, record_named
from apm_brief.domain.documents import read_brief
from apm_brief.domain.outline import NOTHING_TO_PLAN
from apm_brief.domain.outline.revision import OutlineRevision, retirements, ticked_off
from apm_brief.domain.plans import briefing
from apm_brief.domain.plans.fields import BODY, stored_name
from apm_brief.domain.plans.plan import Plan, Task, digest
from apm_brief.domain.proposals.batch import Difference
from apm_brief.domain.proposals.parting import as_if_parted, maybe_of_others, parted
from apm_brief.domain.proposals.placing import setting_aside, with_passages
from apm_brief.domain.proposals.proposal import Entry, Proposal
from apm_brief.domain.proposals.rewording import with_rewordings
from apm_errors import YOURS, ApmError, Code, again, listing, remedy

_ROOM_FOR_TASKS = 250_000


class Revised(NamedTuple):
    difference: Difference
    brief: Brief | None = None  # keyed as the plan knows it
    brief_name: str = ""


async def revise_by_document(work: Planning, brief: Brief, document_name: str = "") -> Job[Revised]:
    plan = await work.read()
    brief = plannable(work, brief)
    source = brief.source
    if document_name:
        brief = replace(brief, key=record_named(plan, document_name).key, source="")

    async def job() -> Revised:
        drift = await asyncio.to_thread(compare, brief, plan, revising=True)
        drift = replace(drift, brief=replace(drift.brief, source=source))
        drift, apart = await asyncio.to_thread(_sparing_others, work, drift, plan)
        if not drift.is_known and plan.tasks:
            message = "No task in the plan came from this document, so all of it counts as new work."
            work.usage.warn("NEW_DOCUMENT", message, again("revise a planned document with it", document=YOURS))
        warn_of_shortcomings(work, drift)
        has_prose = work.advisers.model and (drift.restated or drift.new_passages)
        if not (drift.fresh or drift.changed or has_prose):
            entries = tuple((await asyncio.to_thread(retirements, drift, plan)).values())
        elif work.advisers.model:
            entries = tuple(await _following(work, drift, plan))
        else:
            revision = await asyncio.to_thread(OutlineRevision, drift, plan)
            entries = await asyncio.to_thread(revision.entries)
            work.usage.heed(await asyncio.to_thread(revision.notices))
        cancelled = {entry.id for entry in entries if entry.status == "cancelled"}
        async with adding_requirements(work):
            if drift.fresh and not work.writing.dry_run:
                now = await asyncio.to_thread(compare, brief, await work.read(), revising=True)
                if now.fresh != drift.fresh:
                    raise planned_meanwhile()
            proposal = Proposal(
                entries,
                drift.updates,
                finished=tuple(task for task in ticked_off(drift, plan) if task.id not in cancelled),
                spares_started=True,
                guidance=news_for(plan, drift),
                follows_up=True,
            )
            if work.advisers.model:  # which has read them as they are now
                proposal = setting_aside(proposal, (new for _, new in drift.restated))
            if not work.writing.dry_run:  # apart from the revision, since it also moves tasks that are under way
                await write_mended(work, apart, plan)
            difference = await _write(work, with_passages(proposal, drift.passages, plan), plan)
        if not work.advisers.model:
            _warn_of_prose(drift, work)
        spared = await asyncio.to_thread(_spared, drift, plan, difference.left_alone)
        told = {task.uid for task, fields in difference.changed if "details" in fields}  # it is its own follow-up
        difference.left_alone = [task for task in spared if task.uid not in told]
        return Revised(difference, drift.brief, brief_name(plan, drift.brief.key))

    return job


def _sparing_others(work: Planning, drift: Drift, plan: Plan) -> tuple[Drift, Proposal]:
    """Keep from retiring what this document may not have dropped. The proposal moves that to another key."""
    is_guided = work.writing.dry_run and drift.gone and not plan.guidance and work.surroundings.brief
    if is_guided:
        drift = as_if_parted(drift, read_brief(work.surroundings.brief), plan)
    if not drift.brief.features and not all(map(is_passage, drift.gone)):
        message = "No feature can be read from this document, so following it would cancel all of its tasks."
        raise ApmError(NOTHING_TO_PLAN, f"{message} List its features as before.")
    apart = Proposal()
    if not is_guided and (others := maybe_of_others(drift, plan)):
        left = listing(f"{known.id} ({known.title})" for known in others)
        message = f"These may be another document's, so they were kept: {left}."
        work.usage.warn("REQUIREMENTS_KEPT", message, remedy("submit", "cancel any that this one dropped"))
        apart = parted(replace(drift, gone=others), plan)
        drift = replace(drift, gone=tuple(known for known in drift.gone if known not in others))
    return drift, apart


def _warn_of_prose(drift: Drift, work: Planning) -> None:
    if titles := [repr(each.title) for each in (*drift.new_passages, *(new for _, new in drift.restated))]:
        message = f"It takes a model to tell what work there is in these new or changed passages: {listing(titles)}."
        work.usage.warn("NEEDS_MODEL", message, remedy("lint", "get a work order for an agent", workOrder=True))


async def take_saved_brief(work: Planning, brief: Brief) -> Job[Revised]:
    """Record the last brief that version 0.1.0 saved, in a plan that it made."""
    plan = await work.read()

    async def job() -> Revised:
        drift = await asyncio.to_thread(compare, brief, plan, revising=True)
        if not drift.is_known:
            return Revised(Difference())
        return Revised(await write_mended(work, replace(parted(drift, plan), guidance=news_for(plan, drift)), plan))

    return job


async def revise_by_prompt(work: Planning, request: str) -> Job[Revised | WorkOrder]:
    plan = await work.read()

    async def job() -> Revised | WorkOrder:
        if not work.advisers.model:
            return await asyncio.to_thread(order_to_revise, plan, request)
        active = briefing.state(known for known in plan.requirements.values() if not known.retired)
        open_tasks = [task for task in plan.tasks if not task.is_closed]
        entries = await _ask(work, plan, open_tasks, request, {"requirements": active, "request": request})
        return Revised(await _write(work, with_rewordings(Proposal(tuple(entries), spares_started=True), plan), plan))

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
    changed = (*drift.changed, *drift.restated)
    touched = {task.id: task for old, _ in changed for task in serving.get(old.origin, ())}
    touched = {name: task for name, task in touched.items() if not task.is_follow_up}
    told = {
        "brief": background(drift),
        "new_requirements": briefing.state(labels.fresh, 100_000),
        "changed_requirements_before": briefing.state((old for old, _ in changed), 60_000),
        "changed_requirements_now": briefing.state((new for _, new in changed), 60_000),
        "unplaced": briefing.state(drift.new_passages, 60_000),
        "dropped_requirements": briefing.state(drift.gone, 10_000),
        "request": prompt("revise_document"),
    }
    entries = retirements(drift, plan)
    added = []
    for entry in await _ask(work, plan, list(touched.values()), digest(*drift.updates, *drift.new_passages), told):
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
    told = {"brief": briefing.brief_for(plan, shown, work.surroundings.brief), **told}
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
