"""Splitting tasks into subtasks."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from apm_brief.application.planning import Job, Planning, prompt
from apm_brief.application.proposals.work_orders import BRIEF_IN_AN_ORDER, WorkOrder
from apm_brief.application.proposals.writing import PLAN_REPAIRED, write_mended
from apm_brief.domain.plans import briefing
from apm_brief.domain.plans.complexity import recommended_subtasks
from apm_brief.domain.plans.plan import Plan, Task, digest
from apm_brief.domain.proposals.proposal import Entry, Proposal
from apm_brief.domain.proposals.tokens import Order, Token
from apm_brief.domain.research import Research
from apm_errors import ApmError, Code, again, remedy
from apm_text import counted, shorten

MOST_IN_AN_ORDER = 20


@dataclass(frozen=True, slots=True)
class ExpandRequest:
    task_id: str  # empty for every pending task
    count: int
    prompt: str
    research: bool
    force: bool

    def count_for(self, task: Task) -> int:
        return self.count or recommended_subtasks(task.complexity)


@dataclass
class Expansion:
    tasks: list[Task] = field(default_factory=list)
    failures: dict[str, ApmError] = field(default_factory=dict)
    research: dict[str, Research] = field(default_factory=dict)


def replaceable(task: Task) -> tuple[Task, ...]:
    """Give the subtasks that nobody has started or written about."""
    return tuple(subtask for subtask in task.subtasks if not subtask.is_started and not subtask.has_notes)


async def expand(work: Planning, request: ExpandRequest) -> Job[Expansion | WorkOrder]:
    if request.research:
        work.require_researcher()
    plan = await work.read(request.task_id)
    tasks = [_expandable(plan, request)] if request.task_id else _pending(plan, request.force)

    async def job() -> Expansion | WorkOrder:
        if not tasks:
            return Expansion()
        splitting = _Splitting(work, request, plan)
        return await (splitting.by_model(tasks) if work.advisers.model else splitting.work_order(tasks))

    return job


def _expandable(plan: Plan, request: ExpandRequest) -> Task:
    task = plan.task(request.task_id)
    if plan.parent(task):
        message = f"{task.id} is a subtask, and can't have its own."
        raise ApmError(Code.INVALID_ARGUMENT, message, remedy("move", "make it a task", id=task.id, convert=True))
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
    def __init__(self, work: Planning, request: ExpandRequest, plan: Plan) -> None:
        self._work = work
        self._request = request
        self._plan = plan
        self._found: dict[str, Research] = {}
        self._overview = briefing.overview(plan, 12_000)

    async def by_model(self, tasks: Sequence[Task]) -> Expansion:
        # A resumed run shares the first one's name, and by it knows the subtasks that one wrote.
        batch_name = (self._work.run.recall("name") or secrets.token_hex(4).encode()).decode()
        await self._work.run.remember("name", batch_name.encode())
        split: set[str] = set()
        failures: dict[str, ApmError] = {}

        async def attempt(task: Task) -> None:
            try:
                if hopeless := [error for error in failures.values() if error.details.get("affectsEveryCall")]:
                    raise hopeless[0]
                await self._split(task, f"{self._work.usage.planner}:{batch_name}/{task.uid}")
                split.add(task.uid)
            except ApmError as error:
                failures[task.id] = error
            message = f"Split {len(split)} of {counted(len(tasks), 'task')}"
            await self._work.run.report(100 * (len(split) + len(failures)) / len(tasks), message)

        await self._work.run.report(0, f"Splitting {counted(len(tasks), 'task')}")
        await self._work.each(tasks, attempt)
        if not split:
            raise next(iter(failures.values()))
        after = await self._work.read(self._request.task_id and tasks[0].uid)  # its id may have changed
        return Expansion([task for task in after.tasks if task.uid in split], failures, self._found)

    async def _split(self, task: Task, origin: str) -> None:
        from apm_brief.application.answers import Subtasks

        if any(subtask.origin.startswith(origin) for subtask in task.subtasks):
            return
        count, research = self._request.count_for(task), await self._research(task)
        material = self._work.material(
            research,
            brief=briefing.brief_for(self._plan, [task], self._work.surroundings.brief),
            plan=self._overview,
            requirements=briefing.state(briefing.cited_by(self._plan, task)),
            task=briefing.describe(_without_replaceable(task), 60_000),
            request=self._request.prompt,
        )
        instructions = f"{prompt('expand')}\n\nMake exactly {counted(count, 'subtask')}."
        answer = await self._work.ask(f"split-{digest(task.fingerprint, count)}", instructions, material, Subtasks)
        entries = [
            replace(subtask.entry(), ref=subtask.ref or str(number), origin=f"{origin}/{number}")
            for number, subtask in enumerate(answer.subtasks, 1)
        ]
        cited = {"details": research.cited_in(task.details)} if research else {}
        edit = Entry(task.id, fields=cited, subtasks=self._counted(task, entries, count))
        proposal, plan = Proposal((edit,), replaced=replaceable(task)), self._plan
        if plan.unread and not proposal.only_task():
            plan = await self._work.read()
            _require_unchanged(task, plan)
        elif proposal.replaced:  # the write's own conditions go by uid, and would miss a change of the task's id
            _require_unchanged(task, await self._work.read(task.id))
        await write_mended(self._work, proposal, plan, edited_meanwhile(task))

    def _counted(self, task: Task, entries: list[Entry], count: int) -> tuple[Entry, ...]:
        if len(entries) != count:
            message = f"The model made {counted(len(entries), 'subtask')} for task {task.id}, not {count}"
            repair = "; the extra ones are now in the details of the last." if len(entries) > count else "."
            self._work.usage.warn(PLAN_REPAIRED, message + repair)
        if extra := [f"Then: {entry.title}. {entry.description}\n{entry.details}".strip() for entry in entries[count:]]:
            entries[count - 1] = (last := entries[count - 1]).setting({"details": "\n\n".join([last.details, *extra])})
        return tuple(entries[:count])

    async def _research(self, task: Task) -> Research | None:
        if self._request.research:
            self._found[task.id] = await research_task(self._work, task, self._request.prompt)
        return self._found.get(task.id)

    async def work_order(self, every: Sequence[Task]) -> WorkOrder:
        tasks = every[:MOST_IN_AN_ORDER]
        room = 24_000 // len(tasks) // (2 if self._request.research else 1)
        described = [
            f"{briefing.describe(_without_replaceable(task), room)}\nSubtasks wanted: {self._request.count_for(task)}"
            + (f"\nResearch: {found.cited_in(shorten(found.findings, room))}" if found else "")
            for task, found in zip(tasks, await self._work.each(tasks, self._research), strict=True)
        ]
        context = briefing.sections(
            brief=briefing.brief_for(self._plan, tasks, self._work.surroundings.brief, BRIEF_IN_AN_ORDER),
            request=shorten(self._request.prompt, 4000),
            tasks="\n\n".join(described),
            requirements=briefing.state(briefing.cited_by(self._plan, *tasks), 5000),
        )
        how = prompt("order_expand", id=tasks[0].id) if self._request.task_id else prompt("order_expand_all")
        if later := len(every) - len(tasks):
            more = "expand each by its id" if self._request.force else "call expand_all again"
            how += f" After these, {more} for the other {counted(later, 'task')}."
        token = Token.for_tasks(Order.REPLACE if self._request.force else Order.EXPAND, tasks)
        return WorkOrder(f"{prompt('expand')}\n\n{how}", context, token, self._request.task_id)


async def research_task(work: Planning, task: Task, request: str) -> Research:
    return await work.research(task.fingerprint, briefing.sections(task=briefing.describe(task, 6000), request=request))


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
