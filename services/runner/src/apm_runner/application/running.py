"""A run: it keeps the agents busy until nothing is left that it can do."""

import asyncio
import logging
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from apm_errors import ApmError, listing
from apm_runner.application.attempts import STOPPED_BY_A_PERSON, TaskAttempt
from apm_runner.application.context import Context, HaltedError, Project
from apm_runner.application.holding import GONE
from apm_runner.application.journal import Journal
from apm_runner.application.landing import LandingQueue
from apm_runner.application.ports import Lock, Seat
from apm_runner.application.settling import needs_settling, settle
from apm_runner.domain.allowance import Budget, Clients
from apm_runner.domain.runs import Summary
from apm_runner.domain.tasks import Claim, Nothing
from apm_runner.domain.work import Stage, Work, branch_name, digest
from apm_text import counted

log = logging.getLogger(__name__)

_LOOK_SECONDS = 1
_TICK_SECONDS = 0.25
_STOPPED = "The run was stopped. Running again picks up where it left off."


class Runner:
    def __init__(self, project: Project, journal: Journal) -> None:
        self._project, self._options, self._journal = project, project.options, journal
        budget = Budget(self._options.budget, self._options.agents)
        self._context = Context(project, journal, budget, Clients(list(project.workers)))
        self._queue = LandingQueue(self._context)
        self._jobs: set[asyncio.Task[None]] = set()
        self._seated = 0
        self._in_hand: set[str] = set()  # the uids that those jobs are about
        self._begun: set[str] = set()
        self._settled: dict[str, tuple[str, Stage]] = {}  # by uid: the revision and stage that needed nothing
        self._wake = asyncio.Event()
        self._waiting_for = ""

    def stop(self) -> None:
        self._context.stop(_STOPPED)
        self._wake.set()

    async def run(self) -> None:
        journal, options = self._journal, self._options
        lock = await journal.store.begin(journal.run)
        ticking = asyncio.create_task(self._tick())
        try:
            journal.tell("started", f"{counted(options.agents, 'agent')}, landing on {options.into}.")
            await self._guarded(self._work())
            while self._jobs:
                await asyncio.wait(self._jobs)
            await self._guarded(self._release_abandoned())
            await self._guarded(self._queue.close())
            run = journal.run
            run.summary = await self._summary()
            run.state, run.end_time = "finished", time.time()
            journal.tell("finished", run.summary.text)
        finally:
            ticking.cancel()
            journal.flush()
            lock.release()

    async def _tick(self) -> None:
        while True:
            self._journal.flush()
            for index in self._journal.store.stops_asked(self._journal.run.id):
                if not index:
                    self.stop()
                elif halt := self._context.halts.get(index):
                    halt(STOPPED_BY_A_PERSON)
            await asyncio.sleep(_TICK_SECONDS)

    async def _guarded(self, job: Coroutine[Any, Any, None]) -> None:
        """Whatever goes wrong, the other agents are stopped in good order and their work is saved."""
        try:
            await job
        except HaltedError:
            pass
        except (ApmError, OSError) as error:
            self._context.fail(str(error))
        except Exception as error:
            log.exception("the run failed")
            self._context.fail(f"The runner met an unexpected {type(error).__name__}. Please report it.")

    def _start(self, uid: str, job: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._jobs.discard(task)
            self._in_hand.discard(uid)
            self._wake.set()

        self._in_hand.add(uid)
        self._jobs.add(task := asyncio.create_task(self._guarded(job)))
        task.add_done_callback(ended)

    async def _work(self) -> None:
        while not self._context.halt.reason:
            self._wake.clear()
            was_idle, revision = not self._jobs, await self._project.plan.revision()
            await self._release_abandoned()
            is_shared = await self._settle_all(revision)
            nothing = await self._fill_seats()
            for warning in self._project.plan.take_warnings():
                self._journal.tell("warning", warning)
            if was_idle and not self._jobs and nothing:
                may_end = not self._options.watch or self._limit()
                if not (may_end and (nothing.is_all_done or not (nothing.will_pass or is_shared))):
                    self._say_waiting("Waiting for new tasks." if nothing.is_all_done else nothing.cause)
                elif await self._project.plan.revision() == revision:  # or another runner has just moved on
                    self._waiting_for = nothing.cause
                    return
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), _LOOK_SECONDS)

    def _say_waiting(self, cause: str) -> None:
        if cause != self._waiting_for:
            self._journal.tell("waiting", cause)
        self._waiting_for = cause

    async def _release_abandoned(self) -> None:
        """Give back the claims of runners that died, without waiting for their leases."""
        plan, seats = self._project.plan, self._project.store.abandoned_seats()
        try:
            for seat in seats:
                if claim := await plan.claim_left_by(seat.agent):
                    await self._release(claim)
                    if claim.task.has(self._options.labels):
                        self._context.again[claim.task.uid] = None
                seat.vacate()
        finally:
            for seat in seats:
                seat.release()

    async def _release(self, claim: Claim) -> None:
        store = self._project.store
        if lock := store.lock(claim.task.uid):
            try:
                if work := store.get(claim.task.uid):
                    work.claim_id = ""  # its agent did not end the claim, so whoever finishes the task is another
                    await store.save(work)
            finally:
                lock.release()
        try:
            await self._project.plan.release(claim)
        except ApmError as error:
            if error.code not in GONE:
                raise

    async def _settle_all(self, revision: str) -> bool:
        """Take up the work that no runner holds. Tell whether another runner holds any."""
        project, is_shared = self._project, False
        for work in project.store.all():
            if work.uid in self._in_hand or self._settled.get(work.uid) == (revision, work.stage):
                continue
            task = await project.plan.task(work.uid)
            if not needs_settling(work, task):
                self._settled[work.uid] = revision, work.stage
            elif task and task.may_land(work.branch) and await self._is_still_blocked(work):
                continue
            elif lock := project.store.lock(work.uid):
                self._start(work.uid, self._settle(work.uid, lock))
            else:
                is_shared = True
        return is_shared

    async def _is_still_blocked(self, work: Work) -> bool:
        met = self._context.blocked.get(work.uid)
        return met is not None and met == await self._project.trials.obstacles(work.target)

    async def _settle(self, uid: str, lock: Lock) -> None:
        try:
            if work := self._project.store.get(uid):
                await settle(self._context, self._queue, work)
        finally:
            lock.release()

    def _limit(self) -> str:
        if self._context.budget.is_spent:
            return f"The budget of ${self._options.budget:.2f} is spent."
        is_full = 0 < self._options.max_tasks <= len(self._begun)
        return f"It took the {counted(len(self._begun), 'task')} that it was allowed." if is_full else ""

    async def _fill_seats(self) -> Nothing | None:
        context, reviewer = self._context, self._project.reviewer
        while self._seated < self._options.agents and not context.halt.reason:
            if not self._limit() and not context.budget.has_room:
                return None
            if context.budget.is_spent or (self._limit() and not self._begun & context.again.keys()):
                return Nothing(self._limit(), is_all_done=not self._begun & self._unsettled())
            free = context.clients.free(now := time.time())
            if not free or (reviewer and context.clients.is_paused(reviewer.name, now)):
                is_all_done = await self._project.plan.is_all_done(self._options.labels)
                return Nothing("Waiting for a usage limit to end.", is_all_done, will_pass=True)
            if nothing := await self._seat_one(free[0]):
                return nothing
        return None

    def _unsettled(self) -> set[str]:
        return {work.uid for work in self._project.store.all()}

    async def _seat_one(self, client: str) -> Nothing | None:
        seat = self._project.store.take_seat()
        try:
            claim = await self._claim(seat.agent)
        except BaseException:
            seat.release()
            raise
        if isinstance(claim, Nothing):
            seat.vacate()
            seat.release()
            return claim
        self._seated += 1
        self._waiting_for = ""
        self._begun.add(claim.task.uid)
        self._context.clients.took_a_task(client)
        self._context.budget.reserve(seat.agent)
        self._start(claim.task.uid, self._attempt(claim, seat, client))
        return None

    async def _claim(self, agent: str) -> Claim | Nothing:
        plan, again = self._project.plan, self._context.again
        for uid in list(again):
            del again[uid]
            if (uid in self._begun or not self._limit()) and isinstance(got := await plan.claim(agent, uid=uid), Claim):
                return got
        return Nothing(limit) if (limit := self._limit()) else await plan.claim(agent, self._options.labels)

    async def _attempt(self, claim: Claim, seat: Seat, client: str) -> None:
        project, task = self._project, claim.task
        try:
            lock = await self._context.halt.wait_for(lambda: project.store.lock(task.uid))
            try:
                work = await _work_for(project, task.uid, task.id, task.title)
                if work.target != self._options.into:
                    text = f"It was begun for {work.target}, so it lands there."
                    self._journal.tell("warning", text, task.id, task.title)
                await TaskAttempt(self._context, self._queue, claim, work, project.workers[client]).run()
            finally:
                lock.release()
            seat.vacate()
        finally:
            self._seated -= 1
            self._context.budget.release(seat.agent)
            seat.release()

    async def _summary(self) -> Summary:
        context, plan = self._context, self._project.plan
        outcome, text = "failed" if context.has_failed else "stopped", context.halt.reason
        try:
            works = self._project.store.all()
            kept = {work.branch for work in works if await self._project.worktrees.has_branch(work.branch)}
            inbox = await plan.inbox()
            if not text:
                outcome, text = await self._outcome()
        except (ApmError, OSError) as error:
            return Summary(outcome if text else "failed", text or str(error))
        return Summary(outcome, text, tuple(inbox), tuple(sorted(kept | context.kept_branches)))

    async def _outcome(self) -> tuple[str, str]:
        plan, labels = self._project.plan, self._options.labels
        if await plan.is_all_done(labels):
            return "done", f"No task with {listing(labels)} is left to do." if labels else "No task is left to do."
        if (limit := self._limit()) and not self._context.budget.is_spent:
            tasks = [await plan.task(uid) for uid in self._begun]
            if all(task is None or task.status in ("done", "cancelled") for task in tasks):
                return "done", limit
        return "waiting", self._limit() or f"What is left waits for a person. {self._waiting_for}"


async def _work_for(project: Project, uid: str, task_id: str, title: str) -> Work:
    """Give the task's record, or a new one with a branch that nothing else has."""
    if work := project.store.get(uid):
        work.id, work.title = task_id, title
        if not await project.worktrees.has_branch(work.target):  # it was renamed or deleted
            work.target = project.options.into
        return work
    branch, tries = branch_name(task_id, digest(project.plan_file)[:6] if project.plan_file else ""), 1
    while await project.worktrees.has_branch(branch) or any(each.branch == branch for each in project.store.all()):
        branch = branch_name(task_id, digest(f"{uid} {(tries := tries + 1)}")[:6])
    return Work(uid, task_id, title, branch, project.options.into)
