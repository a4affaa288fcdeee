"""Bringing a plan in line with changed requirements, or with a request in words."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from apm_brief.application.consultation import Consultation, Job, prompt
from apm_brief.application.generation import adding_requirements, plannable, planned_meanwhile
from apm_brief.application.ports import Account, Advisers, Plans, Writing
from apm_brief.application.work_orders import WorkOrder, order_to_revise
from apm_brief.application.writing import PLAN_REPAIRED, Writer
from apm_brief.domain import briefing
from apm_brief.domain.batch import Difference
from apm_brief.domain.brief import Brief
from apm_brief.domain.drift import Drift, compare
from apm_brief.domain.plan import BY_CLAUDE, Plan, PlanKey, Task, digest
from apm_brief.domain.proposal import TEXT_FIELDS, Entry, Proposal
from apm_brief.domain.revision import OutlineRevision, retirements
from apm_errors import ApmError, Code, listing
from apm_operations import Run

_ROOM_FOR_TASKS = 250_000


@dataclass(frozen=True, slots=True)
class Revising:
    difference: Difference
    account: Account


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
            account = Account("claude" if self._advisers.model else "outline")
            drift = await asyncio.to_thread(compare, brief, account.saw(plan), revising=True)
            entries: Sequence[Entry] = tuple((await asyncio.to_thread(retirements, drift, plan)).values())
            if not drift.is_known and plan.tasks:
                message = "No task in the plan came from this document, so all of it counts as new work."
                account.warn("NEW_DOCUMENT", message)
            if (drift.fresh or drift.changed) and self._advisers.model:
                await run.report(10, "Asking the model what to change")
                entries = await _following(drift, plan, around, Consultation(self._advisers, run, account))
            elif drift.fresh or drift.changed:
                revision = await asyncio.to_thread(OutlineRevision, drift, plan)
                entries = await asyncio.to_thread(revision.entries)
                account.notices += revision.additions.notices
            proposal = Proposal(tuple(entries), drift.updates, spares_started=True)
            async with adding_requirements(run, key):
                if drift.fresh and not dry_run:
                    now = await asyncio.to_thread(compare, brief, await self._plans.read(key), revising=True)
                    if now.fresh != drift.fresh:
                        raise planned_meanwhile()
                difference = await self._write(key, proposal, plan, dry_run, account)
            difference.left_alone = await asyncio.to_thread(_spared, drift, plan, difference.left_alone)
            return Revising(difference, account)

        return job

    async def by_prompt(
        self, key: PlanKey, request: str, around: briefing.Surroundings, dry_run: bool
    ) -> Job[Revising | WorkOrder]:
        plan = await self._plans.read(key)

        async def job(run: Run) -> Revising | WorkOrder:
            account = Account("claude" if self._advisers.model else "agent")
            account.saw(plan)
            if not self._advisers.model:
                return await asyncio.to_thread(order_to_revise, plan, request, account)
            await run.report(10, "Asking the model what to change")
            active = briefing.state(known for known in plan.requirements.values() if not known.retired)
            told = {"brief": around.brief, "repository": around.repository, "requirements": active, "request": request}
            open_tasks = [task for task in plan.tasks if not task.is_closed]
            entries = await _ask(plan, open_tasks, request, told, Consultation(self._advisers, run, account))
            proposal = Proposal(tuple(entries), spares_started=True)
            return Revising(await self._write(key, proposal, plan, dry_run, account), account)

        return job

    async def _write(self, key: PlanKey, proposal: Proposal, plan: Plan, dry_run: bool, account: Account) -> Difference:
        try:
            return await Writer(self._plans, key, Writing("revise", dry_run), account).mended(proposal, plan)
        except ApmError as error:
            if error.code != Code.CONFLICT:
                raise
            message = "A task was edited or started while the revision was made, so nothing changed. Repeat the call."
            raise ApmError(Code.CONFLICT, message, cause=error.message) from None


def _spared(drift: Drift, plan: Plan, refused: Sequence[Task]) -> list[Task]:
    """Give the tasks under way that a change bears on, whether or not an edit was proposed for them."""
    serving = plan.serving()
    started = (task for old, _ in drift.changed for task in serving.get(old.origin, ()) if task.is_started)
    spared = {task.id: task for task in (*refused, *started)}
    return [task for task in spared.values() if not (parent := plan.parent(task)) or parent.id not in spared]


async def _following(drift: Drift, plan: Plan, around: briefing.Surroundings, talk: Consultation) -> list[Entry]:
    from apm_brief.application.model_drafting import Labels, background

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
            entries[entry.id] = replace(entry, requirements=ours.requirements, details=entry.details or ours.details)
    cited = {name for entry in added for name in entry.requirements or ()}
    cited |= drift.already_built
    if uncovered := [new.title for new in drift.fresh if new.origin not in cited]:
        message = f"No task serves {listing(uncovered)}. Add tasks for them with apm_plan submit."
        talk.account.warn("REQUIREMENTS_UNCOVERED", message)
    return [*entries.values(), *added]


async def _ask(plan: Plan, shown: Sequence[Task], cause: str, told: dict[str, str], talk: Consultation) -> list[Entry]:
    from apm_brief.application.answers import Revision

    topic = await asyncio.to_thread(lambda: digest(plan.fingerprint, cause))
    described = briefing.describe_all(shown, _ROOM_FOR_TASKS)
    material = briefing.sections(plan=briefing.overview(plan), tasks=described, **told)
    instructions = "\n\n".join(map(prompt, ("revise", "revise_answer", "details")))
    answer = await talk.ask(f"revision-{topic}", instructions, material, Revision)
    entries = [Entry(task_id, status="cancelled") for task_id in dict.fromkeys(answer.obsolete) if task_id]
    for edit in (edit for edit in answer.change if edit.id not in answer.obsolete):
        fields = {name: value for name, value in edit.frozen().items() if value != ""}
        task = plan.by_id.get(edit.id)
        # A model that saw only a part of a field would drop the rest.
        for name in (name for name in TEXT_FIELDS if task and name in fields and name != "title"):
            if (present := getattr(task, name)).strip() not in described:
                fields[name] = f"{present}\n\n{fields[name]}"
                message = f"The model did not see all the {TEXT_FIELDS[name]} of task {edit.id}, so its text was added."
                talk.account.warn(PLAN_REPAIRED, message)
        entries.append(Entry(**fields))
    added = enumerate(answer.add, 1)
    return [*entries, *(replace(task.entry(), origin=f"{BY_CLAUDE}{topic}/{number}") for number, task in added)]
