"""One agent's process, from its start to what it means for the client and the budget."""

import asyncio
import time
from dataclasses import dataclass, replace
from datetime import datetime

from apm_runner.application.agents import Client, Job, Outcome, Reader, Role
from apm_runner.application.context import Context, Halt
from apm_runner.application.ports import Opened
from apm_runner.domain.runs import Attempt
from apm_runner.domain.work import Work, plus


@dataclass(frozen=True)
class Ending:
    outcome: Outcome
    exit_code: int | None
    timed_out: bool
    is_over_budget: bool


class Session:
    def __init__(self, context: Context, work: Work, attempt: Attempt, halt: Halt, client: Client) -> None:
        self._context, self._work, self._attempt, self._halt, self._client = context, work, attempt, halt, client
        self._share = context.budget.share_of(work.agent)
        self._cost: float | None = None
        self._stop = asyncio.Event()

    async def run(self, opened: Opened, prompt: str, role: Role) -> Ending:
        project, work, reader = self._context.project, self._work, self._client.reader()
        seconds, began = project.options.timeout_seconds, time.monotonic()
        server = replace(project.server, env={**project.server.env, "APM_ACTOR": work.agent})
        with project.programs.scratch(work) as scratch:
            launch = self._client.launch(Job(opened.folder, scratch, server, role, self._share, project.options.check))
            env = {"APM_TASK_ID": work.id, "APM_ACTOR": work.agent, "PROJECT_ROOT": server.env["PROJECT_ROOT"]}
            if role == "work":
                env["APM_CLAIM_ID"] = work.claim_id
                await project.worktrees.hand_over(work, opened, launch.files)
            launch = replace(launch, env={**env, **launch.env})
            timer = asyncio.create_task(self._stop_after(seconds))
            try:
                exit_code = await project.programs.run_agent(
                    launch, opened.folder, prompt, lambda line: self._hear(reader, line), self._stop
                )
            finally:
                timer.cancel()
        took, outcome = time.monotonic() - began, reader.finish(exit_code)
        self._spend(outcome.cost)
        work.seconds, work.cost = work.seconds + took, plus(work.cost, self._cost)
        was_refused = outcome.fatal or outcome.limited_until is not None
        self._context.budget.charge(work.agent, (self._cost or 0) if was_refused else self._cost)
        is_cut = exit_code is None or bool(outcome.error)
        return Ending(outcome, exit_code, exit_code is None and took >= seconds, is_cut and self._is_over_budget)

    def turned_away(self, ending: Ending) -> str:
        """Say why the agent could not work, if that is no fault of the task's, and keep its client from more."""
        context, name, outcome = self._context, self._client.name, ending.outcome
        if outcome.limited_until is not None:
            until = context.clients.pause(name, outcome.limited_until, time.time())
            context.journal.run.pauses[name] = until
            when = datetime.fromtimestamp(until).astimezone().strftime("%a %H:%M:%S %Z")
            context.journal.tell("paused", f"{name} has met its usage limit, and is paused until {when}.")
            return f"{name} met its usage limit."
        if outcome.fatal:
            context.clients.drop(name)
            if self._client is context.project.reviewer or not context.clients.workers:
                context.fail(outcome.fatal)
            else:
                context.journal.tell("warning", f"{name} gets no more tasks. {outcome.fatal}")
            return outcome.fatal
        context.clients.worked(name)
        return "The agent spent its share of the budget." if ending.is_over_budget else ""

    @property
    def _is_over_budget(self) -> bool:
        return self._share is not None and self._cost is not None and self._cost >= self._share

    async def _stop_after(self, seconds: float) -> None:
        try:
            await asyncio.wait_for(self._halt.event.wait(), seconds)
        except TimeoutError:
            self._context.journal.log(self._attempt, "== Its time is up")
        self._stop.set()

    def _hear(self, reader: Reader, line: str) -> None:
        journal, progress = self._context.journal, reader.feed(line)
        if progress.log != "":
            journal.output(self._attempt, line if progress.log is None else progress.log)
        self._spend(progress.cost)
        if progress.step or progress.cost is not None:
            journal.step(self._attempt, progress.step or self._attempt.step)
        if progress.stop or (progress.step and self._is_over_budget):  # one that is only ending may do so
            self._stop.set()

    def _spend(self, total: float | None) -> None:
        if total is not None:
            self._context.journal.spend(self._attempt, total - (self._cost or 0))
            self._cost = total
