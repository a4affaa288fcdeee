"""Working new information into a task."""

from collections.abc import Sequence
from typing import NamedTuple

from apm_brief.application.planning import Job, Planning, prompt
from apm_brief.application.proposals.work_orders import WorkOrder
from apm_brief.application.proposals.writing import write_mended
from apm_brief.application.tasks.expansion import edited_meanwhile, research_task
from apm_brief.domain.plans import briefing
from apm_brief.domain.plans.fields import TEXTS, Fields, stored_name
from apm_brief.domain.plans.plan import Plan, Task
from apm_brief.domain.proposals.proposal import Entry, Proposal
from apm_brief.domain.proposals.review import Review
from apm_brief.domain.proposals.tokens import Order, Token
from apm_brief.domain.research import Research
from apm_errors import ApmError, Code, again
from apm_text import shorten

LONGEST_REWRITTEN = 60_000


class Rewriting(NamedTuple):
    task: Task
    fields: Sequence[str]  # those that changed
    research: Research | None


async def rewrite(
    work: Planning, task_id: str, request: str, fields: Fields, *, researching: bool, research_only: bool
) -> Job[Rewriting | WorkOrder]:
    """Set `fields`, and work the request into the task as they leave it, in one change."""
    if researching or research_only:
        work.require_researcher("researchOnly" if research_only else "research")
    plan = await work.read(task_id)
    given = Entry(task_id, fields={} if research_only else fields)
    task, named = plan.task(task_id).setting(given.fields), ", ".join(map(stored_name, fields))
    # A model that saw only a part of the text would drop the rest.
    if not research_only and any(len(task.text(name)) > LONGEST_REWRITTEN for name in TEXTS):
        message = f"Task {task.id} has a field over {LONGEST_REWRITTEN:,} characters. Update it by its fields."
        raise ApmError(Code.LIMIT_EXCEEDED, message)
    for fault in Review(Proposal((given,)), plan).faults:
        raise ApmError(Code.INVALID_ARGUMENT, f"Nothing was written: {fault.place} {fault.problem}. {fault.advice}")

    async def job() -> Rewriting | WorkOrder:
        edit, research = given, None
        if researching or research_only:
            await work.run.report(5, "Researching")
            research = await research_task(work, task, request)
        if research_only:
            if named:
                message = f"Research alone changes nothing, so the task's {named} was not set."
                work.usage.warn("ARGUMENT_IGNORED", message, again("set it", researchOnly=None))
            return Rewriting(task, (), research)
        if work.advisers.model:
            await work.run.report(40 if research else 5, f"Rewriting task {task.id}")
            edit = given.setting(await _ask(work, plan, task, request, research))
        difference = await write_mended(work, Proposal((edit,)), plan, edited_meanwhile(task))
        after, changed = difference.changed[0] if difference.changed else (task, [])
        if work.advisers.model:
            return Rewriting(after, changed, research)
        if named:
            work.usage.warn("FIELDS_SET", f"The task's {named} was set, before the prompt was taken up.")
        return _work_order(after, request, research)

    return job


async def _ask(work: Planning, plan: Plan, task: Task, request: str, research: Research | None) -> Fields:
    from apm_brief.application.answers import Rewrite

    parent = plan.parent(task)
    material = work.material(
        research,
        brief=briefing.brief_for(plan, [task], work.surroundings.brief),
        plan=briefing.overview(plan, 12_000),
        requirements=briefing.state(briefing.cited_by(plan, task, parent or task)),
        parent=briefing.describe(parent, 8000) if parent else "",
        task=briefing.describe(task, 4 * LONGEST_REWRITTEN),
        request=request,
    )
    edit = (await work.ask(f"rewrite-{task.fingerprint}", prompt("rewrite"), material, Rewrite)).entry()
    return {**edit.fields, "details": research.cited_in(edit.details or task.details)} if research else edit.fields


def _work_order(task: Task, request: str, research: Research | None) -> WorkOrder:
    context = briefing.sections(
        request=shorten(request, 6000),
        task=briefing.describe(task, 22_000),
        research=research.cited_in(shorten(research.findings, 8000)) if research else "",
    )
    instructions = f"{prompt('rewrite')}\n\n{prompt('order_rewrite', id=task.id)}"
    return WorkOrder(instructions, context, Token.for_tasks(Order.UPDATE, [task]))
