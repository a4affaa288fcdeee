"""Splitting tasks into subtasks."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from apm_brief.application.models.consultation import Consultation, Job, prompt
from apm_brief.application.ports import Advisers, Plans, Usage, Writing
from apm_brief.application.proposals.work_orders import BRIEF_IN_AN_ORDER, WorkOrder
from apm_brief.application.proposals.writing import PLAN_REPAIRED, Writer
from apm_brief.domain.plans import briefing
from apm_brief.domain.plans.briefing import Surroundings
from apm_brief.domain.plans.complexity import recommended_subtasks
from apm_brief.domain.plans.plan import Plan, PlanKey, Task, digest
from apm_brief.domain.proposals.proposal import Entry, Proposal
from apm_brief.domain.proposals.tokens import Job as Order
from apm_brief.domain.proposals.tokens import Token
from apm_brief.domain.research import Research
from apm_errors import ApmError, Code, again, remedy
from apm_operations import Run
from apm_text import counted, shorten

MOST_IN_AN_ORDER = 20


@dataclass(frozen=True, slots=True)
class ExpandRequest:
    task_id: str  # empty for every pending task
    count: int
    prompt: str
    research: bool
    force: bool
    skip_task_files: bool
    surroundings: Surroundings

    def count_for(self, task: Task) -> int:
        return self.count or recommended_subtasks(task.complexity)


@dataclass
class Expansion:
    usage: Usage
    tasks: list[Task] = field(default_factory=list)
    failures: dict[str, ApmError] = field(default_factory=dict)
    research: dict[str, Research] = field(default_factory=dict)


def replaceable(task: Task) -> tuple[Task, ...]:
    """Give the subtasks that nobody has started or written about."""
    return tuple(subtask for subtask in task.subtasks if not subtask.is_started and not subtask.has_notes)


class Expander:
    def __init__(self, plans: Plans, advisers: Advisers) -> None:
        self._plans = plans
        self._advisers = advisers

    async def prepare(self, key: PlanKey, request: ExpandRequest) -> Job[Expansion | WorkOrder]:
        if request.research:
            self._advisers.require_researcher()
        plan = await self._read(key, request.task_id)
        tasks = [_expandable(plan, request)] if request.task_id else _pending(plan, request.force)

        async def job(run: Run) -> Expansion | WorkOrder:
            usage = self._advisers.usage("agent")
            writer = Writer(self._plans, key, Writing("expand", skip_task_files=request.skip_task_files), usage)
            splitting = _Splitting(request, usage.saw(plan), Consultation(self._advisers, run, usage), run)
            if not tasks:
                return Expansion(usage)
            if not self._advisers.model:
                return await splitting.work_order(tasks)
            split, failures = await splitting.by_model(tasks, writer)
            after = await self._read(key, request.task_id and tasks[0].uid)  # its id may have changed
            return Expansion(usage, [task for task in after.tasks if task.uid in split], failures, splitting.research)

        return job

    async def _read(self, key: PlanKey, task_id: str) -> Plan:
        return await (self._plans.read_around(key, task_id) if task_id else self._plans.read(key))


def _expandable(plan: Plan, request: ExpandRequest) -> Task:
    task = plan.task(request.task_id)
    if plan.parent(task):
        message = f"{task.id} is a subtask, and can't have its own."
        raise ApmError(Code.INVALID_ARGUMENT, message, remedy("move", "make it a task first", id=task.id))
    if task.is_closed:
        reopen = remedy("status", "reopen it first", id=task.id, status="pending")
        raise ApmError(Code.INVALID_ARGUMENT, f"Task {task.id} is {task.status}.", reopen)
    if task.subtasks and not request.force:
        message = f"Task {task.id} has {counted(len(task.subtasks), 'subtask')} already."
        raise ApmError(Code.CONFIRMATION_REQUIRED, message, again("replace those that are not started", force=True))
    return task


def _pending(plan: Plan, force: bool) -> list[Task]:
    free = (task for task in plan.tasks if task.status == "pending" and not task.claimed)
    return [task for task in free if (force or not task.subtasks) and task.id not in plan.repeated_ids]


class _Splitting:
    def __init__(self, request: ExpandRequest, plan: Plan, consultation: Consultation, run: Run) -> None:
        self._request = request
        self._plan = plan
        self._consultation = consultation
        self._usage = consultation.usage
        self._run = run
        self.research: dict[str, Research] = {}
        self._overview = briefing.overview(plan, 12_000)

    async def by_model(self, tasks: Sequence[Task], writer: Writer) -> tuple[set[str], dict[str, ApmError]]:
        """Give the uids of the tasks that were split, and by id why the others were not."""
        batch_name = await self._batch_name()
        split: set[str] = set()
        failures: dict[str, ApmError] = {}

        async def attempt(task: Task) -> None:
            try:
                if hopeless := [error for error in failures.values() if error.details.get("affectsEveryCall")]:
                    raise hopeless[0]
                await self._split(task, f"{self._usage.planner}:{batch_name}/{task.uid}", writer)
                split.add(task.uid)
            except ApmError as error:
                failures[task.id] = error
            message = f"Split {len(split)} of {counted(len(tasks), 'task')}"
            await self._run.report(100 * (len(split) + len(failures)) / len(tasks), message)

        await self._run.report(0, f"Splitting {counted(len(tasks), 'task')}")
        await self._consultation.each(tasks, attempt)
        if not split:
            raise next(iter(failures.values()))
        return split, failures

    async def _batch_name(self) -> str:
        """Give a name that a resumed run shares with the first, by which it knows the subtasks that one wrote."""
        if self._run.recall("name") is None:
            await self._run.remember("name", secrets.token_hex(4).encode())
        return (self._run.recall("name") or b"").decode()

    async def _split(self, task: Task, origin: str, writer: Writer) -> None:
        from apm_brief.application.models.answers import Subtasks

        if any(subtask.origin.startswith(origin) for subtask in task.subtasks):
            return
        count, research = self._request.count_for(task), await self._research(task)
        material = briefing.sections(
            brief=self._request.surroundings.brief,
            repository=self._request.surroundings.repository,
            plan=self._overview,
            requirements=briefing.state(briefing.cited_by(self._plan, task)),
            task=briefing.describe(_without_replaceable(task), 60_000),
            research=research.as_text() if research else "",
            request=self._request.prompt,
        )
        instructions = f"{prompt('expand')}\n\nMake exactly {counted(count, 'subtask')}."
        answer = await self._consultation.ask(
            f"split-{digest(task.fingerprint, count)}", instructions, material, Subtasks
        )
        entries = [
            replace(subtask.entry(), ref=subtask.ref or str(number), origin=f"{origin}/{number}")
            for number, subtask in enumerate(answer.subtasks, 1)
        ]
        cited = {"details": research.cited_in(task.details)} if research else {}
        edit = Entry(task.id, fields=cited, subtasks=self._counted(task, entries, count))
        proposal, plan = Proposal((edit,), replaced=replaceable(task)), self._plan
        if plan.unread and not proposal.only_task():
            plan = await writer.plans.read(writer.key)
            _require_unchanged(task, plan)
        elif proposal.replaced:  # the write's own conditions go by uid, and would miss a change of the task's id
            _require_unchanged(task, await writer.plans.read_around(writer.key, task.id))
        await writer.mended(proposal, plan, edited_meanwhile(task))

    def _counted(self, task: Task, entries: list[Entry], count: int) -> tuple[Entry, ...]:
        if len(entries) != count:
            message = f"The model made {counted(len(entries), 'subtask')} for task {task.id}, not {count}"
            repair = "; the extra ones are now in the details of the last." if len(entries) > count else "."
            self._usage.warn(PLAN_REPAIRED, message + repair)
        if extra := [f"Then: {entry.title}. {entry.description}\n{entry.details}".strip() for entry in entries[count:]]:
            entries[count - 1] = (last := entries[count - 1]).setting({"details": "\n\n".join([last.details, *extra])})
        return tuple(entries[:count])

    async def _research(self, task: Task) -> Research | None:
        if not self._request.research:
            return None
        question = briefing.sections(task=briefing.describe(task, 6000), request=self._request.prompt)
        self.research[task.id] = await self._consultation.research(task.fingerprint, question)
        return self.research[task.id]

    async def work_order(self, every: Sequence[Task]) -> WorkOrder:
        tasks = every[:MOST_IN_AN_ORDER]
        room = 24_000 // len(tasks) // (2 if self._request.research else 1)
        described = [
            f"{briefing.describe(_without_replaceable(task), room)}\nSubtasks wanted: {self._request.count_for(task)}"
            + (f"\nResearch: {found.cited_in(shorten(found.findings, room))}" if found else "")
            for task, found in zip(tasks, await self._consultation.each(tasks, self._research), strict=True)
        ]
        context = briefing.sections(
            brief=shorten(self._request.surroundings.brief, BRIEF_IN_AN_ORDER),
            request=shorten(self._request.prompt, 4000),
            tasks="\n\n".join(described),
            requirements=briefing.state(briefing.cited_by(self._plan, *tasks), 5000),
        )
        how = prompt("order_expand", id=tasks[0].id) if self._request.task_id else prompt("order_expand_all")
        if later := len(every) - len(tasks):
            more = "expand each by its id" if self._request.force else "call expand_all again"
            how += f" After these, {more} for the other {counted(later, 'task')}."
        token = Token.for_tasks(Order.REPLACE if self._request.force else Order.EXPAND, tasks)
        return WorkOrder(f"{prompt('expand')}\n\n{how}", context, token, self._usage, self._request.task_id)


def _without_replaceable(task: Task) -> Task:
    going = {subtask.uid for subtask in replaceable(task)}
    return replace(task, subtasks=tuple(subtask for subtask in task.subtasks if subtask.uid not in going))


def _require_unchanged(task: Task, plan: Plan) -> None:
    now = plan.by_id.get(task.id)
    if now is None or now.fingerprint != task.fingerprint or task.id in plan.repeated_ids:
        raise edited_meanwhile(task)
    if {subtask.uid for subtask in replaceable(task)} - {subtask.uid for subtask in replaceable(now)}:
        raise edited_meanwhile(task)


def edited_meanwhile(task: Task) -> ApmError:
    message = f"Task {task.id} was edited while the model was thinking, so it was left as it is. Repeat the call."
    return ApmError(Code.CONFLICT, message, id=task.id)
