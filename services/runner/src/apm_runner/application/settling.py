"""Bringing a task's work in line with the plan, whether its attempt has just ended or its runner died long ago."""

from apm_errors import ApmError
from apm_runner.application.context import Context
from apm_runner.application.landing import LandingQueue
from apm_runner.application.ports import NEEDS_A_PERSON
from apm_runner.domain.runs import Attempt
from apm_runner.domain.tasks import Task, is_signed_by
from apm_runner.domain.work import Stage, Work


def needs_settling(work: Work, task: Task | None) -> bool:
    return work.stage is Stage.WORKING or task is None or task.status == "done" or task.may_land(work.branch)


async def settle(context: Context, queue: LandingQueue, work: Work, attempt: Attempt | None = None) -> None:
    """The caller holds the task's lock. Each step can be repeated after a crash."""
    project = context.project
    if work.stage is Stage.WORKING:
        await _recover(context, work)
    task = await project.plan.task(work.uid)
    if task and task.may_land(work.branch):
        if attempt is None or attempt.end_time:
            attempt = context.journal.begin(work, work.starts, work.agent, "", "landing", "Landing its finished work.")
        try:
            await queue.land(task, work, attempt)
        finally:
            has_work = await project.worktrees.close(work)
        task = await project.plan.task(work.uid)
    else:
        has_work = await project.worktrees.close(work)
    if attempt:
        context.journal.end(attempt, "stopped", f"The task is {task.status if task else 'deleted'} now.")
    if task is None or task.status == "done":
        if has_work:
            context.kept_branches.add(work.branch)
            text = f"The task is {'done' if task else 'gone'}, but {work.target} lacks commits of {work.branch}."
            context.journal.tell("warning", f"{text} That branch is kept.", work.id, work.title)
        project.store.forget(work)


async def after_losing(context: Context, work: Work) -> tuple[str, str]:
    """Give the kind and text of the event that ends an attempt whose claim has ended."""
    task = await context.project.plan.task(work.uid)
    has_work = await context.project.worktrees.close(work)
    if task is None:
        ending = "stopped", "The task was deleted."
    elif await _take_back(context, work, task, has_work=has_work):
        checked = "Its agent reported it finished. It is checked and landed like any other work."
        ending = ("returned", checked) if work.report else ("failed", work.feedback)
    elif task.question:
        ending = "parked", task.question
    else:
        work.failures += task.status == "pending"  # or an agent that gives it back would be started for ever
        state = f"held by {task.holder}" if task.holder else task.status
        ending = "stopped", f"The task is {state} now, and this agent's claim has ended."
        if task.status == "pending":
            context.again[work.uid] = None
    work.stage = Stage.RESTING
    await context.project.store.save(work)
    return ending


async def _recover(context: Context, work: Work) -> None:
    project = context.project
    try:
        if (saved := await project.worktrees.save(work)) and saved.is_touched:
            work.touch()
    except ApmError as error:  # the worktree stays, and the next attempt says why
        if error.code != NEEDS_A_PERSON:
            raise
    has_work = await project.worktrees.close(work)
    if work.claim_id and (task := await project.plan.task(work.uid)) and task.is_finished:
        await _take_back(context, work, task, has_work=has_work)
    work.stage = Stage.RESTING
    await project.store.save(work)
    if has_work:
        context.journal.tell("recovered", f"An earlier run left work on {work.branch}.", work.id, work.title)


async def _take_back(context: Context, work: Work, task: Task, *, has_work: bool) -> bool:
    """An agent that finishes its task through the tools must not get round the check, the review or the landing."""
    plan = context.project.plan
    text = f"The agent was stopped. Its work so far is on {work.branch}." if has_work else "The agent was stopped."
    by_another = await plan.part_with(work.uid, work.claim_id, text)
    is_own_report = task.completions > work.completions and is_signed_by(task.reporter, work.agent)
    if not task.is_finished or (by_another and not is_own_report):
        return False
    if work.is_accounted_for(task.report if is_own_report else "", has_work=has_work):
        work.report, work.answers = task.report if is_own_report else "The agent left no report.", ""
    else:
        work.fail("The agent marked the task as finished, but changed nothing.", must_change=False)
    await context.project.store.save(work)
    await plan.reopen(work.uid, "The runner has yet to check and land this work.")
    context.again[work.uid] = None
    return True
