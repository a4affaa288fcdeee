"""Working new information into a task."""

from collections.abc import Sequence
from dataclasses import dataclass

from apm_brief.application.models.consultation import Consultation, Job, prompt
from apm_brief.application.ports import Advisers, Plans, Usage, Writing
from apm_brief.application.proposals.work_orders import WorkOrder
from apm_brief.application.proposals.writing import Writer
from apm_brief.application.tasks.expansion import edited_meanwhile
from apm_brief.domain.plans import briefing
from apm_brief.domain.plans.briefing import Surroundings
from apm_brief.domain.plans.fields import TEXTS, Fields, stored_name
from apm_brief.domain.plans.plan import Plan, PlanKey, Task
from apm_brief.domain.proposals import tokens
from apm_brief.domain.proposals.proposal import Entry, Proposal
from apm_brief.domain.proposals.review import Review
from apm_brief.domain.research import Research
from apm_errors import ApmError, Code, again
from apm_operations import Run
from apm_text import shorten

LONGEST_REWRITTEN = 60_000


@dataclass(frozen=True, slots=True)
class RewriteRequest:
    task_id: str
    prompt: str
    research: bool
    research_only: bool
    fields: Fields  # to set as well
    skip_task_files: bool
    surroundings: Surroundings


@dataclass(frozen=True, slots=True)
class Rewriting:
    task: Task
    fields: Sequence[str]  # those that changed
    research: Research | None
    usage: Usage


class Rewriter:
    def __init__(self, plans: Plans, advisers: Advisers) -> None:
        self._plans = plans
        self._advisers = advisers

    async def prepare(self, key: PlanKey, request: RewriteRequest) -> Job[Rewriting | WorkOrder]:
        researching = request.research or request.research_only
        if researching:
            self._advisers.require_researcher("researchOnly" if request.research_only else "research")
        plan = await self._plans.read_around(key, request.task_id)
        task = plan.task(request.task_id)
        given = Entry(task.id, fields={} if request.research_only else request.fields)
        task, named = task.setting(given.fields), ", ".join(map(stored_name, request.fields))
        # A model that saw only a part of the text would drop the rest.
        if not request.research_only and any(len(task.text(name)) > LONGEST_REWRITTEN for name in TEXTS):
            message = f"Task {task.id} has a field over {LONGEST_REWRITTEN:,} characters. Update it by its fields."
            raise ApmError(Code.LIMIT_EXCEEDED, message)
        for fault in Review(Proposal((given,)), plan).faults:
            raise ApmError(Code.INVALID_ARGUMENT, f"Nothing was written: {fault.place} {fault.problem}. {fault.advice}")

        async def job(run: Run) -> Rewriting | WorkOrder:
            usage = self._advisers.usage("agent")
            usage.saw(plan)
            consultation, research = Consultation(self._advisers, run, usage), None
            if researching:
                await run.report(5, "Researching")
                question = briefing.sections(task=briefing.describe(task, 6000), request=request.prompt)
                research = await consultation.research(task.fingerprint, question)
            if request.research_only:
                if named:
                    message = f"Research alone changes nothing, so the task's {named} was not set."
                    usage.warn("ARGUMENT_IGNORED", message, again("set it", researchOnly=None))
                return Rewriting(task, (), research, usage)
            edit = given
            if self._advisers.model:
                await run.report(40 if research else 5, f"Rewriting task {task.id}")
                edit = given.setting(await _ask(plan, task, request, research, consultation))
            writer = Writer(self._plans, key, Writing("update", skip_task_files=request.skip_task_files), usage)
            difference = await writer.mended(Proposal((edit,)), plan, edited_meanwhile(task))
            after, fields = difference.changed[0] if difference.changed else (task, [])
            if self._advisers.model:
                return Rewriting(after, fields, research, usage)
            if named:
                usage.warn("FIELDS_SET", f"The task's {named} was set, before the prompt was taken up.")
            return _work_order(after, request, research, usage)

        return job


async def _ask(
    plan: Plan, task: Task, request: RewriteRequest, research: Research | None, talk: Consultation
) -> Fields:
    from apm_brief.application.models.answers import Rewrite

    parent = plan.parent(task)
    material = briefing.sections(
        brief=request.surroundings.brief,
        repository=request.surroundings.repository,
        plan=briefing.overview(plan, 12_000),
        requirements=briefing.state(briefing.cited_by(plan, task, parent or task)),
        parent=briefing.describe(parent, 8000) if parent else "",
        task=briefing.describe(task, 4 * LONGEST_REWRITTEN),
        research=research.as_text() if research else "",
        request=request.prompt,
    )
    answer = await talk.ask(f"rewrite-{task.fingerprint}", prompt("rewrite"), material, Rewrite)
    edit = answer.entry()
    return {**edit.fields, "details": research.cited_in(edit.details or task.details)} if research else edit.fields


def _work_order(task: Task, request: RewriteRequest, research: Research | None, usage: Usage) -> WorkOrder:
    context = briefing.sections(
        request=shorten(request.prompt, 6000),
        task=briefing.describe(task, 22_000),
        research=research.cited_in(shorten(research.findings, 8000)) if research else "",
    )
    instructions = f"{prompt('rewrite')}\n\n{prompt('order_rewrite', id=task.id)}"
    return WorkOrder(instructions, context, tokens.Token.for_tasks(tokens.Job.UPDATE, [task]), usage)
