"""Working new information into a task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from apm_brief.application.consultation import Consultation, Job, prompt, require_researcher
from apm_brief.application.expansion import edited_meanwhile
from apm_brief.application.ports import Account, Advisers, Plans, Writing
from apm_brief.application.work_orders import WorkOrder
from apm_brief.application.writing import Writer
from apm_brief.domain import briefing, tokens
from apm_brief.domain.batch import Fields
from apm_brief.domain.briefing import Surroundings
from apm_brief.domain.plan import Plan, PlanKey, Task
from apm_brief.domain.proposal import TEXT_FIELDS, Entry, Proposal
from apm_brief.domain.research import Research
from apm_errors import ApmError, Code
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
    account: Account


class Rewriter:
    def __init__(self, plans: Plans, advisers: Advisers) -> None:
        self._plans = plans
        self._advisers = advisers

    async def prepare(self, key: PlanKey, request: RewriteRequest) -> Job[Rewriting | WorkOrder]:
        researching = request.research or request.research_only
        if researching:
            require_researcher(self._advisers)
        plan = await self._plans.read_around(key, request.task_id)
        stored = plan.task(request.task_id)
        given: dict[str, Any] = {
            name: new for name, new in request.fields.items() if name in (*TEXT_FIELDS, "priority")
        }
        task = stored if request.research_only else replace(stored, **given)
        named = ", ".join(TEXT_FIELDS.get(name, name) for name in given)
        # A model that saw only a part of the text would drop the rest.
        if not request.research_only and any(len(getattr(task, name)) > LONGEST_REWRITTEN for name in TEXT_FIELDS):
            message = f"Task {task.id} has a field over {LONGEST_REWRITTEN:,} characters. Update it by its fields."
            raise ApmError(Code.LIMIT_EXCEEDED, message)

        async def job(run: Run) -> Rewriting | WorkOrder:
            account = Account("claude" if self._advisers.model else "agent")
            account.saw(plan)
            consultation, research = Consultation(self._advisers, run, account), None
            if researching:
                await run.report(5, "Researching")
                question = briefing.sections(task=briefing.describe(task, 6000), request=request.prompt)
                research = await consultation.research(task.fingerprint, question)
            if request.research_only:
                if given:
                    account.warn("ARGUMENT_IGNORED", f"researchOnly changes nothing, so {named} was ignored.")
                return Rewriting(task, (), research, account)
            answer = {}
            if self._advisers.model:
                await run.report(40 if research else 5, f"Rewriting task {task.id}")
                answer = await _ask(plan, task, request, research, consultation)
            writer = Writer(self._plans, key, Writing("update", skip_task_files=request.skip_task_files), account)
            try:
                difference = await writer.mended(Proposal((Entry(task.id, **given | answer),)), plan)
            except ApmError as error:
                raise edited_meanwhile(task) if error.code == Code.CONFLICT else error from None
            after, fields = difference.changed[0] if difference.changed else (task, [])
            if self._advisers.model:
                return Rewriting(after, fields, research, account)
            if given:
                account.warn("FIELDS_SET", f"The task's {named} was set, before the prompt was taken up.")
            return _work_order(after, request, research, account)

        return job


async def _ask(
    plan: Plan, task: Task, request: RewriteRequest, research: Research | None, talk: Consultation
) -> dict[str, Any]:
    from apm_brief.application.answers import Rewrite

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
    fields = {name: text for name, text in answer.model_dump().items() if text}
    if research:
        fields["details"] = research.cited_in(fields.get("details", task.details))
    return fields


def _work_order(task: Task, request: RewriteRequest, research: Research | None, account: Account) -> WorkOrder:
    context = briefing.sections(
        request=shorten(request.prompt, 6000),
        task=briefing.describe(task, 22_000),
        research=research.cited_in(shorten(research.findings, 8000)) if research else "",
    )
    instructions = f"{prompt('rewrite')}\n\n{prompt('order_rewrite', id=task.id)}"
    return WorkOrder(instructions, context, tokens.Token.for_tasks(tokens.Job.UPDATE, [task]), account)
